package tree

import (
	"encoding/hex"
	"errors"
)

// This file holds the headers of the tree calls' streams. Fields may be added, never changed: a
// running box is not upgraded.

// StateRequest opens OpState, and has no records.
type StateRequest struct {
	FileName string `json:"fileName,omitempty"` // set when the source is one file
	Expect   Hash   `json:"expect"`             // the Digest of the ledger that the caller remembers
}

// State answers OpState. Its records are the ledger as Known, unless it is the one expected, and
// then a Present or a Delete for each entry that the box has changed.
type State struct {
	Folder  string `json:"folder"`         // absolute; later calls name it, and paths are relative to it
	Only    string `json:"only,omitempty"` // the file's name, when the source is one file
	Digest  Hash   `json:"digest"`
	Missing bool   `json:"missing,omitempty"` // the folder does not exist
	Empty   bool   `json:"empty,omitempty"`   // it holds nothing, so OpProbe would find nothing
}

// ApplyRequest opens OpApply. Its records are Delete, children first, and then Put and Adjust.
type ApplyRequest struct {
	Only   string `json:"only,omitempty"`
	Base   Hash   `json:"base"` // the State's Digest; if another sync came between, the call is a Conflict
	Source string `json:"source"`
}

// PackRequest opens OpPack, and has no records.
type PackRequest struct {
	ChangedOnly bool `json:"changedOnly,omitempty"`
}

// Pack answers OpPack. Its records are Put, Delete and Skip, each after the Known versions of its
// path.
type Pack struct {
	Folder string `json:"folder"`         // absolute; paths are relative to it
	Only   string `json:"only,omitempty"` // the file's name, when the path is one file
}

// PulledRequest opens OpPulled. Its records are the Present and Delete that the pull carried out.
type PulledRequest struct {
	Source      string `json:"source"` // where they went, in the terms of ApplyRequest.Source
	ChangedOnly bool   `json:"changedOnly,omitempty"`
}

// Restore opens OpRestore. Its records are Delete, of a whole folder at a time, Put and Adjust.
type Restore struct {
	Root *Ownership `json:"root,omitempty"` // set if the top folder's own has changed
}

// Ownership is a mode and an owner.
type Ownership struct {
	Mode uint32 `json:"mode"`
	UID  uint32 `json:"uid"`
	GID  uint32 `json:"gid"`
}

// GitStateRequest is the JSON body of OpGitState.
type GitStateRequest struct {
	Branch string `json:"branch,omitempty"` // the full name of the branch to be sent
}

// GitState is the JSON answer of OpGitState. Commits are in hex, and empty when there is none.
type GitState struct {
	Branch    string    `json:"branch,omitempty"` // checked out; empty if HEAD is detached
	Head      string    `json:"head,omitempty"`
	Tip       string    `json:"tip,omitempty"`       // of the branch asked about
	SyncedTip string    `json:"syncedTip,omitempty"` // what a sync last set that branch to
	Last      GitSynced `json:"last"`
}

// GitSynced is what a sync gave a repository.
type GitSynced struct {
	Branch string `json:"branch,omitempty"`
	Head   string `json:"head,omitempty"`
	Index  Hash   `json:"index"`
	Config Hash   `json:"config"`
	Refs   Hash   `json:"refs"`
}

// GitApplyRequest opens OpGitApply. Its records are Put, of files relative to .git.
type GitApplyRequest struct {
	Base   GitState          `json:"base"` // if the repository has moved on since, the call is a Conflict
	Synced GitSynced         `json:"synced"`
	Move   bool              `json:"move,omitempty"` // set the branch and HEAD to Synced's
	Refs   map[string]string `json:"refs,omitempty"` // other references to set
}

// MarshalText gives the hash in hex.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText reads what MarshalText gives.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != 2*len(h) {
		return errors.New("a hash has 32 hex digits")
	}
	_, err := hex.Decode(h[:], text)
	return err
}
