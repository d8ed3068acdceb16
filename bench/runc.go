//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// busyboxRoot makes a root filesystem of the host's static busybox.
func busyboxRoot(root string) error {
	path, err := exec.LookPath("busybox")
	if err != nil {
		return fmt.Errorf("%w; install busybox-static", err)
	}
	program, err := os.ReadFile(path)
	bin := filepath.Join(root, "bin")
	return errors.Join(err, os.MkdirAll(bin, 0o755), os.WriteFile(bin+"/busybox", program, 0o755),
		os.Symlink("busybox", bin+"/true"), os.Symlink("busybox", bin+"/sh"))
}

// runcRun times `runc run` of busybox `true`, from its launch to its exit. The bundle is what
// `runc spec` writes, with no terminal, and with its cgroups beneath the benchmark's.
func (b *bench) runcRun() (*trial, error) {
	bundle := filepath.Join(b.dir, "bundle")
	if err := busyboxRoot(bundle + "/rootfs"); err != nil {
		return nil, err
	}
	if err := execute(exec.Command("runc", "spec", "--bundle", bundle)); err != nil {
		return nil, err
	}
	var spec specs.Spec
	if err := json.Unmarshal([]byte(contents(bundle+"/config.json")), &spec); err != nil {
		return nil, err
	}
	spec.Process.Terminal, spec.Process.Args = false, []string{"true"}
	spec.Linux.CgroupsPath = filepath.Base(b.scratch.dir) + "/runc" // relative, so beneath our own
	config, err := json.Marshal(spec)
	return timingAll("`runc run`", func() error {
		return execute(exec.Command("runc", "--root", b.scratch.state(), "run", "--bundle", bundle, "baseline"))
	}), errors.Join(err, os.WriteFile(bundle+"/config.json", config, 0o644))
}
