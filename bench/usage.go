//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/node/cgroup"
)

// limit is something that the host can run out of.
type limit struct {
	name  string
	total int64
	used  func() int64
}

func hostLimits(s server) ([]limit, error) {
	own, err := cgroup.Own()
	if err != nil {
		return nil, err
	}
	var descriptors unix.Rlimit
	if err := unix.Prlimit(s.Pid(), unix.RLIMIT_NOFILE, nil, &descriptors); err != nil {
		return nil, err
	}
	memoryCeiling, pidsCeiling := own.Ceiling()
	pids := min(pidsCeiling, number(contents("/proc/sys/kernel/pid_max")), number(contents("/proc/sys/kernel/threads-max")))
	disk := freeDisk(s.Data)
	return []limit{
		{"memory", min(meminfo("MemTotal"), memoryCeiling), func() int64 { return meminfo("MemTotal") - meminfo("MemAvailable") }},
		{"free disk", disk, func() int64 { return max(disk-freeDisk(s.Data), 0) }},
		{"pids", pids, func() int64 { return number(after(contents("/proc/loadavg"), "/")) }},
		{"descriptors for the server", int64(descriptors.Cur), func() int64 {
			open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.Pid()))
			return int64(len(open))
		}},
	}, nil
}

func freeDisk(path string) int64 {
	var stat unix.Statfs_t
	_ = unix.Statfs(path, &stat)
	return int64(stat.Bavail) * stat.Bsize
}

// availableMemory is MemAvailable plus the free pages that each CPU keeps to hand. MemAvailable
// leaves those out, and since Linux 6.7 they can be enough to hide hundreds of boxes.
func availableMemory() int64 {
	total := meminfo("MemAvailable")
	for line := range strings.Lines(contents("/proc/zoneinfo")) {
		if pages, ok := strings.CutPrefix(strings.TrimSpace(line), "count:"); ok {
			total += number(pages) * int64(os.Getpagesize())
		}
	}
	return total
}

// steadyMemory gives availableMemory once it has stopped moving: the kernel frees what earlier boxes
// held over some seconds, which would hide the cost of new ones.
func steadyMemory() (available int64, steady bool) {
	const slack, tries = 4 << 20, 8
	now := availableMemory()
	for range tries {
		before := now
		time.Sleep(2 * time.Second)
		if now = availableMemory(); max(now-before, before-now) < slack {
			return now, true
		}
	}
	return now, false
}

// chargedMemory is what the kernel books to the server and its boxes, without cached files. It
// misses some of the kernel's own, but nothing else on the host disturbs it.
func (s server) chargedMemory() int64 {
	total := number(after(contents(fmt.Sprintf("/proc/%d/status", s.Pid())), "RssAnon:")) << 10
	for _, parent := range s.Cgroups() {
		total += parent.Memory() - parent.Cached()
	}
	return total
}

// unflushedBytes is what the boxes have written that is not yet on disk.
func (s server) unflushedBytes() (total int64) {
	for _, parent := range s.Cgroups() {
		dir, prefix := parent[cgroup2], "file_"
		if parent.V1() {
			dir, prefix = parent["memory"], "total_"
		}
		stat := contents(dir + "/memory.stat")
		total += number(after(stat, prefix+"dirty ")) + number(after(stat, prefix+"writeback "))
	}
	return total
}

// cpuTime is all that the server and its boxes have used.
func (s server) cpuTime() (time.Duration, error) {
	var used unix.Timespec
	clock := int32(^s.Pid()<<3 | 2) // as clock_getcpuclockid(3) makes it
	if err := unix.ClockGettime(clock, &used); err != nil {
		return 0, err
	}
	var boxes int64
	for _, parent := range s.Cgroups() {
		boxes += number(after(contents(parent[cgroup2]+"/cpu.stat"), "usage_usec"))
	}
	if boxes == 0 {
		return 0, errors.New("the boxes' cgroup does not account for CPU time")
	}
	return time.Duration(used.Nano()) + time.Duration(boxes)*time.Microsecond, nil
}
