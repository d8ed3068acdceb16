//go:build linux

package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/node/cgroup"
)

const (
	scratchVar  = "SANDLOT_BENCH_SCRATCH"
	janitorName = "bench-janitor"
	cgroup2     = "" // its key in a cgroup.Group
)

// scratch is the folder and the cgroup that hold all the baselines. A janitor removes both when
// the benchmark ends, however it ends. Baselines mount only in namespaces of their own, so no
// mount is ever beneath the folder for whoever removes it.
type scratch struct {
	dir     string
	cgroups cgroup.Group
}

func scratchAt(dir string) (scratch, error) {
	own, err := cgroup.Own()
	return scratch{dir, own.Child(filepath.Base(dir))}, err
}

// openScratch makes it, or inside the namespaces finds the one that was made outside.
func openScratch() (scratch, error) {
	if dir := os.Getenv(scratchVar); dir != "" {
		return scratchAt(dir)
	}
	cgroup.EnterOwnScope()
	dir, err := os.MkdirTemp("/var/tmp", "sandlot-bench-")
	if err != nil {
		return scratch{}, err
	}
	const noMemoryCap, noPidsCap = 1 << 50, 1 << 22
	cgroups, err := cgroup.Open(filepath.Base(dir), noMemoryCap, noPidsCap)
	s := scratch{dir, cgroups}
	if err = errors.Join(err, os.Setenv(scratchVar, dir)); err == nil {
		err = errors.Join(makeCgroup(cgroups), startJanitor())
	}
	if err != nil {
		err = errors.Join(err, s.remove())
	}
	return s, err
}

// makeCgroup makes it in every hierarchy, since runc and Docker use them all.
func makeCgroup(group cgroup.Group) (err error) {
	for _, dir := range group {
		err = errors.Join(err, os.MkdirAll(dir, 0o755))
	}
	if dir, ok := group["cpuset"]; ok { // on cgroup v1 it starts with no CPU
		for _, name := range []string{"/cpuset.cpus", "/cpuset.mems"} {
			err = errors.Join(err, os.WriteFile(dir+name, []byte(contents(filepath.Dir(dir)+name)), 0))
		}
	}
	return err
}

func startJanitor() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var lifeline [2]int // the writing end stays open until this process dies
	if err := unix.Pipe2(lifeline[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	input := os.NewFile(uintptr(lifeline[0]), "lifeline")
	defer input.Close()
	janitor := exec.Cmd{Path: self, Args: []string{janitorName}, Stdin: input, Stderr: os.Stderr, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	return janitor.Start()
}

func beJanitor() error {
	dir := os.Getenv(scratchVar)
	if dir == "" {
		return errors.New(scratchVar + " is not set")
	}
	s, err := scratchAt(dir)
	if err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	return await(30*time.Second, s.remove) // a run of runc may still be ending
}

// state is where runc keeps its own: in /run, as it does by default, which is usually a tmpfs.
func (s scratch) state() string { return filepath.Join("/run", filepath.Base(s.dir)) }

func (s scratch) remove() error {
	return errors.Join(s.cgroups.Destroy(), os.RemoveAll(s.state()), os.RemoveAll(s.dir))
}

// daemon runs a program until the figure ends, in the named cgroup of the scratch. Its output
// goes to NAME.log in the figure's folder.
func (b *bench) daemon(name string, cmd *exec.Cmd) (exited <-chan struct{}, err error) {
	group := b.scratch.cgroups.Child(name)
	if err := makeCgroup(group); err != nil {
		return nil, err
	}
	home, err := os.Open(group[cgroup2])
	if err != nil {
		return nil, err
	}
	defer home.Close()
	log, err := os.Create(filepath.Join(b.dir, name+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(home.Fd())
	cmd.Stdout, cmd.Stderr = log, log
	b.atEnd(group.Destroy)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(done)
	}()
	return done, nil
}
