//go:build soak

package soak

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testbed"
)

const (
	goroutines   = "the server's goroutines"
	descriptors  = "the server's descriptors"
	liveHeap     = "the server's live heap, KB"
	ownMemory    = "the server's memory, KB"
	guestsMemory = "the guests' memory, KB"
	guestsFiles  = "the guests' descriptors"
	cgroups      = "cgroups"
	files        = "files beside the pool"
)

// holdings is what the server and its boxes have at rest, by name.
type holdings map[string]int

// allowed is the most that a figure may be at the second rest.
func allowed(what string, before int) int {
	switch what {
	case liveHeap:
		return before + 1024
	case ownMemory: // Go and SQLite keep what they have freed
		return before*3/2 + 16<<10
	case guestsMemory:
		return before * 3 / 2
	case cgroups, guestsFiles: // each lasting box keeps up to two cgroups open for its next commands
		return before + 2*((*clients+9)/10)
	}
	return before
}

func (r *rig) metric(name string) int {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(r.metricsURL)
	r.must(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	r.must(err)
	_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	r.must(err)
	return int(value)
}

func glob(pattern string) []string {
	found, _ := filepath.Glob(pattern)
	return found
}

// openFiles names what a process has open. The database's connections come as they are needed, to a limit, and stay.
func openFiles(pid int) (names []string) {
	for _, fd := range glob(fmt.Sprintf("/proc/%d/fd/*", pid)) {
		if name, err := os.Readlink(fd); err == nil && !strings.Contains(name, "sandlot.db") {
			names = append(names, name)
		}
	}
	return names
}

// filesBeneath leaves out a box's table of names, which comes with its first lookup and goes with its record.
func filesBeneath(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "pool" {
			return fs.SkipDir
		} else if err == nil && !entry.IsDir() && entry.Name() != "network-names" {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func (r *rig) countHoldings() holdings {
	s := r.server
	mounts, err := os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", s.Pid()))
	r.must(err)
	h := holdings{
		descriptors:                    len(openFiles(s.Pid())),
		"mounts":                       strings.Count(string(mounts), "\n"),
		cgroups:                        len(s.BoxCgroups()),
		"records, disks and processes": len(s.Traces()),
		files:                          len(filesBeneath(s.Data)) + len(filesBeneath("/run/sandlot/"+s.Installation())),
	}
	for _, guest := range s.Guests() {
		h[guestsFiles] += len(openFiles(guest))
	}
	h[goroutines] = r.metric("go_goroutines")
	return h
}

// rest waits until nothing has changed for longer than the server's own delays, and then takes stock.
func (r *rig) rest() holdings {
	const steady = 65 * time.Second // a box's TCP stack stays for up to a minute after its last packet
	r.server.HTTP.CloseIdleConnections()
	least, changed := r.countHoldings(), time.Now()
	for ; time.Since(changed) < steady; time.Sleep(time.Second) {
		now := r.countHoldings()
		if now[cgroups] > least[cgroups] { // a warm box has come back
			least, changed = now, time.Now()
		}
		for what, count := range now {
			if count < least[what] {
				least[what], changed = count, time.Now()
			}
		}
	}
	// Scrapes make garbage. It takes two collections to empty a sync.Pool, and a third to see that.
	const cycles = "go_gc_cycles_total_gc_cycles_total"
	for first := r.metric(cycles); r.metric(cycles) < first+3; {
	}
	least[liveHeap] = r.metric("go_gc_heap_live_bytes") >> 10
	least[ownMemory] = int(testbed.Memory(r.server.Pid(), "RssAnon") >> 10)
	for _, guest := range r.server.Guests() {
		least[guestsMemory] += int(testbed.Memory(guest, "RssAnon") >> 10)
	}
	return least
}

func (r *rig) compare(before, after holdings) {
	text := fmt.Sprintf("at rest, before and after the long stretch; the server's peak was %d MB", testbed.Memory(r.server.Pid(), "VmHWM")>>20)
	for _, what := range slices.Sorted(maps.Keys(before)) {
		text += fmt.Sprintf("\n%8d %8d  %s", before[what], after[what], what)
		if after[what] > allowed(what, before[what]) {
			r.t.Errorf("a leak: %s went from %d to %d", what, before[what], after[what])
		}
	}
	r.t.Log(text)
	if after[descriptors] > before[descriptors] {
		r.t.Log("open:", openFiles(r.server.Pid()))
	}
	if after[files] > before[files] {
		r.t.Log("files:", filesBeneath(r.server.Data), filesBeneath("/run/sandlot/"+r.server.Installation()))
	}
	if after[goroutines] > before[goroutines] {
		r.t.Log("the goroutines, by who started them:", table(r.dumpGoroutines()))
	}
}

// dumpGoroutines costs a restart.
func (r *rig) dumpGoroutines() map[string]int {
	from, starters := len(r.server.Log()), map[string]int{}
	r.must(syscall.Kill(r.server.Pid(), syscall.SIGQUIT))
	for !r.server.Exited() {
		time.Sleep(10 * time.Millisecond)
	}
	for _, found := range regexp.MustCompile(`created by (\S+)`).FindAllStringSubmatch(r.server.Log()[from:], -1) {
		starters[found[1]]++
	}
	r.must(r.server.Restart())
	return starters
}

// poolHoldings is what the pool has while no box is in use.
type poolHoldings struct{ bytes, volumes int64 }

// poolAtRest waits for the warm boxes, and for their data to reach the pool.
func (r *rig) poolAtRest() (h poolHoldings) {
	pool := filepath.Join(r.server.Data, "pool")
	r.must(insist(func() error {
		if disks := glob(pool + "/boxes/*"); len(disks) != warmBoxes {
			return fmt.Errorf("the pool has these disks, where only %d warm boxes should be: %v", warmBoxes, disks)
		}
		return nil
	}))
	dir, err := os.Open(pool)
	r.must(err)
	defer dir.Close()
	r.must(unix.Syncfs(int(dir.Fd())))
	h.bytes, err = r.server.PoolUsed()
	r.must(err)
	h.volumes = int64(len(glob(pool+"/snapshots/*")) + len(glob(pool+"/workspaces/*")))
	return h
}

func (r *rig) checkNothingIsLeft(empty poolHoldings) {
	s, ctx := r.server, r.t.Context()
	// Those that are left are checkpoints, or their clients got no answer.
	for list := (&api.Snapshots{Cursor: "more"}); list.Cursor != ""; {
		var err error
		list, err = s.ListSnapshots(ctx, api.ListSnapshotsRequest{})
		r.must(err)
		for _, snapshot := range list.Snapshots {
			r.must(errOf(s.DeleteSnapshot(ctx, api.SnapshotRef{Snapshot: snapshot.ID})))
		}
	}
	const slack = 8 << 20
	var now poolHoldings
	r.must(insist(func() error {
		if now = r.poolAtRest(); now.volumes > 0 || now.bytes > empty.bytes+slack {
			return fmt.Errorf("a leak: the pool began with %+v, and ends with %+v", empty, now)
		}
		return nil
	}))
	file, err := os.Stat(filepath.Join(s.Data, "pool.img"))
	r.must(err)
	r.t.Logf("the pool held %d KB before the load, and holds %d KB after it, in a file of %d MB", empty.bytes>>10, now.bytes>>10, file.Size()>>20)
	r.must(r.checkPoolFile())
	if !s.Shutdown() {
		r.t.Error("the server did not exit cleanly")
	}
	if traces := s.Traces(); len(traces) > 0 {
		r.t.Errorf("a leak: with every box stopped, the host still has %v", traces)
	}
}
