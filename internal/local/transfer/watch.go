package transfer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

const (
	quietTime    = 50 * time.Millisecond // an editor's save is several events
	longestDelay = time.Second           // a file that never rests holds up the others no longer
	firstRetry   = 250 * time.Millisecond
	longestRetry = 10 * time.Second
	pollInterval = 2 * time.Second
)

// Watch syncs now, and again after each local change, until ctx ends; then it returns nil. each is
// told of the first sync, of every later one that changed something, and of every error. After an
// error it tries again, except that it returns the error if the box has stopped, or if the first
// sync shows that the request itself is wrong.
func Watch(ctx context.Context, box Box, req api.SyncRequest, each func(api.SyncResult, error)) error {
	if err := checkSyncRequest(req); err != nil {
		return err
	}
	w := &watcher{req: req}
	if notifier, err := fsnotify.NewWatcher(); err == nil {
		w.notifier = notifier
		defer notifier.Close()
	}
	var retry time.Duration
	for first := true; ; first = false {
		run, err := syncUntilAlone(ctx, box, req, nil)
		// A folder that was not yet watched may have changed since it was listed.
		again := run.listed && w.follow(run.src)
		if run.close(); ctx.Err() != nil {
			return nil
		}
		if api.IsType(err, api.Gone) || (first && isHopeless(err)) {
			return err
		}
		if err != nil {
			each(api.SyncResult{}, err)
			retry = min(max(2*retry, firstRetry), longestRetry)
		} else {
			if first || run.wrote || retry > 0 {
				each(run.result, nil)
			}
			retry = 0
		}
		if !again || err != nil {
			w.wait(ctx, retry)
		}
	}
}

func isHopeless(err error) bool {
	return err != nil && slices.Contains([]api.ErrorType{api.Invalid, api.NotFound, api.Unauthenticated, api.Forbidden, api.TooLarge}, api.AsError(err).Type)
}

type watcher struct {
	req        api.SyncRequest
	notifier   *fsnotify.Watcher // nil if the system has none to give
	incomplete bool              // some folder is not watched, so the source is polled too
	src        *source           // as last listed
	outline    tree.Hash         // of that listing, if it is polled
	gitFolders []string
}

// follow watches the source's folders and no others, and reports whether any of them is new.
func (w *watcher) follow(src *source) (added bool) {
	w.src, w.gitFolders, w.incomplete = src, nil, w.notifier == nil
	defer func() {
		if w.incomplete {
			w.outline = outline(src)
		}
	}()
	if w.notifier == nil {
		return false
	}
	wanted := map[string]bool{src.folder: true}
	w.incomplete = src.entries.Each(func(r *tree.Record) error {
		if r.Kind == tree.Folder {
			wanted[filepath.Join(src.folder, r.Path)] = true
		}
		return nil
	}) != nil
	for _, folder := range src.repos {
		if w.req.Git || w.req.Commit != "" {
			own, _ := (&repository{top: filepath.Join(src.folder, folder)}).folders()
			wanted[own], w.gitFolders = true, append(w.gitFolders, own)
		}
	}
	for _, folder := range w.notifier.WatchList() {
		if !wanted[folder] {
			_ = w.notifier.Remove(folder)
		}
		delete(wanted, folder)
	}
	for folder := range wanted {
		err := w.notifier.Add(folder)
		added = added || err == nil
		w.incomplete = w.incomplete || (err != nil && !tree.IsMissing(err))
	}
	return added
}

// wait returns once a change has settled, or after retry if that is not zero.
func (w *watcher) wait(ctx context.Context, retry time.Duration) {
	var events chan fsnotify.Event
	var failures chan error
	if w.notifier != nil {
		events, failures = w.notifier.Events, w.notifier.Errors
	}
	var deadline, quiet, poll <-chan time.Time
	if retry > 0 {
		deadline = time.After(retry)
	}
	if w.incomplete {
		poll = time.Tick(pollInterval)
	}
	for {
		var changed bool
		select {
		case <-ctx.Done():
			return
		case <-deadline:
			return
		case <-quiet:
			return
		case <-poll:
			changed = w.differs(ctx)
		case err := <-failures: // events were lost
			changed = err != nil
		case event := <-events:
			changed = w.matters(event.Name)
		}
		if changed && quiet == nil {
			deadline = time.After(longestDelay)
		}
		if changed {
			quiet = time.After(quietTime)
		}
	}
}

func (w *watcher) matters(path string) bool {
	folder, name := filepath.Dir(path), filepath.Base(path)
	if slices.Contains(w.gitFolders, folder) {
		return name == "index" || name == "HEAD" || name == "config" || name == "COMMIT_EDITMSG"
	}
	if w.src.only != "" {
		return name == w.src.only || path == w.src.folder
	}
	relative, _ := filepath.Rel(w.src.folder, path)
	return name != ".git" && name != tree.OwnFolder && !tree.IsTemp(name) && !onPurpose(w.src.skipped[filepath.ToSlash(relative)])
}

// differs lists the source afresh, without a call to the box, which may then go to sleep.
func (w *watcher) differs(ctx context.Context) bool {
	src, err := openSource(w.req.LocalPath)
	if err != nil {
		return true
	}
	defer src.close()
	return w.outline == tree.Hash{} || src.list(ctx, w.req) != nil || outline(src) != w.outline
}

// outline changes whenever the source does. It is zero if a file was too new for its stamp to tell.
func outline(src *source) tree.Hash {
	sum := sha256.New()
	err := src.entries.Each(func(r *tree.Record) error {
		if r.Kind == tree.File && r.Stamp.Settled(src.listedAt) == (tree.Stamp{}) {
			return tree.ErrAbandoned
		}
		_, err := fmt.Fprintf(sum, "%q %q %d %o %d %d\n", r.Path, r.Link, r.Kind, r.Mode, r.Size, r.Stamp)
		return err
	})
	if err != nil {
		return tree.Hash{}
	}
	return tree.Hash(sum.Sum(nil))
}
