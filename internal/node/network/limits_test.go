package network

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestConnectionsAreBoundedPerBox(t *testing.T) {
	w := newWorld(t)
	w.limits.connections = 2
	w.listen(t, 7, echo)
	b := w.newBox(t)
	first := b.mustEcho(t, "tcp", publicIP+":7")
	b.mustEcho(t, "tcp", publicIP+":7")
	if reason := b.mustRefuse(t, publicIP+":7"); !strings.Contains(reason, "limit of 2 connections") {
		t.Error(reason)
	}
	w.newBox(t).mustEcho(t, "tcp", publicIP+":7")
	first.Close()
	eventually(t, "the closed connection is given back", func() bool { return b.flowCount() == 1 })
	b.mustEcho(t, "tcp", publicIP+":7")
}

func TestGreedyBoxLeavesRoomOnTheHost(t *testing.T) {
	w := newWorld(t)
	w.limits.hostFlows, w.limits.reservedFlows = 8, 2
	w.listen(t, 7, echo)
	for _, share := range []int{6, 2, 0} {
		b := w.newBox(t)
		for range share {
			b.mustEcho(t, "tcp", publicIP+":7")
		}
		if reason := b.mustRefuse(t, publicIP+":7"); !strings.Contains(reason, "boxes of this host") {
			t.Error(reason)
		}
	}
}

func TestHalfOpenConnectionsAreBoundedAndEndWithClose(t *testing.T) {
	w := newWorld(t)
	w.limits.halfOpen = 3
	var dials atomic.Int64
	w.dial = func(ctx context.Context, _ string, _ netip.AddrPort) (Socket, error) {
		dials.Add(1)
		<-ctx.Done()
		return nil, ctx.Err()
	}
	b := w.newBox(t)
	for range 10 {
		b.do(t, func() error {
			if _, err := net.DialTimeout("tcp", publicIP+":7", 20*time.Millisecond); err == nil {
				return fmt.Errorf("the handshake finished before the destination answered")
			}
			return nil
		})
	}
	eventually(t, "the first three are being dialled", func() bool { return dials.Load() >= 3 })
	b.lookup(t, "public.test") // the stack has now seen every SYN
	check(t, b.Close())
	if n := dials.Load(); n != 3 {
		t.Errorf("%d dials", n)
	}
}

// A box that stops reading must stall the server, not fill the node's memory.
func TestUnreadDownloadIsBounded(t *testing.T) {
	w := newWorld(t)
	w.limits.wideFlows = 0
	stalledAt := make(chan int, 1)
	w.listen(t, 19, func(conn *net.TCPConn) {
		_ = conn.SetWriteBuffer(16 << 10)
		_ = conn.SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
		n, _ := conn.Write(make([]byte, 64<<20))
		stalledAt <- n
	})
	conn, err := w.newBox(t).dial(t, "tcp", publicIP+":19")
	check(t, err)
	n := <-stalledAt
	if n > 1<<20 {
		t.Errorf("%d bytes were buffered", n)
	}
	if got, err := io.Copy(io.Discard, conn); err != nil || got != int64(n) {
		t.Errorf("read %d of %d bytes after the stall, %v", got, n, err)
	}
}

func TestOnlyTheLastRefusalsAreKept(t *testing.T) {
	b := newWorld(t).newBox(t)
	for port := range 2 * maxRefusals {
		b.mustRefuse(t, fmt.Sprintf("%s:%d", privateIP, port+1))
		b.mustRefuse(t, fmt.Sprintf("%s:%d", privateIP, port+1))
	}
	refusals := b.Stats().Refusals
	if len(refusals) != maxRefusals || refusals[0].Destination != fmt.Sprintf("%s:%d", privateIP, maxRefusals+1) || refusals[0].At.IsZero() {
		t.Errorf("refusals: %v", refusals)
	}
}
