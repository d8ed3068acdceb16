// Package stall ends a request whose body has stopped coming. A body that keeps coming may take
// as long as it needs, and so may a reply. Start from Limit.
package stall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"
)

// Patience is how long the server waits for the next byte of a body.
const Patience = 2 * time.Minute

type guardKey struct{}

// Limit fails a read of the body that gets nothing for as long as patience. The time that next spends
// on other things does not count. A read deadline that next sets itself holds too.
func Limit(next http.Handler, patience time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			next.ServeHTTP(w, r)
			return
		}
		g := &guard{conn: http.NewResponseController(w), patience: patience, drained: r.ProtoMajor == 1}
		g.boundDraining()
		defer g.finish()
		r = r.WithContext(context.WithValue(r.Context(), guardKey{}, g))
		r.Body = body{r.Body, g}
		next.ServeHTTP(writer{w, g}, r)
	})
}

// Excuse lets the body of ctx's request be idle from now on. It is for a stream whose sender has been admitted.
func Excuse(ctx context.Context) {
	if g, ok := ctx.Value(guardKey{}).(*guard); ok {
		g.mu.Lock()
		defer g.mu.Unlock()
		if !g.off {
			g.off, g.own = true, time.Time{}
			_ = g.apply()
		}
	}
}

// guard keeps one request's read deadline.
type guard struct {
	conn     *http.ResponseController
	patience time.Duration
	drained  bool // net/http reads what the handler has left, when the reply begins or ends

	mu       sync.Mutex
	own      time.Time // of the read that is under way
	handlers time.Time
	off      bool // reads get no deadline of ours
	ended    bool
	stalled  error
	duplex   bool
}

func (g *guard) apply() error {
	if g.own.IsZero() || !g.handlers.IsZero() && g.handlers.Before(g.own) {
		return g.conn.SetReadDeadline(g.handlers)
	}
	return g.conn.SetReadDeadline(g.own)
}

// boundDraining leaves a deadline for net/http's own reads. It clears that itself at the body's end.
func (g *guard) boundDraining() {
	if g.drained && g.handlers.IsZero() {
		_ = g.conn.SetReadDeadline(time.Now().Add(g.patience))
	}
}

func (g *guard) beginRead() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.off {
		g.own = time.Now().Add(g.patience)
		_ = g.apply()
	}
	return g.stalled
}

func (g *guard) endRead(err error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	due := g.own
	g.own, g.ended = time.Time{}, g.ended || errors.Is(err, io.EOF) || errors.Is(err, http.ErrBodyReadAfterClose)
	switch {
	case due.IsZero():
	case errors.Is(err, os.ErrDeadlineExceeded) && !time.Now().Before(due):
		g.off, g.stalled = true, fmt.Errorf("no more of the body came for %g seconds", g.patience.Seconds())
		return g.stalled
	case g.ended: // a deadline would now end the request's context, in the middle of a long reply
		g.off, g.handlers = true, time.Time{}
		_ = g.apply()
	case !g.drained: // HTTP/2's deadline ends a body even while nothing reads it
		_ = g.apply()
	}
	return err
}

func (g *guard) finish() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.off, g.own = true, time.Time{}
	switch {
	case g.stalled != nil && g.duplex && g.drained:
		_ = g.conn.Flush()
		panic(http.ErrAbortHandler) // or the rest of the body would be read as another request
	case g.stalled == nil && !g.ended:
		g.boundDraining()
	}
}

type body struct {
	io.ReadCloser
	guard *guard
}

func (b body) Read(p []byte) (int, error) {
	if err := b.guard.beginRead(); err != nil {
		return 0, err
	}
	n, err := b.ReadCloser.Read(p)
	return n, b.guard.endRead(err)
}

// writer hears what a handler asks of its http.ResponseController.
type writer struct {
	http.ResponseWriter
	guard *guard
}

func (w writer) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w writer) SetReadDeadline(at time.Time) error {
	w.guard.mu.Lock()
	defer w.guard.mu.Unlock()
	w.guard.handlers = at
	return w.guard.apply()
}

func (w writer) EnableFullDuplex() error {
	w.guard.mu.Lock()
	defer w.guard.mu.Unlock()
	w.guard.duplex = true
	return w.guard.conn.EnableFullDuplex()
}
