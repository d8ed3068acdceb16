package tree

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Dir is an open folder. Its methods take one name, never a path, and never follow a link, so
// nothing reached from a Dir lies outside it.
type Dir struct{ root *os.Root }

// Handle is an open regular file.
type Handle struct{ file *os.File }

// OpenDir opens a root. Links in path are followed: the caller vouches for it.
func OpenDir(path string) (*Dir, error) {
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	return &Dir{root}, nil
}

// Sub opens the folder called name.
func (d *Dir) Sub(name string) (*Dir, error) {
	info, err := d.root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if info.Mode().Type() != fs.ModeDir {
		return nil, syscall.ENOTDIR
	}
	root, err := d.root.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	return &Dir{root}, nil
}

// Close releases the folder.
func (d *Dir) Close() error { return d.root.Close() }

func (d *Dir) unsortedNames() ([]string, error) {
	self, err := d.root.Open(".")
	if err != nil {
		return nil, err
	}
	defer self.Close()
	return self.Readdirnames(-1)
}

// Stat describes name, leaving Path and Hash empty.
func (d *Dir) Stat(name string) (Entry, error) {
	info, err := d.root.Lstat(name)
	if err != nil {
		return Entry{}, err
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		return Entry{Kind: Folder, Mode: 0o755}, nil
	case fs.ModeSymlink:
		target, err := d.root.Readlink(name)
		return Entry{Kind: Symlink, Mode: 0o777, Link: filepath.ToSlash(target)}, err
	case 0:
		h, e, err := d.Open(name) // only a handle gives the change time
		if err == nil {
			h.Close()
		}
		return e, err
	}
	return Entry{Kind: Special}, nil
}

// Open opens the regular file called name for reading, and describes it.
func (d *Dir) Open(name string) (*Handle, Entry, error) {
	file, err := d.root.Open(name)
	if err != nil {
		return nil, Entry{}, err
	}
	h := &Handle{file}
	e, err := h.stat()
	if err != nil {
		h.Close()
		return nil, Entry{}, err
	}
	return h, e, nil
}

func (d *Dir) create(name string, _ uint32) (*Handle, error) {
	file, err := d.root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &Handle{file}, nil
}

// Mkdir makes a folder.
func (d *Dir) Mkdir(name string, _ uint32) error { return d.root.Mkdir(name, 0o777) }

func (d *Dir) symlink(target, name string) error {
	err := d.root.Symlink(filepath.FromSlash(target), name)
	if errors.Is(err, windows.ERROR_PRIVILEGE_NOT_HELD) {
		return errNoSymlinks
	}
	return err
}

func (d *Dir) rename(name string, to *Dir, newName string) error {
	if to != d {
		return errors.ErrUnsupported // callers copy instead
	}
	return d.root.Rename(name, newName)
}

// Remove removes anything but a folder.
func (d *Dir) Remove(name string) error { return d.root.Remove(name) }

func (d *Dir) removeEmptyFolder(name string) error  { return d.root.Remove(name) }
func (d *Dir) chown(string, uint32, uint32) error   { return nil }
func (d *Dir) chmod(string, uint32) error           { return nil }
func (d *Dir) markWritten(string) (int64, error)    { return 0, nil }
func (h *Handle) chmod(uint32) error                { return nil }
func (h *Handle) Read(p []byte) (n int, err error)  { return h.file.Read(p) }
func (h *Handle) Write(p []byte) (n int, err error) { return h.file.Write(p) }

// Close releases the file.
func (h *Handle) Close() error { return h.file.Close() }

func (h *Handle) stat() (Entry, error) {
	handle := windows.Handle(h.file.Fd())
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return Entry{}, err
	}
	var basic struct {
		created, accessed, written, changed int64
		attributes, _                       uint32
	}
	if err := windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic))); err != nil {
		return Entry{}, err
	}
	const unixEpoch = 116444736000000000 // in the 100 ns ticks that Windows counts from 1601
	return Entry{
		Kind: File,
		Mode: 0o755, // Windows has no execute bit, and scripts must run
		Size: int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		Stamp: Stamp{
			Inode: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
			Ctime: (max(basic.changed, basic.written) - unixEpoch) * 100,
			Mtime: (basic.written - unixEpoch) * 100,
		},
	}, nil
}

func (h *Handle) skip(n int) error {
	end, err := h.file.Seek(int64(n), io.SeekCurrent)
	if err != nil {
		return err
	}
	return h.file.Truncate(end)
}

// Nameable reports whether this system can hold a file at path.
func Nameable(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if !filepath.IsLocal(name) || strings.ContainsAny(name, `\:*?"<>|`) || strings.TrimRight(name, ". ") != name {
			return false
		}
	}
	return true
}

func isFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}
