package relay

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/sandlot/sandlot/internal/front/stall"
)

const (
	// keptBytes of a body can be sent again, to the account's next home.
	keptBytes = 64 << 10
	// lingerFor is how long the rest of a refused upload is read, so that its sender gets to hear why.
	lingerFor = 2 * time.Second
)

// body is a client's, which the transport reads in a goroutine of its own.
type body struct {
	empty bool

	mu     sync.Mutex
	source io.Reader
	kept   []byte
	read   int64
	ended  error
	turn   int // only the latest attempt may read
}

func newBody(w http.ResponseWriter, r *http.Request) *body {
	if r.ContentLength == 0 {
		return &body{empty: true}
	}
	_ = http.NewResponseController(w).EnableFullDuplex() // the home may answer before it has read all
	stall.Excuse(r.Context())                            // the home knows whether it may be idle
	return &body{source: r.Body}
}

// isWhole reports whether again can give every byte.
func (b *body) isWhole() bool {
	if !b.mu.TryLock() { // a read is under way, and may take for ever
		return false
	}
	defer b.mu.Unlock()
	b.turn++
	return b.read == int64(len(b.kept))
}

// again reads from the start.
func (b *body) again() io.ReadCloser {
	if b.empty {
		return http.NoBody
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return io.NopCloser(io.MultiReader(bytes.NewReader(b.kept), reading{b, b.turn}))
}

type reading struct {
	*body
	own int
}

func (r reading) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.own != r.turn {
		return 0, errNotTaken
	} else if r.ended == nil {
		n, r.ended = r.source.Read(p)
		if r.read += int64(n); r.read <= keptBytes {
			r.kept = append(r.kept, p[:n]...)
		}
	}
	return n, r.ended
}

// release returns when nothing reads the body any more, as net/http requires of a handler.
func (b *body) release(w http.ResponseWriter) {
	if b.mu.TryLock() {
		done := b.empty || b.ended != nil
		if b.mu.Unlock(); done {
			return
		}
	}
	control := http.NewResponseController(w)
	_ = control.Flush()
	_ = control.SetReadDeadline(time.Now().Add(lingerFor))
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended == nil {
		_, b.ended = io.Copy(io.Discard, b.source)
	}
	if b.ended != nil && !errors.Is(b.ended, io.EOF) && !errors.Is(b.ended, http.ErrBodyReadAfterClose) {
		panic(http.ErrAbortHandler) // the connection is in mid-body, and cannot serve another request
	}
	b.ended = io.EOF
	_ = control.SetReadDeadline(time.Time{})
}

const bufferBytes = 32 << 10

var spareBuffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

type buffers struct{}

func (buffers) Get() []byte  { return spareBuffers.Get().(*[bufferBytes]byte)[:] }
func (buffers) Put(b []byte) { spareBuffers.Put((*[bufferBytes]byte)(b)) }
