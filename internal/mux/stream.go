package mux

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/sandlot/sandlot/api"
)

var errReset error = cutOff("the connection was reset")

// cutOff is an end that came too soon.
type cutOff string

func (c cutOff) Error() string { return string(c) }
func (cutOff) Unwrap() error   { return io.ErrUnexpectedEOF }

// Stream is a net.Conn. Only CloseWrite gives the other end io.EOF: after
// Close alone, or the session's loss, it reads what had arrived and then an error.
type Stream[T fmt.Stringer] struct {
	To T

	session *Session[T]
	id      uint32
	writing sync.Mutex // keeps Writes whole, and ahead of CloseWrite
	gone    chan struct{}

	mu                   sync.Mutex
	changed              sync.Cond
	unread               bytes.Buffer
	owed                 int // bytes that were read, and not yet credited
	credit, window       int
	lately               int // bytes that were read since
	since                time.Time
	accepted, gotEOF     bool
	sentEOF, closed      bool
	broken               error
	readLimit, sendLimit deadline
}

type deadline struct {
	timer  *time.Timer
	passed bool
}

func newStream[T fmt.Stringer](session *Session[T], id uint32, to T) *Stream[T] {
	s := &Stream[T]{To: to, session: session, id: id, credit: narrowWindow, window: narrowWindow, gone: make(chan struct{})}
	s.changed.L = &s.mu
	return s
}

func (s *Stream[T]) change(do func()) {
	s.mu.Lock()
	do()
	s.mu.Unlock()
	s.changed.Broadcast()
}

// breakOff needs the lock.
func (s *Stream[T]) breakOff(reason error) {
	if s.broken == nil {
		s.broken = reason
		close(s.gone)
	}
}

// Gone is closed when either end has closed the stream, or the session is lost.
func (s *Stream[T]) Gone() <-chan struct{} { return s.gone }

func (s *Stream[T]) receive(kind byte, payload []byte) (err error) {
	s.change(func() {
		switch {
		case s.closed:
		case kind == kindAccepted:
			s.accepted = true
		case kind == kindData && !s.gotEOF && s.unread.Len()+s.owed+len(payload) <= s.window:
			s.unread.Write(payload)
		case kind == kindCredit && len(payload) == 4 && binary.BigEndian.Uint32(payload) <= uint32(wideWindow-s.credit):
			s.credit += int(binary.BigEndian.Uint32(payload))
		case kind == kindEOF:
			s.gotEOF = true
		case kind == kindClose && len(payload) > 0:
			s.breakOff(errors.New(Printable(string(payload), maxReason)))
		case kind == kindClose:
			s.breakOff(errReset)
		default:
			err = errProtocol
		}
	})
	return err
}

// Printable makes what the other end says fit for a log or a status.
func Printable(text string, limit int) string {
	return api.Shorten(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text), limit)
}

func (s *Stream[T]) awaitAnswer(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { s.change(func() {}) })()
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.accepted {
		if s.broken != nil {
			return s.broken
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		s.changed.Wait()
	}
	return nil
}

// Accept tells the opener that the connection is made.
func (s *Stream[T]) Accept() error { return s.session.send(kindAccepted, s.id, nil) }

// Refuse tells the opener why it is not, and closes the stream.
func (s *Stream[T]) Refuse(reason error) { s.finish(Printable(reason.Error(), maxReason)) }

func (s *Stream[T]) Read(p []byte) (n int, err error) {
	s.mu.Lock()
	for s.unread.Len() == 0 && !s.gotEOF && s.broken == nil && !s.readLimit.passed {
		s.changed.Wait()
	}
	switch {
	case s.closed:
		err = net.ErrClosed
	case s.readLimit.passed:
		err = os.ErrDeadlineExceeded
	case s.unread.Len() > 0:
		n, _ = s.unread.Read(p)
	case s.gotEOF:
		err = io.EOF
	default:
		err = s.broken
	}
	due := 0
	if s.owed += n; s.owed >= s.window/4 && s.broken == nil {
		due, s.owed = s.owed+s.widen(s.owed), 0
	}
	s.mu.Unlock()
	if due > 0 {
		_ = s.session.send(kindCredit, s.id, binary.BigEndian.AppendUint32(nil, uint32(due))) // a later Read reports it
	}
	return n, err
}

