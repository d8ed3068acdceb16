package transfer

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

const (
	maxRepositories = 100
	maxTags         = 1000
)

// gitFacts is where a local repository stands.
type gitFacts struct {
	tree.GitSynced
	config       string
	refs         map[string]string // tags on HEAD's history, and the branches that it is compared with
	partialClone bool
	ofCommit     bool // the index is Head's tree, not the repository's own
}

func (r *syncRun) sendRepositories() error {
	for i, folder := range r.src.repos {
		if i == maxRepositories {
			r.src.warn(fmt.Sprintf("Only the first %d repositories were given to the box as repositories.", maxRepositories))
			break
		}
		repo := newRepository(r.ctx, filepath.Join(r.src.folder, folder))
		err := r.sendRepository(repo, path.Join(r.state.Folder, folder))
		if folder != "" && api.IsType(err, api.Invalid) {
			r.src.warn(fmt.Sprintf("%s has its files but is no repository in the box: %s", folder, printable(err.Error())))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *syncRun) sendRepository(repo *repository, dest string) error {
	local, err := r.readFacts(repo)
	if err != nil {
		return err
	}
	box, err := r.fetchGitState(dest, local.Branch)
	if err != nil {
		return err
	}
	last := box.Last
	boxMoved := box.Head != last.Head || box.Branch != last.Branch
	req := tree.GitApplyRequest{Base: box, Synced: local.GitSynced, Refs: map[string]string{}}
	req.Move = local.Head != last.Head || local.Branch != last.Branch || (boxMoved && r.req.Force)
	if boxMoved && !req.Move {
		req.Synced.Index = last.Index
		r.src.warn(fmt.Sprintf("The repository in %s has moved on in the box, so its HEAD and index were left as they are.", printable(dest)))
	}
	if !req.Move && req.Synced == last {
		return nil
	}
	if local.Refs != last.Refs {
		req.Refs = local.refs
	}
	work, err := os.MkdirTemp("", "sandlot-git-")
	if err != nil {
		return tree.Explain(err, "make a temporary folder")
	}
	defer func() { _ = os.RemoveAll(work) }()
	files, err := stageRepository(repo, work, local, req)
	if err != nil {
		return tree.Explain(err, "prepare the repository in "+work)
	}
	if req.Move {
		r.keepBoxCommits(repo, dest, &req)
	}
	answer, sent, err := call(r.ctx, r.box, tree.OpGitApply, dest, req, func(w *tree.Writer) error { return r.writeStaged(w, work, files) })
	if err != nil {
		return err
	}
	r.result.UploadedBytes, r.wrote = r.result.UploadedBytes+sent, true
	return decodeAnswer(answer, &api.TreeApplied{})
}

func (r *syncRun) readFacts(repo *repository) (*gitFacts, error) {
	facts := &gitFacts{refs: map[string]string{}, ofCommit: r.src.commit != nil}
	index, err := repo.git("ls-files", "-z", "--stage", "-v")
	if err != nil {
		return nil, err
	}
	settings, err := repo.git("config", "-z", "--list")
	if err != nil {
		return nil, err
	}
	if facts.ofCommit {
		facts.Head, index = r.src.commit.id, r.src.commit.id
	} else {
		facts.Head, _ = repo.git("rev-parse", "--quiet", "--verify", "HEAD^{commit}") // none before the first commit
		facts.Branch, _ = repo.git("symbolic-ref", "--quiet", "HEAD")                 // none if detached
	}
	facts.config, facts.partialClone = boxConfig(settings)
	if facts.Head != "" && !facts.partialClone {
		tags, _ := repo.git("for-each-ref", "--format=%(objectname) %(refname)", "--merged="+facts.Head, "--sort=-creatordate", fmt.Sprint("--count=", maxTags), "refs/tags")
		for _, name := range []string{"@{upstream}", "refs/remotes/origin/HEAD"} {
			if pair, err := repo.git("rev-parse", name, "--symbolic-full-name", name); err == nil && strings.Contains(pair, "\nrefs/remotes/") {
				tags += " " + pair
			}
		}
		for fields := strings.Fields(tags); len(fields) >= 2; fields = fields[2:] {
			facts.refs[fields[1]] = fields[0]
		}
	}
	facts.Index, facts.Config = tree.HashBytes([]byte(index)), tree.HashBytes([]byte(facts.config))
	facts.Refs = tree.HashBytes(fmt.Append(nil, facts.refs))
	return facts, r.ctx.Err()
}

func (r *syncRun) fetchGitState(dest, branch string) (state tree.GitState, err error) {
	body, err := json.Marshal(tree.GitStateRequest{Branch: branch})
	if err != nil {
		return state, err
	}
	answer, err := r.box.Tree(r.ctx, string(tree.OpGitState), dest, bytes.NewReader(body))
	if err == nil {
		err = decodeAnswer(answer, &state)
	}
	// These become git's arguments on this computer.
	for _, id := range []string{state.Head, state.Tip, state.SyncedTip, state.Last.Head} {
		if _, notHex := hex.DecodeString(id); err == nil && id != "" && (notHex != nil || (len(id) != 40 && len(id) != 64)) {
			err = api.Errorf(api.Invalid, "the repository in %s is damaged; remove its .git in the box and sync again", printable(dest))
		}
	}
	return state, err
}

// keepBoxCommits gives a branch of its own to each commit made in the box that moving HEAD and
// the branch would leave unreachable.
func (r *syncRun) keepBoxCommits(repo *repository, dest string, req *tree.GitApplyRequest) {
	var tips []string
	if box := req.Base; box.Tip != "" && box.Tip != box.SyncedTip {
		tips = append(tips, box.Tip)
	}
	if box := req.Base; box.Branch == "" && box.Head != "" && box.Head != box.Last.Head {
		tips = append(tips, box.Head)
	}
	for _, tip := range tips {
		if _, err := repo.git("merge-base", "--is-ancestor", tip, req.Synced.Head); err != nil {
			branch := "sandlot-kept-" + tip[:12]
			req.Refs["refs/heads/"+branch] = tip
			r.src.warn(fmt.Sprintf("%s had commits in the box that this computer's branch lacks. They are on the box's branch %s.", printable(dest), branch))
		}
	}
}

func (r *syncRun) writeStaged(w *tree.Writer, work string, files []string) error {
	root, err := tree.OpenDir(work)
	if err != nil {
		return err
	}
	defer root.Close()
	cursor := tree.NewCursor(root)
	defer cursor.Close()
	m := &meter{ctx: r.ctx, report: r.progress, Progress: Progress{TotalFiles: len(files)}}
	for _, path := range files {
		e, _ := cursor.Stat(path)
		m.TotalBytes += e.Size
	}
	for _, path := range files {
		file, e, err := cursor.Open(path)
		if err != nil {
			return err
		}
		m.from = file
		err = w.WriteFile(&tree.Entry{Path: path, Kind: tree.File, Size: e.Size, Mode: 0o644}, m)
		file.Close()
		if err != nil {
			return err
		}
		m.Files++
	}
	m.flush()
	return nil
}
