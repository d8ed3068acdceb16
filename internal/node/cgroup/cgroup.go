// Package cgroup caps, freezes and kills boxes, on cgroup v2 and on hybrid hosts. Start from Open.
//
//	sandlot-ID/        one cap for all boxes, which leaves the host a reserve
//	  NAME/            a box's caps, with headroom for its guest; the box cannot write it
//	    box/           the root of the box's cgroup namespace, delegated to it
//	      guest/       its first process (on cgroup v2)
//	      commands/    the commands' caps
//
// The cgroup2 tree, which hybrid hosts have too, freezes and kills. v1 only sets limits.
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// unified is the key of the cgroup2 tree.
const unified = ""

// Group is one cgroup's folder in each hierarchy, by controller.
type Group map[string]string

// V1 reports whether limits are set through cgroup v1.
func (g Group) V1() bool { return g["memory"] != "" }

// Child names a cgroup beneath g.
func (g Group) Child(name string) Group {
	child := make(Group, len(g))
	for controller, dir := range g {
		child[controller] = dir + "/" + name
	}
	return child
}

func (g Group) file(controller, name string) string {
	if dir, ok := g[controller]; ok {
		return dir + "/" + name
	}
	return g[unified] + "/" + name
}

func (g Group) write(controller, name string, value any) error {
	path := g.file(controller, name)
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		// A memory limit's write gives up at any pending signal, such as the one by which Go preempts.
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Write(fd, fmt.Append(nil, value))
		}
		unix.Close(fd)
	}
	if err != nil {
		return fmt.Errorf("write %v to %s: %w", value, path, err)
	}
	return nil
}

// number reads a file that is one number or, with a key, has lines "key number".
func (g Group) number(controller, name, key string) int64 {
	text, _ := os.ReadFile(g.file(controller, name))
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			value, _ := strconv.ParseInt(strings.TrimSpace(rest), 10, 64)
			return value
		}
	}
	return 0
}

// create makes the cgroup in the cgroup2 tree and for the named v1 controllers.
func (g Group) create(controllers ...string) error {
	for _, controller := range append(controllers, unified) {
		if dir, ok := g[controller]; ok {
			if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}

// Freeze stops every process, and waits for that a short while: one that is deep in the kernel
// stops as it comes out.
func (g Group) Freeze() error {
	if err := g.write(unified, "cgroup.freeze", 1); err != nil {
		return err
	}
	await(2*time.Second, func() bool { return g.number(unified, "cgroup.events", "frozen ") == 1 })
	return nil
}

// Thaw undoes Freeze.
func (g Group) Thaw() error { return g.write(unified, "cgroup.freeze", 0) }

// Has reports whether the process is in the cgroup or beneath it.
func (g Group) Has(pid int) bool {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	return g.isIn(string(text))
}

// isIn takes the text of /proc/PID/cgroup. Only the first mention of the boxes' parent counts, since a box names what is beneath its own cgroup.
func (g Group) isIn(membership string) bool {
	dir := g[unified]
	for line := range strings.Lines(membership) {
		if path, ok := strings.CutPrefix(line, "0::"); ok {
			_, box, _ := strings.Cut(path, "/"+filepath.Base(filepath.Dir(dir))+"/")
			return strings.HasPrefix(box, filepath.Base(dir)+"/")
		}
	}
	return false
}

// Destroy kills every process beneath the cgroup and removes it. It is repeatable.
func (g Group) Destroy() error {
	_ = g.Thaw()
	if err := g.write(unified, "cgroup.kill", 1); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	await(time.Minute, func() bool { return g.number(unified, "cgroup.events", "populated ") == 0 })
	var err error
	for _, dir := range g {
		if !await(5*time.Second, func() bool { err = removeTree(dir); return err == nil }) {
			return fmt.Errorf("a process of the box will not die: %w", err)
		}
	}
	return nil
}

func removeTree(dir string) error { return removeTreeAt(unix.AT_FDCWD, dir) }

// removeTreeAt goes by descriptors: a box names its own cgroups, and one name can be as long as a whole path may be.
func removeTreeAt(parent int, name string) error {
	remove := func() error {
		if err := unix.Unlinkat(parent, name, unix.AT_REMOVEDIR); err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("remove the cgroup %.200q: %w", name, err)
		}
		return nil
	}
	if remove() == nil {
		return nil
	}
	if fd, err := unix.Openat(parent, name, unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
		dir := os.NewFile(uintptr(fd), name)
		defer dir.Close()
		entries, _ := dir.ReadDir(-1)
		for _, entry := range entries {
			if entry.IsDir() {
				if err := removeTreeAt(fd, entry.Name()); err != nil {
					return err
				}
			}
		}
	}
	return remove()
}

func await(limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := 100 * time.Microsecond; !done(); pause = min(pause*3/2, 20*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
