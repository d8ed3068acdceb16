// Package connectorproto is what a connector and its server say to each other. Start from Join
// on the connector, and from Greet on the server.
//
// The connector dials a WebSocket and speaks TLS 1.3 inside it, to the key that its token pins, so
// nothing in front of the server is trusted. It sends its secret, and is admitted or refused. The
// server then opens a stream for each TCP connection. A connector can open none.
package connectorproto

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash/crc32"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/mux"
)

const (
	protocol        = "sandlot-connector/1"
	tokenPrefix     = "sandlotc_"
	handshakeWithin = 15 * time.Second
)

// Token admits connectors to one connection, and tells them their server.
type Token struct {
	Pin    [sha256.Size]byte // of the server's public key
	Secret [24]byte
}

// NewToken makes a token for the server that has this key.
func NewToken(key ed25519.PrivateKey) Token {
	token := Token{Pin: sha256.Sum256(key.Public().(ed25519.PublicKey))}
	_, _ = rand.Read(token.Secret[:])
	return token
}

// Text ends in a checksum, so that a slip in copying is not taken for a false server.
func (t Token) Text() string {
	sum := crc32.NewIEEE()
	raw := slices.Concat(t.Pin[:], t.Secret[:])
	_, _ = sum.Write(raw)
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(sum.Sum(raw))
}

// ParseToken reads what Text gave.
func ParseToken(text string) (token Token, err error) {
	text = strings.Trim(text, "\uFEFF \t\r\n\"'")
	raw, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(text, tokenPrefix))
	copy(token.Secret[:], raw[copy(token.Pin[:], raw):])
	if token.Text() != text {
		return Token{}, api.Errorf(api.Invalid, "that is not a whole connector token; copy all of it, from %s on, or make another with `sandlot environment token`", tokenPrefix)
	}
	return token, nil
}

// HashSecret gives what a server stores of a token. A secret is random, so it needs no slow hash.
func HashSecret(secret []byte) string {
	sum := sha256.Sum256(secret)
	return hex.EncodeToString(sum[:])
}

// A connector's URL has the start of its secret's hash, by which a replica finds its account before the handshake.
const (
	HintParameter = "connection"
	HintLength    = 16
)

// Hint admits nobody.
func (t Token) Hint() string { return HashSecret(t.Secret[:])[:HintLength] }

// Hello is a connector's first message.
type Hello struct {
	Secret  []byte `json:"secret"`
	Host    string `json:"host"`
	Version string `json:"version"`
}

// Grant tells a connector what it serves. It comes first, and again after each change.
type Grant struct {
	Environment string   `json:"environment"`
	Connection  string   `json:"connection"`
	Addresses   []string `json:"addresses"`
}

// Session is one connector's link to the server, from either end.
type Session struct{ *mux.Session[Address] }

// Stream is one TCP connection.
type Stream = mux.Stream[Address]

// Grant admits the connector, or changes what it may reach.
func (s *Session) Grant(grant Grant) error { return s.Tell(grant) }

// ServerConfig gives the TLS settings of the server that has this key.
func ServerConfig(key ed25519.PrivateKey) (*tls.Config, error) {
	template := &x509.Certificate{NotBefore: time.Unix(0, 0), NotAfter: time.Unix(1<<32, 0)} // only its key is read
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{protocol}, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
	}, err
}

// Greet is the server's end of the handshake. The caller then either calls Dismiss, or Grant and Run.
func Greet(ctx context.Context, conn net.Conn, config *tls.Config) (s *Session, hello Hello, err error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeWithin)
	defer cancel()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	s = &Session{mux.New[Address](conn, newSecure(conn, tls.Server, config), nil)}
	err = s.ReadHello(&hello)
	return s, hello, err
}

// ErrWrongServer says that the other end lacks the key that the token pins.
var ErrWrongServer = errors.New("the server there is not the one that made this token, so nothing was sent to it; check its URL")

// Handler is what a connector does for its server.
type Handler interface {
	// Granted is called in order with the streams that follow it, and must not wait.
	Granted(Grant)
	// Carry has a goroutine of its own. It calls the stream's Accept or Refuse.
	Carry(*Stream)
}

// Join is the connector's end of the handshake. The caller then calls Run, which gives an
// *api.Error if the server turns it away.
func Join(ctx context.Context, conn net.Conn, token Token, hello Hello, handler Handler) (*Session, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeWithin)
	defer cancel()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	s := mux.New(conn, newSecure(conn, tls.Client, &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{protocol}, DynamicRecordSizingDisabled: true,
		InsecureSkipVerify: true, // the pin takes the place of a chain and a name
		VerifyConnection: func(state tls.ConnectionState) error {
			if key, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey); !ok || sha256.Sum256(key) != token.Pin {
				return ErrWrongServer
			}
			return nil
		},
	}), &mux.Answerer[Address]{Parse: ParseAddress, Carry: handler.Carry, Noted: func(note []byte) error {
		var grant Grant
		if err := json.Unmarshal(note, &grant); err != nil {
			return err
		}
		handler.Granted(grant)
		return nil
	}})
	hello.Secret = token.Secret[:]
	return &Session{s}, s.SendHello(hello)
}
