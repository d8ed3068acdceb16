package transfer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

const (
	maxSyncAttempts = 20 // each Conflict means that another sync got through
	maxPatterns     = 256
)

// Sync makes req.Dest in the box mirror req.LocalPath, sending only what differs. progress may be
// nil; it is called from one goroutine at a time.
func Sync(ctx context.Context, box Box, req api.SyncRequest, progress func(Progress)) (api.SyncResult, error) {
	if err := checkSyncRequest(req); err != nil {
		return api.SyncResult{}, err
	}
	run, err := syncUntilAlone(ctx, box, req, progress)
	if err != nil {
		return api.SyncResult{}, err
	}
	return run.result, nil
}

func checkSyncRequest(req api.SyncRequest) error {
	for _, list := range [][]string{req.AlsoPaths, req.Exclude} {
		if len(list) > maxPatterns || slices.ContainsFunc(list, func(s string) bool { return len(s) > tree.MaxPathBytes }) {
			return api.Errorf(api.TooLarge, "alsoPaths and exclude each take %d entries of %d bytes; name folders rather than files", maxPatterns, tree.MaxPathBytes)
		}
	}
	return checkPaths("dest", req.Dest, req.LocalPath)
}

// syncRun is one attempt at a sync.
type syncRun struct {
	ctx      context.Context
	box      Box
	req      api.SyncRequest
	progress func(Progress)

	src    *source
	listed bool // src has its entries
	state  *boxState
	result api.SyncResult
	wrote  bool
}

// syncUntilAlone starts over when another sync changed the destination between look and write.
func syncUntilAlone(ctx context.Context, box Box, req api.SyncRequest, progress func(Progress)) (*syncRun, error) {
	for attempt := 1; ; attempt++ {
		run := &syncRun{ctx: ctx, box: box, req: req, progress: progress}
		err := run.run()
		if err != nil && ctx.Err() != nil {
			return run, ctx.Err()
		}
		if !api.IsType(err, api.Conflict) || run.state == nil || attempt == maxSyncAttempts {
			return run, err
		}
		time.Sleep(rand.N(time.Duration(attempt) * 5 * time.Millisecond))
	}
}

func (r *syncRun) run() (err error) {
	if r.src, err = openSource(r.req.LocalPath); err != nil {
		return err
	}
	defer r.src.close()
	remembered, err := r.lookAtBothSides()
	if err != nil {
		return err
	}
	if r.src.only != "" {
		r.src.entries[0].Path = r.state.Only
	}
	remembered.recall(r.src.entries)
	if files := toProbe(r.src, r.state, r.req.DryRun); len(files) > 0 {
		if err := r.state.probe(r.ctx, r.box, files); err != nil {
			return err
		}
	}
	unknown := toHash(r.src, r.state)
	r.src.hash(r.ctx, unknown)
	p := makePlan(r.src, r.state, r.req.Force)
	r.describe(p)

	if !r.req.DryRun {
		if r.wrote = len(p.steps)+len(p.deletes) > 0 || r.state.Missing; r.wrote {
			err = r.apply(p, remembered)
		} else if len(unknown) > 0 || remembered.Digest != r.state.Digest {
			remembered.save(tree.Amend(r.src.entries, p.held))
		}
		if err == nil && r.req.Git {
			err = r.sendRepositories()
		}
	}
	r.listSkipped()
	r.result.Warnings = r.src.warnings
	return err
}

// lookAtBothSides scans the source while the box looks at the destination.
func (r *syncRun) lookAtBothSides() (remembered *cache, err error) {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	var state *boxState
	fetched := make(chan error)
	go func() {
		var err error
		remembered = loadCache(r.src, r.req.Dest, r.req.Commit != "")
		state, err = fetchState(ctx, r.box, r.req.Dest, r.src.only, remembered)
		fetched <- err
	}()
	err = r.src.list(r.ctx, r.req)
	if r.listed = err == nil; !r.listed {
		cancel()
	}
	if err = cmp.Or(err, <-fetched); err == nil {
		r.state = state
	}
	return remembered, err
}

func (r *syncRun) describe(p *plan) {
	result := &r.result
	*result = api.SyncResult{Dest: printable(path.Join(r.state.Folder, r.state.Only)), DryRun: r.req.DryRun, ChangedOnBox: []string{}, Skipped: []api.Skipped{}}
	for i := range r.src.entries {
		if r.src.entries[i].Kind != tree.Folder {
			result.Files++
		}
	}
	for _, path := range p.changedOnBox {
		tree.AddListed(&result.ChangedOnBox, &result.Truncated, printable(path))
	}
	if p.emptySource {
		r.src.warn("The source has no files to send, so nothing was deleted in the box.")
	}
	if !r.req.DryRun {
		return
	}
	for _, s := range p.steps {
		if s.sendsFile() {
			result.SentFiles++
			tree.AddListed(&result.WouldSend, &result.Truncated, s.entry.Path)
		}
	}
	for _, e := range slices.Backward(p.deletes) {
		if e.Kind != tree.Folder && !r.state.missing[e.Path] {
			result.DeletedFiles++
			tree.AddListed(&result.WouldDelete, &result.Truncated, printable(e.Path))
		}
	}
}

