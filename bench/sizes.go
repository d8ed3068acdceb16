//go:build linux

package main

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	_ "modernc.org/sqlite"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/local/tools"
	"github.com/sandlot/sandlot/internal/testbed"
)

// The usual sizes. Each job is done at these, and at ten times these.
const (
	usualFiles  = 10_000
	usualFileMB = 500
	usualOutMB  = 100
	usualSteps  = 10_000

	sizesNeedGB = 25
)

var sizeParties = [...]string{"server", "client", "guest"}

// sizedJob is one job at one size.
type sizedJob struct {
	name, size, unit string
	perUnit          float64                   // milliseconds
	peaks            [len(sizeParties)]float64 // MiB
}

// sizeRig does the jobs of one size, on a server of its own. The client is this process, with the CLI's code.
type sizeRig struct {
	box   box
	dir   string
	times int
	jobs  []sizedJob
}

// measureSizes compares each job's time for a unit of work, and its peak resident memory, at the two sizes.
// A job that writes includes the flush of the pool, which only the larger would otherwise wait for.
func measureSizes(b *bench) error {
	if freeDisk(b.dir) < sizesNeedGB<<30 {
		return fmt.Errorf("this figure needs %d GB free in %s", sizesNeedGB, b.dir)
	}
	cache := os.Getenv("XDG_CACHE_HOME")
	b.atEnd(func() error { return os.Setenv("XDG_CACHE_HOME", cache) })
	if err := os.Setenv("XDG_CACHE_HOME", b.dir+"/cache"); err != nil {
		return err
	}
	for _, kind := range []func(*sizeRig) error{(*sizeRig).manyFiles, (*sizeRig).largeFile, (*sizeRig).muchOutput, (*sizeRig).manySteps} {
		usual, err := b.atSize(1, kind)
		if err != nil {
			return err
		}
		large, err := b.atSize(10, kind)
		if err != nil {
			return err
		}
		for i := range usual {
			printSizes(usual[i], large[i])
		}
	}
	return nil
}

func (b *bench) atSize(times int, kind func(*sizeRig) error) (_ []sizedJob, err error) {
	s, err := testbed.Start("--warm", "0")
	if err != nil {
		return nil, err
	}
	r := &sizeRig{dir: fmt.Sprint(b.dir, "/", times), times: times}
	defer func() { err = errors.Join(err, s.Close(), os.RemoveAll(r.dir)) }()
	if r.box, err = (server{s}).startToOutput(api.StartRequest{}); err != nil {
		return nil, err
	}
	if err = os.Mkdir(r.dir, 0o755); err == nil {
		err = kind(r)
	}
	return r.jobs, err
}

func printSizes(usual, large sizedJob) {
	pair := func(figure, unit string, ours, baseline float64) {
		row{
			figure: figure, ours: &series{unit: unit, values: []float64{ours}},
			baseline: &series{name: usual.size, unit: unit, values: []float64{baseline}}, target: ratioAtMost(1.5),
		}.print()
	}
	pair(fmt.Sprintf("%s, %s: time for %s", large.name, large.size, large.unit), milliseconds, large.perUnit, usual.perUnit)
	var all []string
	worst := 0
	for i, party := range sizeParties {
		all = append(all, fmt.Sprintf("%s %.0f to %.0f", party, usual.peaks[i], large.peaks[i]))
		if large.peaks[i]/usual.peaks[i] > large.peaks[worst]/usual.peaks[worst] {
			worst = i
		}
	}
	pair("the same: peak memory of the "+sizeParties[worst]+", which grew most", "MiB", large.peaks[worst], usual.peaks[worst])
	note("Peak MiB in %s, from %s to %s: %s.", large.name, usual.size, large.size, strings.Join(all, ", "))
}

// work is a job that does so many units.
type work struct {
	name, unit string
	units      int
	do         func() error
}

func (r *sizeRig) measure(size string, all ...work) error {
	s := r.box.server
	for _, w := range all {
		if err := s.flush(); err != nil {
			return err
		}
		debug.FreeOSMemory()
		settleFully()
		for _, pid := range append(s.Guests(), s.Pid(), os.Getpid()) {
			const resetPeak = "5"
			if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte(resetPeak), 0); err != nil {
				return err
			}
		}
		guestPeak := watchGuests(s)
		took, err := timed(w.do)
		job := sizedJob{name: w.name, size: size, unit: w.unit, perUnit: inMilliseconds(took) / float64(w.units)}
		for i, bytes := range []int64{testbed.Memory(s.Pid(), "VmHWM"), testbed.Memory(os.Getpid(), "VmHWM"), guestPeak()} {
			job.peaks[i] = float64(bytes) / (1 << 20)
		}
		if r.jobs = append(r.jobs, job); err != nil {
			return fmt.Errorf("%s, %s: %w", w.name, size, err)
		}
	}
	return nil
}

