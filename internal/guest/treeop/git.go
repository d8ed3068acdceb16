//go:build unix

package treeop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

// A repository is written as plain files, so the box needs no git. What a sync gave it is noted
// inside .git, and so follows it through forks, rewinds and workspaces.
const (
	gitRecordFile    = "sandlot-sync"
	gitRecordVersion = 1
	maxGitFileBytes  = 64 << 20
)

type gitRecord struct {
	Version int `json:"version"`
	tree.GitSynced
}

// syncedRef marks the commit that a branch was last synced at, which also keeps it from git gc.
func syncedRef(branch string) string {
	return fmt.Sprintf("refs/sandlot/synced-%x", tree.HashBytes([]byte(branch)))
}

type repository struct {
	dir    *tree.Dir // .git
	cursor *tree.Cursor
}

func (c *call) openRepository(create bool) (*repository, error) {
	dir, err := c.openFolder(tree.Join(c.path, ".git"), create)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, tree.Explain(err, "open /"+c.path+"/.git")
	}
	if err != nil {
		return nil, err
	}
	if _, err := dir.Stat("reftable"); err == nil {
		dir.Close()
		return nil, api.Errorf(api.Unsupported, "the repository in /%s uses reftable; sync without git, or to another folder", c.path)
	}
	return &repository{dir, tree.NewCursor(dir)}, nil
}

func (r *repository) close() {
	r.cursor.Close()
	r.dir.Close()
}

func (r *repository) read(path string) string {
	content, _ := r.cursor.ReadFile(path, maxGitFileBytes)
	return string(content)
}

func (r *repository) commitOf(ref string) string {
	if tree.CheckPath(ref) != nil {
		return ""
	}
	if loose := strings.TrimSpace(r.read(ref)); loose != "" {
		return loose
	}
	for line := range strings.Lines(r.read("packed-refs")) {
		if commit, name, _ := strings.Cut(strings.TrimSpace(line), " "); name == ref {
			return commit
		}
	}
	return ""
}

func (r *repository) state(branch string) tree.GitState {
	head := strings.TrimSpace(r.read("HEAD"))
	state := tree.GitState{Head: head, Tip: r.commitOf(branch), SyncedTip: r.commitOf(syncedRef(branch))}
	if name, attached := strings.CutPrefix(head, "ref: "); attached {
		state.Branch, state.Head = name, r.commitOf(name)
	}
	var record gitRecord
	if head != "" && json.Unmarshal([]byte(r.read(gitRecordFile)), &record) == nil && record.Version == gitRecordVersion {
		state.Last = record.GitSynced
	}
	return state
}

func (c *call) gitState() error {
	var req tree.GitStateRequest
	if err := json.NewDecoder(io.LimitReader(c.in, 64<<10)).Decode(&req); err != nil {
		return api.Errorf(api.Invalid, "the request is not JSON (%w); use the sandlot program of the server's version", err)
	}
	repo, err := c.openRepository(false)
	if errors.Is(err, fs.ErrNotExist) {
		return c.answer(tree.GitState{})
	}
	if err != nil {
		return err
	}
	defer repo.close()
	return c.answer(repo.state(req.Branch))
}

func (c *call) gitApply() error {
	var req tree.GitApplyRequest
	r, err := tree.NewReader(c.in, &req)
	if err != nil {
		return err
	}
	repo, err := c.openRepository(true)
	if err != nil {
		return err
	}
	defer repo.close()
	if err := repo.dir.Lock(); err != nil {
		return err
	}
	if repo.state(req.Synced.Branch) != req.Base {
		return api.Errorf(api.Conflict, "the repository in /%s changed during the sync; run it again", c.path)
	}
	applied := api.TreeApplied{Path: "/" + tree.Join(c.path, ".git")}
	if err := repo.receive(r, req.Base, &applied); err != nil {
		return err
	}
	if err := repo.advance(req); err != nil {
		return err
	}
	return c.answer(applied)
}

func (r *repository) receive(stream *tree.Reader, base tree.GitState, applied *api.TreeApplied) error {
	isNew := r.read("HEAD") == ""
	ownConfig := isNew || tree.HashBytes([]byte(r.read("config"))) == base.Last.Config
	applier := tree.NewApplier(r.dir, tree.ApplyOptions{Done: func(o tree.Outcome) { tally(applied, o) }})
	return applier.Finish(stream.Each(func(verb tree.Verb, e tree.Entry) error {
		folder, _ := tree.Split(e.Path)
		switch {
		case verb != tree.Put || e.Kind != tree.File:
		case e.Path == "shallow":
			return r.addShallow(stream)
		case e.Path == "config" && !ownConfig, e.Path == "info/exclude" && !isNew:
			return nil // the box has made them its own
		case e.Path == "config", e.Path == "info/exclude", e.Path == "index", folder == "objects/pack":
			applier.Wait() // a pack before its index, and objects before what names them
			return applier.Apply(verb, e, stream)
		}
		return api.Errorf(api.Invalid, "a sync does not write .git/%s; use the sandlot program of the server's version", e.Path)
	}))
}

// addShallow keeps the earlier boundaries too: commits made in the box may rest on them.
func (r *repository) addShallow(content io.Reader) error {
	more, err := io.ReadAll(io.LimitReader(content, maxGitFileBytes))
	if err != nil {
		return err
	}
	commits := strings.Fields(r.read("shallow") + "\n" + string(more))
	slices.Sort(commits)
	return tree.WriteFile(r.dir, "shallow", []byte(strings.Join(slices.Compact(commits), "\n")+"\n"))
}

// advance writes HEAD late: without one, a half-made repository is no repository.
func (r *repository) advance(req tree.GitApplyRequest) error {
	for _, folder := range []string{"objects/info", "objects/pack", "refs/heads", "refs/tags"} {
		if _, err := r.cursor.Folder(folder, true); err != nil {
			return err
		}
	}
	for name, commit := range req.Refs {
		if err := r.setRef(name, commit); err != nil {
			return err
		}
	}
	if synced := req.Synced; req.Move {
		head, err := synced.Head, error(nil)
		if synced.Head != "" {
			err = r.setRef(syncedRef(synced.Branch), synced.Head)
		}
		if synced.Branch != "" {
			head, err = "ref: "+synced.Branch, cmp.Or(err, r.setRef(synced.Branch, synced.Head))
		}
		if err == nil {
			err = tree.WriteFile(r.dir, "HEAD", []byte(head+"\n"))
		}
		if err != nil {
			return err
		}
	}
	record, err := json.Marshal(gitRecord{gitRecordVersion, req.Synced})
	if err != nil {
		return err
	}
	return tree.WriteFile(r.dir, gitRecordFile, record)
}

func (r *repository) setRef(name, commit string) error {
	if !strings.HasPrefix(name, "refs/") || tree.CheckPath(name) != nil {
		return api.Errorf(api.Invalid, "%.200q is not the name of a git reference; rename the branch", name)
	}
	if commit == "" {
		return nil // a branch with no commit yet
	}
	if folder, err := r.cursor.Folder(name, false); err == nil && !isEmpty(folder) {
		return api.Errorf(api.Invalid, "the box has references beneath %s/, so %s cannot be made; rename them there", name, name)
	}
	r.cursor.Close()
	return tree.WriteFile(r.dir, name, []byte(commit+"\n"))
}
