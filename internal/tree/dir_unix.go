//go:build unix

package tree

import (
	"errors"
	"io"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// Dir is an open folder. Its methods take one name, never a path, and never follow a link, so
// nothing reached from a Dir lies outside it.
type Dir struct{ fd int }

// Handle is an open regular file. It skips os.File's poller, which costs more than a small read.
type Handle struct{ fd int }

const dirFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC

// retry repeats a call that a signal interrupted, as happens on FUSE and network filesystems.
func retry(call func() error) error {
	for {
		if err := call(); err != unix.EINTR {
			return err
		}
	}
}

func openAt(dir int, name string, flags int, mode uint32) (fd int, err error) {
	err = retry(func() error {
		fd, err = unix.Openat(dir, name, flags, mode)
		return err
	})
	return fd, err
}

// OpenDir opens a root. Links in path are followed: the caller vouches for it.
func OpenDir(path string) (*Dir, error) {
	fd, err := openAt(unix.AT_FDCWD, path, dirFlags, 0)
	if err != nil {
		return nil, err
	}
	return &Dir{fd}, nil
}

// Sub opens the folder called name.
func (d *Dir) Sub(name string) (*Dir, error) {
	fd, err := openAt(d.fd, name, dirFlags|unix.O_NOFOLLOW, 0)
	if errors.Is(err, unix.ELOOP) {
		err = unix.ENOTDIR
	}
	if err != nil {
		return nil, err
	}
	return &Dir{fd}, nil
}

// Close releases the folder.
func (d *Dir) Close() error { return unix.Close(d.fd) }

// Lock waits until no other process holds the folder's lock, which lasts until Close.
func (d *Dir) Lock() error { return retry(func() error { return unix.Flock(d.fd, unix.LOCK_EX) }) }

func (d *Dir) unsortedNames() ([]string, error) {
	if _, err := unix.Seek(d.fd, 0, io.SeekStart); err != nil {
		return nil, err
	}
	var names []string
	var buf [16 << 10]byte
	for len(names) <= MaxEntries {
		var n int
		err := retry(func() (err error) {
			n, err = unix.ReadDirent(d.fd, buf[:])
			return err
		})
		if err != nil || n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
	return nil, ErrTooMany
}

// Stat describes name, leaving Path and Hash empty.
func (d *Dir) Stat(name string) (Entry, error) {
	var st unix.Stat_t
	if err := retry(func() error { return unix.Fstatat(d.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) }); err != nil {
		return Entry{}, err
	}
	e := entryOf(&st)
	if e.Kind == Symlink {
		var buf [MaxPathBytes]byte
		n, err := unix.Readlinkat(d.fd, name, buf[:])
		if err != nil {
			return Entry{}, err
		}
		e.Link = string(buf[:n])
	}
	return e, nil
}

func entryOf(st *unix.Stat_t) Entry {
	e := Entry{Kind: Special, Mode: uint32(st.Mode) & 0o7777, UID: st.Uid, GID: st.Gid}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		e.Kind, e.Size = File, st.Size
		e.Stamp = Stamp{Inode: st.Ino, Ctime: st.Ctim.Nano(), Mtime: st.Mtim.Nano()}
	case unix.S_IFDIR:
		e.Kind = Folder
	case unix.S_IFLNK:
		e.Kind, e.Mode = Symlink, 0o777
	}
	return e
}

// Open opens the regular file called name for reading, and describes it.
func (d *Dir) Open(name string) (*Handle, Entry, error) {
	// O_NONBLOCK, in case a FIFO has taken the file's place since the caller looked.
	fd, err := openAt(d.fd, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, Entry{}, err
	}
	h := &Handle{fd}
	e, err := h.stat()
	if err == nil && e.Kind != File {
		err = fs.ErrNotExist
	}
	if err != nil {
		h.Close()
		return nil, Entry{}, err
	}
	return h, e, nil
}

func (d *Dir) create(name string, perm uint32) (*Handle, error) {
	fd, err := openAt(d.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, perm)
	if err != nil {
		return nil, err
	}
	return &Handle{fd}, nil
}

// Mkdir makes a folder, subject to the umask.
func (d *Dir) Mkdir(name string, perm uint32) error {
	return retry(func() error { return unix.Mkdirat(d.fd, name, perm) })
}

func (d *Dir) symlink(target, name string) error {
	return retry(func() error { return unix.Symlinkat(target, d.fd, name) })
}

func (d *Dir) rename(name string, to *Dir, newName string) error {
	return retry(func() error { return unix.Renameat(d.fd, name, to.fd, newName) })
}

// Remove removes anything but a folder.
func (d *Dir) Remove(name string) error {
	return retry(func() error { return unix.Unlinkat(d.fd, name, 0) })
}

func (d *Dir) removeEmptyFolder(name string) error {
	return retry(func() error { return unix.Unlinkat(d.fd, name, unix.AT_REMOVEDIR) })
}

func (d *Dir) chown(name string, uid, gid uint32) error {
	return unix.Fchownat(d.fd, name, int(uid), int(gid), unix.AT_SYMLINK_NOFOLLOW)
}

// chmod goes through a descriptor, since fchmodat follows links on older kernels.
func (d *Dir) chmod(name string, mode uint32) error {
	fd, err := openAt(d.fd, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Fchmod(fd, mode)
}

func (h *Handle) Read(p []byte) (n int, err error) {
	err = retry(func() error {
		n, err = unix.Read(h.fd, p)
		return err
	})
	if err == nil && n == 0 && len(p) > 0 {
		err = io.EOF
	}
	return max(n, 0), err
}

func (h *Handle) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		err = retry(func() error {
			n, err := unix.Write(h.fd, p[written:])
			written += max(n, 0)
			return err
		})
	}
	return written, err
}

// Close releases the file.
func (h *Handle) Close() error { return unix.Close(h.fd) }

func (h *Handle) stat() (Entry, error) {
	var st unix.Stat_t
	err := unix.Fstat(h.fd, &st)
	return entryOf(&st), err
}

// skip extends the file by a hole.
func (h *Handle) skip(n int) error {
	end, err := unix.Seek(h.fd, int64(n), io.SeekCurrent)
	if err != nil {
		return err
	}
	return unix.Ftruncate(h.fd, end)
}

func (h *Handle) chmod(mode uint32) error { return unix.Fchmod(h.fd, mode) }

// markWritten sets the mtime from the fine clock. The kernel stamps writes from a coarse one, so
// an edit within the same tick would otherwise leave the file's Stamp as it was.
func (d *Dir) markWritten(name string) (mtime int64, err error) {
	now := unix.NsecToTimespec(time.Now().UnixNano())
	return now.Nano(), unix.UtimesNanoAt(d.fd, name, []unix.Timespec{now, now}, unix.AT_SYMLINK_NOFOLLOW)
}

// Nameable reports whether this system can hold a file at path.
func Nameable(string) bool { return true }

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
