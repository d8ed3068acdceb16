//go:build unix

package treeop

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/internal/tree"
	"github.com/sandlot/sandlot/internal/tree/ignore"
)

// builtOutput is never anyone's work, whether or not a .gitignore says so.
const builtOutput = ".git\nnode_modules\n.pnpm-store/\n__pycache__/\n*.pyc\n.venv/\nvenv/\n*.egg-info/\n" +
	".pytest_cache/\n.mypy_cache/\n.ruff_cache/\n.tox/\n.next/\n.nuxt/\n.svelte-kit/\n.turbo/\n.gradle/\n.cache/\n"

// baseline is what every ledger says about one folder, by paths relative to it.
type baseline struct {
	folder, only  string
	synced, saved []*ledger // of syncs into or above the folder; of pulls and uploads
}

func (c *call) loadBaseline(folder, only string) (*baseline, error) {
	b := &baseline{folder: folder, only: only}
	return b, c.eachLedger(toRead, func(name string, l *ledger) error {
		_, below := tree.Beneath(tree.Join(folder, only), tree.Join(l.Folder, l.Only))
		_, above := tree.Beneath(tree.Join(l.Folder, l.Only), tree.Join(folder, only))
		if name == savedLedger {
			b.saved = append(b.saved, l)
		} else if below || above {
			b.synced = append(b.synced, l)
		}
		return nil
	})
}

func (b *baseline) versions(ledgers []*ledger, path string) (versions []tree.Entry) {
	for _, l := range ledgers {
		if inLedger, ok := tree.Beneath(l.Folder, tree.Join(b.folder, path)); ok {
			if r := l.entries.Find(inLedger); r != nil {
				r.Path = path
				versions = append(versions, r.Entry)
			}
		}
	}
	return versions
}

func (b *baseline) asSynced(path string) []tree.Entry { return b.versions(b.synced, path) }

func (b *baseline) known(path string) []tree.Entry {
	return append(b.asSynced(path), b.versions(b.saved, path)...)
}

// allSynced lists one version of each path that a sync sent.
func (b *baseline) allSynced(scratch *tree.Scratch) (tree.Sorted, error) {
	all := scratch.NewSorter()
	for _, l := range slices.Backward(b.synced) {
		err := l.entries.Each(func(r *tree.Record) error {
			if path, ok := tree.Beneath(b.folder, tree.Join(l.Folder, r.Path)); ok && path != "" && (b.only == "" || path == b.only) && tree.CheckPath(path) == nil {
				r.Path = path
				all.Add(tree.Known, &r.Entry)
			}
			return nil
		})
		if err != nil {
			return tree.Sorted{}, err
		}
	}
	return all.Sorted()
}

// differs reports whether e is none of the versions, in content or permissions.
func differs(c *tree.Cursor, e *tree.Entry, versions []tree.Entry) bool {
	c.Match(e, versions...)
	return !slices.ContainsFunc(versions, func(v tree.Entry) bool { return e.Same(&v) || (e.Kind == tree.Folder && v.Kind == e.Kind) })
}

// walkWork is walk without ignored paths, except those that a sync sent.
func (c *call) walkWork(dir *tree.Dir, folder, only string, b *baseline, visit tree.Visitor) error {
	type level struct {
		path    string
		rules   ignore.Rules
		ignored bool
	}
	levels := []level{{rules: c.rulesFor(folder)}}
	cursor := tree.NewCursor(dir)
	defer cursor.Close()
	return walk(dir, folder, only, func(parent *tree.Dir, e tree.Entry, err error) error {
		holder, _ := tree.Split(e.Path)
		for levels[len(levels)-1].path != holder {
			levels = levels[:len(levels)-1]
		}
		at, path := levels[len(levels)-1], tree.Join(folder, e.Path)
		ignored := only == "" && (at.ignored || at.rules.Match(path, e.Kind == tree.Folder))
		if ignored && b.asSynced(e.Path) == nil {
			return fs.SkipDir
		}
		if e.Kind == tree.Folder && err == nil {
			if text, err := cursor.ReadFile(tree.Join(e.Path, ignore.FileName), ignore.MaxFileBytes); err == nil {
				at.rules = at.rules.With(path, string(text))
			}
			levels = append(levels, level{e.Path, at.rules, ignored})
		}
		return visit(parent, e, err)
	})
}

// rulesFor gathers the .gitignore files of a folder and those above it, up to its repository's top.
func (c *call) rulesFor(folder string) ignore.Rules {
	cursor := tree.NewCursor(c.root)
	defer cursor.Close()
	builtIn := ignore.Rules{}.With("", builtOutput)
	rules, path := builtIn, ""
	for name := range strings.SplitSeq(folder, "/") {
		path = tree.Join(path, name)
		if _, err := cursor.Stat(tree.Join(path, ".git")); err == nil {
			rules = builtIn
		}
		if text, err := cursor.ReadFile(tree.Join(path, ignore.FileName), ignore.MaxFileBytes); err == nil {
			rules = rules.With(path, string(text))
		}
	}
	return rules
}

// changedSinceSync lists what the box edited or made, with the folders that lead there.
func (c *call) changedSinceSync(dir *tree.Dir, b *baseline) (tree.Sorted, error) {
	cursor := tree.NewCursor(dir)
	defer cursor.Close()
	changed := c.scratch.NewSorter()
	var waiting []tree.Entry // unchanged folders above the walk's position
	err := c.walkWork(dir, b.folder, b.only, b, func(_ *tree.Dir, e tree.Entry, err error) error {
		if err != nil {
			return tree.Explain(err, "read "+e.Path)
		}
		waiting = slices.DeleteFunc(waiting, func(above tree.Entry) bool {
			_, inside := tree.Beneath(above.Path, e.Path)
			return !inside
		})
		if differs(cursor, &e, b.asSynced(e.Path)) {
			for i := range waiting {
				changed.Add(tree.Put, &waiting[i])
			}
			changed.Add(tree.Put, &e)
			waiting = waiting[:0]
		} else if e.Kind == tree.Folder {
			waiting = append(waiting, e)
		}
		return nil
	})
	if err != nil {
		return tree.Sorted{}, err
	}
	return changed.Sorted()
}
