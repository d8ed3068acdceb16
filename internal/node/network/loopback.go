package network

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// DialLoopback connects to an address of the box's own loopback, with a socket that is made in
// its namespace. It suits only a box that uses the host's kernel.
func (l *Link) DialLoopback(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	// The tap leads to the namespace safely, where a pid might have become another process's.
	var namespace int
	var err error
	controlErr := l.tap.raw.Control(func(fd uintptr) { namespace, err = unix.IoctlRetInt(int(fd), unix.TUNGETDEVNETNS) })
	if err := errors.Join(controlErr, err); err != nil {
		return nil, err
	}
	box := os.NewFile(uintptr(namespace), deviceName)
	defer box.Close()
	family, socket := unix.AF_INET, 0
	if address.Addr().Is6() {
		family = unix.AF_INET6
	}
	if err := inNamespace(box, func() (err error) {
		socket, err = unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		return err
	}); err != nil {
		return nil, err
	}
	defer unix.Close(socket)
	// It takes the place of the dialer's own, so that no thread stays in the namespace while it connects.
	dialer := net.Dialer{KeepAlive: -1, Control: func(_, _ string, own syscall.RawConn) (err error) {
		controlErr := own.Control(func(fd uintptr) { err = unix.Dup3(socket, int(fd), unix.O_CLOEXEC) })
		return errors.Join(controlErr, err)
	}}
	return dialer.DialContext(ctx, "tcp", address.String())
}
