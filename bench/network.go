//go:build linux

package main

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testbed"
)

const hostFromBox = "host.sandlot.internal"

// listen opens a port of the benchmark's loopback until the figure ends.
func (b *bench) listen() (listener net.Listener, port string, err error) {
	if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, "", err
	}
	b.atEnd(listener.Close)
	_, port, err = net.SplitHostPort(listener.Addr().String())
	return listener, port, err
}

func awaitListener(address string) error {
	return await(30*time.Second, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

const downloadBytes = 1 << 30

// measureDownload has the image's curl fetch 1 GiB over one connection from an HTTP server on the
// host's loopback, and throw it away. The time is curl's own.
func measureDownload(b *bench) error {
	host, err := b.hostImage()
	if err != nil {
		return err
	}
	listener, port, err := b.listen()
	if err != nil {
		return err
	}
	block := make([]byte, 1<<20)
	_, _ = rand.Read(block)
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(downloadBytes))
			for range downloadBytes / len(block) {
				if _, err := w.Write(block); err != nil {
					return
				}
			}
		}))
	}()
	x, err := b.serveBox("--allow", hostFromBox+":"+port)
	if err != nil {
		return err
	}
	ours := downloadTrial("download through the box network", x.output, hostFromBox+":"+port)
	direct := downloadTrial("direct loopback", host.output, listener.Addr().String())
	if err := interleave(b.scaled(5), settle, ours, direct); err != nil {
		return err
	}
	compare(ours, direct, target{bound: 2, unit: gigabits, atLeast: true})
	return nil
}

func downloadTrial(name string, in shell, address string) *trial {
	return &trial{series{name: name, unit: gigabits}, func() (float64, error) {
		report, err := in(`curl -fsS --noproxy '*' --max-time 120 -o /dev/null -w '%{size_download} %{time_total}' "http://$1/"`, address)
		if err != nil {
			return 0, err
		}
		var size, seconds float64
		if _, err := fmt.Sscan(report, &size, &seconds); err != nil || size != downloadBytes {
			return 0, fmt.Errorf("curl reported %q, not %d bytes", report, downloadBytes)
		}
		return size * 8 / 1e9 / seconds, nil
	}}
}

const nodeServer = `exec node -e '
const body = require("crypto").randomBytes(512).toString("hex");
require("http").createServer((request, response) => response.end(body)).listen(+process.argv[1], "127.0.0.1");
' "$1"`

// measurePreview has wrk fetch 1 KB responses on 16 kept-alive connections, 2 seconds at a time,
// from the image's Node with its http module: through a box's preview URL, and directly from the
// same program on the host. wrk, the proxy and Node share the host's cores.
func measurePreview(b *bench) error {
	host, err := b.hostImage()
	if err != nil {
		return err
	}
	x, err := b.serveBox()
	if err != nil {
		return err
	}
	address, err := testbed.FreeAddress()
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(address)
	if _, err := b.daemon("node", host.command(nodeServer, port)); err != nil {
		return err
	}
	if err := awaitListener(address); err != nil {
		return fmt.Errorf("%w: %s", err, contents(b.dir+"/node.log"))
	}
	serving, err := x.server.Exec(background, api.ExecRequest{
		BoxRef: x.BoxRef, Command: api.Command{Cmd: nodeServer, Args: []string{"3000"}}, ReadyPort: 3000,
	})
	if err != nil {
		return err
	}
	preview, err := url.Parse(serving.URL)
	if err != nil || serving.Ready == nil || !*serving.Ready {
		return fmt.Errorf("no server at %q in the box: %s", serving.URL, serving.Stderr)
	}
	ours, direct := wrkTrial("preview proxy to Node's http", x.server.Address, preview.Host), wrkTrial("direct loopback", address, address)
	for _, t := range []*trial{ours, direct} { // Node compiles its hot paths
		if _, err := t.once(); err != nil {
			return err
		}
	}
	if err := interleave(b.scaled(3), settle, ours, direct); err != nil {
		return err
	}
	compare(ours, direct, target{bound: 0.5, atLeast: true})
	return nil
}

func wrkTrial(name, address, hostHeader string) *trial {
	return &trial{series{name: name, unit: requests}, func() (float64, error) {
		report, err := output(exec.Command("wrk", "-t1", "-c16", "-d2s", "-H", "Host: "+hostHeader, "http://"+address+"/"))
		if err != nil {
			return 0, err
		}
		if strings.Contains(report, "Non-2xx") || strings.Contains(report, "Socket errors") {
			return 0, fmt.Errorf("some requests failed:\n%s", report)
		}
		return strconv.ParseFloat(strings.TrimSpace(after(report, "Requests/sec:")), 64)
	}}
}
