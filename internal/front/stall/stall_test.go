package stall

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

const (
	brief  = 50 * time.Millisecond
	enough = time.Minute // for what would otherwise never end
)

func echo(w http.ResponseWriter, r *http.Request) {
	text, err := io.ReadAll(r.Body)
	if err != nil {
		text = []byte(err.Error())
	}
	w.Header().Set("Content-Length", fmt.Sprint(len(text)))
	_, _ = w.Write(text)
}

// overBoth posts what send writes, by HTTP/1.1 and by HTTP/2. The body ends only if send closes it.
func overBoth(t *testing.T, patience time.Duration, serve http.HandlerFunc, send func(io.WriteCloser), want string) {
	t.Parallel()
	for _, http2 := range []bool{false, true} {
		t.Run(fmt.Sprint("http2=", http2), func(t *testing.T) {
			t.Parallel()
			server := httptest.NewUnstartedServer(Limit(serve, patience))
			server.EnableHTTP2 = http2
			server.StartTLS()
			defer server.Close()
			content, feed := io.Pipe()
			defer feed.Close()
			go send(feed)
			server.Client().Timeout = enough
			response, err := server.Client().Post(server.URL, "text/plain", content)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if got, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(got), want) {
				t.Errorf("got %q and %v, want %q", got, err, want)
			}
		})
	}
}

func sendAndStall(w io.WriteCloser) { fmt.Fprint(w, "start") }

func TestABodyThatStopsComingFails(t *testing.T) {
	overBoth(t, brief, echo, sendAndStall, "no more of the body came for 0.05 seconds")
}

func TestABodyThatKeepsComingOutlastsThePatience(t *testing.T) {
	const patience, parts = 3 * time.Second, 80
	overBoth(t, patience, echo, func(w io.WriteCloser) {
		for range parts {
			fmt.Fprint(w, "x")
			time.Sleep(brief)
		}
		w.Close()
	}, strings.Repeat("x", parts))
}

func TestTheServersOwnSlownessDoesNotCount(t *testing.T) {
	const patience = 2 * time.Second
	overBoth(t, patience, func(w http.ResponseWriter, r *http.Request) {
		_, _ = r.Body.Read(make([]byte, 1))
		time.Sleep(patience + brief)
		size, err := io.Copy(io.Discard, r.Body)
		time.Sleep(patience + brief)
		fmt.Fprint(w, size, err, r.Context().Err())
	}, func(w io.WriteCloser) {
		_, _ = w.Write(make([]byte, 8<<20+1))
		w.Close()
	}, "8388608 <nil> <nil>")
}

func TestAnExcusedBodyMayBeIdle(t *testing.T) {
	overBoth(t, brief, func(w http.ResponseWriter, r *http.Request) {
		Excuse(r.Context())
		echo(w, r)
	}, func(w io.WriteCloser) {
		fmt.Fprint(w, "before ")
		time.Sleep(10 * brief)
		fmt.Fprint(w, "after")
		w.Close()
	}, "before after")
}

func TestAHandlersEarlierDeadlineHolds(t *testing.T) {
	overBoth(t, time.Hour, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(brief))
		echo(w, r)
	}, sendAndStall, "i/o timeout")
}

// A stranger could otherwise hold a connection at any route, by announcing a body that nothing reads.
func TestAStalledConnectionIsAnsweredAndClosed(t *testing.T) {
	for name, serve := range map[string]http.HandlerFunc{
		"read":        echo,
		"short reply": func(http.ResponseWriter, *http.Request) {},
		"long reply":  func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 64<<10)) },
		"excused":     func(_ http.ResponseWriter, r *http.Request) { Excuse(r.Context()) },
		"duplex": func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex()
			echo(w, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(Limit(serve, brief))
			defer server.Close()
			conn, err := net.Dial("tcp", server.Listener.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			_ = conn.SetDeadline(time.Now().Add(enough))
			fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 100\r\n\r\nstart")
			if got, err := io.ReadAll(conn); err != nil || !strings.HasPrefix(string(got), "HTTP/1.1 200") {
				t.Errorf("got %.100q and %v", got, err)
			}
		})
	}
}
