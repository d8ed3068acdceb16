//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/node/cgroup"
	"github.com/sandlot/sandlot/internal/testbed"
)

var background = context.Background()

// server is the real binary, called through the Go client on kept-alive connections.
type server struct{ *testbed.Server }

// serve starts one with the shipped defaults, but for these flags.
func (b *bench) serve(flags ...string) (server, error) {
	s, err := testbed.Start(flags...)
	if err != nil {
		return server{}, err
	}
	b.atEnd(s.Close)
	settleFully() // the warm pool fills
	return server{s}, nil
}

func (s server) pool() string { return filepath.Join(s.Data, "pool") }

// flush writes all that the pool holds in memory to disk.
func (s server) flush() error { return flushFilesystem(s.pool()) }

func flushFilesystem(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Syncfs(int(dir.Fd()))
}

// boxCgroups has one for each box that runs, pooled or claimed.
func (s server) boxCgroups() (all []cgroup.Group) {
	for _, parent := range s.Cgroups() {
		entries, _ := os.ReadDir(parent[cgroup2])
		for _, entry := range entries {
			if entry.IsDir() {
				all = append(all, parent.Child(entry.Name()))
			}
		}
	}
	return all
}

type box struct {
	api.BoxRef
	server server
}

func (s server) box(id string) box { return box{api.BoxRef{ID: id}, s} }

func (s server) start(request api.StartRequest) (box, error) {
	request.Goal = "benchmark"
	started, err := s.Start(background, request)
	if err != nil {
		return box{}, err
	}
	return s.box(started.ID), nil
}

// startToOutput starts a box and has its first command's output.
func (s server) startToOutput(request api.StartRequest) (box, error) {
	x, err := s.start(request)
	if err != nil {
		return x, err
	}
	return x, x.answer()
}

// serveBox gives the one box of a new server.
func (b *bench) serveBox(flags ...string) (box, error) {
	s, err := b.serve(flags...)
	if err != nil {
		return box{}, err
	}
	return s.startToOutput(api.StartRequest{})
}

// output runs a command that must succeed.
func (x box) output(cmd string, args ...string) (string, error) {
	result, err := x.server.Exec(background, api.ExecRequest{
		BoxRef: x.BoxRef, Command: api.Command{Cmd: cmd, Args: args}, WaitSec: api.DefaultTimeout.Seconds(),
	})
	if err != nil {
		return "", err
	}
	if result.ExitCode == nil || *result.ExitCode != 0 {
		return "", fmt.Errorf("%q failed in box %s: %s%s", api.Shorten(cmd, 60), x.ID, result.Stderr, result.Signal)
	}
	return result.Stdout, nil
}

func (x box) run(cmd string, args ...string) error {
	_, err := x.output(cmd, args...)
	return err
}

func (x box) runTrue() error { return x.run("true") }

// answer checks that a command's output comes back.
func (x box) answer() error {
	got, err := x.output("echo ready")
	if err == nil && got != "ready\n" {
		err = fmt.Errorf("box %s answered %q", x.ID, got)
	}
	return err
}

func (x box) stop() error {
	_, err := x.server.Stop(background, api.StopRequest{BoxRef: x.BoxRef, SkipCheck: true})
	return err
}

const fillScript = `
import os, sys
for i in range(int(sys.argv[1])):
    folder = f"data/{i // 100}"
    if i % 100 == 0:
        os.makedirs(folder)
    with open(f"{folder}/{i}", "wb") as file:
        file.write(os.urandom(int(sys.argv[2])))
`

// fill writes files of random bytes under /work/data, 100 to a folder.
func (x box) fill(files, bytesEach int) error {
	return x.run("python3", "-c", fillScript, strconv.Itoa(files), strconv.Itoa(bytesEach))
}

// timeSnapshot times a named snapshot, and then deletes it.
func (x box) timeSnapshot() (time.Duration, error) {
	began := time.Now()
	taken, err := x.server.CreateSnapshot(background, api.CreateSnapshotRequest{BoxRef: x.BoxRef})
	took := time.Since(began)
	if err != nil {
		return 0, err
	}
	_, err = x.server.DeleteSnapshot(background, api.SnapshotRef{Snapshot: taken.Snapshot})
	return took, errors.Join(err, x.server.flush())
}
