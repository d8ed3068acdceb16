//go:build linux

package transfer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

func TestPitfall5SyncAndPullAreFaithful(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "-rf", "dash", "日本語/é.txt", "unicode", "new\nline", "", "empty/inner/", "", "link", "-> 日本語/é.txt",
		"dangling", "-> /nowhere", "run.sh", "#!/bin/sh", "open", "x", "readonly/file", "y", "big", treetest.Noise(1, 3<<20))
	for name, mode := range map[string]os.FileMode{"run.sh": 0o755, "open": 0o666, "-rf": 0o400, "readonly": 0o555} {
		must(t, os.Chmod(filepath.Join(w.local, name), mode))
	}
	result := w.sync()
	same(t, []any{result.Dest, result.Files, result.SentFiles}, []any{"/work/app", 9, 9})
	w.mirrored()

	back := filepath.Join(t.TempDir(), "back")
	same(t, w.pull(api.PullRequest{Path: "app", LocalPath: back}).Files, 9)
	treetest.Equal(t, w.local, back)
}

func TestPitfall5EveryChangeOfTypeSyncs(t *testing.T) {
	shapes := [][]string{{"x", "file"}, {"x", "-> keep"}, {"x/inner/file", "deep"}}
	w := newWorld(t)
	write(t, w.local, "keep", "")
	for _, from := range shapes {
		for _, to := range shapes {
			for _, shape := range [][]string{from, to} {
				remove(t, w.local, "x")
				write(t, w.local, shape...)
				same(t, w.sync().Overwritten, nil)
				w.mirrored()
			}
		}
	}
}

func TestSyncSendsOnlyWhatDiffersAndCompresses(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "text", strings.Repeat("all work and no play\n", 100_000), "noise", treetest.Noise(1, 1<<20), "small", "1")
	if sent := w.sync().UploadedBytes; sent < 1<<20 || sent > 2<<20 {
		t.Fatalf("sent %d bytes for 1 MB of noise and 2 MB of text", sent)
	}
	same(t, w.sync().UploadedBytes, 0)

	write(t, w.local, "small", "22")
	must(t, os.Chmod(filepath.Join(w.local, "noise"), 0o755))
	must(t, os.Chtimes(filepath.Join(w.local, "text"), time.Now(), time.Now()))
	if result := w.sync(); result.SentFiles != 1 || result.UploadedBytes > 1000 {
		t.Fatalf("a new mode and a new mtime need no content, but got %+v", result)
	}
	w.mirrored()

	remove(t, os.Getenv("XDG_CACHE_HOME"), "sandlot")
	same(t, w.sync().UploadedBytes, 0)
}

func TestPitfall6SyncCarriesSameSizeSameMtimeEdits(t *testing.T) {
	w := newWorld(t)
	then := time.Now().Add(-time.Hour)
	for i := range 20 {
		write(t, w.local, "file", fmt.Sprintf("%02d", i))
		must(t, os.Chtimes(filepath.Join(w.local, "file"), then, then))
		if i%5 == 0 {
			time.Sleep(40 * time.Millisecond) // old enough to be cached
		}
		same(t, w.sync().SentFiles, 1)
		w.mirrored()
	}
}

func TestPitfall6SyncDeletesOnlyWhatItPutThere(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "keep", "", "old/a", "a", "old/sub/b", "b", "gone/c", "c")
	w.sync()
	write(t, w.dest, "old/built.o", "object", "node_modules/x/index.js", "js")
	remove(t, w.local, "old", "gone")
	result := w.sync()
	same(t, []any{result.DeletedFiles, result.ChangedOnBox}, []any{3, []string{}})
	same(t, paths(t, w.dest), "keep node_modules node_modules/x node_modules/x/index.js old old/built.o")
}

func TestPitfall6SyncWakesWatchers(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "main.js", "one")
	must(t, os.Chtimes(filepath.Join(w.local, "main.js"), time.Unix(1, 0), time.Unix(1, 0)))
	w.sync()
	watcher, err := fsnotify.NewWatcher()
	must(t, err)
	defer watcher.Close()
	must(t, watcher.Add(w.dest))
	before, err := os.Stat(filepath.Join(w.dest, "main.js"))
	must(t, err)
	write(t, w.local, "main.js", "two")
	must(t, os.Chtimes(filepath.Join(w.local, "main.js"), time.Unix(1, 0), time.Unix(1, 0)))
	w.sync()
	for seen := false; !seen; {
		select {
		case event := <-watcher.Events:
			seen = filepath.Base(event.Name) == "main.js"
		case <-time.After(time.Minute):
			t.Fatal("no event for main.js")
		}
	}
	after, err := os.Stat(filepath.Join(w.dest, "main.js"))
	must(t, err)
	same(t, after.ModTime().After(before.ModTime()), true) // watchers that poll, and make, go by this
}

