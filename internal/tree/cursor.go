package tree

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"
)

// Cursor reaches paths beneath a root without following links. It keeps the folders on the way
// to the last path open, so a neighbour costs no lookup. It serves one goroutine.
type Cursor struct {
	root   *Dir
	path   string // of the last of opened
	opened []*Dir
	buf    []byte
}

// NewCursor starts at root, which stays the caller's to close.
func NewCursor(root *Dir) *Cursor { return &Cursor{root: root} }

// Close releases the open folders. The cursor can still be used.
func (c *Cursor) Close() {
	for len(c.opened) > 0 {
		c.up()
	}
}

func (c *Cursor) up() {
	last := len(c.opened) - 1
	c.opened[last].Close()
	c.opened = c.opened[:last]
	c.path, _ = Split(c.path)
}

func (c *Cursor) current() *Dir {
	if len(c.opened) == 0 {
		return c.root
	}
	return c.opened[len(c.opened)-1]
}

// Folder returns the folder at path, valid until the cursor's next use. With create, missing
// folders are made.
func (c *Cursor) Folder(path string, create bool) (*Dir, error) {
	rest, inside := Beneath(c.path, path)
	for !inside {
		c.up()
		rest, inside = Beneath(c.path, path)
	}
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == ".." {
			return nil, CheckPath(path)
		}
		sub, err := c.current().Sub(name)
		if create && errors.Is(err, fs.ErrNotExist) {
			if err = c.current().Mkdir(name, 0o755); err == nil || errors.Is(err, fs.ErrExist) {
				sub, err = c.current().Sub(name)
			}
		}
		if err != nil {
			return nil, err
		}
		c.opened, c.path = append(c.opened, sub), Join(c.path, name)
	}
	return c.current(), nil
}

// Parent returns the folder that holds path, as Folder does, and path's name in it.
func (c *Cursor) Parent(path string, create bool) (*Dir, string, error) {
	folder, name := Split(path)
	dir, err := c.Folder(folder, create)
	return dir, name, err
}

// Stat describes path, without a hash.
func (c *Cursor) Stat(path string) (Entry, error) {
	dir, name, err := c.Parent(path, false)
	if err != nil {
		return Entry{}, err
	}
	e, err := dir.Stat(name)
	e.Path = path
	return e, err
}

// Open opens the regular file at path, and describes it without a hash.
func (c *Cursor) Open(path string) (*Handle, Entry, error) {
	dir, name, err := c.Parent(path, false)
	if err != nil {
		return nil, Entry{}, err
	}
	h, e, err := dir.Open(name)
	e.Path = path
	return h, e, err
}

// ReadFile returns at most the first limit bytes of the regular file at path.
func (c *Cursor) ReadFile(path string, limit int64) ([]byte, error) {
	dir, name, err := c.Parent(path, false)
	if err != nil {
		return nil, err
	}
	return dir.ReadFile(name, limit)
}

// Hash reads the file that e describes and brings e up to date, with a stamp that can be trusted.
func (c *Cursor) Hash(e *Entry) error {
	readAt := time.Now()
	h, opened, err := c.Open(e.Path)
	if err != nil {
		return err
	}
	defer h.Close()
	if opened.Hash, err = HashReader(io.LimitReader(h, opened.Size), c.Buffer()); err != nil {
		return err
	}
	opened.Stamp = opened.Stamp.Settled(readAt)
	*e = opened
	return nil
}

// Match returns the first of versions whose content e has, or nil. It reads the file only if
// neither stamp nor size decides, and leaves the hash in e when it learns it.
func (c *Cursor) Match(e *Entry, versions ...Entry) *Entry {
	for i := range versions {
		if e.Untouched(&versions[i]) {
			e.Hash = versions[i].Hash
		}
	}
	for i := range versions {
		version := &versions[i]
		if e.Kind == File && version.Kind == File && e.Size == version.Size && e.Hash == (Hash{}) && c.Hash(e) != nil {
			return nil
		}
		if e.SameContent(version) {
			return version
		}
	}
	return nil
}

// Buffer is scratch space for reading files, which the cursor's own methods use too.
func (c *Cursor) Buffer() []byte {
	if c.buf == nil {
		c.buf = make([]byte, chunkBytes)
	}
	return c.buf
}