// watchGuests finds the peak of the guest, or of its largest helper. It has to keep looking, since a helper's goes with it.
func watchGuests(s server) (peak func() int64) {
	stop, result := make(chan struct{}), make(chan int64)
	go func() {
		for most := int64(0); ; {
			for _, pid := range s.Guests() {
				most = max(most, testbed.Memory(pid, "VmHWM"))
			}
			select {
			case <-stop:
				result <- most
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	}()
	return func() int64 { close(stop); return <-result }
}

func expectCount[N int | int64](got, want N, err error) error {
	if err == nil && got != want {
		err = fmt.Errorf("counted %d, and not %d", got, want)
	}
	return err
}

func (r *sizeRig) sync(wantSent int) error {
	result, err := tools.Sync(background, r.box.server.Client, api.SyncRequest{ID: r.box.ID, LocalPath: r.dir + "/source", Dest: "copy"}, nil)
	return cmp.Or(expectCount(result.SentFiles, wantSent, err), r.box.server.flush())
}

// allPages gives the sum of what each page counts.
func allPages(read func(api.Page) (count int, next int64, err error)) (total int, _ error) {
	for page := (api.Page{Limit: 10_000}); ; {
		count, next, err := read(page)
		if total, page.Offset = total+count, next; err != nil || next == 0 {
			return total, err
		}
	}
}

// manyFiles has 100 to a folder, but lists one folder that holds as many. Each has one line that the search finds.
func (r *sizeRig) manyFiles() error {
	x, c, files := r.box, r.box.server.Client, usualFiles*r.times
	for i := range files {
		path := fmt.Sprintf("%s/source/%d/%d", r.dir, i/100, i)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, fmt.Appendf(nil, "needle %x\n", rand.Uint64()), 0o644)); err != nil {
			return err
		}
	}
	if err := errors.Join(flushFilesystem(r.dir), x.run(fmt.Sprintf("mkdir /flat && cd /flat && seq %d | xargs touch", files))); err != nil {
		return err
	}
	const unit = "1,000 files"
	return r.measure(fmt.Sprintf("%d,000 files", files/1000),
		// First, so that the other jobs do not have longer to push the larger folder out of the cache.
		work{"every page of a folder", unit, files / 1000, func() error {
			total, err := allPages(func(page api.Page) (int, int64, error) {
				found, err := c.ListFiles(background, api.ListFilesRequest{PathRef: api.PathRef{BoxRef: x.BoxRef, Path: "/flat"}, Page: page})
				if err != nil {
					return 0, 0, err
				}
				return len(found.Entries), found.NextOffset, nil
			})
			return expectCount(total, files, err)
		}},
		work{"a first sync", unit, files / 1000, func() error { return r.sync(files) }},
		work{"an unchanged sync", unit, files / 1000, func() error { return r.sync(0) }},
		work{"pull", unit, files / 1000, func() error {
			result, err := tools.Pull(background, c, api.PullRequest{ID: x.ID, Path: "copy", LocalPath: r.dir + "/pulled"}, nil)
			return expectCount(result.Files, files, err)
		}},
		work{"diff", unit, files / 1000, func() error {
			result, err := c.Diff(background, api.DiffRequest{Moment: api.Moment{BoxRef: x.BoxRef}})
			if err != nil {
				return err
			}
			return expectCount(result.Added, files, nil)
		}},
		work{"every page of a search", unit, files / 1000, func() error {
			total, err := allPages(func(page api.Page) (int, int64, error) {
				found, err := c.SearchFiles(background, api.SearchRequest{PathRef: api.PathRef{BoxRef: x.BoxRef, Path: "copy"}, Page: page, Pattern: "needle"})
				if err != nil {
					return 0, 0, err
				}
				return len(found.Matches), found.NextOffset, nil
			})
			return expectCount(total, files, err)
		}})
}

