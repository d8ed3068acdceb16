package cgroup

import (
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/sandlot/sandlot/api"
)

const (
	controllersV2 = "+cpu +memory +pids"
	serverLeaf    = "sandlot-server"
)

// Own finds this process's cgroups, and checks that they can cap a box.
func Own() (Group, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}
	own := locate(string(membership), string(mounts))
	if own[unified] == "" {
		return nil, api.Errorf(api.Unsupported, "this host has no cgroup2 tree; boot it with systemd.unified_cgroup_hierarchy=1")
	}
	if filepath.Base(own[unified]) == serverLeaf {
		own[unified] = filepath.Dir(own[unified])
	}
	v2, _ := os.ReadFile(own.file(unified, "cgroup.controllers"))
	for _, controller := range []string{"cpu", "memory", "pids"} {
		if own.V1() && own[controller] == "" || !own.V1() && !slices.Contains(strings.Fields(string(v2)), controller) {
			return own, api.Errorf(api.Unsupported, "the %s cgroup controller is not available to this process; "+
				"run it under `systemd-run --scope -p Delegate=yes`, or in a service with Delegate=yes", controller)
		}
	}
	return own, nil
}

// locate joins the text of /proc/self/cgroup with that of /proc/self/mountinfo.
func locate(membership, mounts string) Group {
	paths := map[string]string{}
	for line := range strings.Lines(membership) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			for controller := range strings.SplitSeq(fields[1], ",") {
				paths[controller] = fields[2]
			}
		}
	}
	own := Group{}
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		mount, kind := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(kind) < 3 || kind[0] != "cgroup" && kind[0] != "cgroup2" {
			continue
		}
		controllers := []string{unified}
		if kind[0] == "cgroup" {
			controllers = strings.Split(kind[2], ",")
		}
		for _, controller := range controllers {
			path, member := paths[controller]
			inside, err := filepath.Rel(mount[3], path)
			if member && err == nil && filepath.IsLocal(inside) && own[controller] == "" {
				own[controller] = filepath.Join(mount[4], inside)
			}
		}
	}
	return own
}

func (g Group) isRoot() bool {
	_, err := os.Stat(g.file(unified, "cgroup.type")) // every cgroup has it but the root
	return err != nil
}

// EnterOwnScope runs this program again in a systemd scope, where it shares its cgroup2 cgroup
// with other processes, as it does when started from a shell: such a cgroup cannot cap its
// children. It returns when there is no need or no way.
func EnterOwnScope() {
	const marker = "SANDLOT_IN_SCOPE"
	own, err := Own()
	if own == nil || own.V1() || own.isRoot() || os.Getenv(marker) != "" {
		os.Unsetenv(marker)
		return
	}
	members, _ := os.ReadFile(own.file(unified, "cgroup.procs"))
	if err == nil && len(strings.Fields(string(members))) <= 1 {
		return
	}
	run, lookErr := exec.LookPath("systemd-run")
	self, selfErr := os.Executable()
	if _, bootedErr := os.Stat("/run/systemd/system"); errors.Join(lookErr, selfErr, bootedErr) == nil {
		argv := []string{run, "--scope", "--quiet", "--collect", "--property=Delegate=yes", "--property=OOMPolicy=continue", "--", self}
		if exec.Command(run, "--scope", "--quiet", "--property=OOMPolicy=continue", "true").Run() != nil {
			argv = slices.Delete(argv, 5, 6) // before systemd 253, scopes have no such policy and need none
		}
		_ = syscall.Exec(run, append(argv, os.Args[1:]...), append(os.Environ(), marker+"=1"))
	}
}

// Open makes the parent of an installation's boxes beneath this process's own cgroup, and caps it.
func Open(name string, memoryBytes int64, pids int) (Group, error) {
	own, err := Own()
	if err != nil {
		return nil, err
	}
	if !own.V1() {
		if err := own.yield(); err != nil {
			return nil, api.Errorf(api.Unsupported, "other processes share this process's cgroup, so it cannot cap boxes (%w); "+
				"run it under `systemd-run --scope -p Delegate=yes`, or as the only process of a service or container", err)
		}
	}
	parent := own.Child(name)
	if err := parent.create(limited...); err != nil {
		return nil, err
	}
	return parent, errors.Join(parent.enableChildren(), parent.limitMemory(memoryBytes), parent.write("pids", "pids.max", pids))
}

// yield moves this process to a leaf, since a cgroup with processes cannot cap its children.
func (g Group) yield() error {
	if !g.isRoot() {
		leaf := g.Child(serverLeaf)
		if err := errors.Join(leaf.create(), leaf.write(unified, "cgroup.procs", os.Getpid())); err != nil {
			return err
		}
	}
	return g.enableChildren()
}

func (g Group) enableChildren() error {
	if g.V1() {
		return nil
	}
	return g.write(unified, "cgroup.subtree_control", controllersV2)
}

// Ceiling gives the tightest limits on memory and pids of the cgroup and those above it.
func (g Group) Ceiling() (memoryBytes, pids int64) {
	memoryFile := "memory.max"
	if g.V1() {
		memoryFile = "memory.limit_in_bytes"
	}
	return lowest(g.file("memory", memoryFile)), lowest(g.file("pids", "pids.max"))
}

func lowest(path string) int64 {
	least, name := int64(math.MaxInt64), filepath.Base(path)
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			least = min(least, limit)
		}
	}
	return least
}
