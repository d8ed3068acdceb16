//go:build unix

package treeop

import (
	"cmp"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

func (c *call) restore() error {
	var req tree.Restore
	r, err := tree.NewReader(c.in, &req)
	if err != nil {
		return err
	}
	dest, err := c.openFolder(c.path, false)
	if err != nil {
		return err
	}
	defer dest.Close()
	applied := api.TreeApplied{Path: "/" + c.path}
	var restored []tree.Entry
	deleted := map[string]bool{}
	applier := tree.NewApplier(dest, tree.ApplyOptions{Exact: true, Done: func(o tree.Outcome) {
		tally(&applied, o)
		o.Entry.Path = tree.Join(c.path, o.Entry.Path)
		if o.Verb == tree.Delete {
			deleted[o.Entry.Path] = true
		} else if o.Changed || o.Verb == tree.Adjust {
			restored = append(restored, o.Entry)
		}
	}})
	err = applier.Finish(r.Each(func(verb tree.Verb, e tree.Entry) error {
		if isOwn(c.path, e.Path) {
			return api.Errorf(api.Invalid, "%s is Sandlot's own, and no rewind changes it; leave it out", e.Path)
		}
		return applier.Apply(verb, e, r)
	}))
	if err == nil && req.Root != nil {
		err = dest.SetOwnership(*req.Root)
	}
	cursor := tree.NewCursor(c.root)
	defer cursor.Close()
	err = cmp.Or(err, c.eachLedger(toUpdate, func(name string, l *ledger) error {
		if name == savedLedger {
			return nil
		}
		return l.rewind(cursor, restored, deleted)
	}))
	if err != nil {
		return err
	}
	return c.answer(applied)
}

// rewind takes the ledger back with the files, since snapshots do not hold it. Otherwise the next
// sync would take an earlier sync's files for edits made in the box, and leave them.
func (l *ledger) rewind(box *tree.Cursor, restored []tree.Entry, deleted map[string]bool) error {
	changes := l.scratch.NewSorter()
	if len(deleted) > 0 {
		err := l.entries.Each(func(r *tree.Record) error {
			for path := tree.Join(l.Folder, r.Path); path != ""; path, _ = tree.Split(path) {
				if deleted[path] {
					changes.Add(tree.Delete, &r.Entry)
					break
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	var past map[string][]tree.Entry
	for _, e := range restored {
		path, inside := tree.Beneath(l.Folder, e.Path)
		if !inside || path == "" {
			continue
		}
		if past == nil {
			past = l.past()
		}
		current := l.known(path)
		versions := slices.Concat(current, past[path])
		box.Match(&e, versions...) // finds the hash of a file whose mode alone was restored
		e.Path = path
		switch {
		case slices.ContainsFunc(versions, func(v tree.Entry) bool { return v.Same(&e) }):
			changes.Add(tree.Known, &e)
		case len(past[e.Path]) > 0:
			// An edit of some earlier version. With no content on record, the source wins the
			// next sync, and a copy is kept.
			changes.Add(tree.Known, &tree.Entry{Path: e.Path, Kind: tree.File})
		case current != nil:
			changes.Add(tree.Known, &current[0]) // an edit of the only version ever synced
		}
	}
	if changes.Empty() {
		return nil
	}
	return l.amend(changes)
}
