//go:build linux

package device

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/sandlot/sandlot/internal/adbwire"
	"github.com/sandlot/sandlot/internal/deviceproto"
	"github.com/sandlot/sandlot/internal/pipeconn"
)

// tunnels are the device's sockets that lead into the box.
type tunnels struct {
	// listen has the host listen on a socket of the device, and gives its final name.
	listen func(socket string) (conn net.Conn, name string, err error)

	mu  sync.Mutex
	all map[string]*tunnel // by the device's socket
}

// tunnel leads where `adb reverse` has said, or else to a service.
type tunnel struct {
	service string // name:port
	reverse string // a socket, which adb's server opens
	adb     *adbwire.Transport

	session *yamux.Session
	fault   error
	triedAt time.Time
}

func newTunnels(ctx context.Context) *tunnels {
	return &tunnels{all: map[string]*tunnel{}, listen: func(socket string) (net.Conn, string, error) {
		return request(ctx, deviceproto.Request{Op: deviceproto.OpReverse, Arg: socket}, answerWithin)
	}}
}

func (t *tunnel) up() bool { return t.session != nil && !t.session.IsClosed() }

func tcpSocket(port int) string { return "tcp:" + strconv.Itoa(port) }

// follow gives each service its port, and mends what a lost connection has broken. What the host
// has refused is tried again now if asked, and otherwise after a while.
func (ts *tunnels) follow(services map[int]string, again bool) (ports []int, warnings []string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.all {
		t.service = ""
	}
	for port, name := range services {
		ts.at(tcpSocket(port)).service = net.JoinHostPort(name, strconv.Itoa(port))
	}
	ts.prune()
	for socket, t := range ts.all {
		if !t.up() && (again || !saidByHost(t.fault) || time.Since(t.triedAt) > 2*followEvery) {
			_, t.fault = ts.open(socket, t)
			t.triedAt = time.Now()
		}
	}
	for _, port := range slices.Sorted(maps.Keys(services)) {
		if t := ts.all[tcpSocket(port)]; t.up() {
			ports = append(ports, port)
		} else {
			warnings = append(warnings, fmt.Sprintf("The device cannot reach %s: %v.", t.service, t.fault))
		}
	}
	return ports, warnings
}

// The next three need the lock.

func (ts *tunnels) at(socket string) *tunnel {
	if ts.all[socket] == nil {
		ts.all[socket] = new(tunnel)
	}
	return ts.all[socket]
}

func (ts *tunnels) prune() {
	for socket, t := range ts.all {
		if t.service == "" && t.adb == nil {
			delete(ts.all, socket)
			if t.session != nil {
				t.session.Close()
			}
		}
	}
}

func (ts *tunnels) open(socket string, t *tunnel) (name string, err error) {
	const backlog = 128
	conn, name, err := ts.listen(socket)
	if err != nil {
		return "", err
	}
	session, err := yamux.Server(conn, deviceproto.Tunnel(backlog))
	if err != nil {
		conn.Close()
		return "", err
	}
	t.session = session
	go func() {
		for {
			stream, err := session.AcceptStream()
			if err != nil {
				return
			}
			go ts.carry(t, deviceproto.TunnelStream{Stream: stream})
		}
	}()
	return name, nil
}

func (ts *tunnels) carry(t *tunnel, app net.Conn) {
	defer app.Close()
	ts.mu.Lock()
	to := *t
	ts.mu.Unlock()
	if to.adb != nil {
		if stream, err := to.adb.Open(to.reverse); err == nil {
			adbwire.Join(app, stream)
		}
	} else if conn, err := net.DialTimeout("tcp", to.service, answerWithin); err == nil {
		pipeconn.Splice(app, conn)
	}
}

// unreverse removes what `adb reverse` has made, and reports whether any matched.
func (ts *tunnels) unreverse(matches func(socket string, t *tunnel) bool) (found bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for socket, t := range ts.all {
		if t.adb != nil && matches(socket, t) {
			t.adb, found = nil, true
		}
	}
	ts.prune()
	return found
}

// answerReverse does what adbd does for the service reverse:COMMAND.
func (ts *tunnels) answerReverse(adb *adbwire.Transport, command string, to io.Writer) {
	var reply string
	var err error
	switch verb, rest, _ := strings.Cut(command, ":"); verb {
	case "list-forward":
		_, _ = io.WriteString(to, adbwire.Counted(ts.listReverses()))
		return
	case "killforward-all":
		ts.unreverse(func(string, *tunnel) bool { return true })
	case "killforward":
		if !ts.unreverse(func(socket string, _ *tunnel) bool { return socket == rest }) {
			err = fmt.Errorf("listener '%.200s' not found", rest)
		}
	case "forward":
		reply, err = ts.addReverse(adb, rest)
	default:
		err = fmt.Errorf("reverse has no command %.40q", verb)
	}
	if reply = "OKAY" + reply; err != nil {
		reply = "FAIL" + adbwire.Counted(err.Error())
	}
	_, _ = io.WriteString(to, reply)
}

func (ts *tunnels) listReverses() (list string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, socket := range slices.Sorted(maps.Keys(ts.all)) {
		if t := ts.all[socket]; t.adb != nil {
			list += "host " + socket + " " + t.reverse + "\n"
		}
	}
	return list
}

func (ts *tunnels) addReverse(adb *adbwire.Transport, pair string) (reply string, err error) {
	pair, keep := strings.CutPrefix(pair, "norebind:")
	socket, local, _ := strings.Cut(pair, ";")
	ts.mu.Lock()
	defer ts.mu.Unlock()
	defer ts.prune()
	t := ts.at(socket)
	if local == "" || len(local) > 500 || strings.Contains(local, "\n") { // a list has one on each line
		return "", fmt.Errorf("bad forward: %.200s", pair)
	} else if keep && t.adb != nil {
		return "", adbwire.Refusal("cannot rebind existing socket")
	}
	if !t.up() {
		name, err := ts.open(socket, t)
		if err != nil {
			return "", err
		} else if name != socket { // the device has chosen the port
			delete(ts.all, socket)
			ts.all[name], reply = t, adbwire.Counted(strings.TrimPrefix(name, "tcp:"))
		}
	}
	t.adb, t.reverse = adb, local
	return reply, nil
}
