//go:build unix

package treeop

import (
	"errors"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

func (c *call) pack() error {
	var req tree.PackRequest
	if _, err := tree.NewReader(c.in, &req); err != nil {
		return err
	}
	folder, only, err := c.target()
	if err != nil {
		return err
	}
	dir, err := c.openFolder(folder, false)
	if err != nil {
		return err
	}
	defer dir.Close()
	base, err := c.loadBaseline(folder, only)
	if err != nil {
		return err
	}
	w, err := tree.NewWriter(c.out, tree.Pack{Folder: "/" + folder, Only: only})
	if err != nil {
		return err
	}
	p := packer{w: w, base: base, cursor: tree.NewCursor(dir)}
	defer p.cursor.Close()
	if req.ChangedOnly {
		err = c.packChanges(p, dir)
	} else {
		err = walk(dir, folder, only, func(_ *tree.Dir, e tree.Entry, err error) error { return p.add(e, err) })
	}
	if err != nil {
		return err
	}
	return w.Close()
}

func (c *call) packChanges(p packer, dir *tree.Dir) error {
	if len(p.base.synced) == 0 {
		return api.Errorf(api.Conflict, "nothing was synced to /%s in this box, so there is nothing to compare it with; pull it without changedOnly", c.path)
	}
	changed, err := c.changedSinceSync(dir, p.base)
	if err != nil {
		return err
	}
	synced, err := p.base.allSynced(c.scratch)
	if err == nil {
		err = synced.Backward(func(r *tree.Record) error {
			if _, err := p.cursor.Stat(r.Path); !tree.IsMissing(err) {
				return nil
			}
			return p.w.Write(tree.Delete, &tree.Entry{Path: r.Path, Kind: r.Kind})
		})
	}
	if err != nil {
		return err
	}
	return changed.Each(func(r *tree.Record) error { return p.add(r.Entry, nil) })
}

type packer struct {
	w      *tree.Writer
	base   *baseline
	cursor *tree.Cursor
}

func (p packer) add(e tree.Entry, err error) error {
	if err == nil && e.Kind == tree.Special {
		err = errors.New("a device, a socket or a FIFO")
	}
	if err != nil {
		return p.skip(e.Path, err)
	}
	for _, version := range p.base.known(e.Path) {
		if err := p.w.Write(tree.Known, &version); err != nil {
			return err
		}
	}
	if e.Kind != tree.File {
		return p.w.Write(tree.Put, &e)
	}
	readAt := time.Now()
	file, opened, err := p.cursor.Open(e.Path)
	if err != nil {
		return p.skip(e.Path, err)
	}
	defer file.Close()
	opened.Stamp = opened.Stamp.Settled(readAt)
	if err := p.w.WriteFile(&opened, file); !errors.Is(err, tree.ErrAbandoned) {
		return err
	}
	return nil
}

func (p packer) skip(path string, why error) error {
	for tree.CheckPath(path) != nil {
		path, _ = tree.Split(path)
	}
	return p.w.Write(tree.Skip, &tree.Entry{Path: path, Link: why.Error()})
}

// pulled notes what a pull saved. If it went back to the folder that was synced, both sides now
// agree on those files, just as after a sync.
func (c *call) pulled() error {
	var req tree.PulledRequest
	r, err := tree.NewReader(c.in, &req)
	if err != nil {
		return err
	}
	outcomes, err := c.scratch.ReadAll(r)
	if err == nil {
		err = c.eachLedger(toUpdate, func(name string, l *ledger) error {
			if name == savedLedger {
				return nil
			}
			return l.pulled(c.path, req, outcomes)
		})
	}
	if err == nil {
		err = c.noteSaved(c.path, outcomes)
	}
	if err != nil {
		return err
	}
	return c.answer(struct{}{})
}

// pulled takes in those outcomes of a pull of folder that landed on their entry's source.
func (l *ledger) pulled(folder string, req tree.PulledRequest, outcomes tree.Sorted) error {
	changes := l.scratch.NewSorter()
	err := outcomes.Each(func(r *tree.Record) error {
		path, inside := tree.Beneath(l.Folder, tree.Join(folder, r.Path))
		if !inside || (l.Only != "" && l.Only != path) || tree.Join(l.Source, path) != tree.Join(req.Source, r.Path) || tree.CheckPath(path) != nil {
			return nil
		}
		// A whole pull also fetches build output, which must not become a sync's to delete.
		r.Path = path
		if old := l.entries.Find(path); r.Verb == tree.Delete || (old == nil && req.ChangedOnly) || (old != nil && old.Entry != r.Entry) {
			changes.Add(r.Verb, &r.Entry)
		}
		return nil
	})
	if err != nil || changes.Empty() {
		return err
	}
	return l.amend(changes)
}
