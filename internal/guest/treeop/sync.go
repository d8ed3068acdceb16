//go:build unix

package treeop

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

func (c *call) state() error {
	var req tree.StateRequest
	if _, err := tree.NewReader(c.in, &req); err != nil {
		return err
	}
	folder, only, err := c.destination(req.FileName)
	if err != nil {
		return err
	}
	l, err := c.openLedger(ledgerName(folder, only), toUpdate)
	if err != nil {
		return err
	}
	defer l.close()
	state := tree.State{Folder: "/" + folder, Only: only, Digest: l.Digest}
	var drift tree.Sorted
	dest, err := c.openFolder(folder, false)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		state.Missing, state.Empty = true, true
	case err != nil:
		return tree.Explain(err, "sync into /"+folder)
	default:
		defer dest.Close()
		l.sweep(dest)
		if drift, err = l.drift(dest); err != nil {
			return err
		}
		state.Empty = l.entries.Len() == 0 && isEmpty(dest)
	}
	l.close() // a slow reader must not hold up other syncs
	l.dir = nil

	w, err := tree.NewWriter(c.out, state)
	if err == nil && l.Digest != req.Expect {
		err = l.entries.Each(func(r *tree.Record) error {
			r.Stamp = tree.Stamp{}
			return w.Write(tree.Known, &r.Entry)
		})
	}
	if err == nil && state.Missing {
		err = l.entries.Each(func(r *tree.Record) error { return w.Write(tree.Delete, &tree.Entry{Path: r.Path}) })
	} else if err == nil {
		err = w.WriteAll(drift)
	}
	if err != nil {
		return err
	}
	return w.Close()
}

// destination places a single file as cp does: inside the path if that is a folder, else at it.
func (c *call) destination(fileName string) (folder, only string, err error) {
	if fileName == "" {
		return c.path, "", nil
	}
	if tree.CheckPath(fileName) != nil || strings.Contains(fileName, "/") {
		return "", "", api.Errorf(api.Invalid, "%.200q is not a file's name; sync a file or a folder by its path", fileName)
	}
	if dir, err := c.openFolder(c.path, false); err == nil {
		dir.Close()
		return c.path, fileName, nil
	}
	folder, only = tree.Split(c.path)
	return folder, only, nil
}

func isEmpty(dir *tree.Dir) bool {
	names, err := dir.Names()
	return err == nil && (len(names) == 0 || (len(names) == 1 && names[0] == tree.OwnFolder))
}

// inParallel calls work with each entry of a list, from several goroutines.
func inParallel(root *tree.Dir, list tree.Sorted, work func(*tree.Cursor, *tree.Entry)) error {
	var batch []*tree.Entry
	flush := func() {
		tree.InParallel(root, len(batch), func(c *tree.Cursor, i int) { work(c, batch[i]) })
		batch = batch[:0]
	}
	defer flush()
	return list.Each(func(r *tree.Record) error {
		if batch = append(batch, &r.Entry); len(batch) == tree.BatchRecords {
			flush()
		}
		return nil
	})
}

// drift gives a Present or a Delete for each entry that the box no longer has as synced.
func (l *ledger) drift(dest *tree.Dir) (tree.Sorted, error) {
	drift, restamped := l.scratch.NewSorter(), l.scratch.NewSorter()
	err := inParallel(dest, l.entries, func(c *tree.Cursor, synced *tree.Entry) {
		present, err := c.Stat(synced.Path)
		switch {
		case err != nil:
			drift.Add(tree.Delete, &tree.Entry{Path: synced.Path})
		case present.Untouched(synced) && present.Perm() == synced.Perm():
		case c.Match(&present, *synced) == nil, present.Kind == tree.File && present.Perm() != synced.Perm():
			drift.Add(tree.Present, &present)
		case present.Stamp != synced.Stamp:
			synced.Stamp = present.Stamp
			restamped.Add(tree.Known, synced)
		}
	})
	if err == nil && !restamped.Empty() {
		if _, err = l.change(restamped); err == nil {
			_ = l.save() // only spares the next sync some reading
		}
	}
	if err != nil {
		return tree.Sorted{}, err
	}
	return drift.Sorted()
}

// probe describes the paths asked about, with a hash where the size is the one asked about.
func (c *call) probe() error {
	r, err := tree.NewReader(c.in, &struct{}{})
	if err != nil {
		return err
	}
	asked, err := c.scratch.ReadAll(r)
	if err != nil {
		return err
	}
	dest, err := c.openFolder(c.path, false)
	if err != nil {
		return err
	}
	defer dest.Close()
	found := c.scratch.NewSorter()
	err = inParallel(dest, asked, func(cursor *tree.Cursor, e *tree.Entry) {
		if isOwn(c.path, e.Path) {
			return
		}
		present, err := cursor.Stat(e.Path)
		if err == nil && present.Kind == tree.File && present.Size == e.Size {
			err = cursor.Hash(&present)
		}
		if err == nil {
			found.Add(tree.Present, &present)
		}
	})
	if err != nil {
		return err
	}
	answer, err := found.Sorted()
	if err != nil {
		return err
	}
	w, err := tree.NewWriter(c.out, struct{}{})
	if err == nil {
		err = w.WriteAll(answer)
	}
	if err != nil {
		return err
	}
	return w.Close()
}

func (c *call) apply() error {
	var req tree.ApplyRequest
	r, err := tree.NewReader(c.in, &req)
	if err != nil {
		return err
	}
	l, err := c.openLedger(ledgerName(c.path, req.Only), toCreate)
	if err != nil {
		return err
	}
	defer l.close()
	if l.Digest != req.Base {
		return api.Errorf(api.Conflict, "another sync changed /%s meanwhile; run this one again", c.path)
	}
	dest, err := c.openFolder(c.path, true)
	if err != nil {
		return tree.Explain(err, "sync into /"+c.path)
	}
	defer dest.Close()

	applied := api.TreeApplied{Path: "/" + c.path}
	changes := c.scratch.NewSorter()
	copies := c.newCopies()
	record := func(o tree.Outcome) {
		if tally(&applied, o); o.Verb != tree.Skip {
			changes.Add(o.Verb, &o.Entry)
		}
	}
	// Only a first sync stages: later, a dev server may be watching, and would see the staged names.
	applier := tree.NewApplier(dest, tree.ApplyOptions{Copies: copies, Known: l.known, Done: record, StageNewFolders: l.entries.Len() == 0})
	// It may fail: on a full disk, a sync that deletes must still run.
	_ = tree.WriteFile(l.dir, writingFile, []byte(applier.TempPrefix()))
	err = applier.Finish(r.Each(func(verb tree.Verb, e tree.Entry) error {
		if isOwn(c.path, e.Path) || (verb == tree.Delete && l.entries.Find(e.Path) == nil) {
			return api.Errorf(api.Invalid, "%s is not a sync's to change; leave it out", e.Path)
		}
		return applier.Apply(verb, e, r)
	}))
	_ = l.dir.Remove(writingFile)
	c.pruneCopies(copies)

	// What was written before an error is recorded too, so the next sync carries on from there.
	l.Folder, l.Only, l.Source = c.path, req.Only, req.Source
	if recorded := l.amend(changes); err == nil {
		err = recorded
	}
	if err != nil {
		return err
	}
	return c.answer(applied)
}
