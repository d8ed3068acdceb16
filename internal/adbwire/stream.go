package adbwire

import (
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// Stream is one use of a service. It cannot be half closed.
type Stream struct {
	Service string

	transport *Transport
	local     uint32
	remote    atomic.Uint32
	accepted  atomic.Bool
	heardAt   atomic.Int64 // in Unix milliseconds
	incoming  chan []byte
	current   []byte // the last payload
	unread    []byte // of that
	mayWrite  chan struct{}
	gone      chan struct{}
	ending    sync.Once
}

// receive reports whether the packet was in order.
func (s *Stream) receive(p packet) bool {
	s.heardAt.Store(time.Now().UnixMilli())
	switch p.command {
	case okay:
		s.remote.CompareAndSwap(0, p.first)
		s.allowWrite()
	case closing:
		s.end()
	case write:
		select {
		case s.incoming <- p.payload:
		default:
			return false
		}
	}
	return true
}

func (s *Stream) allowWrite() {
	select {
	case s.mayWrite <- struct{}{}:
	default:
	}
}

func (s *Stream) send(command string, payload []byte) error {
	return s.transport.send(packet{command, s.local, s.remote.Load(), payload})
}

// end reports whether the stream was open until now.
func (s *Stream) end() (first bool) {
	s.ending.Do(func() {
		first = true
		close(s.gone)
		s.transport.mu.Lock()
		defer s.transport.mu.Unlock()
		delete(s.transport.streams, s.local)
	})
	return first
}

// Accept tells the server that the service is there.
func (s *Stream) Accept() {
	s.accepted.Store(true)
	s.heardAt.Store(time.Now().UnixMilli())
	_ = s.send(okay, nil) // a failure ends the transport
	s.allowWrite()
}

// Gone is closed when either end has closed the stream.
func (s *Stream) Gone() <-chan struct{} { return s.gone }

// HeardWithin reports whether the server has lately sent anything on the stream.
func (s *Stream) HeardWithin(span time.Duration) bool {
	return time.Since(time.UnixMilli(s.heardAt.Load())) < span
}

// next ends the use of the last payload.
func (s *Stream) next() ([]byte, error) {
	recycle(s.current)
	s.current = nil
	select {
	case s.current = <-s.incoming:
		_ = s.send(okay, nil)
	case <-s.gone:
		if len(s.incoming) == 0 {
			return nil, io.EOF
		}
		s.current = <-s.incoming
	}
	return s.current, nil
}

func (s *Stream) Read(p []byte) (n int, err error) {
	for len(s.unread) == 0 && err == nil {
		s.unread, err = s.next()
	}
	n = copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, err
}

// WriteTo passes on whole packets.
func (s *Stream) WriteTo(w io.Writer) (total int64, err error) {
	for {
		n, err := w.Write(s.unread)
		if total += int64(n); err != nil {
			return total, err
		}
		if s.unread, err = s.next(); err != nil {
			return total, nil
		}
	}
}

func (s *Stream) Write(p []byte) (written int, err error) {
	for written < len(p) {
		select {
		case <-s.mayWrite:
		case <-s.gone:
			return written, io.ErrClosedPipe
		}
		part := p[written:min(len(p), written+s.transport.payload)]
		if err := s.send(write, part); err != nil {
			return written, err
		}
		written += len(part)
	}
	return written, nil
}

// Close refuses a stream that was not accepted.
func (s *Stream) Close() error {
	if !s.end() {
		return nil
	} else if !s.accepted.Load() {
		return s.transport.send(packet{command: closing, second: s.remote.Load()})
	}
	return s.send(closing, nil)
}

// Join copies both ways until either ends, and closes both.
func Join(a, b io.ReadWriteCloser) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = io.Copy(b, a)
		b.Close()
	}()
	_, _ = io.Copy(a, b)
	a.Close()
	<-done
}
