//go:build linux

package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

func TestPitfall5InterruptedSyncLeavesNoHalfWrittenFile(t *testing.T) {
	w := newWorld(t)
	fill := func(seed byte) map[string]string {
		for i := range byte(40) {
			write(t, w.local, fmt.Sprintf("d%d/%d", i%4, i), treetest.Noise(seed+i, 20_000))
		}
		write(t, w.local, "d2/big", treetest.Noise(seed, 1<<20))
		return treetest.Describe(t, w.local)
	}
	var old map[string]string
	for round, cut := range []int64{900_000, 3, 300_000, 900_000, 1_700_000} {
		fresh := fill(byte(round+1) * 50)
		w.box.tamper = func(op tree.Op, body io.Reader) io.Reader {
			if op == tree.OpApply {
				return io.LimitReader(body, cut)
			}
			return body
		}
		_, err := w.trySync(api.SyncRequest{})
		failsWith(t, err, api.Unavailable, "cut short")
		for path, got := range treetest.Describe(t, w.dest) {
			if got != old[path] && got != fresh[path] {
				t.Fatalf("after a cut at %d, %s is %s", cut, path, got)
			}
		}
		w.box.tamper, old = nil, fresh
		result := w.sync()
		same(t, []any{result.ChangedOnBox, result.SentFiles < 41}, []any{[]string{}, cut > 3})
		w.mirrored()
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// A copy of the box taken in mid-file is what a kill at that moment leaves.
func TestSyncAfterAKilledOneClearsItsLeftovers(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "a", "1", "sub/big", treetest.Noise(1, 2<<20))
	killed, seen := filepath.Join(t.TempDir(), "box"), 0
	w.box.tamper = func(op tree.Op, body io.Reader) io.Reader {
		return readerFunc(func(p []byte) (int, error) {
			n, err := body.Read(p)
			if seen += n; seen > 1<<20 && seen-n <= 1<<20 {
				treetest.Run(t, "/", "cp", "-a", w.box.root, killed)
			}
			return n, err
		})
	}
	w.sync()
	w.useBox(killed)
	leftovers, err := filepath.Glob(filepath.Join(w.dest, ".sandlot-tmp-*", "big"))
	must(t, err)
	same(t, len(leftovers), 1)
	absent(t, w.dest, "sub")
	same(t, w.sync().ChangedOnBox, []string{})
	w.mirrored()
}

func TestCancelledTransfersStopAndClearUp(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "big", treetest.Noise(1, 4<<20))
	ctx, cancel := context.WithCancel(context.Background())
	_, err := Sync(ctx, w.box, api.SyncRequest{LocalPath: w.local, Dest: "app"}, func(Progress) { cancel() })
	same(t, errors.Is(err, context.Canceled), true)
	absent(t, w.dest, "big")

	w.sync()
	ctx, cancel = context.WithCancel(context.Background())
	back := t.TempDir()
	_, err = Pull(ctx, w.box, api.PullRequest{Path: "app", LocalPath: back}, func(Progress) { cancel() })
	same(t, errors.Is(err, context.Canceled), true)
	same(t, paths(t, back), "")
}

func TestFullDiskIsReportedAndCanBeCleared(t *testing.T) {
	w := newWorld(t)
	mountTmpfs(t, filepath.Join(w.box.root, "work"), "2m")
	write(t, w.local, "a", "small", "b", treetest.Noise(1, 1<<20))
	w.sync()
	before := treetest.Describe(t, w.dest)
	write(t, w.local, "b", treetest.Noise(2, 3<<20))
	_, err := w.trySync(api.SyncRequest{})
	failsWith(t, err, api.NoSpace, "delete files there")
	same(t, treetest.Describe(t, w.dest), before)

	small := t.TempDir()
	mountTmpfs(t, small, "256k")
	_, err = Pull(context.Background(), w.box, api.PullRequest{Path: "app", LocalPath: small}, nil)
	failsWith(t, err, api.NoSpace, "disk is full")
	remove(t, small, "a") // it may or may not have fitted
	same(t, paths(t, small), "")

	if os.WriteFile(filepath.Join(w.box.root, "work/filler"), make([]byte, 2<<20), 0o644) == nil {
		t.Fatal("the disk did not fill")
	}
	remove(t, w.local, "b")
	same(t, w.sync().DeletedFiles, 1)
	w.mirrored()
}

func TestPitfall5HugeFileIsStreamed(t *testing.T) {
	const size = 2<<30 + 5 // past 31 bits; mostly a hole, so it takes no room
	w := newWorld(t)
	file, err := os.Create(filepath.Join(w.local, "huge"))
	must(t, err)
	_, err = file.WriteAt([]byte("tail!"), size-5)
	must(t, errors.Join(err, file.Close()))

	var before, after runtime.MemStats
	var last Progress
	runtime.ReadMemStats(&before)
	_, err = Sync(context.Background(), w.box, api.SyncRequest{LocalPath: w.local, Dest: "app"}, func(p Progress) { last = p })
	must(t, err)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 64<<20 {
		t.Fatalf("allocated %d MB", allocated>>20)
	}
	same(t, last, Progress{Files: 1, TotalFiles: 1, Bytes: size, TotalBytes: size})
	same(t, treetest.Run(t, w.dest, "stat", "-c", "%s", "huge"), fmt.Sprint(size))
	same(t, treetest.Run(t, w.dest, "tail", "-c", "5", "huge"), "tail!")
}

func TestAWholeHomeFolderIsNeverSent(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "ada/.ssh/key", "secret", "ada/project/f", "text")
	t.Setenv("HOME", filepath.Join(w.local, "ada"))
	sync := func(localPath string) error {
		_, err := Sync(t.Context(), w.box, api.SyncRequest{LocalPath: localPath, Dest: "/work/app"}, nil)
		return err
	}
	failsWith(t, sync("~"), api.Invalid, "home folder")
	failsWith(t, sync(w.local), api.Invalid, "home folder")
	treetest.Must(t, sync("~/project"))
	treetest.Must(t, sync("~/project/f"))
}
