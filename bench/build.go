//go:build linux

package main

import (
	"errors"
	"runtime"
	"time"

	"github.com/sandlot/sandlot/api"
)

const goBuild = `export GOCACHE=/work/cache GOPROXY=off GOTOOLCHAIN=local GOFLAGS= CGO_ENABLED=0
go build -o gofmt cmd/gofmt`

// measureBuild builds gofmt, with the part of the standard library that it needs, from an empty
// build cache. The host's side is the image's own Go in a chroot, writing to the host's filesystem.
// Both have read the toolchain before, and the box may use every core, as the host does.
func measureBuild(b *bench) error {
	host, err := b.hostImage()
	if err != nil {
		return err
	}
	s, err := b.serve()
	if err != nil {
		return err
	}
	x, err := s.start(api.StartRequest{CPUs: float64(runtime.NumCPU())})
	if err != nil {
		return err
	}
	build := func(name string, in shell) *trial {
		return timing(name, func() (time.Duration, error) {
			_, err := in(`rm -rf cache gofmt && cat "$(go env GOTOOLDIR)"/* >/dev/null && go list -deps cmd/gofmt >/dev/null`)
			if err := errors.Join(err, s.flush()); err != nil {
				return 0, err
			}
			settleFully()
			return timed(func() error {
				_, err := in(goBuild)
				return err
			})
		})
	}
	ours, theirs := build("a Go build in a box", x.output), build("on the host", host.output)
	if err := interleave(b.scaled(3), func() {}, ours, theirs); err != nil {
		return err
	}
	compare(ours, theirs, ratioAtMost(1.1))
	return nil
}
