package tree

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/sandlot/sandlot/api"
)

// A path may be deleted, put, and have versions that are Known.
const (
	maxRecords   = 4 * MaxEntries
	maxNameBytes = 512 << 20 // all paths and link targets together, since readers store them
)

// Reader reads a stream that may be hostile. Every path it returns has passed CheckPath, a
// file's content is exactly its stated size, and a stream that was cut gives an error.
type Reader struct {
	frames             frameReader
	fields             // of the current frame
	records, nameBytes int

	inContent bool
	left      int64  // of the current file, not yet in a chunk
	chunk     []byte // not yet read
	hash      Hash
}

// NewReader starts to read a stream, and decodes its header.
func NewReader(in io.Reader, header any) (*Reader, error) {
	r := &Reader{frames: frameReader{in: in}}
	if err := r.frames.readMagic(); err != nil {
		return nil, err
	}
	if err := r.fill(); err != nil {
		return nil, err
	}
	if json.Unmarshal(r.take(r.number(maxHeaderBytes)), header) != nil {
		return nil, malformed("its header is not what this call takes")
	}
	return r, nil
}

// Next returns the next record, or io.EOF after the last. After a Put of a file, Read gives the
// content.
func (r *Reader) Next() (Verb, Entry, error) {
	if r.inContent {
		if _, err := io.Copy(io.Discard, r); err != nil && err != ErrAbandoned {
			return 0, Entry{}, err
		}
	}
	if err := r.fill(); err != nil {
		return 0, Entry{}, err
	}
	if Verb(r.rest[0]) == end {
		return 0, Entry{}, io.EOF
	}
	record := r.record()
	verb, e := record.Verb, record.Entry
	if r.short || verb == 0 || (verb == Put && !e.canBePut()) {
		return 0, Entry{}, malformed("a record makes no sense")
	}
	r.records, r.nameBytes = r.records+1, r.nameBytes+len(e.Path)+len(e.Link)
	if r.records > maxRecords || r.nameBytes > maxNameBytes {
		return 0, Entry{}, ErrTooMany
	}
	if err := CheckPath(e.Path); err != nil {
		return 0, Entry{}, err
	}
	r.inContent, r.left = verb == Put && e.Kind == File, e.Size
	return verb, e, nil
}

func (e *Entry) canBePut() bool {
	if e.Kind == Symlink {
		return e.Link != "" && !strings.Contains(e.Link, "\x00")
	}
	return e.Kind == File || e.Kind == Folder
}

// Each calls visit with every remaining record.
func (r *Reader) Each(visit func(Verb, Entry) error) error {
	for {
		verb, e, err := r.Next()
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = visit(verb, e)
		}
		if err != nil {
			return err
		}
	}
}

// Read reads the current file's content. It gives ErrAbandoned if the sender gave up on it.
func (r *Reader) Read(p []byte) (int, error) {
	if len(r.chunk) == 0 {
		if err := r.nextChunk(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.chunk)
	r.chunk = r.chunk[n:]
	return n, nil
}

// ContentHash is the hash that the sender gave for the file just read to its end.
func (r *Reader) ContentHash() Hash { return r.hash }

func (r *Reader) nextChunk() error {
	if !r.inContent {
		return io.EOF
	}
	if err := r.fill(); err != nil {
		return err
	}
	size := r.fixed(4)
	switch {
	case size == contentAbandoned:
		r.inContent = false
		return ErrAbandoned
	case size == contentDone && r.left == 0:
		if copy(r.hash[:], r.take(uint64(len(r.hash)))); !r.short {
			r.inContent = false
			return io.EOF
		}
	case size != contentDone && int64(size) <= r.left:
		if r.chunk, r.left = r.take(size), r.left-int64(size); !r.short {
			return nil
		}
	}
	r.short = true
	return malformed("a file's content is not of its stated size")
}

func (r *Reader) fill() (err error) {
	if r.short {
		return api.Errorf(api.Invalid, "the tree stream is damaged; run the transfer again")
	}
	if len(r.rest) == 0 {
		r.rest, err = r.frames.next()
	}
	return err
}
