// Package adbwire speaks adb's two protocols: Request is a client's side towards an adb server, and
// Serve is a device's.
package adbwire

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
)

// A packet is six little-endian words and a payload: its command, two arguments, the payload's
// length and sum, and the command's complement.
const (
	connect = "CNXN" // the protocol's version, the largest payload; a banner
	open    = "OPEN" // the sender's stream; a service
	okay    = "OKAY" // as the next two: the sender's stream, the receiver's
	write   = "WRTE" // one at a time, each answered with okay
	closing = "CLSE"
)

const (
	headerSize     = 24
	versionSumless = 0x01000001
	maxPayload     = 1 << 20
	maxStreams     = 256
)

var errProtocol = errors.New("the other end broke adb's protocol")

type packet struct {
	command       string
	first, second uint32
	payload       []byte
}

// largePayloads spares a copy the clearing and the page faults of a new megabyte for each packet.
var largePayloads = sync.Pool{New: func() any { return new([maxPayload]byte) }}

func newPayload(size int) []byte {
	if size < maxPayload/16 {
		return make([]byte, size)
	}
	return largePayloads.Get().(*[maxPayload]byte)[:size]
}

func recycle(payload []byte) {
	if cap(payload) == maxPayload {
		largePayloads.Put((*[maxPayload]byte)(payload[:maxPayload]))
	}
}

func readPacket(r io.Reader) (p packet, err error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return p, err
	}
	word := func(i int) uint32 { return binary.LittleEndian.Uint32(header[4*i:]) }
	if word(0) != ^word(5) || word(3) > maxPayload {
		return p, errProtocol
	}
	p = packet{string(header[:4]), word(1), word(2), newPayload(int(word(3)))}
	_, err = io.ReadFull(r, p.payload)
	return p, err
}

// Transport is a device's connection to an adb server.
type Transport struct {
	conn    io.ReadWriteCloser
	version uint32
	payload int
	sending sync.Mutex

	mu      sync.Mutex
	streams map[uint32]*Stream // nil once it has ended
	last    uint32
}

// Greet answers the first packet of an adb server. The caller then calls Serve.
func Greet(conn io.ReadWriteCloser, banner string) (*Transport, error) {
	hello, err := readPacket(conn)
	if err != nil {
		return nil, err
	} else if hello.command != connect || hello.second == 0 {
		return nil, errProtocol
	}
	t := &Transport{conn: conn, payload: int(min(hello.second, maxPayload)), streams: map[uint32]*Stream{}}
	version := min(hello.first, versionSumless)
	err = t.send(packet{connect, version, uint32(t.payload), []byte(banner)})
	t.version = version
	return t, err
}

func (t *Transport) send(p packet) error {
	var sum uint32
	if t.version < versionSumless {
		for _, b := range p.payload {
			sum += uint32(b)
		}
	}
	header := []byte(p.command)
	for _, word := range []uint32{p.first, p.second, uint32(len(p.payload)), sum, ^binary.LittleEndian.Uint32(header)} {
		header = binary.LittleEndian.AppendUint32(header, word)
	}
	t.sending.Lock()
	defer t.sending.Unlock()
	_, err := (&net.Buffers{header, p.payload}).WriteTo(t.conn)
	return err
}

// Serve runs until the connection ends. Each stream that the server opens goes to handle, which has a
// goroutine of its own, and calls Accept unless it refuses. The stream is closed when it returns.
func (t *Transport) Serve(handle func(*Stream)) error {
	defer t.Close()
	for {
		p, err := readPacket(t.conn)
		if err != nil {
			return err
		}
		if p.command == open {
			s := t.add(strings.TrimRight(string(p.payload), "\x00"), p.first)
			if s == nil {
				_ = t.send(packet{command: closing, second: p.first}) // the next read reports a failure
				continue
			}
			go func() {
				defer s.Close()
				handle(s)
			}()
			continue
		}
		t.mu.Lock()
		s := t.streams[p.second]
		t.mu.Unlock()
		if p.command == connect || s != nil && !s.receive(p) {
			return errProtocol
		}
	}
}

// Close ends the connection and its streams.
func (t *Transport) Close() {
	t.conn.Close()
	t.mu.Lock()
	streams := t.streams
	t.streams = nil
	t.mu.Unlock()
	for _, s := range streams {
		s.end()
	}
}

// add gives nil if there is no room.
func (t *Transport) add(service string, remote uint32) *Stream {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.streams == nil || len(t.streams) >= maxStreams {
		return nil
	}
	t.last++
	s := &Stream{Service: service, transport: t, local: t.last, incoming: make(chan []byte, 1), mayWrite: make(chan struct{}, 1), gone: make(chan struct{})}
	s.remote.Store(remote)
	t.streams[s.local] = s
	return s
}

// Open has the server connect to a socket on its own side, as `adb reverse` does.
func (t *Transport) Open(socket string) (*Stream, error) {
	s := t.add(socket, 0)
	if s == nil {
		return nil, net.ErrClosed
	}
	s.accepted.Store(true)
	if t.send(packet{open, s.local, 0, []byte(socket + "\x00")}) == nil {
		select {
		case <-s.mayWrite:
			s.allowWrite()
			return s, nil
		case <-s.gone:
			if s.remote.Load() != 0 { // it has answered and closed already
				return s, nil
			}
		}
	}
	s.Close()
	return nil, Refusal("nothing listens at " + socket)
}
