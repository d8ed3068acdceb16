package container

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/atomicfile"
	"github.com/sandlot/sandlot/internal/node/cgroup"
	"github.com/sandlot/sandlot/internal/node/runtime"
)

const startTimeout = time.Minute

// Start implements runtime.Runtime.
func (r *Runtime) Start(ctx context.Context, spec runtime.Spec) (runtime.Instance, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := os.Mkdir(r.boxDir(spec.Name), 0o700); err != nil {
		return nil, err
	}
	started, err := r.start(ctx, spec)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the container: %w", err), r.Remove(spec.Name))
	}
	return started, nil
}

func (r *Runtime) start(ctx context.Context, spec runtime.Spec) (*instance, error) {
	dir := r.boxDir(spec.Name)
	rootUID, err := r.claimUIDs(spec.Name)
	if err != nil {
		return nil, err
	}
	s := state{Cgroup: r.parent.Child(spec.Name), RootUID: rootUID}
	record, _ := json.Marshal(s)
	if err := atomicfile.Write(filepath.Join(dir, stateFile), record, 0o600); err != nil {
		r.releaseUIDs(rootUID, spec.Name)
		return nil, err
	}
	if err := errors.Join(s.Cgroup.CreateBox(spec.Caps, rootUID), prepareUpper(spec.Upper)); err != nil {
		return nil, err
	}
	listener, err := listen(filepath.Join(dir, socketFile))
	if err != nil {
		return nil, err
	}
	cgroupFiles, err := s.Cgroup.GuestFiles()
	inherited := append([]*os.File{listener}, cgroupFiles...)
	defer func() {
		for _, file := range inherited {
			file.Close()
		}
	}()
	if err != nil {
		return nil, err
	}
	complaints, complain, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer complaints.Close()

	err = onThrowawayThread(func() error { return r.run(ctx, spec, s, inherited, complain) })
	complain.Close()
	started := &instance{Group: s.Cgroup, pid: r.readPid(spec.Name), socket: filepath.Join(dir, socketFile)}
	if err == nil {
		err = errors.Join(s.Cgroup.MakeWay(started.pid), s.Cgroup.SetCaps(spec.Caps))
	}
	// The guest closes its standard error when it is ready, and writes to it only to fail.
	deadline, _ := ctx.Deadline()
	if err != nil {
		deadline = time.Now().Add(100 * time.Millisecond)
	}
	_ = complaints.SetReadDeadline(deadline)
	said, readErr := io.ReadAll(io.LimitReader(complaints, 4096))
	if err != nil && len(said) > 0 || strings.Contains(string(said), "sandlot-guest:") {
		return nil, errors.Join(errors.New(strings.TrimSpace(string(said))), err)
	} else if err != nil {
		return nil, err
	}
	return started, readErr
}

// listen makes the guest's socket. The node connects at once, and waits in its backlog,
// where each server that adopts a frozen box leaves one more connection.
func listen(path string) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrUnix{Name: path}), unix.Listen(fd, unix.SOMAXCONN)); err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("listen on %s: %w", path, err)
	}
	return os.NewFile(uintptr(fd), path), nil
}

// onThrowawayThread lets do change its thread for good.
func onThrowawayThread(do func() error) error {
	result := make(chan error, 1)
	go func() {
		goruntime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			result <- do()
			return
		}
		// The main thread cannot end, and speaks for the process in /proc. While it is held here,
		// the next goroutine must get another.
		defer goruntime.UnlockOSThread()
		result <- onThrowawayThread(do)
	}()
	return <-result
}

func (r *Runtime) run(ctx context.Context, spec runtime.Spec, s state, inherited []*os.File, stderr *os.File) error {
	if err := errors.Join(unix.Unshare(unix.CLONE_NEWNS), actAs(s.RootUID)); err != nil {
		return fmt.Errorf("make a mount namespace: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mount namespace private: %w", err)
	}
	unix.Umask(0o022)
	userNS, err := newUserNamespace(s.RootUID)
	if err != nil {
		return err
	}
	defer userNS.Close()
	root, err := mountRoot(r.stage(), spec, userNS)
	if err := errors.Join(err, actAs(0)); err != nil {
		return err
	}
	dir := r.boxDir(spec.Name)
	config, _ := json.Marshal(ociSpec(spec, placement{
		root: root, rootUID: s.RootUID, cgroupV1: s.Cgroup.V1(),
		userNS: fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), userNS.Fd()),
		cgroup: s.Cgroup.Child(cgroup.Delegated).RuncPath(r.own),
	}))
	if err := os.WriteFile(filepath.Join(dir, "config.json"), config, 0o600); err != nil {
		return err
	}
	runc := exec.CommandContext(ctx, r.runc, "--root", filepath.Join(dir, "runc"), "run", "--detach", "--no-new-keyring",
		"--preserve-fds", strconv.Itoa(len(inherited)), "--pid-file", filepath.Join(dir, pidFile), "--bundle", dir, spec.Name)
	runc.Dir, runc.Env = "/", []string{"GOGC=off"}
	runc.Stderr, runc.ExtraFiles = stderr, inherited
	// A start that outlived a killed server would race with the next server's clean-up.
	runc.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	return runc.Run()
}