// widen notes bytes that were read, and gives by how much the window has grown. It needs the lock.
func (s *Stream[T]) widen(read int) int {
	if time.Since(s.since) > time.Second {
		s.since, s.lately = time.Now(), 0
	}
	if s.lately += read; s.lately < fastRead || s.window == wideWindow {
		return 0
	}
	select {
	case s.session.wide <- struct{}{}:
		s.window = wideWindow
		return wideWindow - narrowWindow
	default:
		return 0
	}
}

func (s *Stream[T]) Write(p []byte) (written int, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	for written < len(p) {
		n, err := s.takeCredit(min(len(p)-written, maxSent))
		if err == nil {
			err = s.session.send(kindData, s.id, p[written:written+n])
		}
		if err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

func (s *Stream[T]) takeCredit(most int) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; ; s.changed.Wait() {
		switch {
		case s.broken != nil:
			return 0, s.broken
		case s.sentEOF:
			return 0, io.ErrClosedPipe
		case s.sendLimit.passed:
			return 0, os.ErrDeadlineExceeded
		case s.credit > 0:
			n := min(most, s.credit)
			s.credit -= n
			return n, nil
		}
	}
}

// CloseWrite ends this direction only.
func (s *Stream[T]) CloseWrite() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	var closed bool
	if s.change(func() { s.sentEOF, closed = true, s.closed }); closed { // it must not overtake the reset
		return net.ErrClosed
	}
	return s.session.send(kindEOF, s.id, nil)
}

// Close does not wait for the other end.
func (s *Stream[T]) Close() error {
	s.finish("")
	return nil
}

func (s *Stream[T]) finish(reason string) {
	var again bool
	s.change(func() {
		again, s.closed, s.unread = s.closed, true, bytes.Buffer{}
		if s.breakOff(net.ErrClosed); !again && s.window == wideWindow {
			<-s.session.wide
		}
	})
	if again {
		return
	}
	_ = s.SetDeadline(time.Time{})
	go func() {
		_ = s.session.send(kindClose, s.id, []byte(reason))
		s.session.mu.Lock()
		defer s.session.mu.Unlock()
		delete(s.session.streams, s.id)
	}()
}

func (s *Stream[T]) setDeadline(d *deadline, at time.Time) error {
	s.change(func() {
		if d.timer != nil {
			d.timer.Stop()
		}
		if *d = (deadline{passed: !at.IsZero() && time.Until(at) <= 0}); at.IsZero() || d.passed {
			return
		}
		var timer *time.Timer
		timer = time.AfterFunc(time.Until(at), func() { s.change(func() { d.passed = d.passed || d.timer == timer }) })
		d.timer = timer
	})
	return nil
}

// SetDeadline implements net.Conn.
func (s *Stream[T]) SetDeadline(at time.Time) error {
	return errors.Join(s.SetReadDeadline(at), s.SetWriteDeadline(at))
}

// SetReadDeadline implements net.Conn.
func (s *Stream[T]) SetReadDeadline(at time.Time) error { return s.setDeadline(&s.readLimit, at) }

// SetWriteDeadline implements net.Conn. It bounds the wait for the other end to read.
func (s *Stream[T]) SetWriteDeadline(at time.Time) error { return s.setDeadline(&s.sendLimit, at) }

// LocalAddr is the session's.
func (s *Stream[T]) LocalAddr() net.Addr { return s.session.conn.LocalAddr() }

// RemoteAddr is the session's.
func (s *Stream[T]) RemoteAddr() net.Addr { return s.session.conn.RemoteAddr() }
