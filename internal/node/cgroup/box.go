package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
)

// What the guest has above the commands' caps, so that it can still stop them.
const (
	guestMemory = 48 << 20
	guestPids   = 128
)

const cpuPeriod = 100_000 // microseconds

var limited = []string{"cpu", "cpuacct", "memory", "pids"}

// Delegated is the child in which a runtime puts the box's first process.
const Delegated = "box"

func (g Group) commands() Group { return g.Child(Delegated + "/commands") }

// CreateBox makes a box's cgroups, and gives the inner ones to the host uid of its root.
func (g Group) CreateBox(caps api.Caps, rootUID int) error {
	inner := g.Child(Delegated)
	err := errors.Join(g.create(limited...), g.enableChildren(),
		g.write(unified, "cgroup.max.descendants", caps.Pids+guestPids), g.write(unified, "cgroup.max.depth", 16),
		inner.create("memory", "pids"), g.commands().create("memory", "pids"))
	for _, delegated := range []Group{inner, g.commands()} {
		for _, name := range []string{"", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"} {
			err = errors.Join(err, os.Chown(delegated.file(unified, name), rootUID, rootUID))
		}
	}
	return errors.Join(err, g.limitBox(caps))
}

// GuestFiles opens what a guest needs on cgroup v1, in the order that guestproto gives.
func (g Group) GuestFiles() (files []*os.File, err error) {
	if !g.V1() {
		return nil, nil
	}
	commands := g.commands()
	for _, want := range []struct {
		path string
		flag int
	}{
		{commands.file("memory", "memory.oom_control"), os.O_RDONLY},
		{commands.file("memory", "tasks"), os.O_WRONLY},
		{commands.file("pids", "tasks"), os.O_WRONLY},
	} {
		fd, err := unix.Open(want.path, want.flag|unix.O_CLOEXEC, 0)
		if err != nil {
			return files, &fs.PathError{Op: "open", Path: want.path, Err: err}
		}
		files = append(files, os.NewFile(uintptr(fd), want.path))
	}
	return files, nil
}

// MakeWay moves the guest to a leaf on cgroup v2, after which the commands can have caps of
// their own. It is called once the guest exists and before any command does.
func (g Group) MakeWay(guestPid int) error {
	if g.V1() {
		return nil
	}
	leaf := g.Child(Delegated + "/guest")
	return errors.Join(leaf.create(), leaf.write(unified, "cgroup.procs", guestPid), g.Child(Delegated).enableChildren())
}

// SetCaps changes a box's caps on CPU, memory and pids.
func (g Group) SetCaps(caps api.Caps) error {
	commands := g.commands()
	return errors.Join(g.limitBox(caps), g.write(unified, "cgroup.max.descendants", caps.Pids+guestPids),
		commands.limitMemory(int64(caps.MemoryMB)<<20), commands.write("pids", "pids.max", caps.Pids))
}

func (g Group) limitBox(caps api.Caps) error {
	return errors.Join(g.limitCPU(caps.CPUs), g.limitMemory(int64(caps.MemoryMB)<<20+guestMemory),
		g.write("pids", "pids.max", caps.Pids+guestPids))
}

func (g Group) limitCPU(cpus float64) error {
	quota := int(cpus * cpuPeriod)
	whole := cpus >= float64(runtime.NumCPU()) // a quota would only add throttling
	switch {
	case g.V1() && whole:
		return g.write("cpu", "cpu.cfs_quota_us", -1)
	case g.V1():
		return g.write("cpu", "cpu.cfs_quota_us", quota)
	case whole:
		return g.write(unified, "cpu.max", "max")
	}
	return g.write(unified, "cpu.max", fmt.Sprint(quota, " ", cpuPeriod))
}

// limitMemory allows as much swap as memory, so that a frozen box can be swapped out whole.
// A kernel that does not account for swap lacks those files.
func (g Group) limitMemory(bytes int64) error {
	if !g.V1() {
		_ = g.write(unified, "memory.swap.max", bytes)
		return g.write(unified, "memory.max", bytes)
	}
	_ = g.write("memory", "memory.memsw.limit_in_bytes", -1) // it may never be under the other
	err := g.write("memory", "memory.limit_in_bytes", bytes)
	_ = g.write("memory", "memory.memsw.limit_in_bytes", 2*bytes)
	return err
}

// Reclaim pushes the cgroup's memory out to swap, as far as the kernel can.
func (g Group) Reclaim() {
	if g.V1() {
		_ = g.write("memory", "memory.force_empty", 0)
	} else {
		_ = g.write(unified, "memory.reclaim", g.Memory()) // an error says only that some stayed
	}
}

// Memory is the cgroup's use, cached files included.
func (g Group) Memory() int64 {
	if g.V1() {
		return g.number("memory", "memory.usage_in_bytes", "")
	}
	return g.number(unified, "memory.current", "")
}

// Cached is the part of Memory that the kernel can drop. It is slow to read.
func (g Group) Cached() int64 {
	prefix := ""
	if g.V1() {
		prefix = "total_"
	}
	return g.number("memory", "memory.stat", prefix+"inactive_file ") + g.number("memory", "memory.stat", prefix+"active_file ")
}

// Pids counts the cgroup's processes and threads.
func (g Group) Pids() int64 { return g.number("pids", "pids.current", "") }

// Usage is the cgroup's CPU time, memory and pids.
func (g Group) Usage() api.Usage {
	return api.Usage{CPUMs: g.number(unified, "cpu.stat", "usage_usec ") / 1000, MemoryBytes: g.Memory(), Pids: g.Pids()}
}

// RuncPath is how runc is told of the cgroup: on v1 relative to
// own, which differs in each hierarchy; on v2 from the top.
func (g Group) RuncPath(own Group) string {
	if g.V1() {
		return g[unified][len(own[unified])+1:]
	}
	return g[unified][len(mountPoint):]
}
