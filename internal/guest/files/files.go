// Package files reads and changes single files for a box's callers. Start from Root.
package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guestproto"
)

// Root is the folder that is the box's "/". Paths given to its methods are absolute in the box.
type Root string

func (r Root) real(path string) string {
	if r == "" {
		panic("files: no root")
	}
	return filepath.Join(string(r), filepath.Clean("/"+path))
}

func (r Root) inBox(real string) string {
	return filepath.Clean("/" + strings.TrimPrefix(real, string(r)))
}

// Open gives a file to read, or nil for a folder.
func (r Root) Open(path string) (*os.File, guestproto.FileInfo, error) {
	real, err := filepath.EvalSymlinks(r.real(path))
	if err != nil {
		return nil, guestproto.FileInfo{}, explain(path, err)
	}
	// O_NONBLOCK, or opening a FIFO would wait for its writer.
	file, err := os.OpenFile(real, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, guestproto.FileInfo{}, explain(path, err)
	}
	stat, err := file.Stat()
	if err == nil && stat.Mode().IsRegular() {
		return file, guestproto.FileInfo{Path: r.inBox(real), Size: stat.Size()}, nil
	}
	file.Close()
	if err == nil && stat.IsDir() {
		return nil, guestproto.FileInfo{Path: r.inBox(real), Dir: true}, nil
	}
	return nil, guestproto.FileInfo{}, api.Errorf(api.Invalid, "%s is a device, a pipe or a socket; read it with exec", path)
}

// Move renames a path, making the folders of its new name.
func (r Root) Move(path, to string) (api.FileChanged, error) {
	if _, err := os.Lstat(r.real(path)); err != nil {
		return api.FileChanged{}, explain(path, err)
	}
	err := os.MkdirAll(filepath.Dir(r.real(to)), 0o755)
	if err == nil {
		err = rename(r.real(path), r.real(to))
	}
	switch {
	case errors.Is(err, syscall.EXDEV):
		err = r.moveAcross(path, to)
	case errors.Is(err, fs.ErrExist):
		err = api.Errorf(api.Conflict, "%s is a folder that exists; give the full new name, or delete it first", to)
	default:
		err = explain(to, err)
	}
	return api.FileChanged{Path: to}, err
}

func (r Root) moveAcross(path, to string) error {
	stat, err := os.Lstat(r.real(path))
	if err != nil || !stat.Mode().IsRegular() {
		return api.Errorf(api.Unsupported, "%s and %s are on different filesystems, between which only a file can be moved; use exec with mv", path, to)
	}
	file, err := os.Open(r.real(path))
	if err != nil {
		return explain(path, err)
	}
	defer file.Close()
	mode := stat.Sys().(*syscall.Stat_t).Mode & 0o7777
	if _, err := r.Write(to, &mode, file); err != nil {
		return err
	}
	return explain(path, os.Remove(r.real(path)))
}

// Delete removes a file, a link or a whole folder.
func (r Root) Delete(path string) (api.FileChanged, error) {
	if clean := filepath.Clean(path); clean == "/" || clean == api.WorkDir || clean == guestproto.SbxDir {
		return api.FileChanged{}, api.Errorf(api.Invalid, "%s itself cannot be deleted; delete what is in it", clean)
	}
	if _, err := os.Lstat(r.real(path)); err != nil {
		return api.FileChanged{}, explain(path, err)
	}
	return api.FileChanged{Path: path}, explain(path, os.RemoveAll(r.real(path)))
}

func explain(path string, err error) error {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return err
	}
	switch errno {
	case syscall.ENOENT:
		return api.Errorf(api.NotFound, "%s does not exist in the box; list its folder to see what does", path)
	case syscall.ENOTDIR, syscall.EEXIST:
		return api.Errorf(api.Invalid, "a part of %s is a file where a folder is needed; check the path", path)
	case syscall.EISDIR:
		return api.Errorf(api.Invalid, "%s is a folder; name a file in it", path)
	case syscall.ENOSPC, syscall.EDQUOT:
		return api.Errorf(api.NoSpace, "the box's disk is full, so %s is unchanged; delete files, or start a box with a larger diskMB", path)
	case syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.EBUSY:
		return api.Errorf(api.Forbidden, "%s: %w; it belongs to the system, so choose another path, such as one under /work", path, errno)
	}
	return api.Errorf(api.Invalid, "%s: %w; check the path", path, errno)
}