func TestPitfall6SyncKeepsEditsMadeInTheBox(t *testing.T) {
	w := newWorld(t)
	mountTmpfs(t, filepath.Join(w.box.root, "work/.sbx"), "8m") // as in a box, no rename reaches it
	write(t, w.local, "only-box", "v1", "both", "v1", "deleted", "v1", "lost", "v1", "agreed", "v1", "dir/a", "v1")
	w.sync()
	write(t, w.dest, "only-box", "b2", "both", "b2", "deleted", "b2", "agreed", "same", "dir/built", "b2", "made", "b2")
	remove(t, w.dest, "lost")
	remove(t, w.local, "deleted", "dir")
	write(t, w.local, "both", "l2", "agreed", "same", "dir", "now a file", "made", "l2")

	result := w.sync()
	same(t, result.ChangedOnBox, []string{"both", "deleted", "dir", "made", "only-box"})
	kept := map[string]string{}
	for _, o := range result.Overwritten {
		if o.Path == "dir" {
			o.Copy += "/built"
		}
		kept[o.Path] = read(t, w.box.root, o.Copy)
	}
	same(t, kept, map[string]string{"both": "b2", "deleted": "b2", "dir": "b2", "made": "b2"})
	same(t, []string{read(t, w.dest, "only-box"), read(t, w.dest, "both"), read(t, w.dest, "lost")}, []string{"b2", "l2", "v1"})

	same(t, w.sync().ChangedOnBox, []string{"only-box"})
	same(t, read(t, w.box.root, w.syncWith(api.SyncRequest{Force: true}).Overwritten[0].Copy), "b2")
	w.mirrored()
}

func TestPitfall6SyncReportsWhatItSkipped(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, ".gitignore", "dist/\n.env\n", "dist/deep/app.js", "", "dist/other", "", ".env", "", "notes.tmp", "", "main.go", "", ".sbx/x", "")
	must(t, syscall.Mkfifo(filepath.Join(w.local, "pipe"), 0o644))
	same(t, w.syncWith(api.SyncRequest{Exclude: []string{"*.tmp"}}).Skipped, []api.Skipped{
		{Path: "pipe", Reason: "a device, a socket or a FIFO"}, {Path: ".env", Reason: "ignored"},
		{Path: "dist", Reason: "ignored"}, {Path: "notes.tmp", Reason: "excluded"},
	})
	same(t, paths(t, w.dest), ".gitignore main.go")
	absent(t, w.dest, ".sbx")

	w.syncWith(api.SyncRequest{AlsoPaths: []string{filepath.Join(w.local, ".env"), "dist/deep/"}})
	everything := ".env .gitignore dist dist/deep dist/deep/app.js main.go notes.tmp"
	same(t, paths(t, w.dest), everything)

	// Left out is not gone.
	same(t, w.syncWith(api.SyncRequest{Exclude: []string{"*.tmp"}}).DeletedFiles, 0)
	same(t, paths(t, w.dest), everything)
	remove(t, w.local, "dist/deep/app.js")
	same(t, w.sync().DeletedFiles, 1)
}

func TestPitfall6EmptyOrUnreadableSourceDeletesNothing(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "locked/a", "a", "secret", "s", "open", "o")
	w.sync()
	want := treetest.Describe(t, w.dest)

	const nobody = 65534
	treetest.Run(t, w.local, "chown", "-R", fmt.Sprint(nobody), filepath.Dir(w.local))
	syncAsNobody := func() (api.SyncResult, error) {
		must(t, syscall.Seteuid(nobody))
		defer func() { must(t, syscall.Seteuid(0)) }()
		return w.trySync(api.SyncRequest{})
	}
	treetest.Run(t, w.local, "chmod", "0", "locked", "secret")
	result, err := syncAsNobody()
	must(t, err)
	same(t, result.Skipped, []api.Skipped{{Path: "locked", Reason: "unreadable: permission denied"}, {Path: "secret", Reason: "unreadable: permission denied"}})
	must(t, os.Chmod(w.local, 0))
	_, err = syncAsNobody()
	failsWith(t, err, api.Forbidden, "permission")

	remove(t, w.local, "locked", "secret", "open")
	same(t, w.sync().Warnings, []string{"The source has no files to send, so nothing was deleted in the box."})
	remove(t, w.local, "")
	_, err = w.trySync(api.SyncRequest{})
	failsWith(t, err, api.NotFound, "check the path")
	same(t, treetest.Describe(t, w.dest), want)
}

func TestPitfall8SyncFollowsNoLink(t *testing.T) {
	w := newWorld(t)
	outside := t.TempDir()
	write(t, outside, "secret", "s", "a", "outside")
	write(t, w.local, "out", "-> "+outside, "src/a", "1", "src/b", "1", "file", "1")
	w.sync()
	w.mirrored()
	_, err := w.trySync(api.SyncRequest{AlsoPaths: []string{"out/secret"}})
	failsWith(t, err, api.Invalid, "link")

	remove(t, w.dest, "src", "file")
	write(t, w.dest, "src", "-> "+outside, "file", "-> "+outside+"/secret")
	remove(t, w.local, "src/a")
	write(t, w.local, "src/b", "2", "file", "2")
	w.sync()
	w.mirrored()
	same(t, []string{paths(t, outside), read(t, outside, "secret")}, []string{"a secret", "s"})

	// A link in dest itself is the caller's choice, and is followed inside the box.
	write(t, w.box.root, "work/up", "-> ../../../../srv", "work/abs", "-> "+outside)
	same(t, w.syncWith(api.SyncRequest{Dest: "up"}).Dest, "/srv")
	w.syncWith(api.SyncRequest{Dest: "abs"})
	same(t, []string{paths(t, outside), read(t, w.box.root, outside, "file")}, []string{"a secret", "2"})
}

