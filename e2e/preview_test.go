package e2e

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/sandlot/sandlot/api"
)

// previewServer needs only Node itself. Its WebSocket echoes short messages.
const previewServer = `
const crypto = require("crypto"), [host, port] = process.argv.slice(1);
let events;
require("http").createServer((request, reply) => {
  const sum = crypto.createHash("sha256");
  switch (request.url) {
  case "/events": events = reply.writeHead(200, {"Content-Type": "text/event-stream"}); return reply.write("data: first\n\n");
  case "/next": events.end("data: second\n\n"); return reply.end();
  case "/upload": return request.on("data", part => sum.update(part)).on("end", () => reply.end(sum.digest("hex")));
  case "/login": return reply.writeHead(302, {Location: "http://localhost:" + port + "/home", "Set-Cookie": "user=ada; Domain=localhost"}).end();
  default: reply.end([port, request.url, request.headers.host, request.headers.cookie, request.headers.range].join(" ").trim());
  }
}).on("upgrade", (request, socket) => {
  const accept = crypto.createHash("sha1").update(request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest("base64");
  socket.write("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: " + accept + "\r\n\r\n");
  socket.on("error", () => {}).on("data", f => socket.write(Buffer.from([f[0], f[1] & 127, ...f.subarray(6).map((b, i) => b ^ f[2 + i % 4])])));
}).listen(port, host);
`

func (b *box) servePreview(host string, port int) (url string) {
	b.t.Helper()
	result := b.exec("node", api.ExecRequest{Command: api.Command{Args: []string{"-e", previewServer, host, strconv.Itoa(port)}}, ReadyPort: port})
	if result.Ready == nil || !*result.Ready {
		b.t.Fatalf("the server did not listen: %+v", result)
	}
	return strings.TrimSuffix(result.URL, "/")
}

func TestPitfall13ServersOnEitherLoopbackAreReached(t *testing.T) {
	s := shared(t)
	b := newBox(t, s, api.StartRequest{Services: []api.Service{{Name: "web", Port: 3000}, {Name: "api", Port: 8080, Path: "/api"}}})
	b.servePreview("::1", 3000)
	b.servePreview("127.0.0.1", 8080)
	web, undeclared := strings.TrimSuffix(b.started.WebURL, "/"), b.servePreview("::1", 9000)
	for url, want := range map[string]string{
		web + "/a?b=c":   "3000 /a?b=c localhost:3000",
		web + "/api/me":  "8080 /api/me localhost:3000",
		web + "/apiary":  "3000 /apiary localhost:3000",
		undeclared + "/": "9000 / localhost:9000",
	} {
		_, body := fetch(t, s, url)
		equal(t, body, want)
	}
}

func TestPitfall14TheProxyIsTransparent(t *testing.T) {
	s := shared(t)
	b := newBox(t, s, api.StartRequest{})
	url, browser := b.servePreview("127.0.0.1", 3000), s.Browser()
	defer browser.CloseIdleConnections()
	browser.Jar = get(cookiejar.New(nil))(t)
	text := func(response *http.Response, err error) string {
		must(t, err)
		defer response.Body.Close()
		return string(get(io.ReadAll(response.Body))(t))
	}
	equal(t, text(browser.Get(url+"/login")), "3000 /home localhost:3000 user=ada")
	ranged := get(http.NewRequest(http.MethodGet, url+"/film", nil))(t)
	ranged.Header.Set("Range", "bytes=5-9")
	contains(t, text(browser.Do(ranged)), "bytes=5-9")
	equal(t, text(browser.Post(url+"/upload", "", noiseStream(100<<20))), streamSum(t, noiseStream(100<<20)))

	events := get(browser.Get(url + "/events"))(t)
	defer events.Body.Close()
	lines := bufio.NewReader(events.Body)
	equal(t, get(lines.ReadString('\n'))(t), "data: first\n")
	text(browser.Get(url + "/next"))
	equal(t, string(get(io.ReadAll(lines))(t)), "\ndata: second\n\n")

	socket, _, err := websocket.Dial(t.Context(), url+"/socket", &websocket.DialOptions{HTTPClient: browser})
	must(t, err)
	defer func() { _ = socket.CloseNow() }()
	must(t, socket.Write(t.Context(), websocket.MessageText, []byte("héllo")))
	_, echoed, err := socket.Read(t.Context())
	must(t, err)
	equal(t, string(echoed), "héllo")
}

func TestPitfall14APortWithNoListenerSaysSo(t *testing.T) {
	s := shared(t)
	status, page := fetch(t, s, strings.Replace(newBox(t, s, api.StartRequest{}).started.PortURL, "{port}", "4321", 1))
	equal(t, status, http.StatusBadGateway)
	contains(t, page, "4321", "listen")
}

func TestAWrongPreviewKeyLooksLikeAMissingBox(t *testing.T) {
	s := shared(t)
	b := newBox(t, s, api.StartRequest{})
	url := b.servePreview("127.0.0.1", 3000)
	key := strings.Split(url, "-")[1]
	status, missing := fetch(t, s, strings.Replace(url, b.ID, strings.Repeat("a", len(b.ID)), 1))
	equal(t, status, http.StatusNotFound)
	looksMissing := func(url string) {
		status, page := fetch(t, s, url)
		equal(t, status, http.StatusNotFound)
		equal(t, page, missing)
	}
	looksMissing(strings.Replace(url, key, strings.Repeat("a", len(key)), 1))
	b.stop()
	looksMissing(url)
}
