//go:build unix

// Package treeop is the box's side of the tree calls: sync, pull, archives, rewind and the list
// of unsaved work. The guest starts a short-lived process for each call, which calls [Run].
//
// A ledger for each destination records what syncs put there. It is what tells a file that was
// synced from one that the box edited or built. Without one, as in a box started from a
// workspace, files are compared by content and nothing is deleted.
package treeop

import (
	"encoding/json"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

// Paths in this package are relative to the box's "/", with links resolved.
const (
	workFolder    = "work"
	ownFolder     = workFolder + "/" + tree.OwnFolder
	secretsFolder = ownFolder + "/env"
	ledgersFolder = ownFolder + "/sync/ledgers"
	copiesFolder  = ownFolder + "/sync/kept"
)

const maxLinks = 40

// call is one tree call.
type call struct {
	rootPath string
	root     *tree.Dir
	scratch  *tree.Scratch
	path     string
	in       io.Reader
	out      io.Writer
}

// Run carries out one tree call on path, which is absolute in the box whose "/" is root. Whatever
// can be refused is refused before the first byte of out.
//
// After an error it leaves the rest of in unread, so that a full disk is reported before gigabytes
// more are sent. To abort a call, end in: Run then clears up and records what it had written.
func Run(root string, op tree.Op, path string, in io.Reader, out io.Writer) (err error) {
	if in == nil {
		in = strings.NewReader("")
	}
	defer func() {
		if err == nil {
			_, _ = io.Copy(io.Discard, in)
		}
	}()
	if root == "" || !strings.HasPrefix(path, "/") || len(path) > tree.MaxPathBytes || strings.Contains(path, "\x00") {
		return api.Errorf(api.Invalid, "%.200q is not a path in the box; give an absolute one of at most %d bytes", path, tree.MaxPathBytes)
	}
	dir, err := tree.OpenDir(root)
	if err != nil {
		return tree.Explain(err, "open the box's root")
	}
	defer dir.Close()
	c := &call{rootPath: root, root: dir, scratch: &tree.Scratch{Folder: filepath.Join(root, ownFolder)}, in: in, out: out}
	defer c.scratch.Close()
	if c.path, err = c.resolve(path); err != nil {
		return tree.Explain(err, "find "+path)
	}
	if err := c.refuseOwnFiles(op); err != nil {
		return err
	}
	return tree.Explain(c.dispatch(op), "use /"+c.path)
}

func (c *call) dispatch(op tree.Op) error {
	switch op {
	case tree.OpState:
		return c.state()
	case tree.OpProbe:
		return c.probe()
	case tree.OpApply:
		return c.apply()
	case tree.OpGitState:
		return c.gitState()
	case tree.OpGitApply:
		return c.gitApply()
	case tree.OpPack:
		return c.pack()
	case tree.OpPulled:
		return c.pulled()
	case tree.OpUntar:
		return c.untar()
	case tree.OpTar:
		return c.tar()
	case tree.OpUnsaved:
		return c.unsaved()
	case tree.OpRestore:
		return c.restore()
	case tree.OpBuildInputs, tree.OpBuildSave, tree.OpBuildRestore:
		return c.build(op)
	}
	return api.Errorf(api.Unsupported, "this box does not know the tree call %.40q; start a new box", op)
}

// refuseOwnFiles lets a caller fetch a log or a kept copy by name, and nothing else of .sbx.
func (c *call) refuseOwnFiles(op tree.Op) error {
	_, own := tree.Beneath(ownFolder, c.path)
	_, secret := tree.Beneath(secretsFolder, c.path)
	fetch := op == tree.OpPack || op == tree.OpPulled || op == tree.OpTar
	if own && (!fetch || secret || c.path == ownFolder) {
		return api.Errorf(api.Invalid, "/%s is Sandlot's own and is left out of transfers; choose a path outside /%s", c.path, ownFolder)
	}
	return nil
}

// resolve follows the links in the path that the caller named as the box itself would, so never
// above its root. The path's end need not exist.
func (c *call) resolve(path string) (string, error) {
	cursor := tree.NewCursor(c.root)
	defer cursor.Close()
	resolved := ""
	for links := 0; path != ""; {
		var name string
		name, path, _ = strings.Cut(path, "/")
		if name == "" || name == "." {
			continue
		}
		if name == ".." {
			resolved, _ = tree.Split(resolved)
			continue
		}
		e, err := cursor.Stat(tree.Join(resolved, name))
		if err != nil && !tree.IsMissing(err) {
			return "", err
		}
		if e.Kind != tree.Symlink {
			resolved = tree.Join(resolved, name)
			continue
		}
		if links++; links > maxLinks {
			return "", api.Errorf(api.Invalid, "/%s is a loop of symbolic links; remove it or choose another path", e.Path)
		}
		if path = e.Link + "/" + path; path[0] == '/' {
			resolved = ""
		}
	}
	return resolved, nil
}

// openFolder opens a folder of the box for the caller to close.
func (c *call) openFolder(path string, create bool) (*tree.Dir, error) {
	cursor := tree.NewCursor(c.root)
	defer cursor.Close()
	dir, err := cursor.Folder(path, create)
	if err != nil {
		return nil, err
	}
	return dir.Sub(".")
}

// target splits the call's path, which must exist, into a folder and, if it is a file, its name.
func (c *call) target() (folder, only string, err error) {
	if c.path == "" {
		return "", "", nil
	}
	cursor := tree.NewCursor(c.root)
	defer cursor.Close()
	e, err := cursor.Stat(c.path)
	switch {
	case tree.IsMissing(err):
		return "", "", api.Errorf(api.NotFound, "/%s does not exist in the box; list its folder to find the right name", c.path)
	case err != nil:
		return "", "", err
	case e.Kind == tree.Special:
		return "", "", api.Errorf(api.Invalid, "/%s is a device, a socket or a FIFO; name a file or a folder", c.path)
	case e.Kind == tree.Folder:
		return c.path, "", nil
	}
	folder, only = tree.Split(c.path)
	return folder, only, nil
}

// walk visits the folder's contents, or only one file in it, without what no transfer carries.
func walk(dir *tree.Dir, folder, only string, visit tree.Visitor) error {
	if only != "" {
		e, err := dir.Stat(only)
		e.Path = only
		return visit(dir, e, err)
	}
	return dir.Walk("", func(parent *tree.Dir, e tree.Entry, err error) error {
		_, name := tree.Split(e.Path)
		kernels := folder == "" && (e.Path == "proc" || e.Path == "sys" || e.Path == "dev")
		if name == tree.OwnFolder || tree.IsTemp(name) || kernels {
			return fs.SkipDir
		}
		return visit(parent, e, err)
	})
}

func (c *call) answer(value any) error { return json.NewEncoder(c.out).Encode(value) }

// tally adds an outcome to the answer of a call that writes.
func tally(applied *api.TreeApplied, o tree.Outcome) {
	applied.DeletedFiles += o.Removed
	if o.Changed && o.Entry.Kind != tree.Folder {
		applied.WrittenFiles++
		applied.Bytes += o.Entry.Size
	}
	if o.Copy != "" {
		tree.AddListed(&applied.Overwritten, &applied.Truncated, api.Overwritten{Path: o.Entry.Path, Copy: "/" + o.Copy})
	}
	if o.Verb == tree.Skip {
		tree.AddListed(&applied.Skipped, &applied.Truncated, api.Skipped{Path: o.Entry.Path, Reason: o.Entry.Link})
	}
}

// isOwn reports whether a path in the folder is, or is inside, /work/.sbx.
func isOwn(folder, path string) bool {
	if folder != "" && folder != workFolder {
		return false
	}
	_, own := tree.Beneath(ownFolder, tree.Join(folder, path))
	return own
}
