package connectorproto

import (
	"bufio"
	"crypto/tls"
	"net"
	"sync"
)

const readAhead = 128 << 10

// secure is TLS that sends all the records of one Write together. By itself TLS would make a message, and
// two system calls at each end, of every 16 KB.
type secure struct {
	*tls.Conn
	beneath *gatherer
}

func newSecure(conn net.Conn, side func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) secure {
	beneath := &gatherer{Conn: conn, in: bufio.NewReaderSize(conn, readAhead)}
	return secure{side(beneath, config), beneath}
}

// Write is for one goroutine at a time.
func (s secure) Write(p []byte) (int, error) {
	if err := s.Handshake(); err != nil { // which waits for answers, and so cannot be held back
		return 0, err
	}
	s.beneath.hold()
	n, err := s.Conn.Write(p)
	if unsent := s.beneath.release(); err == nil {
		err = unsent
	}
	return n, err
}

type gatherer struct {
	net.Conn
	in *bufio.Reader

	mu      sync.Mutex // TLS also writes as it reads
	holding bool
	held    []byte
}

func (g *gatherer) Read(p []byte) (int, error) { return g.in.Read(p) }

func (g *gatherer) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.holding {
		return g.Conn.Write(p)
	}
	g.held = append(g.held, p...)
	return len(p), nil
}

func (g *gatherer) hold() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.holding = true
}

func (g *gatherer) release() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, err := g.Conn.Write(g.held)
	g.holding, g.held = false, g.held[:0]
	return err
}
