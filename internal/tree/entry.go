// Package tree is the one file-tree format, shared by sync, pull, diff and rewind.
//
// A tree is a list of [Entry] in [Compare] order, held as a [Sorted]. It travels and is stored as a stream of
// records, made by a [Writer] and checked by a [Reader]. An [Applier] carries a stream's changes
// out beneath a [Dir], atomically for each file and without ever following a link:
//
//	r, err := tree.NewReader(body, &header)
//	a := tree.NewApplier(root, tree.ApplyOptions{})
//	err = a.Finish(r.Each(func(verb tree.Verb, e tree.Entry) error { return a.Apply(verb, e, r) }))
package tree

import (
	"crypto/sha256"
	"io"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Limits on any tree.
const (
	MaxEntries   = 2_000_000
	MaxPathBytes = 4096
	MaxDepth     = 256
)

// OwnFolder holds Sandlot's own files, and is no part of any tree.
const OwnFolder = ".sbx"

// Kind is the type of an entry.
type Kind byte

// The kinds of entry. A special file is a FIFO, a socket or a device: it is never opened or made.
const (
	File Kind = iota + 1
	Folder
	Symlink
	Special
)

// Hash is the first half of a file's SHA-256. The zero Hash means "not known".
type Hash [16]byte

// Stamp changes whenever a file does. The device number is left out, since it differs between a
// snapshot and its origin. The zero Stamp matches nothing.
type Stamp struct {
	Inode        uint64
	Ctime, Mtime int64 // nanoseconds
}

// Entry is one file, folder or link.
type Entry struct {
	Path     string // relative and separated by slashes
	Link     string // a link's target
	Size     int64  // a file's
	Hash     Hash   // a file's
	Stamp    Stamp
	Mode     uint32 // the low 12 bits of a Unix mode
	UID, GID uint32
	Kind     Kind
}

// Perm is the mode without its setuid, setgid and sticky bits.
func (e *Entry) Perm() uint32 { return e.Mode & 0o777 }

// SameContent reports whether both are known to hold the same thing, whatever their modes.
func (e *Entry) SameContent(other *Entry) bool {
	if e.Kind == File {
		return other.Kind == File && e.Size == other.Size && e.Hash == other.Hash && e.Hash != Hash{}
	}
	return e.Kind == other.Kind && e.Link == other.Link
}

// Same reports whether both have the same content and permissions.
func (e *Entry) Same(other *Entry) bool { return e.SameContent(other) && e.Perm() == other.Perm() }

// Untouched reports whether e is the very file that earlier describes, so its hash still holds.
func (e *Entry) Untouched(earlier *Entry) bool {
	return e.Stamp == earlier.Stamp && e.Stamp != Stamp{} && e.Size == earlier.Size && e.Kind == earlier.Kind
}

// Settled returns the stamp of a file read after readAt, or the zero Stamp if the file was so new
// that a later edit could have been given the same timestamps.
func (s Stamp) Settled(readAt time.Time) Stamp {
	tick := 25 * time.Millisecond
	if s.Ctime%1e9 == 0 {
		tick = 2 * time.Second // the filesystem counts whole seconds
	}
	if s.Ctime > readAt.Add(-tick).UnixNano() {
		return Stamp{}
	}
	return s
}

// Compare orders paths as a depth-first walk with sorted names meets them.
func Compare(a, b string) int {
	if a == b {
		return 0
	}
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/' || (b[i] != '/' && a[i] < b[i]):
			return -1
		default:
			return 1
		}
	}
	return len(a) - len(b)
}

// Pair calls visit once for each path in two sorted lists, with nil for the list that lacks it.
func Pair(left, right []Entry, visit func(left, right *Entry)) {
	for len(left) > 0 || len(right) > 0 {
		order := len(right) - len(left)
		if len(left) > 0 && len(right) > 0 {
			order = Compare(left[0].Path, right[0].Path)
		}
		var l, r *Entry
		if order <= 0 {
			l, left = &left[0], left[1:]
		}
		if order >= 0 {
			r, right = &right[0], right[1:]
		}
		visit(l, r)
	}
}

// HashBytes hashes content that is in memory.
func HashBytes(content []byte) Hash {
	sum := sha256.Sum256(content)
	return Hash(sum[:])
}

// HashReader hashes all that r holds, reading through buf.
func HashReader(r io.Reader, buf []byte) (Hash, error) {
	sum := sha256.New()
	_, err := io.CopyBuffer(sum, r, buf)
	return Hash(sum.Sum(nil)), err
}

// Join joins two relative paths, either of which may be empty.
func Join(folder, name string) string {
	if folder == "" || name == "" {
		return folder + name
	}
	return folder + "/" + name
}

// Split is the inverse of Join, at the last slash.
func Split(path string) (folder, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

// Beneath returns path relative to folder, if it is folder or lies inside it.
func Beneath(folder, path string) (relative string, ok bool) {
	if folder == "" || folder == path {
		return path[len(folder):], true
	}
	if len(path) > len(folder) && path[len(folder)] == '/' && path[:len(folder)] == folder {
		return path[len(folder)+1:], true
	}
	return "", false
}

// CheckPath refuses a path that is not a plain way down from a root, or is past the limits.
func CheckPath(path string) error {
	if len(path) > MaxPathBytes || strings.Count(path, "/") >= MaxDepth {
		return api.Errorf(api.TooLarge, "the path %.80q is longer than %d bytes or deeper than %d folders; shorten it or leave it out", path, MaxPathBytes, MaxDepth)
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." || strings.IndexByte(name, 0) >= 0 {
			return api.Errorf(api.Invalid, "the path %.200q does not stay inside its folder; use relative paths without \"..\"", path)
		}
	}
	return nil
}
