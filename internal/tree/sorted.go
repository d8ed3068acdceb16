package tree

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sort"
	"sync"
)

const (
	blockBytes = 4 << 10
	// BatchRecords is how many records are worth holding at once, to work on them in parallel.
	BatchRecords = 2048
)

// Sorted is a list of records in Compare order, one for each path. Only an index of it is in
// memory, so a tree of any size takes little. A [Sorter] makes one; the zero Sorted is empty.
// It never changes, and any goroutine may read it until its [Scratch] is closed.
type Sorted struct {
	scratch *Scratch
	blocks  []block
	last    string
	count   int
}

// block is a run of records in the scratch, each after its length.
type block struct {
	first       string
	offset      int64
	size, count int32
}

var blockBuffers = sync.Pool{New: func() any { return new([]byte) }}

// scan calls visit with the encoding of each record of a block, until it returns false.
func (s Sorted) scan(b block, visit func(record fields) bool) error {
	buf := blockBuffers.Get().(*[]byte)
	defer blockBuffers.Put(buf)
	*buf = slices.Grow((*buf)[:0], int(b.size))[:b.size]
	err := s.scratch.read(*buf, b.offset)
	for all := (fields{rest: *buf}); err == nil && len(all.rest) > 0 && !all.short; {
		if !visit(fields{rest: all.take(all.number(math.MaxUint16))}) {
			break
		}
	}
	return err
}

func (s Sorted) decode(b block) ([]Record, error) {
	records := make([]Record, 0, b.count)
	err := s.scan(b, func(f fields) bool {
		if r := f.record(); !f.short {
			records = append(records, r)
		}
		return true
	})
	if err == nil && len(records) != int(b.count) {
		err = errors.New("the transfer's list of files is damaged; run it again")
	}
	return records, err
}

// Len is the number of records.
func (s Sorted) Len() int { return s.count }

// Find returns the record at path. It gives nil if there is none, or the list cannot be read.
func (s Sorted) Find(path string) (found *Record) {
	after := sort.Search(len(s.blocks), func(i int) bool { return Compare(s.blocks[i].first, path) > 0 })
	if after == 0 || Compare(path, s.last) > 0 {
		return nil
	}
	_ = s.scan(s.blocks[after-1], func(f fields) bool {
		if string(f.path()) == path {
			found = new(f.record())
		}
		return found == nil
	})
	return found
}

// Each calls visit with every record, in order. It may keep and change them.
func (s Sorted) Each(visit func(*Record) error) error {
	return Align([]Sorted{s}, func(at []*Record) error { return visit(at[0]) })
}

// Backward is Each from the end, so that a folder comes after what it holds.
func (s Sorted) Backward(visit func(*Record) error) error {
	for _, b := range slices.Backward(s.blocks) {
		records, err := s.decode(b)
		for i := len(records) - 1; i >= 0 && err == nil; i-- {
			err = visit(&records[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Align calls visit once for each path of the lists, in order, with each list's record or nil.
// visit may keep the records, but not the slice.
func Align(lists []Sorted, visit func(at []*Record) error) (err error) {
	lists, ahead, at := slices.Clone(lists), make([][]Record, len(lists)), make([]*Record, len(lists))
	for {
		var least *Record
		for i := range lists {
			if list := &lists[i]; len(ahead[i]) == 0 && len(list.blocks) > 0 {
				if ahead[i], err = list.decode(list.blocks[0]); err != nil {
					return err
				}
				list.blocks = list.blocks[1:]
			}
			if len(ahead[i]) > 0 && (least == nil || Compare(ahead[i][0].Path, least.Path) < 0) {
				least = &ahead[i][0]
			}
		}
		if least == nil {
			return nil
		}
		for i := range lists {
			if at[i] = nil; len(ahead[i]) > 0 && ahead[i][0].Path == least.Path {
				at[i], ahead[i] = &ahead[i][0], ahead[i][1:]
			}
		}
		if err := visit(at); err != nil {
			return err
		}
	}
}

// Amend returns the list with each of changes in place of its path's record. A Delete leaves none.
func (s Sorted) Amend(changes Sorted) (Sorted, error) {
	if changes.Len() == 0 {
		return s, nil
	}
	return changes.scratch.merge([]Sorted{s, changes}, func(r *Record) bool { return r.Verb != Delete })
}

// EmptyDigest is the Digest of an empty list.
var EmptyDigest = HashBytes(nil)

// Digest identifies the list by what it holds, not by where it is stored.
func (s Sorted) Digest() (Hash, error) {
	sum := sha256.New()
	var buf []byte
	err := s.Each(func(r *Record) error {
		buf = appendString(appendString(append(buf, byte(r.Kind)), r.Path), r.Link)
		buf = append(binary.AppendUvarint(buf, uint64(r.Perm())), r.Hash[:]...)
		if len(buf) > 8<<10 {
			sum.Write(buf)
			buf = buf[:0]
		}
		return nil
	})
	sum.Write(buf)
	return Hash(sum.Sum(nil)), err
}
