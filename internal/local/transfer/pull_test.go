//go:build linux

package transfer

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

func TestPullOfAFile(t *testing.T) {
	w := newWorld(t)
	write(t, w.dest, "report.txt", "text")
	for localPath, want := range map[string]string{"": "report.txt", "/new/": "new/report.txt", "/sub/renamed": "sub/renamed"} {
		result := w.pull(api.PullRequest{Path: "app/report.txt", LocalPath: w.local + localPath})
		same(t, result, api.PullResult{LocalPath: filepath.Join(w.local, want), Bytes: 4, Files: 1})
		same(t, read(t, result.LocalPath), "text")
	}
	same(t, w.unsaved(), []string{})
	_, err := Pull(context.Background(), w.box, api.PullRequest{Path: "nothing", LocalPath: w.local + "/made"}, nil)
	failsWith(t, err, api.NotFound, "/work/nothing")
	absent(t, w.local, "made")
}

func TestPullChangedOnly(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, ".gitignore", "dist\n", "same", "1", "src/edited", "1", "src/deleted", "1", "mode", "1", "edited-here", "1")
	w.sync()
	write(t, w.dest, "src/edited", "2", "src/new/file", "2", "dist/app.js", "", "node_modules/x", "", "same", "1")
	must(t, os.Chmod(filepath.Join(w.dest, "mode"), 0o755))
	remove(t, w.dest, "src/deleted")
	write(t, w.local, "edited-here", "2")

	result := w.pullChanges()
	same(t, []int{result.Files, result.DeletedFiles, len(result.Overwritten)}, []int{3, 1, 1})
	same(t, read(t, result.Overwritten[0].Copy), "1")
	same(t, paths(t, w.local), ".gitignore edited-here mode same src src/edited src/new src/new/file")
	same(t, w.pullChanges().Files, 0)

	// Both sides agree again, so the person's next edit overwrites nothing of the box's.
	write(t, w.local, "src/edited", "3")
	synced := w.sync()
	same(t, []any{synced.SentFiles, synced.ChangedOnBox}, []any{2, []string{}})
	remove(t, w.dest, "dist", "node_modules")
	w.mirrored()
}

func TestWholePullDoesNotHandBuildOutputToSync(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, ".gitignore", "dist\n")
	w.sync()
	write(t, w.dest, "dist/app.js", "built")
	w.pull(api.PullRequest{Path: "app", LocalPath: w.local})
	remove(t, w.local, "dist")
	w.sync()
	same(t, read(t, w.dest, "dist/app.js"), "built")
}

func TestPitfall6PullKeepsACopyOfLocalEdits(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, "both", "1", "box", "1")
	commitAll(t, w.local)
	w.sync()
	write(t, w.dest, "both", "b", "box", "b")
	write(t, w.local, "both", "l")
	result := w.pull(api.PullRequest{Path: "app", LocalPath: w.local})
	same(t, len(result.Overwritten), 1)
	same(t, []string{result.Overwritten[0].Path, read(t, result.Overwritten[0].Copy)}, []string{"both", "l"})
	w.mirrored()
	same(t, git(t, w.local, "status", "--porcelain"), " M both\n M box")
}

func TestPitfall8PullFollowsNoLink(t *testing.T) {
	w := newWorld(t)
	outside := t.TempDir()
	write(t, outside, "secret", "s")
	write(t, w.dest, "out", "-> "+outside, "dir/secret", "box", "file", "box", "setuid", "x")
	must(t, syscall.Chmod(filepath.Join(w.dest, "setuid"), 0o6755))
	must(t, syscall.Mkfifo(filepath.Join(w.dest, "pipe"), 0o644))
	write(t, w.box.root, "work/.sbx/env/token", "t")
	write(t, w.local, "app/dir", "-> "+outside, "app/file", "-> "+outside+"/secret")

	result := w.pull(api.PullRequest{Path: "/work", LocalPath: w.local})
	same(t, result.Skipped, []api.Skipped{{Path: "app/pipe", Reason: "a device, a socket or a FIFO"}})
	same(t, paths(t, w.local), "app app/dir app/dir/secret app/file app/out app/setuid")
	same(t, []string{paths(t, outside), read(t, outside, "secret")}, []string{"secret", "s"})
	same(t, treetest.Describe(t, w.local)["app/setuid"][:10], "-rwxr-xr-x")
	absent(t, w.local, ".sbx/env")
	_, err := Pull(context.Background(), w.box, api.PullRequest{Path: ".sbx/env/token", LocalPath: w.local}, nil)
	failsWith(t, err, api.Invalid, "Sandlot's own")
}

