// Package treediff compares two read-only snapshots of a box's /work on the host: [Diff] says what
// changed, and [WriteRestore] makes the stream that undoes it. It is apart from package tree so
// that the guest does not link a diff library.
//
// A snapshot's content is hostile. No link is followed, only regular files are opened, and depth,
// counts and the bytes read are bounded.
package treediff

import (
	"bytes"
	"context"
	"io"
	"io/fs"

	"github.com/sandlot/sandlot/internal/tree"
)

// Past this, files that may differ are taken to, unread: a sparse file can claim any size.
const maxComparedBytes = 8 << 30

// change is a path that differs. One of from and to is nil if that side lacks it.
type change struct {
	from, to *tree.Entry
	content  bool // and not just the mode or the owner
}

type comparer struct {
	ctx      context.Context
	from, to *tree.Dir
	// visit may return fs.SkipDir to leave out what the folder in `from` holds, if `to` has none.
	visit   func(change) error
	tooDeep func(error) error

	entries  int
	compared int64
	buffers  [2][]byte
}

func openBoth(ctx context.Context, fromPath, toPath string) (*comparer, error) {
	from, err := tree.OpenDir(fromPath)
	if err != nil {
		return nil, tree.Explain(err, "open a snapshot")
	}
	to, err := tree.OpenDir(toPath)
	if err != nil {
		from.Close()
		return nil, tree.Explain(err, "open a snapshot")
	}
	return &comparer{ctx: ctx, from: from, to: to}, nil
}

func (c *comparer) close() {
	c.from.Close()
	c.to.Close()
}

// folder compares two folders, either of which may be nil.
func (c *comparer) folder(path string, from, to *tree.Dir) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	left, err := c.list(path, from)
	if err != nil {
		return err
	}
	right, err := c.list(path, to)
	if c.entries += max(len(left), len(right)); err == nil && c.entries > tree.MaxEntries {
		err = tree.ErrTooMany
	}
	tree.Pair(left, right, func(l, r *tree.Entry) {
		if err == nil {
			err = c.pair(from, to, l, r)
		}
	})
	return err
}

func (c *comparer) list(path string, dir *tree.Dir) ([]tree.Entry, error) {
	if dir == nil {
		return nil, nil
	}
	names, err := dir.Names()
	entries := make([]tree.Entry, 0, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		var e tree.Entry
		e, err = dir.Stat(names[i])
		if e.Path = tree.Join(path, names[i]); e.Path == tree.OwnFolder {
			continue
		}
		if deep := tree.CheckPath(e.Path); deep != nil {
			err = c.tooDeep(deep)
		} else {
			entries = append(entries, e)
		}
	}
	return entries, tree.Explain(err, "read /work/"+path+" in a snapshot")
}

func (c *comparer) pair(from, to *tree.Dir, l, r *tree.Entry) (err error) {
	ch := change{from: l, to: r, content: l == nil || r == nil || l.Kind != r.Kind || l.Link != r.Link || l.Size != r.Size}
	path := ch.path()
	_, name := tree.Split(path)
	if !ch.content && l.Kind == tree.File && !l.Untouched(r) {
		if ch.content, err = c.contentDiffers(from, to, name, l.Size); err != nil {
			return tree.Explain(err, "read /work/"+path+" in a snapshot")
		}
	}
	if ch.content || l.Mode != r.Mode || l.UID != r.UID || l.GID != r.GID {
		if err = c.visit(ch); err == fs.SkipDir {
			l = nil
		} else if err != nil {
			return err
		}
	}
	var inner [2]*tree.Dir
	for i, e := range [2]*tree.Entry{l, r} {
		if e != nil && e.Kind == tree.Folder {
			if inner[i], err = [2]*tree.Dir{from, to}[i].Sub(name); err != nil {
				return tree.Explain(err, "read /work/"+path+" in a snapshot")
			}
			defer inner[i].Close()
		}
	}
	if inner[0] == nil && inner[1] == nil {
		return nil
	}
	return c.folder(path, inner[0], inner[1])
}

func (ch change) path() string {
	if ch.to != nil {
		return ch.to.Path
	}
	return ch.from.Path
}

func (c *comparer) contentDiffers(from, to *tree.Dir, name string, size int64) (bool, error) {
	if size > maxComparedBytes-c.compared {
		return true, nil
	}
	var files [2]*tree.Handle
	for i, dir := range [2]*tree.Dir{from, to} {
		file, _, err := dir.Open(name)
		if err != nil {
			return false, err
		}
		defer file.Close()
		if files[i] = file; c.buffers[i] == nil {
			c.buffers[i] = make([]byte, 128<<10)
		}
	}
	for size > 0 {
		if err := c.ctx.Err(); err != nil {
			return false, err
		}
		n := min(size, int64(len(c.buffers[0])))
		for i, file := range files {
			if _, err := io.ReadFull(file, c.buffers[i][:n]); err != nil {
				return false, err
			}
		}
		if c.compared, size = c.compared+n, size-n; !bytes.Equal(c.buffers[0][:n], c.buffers[1][:n]) {
			return true, nil
		}
	}
	return false, nil
}
