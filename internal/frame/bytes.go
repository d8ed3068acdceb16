package frame

import (
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Bytes is the data frames of a stream as plain bytes. Reading gives io.EOF only when the other
// side said that it had finished, so a cut stream is always an error.
type Bytes struct {
	api.Frames
	unread []byte
	ended  error
}

// AsBytes reads and writes a stream's data frames.
func AsBytes(frames api.Frames) *Bytes { return &Bytes{Frames: frames} }

func (b *Bytes) fill() error {
	for len(b.unread) == 0 && b.ended == nil {
		kind, payload, err := b.Recv()
		switch {
		case err != nil:
			b.ended = err
		case kind == api.FrameEOF:
			b.ended = io.EOF
		case kind == api.FrameData:
			b.unread = payload
		}
	}
	if len(b.unread) > 0 {
		return nil
	}
	return b.ended
}

// Await waits for the first bytes, and gives the error that came in their place.
func (b *Bytes) Await() error {
	if err := b.fill(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (b *Bytes) Read(p []byte) (int, error) {
	if err := b.fill(); err != nil {
		return 0, err
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

// WriteTo spares io.Copy a buffer.
func (b *Bytes) WriteTo(w io.Writer) (total int64, err error) {
	for {
		if err := b.Await(); err != nil || len(b.unread) == 0 {
			return total, err
		}
		n, err := w.Write(b.unread)
		b.unread, total = b.unread[n:], total+int64(n)
		if err != nil {
			return total, err
		}
	}
}

func (b *Bytes) Write(p []byte) (written int, err error) {
	for len(p) > 0 {
		n := min(len(p), api.MaxFrameData)
		if err := b.Send(api.FrameData, p[:n]); err != nil {
			return written, err
		}
		p, written = p[n:], written+n
	}
	return written, nil
}

// ReadFrom sends all of r. Its buffer starts small, for the many streams that carry little, and
// grows for those that carry much.
func (b *Bytes) ReadFrom(r io.Reader) (total int64, err error) {
	buffer := make([]byte, 8<<10)
	for {
		n, readErr := r.Read(buffer)
		if _, err := b.Write(buffer[:n]); err != nil {
			return total, err
		}
		total += int64(n)
		if errors.Is(readErr, io.EOF) {
			return total, nil
		} else if readErr != nil {
			return total, readErr
		}
		if n == len(buffer) && n < api.MaxFrameData/2 {
			buffer = make([]byte, 4*n)
		}
	}
}

// CloseWrite says that no more data comes from this side.
func (b *Bytes) CloseWrite() error { return Finish(b, nil) }

// Socket is a connection whose directions end separately.
type Socket interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Splice joins a stream to a socket until both directions have ended or one has failed.
func Splice(frames api.Frames, socket Socket) {
	defer frames.Close()
	defer socket.Close()
	stream := AsBytes(frames)
	ended := make(chan error, 3)
	go func() {
		_, err := stream.ReadFrom(socket)
		ended <- errors.Join(err, Finish(stream, err))
	}()
	go func() {
		_, err := stream.WriteTo(socket)
		if err == nil {
			err = socket.CloseWrite()
		}
		ended <- err
		// A peer that has finished sending may still vanish, while the socket stays silent.
		for err == nil {
			_, _, err = frames.Recv()
		}
		ended <- err
	}()
	if <-ended == nil {
		<-ended //nolint:errcheck // only the wait matters
	}
}

// Conn is a stream's data as a net.Conn, for code that wants one. It has no deadlines: closing
// it is what ends a Read or a Write.
type Conn struct{ *Bytes }

var nowhere = &net.TCPAddr{}

// LocalAddr, RemoteAddr and the deadlines only satisfy net.Conn.
func (Conn) LocalAddr() net.Addr              { return nowhere }
func (Conn) RemoteAddr() net.Addr             { return nowhere }
func (Conn) SetDeadline(time.Time) error      { return os.ErrNoDeadline }
func (Conn) SetReadDeadline(time.Time) error  { return os.ErrNoDeadline }
func (Conn) SetWriteDeadline(time.Time) error { return os.ErrNoDeadline }