func TestPitfall8ForgedStreamCannotWriteOutside(t *testing.T) {
	file := func(path string) tree.Entry { return tree.Entry{Path: path, Kind: tree.File} }
	parent := t.TempDir()
	folder := tree.Pack{Folder: "/work"}
	whole := forge(t, folder, file("a"))
	for name, box := range map[string]forgedBox{
		"dot dot":        forge(t, folder, file("../escaped")),
		"inner dot dot":  forge(t, folder, file("a/../../escaped")),
		"absolute":       forge(t, folder, file(parent+"/escaped")),
		"through a link": forge(t, folder, tree.Entry{Path: "up", Kind: tree.Symlink, Link: ".."}, file("up/escaped")),
		"a device":       forge(t, folder, tree.Entry{Path: "sda", Kind: tree.Special}),
		"a second file":  forge(t, tree.Pack{Folder: "/work", Only: "x"}, file("escaped")),
		"too deep":       forge(t, folder, file(strings.Repeat("d/", 300)+"f")),
		"cut short":      whole[:len(whole)-1],
	} {
		if _, err := Pull(context.Background(), box, api.PullRequest{Path: "x", LocalPath: filepath.Join(parent, "into")}, nil); err == nil {
			t.Errorf("%s: no error", name)
		}
		remove(t, parent, "into")
		same(t, paths(t, parent), "")
	}

	// The box does not choose a single file's name.
	_, err := Pull(context.Background(), forge(t, tree.Pack{Folder: "/", Only: ".bashrc"}, file(".bashrc")), api.PullRequest{Path: "notes", LocalPath: parent}, nil)
	must(t, err)
	same(t, paths(t, parent), "notes")
}

func TestPullIsBoundedInSize(t *testing.T) {
	w := newWorld(t)
	write(t, w.dest, "big", treetest.Noise(1, 2<<20))
	_, err := Pull(context.Background(), w.box, api.PullRequest{Path: "app", LocalPath: w.local, MaxMB: 1}, nil)
	failsWith(t, err, api.TooLarge, "raise maxMB")
	same(t, paths(t, w.local), "")
}

func TestPitfall8PullCannotMakeGitRunCommands(t *testing.T) {
	w := newWorld(t)
	write(t, w.dest, "a", "1")
	head := commitAll(t, w.dest)
	git(t, w.dest, "config", "core.fsmonitor", "touch pwned")
	write(t, w.dest, ".git/hooks/post-checkout", "touch pwned", ".git/objects/info/alternates", "", ".git/commondir", "../evil",
		".GIT/config", "", "sub/.git", "gitdir: ../evil", ".g\u200cit/config", "", "GIT~1/config", "", ".git./config", "")

	commitAll(t, w.local)
	before := treetest.Describe(t, filepath.Join(w.local, ".git"))
	same(t, len(w.pull(api.PullRequest{Path: "app", LocalPath: w.local}).Skipped), 6)
	same(t, treetest.Describe(t, filepath.Join(w.local, ".git")), before)
	same(t, paths(t, w.local), "a sub")
	absent(t, w.local, "sub/.git")
	_, err := Pull(context.Background(), w.box, api.PullRequest{Path: "app/.git/hooks", LocalPath: filepath.Join(w.local, ".git/hooks")}, nil)
	failsWith(t, err, api.Forbidden, "another folder")

	// A repository that is new here keeps its history, and nothing else.
	fresh := t.TempDir()
	w.pull(api.PullRequest{Path: "app", LocalPath: fresh})
	same(t, []string{git(t, fresh, "rev-parse", "HEAD"), git(t, fresh, "status", "--porcelain")}, []string{head, ""})
	for _, path := range []string{"pwned", ".git/config", ".git/hooks", ".git/commondir", ".git/objects/info"} {
		absent(t, fresh, path)
	}
}

func FuzzPullStaysInside(f *testing.F) {
	f.Add([]byte(forge(f, tree.Pack{Folder: "/work"}, tree.Entry{Path: "d", Kind: tree.Folder}, tree.Entry{Path: "d/l", Kind: tree.Symlink, Link: "../.."},
		tree.Entry{Path: "d/m/f", Kind: tree.File}, tree.Entry{Path: ".gis/config", Kind: tree.File})))
	f.Fuzz(func(t *testing.T, stream []byte) {
		parent := t.TempDir()
		write(t, parent, "into/.git/config", "mine", "beside", "mine")
		_, _ = Pull(context.Background(), forgedBox(stream), api.PullRequest{Path: "x", LocalPath: filepath.Join(parent, "into"), ChangedOnly: true, MaxMB: 1}, nil)
		same(t, []string{paths(t, filepath.Join(parent, "into/.git")), read(t, parent, "into/.git/config")}, []string{"config", "mine"})
		remove(t, parent, "into")
		same(t, []string{paths(t, parent), read(t, parent, "beside")}, []string{"beside", "mine"})
	})
}
