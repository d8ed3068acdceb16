package cgroup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
)

// Under systemd on cgroup v2, boxes are not beneath the server's own cgroup. A login shell's
// cannot cap its children, since it has processes. A service's can, but then systemd before 254
// cannot start a process in it again, so a restart fails while any box lives. And a fresh scope
// for each start would give each its own cap for all boxes. So a host has one scope for boxes.
const (
	mountPoint = "/sys/fs/cgroup"
	sliceName  = "sandlot.slice"
	scopeName  = "sandlot-boxes.scope"
)

var scope = Group{unified: mountPoint + "/" + sliceName + "/" + scopeName}

func (g Group) needsScope() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil && !g.V1()
}

// EnterOwnScope starts the boxes' scope early, where the host needs one, so that Ceiling sees
// the limits of its slice. Open reports a failure.
func EnterOwnScope() {
	if own, err := Own(); err == nil && own.needsScope() {
		_, _ = holdScope()
	}
}

// holdScope keeps a process in the scope until this one ends, since systemd removes an empty scope.
var holdScope = sync.OnceValues(func() (*holder, error) {
	lock, err := os.Open(mountPoint) // servers that start together take turns
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return nil, err
	}
	if scopeIsActive() {
		if h, err := hold("cat"); err == nil {
			if scopeIsActive() { // its last process may have been leaving
				return h, nil
			}
			h.release()
		}
	}
	_ = exec.Command("systemctl", "reset-failed", scopeName).Run()
	_ = removeTree(scope[unified])
	run := []string{"systemd-run", "--scope", "--quiet", "--collect", "--unit", scopeName, "--slice", sliceName,
		"--description", "Sandlot's boxes", "-p", "Delegate=yes", "-p", "TasksMax=infinity",
		"-p", "TimeoutStopSec=5"} // a guest ignores SIGTERM, and would hold up the host's shutdown
	// One box that runs out of memory must not stop them all. A systemd that refuses this never would.
	h, err := hold(slices.Concat(run, []string{"-p", "OOMPolicy=continue", "cat"})...)
	if err != nil {
		h, err = hold(append(run, "cat")...)
	}
	return h, err
})

func scopeIsActive() bool {
	return exec.Command("systemctl", "is-active", "--quiet", scopeName).Run() == nil
}

// holder is a cat, which ends when its input closes.
type holder struct {
	cmd   *exec.Cmd
	input io.WriteCloser
}

// hold runs a command that becomes cat, and moves it to a leaf of the scope.
func hold(argv ...string) (*holder, error) {
	var complaints bytes.Buffer
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = "/", &complaints, &syscall.SysProcAttr{Setsid: true}
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		return nil, err
	}
	h := &holder{cmd, input}
	echo := []byte{'\n'} // which shows that systemd-run is done
	_, _ = input.Write(echo)
	_, err := output.Read(echo)
	if err == nil {
		err = scope.moveToLeaf(cmd.Process.Pid)
	}
	if err != nil {
		h.release()
		return nil, fmt.Errorf("%s: %w: %s", argv[0], err, bytes.TrimSpace(complaints.Bytes()))
	}
	return h, nil
}

func (h *holder) release() {
	h.input.Close()
	_ = h.cmd.Wait()
}
