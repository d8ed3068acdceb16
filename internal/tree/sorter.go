package tree

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
)

const (
	sortedAtOnce = 8192 // records
	mergedAtOnce = 16   // runs
)

// Sorter makes a [Sorted] of records that come in any order, from any goroutine. Of several for one
// path, the last counts. Records that come in order cost least.
type Sorter struct {
	mu   sync.Mutex
	runs []Sorted // oldest first
	run  run

	waiting []unsorted
	encoded []byte
}

// unsorted is a record's place in Sorter.encoded.
type unsorted struct {
	path       string
	start, end int
}

// run is a Sorted that is still growing.
type run struct {
	Sorted
	open block
	buf  []byte
}

// NewSorter starts a list.
func (s *Scratch) NewSorter() *Sorter { return &Sorter{run: run{Sorted: Sorted{scratch: s}}} }

// Add adds a record.
func (s *Sorter) Add(verb Verb, e *Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	start := len(s.encoded)
	s.encoded = appendRecord(s.encoded, verb, e)
	if len(s.waiting) == 0 && s.run.takes(e.Path) {
		s.run.add(e.Path, s.encoded)
		s.encoded = s.encoded[:0]
	} else if s.waiting = append(s.waiting, unsorted{e.Path, start, len(s.encoded)}); len(s.waiting) == sortedAtOnce {
		s.sortWaiting()
	}
}

// Empty reports whether nothing has been added.
func (s *Sorter) Empty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.run.count == 0
}

func (s *Sorter) sortWaiting() {
	slices.SortFunc(s.waiting, func(a, b unsorted) int { return cmp.Or(Compare(a.path, b.path), b.start-a.start) })
	for _, r := range slices.CompactFunc(s.waiting, func(a, b unsorted) bool { return a.path == b.path }) {
		if !s.run.takes(r.path) {
			s.runs = append(s.runs, s.run.end())
		}
		s.run.add(r.path, s.encoded[r.start:r.end])
	}
	s.waiting, s.encoded = s.waiting[:0], s.encoded[:0]
}

// Sorted ends the list.
func (s *Sorter) Sorted() (Sorted, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sortWaiting()
	runs := append(s.runs, s.run.end())
	s.runs, s.waiting, s.encoded = nil, nil, nil
	for len(runs) > 1 {
		var fewer []Sorted
		for some := range slices.Chunk(runs, mergedAtOnce) {
			merged, err := s.run.scratch.merge(some, func(*Record) bool { return true })
			if err != nil {
				return Sorted{}, err
			}
			fewer = append(fewer, merged)
		}
		runs = fewer
	}
	return runs[0], nil
}

// merge takes each path's record from the last list that has one.
func (s *Scratch) merge(lists []Sorted, keep func(*Record) bool) (Sorted, error) {
	merged := run{Sorted: Sorted{scratch: s}}
	var encoded []byte
	err := Align(lists, func(at []*Record) error {
		last := len(at) - 1
		for at[last] == nil {
			last--
		}
		if r := at[last]; keep(r) {
			encoded = appendRecord(encoded[:0], r.Verb, &r.Entry)
			merged.add(r.Path, encoded)
		}
		return nil
	})
	return merged.end(), err
}

func (r *run) takes(path string) bool { return r.count == 0 || Compare(path, r.last) > 0 }

func (r *run) add(path string, encoded []byte) {
	if r.open.count == 0 {
		r.open.first = path
	}
	r.buf = append(binary.AppendUvarint(r.buf, uint64(len(encoded))), encoded...)
	r.last, r.count, r.open.count = path, r.count+1, r.open.count+1
	if len(r.buf) >= blockBytes {
		r.endBlock()
	}
}

func (r *run) endBlock() {
	if r.open.count > 0 {
		r.open.offset, r.open.size = r.scratch.keep(r.buf), int32(len(r.buf))
		r.blocks, r.open, r.buf = append(r.blocks, r.open), block{}, r.buf[:0]
	}
}

// end gives what the run holds, and starts it afresh.
func (r *run) end() (whole Sorted) {
	r.endBlock()
	whole, r.Sorted = r.Sorted, Sorted{scratch: r.scratch}
	return whole
}
