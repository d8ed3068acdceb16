package tree

import (
	"os"
	"sync"
)

// scratchBytes is how much a Scratch gathers before it writes.
const scratchBytes = 512 << 10

// Scratch holds the sorted lists of one transfer: in memory while they are small, and then in a
// temporary file. If that cannot be written, as on a full disk, they stay in memory.
type Scratch struct {
	Folder string // for the file; empty for the system's

	mu      sync.Mutex
	file    *os.File
	named   bool   // the file could not be removed while open
	written int64  // to the file
	tail    []byte // what comes after that
	noDisk  bool
}

// Close ends every list that it holds.
func (s *Scratch) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.noDisk = true; s.file == nil {
		return
	}
	if s.file.Close(); s.named {
		_ = os.Remove(s.file.Name())
	}
}

func (s *Scratch) keep(data []byte) (offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.tail)+len(data) > scratchBytes && !s.noDisk {
		s.noDisk = s.spill() != nil
	}
	offset = s.written + int64(len(s.tail))
	s.tail = append(s.tail, data...)
	return offset
}

func (s *Scratch) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.Folder, tempPrefix); err != nil {
			return err
		}
		s.named = os.Remove(s.file.Name()) != nil
	}
	if _, err := s.file.WriteAt(s.tail, s.written); err != nil {
		_ = s.file.Truncate(s.written) // the transfer may need the room
		return err
	}
	s.written, s.tail = s.written+int64(len(s.tail)), s.tail[:0]
	return nil
}

// read fills buf with what one call of keep was given.
func (s *Scratch) read(buf []byte, offset int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if offset >= s.written {
		copy(buf, s.tail[offset-s.written:])
		return nil
	}
	_, err := s.file.ReadAt(buf, offset)
	return Explain(err, "read the transfer's list of files")
}
