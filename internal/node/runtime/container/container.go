// Package container isolates boxes with runc: every namespace, a range of host uids of their
// own, and seccomp. Start from Open.
//
// A box's mounts are made in a throwaway namespace, and so exist only in the box's own. The
// host's mount table never grows, and killing a box unmounts it.
package container

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/node/cgroup"
	"github.com/sandlot/sandlot/internal/node/runtime"
)

// Name is the runtime's, as callers choose it.
const Name = "container"

// Runtime keeps a folder for each box under a folder that is emptied when the host boots.
type Runtime struct {
	dir         string
	runc        string
	own, parent cgroup.Group
}

// Open keeps its state in dir, which is in a folder that all installations of the host share,
// and puts boxes beneath parent.
func Open(dir string, parent cgroup.Group) (*Runtime, error) {
	runc, err := exec.LookPath("runc")
	if err != nil {
		return nil, api.Errorf(api.Unsupported, "runc is missing; install it with `apt-get install runc`")
	}
	own, err := cgroup.Own()
	if err != nil {
		return nil, err
	}
	r := &Runtime{dir: dir, runc: runc, own: own, parent: parent}
	r.releaseOrphanedUIDs()
	// A box's root walks to the stage while it starts. It may enter nothing else here.
	return r, errors.Join(os.MkdirAll(r.stage(), 0o711), os.Chmod(dir, 0o711), os.Chmod(filepath.Dir(dir), 0o711),
		os.MkdirAll(r.boxDir(""), 0o700), os.MkdirAll(r.uidsDir(), 0o700))
}

// Purge removes every box that has its state in dir.
func Purge(dir string) error {
	r := &Runtime{dir: dir}
	r.releaseOrphanedUIDs()
	var err error
	for _, name := range r.Names() {
		err = errors.Join(err, r.Remove(name))
	}
	return err
}

func (r *Runtime) stage() string             { return filepath.Join(r.dir, "stage") }
func (r *Runtime) boxDir(name string) string { return filepath.Join(r.dir, "containers", name) }

// state is what a later process needs to adopt or remove a box.
type state struct {
	Cgroup  cgroup.Group `json:"cgroup"`
	RootUID int          `json:"rootUid"`
}

const (
	stateFile  = "state.json"
	pidFile    = "pid"
	socketFile = "guest.sock"
)

func (r *Runtime) readState(name string) (s state, err error) {
	text, err := os.ReadFile(filepath.Join(r.boxDir(name), stateFile))
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	return s, err
}

// Names implements runtime.Runtime.
func (r *Runtime) Names() []string {
	entries, _ := os.ReadDir(r.boxDir(""))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// Adopt implements runtime.Runtime.
func (r *Runtime) Adopt(name string) (runtime.Instance, error) {
	s, err := r.readState(name)
	// The cgroup tells the guest from a stranger that has since been given its pid.
	if pid := r.readPid(name); err == nil && s.Cgroup.Has(pid) {
		return &instance{Group: s.Cgroup, pid: pid, socket: filepath.Join(r.boxDir(name), socketFile)}, nil
	}
	return nil, api.Errorf(api.NotFound, "the container %s is not running", name)
}

func (r *Runtime) readPid(name string) int {
	text, _ := os.ReadFile(filepath.Join(r.boxDir(name), pidFile))
	pid, _ := strconv.Atoi(string(text))
	return pid
}

// Remove implements runtime.Runtime.
func (r *Runtime) Remove(name string) error {
	s, err := r.readState(name)
	if err == nil {
		if err := s.Cgroup.Destroy(); err != nil {
			return err
		}
		r.releaseUIDs(s.RootUID, name)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read the state of container %s: %w", name, err)
	}
	return os.RemoveAll(r.boxDir(name))
}

type instance struct {
	cgroup.Group
	pid    int
	socket string
}

func (i *instance) Connect() (io.ReadWriteCloser, error) { return net.Dial("unix", i.socket) }

// Usage leaves the guest's CPU time out, or asking a box whether it is busy would make it so.
func (i *instance) Usage() api.Usage {
	usage := i.Group.Usage()
	usage.CPUMs = i.Child(cgroup.Delegated + "/commands").Usage().CPUMs
	return usage
}

func (i *instance) NetworkNamespace() string { return fmt.Sprintf("/proc/%d/ns/net", i.pid) }
