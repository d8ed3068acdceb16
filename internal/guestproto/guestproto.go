// Package guestproto is what a box's guest answers to.
//
// The node holds one multiplexed connection to each guest and opens a stream for each call. A
// stream carries frames: the request, then the reply or an error, then data if the call has any.
//
//	proc, err := guestproto.Run.Call(ctx, stream, guestproto.RunRequest{...})
//
// A running guest is never upgraded, so this protocol only grows. The guest is as hostile as its
// box: callers bound and check what it says.
package guestproto

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/frame"
)

// What a runtime gives the guest.
const (
	ProgramPath = "/.sandlot/guest"
	SbxDir      = "/work/.sbx"
	LogDir      = SbxDir + "/logs"
	// CommandsCgroup is the cgroup2 folder in which the guest makes a cgroup for each command.
	CommandsCgroup = "/sys/fs/cgroup/commands"
	// ListenerFD is a listening socket. With the flag --cgroup-v1, the descriptors after it are
	// the commands' memory.oom_control, and their tasks files for memory and for pids.
	ListenerFD = 3
)

// Request is the first frame of a stream.
type Request struct {
	Call string          `json:"call"`
	Args json.RawMessage `json:"args"`
}

// Method is a call with its request and reply types.
type Method[Args, Reply any] string

// Send sends the request alone, for a call whose data goes before its reply.
func (m Method[Args, Reply]) Send(stream api.Frames, args Args) error {
	return frame.SendJSON(stream, api.FrameJSON, struct {
		Call string `json:"call"`
		Args Args   `json:"args"`
	}{string(m), args})
}

// Open makes the call and leaves the stream open for what follows its reply. ctx bounds only
// the wait for the reply.
func (m Method[Args, Reply]) Open(ctx context.Context, stream api.Frames, args Args) (reply Reply, err error) {
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	if err = m.Send(stream, args); err == nil {
		err = frame.RecvJSON(bounded{stream, m.maxReply()}, &reply)
	}
	if err != nil {
		stream.Close()
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}
	return reply, err
}

// Call makes the call and closes the stream.
func (m Method[Args, Reply]) Call(ctx context.Context, stream api.Frames, args Args) (Reply, error) {
	defer stream.Close()
	return m.Open(ctx, stream, args)
}

// Session is the multiplexed connection, from either end.
type Session struct{ *yamux.Session }

func sessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false // an idle box costs no wake-ups, and a frozen one cannot answer
	config.StreamOpenTimeout = 0
	config.ConnectionWriteTimeout = 31 * 24 * time.Hour
	config.LogOutput = io.Discard
	return config
}

// Connect is the node's end.
func Connect(conn io.ReadWriteCloser) (Session, error) {
	config := sessionConfig()
	config.AcceptBacklog = 64
	// The node closes a stream only when it wants nothing more, so a reset soon follows, which
	// frees a guest that is blocked in writing to it.
	config.StreamCloseTimeout = 10 * time.Second
	session, err := yamux.Client(&vetted{ReadWriteCloser: conn}, config)
	return Session{session}, err
}

// Serve is the guest's end.
func Serve(conn io.ReadWriteCloser) (Session, error) {
	config := sessionConfig()
	config.AcceptBacklog = 64
	config.StreamCloseTimeout = 0 // a reset would drop a reply that the node is slow to read
	session, err := yamux.Server(conn, config)
	return Session{session}, err
}

// Stream is one stream of a session. Closing it also ends a Read or a Write that is waiting.
type Stream struct{ *yamux.Stream }

// Close does not wait for the other side, which may be frozen.
func (s Stream) Close() error {
	err := s.SetDeadline(time.Unix(1, 0))
	go s.Stream.Close()
	return err
}

// Dial opens a stream. That waits when the guest has not taken the earlier ones.
func (s Session) Dial(ctx context.Context) (io.ReadWriteCloser, error) {
	type opened struct {
		stream *yamux.Stream
		err    error
	}
	result := make(chan opened)
	go func() {
		stream, err := s.OpenStream()
		select {
		case result <- opened{stream, err}:
		case <-ctx.Done():
			if err == nil {
				stream.Close()
			}
		}
	}()
	select {
	case got := <-result:
		if got.err != nil {
			return nil, got.err
		}
		return Stream{got.stream}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Broke reports whether err says that the stream ended in the middle of a call.
func Broke(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, yamux.ErrSessionShutdown) ||
		errors.Is(err, yamux.ErrStreamClosed) || errors.Is(err, yamux.ErrConnectionReset)
}
