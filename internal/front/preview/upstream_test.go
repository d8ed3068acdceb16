package preview

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestRangesCompressionAndHeadersPassUnchanged(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	write(zipper, "hello")
	check(t, zipper.Close())
	r := newRig(t, DefaultDomain)
	r.serve(t, 5173, func(w http.ResponseWriter, request *http.Request) {
		w.Header()["Content-Type"] = nil
		w.Header().Set("Saw", request.Header.Get("Authorization"))
		if request.Header.Get("Accept-Encoding") != "" {
			w.Header().Set("Content-Encoding", "gzip")
			write(w, "%s", zipped.Bytes())
			return
		}
		http.ServeContent(w, request, "", time.Time{}, strings.NewReader("0123456789"))
	})
	response, body := r.get(t, r.origin(0), "Range: bytes=2-4", "Authorization: Bearer own")
	if header := response.Header; response.StatusCode != http.StatusPartialContent || body != "234" ||
		header.Get("Content-Range") != "bytes 2-4/10" || header.Get("Saw") != "Bearer own" || header.Get("Content-Type") != "" {
		t.Errorf("range: %d %v %q", response.StatusCode, header, body)
	}
	if response, body := r.get(t, r.origin(0), "Accept-Encoding: gzip"); response.Header.Get("Content-Encoding") != "gzip" || body != zipped.String() {
		t.Errorf("gzip: %v %q", response.Header, body)
	}
	if _, body := r.get(t, r.origin(0)); body != "0123456789" {
		t.Errorf("plain: %q", body)
	}
}

func TestLargeUploadIsStreamedBothWays(t *testing.T) {
	r := newRig(t, DefaultDomain)
	r.serve(t, 5173, func(w http.ResponseWriter, request *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		_, _ = io.Copy(w, request.Body) // a failure shows in the hash
	})
	source, sink := io.Pipe()
	sent, echoing := sha256.New(), make(chan struct{})
	go func() {
		_, first := io.CopyN(io.MultiWriter(sink, sent), rand.Reader, 64<<10)
		<-echoing // a proxy that buffered the upload would never get here
		_, rest := io.CopyN(io.MultiWriter(sent, sink), rand.Reader, 64<<20)
		sink.CloseWithError(errors.Join(first, rest))
	}()
	response := r.open(t, http.MethodPut, r.origin(0), source)
	defer response.Body.Close()
	close(echoing)
	received := sha256.New()
	if n, err := io.Copy(received, response.Body); err != nil || !bytes.Equal(sent.Sum(nil), received.Sum(nil)) {
		t.Errorf("%d bytes came back, %v", n, err)
	}
}

func TestConnectionsAreReusedAndReplaced(t *testing.T) {
	r := newRig(t, DefaultDomain)
	service := r.serve(t, 5173, func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		write(w, "%s", body)
	})
	post := func() {
		t.Helper()
		response := r.open(t, http.MethodPost, r.origin(0), strings.NewReader("hook"))
		if body := readBody(t, response); body != "hook" || response.Close {
			t.Fatalf("got %q, closing: %v", body, response.Close)
		}
	}
	noConnections := func() bool {
		r.handler.connections.mu.Lock()
		defer r.handler.connections.mu.Unlock()
		return len(r.handler.connections.byBox) == 0
	}
	for range 20 {
		post()
		r.freeze()
	}
	if state := r.box(); state.dials > 10 || state.uses != 20 {
		t.Errorf("after 20 requests: %+v", state)
	}
	service.CloseClientConnections()
	eventually(t, "the closed connection is dropped", noConnections)
	post()
	eventually(t, "the idle connection is dropped", noConnections)
	r.change(func(s *boxState) { s.stopped = true })
	if response, _ := r.get(t, r.origin(0)); response.StatusCode != http.StatusNotFound {
		t.Errorf("a stopped box gave %d", response.StatusCode)
	}
}

func TestRequestsAndConnectionsAreBounded(t *testing.T) {
	for _, limited := range []func(*Handler) *tally{
		func(h *Handler) *tally { return h.requests },
		func(h *Handler) *tally { return h.connections },
	} {
		r := newRig(t, DefaultDomain)
		limited(r.handler).limit = 1
		r.serve(t, 5173, events)
		r.serve(t, 8080, say("ok"))
		stream := r.open(t, http.MethodGet, r.origin(0), nil)
		if response, body := r.get(t, r.origin(8080)); response.StatusCode != http.StatusServiceUnavailable || !strings.Contains(body, "Too many") {
			t.Errorf("over the limit: %d %q", response.StatusCode, body)
		}
		stream.Body.Close()
		eventually(t, "there is room again", func() bool {
			_, body := r.get(t, r.origin(8080))
			return body == "ok"
		})
	}
}

func TestBadAnswers(t *testing.T) {
	r := newRig(t, DefaultDomain)
	for port, answer := range map[int]string{
		1: "", 2: "SSH-2.0-OpenSSH\r\n", 3: "HTTP/1.1 200 OK\r\nBig: " + strings.Repeat("x", 2*maxResponseHeader) + "\r\n\r\n",
	} {
		r.serve(t, port, func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				write(conn, "%s", answer)
				conn.Close()
			}
		})
		if response, body := r.get(t, r.origin(port)); response.StatusCode != http.StatusBadGateway || !strings.Contains(body, fmt.Sprintf("port %d gave no valid answer", port)) {
			t.Errorf("port %d: %d %.200q", port, response.StatusCode, body)
		}
	}
}

func TestNotices(t *testing.T) {
	r := newRig(t, DefaultDomain)
	r.target.WebPort = 0
	response, body := r.get(t, r.origin(3000))
	if response.StatusCode != http.StatusBadGateway || !strings.HasPrefix(body, "Nothing is listening on port 3000.") {
		t.Errorf("as text: %d %q", response.StatusCode, body)
	}
	if _, body := r.get(t, r.origin(3000), "Accept: text/html"); !strings.Contains(body, "<h1>Nothing is listening on port 3000</h1>") {
		t.Errorf("as a page: %q", body)
	}
	if _, body := r.get(t, r.origin(0)); !strings.Contains(body, r.origin(3000)) {
		t.Errorf("with no web service: %q", body)
	}
	var html strings.Builder
	check(t, page.Execute(&html, noWebService("<img src=x>")))
	if strings.Contains(html.String(), "<img") {
		t.Errorf("unescaped: %s", html.String())
	}
}

// The client, the proxy and the service share this process and its cores.
func BenchmarkRequests(b *testing.B) {
	r := newRig(b, DefaultDomain)
	service := r.serve(b, 5173, say(strings.Repeat("x", 1024)))
	direct := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}
	run := func(client *http.Client, url string) func(*testing.B) {
		return func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(8)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					response, err := client.Get(url)
					if err != nil {
						b.Error(err)
						return
					}
					if n, err := io.Copy(io.Discard, response.Body); n != 1024 || err != nil {
						b.Errorf("read %d bytes, %v", n, err)
					}
					response.Body.Close()
				}
			})
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
		}
	}
	b.Run("direct", run(direct, service.URL))
	b.Run("preview", run(r.client, r.origin(0)))
}
