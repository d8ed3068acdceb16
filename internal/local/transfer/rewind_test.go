//go:build linux

package transfer

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
	"github.com/sandlot/sandlot/internal/tree/treediff"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

// snapshot copies /work. Unlike a real one it shares no inode numbers, so content is compared.
func (w *world) snapshot() string {
	to := filepath.Join(w.t.TempDir(), "snapshot")
	treetest.Run(w.t, w.box.root, "cp", "-a", "work", to)
	return to
}

func (w *world) restore(current, target string) (applied api.TreeApplied) {
	w.t.Helper()
	var stream bytes.Buffer
	must(w.t, treediff.WriteRestore(context.Background(), &stream, current, target))
	answer, err := w.box.Tree(context.Background(), string(tree.OpRestore), "/work", &stream)
	must(w.t, err)
	must(w.t, decodeAnswer(answer, &applied))
	treetest.Equal(w.t, target, filepath.Join(w.box.root, "work"))
	return applied
}

func TestRandomTreesRoundTrip(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			w := newWorld(t)
			write(t, w.local, "never empty", "")
			var snapshots []string
			for range 4 {
				treetest.Mutate(t, random, w.local, 25)
				same(t, w.sync().ChangedOnBox, []string{})
				w.mirrored()
				snapshots = append(snapshots, w.snapshot())

				w.restore(w.snapshot(), snapshots[random.IntN(len(snapshots))])
				same(t, w.sync().ChangedOnBox, []string{})
				w.mirrored()
			}
			treetest.Mutate(t, random, w.dest, 25)
			whole := t.TempDir()
			w.pull(api.PullRequest{Path: "app", LocalPath: whole})
			treetest.Equal(t, w.dest, whole)

			w.pullChanges()
			for path, what := range treetest.Describe(t, w.dest) {
				if info, err := os.Lstat(filepath.Join(w.dest, path)); what[0] == 'd' && err == nil {
					must(t, os.Chmod(filepath.Join(w.local, path), info.Mode())) // a pull leaves existing folders' modes
				}
			}
			w.mirrored()
			same(t, w.sync().SentFiles, 0)
			w.restore(w.snapshot(), snapshots[0])
		})
	}
}

func TestSyncAfterARewindOfEditsInTheBox(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "steady", "v1", "moving", "v1")
	w.sync()
	write(t, w.dest, "steady", "edit", "moving", "edit")
	edited := w.snapshot()
	write(t, w.dest, "steady", "worse")
	write(t, w.local, "moving", "v2")
	w.sync()
	w.restore(w.snapshot(), edited)

	result := w.sync()
	same(t, []string{read(t, w.dest, "steady"), read(t, w.dest, "moving")}, []string{"edit", "v2"})
	same(t, read(t, w.box.root, result.Overwritten[0].Copy), "edit")
}

func TestRewindAndForkOnBtrfs(t *testing.T) {
	w := newWorld(t)
	pool := mountBtrfs(t, "256M")
	write(t, pool, "box/", "", "fork/", "")
	btrfs := func(args ...string) { treetest.Run(t, pool, "btrfs", append([]string{"subvolume"}, args...)...) }
	btrfs("create", "box/work")
	w.useBox(filepath.Join(pool, "box"))
	write(t, w.local, "untouched", "1", "edited", "1", "owned", "1", "deleted/file", "1")
	w.sync()
	stat := func(name string) (st syscall.Stat_t) {
		must(t, syscall.Lstat(filepath.Join(w.dest, name), &st))
		return st
	}
	write(t, w.dest, "link", "-> edited", "empty/", "")
	treetest.Run(t, w.dest, "chown", "-h", "1000:1001", "owned", "link", "edited", "empty")
	treetest.Run(t, w.dest, "chmod", "6755", "owned", "edited")
	btrfs("snapshot", "-r", "box/work", "before")
	untouched := stat("untouched")

	write(t, w.dest, "edited", "2", "junk/deep/file", "")
	remove(t, w.dest, "deleted", "link", "empty")
	treetest.Run(t, w.dest, "chown", "0:0", "owned")
	must(t, syscall.Mkfifo(filepath.Join(w.dest, "pipe"), 0o644))
	must(t, os.Chmod(filepath.Dir(w.dest), 0o700))
	btrfs("snapshot", "-r", "box/work", "after")
	edited := stat("edited")

	applied := w.restore(filepath.Join(pool, "after"), filepath.Join(pool, "before"))
	same(t, []int{applied.WrittenFiles, applied.DeletedFiles}, []int{3, 2})
	same(t, stat("untouched"), untouched)
	same(t, stat("..").Mode&0o777, 0o755)
	for _, name := range []string{"owned", "link", "edited", "empty"} {
		same(t, []uint32{stat(name).Uid, stat(name).Gid}, []uint32{1000, 1001})
	}
	if restored := stat("edited"); restored.Mtim.Nano() <= edited.Mtim.Nano() {
		t.Fatal("a restored file must look newer than what was built from the edit")
	}

	btrfs("snapshot", "box/work", "fork/work")
	w.useBox(filepath.Join(pool, "fork"))
	result := w.sync()
	same(t, []any{result.SentFiles, result.ChangedOnBox}, []any{0, []string{"edited", "owned"}})
}
