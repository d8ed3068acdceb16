//go:build linux

package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
)

const dataFileBytes = 20_000

// measureSnapshot times a named snapshot of a box's whole filesystem. Outside the timing, it is
// deleted and the pool is flushed.
func measureSnapshot(b *bench) error { return b.atBothSizes("snapshot", 1, box.timeSnapshot) }

// measureFork times a fork into one box and `echo ready` in that box. Outside the timing, the
// fork is checked for the data and stopped, and the pool is flushed.
func measureFork(b *bench) error {
	return b.atBothSizes("fork to first output", 3, func(x box) (time.Duration, error) {
		began := time.Now()
		forked, err := x.server.Fork(background, api.ForkRequest{BoxRef: x.BoxRef})
		if err != nil {
			return 0, err
		}
		fork := x.server.box(forked.Boxes[0].ID)
		err = fork.answer()
		took := time.Since(began)
		return took, errors.Join(err, fork.run("test -s data/0/0"), fork.stop(), x.server.flush())
	})
}

// atBothSizes measures on two boxes whose /work holds flushed, random data: 1 MB in 50 files, and
// 1 GB in 50,000.
func (b *bench) atBothSizes(name string, timesRunc float64, once func(box) (time.Duration, error)) error {
	runc, err := b.runcRun()
	if err != nil {
		return err
	}
	s, err := b.serve()
	if err != nil {
		return err
	}
	filled := func(size string, files int) (*trial, error) {
		x, err := s.start(api.StartRequest{})
		if err != nil {
			return nil, err
		}
		return timing(name+", "+size, func() (time.Duration, error) { return once(x) }), x.fill(files, dataFileBytes)
	}
	small, smallErr := filled("1 MB", 50)
	large, largeErr := filled("1 GB in 50,000 files", 50_000)
	if err := errors.Join(smallErr, largeErr, s.flush()); err != nil {
		return err
	}
	settleFully()
	if err := interleave(b.runs, settle, small, large, runc); err != nil {
		return err
	}
	compare(small, runc, ratioAtMost(timesRunc))
	compare(large, runc, ratioAtMost(timesRunc))
	small.name = "with 1 MB"
	compare(large, small, ratioAtMost(1.5))
	return nil
}

// measureSteps times 100 commands in a new box, each sent as the last one's reply arrives, and
// each writing a new file of 4 KB.
func measureSteps(b *bench) error {
	const steps = 100
	return b.withAndWithoutAutoSnapshots(fmt.Sprintf("%d writing steps back to back", steps), func(x box) (time.Duration, error) {
		return timed(func() error {
			for step := range steps {
				if err := x.run(fmt.Sprintf("head -c 4096 /dev/urandom >file-%d", step)); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// measureUnflushed times a named snapshot that is asked for as soon as a command has written
// 200 MB of random data, in 2,000 files, in a new box. The kernel may have written some by
// then, so a note says how much was left.
func measureUnflushed(b *bench) error {
	const sweep = 3 * time.Second // the server flushes the pool for this long after a deletion
	var dirty []int64
	err := b.withAndWithoutAutoSnapshots("snapshot with 200 MB unflushed", func(x box) (time.Duration, error) {
		time.Sleep(sweep)
		if err := x.fill(2000, 100_000); err != nil {
			return 0, err
		}
		dirty = append(dirty, x.server.unflushedBytes())
		return x.timeSnapshot()
	})
	if err == nil {
		note("Of the 200 MB, %d to %d MB were still unflushed when the snapshot was asked for.", slices.Min(dirty)/1e6, slices.Max(dirty)/1e6)
	}
	return err
}

func (b *bench) withAndWithoutAutoSnapshots(name string, once func(box) (time.Duration, error)) error {
	inNewBox := func(name string, flags ...string) (*trial, error) {
		s, err := b.serve(flags...)
		return timing(name, func() (time.Duration, error) {
			x, err := s.startToOutput(api.StartRequest{})
			if err != nil {
				return 0, err
			}
			settle()
			took, err := once(x)
			return took, errors.Join(err, x.stop(), s.flush())
		}), err
	}
	on, onErr := inNewBox(name + ", automatic snapshots on")
	off, offErr := inNewBox("with them off", "--no-auto-snapshots")
	if err := errors.Join(onErr, offErr); err != nil {
		return err
	}
	if err := interleave(b.scaled(3), settleFully, on, off); err != nil {
		return err
	}
	compare(on, off, target{})
	return nil
}