func (r *sizeRig) largeFile() error {
	x, c, megabytes := r.box, r.box.server.Client, usualFileMB*r.times
	if err := os.Mkdir(r.dir+"/source", 0o755); err != nil {
		return err
	}
	file, err := os.Create(r.dir + "/source/large")
	if err != nil {
		return err
	}
	defer file.Close()
	size, sent, got := int64(megabytes)*1e6, crc32.NewIEEE(), crc32.NewIEEE()
	if _, err := io.CopyN(io.MultiWriter(file, sent), rand.NewChaCha8([32]byte{}), size); err != nil {
		return err
	} else if err := file.Sync(); err != nil {
		return err
	}
	const unit = "100 MB"
	put := api.PathRef{BoxRef: x.BoxRef, Path: "/large"}
	err = r.measure(fmt.Sprintf("a file of %g GB", float64(megabytes)/1000),
		work{"put", unit, megabytes / 100, func() error {
			_, err := c.Upload(background, api.UploadRequest{PathRef: put}, io.NewSectionReader(file, 0, size))
			return cmp.Or(err, x.server.flush())
		}},
		work{"get", unit, megabytes / 100, func() error {
			content, err := c.Download(background, put)
			if err != nil {
				return err
			}
			defer content.Body.Close()
			count, err := io.Copy(got, content.Body)
			return expectCount(count, size, err)
		}},
		work{"sync", unit, megabytes / 100, func() error { return r.sync(1) }})
	if err != nil {
		return err
	} else if !slices.Equal(sent.Sum(nil), got.Sum(nil)) {
		return errors.New("the file came back changed")
	}
	return x.run("cmp /large copy/large")
}

func (r *sizeRig) muchOutput() error {
	x, megabytes := r.box, usualOutMB*r.times
	cmd := fmt.Sprintf("yes 'a line of a log, much as a build or a test would write it' | head -c %dMB", megabytes)
	const unit = "100 MB"
	return r.measure(fmt.Sprintf("%g GB of output", float64(megabytes)/1000),
		work{"exec", unit, megabytes / 100, func() error { return x.run(cmd) }},
		work{"a stream", unit, megabytes / 100, func() error {
			process, err := x.server.Attach(background, api.AttachRequest{BoxRef: x.BoxRef, Start: &api.Command{Cmd: cmd}})
			if err != nil {
				return err
			}
			defer process.Close()
			_, err = process.Wait(io.Discard, io.Discard)
			return expectCount(process.Offset, int64(megabytes)*1e6, err)
		}})
}

// addSteps copies the box's last step in the database, since to run so many would take minutes.
func (r *sizeRig) addSteps(total int) error {
	db, err := sql.Open("sqlite", "file:"+r.box.server.Data+"/sandlot.db?_pragma=busy_timeout(10000)")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(`WITH RECURSIVE more (n) AS (SELECT 3 UNION ALL SELECT n + 1 FROM more WHERE n < $2)
		INSERT INTO steps (box_id, number, kind, summary, note, proc, running, ok, outcome, started_at, duration_ms)
		SELECT box_id, n, kind, summary, note, 'p' || n, running, ok, outcome, started_at + n, duration_ms FROM more, steps WHERE box_id = $1 AND number = 2`, r.box.ID, total)
	if err == nil {
		_, err = db.Exec(`UPDATE boxes SET steps = $2 WHERE id = $1`, r.box.ID, total)
	}
	return err
}

func (r *sizeRig) manySteps() error {
	x, c, steps := r.box, r.box.server.Client, usualSteps*r.times
	if err := r.addSteps(steps); err != nil {
		return err
	}
	const calls, page, unit = 500, 500, "1,000 steps"
	return r.measure(fmt.Sprintf("%d,000 steps", steps/1000),
		work{"status", "a call", calls, func() error {
			for range calls {
				if status, err := c.Status(background, x.BoxRef); err != nil {
					return err
				} else if err := expectCount(status.Steps[len(status.Steps)-1].Step, steps, nil); err != nil {
					return err
				}
			}
			return nil
		}},
		work{"every page of the steps", unit, steps / 1000, func() error {
			for from := 1; from <= steps; from += page {
				if list, err := c.Steps(background, api.StepsRequest{BoxRef: x.BoxRef, From: from, Limit: page}); err != nil {
					return err
				} else if err := expectCount(len(list.Steps), page, nil); err != nil {
					return err
				}
			}
			return nil
		}},
		work{"stop", unit, steps / 1000, x.stop})
}
