//go:build linux

package main

import (
	"bufio"
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sandlot/sandlot/api"
)

//go:embed dockerd.sh
var dockerdScript string

const (
	dockerClient = "/usr/bin/docker" // the package's, whatever else is on PATH
	dockerImage  = "bench-busybox"

	// The cgroup namespace is made after the move, to have the new cgroups as its root.
	joinCgroups = `script=$1 dir=$2; shift 2; for group; do echo 0 >"$group/cgroup.procs"; done
exec unshare --cgroup sh -c "$script" dockerd.sh "$dir"`
)

// docker is a daemon of the benchmark's own, with its default bridge network and storage driver.
type docker struct {
	dir    string
	absent error // why it cannot run here
}

// startDocker never fails the figure, which still has our side to show.
func (b *bench) startDocker() docker {
	d := docker{dir: filepath.Join(b.dir, "docker")}
	if d.absent = d.start(b); d.absent != nil {
		log := strings.Split(strings.TrimSpace(contents(d.dir+".log")), "\n")
		note("Docker cannot run here: %s. %s", strings.Join(strings.Fields(d.absent.Error()), " "), api.Shorten(log[len(log)-1], 500))
	}
	return d
}

func (d docker) start(b *bench) error {
	if err := busyboxRoot(d.dir + "/rootfs"); err != nil {
		return err
	}
	cgroups := slices.Collect(maps.Values(b.scratch.cgroups.Child("docker")))
	daemon := exec.Command("sh", append([]string{"-ec", joinCgroups, "sh", dockerdScript, d.dir}, cgroups...)...)
	daemon.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	daemon.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID}
	exited, err := b.daemon("docker", daemon)
	if err != nil {
		return err
	}
	var about string
	for deadline := time.Now().Add(time.Minute); ; {
		if about, err = output(d.command("version", "--format", "{{.Server.Version}}")); err == nil {
			break
		} else if time.Now().After(deadline) {
			return err
		}
		select {
		case <-exited:
			return errors.New("its daemon exited")
		case <-time.After(200 * time.Millisecond):
		}
	}
	archive := d.dir + "/rootfs.tar"
	if err := execute(exec.Command("tar", "-C", d.dir+"/rootfs", "-cf", archive, ".")); err != nil {
		return err
	}
	if err := errors.Join(execute(d.command("import", archive, dockerImage)), d.runTrue()); err != nil {
		return err
	}
	driver, err := output(d.command("info", "--format", "{{.Driver}}"))
	note("Docker is %s, on %s, with its default bridge network.", strings.TrimSpace(about), strings.TrimSpace(driver))
	return err
}

func (d docker) command(args ...string) *exec.Cmd {
	cmd := exec.Command(dockerClient, args...)
	cmd.Env = []string{"DOCKER_HOST=unix://" + d.dir + "/socket", "HOME=" + d.dir, "PATH=" + os.Getenv("PATH")}
	return cmd
}

func (d docker) runTrue() error {
	return execute(d.command("run", "--rm", "--pull=never", dockerImage, "true"))
}

// startToOutput has a container's first output. The container stays until stop, as a box does.
func (d docker) startToOutput() (stop func() error, err error) {
	cmd := d.command("run", "--rm", "--pull=never", "--interactive", dockerImage, "sh", "-c", "echo ready; read -r _; true")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	var stdin io.Closer
	var stdout io.Reader
	if stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if stdout, err = cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	stop = func() error { return errors.Join(stdin.Close(), cmd.Wait()) }
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		_ = stop()
		return nil, fmt.Errorf("a container answered %q: %s", line, stderr.String())
	}
	return stop, nil
}
