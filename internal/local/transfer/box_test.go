//go:build linux

package transfer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guest/treeop"
	"github.com/sandlot/sandlot/internal/testns"
	"github.com/sandlot/sandlot/internal/tree"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

func TestMain(m *testing.M) {
	testns.Enter()
	os.Exit(m.Run())
}

var (
	must   = treetest.Must
	write  = treetest.Write
	read   = treetest.Read
	remove = treetest.Remove
	paths  = treetest.Paths
)

// testBox relays tree calls to treeop.Run as the server does: an error comes before any answer.
type testBox struct {
	root    string
	tamper  func(op tree.Op, body io.Reader) io.Reader
	running sync.WaitGroup
}

type announcingWriter struct {
	io.Writer
	announce func()
}

func (w announcingWriter) Write(p []byte) (int, error) {
	w.announce()
	return w.Writer.Write(p)
}

func (b *testBox) Tree(_ context.Context, op, boxPath string, body io.Reader) (io.ReadCloser, error) {
	if !path.IsAbs(boxPath) {
		boxPath = "/work/" + boxPath
	}
	if b.tamper != nil {
		body = b.tamper(tree.Op(op), body)
	}
	answer, out := io.Pipe()
	started := make(chan error, 2)
	b.running.Go(func() {
		started <- treeop.Run(b.root, tree.Op(op), boxPath, body, announcingWriter{out, sync.OnceFunc(func() { started <- nil })})
		out.Close()
	})
	if err := <-started; err != nil {
		return nil, err
	}
	return answer, nil
}

// world is a person's folder, and a box with a folder that it is synced to.
type world struct {
	t           testing.TB
	box         *testBox
	local, dest string
}

func newWorld(t testing.TB) *world {
	home := t.TempDir()
	write(t, home, ".gitconfig", "[user]\nname = Ada Lovelace\nemail = ada@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n[gc]\nauto = 0\n")
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", filepath.Join(home, "cache"))
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "config"))
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	w := &world{t: t, local: t.TempDir()}
	w.useBox(t.TempDir())
	return w
}

func (w *world) useBox(root string) {
	write(w.t, root, "work/.sbx/", "")
	w.box, w.dest = &testBox{root: root}, filepath.Join(root, "work", "app")
	w.t.Cleanup(w.box.running.Wait)
}

func (w *world) trySync(req api.SyncRequest) (api.SyncResult, error) {
	if req.LocalPath == "" {
		req.LocalPath = w.local
	}
	if req.Dest == "" {
		req.Dest = "app"
	}
	return Sync(context.Background(), w.box, req, nil)
}

func (w *world) syncWith(req api.SyncRequest) api.SyncResult {
	w.t.Helper()
	result, err := w.trySync(req)
	must(w.t, err)
	return result
}

func (w *world) sync() api.SyncResult {
	w.t.Helper()
	return w.syncWith(api.SyncRequest{})
}

func (w *world) pull(req api.PullRequest) api.PullResult {
	w.t.Helper()
	result, err := Pull(context.Background(), w.box, req, nil)
	must(w.t, err)
	same(w.t, result.Warnings, nil)
	return result
}

func (w *world) pullChanges() api.PullResult {
	w.t.Helper()
	return w.pull(api.PullRequest{Path: "app", LocalPath: w.local, ChangedOnly: true})
}

func (w *world) unsaved() (lines []string) {
	w.t.Helper()
	answer, err := w.box.Tree(context.Background(), string(tree.OpUnsaved), "/work", nil)
	must(w.t, err)
	must(w.t, decodeAnswer(answer, &lines))
	return lines
}

func (w *world) mirrored() {
	w.t.Helper()
	treetest.Equal(w.t, w.local, w.dest)
}

func git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	return treetest.Run(t, dir, "git", args...)
}

// commitAll makes dir a repository if it is not one, and commits everything in it.
func commitAll(t testing.TB, dir string) string {
	t.Helper()
	git(t, dir, "init", "-q")
	git(t, dir, "add", "-A")
	git(t, dir, "commit", "-q", "--allow-empty", "-m", "a commit")
	return git(t, dir, "rev-parse", "HEAD")
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func failsWith(t testing.TB, err error, class api.ErrorType, words string) {
	t.Helper()
	if !api.IsType(err, class) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v (%+v), want %s with %q", err, api.AsError(err), class, words)
	}
}

func absent(t testing.TB, path ...string) {
	t.Helper()
	if _, err := os.Lstat(filepath.Join(path...)); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("%s should not exist: %v", filepath.Join(path...), err)
	}
}

func mountTmpfs(t testing.TB, dir, size string) {
	must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+size))
	t.Cleanup(func() { must(t, syscall.Unmount(dir, 0)) })
}

// mountBtrfs gives a folder on a filesystem like a real box's. Its loop device goes with the mount.
func mountBtrfs(t testing.TB, size string) string {
	dir := t.TempDir()
	write(t, dir, "pool/", "")
	treetest.Run(t, dir, "truncate", "-s", size, "image")
	treetest.Run(t, dir, "mkfs.btrfs", "-q", "-m", "single", "image")
	treetest.Run(t, dir, "mount", "-o", "loop,noatime", "image", "pool")
	t.Cleanup(func() { must(t, syscall.Unmount(filepath.Join(dir, "pool"), 0)) })
	return filepath.Join(dir, "pool")
}

// forgedBox answers a pull with whatever it likes.
type forgedBox []byte

func (b forgedBox) Tree(_ context.Context, op, _ string, body io.Reader) (io.ReadCloser, error) {
	_, err := io.Copy(io.Discard, body)
	if tree.Op(op) == tree.OpPulled {
		return io.NopCloser(strings.NewReader("{}")), err
	}
	return io.NopCloser(bytes.NewReader(b)), err
}

// forge makes a pack of Put records. A file's content is its own path.
func forge(t testing.TB, header tree.Pack, entries ...tree.Entry) forgedBox {
	var stream bytes.Buffer
	w, err := tree.NewWriter(&stream, header)
	must(t, err)
	for _, e := range entries {
		if e.Mode |= 0o644; e.Kind == tree.File {
			e.Size = int64(len(e.Path))
			must(t, w.WriteFile(&e, strings.NewReader(e.Path)))
		} else {
			must(t, w.Write(tree.Put, &e))
		}
	}
	must(t, w.Close())
	return stream.Bytes()
}
