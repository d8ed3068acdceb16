package network

import (
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
)

// limits bounds what boxes use outside their cgroups. A flow is a TCP connection, a UDP
// conversation or a DNS query in progress.
type limits struct {
	connections  int64 // per box, half-open ones included
	halfOpen     int
	connectRate  rate.Limit // the stack's time is outside the box's CPU cap
	connectBurst int
	udpFlows     int64
	queries      int64
	queryRate    rate.Limit
	queryBurst   int
	wideFlows    int64 // connections with large buffers

	hostFlows     int64 // over all boxes
	hostWideFlows int64
	reservedFlows int64 // what a box may still have once the host is three quarters full

	udpIdle   time.Duration
	stackIdle time.Duration
}

func defaultLimits() limits {
	descriptors := unix.Rlimit{Cur: 1024}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &descriptors) // on failure the traditional limit stands
	return limits{
		connections:  512,
		halfOpen:     256,
		connectRate:  250,
		connectBurst: 500,
		udpFlows:     256,
		queries:      128,
		queryRate:    200,
		queryBurst:   1000,
		wideFlows:    32,

		// A flow holds at most two descriptors, so half of them stay free for the rest of the server.
		hostFlows:     int64(min(descriptors.Cur/4, 32768)),
		hostWideFlows: 256,
		reservedFlows: 16,

		udpIdle:   time.Minute,
		stackIdle: 30 * time.Second,
	}
}

// gauge counts things in use.
type gauge struct{ used atomic.Int64 }

func (g *gauge) take(limit int64) bool {
	for {
		used := g.used.Load()
		if used >= limit {
			return false
		}
		if g.used.CompareAndSwap(used, used+1) {
			return true
		}
	}
}

func (g *gauge) give() { g.used.Add(-1) }

// admit counts a new flow against its kind's limit and the host's, until release is called.
func (l *Link) admit(kind *gauge, limit int64, noun string) (release func(), err error) {
	if !kind.take(limit) {
		return nil, refusal(fmt.Sprintf("the box has its limit of %d %s; let some finish first", limit, noun))
	}
	hostLimit := l.host.limits.hostFlows
	if l.flowCount() > l.host.limits.reservedFlows {
		hostLimit -= hostLimit / 4
	}
	if !l.host.flows.take(hostLimit) {
		kind.give()
		return nil, refusal("the boxes of this host have too many connections open together; try again, or have the operator raise the server's limit on open files")
	}
	return func() {
		l.host.flows.give()
		kind.give()
	}, nil
}

func (l *Link) flowCount() int64 {
	return l.connections.used.Load() + l.udpFlows.used.Load() + l.queries.used.Load()
}

// widen reserves large buffers for a connection, if the box and the host have any left.
func (l *Link) widen() (release func(), ok bool) {
	if !l.wideFlows.take(l.host.limits.wideFlows) {
		return nil, false
	}
	if !l.host.wideFlows.take(l.host.limits.hostWideFlows) {
		l.wideFlows.give()
		return nil, false
	}
	return func() {
		l.host.wideFlows.give()
		l.wideFlows.give()
	}, true
}
