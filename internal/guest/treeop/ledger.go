//go:build unix

package treeop

import (
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/sandlot/sandlot/internal/tree"
)

// A ledger is a folder of these files.
const (
	ledgerFile  = "ledger"
	pastPrefix  = "past-"   // entries that a later one replaced, so a rewind can recognise them
	writingFile = "writing" // names the temporary files of a sync, until it ends
)

// savedLedger records what was pulled or uploaded: it exists elsewhere, but no sync owns it.
const savedLedger = "saved"

const (
	maxPastFiles = 1000
	maxCopySets  = 100
)

type ledgerHeader struct {
	Folder string    `json:"folder"`
	Only   string    `json:"only,omitempty"`
	Source string    `json:"source,omitempty"`
	Digest tree.Hash `json:"digest"`
}

// ledger is an open record. Each entry is as the source had it, with the stamp that
// the box's file had when it was last known to be the same.
type ledger struct {
	ledgerHeader
	dir     *tree.Dir // nil if nothing has been recorded
	scratch *tree.Scratch
	entries tree.Sorted
}

func ledgerName(folder, only string) string {
	return fmt.Sprintf("%x", tree.HashBytes([]byte(folder+"\x00"+only)))
}

// access is what a call needs of a ledger.
type access int

const (
	toRead   access = iota // takes no lock, so a stalled sync cannot hold up a pull or a stop
	toUpdate               // if it exists
	toCreate
)

// openLedger treats a ledger that cannot be read as empty: that deletes nothing and loses nothing.
func (c *call) openLedger(name string, need access) (*ledger, error) {
	empty := ledgerHeader{Digest: tree.EmptyDigest}
	dir, err := c.openFolder(tree.Join(ledgersFolder, name), need == toCreate)
	if need != toCreate && tree.IsMissing(err) {
		return &ledger{ledgerHeader: empty, scratch: c.scratch}, nil
	}
	if err == nil && need != toRead {
		if err = dir.Lock(); err != nil {
			dir.Close()
		}
	}
	if err != nil {
		return nil, tree.Explain(err, "open sync's records in /"+ledgersFolder)
	}
	l := &ledger{dir: dir, scratch: c.scratch}
	if l.entries, err = c.scratch.LoadManifest(dir, ledgerFile, &l.ledgerHeader); err != nil {
		l.ledgerHeader = empty
	}
	return l, nil
}

func (l *ledger) close() {
	if l.dir != nil {
		l.dir.Close()
	}
}

// eachLedger visits every ledger that holds something, one lock at a time.
func (c *call) eachLedger(need access, visit func(name string, l *ledger) error) error {
	dir, err := c.openFolder(ledgersFolder, false)
	if tree.IsMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Names()
	for i := 0; i < len(names) && err == nil; i++ {
		var l *ledger
		if l, err = c.openLedger(names[i], need); err == nil {
			if l.Digest != tree.EmptyDigest || l.Source != "" {
				err = visit(names[i], l)
			}
			l.close()
		}
	}
	return err
}

func (l *ledger) known(path string) []tree.Entry {
	if r := l.entries.Find(path); r != nil {
		return []tree.Entry{r.Entry}
	}
	return nil
}

// amend changes entries, a Delete removing one, and stores the ledger.
func (l *ledger) amend(changes *tree.Sorter) error {
	replaced, err := l.change(changes)
	if err == nil {
		l.Digest, err = l.entries.Digest()
	}
	if err == nil {
		err = l.save()
	}
	if err == nil && replaced.Len() > 0 && l.Source != "" {
		err = tree.SaveManifest(l.dir, fmt.Sprintf("%s%020d", pastPrefix, time.Now().UnixNano()), nil, replaced)
		prune(l.dir, pastPrefix, maxPastFiles)
	}
	return tree.Explain(err, "update sync's records in /"+ledgersFolder)
}

// change returns the entries that it replaced.
func (l *ledger) change(changes *tree.Sorter) (tree.Sorted, error) {
	sorted, err := changes.Sorted()
	replaced := l.scratch.NewSorter()
	if err == nil && l.entries.Len() > 0 {
		err = sorted.Each(func(change *tree.Record) error {
			if old := l.entries.Find(change.Path); old != nil && (change.Verb == tree.Delete || !change.Same(&old.Entry)) {
				replaced.Add(tree.Known, &old.Entry)
			}
			return nil
		})
	}
	if err == nil {
		l.entries, err = l.entries.Amend(sorted)
	}
	if err != nil {
		return tree.Sorted{}, err
	}
	return replaced.Sorted()
}

func (l *ledger) save() error {
	return tree.SaveManifest(l.dir, ledgerFile, l.ledgerHeader, l.entries)
}

// past lists the versions that each path had before its present one.
func (l *ledger) past() map[string][]tree.Entry {
	versions := map[string][]tree.Entry{}
	for _, name := range namesWithPrefix(l.dir, pastPrefix) {
		entries, _ := l.scratch.LoadManifest(l.dir, name, nil)
		_ = entries.Each(func(r *tree.Record) error {
			versions[r.Path] = append(versions[r.Path], r.Entry)
			return nil
		})
	}
	return versions
}

// sweep removes the temporary files of a sync that was killed.
func (l *ledger) sweep(dest *tree.Dir) {
	if l.dir == nil {
		return
	}
	prefix, err := l.dir.ReadFile(writingFile, 64)
	if err != nil || !tree.IsTemp(string(prefix)) {
		return
	}
	_ = dest.Walk("", func(parent *tree.Dir, e tree.Entry, _ error) error {
		if _, name := tree.Split(e.Path); strings.HasPrefix(name, string(prefix)) {
			_, _ = parent.RemoveAll(name)
		} else if name != tree.OwnFolder {
			return nil
		}
		return fs.SkipDir
	})
	_ = l.dir.Remove(writingFile)
}

func namesWithPrefix(dir *tree.Dir, prefix string) (matching []string) {
	names, _ := dir.Names()
	for _, name := range names {
		if strings.HasPrefix(name, prefix) {
			matching = append(matching, name)
		}
	}
	return matching
}

// prune keeps the newest of the names that start with prefix and go on with a time.
func prune(dir *tree.Dir, prefix string, keep int) {
	names := namesWithPrefix(dir, prefix)
	for _, name := range names[:max(len(names)-keep, 0)] {
		_, _ = dir.RemoveAll(name)
	}
}

func (c *call) newCopies() *tree.Copies { return &tree.Copies{Root: c.root, Folder: copiesFolder} }

func (c *call) pruneCopies(copies *tree.Copies) {
	if copies.Set() == "" {
		return
	}
	if dir, err := c.openFolder(copiesFolder, false); err == nil {
		prune(dir, "", maxCopySets)
		dir.Close()
	}
}

// noteSaved records that these entries of the folder exist outside the box too.
func (c *call) noteSaved(folder string, entries tree.Sorted) error {
	changes := c.scratch.NewSorter()
	err := entries.Each(func(r *tree.Record) error {
		if r.Path = tree.Join(folder, r.Path); r.Verb != tree.Delete && tree.CheckPath(r.Path) == nil {
			changes.Add(tree.Known, &r.Entry)
		}
		return nil
	})
	if err != nil || changes.Empty() {
		return err
	}
	l, err := c.openLedger(savedLedger, toCreate)
	if err != nil {
		return err
	}
	defer l.close()
	if l.entries.Len()+entries.Len() > tree.MaxEntries {
		l.entries = tree.Sorted{}
	}
	return l.amend(changes)
}
