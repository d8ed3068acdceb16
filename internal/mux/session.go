// Package mux carries many streams over one connection. Start from New.
//
// One end, the opener, opens every stream, and the other answers. The framing is our own, not yamux's, which
// cannot reset a stream and reports a lost session as a clean end. Each end bounds all that the other says.
package mux

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandlot/sandlot/api"
)

// A frame is its kind, a stream's number and its payload's length in 4 bytes each, and the payload.
const (
	kindHello    byte = iota + 1 // from the answerer: JSON
	kindNote                     // from the opener: JSON
	kindDismiss                  // from the opener: an api.Error
	kindPing                     // needs no answer
	kindOpen                     // from the opener: the stream's target
	kindAccepted                 // from the answerer
	kindData
	kindCredit // how many more bytes may be sent, in 4 bytes
	kindEOF
	kindClose // with a reason, when it refuses an open
)

const (
	// MaxStreams is how many streams one session carries at once.
	MaxStreams = 4096

	headerSize = 9
	maxData    = 32<<10 - headerSize // two TLS records
	maxSent    = 3 * maxData         // by one stream in its turn
	maxQueued  = 64 << 10
	maxNote    = 128 << 10
	maxHello   = 4 << 10
	maxReason  = 300
	beat       = 4 * time.Second
	deadBeats  = 5
)

// A window is how many unread bytes a stream may hold. A few streams that are read fast get a wide one.
const (
	narrowWindow = 64 << 10
	wideWindow   = 512 << 10
	maxWide      = 64
	fastRead     = 128 << 10 // in a second
)

var (
	errProtocol = errors.New("the other end broke the protocol")
	errSilent   = errors.New("the other end stopped answering")
	// ErrLost is what a stream gives once its session has ended.
	ErrLost error = cutOff("the link to the other end was lost")
	errBusy       = api.Errorf(api.NoCapacity, "it carries %d connections already; close some, or spread them over more of its kind", MaxStreams)
)

// Answerer is what the end that opens no streams does.
type Answerer[T fmt.Stringer] struct {
	// Parse reads what a target's String gave.
	Parse func(string) (T, error)
	// Carry has a goroutine of its own for each stream.
	Carry func(*Stream[T])
	// Noted gets what the opener tells, in order with the streams that follow it, and must not wait. An error ends the session.
	Noted func(note []byte) error
}

// Session is a link, from either end. T says what a stream is for.
type Session[T fmt.Stringer] struct {
	conn    net.Conn
	secure  io.ReadWriter
	handler *Answerer[T] // nil at the opener
	in      []byte

	sending       sync.Mutex
	written       sync.Cond
	queued, spare []byte
	writing       bool
	lastSender    uint32
	sendFailure   error

	heard, sent atomic.Bool   // since the last beat
	quiet       atomic.Int32  // beats in which nothing was heard
	wide        chan struct{} // holds one for each wide stream

	mu      sync.Mutex
	streams map[uint32]*Stream[T]
	last    uint32
	ended   error
}

// New speaks over secure, and closes conn, which is beneath it, at its end. The opener gives no answerer.
func New[T fmt.Stringer](conn net.Conn, secure io.ReadWriter, answerer *Answerer[T]) *Session[T] {
	s := &Session[T]{conn: conn, secure: secure, handler: answerer, streams: map[uint32]*Stream[T]{}, wide: make(chan struct{}, maxWide)}
	s.written.L = &s.sending
	return s
}

// send queues a frame, or for data as many as it takes. A sender that finds nobody writing writes, for
// the others too, so that many busy streams share a TLS record and a system call. A failure ends the session.
func (s *Session[T]) send(kind byte, id uint32, payload []byte) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	for len(s.queued) >= maxQueued && s.sendFailure == nil {
		s.written.Wait()
	}
	if s.sendFailure != nil {
		return s.sendFailure
	}
	for ; kind == kindData && len(payload) > maxData; payload = payload[maxData:] {
		s.queued = appendFrame(s.queued, kind, id, payload[:maxData])
	}
	s.queued = appendFrame(s.queued, kind, id, payload)
	shared := s.lastSender != id
	if s.lastSender = id; s.writing {
		return nil
	}
	if s.writing = true; shared {
		s.sending.Unlock()
		runtime.Gosched() // lets the streams that are ready add theirs
		s.sending.Lock()
	}
	s.writeQueued()
	return s.sendFailure
}

func appendFrame(to []byte, kind byte, id uint32, payload []byte) []byte {
	to = binary.BigEndian.AppendUint32(append(to, kind), id)
	return append(binary.BigEndian.AppendUint32(to, uint32(len(payload))), payload...)
}

// writeQueued needs the lock. It leaves what is queued meanwhile to a goroutine, or its caller's
// own stream could wait for ever behind the others.
func (s *Session[T]) writeQueued() {
	batch := s.queued
	s.queued = s.spare[:0]
	s.sending.Unlock()
	_, err := s.secure.Write(batch)
	if s.sent.Store(true); err != nil {
		err = s.end(err)
	}
	s.sending.Lock()
	s.spare, s.sendFailure, s.writing = batch, err, err == nil && len(s.queued) > 0
	if s.written.Broadcast(); s.writing {
		go func() {
			s.sending.Lock()
			defer s.sending.Unlock()
			s.writeQueued()
		}()
	}
}

// flush waits until nothing is queued.
func (s *Session[T]) flush() {
	s.sending.Lock()
	defer s.sending.Unlock()
	for s.writing {
		s.written.Wait()
	}
}

func (s *Session[T]) sendJSON(kind byte, value any) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.send(kind, 0, payload)
}

