//go:build unix

package treeop

import (
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"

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
	var drift []*tree.Entry
	dest, err := c.openFolder(folder, false)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		state.Missing, state.Empty = true, true
	case err != nil:
		return tree.Explain(err, "sync into /"+folder)
	default:
		defer dest.Close()
		l.sweep(dest)
		drift, state.Empty = l.drift(dest), len(l.entries) == 0 && isEmpty(dest)
	}
	l.close() // a slow reader must not hold up other syncs
	l.dir = nil

	w, err := tree.NewWriter(c.out, state)
	for i := 0; err == nil && l.Digest != req.Expect && i < len(l.entries); i++ {
		l.entries[i].Stamp = tree.Stamp{}
		err = w.Write(tree.Known, &l.entries[i])
	}
	for i := 0; err == nil && i < len(l.entries); i++ {
		if state.Missing || drift[i] == missing {
			err = w.Write(tree.Delete, &tree.Entry{Path: l.entries[i].Path})
		} else if drift[i] != nil {
			err = w.Write(tree.Present, drift[i])
		}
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

// missing stands for a ledger entry that the box no longer has.
var missing = &tree.Entry{}

// drift gives, for each entry, nil if the box still has it as synced, and else what it has now.
func (l *ledger) drift(dest *tree.Dir) []*tree.Entry {
	drift := make([]*tree.Entry, len(l.entries))
	var restamped atomic.Bool
	tree.InParallel(dest, len(l.entries), func(c *tree.Cursor, i int) {
		synced := &l.entries[i]
		present, err := c.Stat(synced.Path)
		switch {
		case err != nil:
			drift[i] = missing
		case present.Untouched(synced) && present.Perm() == synced.Perm():
		case c.Match(&present, *synced) == nil, present.Kind == tree.File && present.Perm() != synced.Perm():
			drift[i] = new(present)
		case present.Stamp != synced.Stamp:
			synced.Stamp = present.Stamp
			restamped.Store(true)
		}
	})
	if restamped.Load() {
		_ = l.save() // only spares the next sync some reading
	}
	return drift
}

// probe describes the paths asked about, with a hash where the size is the one asked about.
func (c *call) probe() error {
	r, err := tree.NewReader(c.in, &struct{}{})
	if err != nil {
		return err
	}
	var asked []tree.Entry
	if err := r.Each(func(_ tree.Verb, e tree.Entry) error {
		if !isOwn(c.path, e.Path) {
			asked = append(asked, e)
		}
		return nil
	}); err != nil {
		return err
	}
	dest, err := c.openFolder(c.path, false)
	if err != nil {
		return err
	}
	defer dest.Close()
	tree.InParallel(dest, len(asked), func(c *tree.Cursor, i int) {
		present, err := c.Stat(asked[i].Path)
		if err == nil && present.Kind == tree.File && present.Size == asked[i].Size {
			err = c.Hash(&present)
		}
		if asked[i] = present; err != nil {
			asked[i].Kind = 0
		}
	})
	w, err := tree.NewWriter(c.out, struct{}{})
	for i := 0; err == nil && i < len(asked); i++ {
		if asked[i].Kind != 0 {
			err = w.Write(tree.Present, &asked[i])
		}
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
	changes := map[string]*tree.Entry{}
	copies := c.newCopies()
	record := func(o tree.Outcome) {
		tally(&applied, o)
		switch o.Verb {
		case tree.Put, tree.Adjust:
			changes[o.Entry.Path] = new(o.Entry)
		case tree.Delete:
			changes[o.Entry.Path] = nil
		}
	}
	// Only a first sync stages: later, a dev server may be watching, and would see the staged names.
	applier := tree.NewApplier(dest, tree.ApplyOptions{Copies: copies, Known: l.known, Done: record, StageNewFolders: len(l.entries) == 0})
	// It may fail: on a full disk, a sync that deletes must still run.
	_ = tree.WriteFile(l.dir, writingFile, []byte(applier.TempPrefix()))
	err = applier.Finish(r.Each(func(verb tree.Verb, e tree.Entry) error {
		if isOwn(c.path, e.Path) || (verb == tree.Delete && tree.Find(l.entries, e.Path) == nil) {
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
