package network

import (
	"errors"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// scratch holds the largest frame. It is borrowed only while there is data to move.
type scratch [frameHeaderSize + maxPacketSize]byte

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// pooledReader waits for a descriptor on Go's poller without holding a buffer.
type pooledReader struct {
	raw   syscall.RawConn
	limit int
	try   func(fd uintptr) bool // bound once, so that a read allocates nothing

	buffer *scratch
	n      int
	err    error
}

func newPooledReader(conn syscall.Conn, limit int) (*pooledReader, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	r := &pooledReader{raw: raw, limit: limit}
	r.try = r.tryRead
	return r, nil
}

// next returns the result of one read, valid until the next call or release. At the end of a
// stream it is empty.
func (r *pooledReader) next() ([]byte, error) {
	if err := r.raw.Read(r.try); err != nil {
		return nil, err
	}
	if r.err != nil {
		return nil, r.err
	}
	return r.buffer[:r.n], nil
}

func (r *pooledReader) tryRead(fd uintptr) (done bool) {
	if r.buffer == nil {
		r.buffer = scratchPool.Get().(*scratch)
	}
	for {
		if r.n, r.err = unix.Read(int(fd), r.buffer[:r.limit]); !errors.Is(r.err, unix.EINTR) {
			break
		}
	}
	if errors.Is(r.err, unix.EAGAIN) {
		r.release()
		return false
	}
	return true
}

func (r *pooledReader) release() {
	if r.buffer != nil {
		scratchPool.Put(r.buffer)
		r.buffer = nil
	}
}
