package preview

import (
	"bufio"
	"bytes"
	"context"
	"net/http"
	"testing"

	"github.com/coder/websocket"
)

// events sends one event and then stays open.
func events(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	write(w, "data: one\n\n")
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

// echoSocket refuses an Origin that differs from its Host.
func echoSocket(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"vite-hmr"}})
	for err == nil {
		var message []byte
		if _, message, err = socket.Read(context.Background()); err == nil {
			err = socket.Write(context.Background(), websocket.MessageText, message)
		}
	}
}

func (r *rig) dialSocket(t *testing.T, path string, subprotocols ...string) (*websocket.Conn, context.Context) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	socket, _, err := websocket.Dial(ctx, r.origin(0)+path, &websocket.DialOptions{
		HTTPClient: r.client, HTTPHeader: http.Header{"Origin": {r.origin(0)}}, Subprotocols: subprotocols,
	})
	check(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })
	return socket, ctx
}

func mustEcho(ctx context.Context, t *testing.T, socket *websocket.Conn, text string) {
	t.Helper()
	check(t, socket.Write(ctx, websocket.MessageText, []byte(text)))
	if _, reply, err := socket.Read(ctx); err != nil || string(reply) != text {
		t.Fatalf("%q came back as %q, %v", text, reply, err)
	}
}

func TestEventsArriveAtOnceAndOnlyAnAnswerHoldsTheBox(t *testing.T) {
	for method, holds := range map[string]int{http.MethodGet: 0, http.MethodPost: 1} {
		r := newRig(t, DefaultDomain)
		r.serve(t, 5173, events)
		response := r.open(t, method, r.origin(0), nil)
		line, err := bufio.NewReader(response.Body).ReadString('\n')
		if state := r.box(); err != nil || line != "data: one\n" || state.holds != holds || state.uses != 1 {
			t.Errorf("%s: %q, %v, %+v", method, line, err, state)
		}
		response.Body.Close()
	}
}

func TestIdleSocketLetsTheBoxFreezeAndAMessageWakesIt(t *testing.T) {
	r := newRig(t, DefaultDomain)
	r.serve(t, 5173, echoSocket)
	r.freeze()
	socket, ctx := r.dialSocket(t, "/chat")
	if state := r.box(); state.frozen || state.holds != 0 {
		t.Errorf("after connecting: %+v", state)
	}
	for range 2 { // the second message falls in the pause after the first
		r.freeze()
		mustEcho(ctx, t, socket, "hello")
		eventually(t, "the box is awake and not held", func() bool { return !r.box().frozen && r.box().holds == 0 })
	}
}

func TestHeartbeatsAreNotUse(t *testing.T) {
	r := newRig(t, DefaultDomain)
	r.serve(t, 5173, echoSocket)
	vite, ctx := r.dialSocket(t, "/?token=x", "vite-hmr")
	next, _ := r.dialSocket(t, "/base/_next/webpack-hmr")
	socketIO, _ := r.dialSocket(t, "/socket.io/?EIO=4")
	plain, _ := r.dialSocket(t, "/chat")
	plain.CloseRead(ctx)
	for range 5 {
		check(t, plain.Ping(ctx))
		mustEcho(ctx, t, socketIO, "3")
		mustEcho(ctx, t, vite, `{"type":"ping"}`)
		mustEcho(ctx, t, next, `{"event":"ping"}`)
	}
	if state := r.box(); state.uses != 2 || state.holds != 0 {
		t.Errorf("only the two ordinary connects are use: %+v", state)
	}
}

func TestReconnectsDoNotWakeTheBox(t *testing.T) {
	r := newRig(t, DefaultDomain)
	r.serve(t, 5173, echoSocket)
	r.freeze()
	for path, headers := range map[string][]string{
		"/":              {"Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Protocol: vite-ping"},
		"/base/":         {"Accept: text/x-vite-ping"},
		"/__webpack_hmr": {"Accept: text/event-stream"},
		"/waiting":       {probeHeader + ": 1"},
	} {
		if response, _ := r.get(t, r.origin(0)+path, headers...); response.StatusCode != http.StatusServiceUnavailable {
			t.Errorf("%s gave %d", path, response.StatusCode)
		}
	}
	parked, ctx := r.dialSocket(t, "/_next/hmr?id=1")
	check(t, parked.Write(ctx, websocket.MessageText, []byte(`{"event":"ping"}`)))
	if state := r.box(); state != (boxState{frozen: true}) {
		t.Errorf("the box was touched: %+v", state)
	}

	r.get(t, r.origin(0))
	if _, _, err := parked.Read(ctx); websocket.CloseStatus(err) != websocket.StatusServiceRestart {
		t.Errorf("once the box woke, the parked socket gave %v", err)
	}
	reconnected, ctx := r.dialSocket(t, "/_next/hmr?id=1")
	mustEcho(ctx, t, reconnected, "hello")
}

// A ping between any two messages is never one, however the stream is cut.
func FuzzFrameScanner(f *testing.F) {
	f.Add([]byte("hi"), uint8(1))
	f.Add(bytes.Repeat([]byte{0x89}, 300), uint8(7))
	f.Add(make([]byte, 70000), uint8(255))
	f.Fuzz(func(t *testing.T, payload []byte, cut uint8) {
		n := len(payload)
		header := []byte{0x82, 0xff, 0, 0, 0, 0, byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}
		if n < 126 {
			header = []byte{0x82, 0x80 | byte(n)}
		} else if n < 1<<16 {
			header = []byte{0x82, 0xfe, byte(n >> 8), byte(n)}
		}
		message := append(append(header, "mask"...), payload...)
		var scanner frameScanner
		feed := func(stream []byte) (seen bool) {
			for len(stream) > 0 {
				size := min(len(stream), int(cut)+1)
				seen, stream = scanner.scan(stream[:size]) || seen, stream[size:]
			}
			return seen
		}
		if !feed(message) || feed([]byte("\x89\x82mask\x81\x81")) || !feed(message) {
			t.Errorf("lost track with %d bytes cut every %d", n, int(cut)+1)
		}
		feed(payload) // arbitrary bytes must not panic
	})
}
