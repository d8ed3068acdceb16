// Package blob keeps files that are too large for the database. Start from OpenFolder or OpenS3.
package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/sandlot/sandlot/api"
)

// Store holds blobs under keys of the form "kind/name".
type Store interface {
	// Put stores all of content or nothing.
	Put(ctx context.Context, key string, content io.Reader) (size int64, err error)
	// Open gives api.NotFound for a missing blob.
	Open(ctx context.Context, key string) (content io.ReadSeekCloser, size int64, err error)
	// ReadAt fills into from a place in a blob. It gives io.ErrUnexpectedEOF if the blob ends sooner.
	ReadAt(ctx context.Context, key string, into []byte, offset int64) error
	// Delete is safe to repeat.
	Delete(ctx context.Context, key string) error
	List(ctx context.Context, kind string) ([]Info, error)
	// Walk visits the blobs of every kind, until visit fails.
	Walk(ctx context.Context, visit func(Info) error) error
}

// Info is a stored blob.
type Info struct {
	Key  string
	Size int64
}

const incoming = ".incoming"

// Folder is a Store on disk.
type Folder struct {
	// Room gives the bytes that may still be written to its disk. Without it, all may.
	Room func() int64

	root *os.Root
}

// OpenFolder makes the folder if it is missing.
func OpenFolder(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &Folder{root: root}, errors.Join(root.RemoveAll(incoming), root.Mkdir(incoming, 0o700))
}

// VisitFolder is for reading beside a server, whose unfinished blobs it leaves alone.
func VisitFolder(dir string) (*Folder, error) {
	root, err := os.OpenRoot(dir)
	return &Folder{root: root}, err
}

// Close releases the folder.
func (f *Folder) Close() error { return f.root.Close() }

// Put implements Store.
func (f *Folder) Put(_ context.Context, key string, content io.Reader) (int64, error) {
	partial := path.Join(incoming, rand.Text())
	file, err := f.root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, explain(err)
	}
	size, err := f.copy(file, content)
	if err == nil {
		err = file.Sync() // or a power cut could leave a part under the name, and nobody stores a blob twice
	}
	if err = errors.Join(err, file.Close(), f.root.MkdirAll(path.Dir(key), 0o700)); err == nil {
		err = f.root.Rename(partial, key)
	}
	if err != nil {
		_ = f.root.Remove(partial)
	}
	return size, explain(err)
}

// copy looks at the room as it goes, since the size is not known and others write too.
func (f *Folder) copy(to io.Writer, content io.Reader) (size int64, err error) {
	const stride = 4 << 20
	for err == nil {
		if f.Room != nil && f.Room() < stride {
			return size, syscall.ENOSPC
		}
		var n int64
		n, err = io.CopyN(to, content, stride)
		size += n
	}
	if err == io.EOF { //nolint:errorlint // an end that content has wrapped is a failure
		err = nil
	}
	return size, err
}

// Open implements Store.
func (f *Folder) Open(_ context.Context, key string) (io.ReadSeekCloser, int64, error) {
	info, err := f.root.Stat(key)
	if err != nil {
		return nil, 0, explain(err)
	}
	file, err := f.root.Open(key)
	return file, info.Size(), explain(err)
}

// Delete implements Store.
func (f *Folder) Delete(_ context.Context, key string) error { return f.root.RemoveAll(key) }

// List implements Store.
func (f *Folder) List(_ context.Context, kind string) (blobs []Info, err error) {
	entries, err := fs.ReadDir(f.root.FS(), kind)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			blobs = append(blobs, Info{Key: path.Join(kind, entry.Name()), Size: info.Size()})
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return blobs, err
}

// Walk implements Store.
func (f *Folder) Walk(ctx context.Context, visit func(Info) error) error {
	return fs.WalkDir(f.root.FS(), ".", func(key string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case key == incoming:
			return fs.SkipDir
		case errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir():
			return ctx.Err()
		case err != nil || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		}
		return visit(Info{Key: key, Size: info.Size()})
	})
}

func errMissing() error {
	return api.Errorf(api.NotFound, "the server no longer has that file; ask for it again")
}

func explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errMissing()
	case errors.Is(err, syscall.ENOSPC):
		return api.Errorf(api.NoSpace, "the host's disk is full; free space on it, for example with `sandlot image prune --cache`")
	}
	return err
}
