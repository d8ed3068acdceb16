//go:build linux

package transfer

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
)

// flakyBox fails every call with the error that it holds.
type flakyBox struct {
	Box
	failure atomic.Pointer[api.Error]
}

func (b *flakyBox) Tree(ctx context.Context, op, path string, body io.Reader) (io.ReadCloser, error) {
	if err := b.failure.Load(); err != nil {
		return nil, err
	}
	return b.Box.Tree(ctx, op, path, body)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func TestWatchFollowsChangesAndSurvivesErrors(t *testing.T) {
	w := newWorld(t)
	box := &flakyBox{Box: w.box}
	var failures atomic.Int32
	ended := make(chan error, 1)
	go func() {
		ended <- Watch(t.Context(), box, api.SyncRequest{LocalPath: w.local, Dest: "app"}, func(_ api.SyncResult, err error) {
			if err != nil {
				failures.Add(1)
			}
		})
	}()
	arrives := func(path, content string) {
		t.Helper()
		write(t, w.local, path, content)
		eventually(t, path, func() bool {
			got, _ := os.ReadFile(filepath.Join(w.dest, path))
			return string(got) == content
		})
	}
	arrives("a", "1")
	arrives("new/deep/b", "1")
	arrives("new/deep/b", "2")
	must(t, os.Rename(filepath.Join(w.local, "new"), filepath.Join(w.local, "moved")))
	arrives("a", "2")
	arrives("moved/deep/b", "3")
	arrives("moved/deep/b", "4")
	absent(t, w.dest, "new")

	box.failure.Store(&api.Error{Type: api.Unavailable, Message: "the server is down"})
	write(t, w.local, "while-down", "1")
	eventually(t, "an error", func() bool { return failures.Load() > 0 })
	box.failure.Store(nil)
	eventually(t, "the retry", func() bool {
		_, err := os.Stat(filepath.Join(w.dest, "while-down"))
		return err == nil
	})

	box.failure.Store(&api.Error{Type: api.Gone, Message: "the box has stopped"})
	write(t, w.local, "a", "3")
	failsWith(t, <-ended, api.Gone, "stopped")
}

func TestWatchEndsWithItsContextOrAWrongRequest(t *testing.T) {
	w := newWorld(t)
	ctx, cancel := context.WithCancel(t.Context())
	must(t, Watch(ctx, w.box, api.SyncRequest{LocalPath: w.local, Dest: "app"}, func(api.SyncResult, error) { cancel() }))
	failsWith(t, Watch(t.Context(), w.box, api.SyncRequest{LocalPath: w.local + "/nothing", Dest: "app"}, nil), api.NotFound, "nothing")
}

func TestWatchOverlooksIgnoredFilesAndCanPoll(t *testing.T) {
	w := newWorld(t)
	write(t, w.local, ".gitignore", "*.log\n", "debug.log", "1", "a", "1")
	time.Sleep(40 * time.Millisecond) // until the stamps can be trusted
	req := api.SyncRequest{LocalPath: w.local, Dest: "app"}
	run, err := syncUntilAlone(t.Context(), w.box, req, nil)
	must(t, err)
	defer run.close()
	watching := &watcher{req: req}
	watching.follow(run.src)
	for name, want := range map[string]bool{"debug.log": false, ".git": false, "a": true, "new": true} {
		same(t, watching.matters(filepath.Join(w.local, name)), want)
	}
	write(t, w.local, "debug.log", "2")
	same(t, []bool{watching.incomplete, watching.differs(t.Context())}, []bool{true, false})
	write(t, w.local, "a", "2")
	same(t, watching.differs(t.Context()), true)
}
