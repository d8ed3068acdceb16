package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sandlot/sandlot/api"
)

// ErrTooMany is the error for a tree of more than MaxEntries.
var ErrTooMany error = &api.Error{Type: api.TooLarge, Message: "the tree has more than 2,000,000 files and folders; name a smaller folder or exclude some"}

var errNoSymlinks = errors.New("this account may not make symbolic links")

// IsMissing reports whether err says that nothing is at a path, or that a parent is no folder.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Explain gives a filesystem error its class and remedy. The action reads "write a.txt".
func Explain(err error, action string) error {
	if _, classed := errors.AsType[*api.Error](err); classed || err == nil {
		return err
	}
	switch {
	case isFull(err):
		return api.Errorf(api.NoSpace, "cannot %s: the disk is full (%w); delete files there, leave some out or use a larger disk, then try again", action, err)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return api.Errorf(api.Forbidden, "cannot %s: %w; change its permissions or choose another path", action, err)
	case errors.Is(err, fs.ErrNotExist):
		return api.Errorf(api.NotFound, "cannot %s: %w; check the path", action, err)
	case errors.Is(err, syscall.ENOTDIR):
		return api.Errorf(api.Invalid, "cannot %s: a file or a link stands where a folder is needed (%w); remove it or choose another path", action, err)
	case errors.Is(err, syscall.ENAMETOOLONG):
		return api.Errorf(api.Invalid, "cannot %s: %w; shorten it", action, err)
	}
	return fmt.Errorf("cannot %s: %w", action, err)
}

// Names lists the folder in order.
func (d *Dir) Names() ([]string, error) {
	names, err := d.unsortedNames()
	slices.Sort(names)
	return names, err
}

// ReadFile returns at most the first limit bytes of the regular file called name.
func (d *Dir) ReadFile(name string, limit int64) ([]byte, error) {
	if e, err := d.Stat(name); err == nil && e.Kind != File {
		return nil, fs.ErrNotExist
	}
	h, e, err := d.Open(name)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	content := make([]byte, min(e.Size, limit))
	n, err := io.ReadFull(h, content)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		err = nil
	}
	return content[:n], err
}

// RemoveAll removes name and all beneath it, and counts what was not a folder.
func (d *Dir) RemoveAll(name string) (files int, err error) {
	sub, err := d.Sub(name)
	if errors.Is(err, syscall.ENOTDIR) {
		if err = d.Remove(name); err == nil {
			return 1, nil
		}
	}
	if err != nil {
		return 0, unlessMissing(err)
	}
	defer sub.Close()
	names, err := sub.unsortedNames()
	for i := 0; i < len(names) && err == nil; i++ {
		var n int
		n, err = sub.RemoveAll(names[i])
		files += n
	}
	if err != nil {
		return files, err
	}
	return files, d.removeEmptyFolder(name)
}

func unlessMissing(err error) error {
	if IsMissing(err) {
		return nil
	}
	return err
}

// Visitor is shown each entry of a walk with the folder that holds it, or the error met there.
// It may return fs.SkipDir to leave a folder unread.
type Visitor func(parent *Dir, e Entry, err error) error

// Walk visits all beneath d in Compare order, with paths that start with prefix.
func (d *Dir) Walk(prefix string, visit Visitor) error {
	budget := MaxEntries
	names, err := d.Names()
	if err != nil {
		return err
	}
	return d.walk(prefix, names, visit, &budget)
}

func (d *Dir) walk(prefix string, names []string, visit Visitor, budget *int) error {
	for _, name := range names {
		if *budget--; *budget < 0 {
			return ErrTooMany
		}
		e, err := d.Stat(name)
		e.Path = Join(prefix, name)
		if err == nil {
			err = CheckPath(e.Path)
		}
		if IsMissing(err) {
			continue
		}
		result := visit(d, e, err)
		if result == nil && err == nil && e.Kind == Folder {
			result = d.walkInto(name, e, visit, budget)
		}
		if result != nil && result != fs.SkipDir {
			return result
		}
	}
	return nil
}

func (d *Dir) walkInto(name string, e Entry, visit Visitor, budget *int) error {
	sub, err := d.Sub(name)
	if err == nil {
		defer sub.Close()
		var names []string
		if names, err = sub.Names(); err == nil {
			return sub.walk(e.Path, names, visit, budget)
		}
	}
	if IsMissing(err) {
		return nil
	}
	return visit(d, e, err)
}

// Workers is how many goroutines are worth setting to work on one filesystem.
func Workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// InParallel calls work for each index below n. Neighbouring indexes tend to share a cursor.
func InParallel(root *Dir, n int, work func(c *Cursor, i int)) {
	run := min(max(n/(8*Workers()), 1), 256)
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(Workers(), n) {
		group.Go(func() {
			c := NewCursor(root)
			defer c.Close()
			for start := 0; start < n; {
				start = int(next.Add(int64(run))) - run
				for i := start; i < min(start+run, n); i++ {
					work(c, i)
				}
			}
		})
	}
	group.Wait()
}
