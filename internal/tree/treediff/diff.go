package treediff

import (
	"context"
	"errors"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

// Diff lists up to maxChanges of the paths that differ from oldDir to newDir, and makes a patch of
// up to maxPatchBytes, of whole files only. A folder is listed when it is empty, or when its own
// mode or owner changed. All changes in a .git or node_modules folder are listed as one.
func Diff(ctx context.Context, oldDir, newDir string, maxChanges, maxPatchBytes int) (api.Diff, error) {
	c, err := openBoth(ctx, oldDir, newDir)
	if err != nil {
		return api.Diff{}, err
	}
	defer c.close()
	d := &differ{
		Diff:       api.Diff{Changes: []api.Change{}},
		maxChanges: maxChanges,
		patcher:    patcher{from: tree.NewCursor(c.from), to: tree.NewCursor(c.to), room: maxPatchBytes},
	}
	defer d.patcher.from.Close()
	defer d.patcher.to.Close()
	c.visit = d.add
	c.tooDeep = func(error) error {
		d.Truncated = true
		return nil
	}
	err = c.folder("", c.from, c.to)
	if err != nil && !errors.Is(err, tree.ErrTooMany) {
		return api.Diff{}, err
	}
	d.settleFolder("")
	d.Patch, d.Truncated = d.patcher.text.String(), d.Truncated || d.patcher.leftOut || err != nil
	return d.Diff, nil
}

type differ struct {
	api.Diff
	maxChanges int
	patcher    patcher
	folder     api.Change // added or deleted, and not yet known to be empty
	summarised string     // the .git or node_modules that the walk is in
	summary    int        // its place in Changes, or -1
}

func (d *differ) add(ch change) error {
	path, kind := ch.path(), api.Modified
	if ch.from == nil {
		kind = api.Added
	} else if ch.to == nil {
		kind = api.Deleted
	}
	wasFolder, isFolder := ch.from != nil && ch.from.Kind == tree.Folder, ch.to != nil && ch.to.Kind == tree.Folder
	d.settleFolder(path)
	if bulk := bulkFolder(path, wasFolder || isFolder); bulk != "" {
		d.summarise(bulk, path, kind, wasFolder || isFolder)
		return nil
	}
	switch {
	case wasFolder && isFolder:
		d.list(api.Change{Path: path + "/", Kind: kind})
		return nil
	case isFolder:
		d.folder, ch.to, kind = api.Change{Path: path + "/", Kind: api.Added}, nil, api.Deleted
	case wasFolder:
		d.folder, ch.from, kind = api.Change{Path: path + "/", Kind: api.Deleted}, nil, api.Added
	}
	if ch.from == nil && ch.to == nil {
		return nil
	}
	d.list(api.Change{Path: path, Kind: kind})
	return d.patcher.add(ch)
}

// settleFolder lists the waiting folder unless the next change is inside it.
func (d *differ) settleFolder(next string) {
	if d.folder.Path != "" && !strings.HasPrefix(next, d.folder.Path) {
		d.list(d.folder)
	}
	d.folder = api.Change{}
}

func (d *differ) list(change api.Change) {
	d.count(change.Kind)
	d.append(change)
}

func (d *differ) append(change api.Change) (index int) {
	if len(d.Changes) >= d.maxChanges {
		d.Truncated = true
		return -1
	}
	d.Changes = append(d.Changes, change)
	return len(d.Changes) - 1
}

func (d *differ) count(kind api.ChangeKind) {
	switch kind {
	case api.Added:
		d.Added++
	case api.Modified:
		d.Modified++
	case api.Deleted:
		d.Deleted++
	}
}

func (d *differ) summarise(bulk, path string, kind api.ChangeKind, isFolder bool) {
	if d.summarised != bulk {
		whole := api.Modified
		if path == bulk {
			whole = kind
		}
		d.summarised, d.summary = bulk, d.append(api.Change{Path: bulk + "/", Kind: whole})
	}
	if !isFolder {
		if d.count(kind); d.summary >= 0 {
			d.Changes[d.summary].Files++
		}
	}
}

// bulkFolder returns the outermost .git or node_modules folder that is or holds path, or "".
func bulkFolder(path string, isFolder bool) string {
	end := -1
	for name := range strings.SplitSeq(path, "/") {
		if end += len(name) + 1; (name == ".git" || name == "node_modules") && (isFolder || end < len(path)) {
			return path[:end]
		}
	}
	return ""
}
