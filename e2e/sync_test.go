package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/local/tools"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

func (b *box) syncFrom(local, dest string, request api.SyncRequest) api.SyncResult {
	b.t.Helper()
	request.ID, request.LocalPath, request.Dest = b.ID, local, dest
	return get(tools.Sync(b.t.Context(), b.server.Client, request, nil))(b.t)
}

func (b *box) pullInto(local, path string, changedOnly bool) api.PullResult {
	b.t.Helper()
	return get(tools.Pull(b.t.Context(), b.server.Client, api.PullRequest{ID: b.ID, Path: path, LocalPath: local, ChangedOnly: changedOnly}, nil))(b.t)
}

func localFolder(t *testing.T, pairs ...string) string {
	dir := t.TempDir()
	treetest.Write(t, dir, pairs...)
	return dir
}

func localGit(t *testing.T, dir string, args ...string) string {
	t.Helper()
	return treetest.Run(t, dir, "git", append([]string{"-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "protocol.file.allow=always"}, args...)...)
}

func localRepository(t *testing.T, pairs ...string) string {
	dir := localFolder(t, pairs...)
	localGit(t, dir, "init", "-b", "trunk")
	localGit(t, dir, "add", ".")
	localGit(t, dir, "commit", "-m", "First")
	return dir
}

func TestPitfall5ATreeGoesToABoxAndBackUnchanged(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	local := localFolder(t, "run", "#!/bin/sh\necho ran", "private", "p", "-rf", "dash", "日本語/é 😀", "unicode", "new\nline", "",
		"empty/", "", "link", "-> run", "dangling", "-> nowhere", "large", treetest.Noise(1, 20<<20))
	must(t, os.Chmod(filepath.Join(local, "run"), 0o755))
	must(t, os.Chmod(filepath.Join(local, "private"), 0o600))
	b.syncFrom(local, "app", api.SyncRequest{})
	equal(t, b.sh("cd app; ./link; stat -c %a private; test -d empty"), "ran\n600")
	back := t.TempDir()
	b.pullInto(back, "app", false)
	treetest.Equal(t, local, back)
}

func TestPitfall6SyncCarriesEveryChangeAndLosesNoEdit(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	local := localFolder(t, "same", "one", "gone", "g", "both", "base", "theirs", "base", ".gitignore", "*.log\n", "a.log", "ignored")
	b.syncFrom(local, "/work", api.SyncRequest{})
	b.sh("echo built > out.bin; printf box > both; printf box > theirs")
	before := get(os.Stat(filepath.Join(local, "same")))(t).ModTime()
	treetest.Write(t, local, "same", "two", "both", "local")
	must(t, os.Chtimes(filepath.Join(local, "same"), before, before))
	treetest.Remove(t, local, "gone")

	result := b.syncFrom(local, "/work", api.SyncRequest{})
	if result.SentFiles != 2 || result.DeletedFiles != 1 || len(result.Overwritten) != 1 {
		t.Fatalf("%+v", result)
	}
	contains(t, strings.Join(result.ChangedOnBox, " "), "theirs")
	equal(t, b.sh("grep '' *; cat "+result.Overwritten[0].Copy), "both:local\nout.bin:built\nsame:two\ntheirs:box\nbox")
	equal(t, b.syncFrom(t.TempDir(), "/work", api.SyncRequest{}).DeletedFiles, 0)
	equal(t, b.sh("cat same"), "two")
}

func TestPitfall7EveryKindOfCheckoutSyncs(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	outer, worktree, unborn := localRepository(t, "f", "outer"), filepath.Join(t.TempDir(), "tree"), localFolder(t, "f", "unborn")
	localGit(t, outer, "worktree", "add", "-b", "side", worktree)
	localGit(t, outer, "submodule", "add", localRepository(t, "f", "inner"), "sub")
	localGit(t, unborn, "init")
	for dest, local := range map[string]string{"outer": outer, "worktree": worktree, "unborn": unborn} {
		b.syncFrom(local, dest, api.SyncRequest{Git: true})
		equal(t, b.sh("echo; git -C "+dest+" status -sb"), localGit(t, local, "status", "-sb"))
	}
	b.syncFrom(localFolder(t, "f", "plain"), "plain", api.SyncRequest{})
	equal(t, b.sh("grep -h '' outer/f outer/sub/f worktree/f unborn/f plain/f"), "outer\ninner\nouter\nunborn\nplain")
}

func TestPitfall8NoLinkIsFollowedOutOfItsRoot(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	outside := localFolder(t, "secret", "mine")
	local := localFolder(t, "out", "-> "+outside, "dir/f", "sent")
	b.sh("mkdir /tmp/elsewhere app; ln -s /tmp/elsewhere app/dir")
	b.syncFrom(local, "app", api.SyncRequest{})
	equal(t, b.sh("ls /tmp/elsewhere; readlink app/out; cat app/dir/f"), outside+"\nsent")

	b.sh("rm app/out; mkdir app/out; echo theirs > app/out/secret; ln -s /etc app/etc")
	b.pullInto(local, "app", false)
	equal(t, treetest.Read(t, outside, "secret"), "mine")
	equal(t, get(os.Readlink(filepath.Join(local, "etc")))(t), "/etc")
}

func TestSyncWithGitGivesAWorkingRepository(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	local := localRepository(t, "f", "one\n")
	localGit(t, local, "remote", "add", "origin", "https://ada:hunter2@git.example.com/app.git")
	localGit(t, local, "config", "user.name", "Ada")
	localGit(t, local, "config", "user.email", "ada@example.com")
	treetest.Write(t, local, "f", "two\n")
	b.syncFrom(local, "/work", api.SyncRequest{Git: true})
	equal(t, b.sh("git rev-parse HEAD; git status -sb; git remote get-url origin; ! grep -r hunter2 .git"),
		localGit(t, local, "rev-parse", "HEAD")+"\n## trunk\n M f\nhttps://git.example.com/app.git")
	equal(t, b.sh("git commit -qam Second && git log -1 --format=%an"), "Ada")
	contains(t, strings.Join(b.stop().UnsavedWork, "\n"), "commit")
}

func TestStopNamesOnlyWorkThatWasNotPulled(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	local := localFolder(t, "edited", "old", "deleted", "d", "kept", "k")
	b.syncFrom(local, "/work", api.SyncRequest{})
	b.sh("printf new > edited; rm deleted; echo m > made; mkdir node_modules; echo x > node_modules/x")
	pulled := b.pullInto(local, "/work", true)
	if pulled.Files != 2 || pulled.DeletedFiles != 1 {
		t.Errorf("%+v", pulled)
	}
	equal(t, treetest.Run(t, local, "sh", "-c", "grep '' *"), "edited:new\nkept:k\nmade:m")
	b.sh("echo l > later.txt")
	unsaved := strings.Join(b.stop().UnsavedWork, "\n")
	if !strings.Contains(unsaved, "later.txt") || strings.Contains(unsaved, "node_modules") || strings.Contains(unsaved, "kept") {
		t.Errorf("the unsaved work is %q", unsaved)
	}
}

// cutBodies breaks the connection of a request whose body reaches a size.
type cutBodies struct {
	http.RoundTripper
	at int64
}

func (c cutBodies) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if r.Body != nil {
		r.Body = &cutBody{r.Body, c.at}
	}
	return c.RoundTripper.RoundTrip(r)
}

type cutBody struct {
	io.ReadCloser
	left int64
}

func (c *cutBody) Read(p []byte) (int, error) {
	if c.left <= 0 {
		return failingReader{}.Read(p)
	}
	n, err := c.ReadCloser.Read(p)
	c.left -= int64(n)
	return n, err
}

func TestAnInterruptedSyncLeavesNoHalfWrittenFile(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	local := localFolder(t, "f", "before")
	b.syncFrom(local, "/work", api.SyncRequest{})
	treetest.Write(t, local, "f", treetest.Noise(1, 64<<20))
	flaky := *b.server.Client
	flaky.HTTP = &http.Client{Transport: cutBodies{b.server.HTTP.Transport, 32 << 20}}
	_, err := tools.Sync(t.Context(), &flaky, api.SyncRequest{ID: b.ID, LocalPath: local, Dest: "/work"}, nil)
	refused(t, err, api.Unavailable, "the cable was pulled")
	eventually(t, "the part is removed", func() bool { return b.sh(largeFilesInWork) == "" })
	equal(t, b.sh("cat f"), "before")
	equal(t, b.syncFrom(local, "/work", api.SyncRequest{}).SentFiles, 1)
	equal(t, b.sh("stat -c %s f"), "67108864")
}

func TestASyncThatCannotWorkSaysWhy(t *testing.T) {
	s := private(t, "--warm", "0", "--pool-max-mb", "1024")
	b := newBox(t, s, api.StartRequest{DiskMB: 32})
	local := localFolder(t, "f", treetest.Noise(1, 64<<20))
	sync := func(id, local string) error {
		return errOf(tools.Sync(t.Context(), s.Client, api.SyncRequest{ID: id, LocalPath: local, Dest: "/work"}, nil))
	}
	refused(t, sync(b.ID, local), api.NoSpace, "full", ";")
	equal(t, b.sh(largeFilesInWork), "")
	refused(t, sync("nope", local), api.NotFound, "nope", "list")
	refused(t, sync(b.ID, filepath.Join(local, "missing")), api.NotFound, "missing", ";")
	refused(t, errOf(tools.Pull(t.Context(), s.Client, api.PullRequest{ID: b.ID, Path: "missing", LocalPath: local}, nil)), api.NotFound, "missing", ";")
	b.stop()
	refused(t, sync(b.ID, local), api.Gone, "new box")
}
