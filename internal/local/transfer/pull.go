package transfer

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

const (
	defaultPullMB    = 64 << 10
	maxPullMB        = 16 << 20
	maxKnownVersions = 8
	maxWaiting       = 1 << 14 // far more than the applier has in hand
	localCopies      = tree.OwnFolder + "/kept"
)

// Pull fetches req.Path from the box into req.LocalPath. A local file that would be lost is kept
// in .sbx/kept there. progress may be nil.
func Pull(ctx context.Context, box Box, req api.PullRequest, progress func(Progress)) (api.PullResult, error) {
	result, err := pull(ctx, box, req, progress)
	if err != nil {
		return api.PullResult{}, cmp.Or(ctx.Err(), err)
	}
	return result, nil
}

func pull(ctx context.Context, box Box, req api.PullRequest, progress func(Progress)) (result api.PullResult, err error) {
	if err := checkPaths("path", req.Path, req.LocalPath); err != nil {
		return result, err
	}
	if req.MaxMB < 0 || req.MaxMB > maxPullMB {
		return result, api.Errorf(api.Invalid, "maxMB is %d; give 1 to %d, or leave it out", req.MaxMB, maxPullMB)
	}
	answer, _, err := call(ctx, box, tree.OpPack, req.Path, tree.PackRequest{ChangedOnly: req.ChangedOnly}, nil)
	if err != nil {
		return result, err
	}
	defer answer.Close()
	var scratch tree.Scratch
	defer scratch.Close()
	p := &puller{req: req, meter: meter{ctx: ctx, report: progress}, waiting: map[string]*arrival{}, outcomes: scratch.NewSorter()}
	if p.stream, err = tree.NewReader(answer, &p.pack); err != nil {
		return result, err
	}
	if err := p.chooseTarget(); err != nil {
		return result, err
	}
	if err := p.receive(); err != nil {
		return result, err
	}
	if err := p.acknowledge(ctx, box); err != nil {
		p.result.Warnings = append(p.result.Warnings, "The files are here, but the box may still list them as unsaved: "+printable(err.Error()))
	}
	return p.result, nil
}

type puller struct {
	req    api.PullRequest
	pack   tree.Pack
	stream *tree.Reader
	meter  meter
	folder string // receives the stream's paths
	only   string // the file's name on this computer

	mu       sync.Mutex // the applier's workers use the rest
	waiting  map[string]*arrival
	done     int
	outcomes *tree.Sorter
	result   api.PullResult
}

// arrival is what the box said about a path that is yet to be written.
type arrival struct {
	known []tree.Entry
	stamp tree.Stamp
}

// chooseTarget takes every local name from the request, never from the box.
func (p *puller) chooseTarget() error {
	target, err := absolute(p.req.LocalPath)
	if err != nil {
		return err
	}
	if p.folder = target; p.pack.Only != "" {
		if info, err := os.Stat(target); (err == nil && info.IsDir()) || strings.HasSuffix(filepath.ToSlash(p.req.LocalPath), "/") {
			name := path.Base(p.req.Path)
			if tree.CheckPath(name) != nil || !tree.Nameable(name) {
				return api.Errorf(api.Invalid, "%q cannot be a file's name here; give the new name in localPath", name)
			}
			target = filepath.Join(target, name)
		}
		p.folder, p.only = filepath.Dir(target), filepath.Base(target)
	}
	if slices.ContainsFunc(strings.Split(filepath.ToSlash(target), "/"), isGitName) {
		return api.Errorf(api.Forbidden, "%s is inside a .git folder, where a box's files could make git run commands; pull to another folder", target)
	}
	p.result.LocalPath = target
	return tree.Explain(os.MkdirAll(p.folder, 0o755), "make the folder "+p.folder)
}

