//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/node/cgroup"
)

const floodLimit = 30 * time.Second

var neighbourCaps = api.Caps{CPUs: 1, MemoryMB: 256, DiskMB: 512, Pids: 64}

// If one of the floods ends, so does the script, and the run is not counted as a flooded one.
// The busy loops yield to the other floods, and use what those leave of the cap.
const floodScript = `
for _ in 1 2 3 4; do nice -n 19 sh -c 'while :; do :; done' & done
while dd if=/dev/urandom of=flood bs=1M count=32 conv=fsync status=none; do :; done &
yes &
python3 -c '
import select, socket, sys
address = socket.gethostbyname(sys.argv[1]), int(sys.argv[2])
while True:
    batch = [socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK) for _ in range(32)]
    for conn in batch:
        conn.connect_ex(address)
    for conn in batch:
        select.select([], [conn], [], 0.05)
        conn.close()
' "$1" "$2" &
wait -n`

// neighbour is a box that floods, and the count of what got out of it.
type neighbour struct {
	box
	port                     string
	outputBytes, connections atomic.Int64
	flooded                  time.Duration
}

// measureNeighbour times `true` in one box, in quiet spells and in spells when another box runs
// four busy loops, writes and syncs 32 MB files, streams `yes` to a client, and opens connections
// to a port of the host, 32 at a time. That box is capped at 1 CPU, 256 MB and 64 pids.
func measureNeighbour(b *bench) error {
	const spells = 4
	listener, port, err := b.listen()
	if err != nil {
		return err
	}
	x, err := b.serveBox("--allow", hostFromBox+":"+port)
	if err != nil {
		return err
	}
	n := &neighbour{port: port}
	if n.box, err = startCapped(x.server, neighbourCaps); err != nil {
		return err
	}
	go n.countConnections(listener)
	quiet, flooded := timingAll("quiet", x.runTrue), timingAll("`true` while a neighbour floods", x.runTrue)
	runs := b.scaled(commandRuns / spells)
	for range spells {
		settleFully()
		if err := interleave(runs, breathe, quiet); err != nil {
			return err
		}
		if err := n.floodDuring(func() error { return interleave(runs, breathe, flooded) }); err != nil {
			return err
		}
	}
	compare(flooded, quiet, target{bound: 3, onP99: true})
	note("The neighbour got out %.0f MB of output and %.0f connections a second.",
		float64(n.outputBytes.Load())/1e6/n.flooded.Seconds(), float64(n.connections.Load())/n.flooded.Seconds())
	return nil
}

// startCapped reads the caps back from the server, and those on memory and pids from the kernel too.
func startCapped(s server, caps api.Caps) (box, error) {
	x, err := s.startToOutput(api.StartRequest{CPUs: caps.CPUs, MemoryMB: caps.MemoryMB, DiskMB: caps.DiskMB, Pids: caps.Pids})
	if err != nil {
		return x, err
	}
	status, err := s.Status(background, x.BoxRef)
	if err != nil {
		return x, err
	}
	enforced := slices.ContainsFunc(s.boxCgroups(), func(group cgroup.Group) bool {
		memory, pids := group.Child(cgroup.Delegated + "/commands").Ceiling()
		return memory == int64(caps.MemoryMB)<<20 && pids == int64(caps.Pids)
	})
	if status.Caps != caps || !enforced {
		return x, fmt.Errorf("the caps %+v are not in force; the server reports %+v", caps, status.Caps)
	}
	return x, nil
}

func (n *neighbour) countConnections(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		n.connections.Add(1)
		conn.Close()
	}
}

// Write counts the neighbour's output.
func (n *neighbour) Write(data []byte) (int, error) {
	n.outputBytes.Add(int64(len(data)))
	return len(data), nil
}

func (n *neighbour) floodDuring(measure func() error) error {
	began, outputBefore, connectionsBefore := time.Now(), n.outputBytes.Load(), n.connections.Load()
	flood, err := n.server.Attach(background, api.AttachRequest{
		BoxRef: n.BoxRef, Start: &api.Command{Cmd: floodScript, Args: []string{hostFromBox, n.port}}, TimeoutSec: floodLimit.Seconds(),
	})
	if err != nil {
		return err
	}
	defer flood.Close()
	var complaints strings.Builder
	ended := make(chan error, 1)
	go func() {
		_, err := flood.Wait(n, &complaints)
		ended <- err
	}()
	err = await(floodLimit/2, func() error {
		if n.outputBytes.Load() == outputBefore || n.connections.Load() < connectionsBefore+10 {
			return errors.New("the flood does not reach the host")
		}
		return nil
	})
	if err == nil {
		err = measure()
	}
	select {
	case cause := <-ended:
		return errors.Join(err, cause, fmt.Errorf("the flood ended before the runs did: %s", complaints.String()))
	default:
	}
	if err := errors.Join(err, flood.Signal("SIGKILL")); err != nil {
		return err
	}
	err = <-ended
	n.flooded += time.Since(began)
	return err
}
