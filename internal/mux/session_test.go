package mux

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/nettest"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/pipeconn"
)

type name string

func (n name) String() string { return string(n) }

type link struct {
	opener, answerer *Session[name]
	accepted         chan *Stream[name]
}

// join gives sessions that are not yet running.
func join() link {
	near, far := pipeconn.Pair()
	accepted := make(chan *Stream[name], 2*MaxStreams)
	return link{New[name](near, near, nil), New(far, far, &Answerer[name]{
		Parse: func(text string) (name, error) { return name(text), nil },
		Carry: func(stream *Stream[name]) {
			if stream.Accept() == nil {
				accepted <- stream
			}
		},
	}), accepted}
}

func (l link) run(t *testing.T) link {
	go func() { _ = l.opener.Run(t.Context()) }()
	go func() { _ = l.answerer.Run(t.Context()) }()
	return l
}

func (l link) open(t *testing.T) (near, far *Stream[name]) {
	near, err := l.opener.Open(t.Context(), "db")
	if err != nil {
		t.Fatal(err)
	}
	return near, <-l.accepted
}

// ending closes as a TCP connection does.
type ending struct{ *Stream[name] }

func (e ending) Close() error {
	_ = e.SetWriteDeadline(time.Unix(1, 0))
	_ = e.CloseWrite()
	return e.Stream.Close()
}

func TestAStreamKeepsTheContractOfAConn(t *testing.T) {
	l := join().run(t)
	nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
		near, far := l.open(t)
		return ending{near}, ending{far}, func() { near.Close(); far.Close() }, nil
	})
}

func TestAnAnswererThatOversteps(t *testing.T) {
	for how, overstep := range map[string]func(*Session[name], uint32){
		"opens a stream": func(s *Session[name], _ uint32) { _ = s.send(kindOpen, 99, []byte("box:80")) },
		"tells":          func(s *Session[name], _ uint32) { _ = s.Tell("note") },
		"sends too much": func(s *Session[name], id uint32) {
			_, _ = s.secure.Write(appendFrame(nil, kindData, id, make([]byte, maxData+1)))
		},
		"invents credit": func(s *Session[name], id uint32) { _ = s.send(kindCredit, id, []byte{1, 0, 0, 0}) },
		"ignores a window": func(s *Session[name], id uint32) {
			for range narrowWindow/maxData + 1 {
				_ = s.send(kindData, id, make([]byte, maxData))
			}
		},
	} {
		t.Run(how, func(t *testing.T) {
			l := join().run(t)
			near, _ := l.open(t)
			overstep(l.answerer, near.id)
			<-near.Gone()
			if err := l.opener.end(nil); !errors.Is(err, errProtocol) {
				t.Errorf("the session ended with %v", err)
			}
		})
	}
}

func TestAStreamThatNobodyReadsHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := join().run(t)
		_, stuck := l.open(t)
		go func() { _, _ = stuck.Write(make([]byte, 4*wideWindow)) }()
		synctest.Wait()
		near, far := l.open(t)
		go func() { _, _ = far.Write(make([]byte, 4*wideWindow)); far.Close() }()
		if n, err := io.Copy(io.Discard, near); n != 4*wideWindow || !errors.Is(err, errReset) {
			t.Errorf("read %d bytes, then %v; want all, then a reset", n, err)
		}
	})
}

func TestOnlyAFewStreamsThatAreReadHoldMuch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, endless := join().run(t), make([]byte, 2*wideWindow)
		held := func(read int64) (*Stream[name], int) {
			near, far := l.open(t)
			go func() { _, _ = far.Write(endless) }()
			_, _ = io.CopyN(io.Discard, near, read)
			synctest.Wait()
			return near, near.unread.Len()
		}
		var last *Stream[name]
		for i := range maxWide + 2 { // the first is never read
			stream, size := held(int64(min(i, 1) * 2 * fastRead))
			if wide := i > 0 && i <= maxWide; wide != (size > narrowWindow) || size > wideWindow {
				t.Errorf("stream %d holds %d bytes", i, size)
			} else if wide {
				last = stream
			}
		}
		last.Close()
		if _, size := held(2 * fastRead); size <= narrowWindow {
			t.Error("a closed stream kept its wide window")
		}
	})
}

func TestBusyStreamsKeepTheirOwnBytesInOrder(t *testing.T) {
	l := join().run(t)
	var all sync.WaitGroup
	for i := range 32 {
		near, far := l.open(t)
		sent := make([]byte, 1000*i*i)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(sent)
		all.Go(func() { _, _ = io.Copy(far, far); _ = far.CloseWrite() })
		all.Go(func() {
			for piece := range slices.Chunk(sent, 1+100*i*i) {
				_, _ = near.Write(piece)
			}
			_ = near.CloseWrite()
		})
		all.Go(func() {
			if got, err := io.ReadAll(near); err != nil || !bytes.Equal(got, sent) {
				t.Errorf("stream %d echoed %d of %d bytes, %v", i, len(got), len(sent), err)
			}
		})
	}
	all.Wait()
}

func TestAnIdleLinkLastsAndASilentOneEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		idle := join().run(t)
		time.Sleep(10 * time.Minute)
		idle.open(t)
		if err := join().opener.Run(t.Context()); !errors.Is(err, errSilent) {
			t.Errorf("got %v", err)
		}
	})
}

func TestASessionsStreamsAreCounted(t *testing.T) {
	l := join().run(t)
	for range MaxStreams {
		l.open(t)
	}
	if _, err := l.opener.Open(t.Context(), "db"); !api.IsType(err, api.NoCapacity) {
		t.Errorf("got %v", err)
	}
}

func FuzzFramesFromAnAnswerer(f *testing.F) {
	f.Add([]byte("\x06\x00\x00\x00\x01\x00\x00\x00\x00\x07\x00\x00\x00\x01\x00\x00\x00\x02hi\x0a\x00\x00\x00\x01\x00\x00\x00\x02\x1bc"))
	f.Fuzz(func(t *testing.T, frames []byte) {
		conn, _ := pipeconn.Pair()
		s := New[name](conn, bytes.NewBuffer(frames), nil)
		stream := newStream(s, 1, "")
		s.streams[1] = stream
		if s.Run(t.Context()) == nil || stream.credit > wideWindow || stream.unread.Len() > narrowWindow || strings.ContainsAny(stream.broken.Error(), "\x1b\n") {
			t.Fatalf("the stream has %d credit, %d unread, and ended with %q", stream.credit, stream.unread.Len(), stream.broken)
		}
	})
}