func (p *puller) receive() error {
	root, err := tree.OpenDir(p.folder)
	if err != nil {
		return tree.Explain(err, "open "+p.folder)
	}
	defer root.Close()
	copies := &tree.Copies{Root: root, Folder: localCopies}
	applier := tree.NewApplier(root, tree.ApplyOptions{Copies: copies, Known: p.known, Done: p.record, LeaveFolderModes: true})
	guard := &guard{root: root, newGits: map[string]bool{}}
	budget := int64(cmp.Or(p.req.MaxMB, defaultPullMB)) << 20
	p.meter.from = p.stream
	err = applier.Finish(p.stream.Each(func(verb tree.Verb, e tree.Entry) error {
		if err := p.admit(verb, &e); err != nil {
			return err
		}
		if verb == tree.Put {
			if budget -= e.Size; budget < 0 {
				return api.Errorf(api.TooLarge, "%s holds more than %d MB; pull less of it, or raise maxMB", p.req.Path, cmp.Or(p.req.MaxMB, defaultPullMB))
			}
		}
		if verb == tree.Skip {
			p.skip(e.Path, e.Link)
		} else if refused, reason := guard.refuse(verb, &e); reason != "" && p.only == "" {
			p.skip(refused, reason)
		} else if p.expect(verb, &e); verb != tree.Known {
			if verb == tree.Put && e.Kind != tree.Folder {
				p.meter.Files++
			}
			return applier.Apply(verb, e, p)
		}
		return nil
	}))
	p.meter.flush()
	if copies.Set() != "" {
		_ = tree.WriteFile(root, tree.OwnFolder+"/.gitignore", []byte("*\n"))
	}
	return err
}

// admit refuses a record that the request gave no cause for, and gives a single file its name.
func (p *puller) admit(verb tree.Verb, e *tree.Entry) error {
	expected := verb == tree.Put || verb == tree.Known || verb == tree.Skip || (verb == tree.Delete && p.req.ChangedOnly && p.only == "")
	if !expected || (p.only != "" && (e.Path != p.pack.Only || (verb == tree.Put && e.Kind != tree.File))) {
		return errConfused
	}
	e.Path = cmp.Or(p.only, e.Path)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done > tree.MaxEntries || len(p.waiting) > maxWaiting {
		return tree.ErrTooMany
	}
	return p.meter.ctx.Err()
}

func (p *puller) Read(buf []byte) (int, error) { return p.meter.Read(buf) }
func (p *puller) ContentHash() tree.Hash       { return p.stream.ContentHash() }

// expect notes what the box says of a path, and strips the box's stamp, which means nothing here.
// A deleted path has no known versions: this computer's copy is the last, so it is always kept.
func (p *puller) expect(verb tree.Verb, e *tree.Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	a := p.waiting[e.Path]
	if a == nil || verb == tree.Delete {
		a = &arrival{}
		p.waiting[e.Path] = a
	}
	a.stamp, e.Stamp = e.Stamp, tree.Stamp{}
	if verb == tree.Known && len(a.known) < maxKnownVersions {
		a.known = append(a.known, *e)
	}
}

func (p *puller) known(path string) []tree.Entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	if a := p.waiting[path]; a != nil {
		return a.known
	}
	return nil
}

func (p *puller) record(o tree.Outcome) {
	if o.Verb == tree.Skip {
		p.skip(o.Entry.Path, o.Entry.Link)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if a := p.waiting[o.Entry.Path]; a != nil {
		o.Entry.Stamp = a.stamp
		delete(p.waiting, o.Entry.Path)
	}
	verb, inBox := o.Verb, o.Entry
	if inBox.Path = cmp.Or(p.pack.Only, inBox.Path); verb == tree.Put {
		verb = tree.Present
	}
	p.done++
	p.outcomes.Add(verb, &inBox)
	if o.Verb == tree.Delete {
		p.result.DeletedFiles += o.Removed
	} else if o.Entry.Kind != tree.Folder {
		p.result.Files++
		p.result.Bytes += o.Entry.Size
	}
	if o.Copy != "" {
		kept := api.Overwritten{Path: printable(o.Entry.Path), Copy: printable(filepath.Join(p.folder, o.Copy))}
		tree.AddListed(&p.result.Overwritten, &p.result.Truncated, kept)
	}
}

func (p *puller) skip(path, reason string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.waiting, path)
	if skipped := (api.Skipped{Path: printable(path), Reason: printable(reason)}); !slices.Contains(p.result.Skipped, skipped) {
		tree.AddListed(&p.result.Skipped, &p.result.Truncated, skipped)
	}
}

// acknowledge tells the box which of its files are now safe here.
func (p *puller) acknowledge(ctx context.Context, box Box) error {
	if p.done == 0 {
		return nil
	}
	outcomes, err := p.outcomes.Sorted()
	if err != nil {
		return err
	}
	header := tree.PulledRequest{ChangedOnly: p.req.ChangedOnly}
	if p.only == p.pack.Only {
		header.Source = sourceName(p.folder)
	}
	answer, _, err := call(ctx, box, tree.OpPulled, p.pack.Folder, header, func(w *tree.Writer) error { return w.WriteAll(outcomes) })
	if err != nil {
		return err
	}
	return decodeAnswer(answer, &struct{}{})
}
