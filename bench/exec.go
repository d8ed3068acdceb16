//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/sandlot/sandlot/api"
)

// A command takes about a millisecond, so it can have enough runs for a steady p99.
const commandRuns = 1000

// measureExec times `true` through the API, from request to reply, against the host's
// `bash -c true` with a small environment and no pipes.
func measureExec(b *bench) error {
	x, err := b.serveBox()
	if err != nil {
		return err
	}
	bash, err := exec.LookPath("bash")
	if err != nil {
		return err
	}
	ours := timingAll("`true` through the API", x.runTrue)
	host := timingAll("`bash -c true`", func() error {
		cmd := exec.Command(bash, "-c", "true")
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "SHELL=" + bash, "HOME=" + b.dir}
		return cmd.Run()
	})
	settleFully()
	if err := interleave(b.scaled(commandRuns), breathe, ours, host); err != nil {
		return err
	}
	compare(ours, host, ratioAtMost(3))
	return nil
}

// measureWake freezes a box through the API, lets the host settle, and times one `true`.
func measureWake(b *bench) error {
	runc, err := b.runcRun()
	if err != nil {
		return err
	}
	x, err := b.serveBox()
	if err != nil {
		return err
	}
	wake := timing("wake and run `true`", func() (time.Duration, error) {
		frozen, err := x.server.Freeze(background, x.BoxRef)
		if err != nil {
			return 0, err
		}
		if frozen.Status != api.Frozen {
			return 0, fmt.Errorf("the box is %s after a freeze", frozen.Status)
		}
		settle()
		return timed(x.runTrue)
	})
	if err := interleave(b.runs, settle, wake, runc); err != nil {
		return err
	}
	compare(wake, runc, ratioAtMost(0.25))
	return nil
}
