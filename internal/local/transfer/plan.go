package transfer

import (
	"slices"

	"github.com/sandlot/sandlot/internal/tree"
)

// Below this, sending new files costs less than a call to ask whether the box has them.
const minProbeBytes = 256 << 10

// plan is what a sync is to do, decided from three versions of each path: the source's, the one
// last synced, and the box's.
type plan struct {
	deletes      []*tree.Entry // children first
	steps        []step
	held         map[string]*tree.Entry // synced earlier and left out now, but not gone
	changedOnBox []string
	emptySource  bool // so nothing is deleted
}

type step struct {
	verb     tree.Verb
	entry    *tree.Entry
	boxStamp tree.Stamp // for an Adjust: the box's file that was seen to have this content
}

// toProbe lists the files that the box may have already, though its ledger does not say so: after
// a git clone, in a workspace, or by the same edit on both sides.
func toProbe(src *source, state *boxState, dryRun bool) []*tree.Entry {
	if state.Empty || state.Missing {
		return nil
	}
	var unrecorded, edited []*tree.Entry
	var bytes int64
	tree.Pair(src.entries, state.ledger, func(local, synced *tree.Entry) {
		if local == nil || local.Kind == tree.Folder {
			return
		}
		if synced == nil {
			unrecorded, bytes = append(unrecorded, local), bytes+local.Size
		} else if present := state.present[local.Path]; present != nil && present.Kind == tree.File && present.Size == local.Size && present.Hash == (tree.Hash{}) {
			edited = append(edited, local)
		}
	})
	if dryRun || len(state.ledger) == 0 || bytes >= minProbeBytes || len(edited) > 0 {
		return append(unrecorded, edited...)
	}
	return nil
}

// toHash lists the files that only their content can tell from the box's. The rest are hashed as
// they are sent, and so are read once.
func toHash(src *source, state *boxState) (files []*tree.Entry) {
	tree.Pair(src.entries, state.ledger, func(local, synced *tree.Entry) {
		if local == nil || local.Kind != tree.File || local.Hash != (tree.Hash{}) {
			return
		}
		present := state.present[local.Path]
		if (synced != nil && synced.Size == local.Size && !state.missing[local.Path]) || (present != nil && present.Size == local.Size) {
			files = append(files, local)
		}
	})
	return files
}

func makePlan(src *source, state *boxState, force bool) *plan {
	p := &plan{held: map[string]*tree.Entry{}}
	hasFiles := slices.ContainsFunc(src.entries, func(e tree.Entry) bool { return e.Kind != tree.Folder })
	cursor := tree.NewCursor(src.root)
	defer cursor.Close()
	tree.Pair(src.entries, state.ledger, func(local, synced *tree.Entry) {
		switch {
		case local != nil:
			p.decide(local, synced, state.present[local.Path], state.missing[local.Path], force)
		case src.stillHas(cursor, synced.Path):
			p.held[synced.Path] = synced
		case !hasFiles:
			p.held[synced.Path], p.emptySource = synced, true
		default:
			p.deletes = append(p.deletes, synced)
			if state.present[synced.Path] != nil {
				p.changedOnBox = append(p.changedOnBox, synced.Path)
			}
		}
	})
	slices.Reverse(p.deletes)
	return p
}

// decide handles one path of the source. present is nil if the box has it as synced, or not at all.
func (p *plan) decide(local, synced, present *tree.Entry, missing, force bool) {
	unchanged := synced != nil && local.Same(synced)
	if present == nil {
		switch {
		case unchanged && !missing:
		case synced != nil && !missing && local.Kind == tree.File && local.SameContent(synced):
			p.steps = append(p.steps, step{verb: tree.Adjust, entry: local})
		default:
			p.steps = append(p.steps, step{verb: tree.Put, entry: local})
		}
		return
	}
	// An edit made only in the box stays. A folder does not yield, since its files need it.
	leave := unchanged && !force && local.Kind != tree.Folder
	if leave || !local.SameContent(present) {
		p.changedOnBox = append(p.changedOnBox, local.Path)
	}
	switch {
	case leave:
	case local.SameContent(present):
		p.steps = append(p.steps, step{tree.Adjust, local, present.Stamp})
	default:
		p.steps = append(p.steps, step{verb: tree.Put, entry: local})
	}
}

func (s step) sendsFile() bool { return s.verb == tree.Put && s.entry.Kind != tree.Folder }
