package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandlot/sandlot/api"
)

func TestTwoBoxesServeOnePort(t *testing.T) {
	s := shared(t)
	boxes := []*box{newBox(t, s, api.StartRequest{}), newBox(t, s, api.StartRequest{})}
	for _, b := range boxes {
		b.exec("echo $SANDLOT_BOX_ID >index.html; touch /tmp/$SANDLOT_BOX_ID; exec python -m http.server 3000", api.ExecRequest{ReadyPort: 3000})
	}
	for _, b := range boxes {
		_, page := fetch(t, s, b.started.WebURL)
		equal(t, page, b.ID+"\n")
		equal(t, b.sh("ls /tmp; curl -s localhost:3000"), b.ID+"\n"+b.ID)
	}
	// With its tap gone, a box's ports are reached through its guest.
	boxes[0].sh("ip link delete eth0")
	boxes[0].exec("exec python -m http.server 3001", api.ExecRequest{ReadyPort: 3001})
	_, page := fetch(t, s, strings.Replace(boxes[0].started.PortURL, "{port}", "3001", 1))
	equal(t, page, boxes[0].ID+"\n")
}

func TestABoxReachesOnlyWhatTheOperatorAllowsOfItsHost(t *testing.T) {
	var strayCalls atomic.Int32
	allowed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "allowed") }))
	defer allowed.Close()
	closed := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayCalls.Add(1) }))
	defer closed.Close()
	url := func(server *httptest.Server) string {
		return fmt.Sprintf("http://host.sandlot.internal:%d", server.Listener.Addr().(*net.TCPAddr).Port)
	}
	b := newBox(t, private(t, "--warm", "0", "--allow", allowed.Listener.Addr().String()), api.StartRequest{})
	equal(t, b.sh("curl -s "+url(allowed)), "allowed")
	b.sh("! curl -s " + url(closed) + " && ! curl -s " + closed.URL)
	equal(t, strayCalls.Load(), 0)
	status := b.status()
	if len(status.Refused) == 0 || status.Usage.BytesIn == 0 {
		t.Fatalf("status has the refusals %v and the usage %+v", status.Refused, status.Usage)
	}
	contains(t, status.Refused[0].Reason, "the operator can allow it")
}

func TestAStoppedBoxLeavesNothing(t *testing.T) {
	s := private(t, "--warm", "0", "--pool-max-mb", "1024")
	descriptors := func() int { return len(get(os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.Pid())))(t)) }
	newBox(t, s, api.StartRequest{}).stop() // the database opens its connections
	poolBefore, descriptorsBefore := get(s.PoolUsed())(t), descriptors()

	b := newBox(t, s, api.StartRequest{})
	b.sh("head -c 100M /dev/urandom >big; head -c 50M /dev/urandom >/var/big; sync big; mkdir /sys/fs/cgroup/own; mount -t tmpfs x /mnt; setsid sleep 600 &")
	b.sh(`cd /sys/fs/cgroup/own && python -c 'import os; os.mkdir("n" * 4090)'`) // no path of the host's can name it
	b.exec("python -m http.server 3000", api.ExecRequest{ReadyPort: 3000})
	fetch(t, s, b.started.WebURL)
	if len(s.Traces()) == 0 || get(s.PoolUsed())(t) < poolBefore+90<<20 {
		t.Fatal("a running box has no trace, so this test would prove nothing")
	}
	contains(t, strings.Join(b.stop().UnsavedWork, "\n"), "big")
	equal(t, fmt.Sprint(s.Traces()), "[]")
	eventually(t, "the pool's space comes back", func() bool { return get(s.PoolUsed())(t) < poolBefore+4<<20 })
	eventually(t, "the server's descriptors come back", func() bool { return descriptors() <= descriptorsBefore+6 })
	status, _ := fetch(t, s, b.started.WebURL)
	equal(t, status, http.StatusNotFound)
}

func TestPitfall12TerminalsAndWatchersAreCappedForEachBox(t *testing.T) {
	s := shared(t)
	greedy, neighbour := newBox(t, s, api.StartRequest{}), newBox(t, s, api.StartRequest{})
	const take = `python -c '
import ctypes, os, resource, sys, time
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
terminals = watchers = 0
try:
    while terminals < %d:
        os.openpty()
        terminals += 1
except OSError:
    pass
while watchers < %d and ctypes.CDLL(None).inotify_init() >= 0:
    watchers += 1
print(terminals, watchers, flush=True)
os.fork() or time.sleep(600)'`
	perUser := get(strconv.Atoi(strings.TrimSpace(string(get(os.ReadFile("/proc/sys/fs/inotify/max_user_instances"))(t)))))(t)
	perUser = min(perUser, 8192)
	equal(t, greedy.sh(fmt.Sprintf(take, 300, perUser)), fmt.Sprint(128, " ", perUser))
	equal(t, neighbour.sh(fmt.Sprintf(take, 5, 5)), "5 5")
}

func TestANearlyFullPoolRefusesStartsAndCorruptsNothing(t *testing.T) {
	s, ctx := private(t, "--warm", "0", "--pool-max-mb", "400"), t.Context()
	keeper := newBox(t, s, api.StartRequest{})
	sum := keeper.sh("head -c 30M /dev/urandom >precious; sha256sum precious")
	fillers := []*box{newBox(t, s, api.StartRequest{}), newBox(t, s, api.StartRequest{})}
	for _, b := range fillers {
		b.exec("head -c 500M /dev/urandom >big; for i in $(seq 3000); do echo $i >f$i; done 2>/dev/null; sync", api.ExecRequest{WaitSec: 300})
	}
	for _, workspace := range []string{"", "unborn"} {
		refused(t, errOf(s.Start(ctx, api.StartRequest{Goal: "no room", Workspace: workspace})), api.NoCapacity, "disk pool", "stop boxes")
	}
	equal(t, len(get(s.List(ctx, api.ListRequest{All: true}))(t).Boxes), 3)
	equal(t, len(get(s.ListWorkspaces(ctx, api.ListWorkspacesRequest{}))(t).Workspaces), 0)
	equal(t, keeper.sh("sha256sum precious"), sum)

	for _, b := range fillers {
		b.stop()
	}
	eventually(t, "there is room again", func() bool { return errOf(s.Start(ctx, api.StartRequest{Goal: "room"})) == nil })
	equal(t, keeper.sh("cp precious copy && sync && cmp precious copy && sha256sum precious"), sum)
}

func TestAStartIsRefusedWhileBoxesHoldAllTheirMemory(t *testing.T) {
	var totalKB int
	get(fmt.Sscanf(string(get(os.ReadFile("/proc/meminfo"))(t)), "MemTotal: %d", &totalKB))(t)
	s := private(t, "--warm", "0", "--pool-max-mb", "1024", "--reserve-mb", strconv.Itoa(totalKB>>10-320))
	hog := newBox(t, s, api.StartRequest{MemoryMB: 100_000})
	if caps := hog.started.Caps; caps.MemoryMB > 320 {
		t.Fatalf("the caps did not shrink to the host: %+v", caps)
	}
	contains(t, strings.Join(hog.started.Warnings, ""), "memoryMB")
	other := newBox(t, s, api.StartRequest{})
	hog.sh("head -c 200M /dev/zero >/dev/shm/held")
	other.sh("head -c 70M /dev/zero >/dev/shm/held")
	refused(t, errOf(s.Start(t.Context(), api.StartRequest{Goal: "no room"})), api.NoCapacity, "memory", "stop boxes")
	hog.stop()
	newBox(t, s, api.StartRequest{}).sh("true")
}
