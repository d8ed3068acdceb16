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
	defer run.close()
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
// The caller closes the run, also after an error.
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
		run.close()
		time.Sleep(rand.N(time.Duration(attempt) * 5 * time.Millisecond))
	}
}

func (r *syncRun) close() {
	if r.src != nil {
		r.src.close()
	}
}

func (r *syncRun) run() (err error) {
	if r.src, err = openSource(r.req.LocalPath); err != nil {
		return err
	}
	remembered, err := r.lookAtBothSides()
	if err != nil {
		return err
	}
	p, err := r.makePlan(remembered)
	if err == nil {
		err = r.describe(p)
	}
	if err == nil && !r.req.DryRun {
		if r.wrote = p.steps.Len()+p.deletes.Len() > 0 || r.state.Missing; r.wrote {
			err = r.apply(p, remembered)
		} else if p.hashed || remembered.Digest != r.state.Digest {
			remembered.save(p.after)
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
		state, err = fetchState(ctx, r.box, r.req.Dest, r.src, remembered)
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

func (r *syncRun) makePlan(remembered *cache) (*plan, error) {
	entries, err := r.src.named(r.state.Only)
	if err != nil {
		return nil, err
	}
	both := sides{src: r.src, entries: entries, state: r.state, remembered: remembered}
	files, err := both.toProbe(r.req.DryRun)
	if err == nil && files.Len() > 0 {
		err = r.state.probe(r.ctx, r.box, files, &r.src.scratch)
	}
	if err != nil {
		return nil, err
	}
	return both.makePlan(r.ctx, r.req.Force)
}

func (r *syncRun) describe(p *plan) error {
	result := &r.result
	*result = api.SyncResult{
		Dest: printable(path.Join(r.state.Folder, r.state.Only)), DryRun: r.req.DryRun, Files: r.src.files,
		ChangedOnBox: append([]string{}, p.changedOnBox...), Skipped: []api.Skipped{}, Truncated: p.truncated,
	}
	if p.emptySource {
		r.src.warn("The source has no files to send, so nothing was deleted in the box.")
	}
	if !r.req.DryRun {
		return nil
	}
	result.SentFiles = p.sends.TotalFiles
	err := p.steps.Each(func(step *tree.Record) error {
		if sendsFile(step) {
			tree.AddListed(&result.WouldSend, &result.Truncated, step.Path)
		}
		return nil
	})
	return cmp.Or(err, tree.Align([]tree.Sorted{p.deletes, r.state.drift}, func(at []*tree.Record) error {
		if gone, inBox := at[0], at[1]; gone != nil && gone.Kind != tree.Folder && (inBox == nil || inBox.Verb != tree.Delete) {
			result.DeletedFiles++
			tree.AddListed(&result.WouldDelete, &result.Truncated, printable(gone.Path))
		}
		return nil
	}))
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
			remembered.save(p.after)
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

// writePlan brings p.after up to date with the files as they were read.
func (r *syncRun) writePlan(w *tree.Writer, p *plan) error {
	if err := p.deletes.Backward(func(gone *tree.Record) error { return w.Write(tree.Delete, &gone.Entry) }); err != nil {
		return err
	}
	m := &meter{Progress: p.sends, ctx: r.ctx, report: r.progress}
	cursor := tree.NewCursor(r.src.root)
	defer cursor.Close()
	asRead := r.src.scratch.NewSorter()
	err := p.steps.Each(func(step *tree.Record) error {
		unread, err := r.writeStep(w, step, cursor, m)
		if unread != nil {
			r.src.skipped[step.Path] = unreadableReason(unread)
			synced := cmp.Or(r.state.ledger.Find(step.Path), &tree.Record{Verb: tree.Delete, Entry: step.Entry})
			asRead.Add(synced.Verb, &synced.Entry)
		} else if sendsFile(step) {
			m.Files++
			asRead.Add(tree.Known, &step.Entry)
		}
		return cmp.Or(r.ctx.Err(), err)
	})
	if err != nil {
		return err
	}
	r.result.SentFiles = m.Files
	m.flush()
	changes, err := asRead.Sorted()
	if err == nil {
		p.after, err = p.after.Amend(changes)
	}
	return err
}

// writeStep tells a file that cannot be read, which the sync goes on without, from a broken stream.
func (r *syncRun) writeStep(w *tree.Writer, step *tree.Record, cursor *tree.Cursor, m *meter) (unread, err error) {
	if step.Verb != tree.Put || step.Kind != tree.File {
		return nil, w.Write(step.Verb, &step.Entry)
	}
	file, err := r.src.open(cursor, &step.Entry)
	if err != nil {
		return err, nil
	}
	defer file.Close()
	e := step.Entry
	e.Stamp, m.from = tree.Stamp{}, file
	if err = w.WriteFile(&e, m); errors.Is(err, tree.ErrAbandoned) {
		return err, nil
	}
	step.Hash = e.Hash
	return nil, err
}