// readFrame gives a payload that lasts until the next call.
func (s *Session[T]) readFrame(limit uint32) (kind byte, id uint32, payload []byte, err error) {
	s.in = slices.Grow(s.in[:0], headerSize)[:headerSize]
	if _, err := io.ReadFull(s.secure, s.in); err != nil {
		return 0, 0, nil, err
	}
	kind, id, size := s.in[0], binary.BigEndian.Uint32(s.in[1:]), binary.BigEndian.Uint32(s.in[5:])
	if size > limit {
		return 0, 0, nil, errProtocol
	}
	s.in = slices.Grow(s.in[:0], int(size))[:size]
	_, err = io.ReadFull(s.secure, s.in)
	return kind, id, s.in, err
}

// Run serves the session until it is lost or ctx ends, and says why. It never writes, so that
// neither end can stop the other from reading.
func (s *Session[T]) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go s.watch(ctx)
	limit := uint32(maxData)
	if s.handler != nil {
		limit = maxNote
	}
	for {
		kind, id, payload, err := s.readFrame(limit)
		if err == nil {
			s.heard.Store(true)
			err = s.receive(kind, id, payload)
		}
		if err != nil {
			return s.end(err)
		}
	}
}

// watch ends a session whose other end has stopped talking, or stopped reading.
func (s *Session[T]) watch(ctx context.Context) {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for stuck := 0; ; {
		select {
		case <-ctx.Done():
			_ = s.end(context.Cause(ctx))
			return
		case <-ticker.C:
		}
		if s.quiet.Add(1); s.heard.Swap(false) {
			s.quiet.Store(0)
		}
		if stuck++; s.sent.Swap(false) {
			stuck = 0
		}
		if s.quiet.Load() >= deadBeats || stuck >= deadBeats {
			_ = s.end(errSilent)
			return
		}
		go func() { _ = s.send(kindPing, 0, nil) }()
	}
}

func (s *Session[T]) receive(kind byte, id uint32, payload []byte) error {
	answers := s.handler != nil
	switch {
	case kind == kindPing:
		return nil
	case kind == kindOpen && answers:
		return s.opened(id, string(payload))
	case kind == kindNote && answers:
		return s.handler.Noted(payload)
	case kind == kindDismiss && answers:
		reason := new(api.Error)
		if json.Unmarshal(payload, reason) != nil {
			return errProtocol
		}
		return reason
	case kind < kindAccepted || kind > kindClose:
		return errProtocol
	}
	s.mu.Lock()
	stream := s.streams[id]
	s.mu.Unlock()
	if stream == nil { // closed here while the frame was on its way
		return nil
	}
	return stream.receive(kind, payload)
}

func (s *Session[T]) opened(id uint32, destination string) error {
	to, err := s.handler.Parse(destination)
	s.mu.Lock()
	defer s.mu.Unlock()
	// The opener counts a stream as gone a moment before this end hears of it.
	if err != nil || s.streams[id] != nil || len(s.streams) >= 2*MaxStreams || s.ended != nil {
		return errProtocol
	}
	s.streams[id] = newStream(s, id, to)
	go s.handler.Carry(s.streams[id])
	return nil
}

// end gives the first reason for which the session ended.
func (s *Session[T]) end(reason error) error {
	s.mu.Lock()
	if s.ended != nil {
		defer s.mu.Unlock()
		return s.ended
	}
	s.ended = reason
	s.mu.Unlock()
	for _, stream := range s.Streams() {
		stream.change(func() { stream.breakOff(ErrLost) })
	}
	s.conn.Close()
	return reason
}

// Streams gives those that are open.
func (s *Session[T]) Streams() []*Stream[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.streams))
}

// Count is how many streams are open.
func (s *Session[T]) Count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.streams)
}

// Quiet reports whether the other end has missed a ping, and so may be gone.
func (s *Session[T]) Quiet() bool { return s.quiet.Load() > 1 }

// SendHello is the answerer's first message.
func (s *Session[T]) SendHello(hello any) error { return s.sendJSON(kindHello, hello) }

// ReadHello comes before Run.
func (s *Session[T]) ReadHello(hello any) error {
	kind, _, payload, err := s.readFrame(maxHello)
	if err == nil && (kind != kindHello || json.Unmarshal(payload, hello) != nil) {
		err = errProtocol
	}
	return err
}

// Tell sends the answerer a note, in JSON.
func (s *Session[T]) Tell(note any) error { return s.sendJSON(kindNote, note) }

// Dismiss tells the answerer why, if it listens, and ends the session.
func (s *Session[T]) Dismiss(reason error) {
	late := time.AfterFunc(time.Second, func() { _ = s.end(reason) })
	defer late.Stop()
	_ = s.sendJSON(kindDismiss, api.AsError(reason))
	s.flush()
	_ = s.end(reason)
}

// Begin opens a stream, and does not wait for an answer.
func (s *Session[T]) Begin(to T) (*Stream[T], error) {
	s.mu.Lock()
	if s.ended != nil {
		s.mu.Unlock()
		return nil, ErrLost
	} else if len(s.streams) >= MaxStreams {
		s.mu.Unlock()
		return nil, errBusy
	}
	for s.last++; s.streams[s.last] != nil; {
		s.last++
	}
	stream := newStream(s, s.last, to)
	s.streams[stream.id] = stream
	s.mu.Unlock()

	if err := s.send(kindOpen, stream.id, []byte(to.String())); err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}

// Open waits for the other end's Accept or Refuse. ctx bounds only that.
func (s *Session[T]) Open(ctx context.Context, to T) (*Stream[T], error) {
	stream, err := s.Begin(to)
	if err != nil {
		return nil, err
	}
	if err := stream.awaitAnswer(ctx); err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}
