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
	ledger  []tree.Entry           // what earlier syncs put there
	present map[string]*tree.Entry // what it holds where that is not the ledger's entry
	missing map[string]bool        // entries of the ledger that it no longer has
}

func fetchState(ctx context.Context, box Box, dest, fileName string, remembered *cache) (*boxState, error) {
	if fileName != "" && strings.HasSuffix(dest, "/") {
		dest = path.Join(dest, fileName)
	}
	answer, _, err := call(ctx, box, tree.OpState, dest, tree.StateRequest{FileName: fileName, Expect: remembered.Digest}, nil)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	state := &boxState{present: map[string]*tree.Entry{}, missing: map[string]bool{}}
	r, err := tree.NewReader(answer, &state.State)
	if err != nil {
		return nil, err
	}
	if !path.IsAbs(state.Folder) || len(state.Folder) > tree.MaxPathBytes || (fileName == "") != (state.Only == "") {
		return nil, errConfused
	}
	err = r.Each(func(verb tree.Verb, e tree.Entry) error {
		switch n := len(state.ledger); {
		case verb == tree.Present:
			state.present[e.Path] = new(e)
		case verb == tree.Delete:
			state.missing[e.Path] = true
		case verb == tree.Known && n < tree.MaxEntries && (n == 0 || tree.Compare(state.ledger[n-1].Path, e.Path) < 0):
			state.ledger = append(state.ledger, e)
		default:
			return errConfused
		}
		return nil
	})
	if state.Digest == remembered.Digest {
		state.ledger = remembered.entries
	}
	return state, err
}

var errConfused error = &api.Error{Type: api.Unavailable, Message: "the box's answer makes no sense; run the transfer again, and if that fails start a new box"}

// probe asks what the box holds at these paths.
func (s *boxState) probe(ctx context.Context, box Box, files []*tree.Entry) error {
	answer, _, err := call(ctx, box, tree.OpProbe, s.Folder, struct{}{}, func(w *tree.Writer) error {
		for _, e := range files {
			if err := w.Write(tree.Present, &tree.Entry{Path: e.Path, Kind: e.Kind, Size: e.Size}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	defer answer.Close()
	r, err := tree.NewReader(answer, &struct{}{})
	if err != nil {
		return err
	}
	return r.Each(func(_ tree.Verb, e tree.Entry) error {
		s.present[e.Path] = &e
		return nil
	})
}