// listSkipped puts faults ahead of what was left out on purpose, since the list may be cut.
func (r *syncRun) listSkipped() {
	paths := slices.Sorted(maps.Keys(r.src.skipped))
	for _, wanted := range []bool{false, true} {
		for _, path := range paths {
			if reason := r.src.skipped[path]; onPurpose(reason) == wanted {
				tree.AddListed(&r.result.Skipped, &r.result.Truncated, api.Skipped{Path: path, Reason: reason})
			}
		}
	}
}

func onPurpose(reason string) bool { return reason == reasonIgnored || reason == reasonExcluded }

func (r *syncRun) apply(p *plan, remembered *cache) error {
	header := tree.ApplyRequest{Only: r.state.Only, Base: r.state.Digest, Source: sourceName(r.src.folder)}
	if r.state.Only != r.src.only { // under another name, it mirrors nothing in that folder
		header.Source = sourceName(filepath.Join(r.src.folder, r.src.only))
	}
	saved := make(chan struct{})
	var saving bool
	answer, sent, err := call(r.ctx, r.box, tree.OpApply, r.state.Folder, header, func(w *tree.Writer) error {
		if err := r.writePlan(w, p); err != nil {
			return err
		}
		// While the box works. Should it fail, the cache's hashes still hold and its digest is
		// just not the box's.
		saving = true
		go func() {
			remembered.save(tree.Amend(r.src.entries, p.held))
			close(saved)
		}()
		return nil
	})
	var applied api.TreeApplied
	if err == nil {
		err = decodeAnswer(answer, &applied)
	}
	if saving {
		<-saved
	}
	result := &r.result
	result.UploadedBytes, result.DeletedFiles, result.Truncated = sent, applied.DeletedFiles, result.Truncated || applied.Truncated
	for _, o := range applied.Overwritten {
		o = api.Overwritten{Path: printable(o.Path), Copy: printable(o.Copy)}
		tree.AddListed(&result.Overwritten, &result.Truncated, o)
		if !slices.Contains(result.ChangedOnBox, o.Path) {
			tree.AddListed(&result.ChangedOnBox, &result.Truncated, o.Path)
		}
	}
	slices.Sort(result.ChangedOnBox)
	return err
}

func (r *syncRun) writePlan(w *tree.Writer, p *plan) error {
	for _, e := range p.deletes {
		if err := w.Write(tree.Delete, &tree.Entry{Path: e.Path, Kind: e.Kind}); err != nil {
			return err
		}
	}
	m := &meter{ctx: r.ctx, report: r.progress}
	for _, s := range p.steps {
		if s.sendsFile() {
			m.TotalFiles, m.TotalBytes = m.TotalFiles+1, m.TotalBytes+s.entry.Size
		}
	}
	cursor := tree.NewCursor(r.src.root)
	defer cursor.Close()
	for _, s := range p.steps {
		unread, err := r.writeStep(w, s, cursor, m)
		if err = cmp.Or(r.ctx.Err(), err); err != nil {
			return err
		}
		if unread != nil {
			r.src.skipped[s.entry.Path] = unreadableReason(unread)
			p.held[s.entry.Path] = tree.Find(r.state.ledger, s.entry.Path)
		} else if s.sendsFile() {
			m.Files++
		}
	}
	r.result.SentFiles = m.Files
	m.flush()
	return nil
}

// writeStep tells a file that cannot be read, which the sync goes on without, from a broken stream.
func (r *syncRun) writeStep(w *tree.Writer, s step, cursor *tree.Cursor, m *meter) (unread, err error) {
	if s.verb != tree.Put || s.entry.Kind != tree.File {
		e := *s.entry
		e.Stamp = s.boxStamp
		return nil, w.Write(s.verb, &e)
	}
	file, err := r.src.open(cursor, s.entry)
	if err != nil {
		return err, nil
	}
	defer file.Close()
	e := *s.entry
	e.Stamp, m.from = tree.Stamp{}, file
	if err = w.WriteFile(&e, m); errors.Is(err, tree.ErrAbandoned) {
		return err, nil
	}
	s.entry.Hash = e.Hash
	return nil, err
}
