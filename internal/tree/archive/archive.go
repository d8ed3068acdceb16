// Package archive writes a folder as a tar.gz, following no link.
package archive

import (
	"archive/tar"
	"bufio"
	"cmp"
	"io"
	"path"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

// Write archives what walk visits. When top is not empty, all of it goes in a folder of that
// name, which stands for dir.
func Write(out io.Writer, dir *tree.Dir, top string, walk func(tree.Visitor) error) error {
	buffered := bufio.NewWriterSize(out, 64<<10)
	zipped, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	if err != nil {
		return err
	}
	archive, buf := tar.NewWriter(zipped), make([]byte, 128<<10)
	if top != "" {
		self, err := dir.Stat(".")
		if err = cmp.Or(err, add(archive, dir, self, top, buf)); err != nil {
			return err
		}
	}
	err = walk(func(parent *tree.Dir, e tree.Entry, err error) error {
		if err == nil {
			err = add(archive, parent, e, tree.Join(top, e.Path), buf)
		}
		return tree.Explain(err, "archive "+e.Path)
	})
	if err != nil {
		return err
	}
	return cmp.Or(archive.Close(), zipped.Close(), buffered.Flush())
}

func add(archive *tar.Writer, parent *tree.Dir, e tree.Entry, name string, buf []byte) error {
	header := &tar.Header{Name: name, Mode: int64(e.Perm()), ModTime: time.Now().Truncate(time.Second)}
	switch e.Kind {
	case tree.Special:
		return nil
	case tree.Folder:
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		return archive.WriteHeader(header)
	case tree.Symlink:
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.Link
		return archive.WriteHeader(header)
	}
	file, e, err := parent.Open(path.Base(e.Path))
	if tree.IsMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	header.Typeflag, header.Size, header.ModTime = tar.TypeReg, e.Size, time.Unix(e.Stamp.Mtime/1e9, 0)
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	n, err := io.CopyBuffer(archive, io.LimitReader(file, e.Size), buf)
	if err == nil && n < e.Size {
		return api.Errorf(api.Conflict, "%s shrank while it was being archived; download it again", name)
	}
	return err
}
