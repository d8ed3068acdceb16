//go:build unix

package treeop

import (
	"archive/tar"
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
	"github.com/sandlot/sandlot/internal/tree/archive"
)

const maxArchiveBytes = 256 << 30 // unpacked

func (c *call) tar() error {
	folder, only, err := c.target()
	if err != nil {
		return err
	}
	dir, err := c.openFolder(folder, false)
	if err != nil {
		return err
	}
	defer dir.Close()
	top := ""
	if only == "" {
		_, top = tree.Split(folder)
		top = cmp.Or(top, "root")
	}
	return archive.Write(c.out, dir, top, func(visit tree.Visitor) error { return walk(dir, folder, only, visit) })
}

// hashedContent hashes an archive's file as it is read.
type hashedContent struct {
	from io.Reader
	sum  hash.Hash
}

func (h hashedContent) Read(p []byte) (int, error) {
	n, err := h.from.Read(p)
	h.sum.Write(p[:n])
	if err != nil && err != io.EOF {
		err = badArchive(err)
	}
	return n, err
}

func (h hashedContent) ContentHash() tree.Hash { return tree.Hash(h.sum.Sum(nil)) }

func badArchive(err error) error {
	if _, classed := errors.AsType[*api.Error](err); classed {
		return err
	}
	return api.Errorf(api.Invalid, "the body is not a whole tar.gz (%w); make one with `tar -czf - .` and send it again", err)
}

func (c *call) untar() error {
	zipped, err := gzip.NewReader(bufio.NewReaderSize(c.in, 64<<10))
	if err != nil {
		return badArchive(err)
	}
	base, err := c.loadBaseline(c.path, "")
	if err != nil {
		return err
	}
	dest, err := c.openFolder(c.path, true)
	if err != nil {
		return tree.Explain(err, "unpack into /"+c.path)
	}
	defer dest.Close()
	applied := api.TreeApplied{Path: "/" + c.path}
	unpacked := c.scratch.NewSorter()
	copies := c.newCopies()
	u := unpacker{dest: dest, archive: tar.NewReader(zipped)}
	u.applier = tree.NewApplier(dest, tree.ApplyOptions{Copies: copies, Known: base.known, Done: func(o tree.Outcome) {
		if tally(&applied, o); o.Verb == tree.Put {
			unpacked.Add(tree.Known, &o.Entry)
		}
	}})
	err = u.applier.Finish(u.all())
	c.pruneCopies(copies)
	if err == nil {
		// The checksum comes after the archive's padding.
		if _, err = io.Copy(io.Discard, io.LimitReader(zipped, 16<<20)); err != nil {
			err = badArchive(err)
		}
	}
	saved, unsorted := unpacked.Sorted()
	if err = cmp.Or(err, unsorted, c.noteSaved(c.path, saved)); err != nil {
		return err
	}
	for _, skipped := range u.skipped {
		tree.AddListed(&applied.Skipped, &applied.Truncated, skipped)
	}
	return c.answer(applied)
}

type unpacker struct {
	dest    *tree.Dir
	archive *tar.Reader
	applier *tree.Applier
	bytes   int64
	skipped []api.Skipped
}

func (u *unpacker) all() error {
	for range tree.MaxEntries {
		header, err := u.archive.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return badArchive(err)
		}
		if err := u.one(header); err != nil {
			return err
		}
	}
	return tree.ErrTooMany
}

func (u *unpacker) one(header *tar.Header) error {
	e := tree.Entry{Path: path.Clean(header.Name), Mode: uint32(header.Mode & 0o777)}
	if e.Path == "." || header.Typeflag == tar.TypeXGlobalHeader {
		return u.count(header.Size)
	}
	if err := tree.CheckPath(e.Path); err != nil {
		return err
	}
	if slices.Contains(strings.Split(e.Path, "/"), tree.OwnFolder) {
		return cmp.Or(u.count(header.Size), u.skip(e.Path, "Sandlot's own folder"))
	}
	var content io.Reader = u.archive
	switch header.Typeflag {
	case tar.TypeDir:
		e.Kind = tree.Folder
	case tar.TypeSymlink:
		e.Kind, e.Link, e.Mode = tree.Symlink, header.Linkname, 0o777
	case tar.TypeReg, tar.TypeGNUSparse:
		e.Kind, e.Size = tree.File, header.Size
	case tar.TypeLink:
		file, original, err := u.openEarlier(path.Clean(header.Linkname))
		if err != nil {
			return tree.Explain(err, "copy the target of the hard link "+e.Path)
		}
		defer file.Close()
		e.Kind, e.Size, content = tree.File, original.Size, io.LimitReader(file, original.Size)
	default:
		return cmp.Or(u.count(header.Size), u.skip(e.Path, "a device or a FIFO"))
	}
	if err := u.count(e.Size); err != nil {
		return err
	}
	return u.applier.Apply(tree.Put, e, hashedContent{content, sha256.New()})
}

// count includes what is skipped, which must be unpacked to get past it.
func (u *unpacker) count(size int64) error {
	if size > maxArchiveBytes-u.bytes {
		return api.Errorf(api.TooLarge, "the archive unpacks to more than %d GiB; send it in parts", maxArchiveBytes>>30)
	}
	u.bytes += max(size, 0)
	return nil
}

func (u *unpacker) openEarlier(path string) (*tree.Handle, tree.Entry, error) {
	if err := tree.CheckPath(path); err != nil || slices.Contains(strings.Split(path, "/"), tree.OwnFolder) {
		return nil, tree.Entry{}, api.Errorf(api.Invalid, "a hard link points to %.200q, outside the archive; make the archive with `tar --hard-dereference`", path)
	}
	u.applier.Wait()
	cursor := tree.NewCursor(u.dest)
	defer cursor.Close()
	return cursor.Open(path)
}

func (u *unpacker) skip(path, reason string) error {
	if len(u.skipped) <= api.MaxListedPaths {
		u.skipped = append(u.skipped, api.Skipped{Path: path, Reason: reason})
	}
	return nil
}
