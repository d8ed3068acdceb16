package treediff

import (
	"context"
	"io"
	"io/fs"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

const maxRestoreBytes = 1 << 40

type record struct {
	verb  tree.Verb
	entry tree.Entry
}

// WriteRestore writes the body of a tree.OpRestore call, which turns a /work that is as in
// currentDir into targetDir. Sockets, FIFOs and devices are removed but never made. A tree past
// the limits is refused before anything is written.
func WriteRestore(ctx context.Context, w io.Writer, currentDir, targetDir string) error {
	c, err := openBoth(ctx, currentDir, targetDir)
	if err != nil {
		return err
	}
	defer c.close()
	records, err := planRestore(c)
	if err != nil {
		return err
	}
	header, err := restoreHeader(c)
	if err != nil {
		return err
	}
	stream, err := tree.NewWriter(w, header)
	if err != nil {
		return err
	}
	cursor := tree.NewCursor(c.to)
	defer cursor.Close()
	for i := range records {
		if err := records[i].write(stream, cursor); err != nil {
			return err
		}
	}
	return stream.Close()
}

// planRestore puts deletions first, so that a nearly full disk has room for the rest.
func planRestore(c *comparer) ([]record, error) {
	var deletes, puts []record
	var bytes int64
	c.tooDeep = func(err error) error { return err }
	c.visit = func(ch change) error {
		switch {
		case !ch.content && ch.to.Kind == tree.Special:
			return nil
		case !ch.content:
			puts = append(puts, record{tree.Adjust, *ch.to})
			return nil
		case ch.from != nil && (ch.to == nil || ch.to.Kind == tree.Special || ch.from.Kind == tree.Folder):
			deletes = append(deletes, record{tree.Delete, *ch.from})
		}
		if ch.to != nil && ch.to.Kind != tree.Special {
			if ch.to.Size > maxRestoreBytes-bytes {
				return api.Errorf(api.TooLarge, "the rewind would write more than 1 TiB, counting holes in sparse files such as %q; start a box from the snapshot instead", ch.to.Path)
			}
			puts, bytes = append(puts, record{tree.Put, *ch.to}), bytes+ch.to.Size
		}
		return fs.SkipDir
	}
	err := c.folder("", c.from, c.to)
	return append(deletes, puts...), err
}

func restoreHeader(c *comparer) (header tree.Restore, err error) {
	var roots [2]tree.Ownership
	for i, dir := range [2]*tree.Dir{c.from, c.to} {
		e, err := dir.Stat(".")
		if err != nil {
			return header, tree.Explain(err, "read a snapshot")
		}
		roots[i] = tree.Ownership{Mode: e.Mode, UID: e.UID, GID: e.GID}
	}
	if roots[0] != roots[1] {
		header.Root = &roots[1]
	}
	return header, nil
}

func (r *record) write(stream *tree.Writer, target *tree.Cursor) error {
	r.entry.Stamp = tree.Stamp{}
	if r.verb != tree.Put || r.entry.Kind != tree.File {
		return stream.Write(r.verb, &r.entry)
	}
	file, _, err := target.Open(r.entry.Path)
	if err != nil {
		return tree.Explain(err, "read /work/"+r.entry.Path+" in a snapshot")
	}
	defer file.Close()
	return stream.WriteFile(&r.entry, file)
}
