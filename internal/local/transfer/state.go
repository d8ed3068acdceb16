package transfer

import (
	"context"
	"path"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

// boxState is what the box has at a sync's destination.
type boxState struct {
	tree.State
	ledger tree.Sorted // what earlier syncs put there
	drift  tree.Sorted // Present where it holds something else, and Delete where it holds nothing
	probed tree.Sorted // Present, for the paths that it was asked about
}

func fetchState(ctx context.Context, box Box, dest string, src *source, remembered *cache) (*boxState, error) {
	fileName := src.only
	if fileName != "" && strings.HasSuffix(dest, "/") {
		dest = path.Join(dest, fileName)
	}
	answer, _, err := call(ctx, box, tree.OpState, dest, tree.StateRequest{FileName: fileName, Expect: remembered.Digest}, nil)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	state := &boxState{}
	r, err := tree.NewReader(answer, &state.State)
	if err != nil {
		return nil, err
	}
	if !path.IsAbs(state.Folder) || len(state.Folder) > tree.MaxPathBytes || (fileName == "") != (state.Only == "") {
		return nil, errConfused
	}
	ledger, drift := src.scratch.NewSorter(), src.scratch.NewSorter()
	err = r.Each(func(verb tree.Verb, e tree.Entry) error {
		switch verb {
		case tree.Present, tree.Delete:
			drift.Add(verb, &e)
		case tree.Known:
			ledger.Add(verb, &e)
		default:
			return errConfused
		}
		return nil
	})
	if err == nil {
		state.drift, err = drift.Sorted()
	}
	if state.ledger = remembered.entries; err == nil && state.Digest != remembered.Digest {
		state.ledger, err = ledger.Sorted()
	}
	return state, err
}

var errConfused error = &api.Error{Type: api.Unavailable, Message: "the box's answer makes no sense; run the transfer again, and if that fails start a new box"}

// probe asks what the box holds at these paths.
func (s *boxState) probe(ctx context.Context, box Box, files tree.Sorted, scratch *tree.Scratch) error {
	answer, _, err := call(ctx, box, tree.OpProbe, s.Folder, struct{}{}, func(w *tree.Writer) error { return w.WriteAll(files) })
	if err != nil {
		return err
	}
	defer answer.Close()
	r, err := tree.NewReader(answer, &struct{}{})
	if err == nil {
		s.probed, err = scratch.ReadAll(r)
	}
	return err
}
