package tree

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
)

// Verb says what a record means.
type Verb byte

// The verbs. Only a Put of a file is followed by content.
const (
	Put     Verb = iota + 1 // make the path hold this
	Adjust                  // the path has this content already: give it this mode and owner
	Delete                  // remove the path; in a report, the path is missing
	Known                   // the path held this at a sync or a pull
	Present                 // the path holds this now
	Skip                    // the path was left out, for the reason in Link
	end
)

// A file's content is chunks, each after its 32-bit length, and then one of these in its place.
const (
	contentDone      = 0 // followed by the hash
	contentAbandoned = 1<<32 - 1
)

const maxHeaderBytes = 512 << 10

// ErrAbandoned marks a file that could not be read to its end. The stream itself goes on.
var ErrAbandoned = errors.New("it could not be read to its end")

// Writer makes a stream: a JSON header, records, and an end mark that tells it from a cut one.
type Writer struct {
	frames frameWriter
	sum    hash.Hash
}

// NewWriter starts a compressed stream. Nothing reaches out before a frame fills or Close.
func NewWriter(out io.Writer, header any) (*Writer, error) {
	encoded, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	if len(encoded) > maxHeaderBytes {
		return nil, fmt.Errorf("a tree stream's header of %d bytes is past the limit of %d", len(encoded), maxHeaderBytes)
	}
	buf := appendString(make([]byte, frameHeadBytes, 4<<10), string(encoded))
	return &Writer{frames: frameWriter{out: out, buf: buf, compress: true}, sum: sha256.New()}, nil
}

// Write adds a record that has no content.
func (w *Writer) Write(verb Verb, e *Entry) error {
	if err := w.frames.flushIfFull(); err != nil {
		return err
	}
	w.frames.buf = appendRecord(w.frames.buf, verb, e)
	return nil
}

// WriteAll adds records that have no content.
func (w *Writer) WriteAll(records Sorted) error {
	return records.Each(func(r *Record) error { return w.Write(r.Verb, &r.Entry) })
}

// WriteFile adds a Put of exactly e.Size bytes from content, and sets e.Hash to theirs. If
// content fails or ends early, the error is ErrAbandoned and the reader drops the file.
func (w *Writer) WriteFile(e *Entry, content io.Reader) error {
	if err := w.Write(Put, e); err != nil {
		return err
	}
	w.sum.Reset()
	for left := e.Size; left > 0; {
		if err := w.frames.flushIfFull(); err != nil {
			return err
		}
		size := int(min(left, chunkBytes))
		buf := binary.BigEndian.AppendUint32(slices.Grow(w.frames.buf, 4+size), uint32(size))
		chunk := buf[len(buf) : len(buf)+size]
		if _, err := io.ReadFull(content, chunk); err != nil {
			w.frames.buf = binary.BigEndian.AppendUint32(w.frames.buf, contentAbandoned)
			return fmt.Errorf("%w: %v", ErrAbandoned, err)
		}
		w.sum.Write(chunk)
		w.frames.buf = buf[:len(buf)+size]
		left -= int64(size)
	}
	var sum [sha256.Size]byte
	e.Hash = Hash(w.sum.Sum(sum[:0]))
	w.frames.buf = append(binary.BigEndian.AppendUint32(w.frames.buf, contentDone), e.Hash[:]...)
	return nil
}

// Close marks the stream as whole. Leave it out to abort.
func (w *Writer) Close() error {
	w.frames.buf = append(w.frames.buf, byte(end))
	return w.frames.flush()
}

// Written is how many bytes have gone out.
func (w *Writer) Written() int64 { return w.frames.written }
