// Package wsconn makes a WebSocket the connection beneath a connector's session.
package wsconn

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/coder/websocket"
)

// conn has no deadlines, since a session watches its own link. The library's net.Conn, which gives
// it its addresses, registers and removes a callback for every read and write to have them.
type conn struct {
	net.Conn
	socket  *websocket.Conn
	message io.Reader // nil between messages
}

// Over gives the socket's binary messages as one stream of bytes, for one reader.
func Over(socket *websocket.Conn) net.Conn {
	return &conn{Conn: websocket.NetConn(context.Background(), socket, websocket.MessageBinary), socket: socket}
}

func (c *conn) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if c.message == nil {
			if _, c.message, err = c.socket.Reader(context.Background()); err != nil {
				return 0, err
			}
		}
		if n, err = c.message.Read(p); err == io.EOF {
			c.message, err = nil, nil
		}
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	if err := c.socket.Write(context.Background(), websocket.MessageBinary, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close does not wait for the other end to agree, since it may be dead.
func (c *conn) Close() error {
	err := c.socket.CloseNow()
	c.Conn.Close()
	return err
}

func (*conn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*conn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*conn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
