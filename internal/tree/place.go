package tree

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/sandlot/sandlot/api"
)

const tempPrefix = ".sandlot-tmp-"

// IsTemp reports whether name is that of a file which a transfer is still writing.
func IsTemp(name string) bool { return strings.HasPrefix(name, tempPrefix) }

type tempNames struct {
	prefix string
	count  atomic.Int64
}

func newTempNames() *tempNames {
	return &tempNames{prefix: tempPrefix + strconv.FormatUint(rand.Uint64()>>24, 36) + "-"}
}

func (t *tempNames) next() string { return t.prefix + strconv.FormatInt(t.count.Add(1), 36) }

func (a *Applier) put(c *Cursor, in *stage, o *Outcome, content Content) error {
	e := &o.Entry
	dir, name, err := c.Parent(in.locate(e.Path), true)
	if err != nil {
		return err
	}
	if e.Kind == Folder {
		return a.putFolder(c, dir, name, o)
	}
	if e.Kind == File && in != nil {
		return a.putStagedFile(c, dir, name, o, content)
	}
	temp := a.temps.next()
	if e.Kind == Symlink {
		if err = dir.symlink(e.Link, temp); err == nil && a.options.Exact {
			err = dir.chown(temp, e.UID, e.GID)
		}
	} else {
		err = a.writeNew(c, dir, temp, e, content)
	}
	if err == nil {
		err = a.replace(c, dir, temp, name, o)
	}
	if !o.Changed {
		_ = dir.Remove(temp)
	}
	return err
}

func (a *Applier) writeNew(c *Cursor, dir *Dir, name string, e *Entry, content Content) error {
	file, err := dir.create(name, e.Perm())
	if err != nil {
		return err
	}
	if held, ok := content.(*heldContent); ok {
		_, err = held.WriteTo(file)
	} else {
		err = writeSparse(file, content, c.Buffer())
	}
	e.Hash = content.ContentHash()
	if err == nil && a.options.Exact {
		err = dir.chown(name, e.UID, e.GID)
	}
	var written Entry
	if err == nil {
		written, err = file.stat()
	}
	if err == nil && written.Mode != e.Mode { // the umask took some
		err = file.chmod(e.Mode)
	}
	if closed := file.Close(); err == nil {
		err = closed
	}
	if err != nil {
		return err
	}
	mtime, err := dir.markWritten(name)
	e.Stamp = Stamp{Mtime: mtime}
	return err
}

// writeSparse leaves holes for long runs of zeros, so a sparse file takes no more room than it did.
func writeSparse(file *Handle, content io.Reader, buf []byte) error {
	for {
		n, readErr := content.Read(buf)
		var err error
		if chunk := buf[:n]; n == len(buf) && chunk[0] == 0 && bytes.Equal(chunk[1:], chunk[:n-1]) {
			err = file.skip(n)
		} else {
			_, err = file.Write(chunk)
		}
		if err != nil || readErr == io.EOF {
			return err
		}
		if readErr != nil {
			return readErr
		}
	}
}

// replace gives temp its final name, unless that already holds the same content.
func (a *Applier) replace(c *Cursor, dir *Dir, temp, name string, o *Outcome) error {
	e := &o.Entry
	present, err := dir.Stat(name)
	if err == nil {
		present.Path = e.Path
		if a.options.Copies != nil {
			if c.Match(&present, append([]Entry{*e}, a.known(e.Path)...)...) != nil && present.SameContent(e) {
				return a.setOwnership(dir, name, &present, e)
			}
		}
		err = a.displace(c, dir, &present, o)
	}
	if unlessMissing(err) != nil {
		return err
	}
	if err := dir.rename(temp, dir, name); err != nil {
		return err
	}
	o.written(dir, name)
	return nil
}

// written notes the stamp of a file that is now in place.
func (o *Outcome) written(dir *Dir, name string) {
	placed, err := dir.Stat(name)
	if err != nil || placed.Stamp.Mtime != o.Entry.Stamp.Mtime { // edited already
		placed.Stamp = Stamp{}
	}
	o.Changed, o.Entry.Stamp = true, placed.Stamp
}

func (a *Applier) known(path string) []Entry {
	if a.options.Known == nil {
		return nil
	}
	return a.options.Known(path)
}

