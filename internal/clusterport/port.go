// Package clusterport is the port on which a server hears its nodes and its other replicas. Start from Open, or from NewDialer.
//
// It speaks TLS 1.3, and knows both ends by their keys. All replicas share one key, and each node has its own.
package clusterport

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/sandlot/sandlot/internal/pipeconn"
)

// What a connection is for.
const (
	Join    = "sandlot-join/1" // a new node makes its key known
	Link    = "sandlot-node/1" // the server calls a node
	Ask     = "sandlot-ask/1"  // a node asks one thing of the server
	replica = "sandlot-replica/1"
)

const (
	handshakeWithin = 10 * time.Second
	maxHandshakes   = 256
)

// Port is one replica's.
type Port struct {
	listener net.Listener
	config   *tls.Config
	self     *Dialer
	peers    *pipeconn.Listener
}

// Open does not accept anything until Serve.
func Open(listener net.Listener, key ed25519.PrivateKey) (*Port, error) {
	config, err := configFor(key, Join, Link, Ask, replica)
	if err != nil {
		return nil, err
	}
	self, err := NewDialer(key, key.Public().(ed25519.PublicKey))
	return &Port{listener, config, self, pipeconn.NewListener()}, err
}

// Peers gives the connections of other replicas, and of nobody else.
func (p *Port) Peers() net.Listener { return p.peers }

// DialPeer connects to the Peers of another replica.
func (p *Port) DialPeer(ctx context.Context, address string) (net.Conn, error) {
	conn, err := p.self.Dial(ctx, address, replica)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// Serve hands each connection that is not a replica's to fromNode, which checks its key and closes it.
func (p *Port) Serve(ctx context.Context, fromNode func(ctx context.Context, protocol string, conn *tls.Conn)) {
	defer context.AfterFunc(ctx, func() { p.listener.Close() })()
	shaking := make(chan struct{}, maxHandshakes)
	for ctx.Err() == nil {
		raw, err := p.listener.Accept()
		if err != nil {
			time.Sleep(50 * time.Millisecond) // out of descriptors, or closed
			continue
		}
		select {
		case shaking <- struct{}{}:
		case <-ctx.Done():
			raw.Close()
			return
		}
		go func() {
			conn := tls.Server(raw, p.config)
			limited, cancel := context.WithTimeout(ctx, handshakeWithin)
			err := conn.HandshakeContext(limited)
			cancel()
			<-shaking
			switch protocol := conn.ConnectionState().NegotiatedProtocol; {
			case err != nil || KeyOf(conn) == nil:
				raw.Close()
			case protocol != replica:
				fromNode(ctx, protocol, conn)
			case !p.self.server.Equal(KeyOf(conn)) || p.peers.Hand(ctx, peerConn{conn}) != nil:
				raw.Close()
			}
		}()
	}
}

// Resettable is a connection for pipeconn.Splice: an abort reaches the other end as an error, not as a clean end.
type Resettable struct{ *tls.Conn }

// Abort implements what pipeconn.Abort looks for.
func (r Resettable) Abort() { pipeconn.Abort(r.NetConn()) }

// peerConn hides its TLS from net/http, which hangs up on a protocol that it does not know.
type peerConn struct{ net.Conn }

func (c peerConn) CloseWrite() error { return pipeconn.CloseWrite(c.Conn) }

// ErrWrongServer says that the other end lacks the cluster's key.
var ErrWrongServer = errors.New("the server there belongs to another cluster")

// Dialer connects to ports.
type Dialer struct {
	config *tls.Config
	server ed25519.PublicKey
}

// NewDialer takes any server if it is given none, so the caller must then check a Proof.
func NewDialer(own ed25519.PrivateKey, server ed25519.PublicKey) (*Dialer, error) {
	config, err := configFor(own)
	return &Dialer{config, server}, err
}

// Dial is bounded by ctx, which does not bound the connection.
func (d *Dialer) Dial(ctx context.Context, address, protocol string) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeWithin)
	defer cancel()
	config := d.config.Clone()
	config.NextProtos = []string{protocol}
	raw, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn := raw.(*tls.Conn)
	if d.server != nil && !d.server.Equal(KeyOf(conn)) {
		conn.Close()
		return nil, ErrWrongServer
	}
	return conn, nil
}