func TestSyncOfASingleFile(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "a.txt", "a", "b.txt", "b")
	file := func(name, dest string) api.SyncResult {
		return w.syncWith(api.SyncRequest{LocalPath: filepath.Join(w.local, name), Dest: dest})
	}
	same(t, file("a.txt", "app/").Dest, "/work/app/a.txt")
	same(t, file("b.txt", "app").Dest, "/work/app/b.txt")
	same(t, file("a.txt", "app/sub/renamed").Dest, "/work/app/sub/renamed")
	same(t, file("a.txt", "app/sub/renamed").SentFiles, 0)
	same(t, paths(t, w.dest), "a.txt b.txt sub sub/renamed")
	same(t, w.unsaved(), []string{})
}

func TestDryRunChangesNothing(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "a", "1", "b", "1")
	same(t, w.syncWith(api.SyncRequest{DryRun: true}).WouldSend, []string{"a", "b"})
	absent(t, w.dest)
	w.sync()
	remove(t, w.local, "a")
	write(t, w.local, "b", "2", "c", "2")
	write(t, w.dest, "c", "made in the box")
	before := treetest.Describe(t, w.dest)
	result := w.syncWith(api.SyncRequest{DryRun: true})
	same(t, [][]string{result.WouldSend, result.WouldDelete, result.ChangedOnBox}, [][]string{{"b", "c"}, {"a"}, {"c"}})
	same(t, treetest.Describe(t, w.dest), before)
}

func TestSyncToABoxWithFilesButNoRecords(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "same", treetest.Noise(1, 1<<20), "differs", "1", "later-gone", "x")
	w.sync()
	remove(t, w.box.root, "work/.sbx/sync")
	write(t, w.dest, "differs", "2", "theirs", "x")
	_, err := Pull(context.Background(), w.box, api.PullRequest{Path: "app", LocalPath: w.local, ChangedOnly: true}, nil)
	failsWith(t, err, api.Conflict, "without changedOnly")

	result := w.sync()
	same(t, []any{result.SentFiles, result.UploadedBytes < 1000, read(t, w.box.root, result.Overwritten[0].Copy)}, []any{1, true, "2"})
	remove(t, w.local, "later-gone")
	w.sync()
	same(t, paths(t, w.dest), "differs same theirs")
}

func TestConcurrentSyncsAreSerialised(t *testing.T) {
	w := newWorld(t)
	var group sync.WaitGroup
	var sources []string
	for i := range 6 {
		source := t.TempDir()
		for n := range 30 {
			write(t, source, fmt.Sprintf("shared/%d", n), fmt.Sprint(i), fmt.Sprintf("own%d/%d", i, n), "x")
		}
		sources = append(sources, source)
	}
	for _, source := range sources {
		group.Go(func() {
			if result, err := w.trySync(api.SyncRequest{LocalPath: source}); err != nil || result.Overwritten != nil {
				t.Errorf("got %+v, %v", result, err)
			}
		})
	}
	group.Wait()
	treetest.Equal(t, sources[read(t, w.dest, "shared/0")[0]-'0'], w.dest)
}

func TestSyncRefusesBadRequests(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "a", "")
	write(t, w.box.root, "work/file", "", "work/loop", "-> loop")
	for _, c := range []struct {
		req   api.SyncRequest
		class api.ErrorType
		words string
	}{
		{api.SyncRequest{Dest: ".sbx/sync"}, api.Invalid, "Sandlot's own"},
		{api.SyncRequest{Dest: "file"}, api.Invalid, "where a folder is needed"},
		{api.SyncRequest{Dest: "loop"}, api.Invalid, "loop"},
		{api.SyncRequest{Dest: strings.Repeat("x", 5000)}, api.Invalid, "4096"},
		{api.SyncRequest{AlsoPaths: []string{"../x"}}, api.Invalid, "not inside"},
		{api.SyncRequest{AlsoPaths: []string{"nothing"}}, api.NotFound, "nothing"},
		{api.SyncRequest{Exclude: make([]string, 257)}, api.TooLarge, "256"},
		{api.SyncRequest{Commit: "HEAD"}, api.Invalid, "not in a git repository"},
		{api.SyncRequest{Git: true}, api.Invalid, "top folder"},
	} {
		_, err := w.trySync(c.req)
		failsWith(t, err, c.class, c.words)
	}
	absent(t, w.dest)
}
