package network

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/sandlot/sandlot/api"
)

// goroutinesIn counts the goroutines with text in their stack.
func goroutinesIn(text string) (count int) {
	stacks := make([]byte, 4<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if strings.Contains(stack, text) {
			count++
		}
	}
	return count
}

func openDescriptors(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	check(t, err)
	return len(entries)
}

func TestAddressesSurviveANewServer(t *testing.T) {
	w := newWorld(t, "db.corp.test")
	w.listen(t, 7, echo)
	b := w.newBox(t)
	b.lookup(t, "public.test")
	address := b.lookup(t, "db.corp.test")
	conn := b.mustEcho(t, "tcp", address+":7")
	check(t, errors.Join(b.Close(), b.Close()))
	if _, err := io.ReadAll(conn); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the open connection ended with %v", err)
	}
	b.attach(t, w.Host)
	b.mustEcho(t, "tcp", address+":7")
}

func TestCloseLeavesNothing(t *testing.T) {
	w := newWorld(t)
	w.listen(t, 7, echo)
	w.echoDatagrams(t, 7)
	b := &box{namespace: newNamespace(t), stateDir: t.TempDir()}
	before := openDescriptors(t)
	b.attach(t, w.Host)
	conns := []net.Conn{b.mustEcho(t, "udp", "public.test:7"), b.mustEcho(t, "tcp", "public.test:7")}
	stalled := b.mustEcho(t, "tcp", "public.test:7")
	check(t, stalled.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
	if _, err := stalled.Write(make([]byte, 128<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("filling the buffers gave %v", err)
	}
	idleQuery, err := b.dial(t, "tcp", nameserver.String())
	check(t, err)

	check(t, b.Close())
	for _, conn := range append(conns, stalled, idleQuery) {
		conn.Close()
	}
	eventually(t, "descriptors and goroutines are gone", func() bool {
		return openDescriptors(t) <= before && goroutinesIn("gvisor") == 0 && goroutinesIn("(*Link)") == 0
	})
}

func TestIdleBoxIsSilentAndHasNoStack(t *testing.T) {
	w := newWorld(t)
	w.limits.stackIdle = 100 * time.Millisecond
	w.listen(t, 7, echo)
	b := w.newBox(t)
	b.do(t, func() error {
		listener, err := net.Listen("tcp", "[::1]:0")
		if err != nil {
			return err
		}
		defer listener.Close()
		device, err := netlink.LinkByName(deviceName)
		if err != nil {
			return err
		}
		if addrs, err := netlink.AddrList(device, netlink.FAMILY_V6); err != nil || len(addrs) != 0 || device.Attrs().Statistics.TxPackets != 0 {
			t.Errorf("eth0 has sent %d packets and has the IPv6 addresses %v, %v", device.Attrs().Statistics.TxPackets, addrs, err)
		}
		return nil
	})
	if n := goroutinesIn("gvisor"); n != 0 {
		t.Errorf("%d goroutines of a stack before the first packet", n)
	}
	for range 2 {
		conn := b.mustEcho(t, "tcp", "public.test:7")
		time.Sleep(3 * w.limits.stackIdle) // a quiet connection keeps the stack
		_, err := conn.Write([]byte("x"))
		check(t, err)
		_, err = conn.Read(make([]byte, 1))
		check(t, errors.Join(err, conn.Close()))
		eventually(t, "the idle stack is gone", func() bool { return goroutinesIn("gvisor") == 0 })
	}
}

func TestBoxThatDeletesItsDeviceOnlyLosesItsNetwork(t *testing.T) {
	w := newWorld(t)
	w.listen(t, 7, echo)
	b := w.newBox(t)
	b.mustEcho(t, "tcp", "public.test:7")
	b.do(t, func() error { return netlink.LinkDel(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: deviceName}}) })
	eventually(t, "the loss is reported", func() bool {
		return slices.ContainsFunc(b.Stats().Refusals, func(r Refusal) bool { return strings.Contains(r.Reason, "removed") })
	})
	b.attach(t, w.Host)
	b.mustEcho(t, "tcp", "public.test:7")
}

func TestAttachErrors(t *testing.T) {
	w := newWorld(t)
	for path, class := range map[string]api.ErrorType{
		"/proc/thread-self/ns/net": api.Invalid,
		"/proc/0/ns/net":           api.Gone,
		w.newBox(t).path:           api.Conflict,
	} {
		if _, err := w.Attach(path, t.TempDir()); !api.IsType(err, class) {
			t.Errorf("%s gave %v, want %s", path, err, class)
		}
	}
}

func FuzzFrame(f *testing.F) {
	ethernet := append(make([]byte, frameHeaderSize-2), 0x08, 0x00)
	from := netip.AddrPortFrom(boxAddress.Addr(), 4000)
	f.Add(slices.Concat(ethernet, datagramHeader(from, nameserver, 2), []byte("hi and padding")))
	f.Add(slices.Concat(ethernet, datagramHeader(nameserver, from, 0)))
	f.Add(ethernet)
	f.Fuzz(func(t *testing.T, frame []byte) {
		packet := new(tap).unwrap(frame)
		if packet != nil && (len(packet) > len(frame)-frameHeaderSize || [4]byte(packet[12:]) != boxAddress.Addr().As4()) {
			t.Errorf("%x passed as %x", frame, packet)
		}
	})
}
