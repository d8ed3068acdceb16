package tree

import (
	"errors"
	"io"
	"io/fs"
	"strconv"
	"sync"
	"time"
)

// Copies keeps what a transfer replaces or deletes, in a new folder named after the time.
// Nothing is made on disk until there is something to keep.
type Copies struct {
	Root   *Dir
	Folder string // beneath Root

	mu  sync.Mutex
	set string
}

// Set is the folder that holds the copies, beneath Root, or "" if there are none.
func (k *Copies) Set() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.set
}

// keep saves e, which is in dir, and returns the copy's path beneath Root. The original may be
// gone afterwards.
func (k *Copies) keep(dir *Dir, e Entry) (string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	c := NewCursor(k.Root)
	defer c.Close()
	if k.set == "" {
		if err := k.startSet(c); err != nil {
			return "", err
		}
	}
	path := Join(k.set, e.Path)
	to, name, err := c.Parent(path, true)
	if err != nil {
		return "", err
	}
	if _, err := to.Stat(name); err == nil {
		name += "~" + strconv.FormatInt(time.Now().UnixNano(), 36) // an earlier copy stays
		folder, _ := Split(path)
		path = Join(folder, name)
	}
	_, original := Split(e.Path)
	if dir.rename(original, to, name) == nil {
		return path, nil
	}
	if err = copyAll(dir, original, to, name); err != nil {
		_, _ = to.RemoveAll(name)
	}
	return path, err
}

func (k *Copies) startSet(c *Cursor) error {
	dir, err := c.Folder(k.Folder, true)
	for err == nil {
		name := time.Now().UTC().Format("20060102-150405.000")
		if err = dir.Mkdir(name, 0o755); err == nil {
			k.set = Join(k.Folder, name)
			return nil
		}
		if errors.Is(err, fs.ErrExist) {
			time.Sleep(time.Millisecond)
			err = nil
		}
	}
	return err
}

func copyAll(from *Dir, name string, to *Dir, newName string) error {
	e, err := from.Stat(name)
	if err != nil {
		return unlessMissing(err)
	}
	switch e.Kind {
	case Symlink:
		return to.symlink(e.Link, newName)
	case File:
		return copyFile(from, name, to, newName)
	case Folder:
		if err := to.Mkdir(newName, e.Perm()|0o700); err != nil {
			return err
		}
		return copyChildren(from, name, to, newName)
	}
	return nil
}

func copyFile(from *Dir, name string, to *Dir, newName string) error {
	source, e, err := from.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.create(newName, e.Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, io.LimitReader(source, e.Size))
	return errors.Join(err, target.Close())
}

func copyChildren(from *Dir, name string, to *Dir, newName string) error {
	source, err := from.Sub(name)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.Sub(newName)
	if err != nil {
		return err
	}
	defer target.Close()
	names, err := source.unsortedNames()
	for i := 0; i < len(names) && err == nil; i++ {
		err = copyAll(source, names[i], target, names[i])
	}
	return err
}
