//go:build linux

// Package device is a box's side of its leased phone. The daemon, Serve, shows it in a window, offers
// it to adb, and lets it reach the box's services. Main is the command sandlot-device.
package device

import (
	"context"
	"errors"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/deviceproto"
	"github.com/sandlot/sandlot/internal/frame"
	"github.com/sandlot/sandlot/internal/guestproto"
	"github.com/sandlot/sandlot/internal/pace"
)

const (
	followEvery  = 2 * time.Second
	answerWithin = 25 * time.Second
)

// daemon keeps nothing that it cannot ask the server for, so it may be killed, stored or forked.
type daemon struct {
	root string

	mu      sync.Mutex
	current *session
}

// session is what the box makes of one lease.
type session struct {
	lease   string
	ctx     context.Context
	end     func()
	view    *view
	tunnels *tunnels
	bridge  *bridge
}

// Serve answers guestproto.FollowLease. It has no timer while the box has no device.
func Serve(root string, socket *os.File) error {
	listener, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	d := &daemon{root: root}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go d.answer(frame.Over(conn))
	}
}

func (d *daemon) answer(stream api.Frames) {
	defer stream.Close()
	if frame.RecvJSON(stream, new(guestproto.Request)) != nil {
		return
	}
	shown, err := d.follow(true)
	if err == nil {
		err = frame.SendJSON(stream, api.FrameJSON, shown)
	}
	_ = frame.Finish(stream, err)
	_, _, _ = stream.Recv() // until the reply has been passed on
}

// follow brings the box in line with its lease. For a caller, it waits until the device is on the screen.
func (d *daemon) follow(forCaller bool) (shown guestproto.DeviceShown, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	lease, err := fetchLease()
	if err != nil {
		return shown, err
	}
	if d.current != nil && (d.current.lease != lease.ID || !lease.Held()) {
		log.Printf("the lease has ended: %s", lease.Reason)
		d.current.close()
		d.current = nil
	}
	if lease.Held() && d.current == nil {
		d.current = d.begin(lease)
	}
	if lease.State != api.DeviceReady {
		return shown, nil
	}
	s := d.current
	s.view.connect()
	if lease.Platform == api.Android && s.bridge == nil {
		if s.bridge, err = openBridge(s.ctx, s.tunnels, s.view.wake); err != nil {
			return shown, err
		}
	}
	shown.Ports, shown.Warnings = s.tunnels.follow(lease.Services, forCaller)
	if !forCaller {
		return shown, nil
	}
	if s.bridge != nil {
		found := d.startADB()
		if shown.Serial = s.bridge.announce(); !found {
			shown.Warnings = append(shown.Warnings, "This box has no adb. Start one with the toolchain android, or run: apt-get update && apt-get install -y adb")
		}
	}
	if err := s.view.awaitPicture(); err != nil {
		shown.Warnings = append(shown.Warnings, "The device is not on the box's screen: "+err.Error()+".")
	}
	return shown, nil
}

// startADB spares the first command a server that has only just started, and still lists the device as offline.
func (d *daemon) startADB() (found bool) {
	for _, name := range []string{filepath.Join(d.root, "/opt/sandlot/android/bin/adb"), "adb"} {
		if adb, err := exec.LookPath(name); err == nil {
			ctx, cancel := context.WithTimeout(context.Background(), 8*time.Second)
			defer cancel()
			_ = exec.CommandContext(ctx, adb, "start-server").Run() // if this fails, the first command says why
			return true
		}
	}
	return false
}

func (d *daemon) begin(lease deviceproto.Lease) *session {
	s := &session{lease: lease.ID}
	s.ctx, s.end = context.WithCancel(context.Background())
	s.view, s.tunnels = openView(s.ctx, lease), newTunnels(s.ctx)
	go func() {
		for pace.Sleep(s.ctx, followEvery) {
			_, _ = d.follow(false) // the server may be restarting
		}
	}()
	return s
}

func (s *session) close() {
	s.end()
	if s.bridge != nil {
		s.bridge.close()
	}
}

func dialServer(port int) (net.Conn, error) {
	conn, err := net.DialTimeout("tcp4", net.JoinHostPort(deviceproto.Host+".", strconv.Itoa(port)), answerWithin)
	if err == nil {
		_ = conn.SetDeadline(time.Now().Add(answerWithin))
	}
	return conn, err
}

func fetchLease() (lease deviceproto.Lease, err error) {
	conn, err := dialServer(deviceproto.LeasePort)
	if err == nil {
		defer conn.Close()
		lease, err = deviceproto.Recv[deviceproto.Lease](conn)
	}
	if err != nil {
		err = api.Errorf(api.Unavailable, "the box cannot ask its server about its device (%w); try again", err)
	}
	return lease, err
}

// request begins an operation on the device, whose connection ends with ctx.
func request(ctx context.Context, r deviceproto.Request, within time.Duration) (conn *link, text string, err error) {
	raw, err := dialServer(deviceproto.StreamPort)
	if err != nil {
		return nil, "", explain(err)
	}
	conn = &link{Conn: raw, unwatch: context.AfterFunc(ctx, func() { raw.Close() })}
	_ = conn.SetDeadline(time.Now().Add(within))
	accepted, err := deviceproto.Ask[deviceproto.Accepted](conn, r)
	if err != nil {
		conn.Close()
		return nil, "", explain(err)
	}
	return conn, accepted.Text, conn.SetDeadline(time.Time{})
}

func saidByHost(err error) bool {
	_, said := errors.AsType[*api.Error](err)
	return said
}

var errHostLost = errors.New("the connection to the device's host was lost; try again, since the box keeps the device if its host comes back soon")

// explain finds out why a connection to the device broke.
func explain(err error) error {
	if err == nil || saidByHost(err) {
		return err
	}
	lease, failure := fetchLease()
	switch {
	case failure != nil:
		return errors.New(failure.Error())
	case lease.ID == "":
		return errors.New("this box has no device; attach one with sandbox_device")
	case lease.State == api.DeviceBooting:
		return errors.New("the device is still booting; wait for it with sandbox_device's attach")
	case lease.State == api.DeviceEnded:
		return errors.New("the box no longer has its device: " + lease.Reason + "; attach one with sandbox_device")
	}
	return errHostLost
}