// displace keeps a copy of present if it exists nowhere else, and removes it unless a rename over
// it will.
func (a *Applier) displace(c *Cursor, dir *Dir, present *Entry, o *Outcome) (err error) {
	_, name := Split(present.Path)
	if present.Kind == Folder && dir.removeEmptyFolder(name) == nil {
		return nil
	}
	if a.options.Copies != nil && present.Kind != Special &&
		(present.Kind == Folder || c.Match(present, a.known(present.Path)...) == nil) {
		if o.Copy, err = a.options.Copies.keep(dir, *present); err != nil {
			return err
		}
	}
	if present.Kind == Folder || o.Entry.Kind == Folder || o.Verb == Delete {
		o.Removed, err = dir.RemoveAll(name)
		if present.Kind != Folder {
			o.Removed = 1 // also when keeping the copy moved it
		}
	}
	return err
}

func (a *Applier) putFolder(c *Cursor, dir *Dir, name string, o *Outcome) error {
	e := o.Entry
	present, err := dir.Stat(name)
	present.Path = e.Path
	if err == nil && present.Kind == Folder && a.options.LeaveFolderModes {
		return nil
	}
	if err != nil || present.Kind != Folder {
		if err == nil {
			err = a.displace(c, dir, &present, o)
		}
		if unlessMissing(err) != nil {
			return err
		}
		if err := dir.Mkdir(name, e.Perm()|0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if present, err = dir.Stat(name); err != nil {
			return err
		}
		o.Changed = true
	}
	if e.Mode&0o700 != 0o700 {
		a.folders = append(a.folders, e)
		e.Mode |= 0o700
	}
	return a.setOwnership(dir, name, &present, &e)
}

func (a *Applier) adjust(c *Cursor, o *Outcome) error {
	e := &o.Entry
	dir, name, err := c.Parent(e.Path, false)
	var present Entry
	if err == nil {
		present, err = dir.Stat(name)
		present.Path = e.Path
	}
	if unlessMissing(err) != nil {
		return err
	}
	switch {
	case a.options.Exact && present.Kind != e.Kind:
		*o = skipped(*e, errors.New("it changed meanwhile"))
		return nil
	case !a.options.Exact && (err != nil || c.Match(&present, *e) == nil):
		return api.Errorf(api.Conflict, "%s changed during the transfer; run it again", e.Path)
	}
	return a.setOwnership(dir, name, &present, e)
}

// setOwnership gives present the mode and owner of want, and want the stamp that then holds.
func (a *Applier) setOwnership(dir *Dir, name string, present, want *Entry) error {
	want.Stamp = present.Stamp
	chown := a.options.Exact && (present.UID != want.UID || present.GID != want.GID)
	if chown {
		if err := dir.chown(name, want.UID, want.GID); err != nil {
			return err
		}
	}
	differs := present.Perm() != want.Mode
	if a.options.Exact {
		differs = chown || present.Mode != want.Mode // chown clears setuid
	}
	if !differs || present.Kind == Symlink {
		return nil
	}
	want.Stamp = Stamp{}
	return dir.chmod(name, want.Mode)
}

// delete leaves a folder that still holds something, and anything of another kind than the
// record's where one of the two is a folder: that is not what the sender meant.
func (a *Applier) delete(c *Cursor, o *Outcome) error {
	dir, name, err := c.Parent(o.Entry.Path, false)
	if err != nil {
		return unlessMissing(err)
	}
	if a.options.Exact {
		o.Removed, err = dir.RemoveAll(name)
		return err
	}
	present, err := dir.Stat(name)
	present.Path = o.Entry.Path
	switch {
	case err != nil:
		return unlessMissing(err)
	case present.Kind == Folder && o.Entry.Kind == Folder:
		_ = dir.removeEmptyFolder(name)
	case present.Kind != Folder && o.Entry.Kind != Folder:
		return a.displace(c, dir, &present, o)
	}
	return nil
}

// SetOwnership gives the folder itself a mode and an owner.
func (d *Dir) SetOwnership(o Ownership) error {
	if err := d.chown(".", o.UID, o.GID); err != nil {
		return err
	}
	return d.chmod(".", o.Mode&0o7777)
}

// WriteFile replaces the file at path beneath root atomically, making its folders.
func WriteFile(root *Dir, path string, content []byte) error {
	held := heldContent{hash: HashBytes(content)}
	held.Reset(content)
	a := NewApplier(root, ApplyOptions{})
	return a.Finish(a.Apply(Put, Entry{Path: path, Kind: File, Mode: 0o644, Size: int64(len(content))}, &held))
}
