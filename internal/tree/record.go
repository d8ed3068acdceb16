package tree

import (
	"encoding/binary"
	"math"
)

// Record is an entry, and what is said of it.
type Record struct {
	Verb Verb
	Entry
}

// appendRecord is the encoding of streams, manifests and sorted lists.
func appendRecord(buf []byte, verb Verb, e *Entry) []byte {
	buf = appendString(appendString(append(buf, byte(verb), byte(e.Kind)), e.Path), e.Link)
	for _, n := range [...]uint32{e.Mode, e.UID, e.GID} {
		buf = binary.AppendUvarint(buf, uint64(n))
	}
	if e.Kind == File {
		buf = append(binary.AppendUvarint(buf, uint64(e.Size)), e.Hash[:]...)
		buf = binary.AppendUvarint(buf, e.Stamp.Inode)
		buf = binary.BigEndian.AppendUint64(buf, uint64(e.Stamp.Ctime))
		buf = binary.BigEndian.AppendUint64(buf, uint64(e.Stamp.Mtime))
	}
	return buf
}

func appendString(buf []byte, s string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(s))), s...)
}

// fields decodes bytes that may be hostile.
type fields struct {
	rest  []byte
	short bool // a field ran past the end, or past its limit
}

func (f *fields) record() (r Record) {
	r.Verb, r.Kind = Verb(f.number(uint64(Skip))), Kind(f.number(uint64(Special)))
	r.Path, r.Link = string(f.text()), string(f.text())
	r.Mode, r.UID, r.GID = uint32(f.number(0o7777)), uint32(f.number(math.MaxUint32)), uint32(f.number(math.MaxUint32))
	if r.Kind == File {
		r.Size = int64(f.number(1 << 60))
		copy(r.Hash[:], f.take(uint64(len(r.Hash))))
		r.Stamp = Stamp{Inode: f.number(math.MaxUint64), Ctime: int64(f.fixed(8)), Mtime: int64(f.fixed(8))}
	}
	return r
}

// path gives the next record's path, and leaves the record unread.
func (f fields) path() []byte {
	f.take(2)
	return f.text()
}

func (f *fields) text() []byte { return f.take(f.number(MaxPathBytes)) }

func (f *fields) take(n uint64) []byte {
	if n > uint64(len(f.rest)) {
		f.short = true
		return nil
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) number(limit uint64) uint64 {
	n, size := binary.Uvarint(f.rest)
	if size <= 0 || n > limit {
		f.short = true
		return 0
	}
	f.rest = f.rest[size:]
	return n
}

func (f *fields) fixed(size uint64) (n uint64) {
	for _, b := range f.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}
