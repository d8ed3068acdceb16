//go:build linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/sandlot/sandlot/internal/testbed"
)

const enterImage = `
mount -t overlay -o "ro,lowerdir=$1" overlay root
mount --bind work root/work
mount --bind tmp root/tmp
mount -t proc proc root/proc
mount -t tmpfs tmpfs root/dev
mknod -m 666 root/dev/null c 1 3
shift
exec chroot root bash -c 'cd /work && exec bash -c "$@"' bash "$@"`

// hostImage runs the image's own programs with no box, so that a baseline has the same ones: in a
// chroot, on the benchmark's network, with /work and /tmp on the host's filesystem.
type hostImage struct {
	dir, lowers string
	env         []string
}

func (b *bench) hostImage() (hostImage, error) {
	built, err := testbed.Image()
	layers := slices.Clone(built.Layers)
	slices.Reverse(layers)
	h := hostImage{b.dir + "/image", strings.Join(layers, ":"), append(slices.Clone(built.Env), "HOME=/tmp")}
	for _, name := range []string{"/root", "/work", "/tmp"} {
		err = errors.Join(err, os.MkdirAll(h.dir+name, 0o755))
	}
	return h, err
}

// command is a bash script with its arguments, as in a box.
func (h hostImage) command(script string, args ...string) *exec.Cmd {
	cmd := exec.Command("sh", append([]string{"-ec", enterImage, "sh", h.lowers, script, "bash"}, args...)...)
	cmd.Dir, cmd.Env = h.dir, h.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	return cmd
}

func (h hostImage) output(script string, args ...string) (string, error) {
	return output(h.command(script, args...))
}

// shell runs a script in a box or on the host, and gives its output.
type shell func(script string, args ...string) (string, error)
