package transfer

import (
	"cmp"
	"context"

	"github.com/sandlot/sandlot/internal/tree"
)

// Below this, sending new files costs less than a call to ask whether the box has them.
const minProbeBytes = 256 << 10

// plan is what a sync is to do, decided from three versions of each path: the source's, the one
// last synced, and the box's.
type plan struct {
	deletes tree.Sorted
	steps   tree.Sorted // Put; and Adjust, with the stamp of the box's file that was seen to have this content
	after   tree.Sorted // the source, and what was synced earlier and is left out now, but not gone

	sends        Progress // only its totals
	changedOnBox []string
	truncated    bool // that list
	hashed       bool // some file had to be read
	emptySource  bool // so nothing is deleted
}

// versions is one path on both sides. Any of them may be nil.
type versions struct {
	local, synced *tree.Entry
	present       *tree.Entry // the box's, unless that is as synced, or missing
	missing       bool
}

// sides is all that a plan is made from.
type sides struct {
	src        *source
	entries    tree.Sorted // the source's, by the box's names
	state      *boxState
	remembered *cache
}

// each visits the paths of the source and the ledger. An untouched file has its hash.
func (s sides) each(visit func(versions) error) error {
	lists := []tree.Sorted{s.entries, s.remembered.entries, s.state.drift, s.state.probed}
	ledger := 1
	if s.state.Digest != s.remembered.Digest {
		lists, ledger = append(lists, s.state.ledger), len(lists)
	}
	return tree.Align(lists, func(at []*tree.Record) error {
		v, then := versions{local: entryOf(at[0]), synced: entryOf(at[ledger])}, at[1]
		if v.local != nil && then != nil && v.local.Untouched(&then.Entry) {
			v.local.Hash = then.Hash
		}
		if inBox := cmp.Or(at[3], at[2]); inBox != nil && inBox.Verb == tree.Delete {
			v.missing = true
		} else {
			v.present = entryOf(inBox)
		}
		if v.local == nil && v.synced == nil {
			return nil
		}
		return visit(v)
	})
}

func entryOf(r *tree.Record) *tree.Entry {
	if r == nil {
		return nil
	}
	return &r.Entry
}

// toProbe lists the files that the box may have already, though its ledger does not say so: after
// a git clone, in a workspace, or by the same edit on both sides.
func (s sides) toProbe(dryRun bool) (tree.Sorted, error) {
	if s.state.Empty || s.state.Missing {
		return tree.Sorted{}, nil
	}
	files := s.src.scratch.NewSorter()
	var bytes int64
	var edited bool
	err := s.each(func(v versions) error {
		switch {
		case v.local == nil || v.local.Kind == tree.Folder:
			return nil
		case v.synced == nil:
			bytes += v.local.Size
		case v.present != nil && v.present.Kind == tree.File && v.present.Size == v.local.Size && v.present.Hash == (tree.Hash{}):
			edited = true
		default:
			return nil
		}
		files.Add(tree.Present, &tree.Entry{Path: v.local.Path, Kind: v.local.Kind, Size: v.local.Size})
		return nil
	})
	if err == nil && (dryRun || s.state.ledger.Len() == 0 || bytes >= minProbeBytes || edited) {
		return files.Sorted()
	}
	return tree.Sorted{}, err
}

// needsHash is true of a file that only its content can tell from the box's. The rest are hashed as
// they are sent, and so are read once.
func (v versions) needsHash() bool {
	if v.local == nil || v.local.Kind != tree.File || v.local.Hash != (tree.Hash{}) {
		return false
	}
	return (v.synced != nil && v.synced.Size == v.local.Size && !v.missing) || (v.present != nil && v.present.Size == v.local.Size)
}

// planner makes a plan, a batch of paths at a time.
type planner struct {
	plan
	src                            *source
	force                          bool
	cursor                         *tree.Cursor
	newDeletes, newSteps, newAfter *tree.Sorter
}

func (s sides) makePlan(ctx context.Context, force bool) (*plan, error) {
	scratch := &s.src.scratch
	p := &planner{
		src: s.src, force: force, cursor: tree.NewCursor(s.src.root),
		newDeletes: scratch.NewSorter(), newSteps: scratch.NewSorter(), newAfter: scratch.NewSorter(),
	}
	defer p.cursor.Close()
	var batch []versions
	err := s.each(func(v versions) error {
		if batch = append(batch, v); len(batch) < tree.BatchRecords {
			return nil
		}
		p.add(ctx, batch)
		batch = batch[:0]
		return ctx.Err()
	})
	p.add(ctx, batch)
	var failed [3]error
	p.deletes, failed[0] = p.newDeletes.Sorted()
	p.steps, failed[1] = p.newSteps.Sorted()
	p.after, failed[2] = p.newAfter.Sorted()
	return &p.plan, cmp.Or(err, cmp.Or(failed[:]...))
}

func (p *planner) add(ctx context.Context, batch []versions) {
	var unknown []*tree.Entry
	for _, v := range batch {
		if v.needsHash() {
			unknown, p.hashed = append(unknown, v.local), true
		}
	}
	p.src.hash(ctx, unknown)
	for _, v := range batch {
		switch {
		case v.local != nil:
			p.newAfter.Add(tree.Known, v.local)
			p.decide(v)
		case p.src.stillHas(p.cursor, v.synced.Path):
			p.newAfter.Add(tree.Known, v.synced)
		case p.src.files == 0:
			p.newAfter.Add(tree.Known, v.synced)
			p.emptySource = true
		default:
			p.newDeletes.Add(tree.Delete, &tree.Entry{Path: v.synced.Path, Kind: v.synced.Kind})
			if v.present != nil {
				p.noteChangedOnBox(v.synced.Path)
			}
		}
	}
}

// decide handles one path of the source.
func (p *planner) decide(v versions) {
	local := v.local
	unchanged := v.synced != nil && local.Same(v.synced)
	if v.present == nil {
		switch {
		case unchanged && !v.missing:
		case v.synced != nil && !v.missing && local.Kind == tree.File && local.SameContent(v.synced):
			p.adjust(*local, tree.Stamp{})
		default:
			p.put(local)
		}
		return
	}
	// An edit made only in the box stays. A folder does not yield, since its files need it.
	leave := unchanged && !p.force && local.Kind != tree.Folder
	if leave || !local.SameContent(v.present) {
		p.noteChangedOnBox(local.Path)
	}
	switch {
	case leave:
	case local.SameContent(v.present):
		p.adjust(*local, v.present.Stamp)
	default:
		p.put(local)
	}
}

func (p *planner) put(e *tree.Entry) {
	if p.newSteps.Add(tree.Put, e); e.Kind != tree.Folder {
		p.sends.TotalFiles++
		p.sends.TotalBytes += e.Size
	}
}

func (p *planner) adjust(e tree.Entry, inBox tree.Stamp) {
	e.Stamp = inBox
	p.newSteps.Add(tree.Adjust, &e)
}

func (p *planner) noteChangedOnBox(path string) {
	tree.AddListed(&p.changedOnBox, &p.truncated, printable(path))
}

func sendsFile(step *tree.Record) bool { return step.Verb == tree.Put && step.Kind != tree.Folder }
