package process

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// cgroups gives each command a cgroup, which is how its descendants are found wherever they go.
type cgroups struct {
	parent   int      // a descriptor, which still works if the box unmounts the tree
	oomKills *os.File // has a line "oom_kill N"

	mu    sync.Mutex
	made  int
	spare []*cgroup // making and removing one takes a lock of the whole host
}

type cgroup struct {
	name   string
	fd     int
	killed bool
}

func openCgroups(path string, oomKills *os.File) (*cgroups, error) {
	parent, err := unix.Open(path, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if oomKills == nil {
		if oomKills, err = os.Open(path + "/memory.events"); err != nil {
			return nil, err
		}
	}
	return &cgroups{parent: parent, oomKills: oomKills}, nil
}

func (c *cgroups) take() (*cgroup, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.spare) - 1; last >= 0 {
		group := c.spare[last]
		c.spare = c.spare[:last]
		return group, nil
	}
	c.made++
	name := strconv.Itoa(c.made)
	if err := unix.Mkdirat(c.parent, name, 0o755); err != nil {
		return nil, err
	}
	fd, err := unix.Openat(c.parent, name, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return &cgroup{name: name, fd: fd}, err
}

// release takes back a cgroup that has no process.
func (c *cgroups) release(group *cgroup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	const maxSpare = 2
	// Some kernels kill what is born into a cgroup that was once killed.
	if !group.killed && len(c.spare) < maxSpare {
		c.spare = append(c.spare, group)
		return
	}
	unix.Close(group.fd)
	go func() { // the last process may still be on its way out
		for try := 0; try < 100 && errors.Is(unix.Unlinkat(c.parent, group.name, unix.AT_REMOVEDIR), unix.EBUSY); try++ {
			time.Sleep(50 * time.Millisecond)
		}
	}()
}

func (c *cgroups) oomCount() int {
	var text [512]byte
	n, _ := c.oomKills.ReadAt(text[:], 0)
	_, rest, _ := bytes.Cut(text[:n], []byte("oom_kill "))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	count, _ := strconv.Atoi(string(line))
	return count
}

func (g *cgroup) pids() []int {
	fd, err := unix.Openat(g.fd, "cgroup.procs", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var text []byte
	for chunk := make([]byte, 512); ; {
		n, _ := unix.Read(fd, chunk)
		if n <= 0 {
			break
		}
		text = append(text, chunk[:n]...)
	}
	var pids []int
	for field := range bytes.FieldsSeq(text) {
		if pid, _ := strconv.Atoi(string(field)); pid > 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (g *cgroup) signal(signal syscall.Signal) {
	if signal != syscall.SIGKILL {
		for _, pid := range g.pids() {
			_ = syscall.Kill(pid, signal)
		}
		return
	}
	g.killed = true
	if fd, err := unix.Openat(g.fd, "cgroup.kill", unix.O_WRONLY|unix.O_CLOEXEC, 0); err == nil {
		_, _ = unix.Write(fd, []byte("1"))
		unix.Close(fd)
	}
}
