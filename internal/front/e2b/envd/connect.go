package envd

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/jsontext"
	"github.com/sandlot/sandlot/internal/textfile"
)

const (
	unaryType  = "application/json"
	streamType = "application/connect+json"

	maxMessageBytes = 12 << 20
	envelopeBytes   = 5
	flagLast        = 2

	defaultKeepalive = 90 * time.Second
	longestWait      = 30 * 24 * time.Hour
)

type none struct{}

// interval reads a header that counts units. It gives 0 for none.
func (c *call) interval(header string, unit time.Duration) time.Duration {
	count, _ := strconv.ParseInt(c.r.Header.Get(header), 10, 64)
	return time.Duration(min(max(count, 0), int64(longestWait/unit))) * unit
}

func (c *call) timeout() time.Duration { return c.interval("Connect-Timeout-Ms", time.Millisecond) }

// begin refuses another encoding, and puts the caller's deadline on the context.
func (c *call) begin(contentType string) (done func(), ok bool) {
	if given, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")); given != contentType {
		c.w.Header().Set("Accept-Post", contentType)
		c.answer(http.StatusUnsupportedMediaType, fault{Code: "unimplemented", Message: "only Connect's JSON encoding is served; send " + contentType})
		return nil, false
	}
	if done = func() {}; c.timeout() > 0 {
		c.ctx, done = context.WithTimeoutCause(c.ctx, c.timeout(), errDeadline)
	}
	return done, true
}

func decode(text []byte, into any) error {
	if len(text) > maxMessageBytes {
		return api.Errorf(api.TooLarge, "a message may have %d MB; send it in parts", maxMessageBytes>>20)
	} else if text = textfile.ToUTF8(text); len(text) == 0 {
		return nil
	} else if err := jsontext.Check(text); err != nil {
		return err
	} else if err := json.Unmarshal(text, into); err != nil {
		return api.Errorf(api.Invalid, "the message cannot be read: %w", err)
	}
	return nil
}

// readMessage gives io.EOF when the stream ends between two messages.
func readMessage(from io.Reader, into any) error {
	var envelope [envelopeBytes]byte
	if _, err := io.ReadFull(from, envelope[:]); errors.Is(err, io.EOF) {
		return io.EOF
	} else if err != nil {
		return api.Errorf(api.Invalid, "the stream ends inside a message's envelope")
	} else if envelope[0] != 0 {
		return api.Errorf(api.Unsupported, "a message has the flags %d; send it uncompressed", envelope[0])
	}
	size := min(int64(binary.BigEndian.Uint32(envelope[1:])), maxMessageBytes+1)
	text, _ := io.ReadAll(io.LimitReader(from, size))
	if int64(len(text)) < size {
		return api.Errorf(api.Invalid, "the stream ends inside a message")
	}
	return decode(text, into)
}

// readUnary refuses a body that is cut. What came may be nothing, which reads as a request about the working folder.
func (c *call) readUnary(into any) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(body, maxMessageBytes+1))
	if err != nil {
		return api.Errorf(api.Invalid, "the message is cut short or damaged (%s); send it again", err)
	}
	return decode(text, into)
}

func unary[In any](serve func(*call, In) (any, error)) func(*call) {
	return func(c *call) {
		done, ok := c.begin(unaryType)
		if !ok {
			return
		}
		defer done()
		var in In
		var out any
		err := c.readUnary(&in)
		if err == nil {
			out, err = serve(c, in)
		}
		if err == nil {
			c.answer(http.StatusOK, out)
		} else if f := c.faultOf(err); f.status == http.StatusBadGateway {
			c.failPlainly(f)
		} else {
			c.answer(f.status, f)
		}
	}
}

func streamed[In any](serve func(*call, In, *stream) error) func(*call) {
	return func(c *call) {
		c.stream(func(out *stream) error {
			var in In
			if err := readMessage(c.r.Body, &in); errors.Is(err, io.EOF) {
				return api.Errorf(api.Invalid, "the request has no message")
			} else if err != nil {
				return err
			}
			_, _ = c.r.Body.Read(make([]byte, 1)) // the server sees a caller leave only once the body has ended
			return serve(c, in, out)
		})
	}
}

// stream is the answer to a streaming call.
type stream struct {
	w     http.ResponseWriter
	quiet time.Duration

	mu        sync.Mutex
	keepalive *time.Timer
	begun     bool
	ended     bool
}

func (c *call) stream(serve func(*stream) error) {
	done, ok := c.begin(streamType)
	if !ok {
		return
	}
	defer done()
	out := &stream{w: c.w, quiet: c.interval("Keepalive-Ping-Interval", time.Second)}
	if out.quiet == 0 {
		out.quiet = defaultKeepalive
	}
	c.w.Header().Set("Content-Type", streamType)
	err := serve(out)
	out.mu.Lock()
	defer out.mu.Unlock()
	if out.ended = true; out.keepalive != nil {
		out.keepalive.Stop()
	}
	var last struct {
		Error *fault `json:"error,omitempty"`
	}
	if err != nil {
		last.Error = c.faultOf(err)
	}
	switch gone := err != nil && last.Error.status == http.StatusBadGateway; {
	case gone && !out.begun:
		c.failPlainly(last.Error)
	case gone, errors.Is(context.Cause(c.ctx), context.Canceled):
		panic(http.ErrAbortHandler) // as E2B's does; the SDK then asks /health why
	default:
		_ = out.write(flagLast, last)
	}
}

func (s *stream) write(flags byte, message any) error {
	text, err := json.Marshal(message)
	if err != nil {
		return err
	}
	s.begun = true
	_, _ = s.w.Write(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(text))))
	_, err = s.w.Write(text)
	return err
}

// send delivers a message now.
func (s *stream) send(message any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return nil
	} else if s.keepalive != nil {
		s.keepalive.Reset(s.quiet)
	}
	if err := s.write(0, message); err != nil {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}

// sendLast leaves a message to go out with the end of the stream.
func (s *stream) sendLast(message any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	return s.write(0, message)
}

// open sends the first message, and from then on the keepalive whenever nothing else has been sent for a while.
func (s *stream) open(first, keepalive any) error {
	s.mu.Lock()
	s.keepalive = time.AfterFunc(s.quiet, func() { _ = s.send(keepalive) })
	s.mu.Unlock()
	return s.send(first)
}
