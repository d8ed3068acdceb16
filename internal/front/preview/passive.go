package preview

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/sandlot/sandlot/api"
)

const (
	// probeHeader marks the waiting page's retries.
	probeHeader = "X-Sandlot-Probe"
	// wakePoll is how soon a parked hot-reload socket learns that its box is awake.
	wakePoll = time.Second
)

// The ends of the paths at which dev servers offer hot reload.
var hotReloadPaths = []string{
	"/_next/hmr", "/_next/webpack-hmr", "/_next/turbopack-hmr", // Next.js
	"/__webpack_hmr", "/ng-cli-ws", "/rsbuild-hmr", "/_bun/hmr", "/__vite_ping",
}

func isProbe(r *http.Request) bool { return r.Header.Get(probeHeader) != "" }

func isWebSocket(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

func subprotocol(r *http.Request) string { return r.Header.Get("Sec-Websocket-Protocol") }

// isPassive recognises what a tab sends with nobody looking at it: hot reload and its reconnects.
func isPassive(r *http.Request) bool {
	if r.Method != http.MethodGet {
		return false
	}
	if protocol := subprotocol(r); protocol == "vite-hmr" || protocol == "vite-ping" || r.Header.Get("Accept") == "text/x-vite-ping" || isProbe(r) {
		return true
	}
	for _, path := range hotReloadPaths {
		if strings.HasSuffix(r.URL.Path, path) {
			return true
		}
	}
	return false
}

// serveWhileFrozen answers a passive request without the box. Next.js reloads its page after a
// number of failed reconnects, and that would wake the box, so a hot-reload socket is accepted here
// and kept silent. Once the box wakes it is closed, and the client reconnects to the real server.
// Vite reloads when its ping succeeds, so that has to fail.
func (x *exchange) serveWhileFrozen() {
	if !isWebSocket(x.r) || subprotocol(x.r) == "vite-ping" {
		x.show(boxFrozen)
		return
	}
	socket, err := websocket.Accept(x.w, x.r, &websocket.AcceptOptions{
		Subprotocols:       []string{"vite-hmr"},
		InsecureSkipVerify: true, // no origin can learn or do anything on this socket
	})
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = socket.CloseNow() }()
	ctx, cancel := context.WithCancel(x.r.Context())
	defer cancel()
	go func() {
		defer cancel()
		for {
			if _, _, err := socket.Read(context.WithoutCancel(ctx)); err != nil {
				return
			}
		}
	}()
	poll := time.NewTicker(wakePoll)
	defer poll.Stop()
	for x.stillFrozen(ctx) {
		select {
		case <-poll.C:
		case <-ctx.Done():
			return
		}
	}
	_ = socket.Close(websocket.StatusServiceRestart, "reconnect") // the client may have gone
}

func (x *exchange) stillFrozen(ctx context.Context) bool {
	release, err := x.boxes.Hold(ctx, x.target.BoxID, false)
	if err == nil {
		release()
	}
	return api.IsType(err, api.Conflict)
}
