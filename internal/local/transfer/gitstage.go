package transfer

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandlot/sandlot/internal/tree"
)

// stageRepository makes in work the files that the box's .git lacks, and lists them in the order
// in which they are safe to write. It writes nothing to the person's repository.
func stageRepository(repo *repository, work string, local *gitFacts, req tree.GitApplyRequest) (files []string, err error) {
	own, shared := repo.folders()
	texts := map[string]string{
		"objects/info/alternates": filepath.ToSlash(filepath.Join(shared, "objects")) + "\n",
		"config":                  local.config,
		"info/exclude":            readSmallFile(filepath.Join(shared, "info", "exclude")) + "\n/" + tree.OwnFolder + "/\n",
		"shallow":                 readSmallFile(filepath.Join(shared, "shallow")),
	}
	if local.partialClone { // its history has holes, so the box gets the one commit
		texts["shallow"] = local.Head
	}
	for name, text := range texts {
		path := filepath.Join(work, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return nil, err
		}
	}
	staging := newRepository(repo.ctx, repo.top)
	staging.env = []string{"GIT_INDEX_FILE=" + filepath.Join(work, "index")}
	withIndex := req.Move || req.Synced.Index != req.Base.Last.Index
	if withIndex {
		if err := stageIndex(staging, own, work, local); err != nil {
			return nil, err
		}
	}
	if files, err = stageObjects(staging, work, local, req); err != nil {
		return nil, err
	}
	if texts["shallow"] != "" {
		files = append(files, "shallow")
	}
	files = append(files, "config", "info/exclude")
	if withIndex {
		files = append(files, "index")
	}
	return files, nil
}

// stageIndex makes an index that stands alone and holds nothing particular to this computer.
func stageIndex(staging *repository, gitFolder, work string, local *gitFacts) error {
	args := []string{"read-tree", local.Head}
	if !local.ofCommit {
		args = []string{"update-index", "--no-split-index", "--no-untracked-cache", "--no-fsmonitor"}
		index, err := os.ReadFile(filepath.Join(gitFolder, "index"))
		if errors.Is(err, fs.ErrNotExist) {
			args, err = []string{"read-tree", "--empty"}, nil
		} else if err == nil {
			err = os.WriteFile(filepath.Join(work, "index"), index, 0o600)
		}
		if err != nil {
			return err
		}
	}
	_, err := staging.git(append([]string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.splitIndex=false",
		"-c", "core.untrackedCache=false", "-c", "index.skipHash=false"}, args...)...)
	return err
}

// stageObjects packs what HEAD, the references and the staged index need, less what the box has.
func stageObjects(staging *repository, work string, local *gitFacts, req tree.GitApplyRequest) (files []string, err error) {
	var revisions []string
	if local.Head != "" {
		revisions = append(revisions, local.Head)
	}
	for _, id := range req.Refs {
		revisions = append(revisions, id)
	}
	for _, had := range []string{req.Base.Head, req.Base.Tip, req.Base.SyncedTip, req.Base.Last.Head} {
		if had != "" {
			revisions = append(revisions, "^"+had, "^"+had+"^{tree}")
		}
	}
	objects, err := os.Create(filepath.Join(work, "wanted"))
	if err != nil {
		return nil, err
	}
	defer objects.Close()
	args := []string{"rev-list", "--objects", "--ignore-missing", "--single-worktree", "--indexed-objects", "--stdin"}
	if local.partialClone {
		args = append(args, "--max-count=1", "--missing=allow-promisor")
	}
	list := staging.command(args...)
	list.Stdin, list.Stdout = strings.NewReader(strings.Join(revisions, "\n")+"\n"), objects
	if err := staging.run(list); err != nil {
		return nil, err
	}
	if info, err := objects.Stat(); err != nil || info.Size() == 0 {
		return nil, err
	}
	packs := filepath.Join(work, "objects", "pack")
	_, err = objects.Seek(0, io.SeekStart)
	if err = cmp.Or(err, os.Mkdir(packs, 0o700)); err != nil {
		return nil, err
	}
	var names strings.Builder
	pack := staging.command("pack-objects", "--quiet", "--delta-base-offset", filepath.Join(packs, "pack"))
	pack.Env = append(pack.Env, "GIT_OBJECT_DIRECTORY="+filepath.Join(work, "objects"))
	pack.Stdin, pack.Stdout = objects, &names
	if err := staging.run(pack); err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq(names.String()) {
		files = append(files, "objects/pack/pack-"+name+".pack", "objects/pack/pack-"+name+".idx")
	}
	return files, nil
}
