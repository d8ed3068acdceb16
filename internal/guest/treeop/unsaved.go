//go:build unix

package treeop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandlot/sandlot/internal/tree"
	"github.com/sandlot/sandlot/internal/tree/ignore"
)

const (
	unsavedTimeout   = 4 * time.Second
	maxUnsavedFiles  = 20
	maxUnsavedRepos  = 20
	maxGitOutput     = 8 << 20
	maxRereadBytes   = 256 << 20 // a larger file whose stamp changed counts as edited, unread
	maxLinePathRunes = 200
)

// unsavedWork gathers what a stop would lose.
type unsavedWork struct {
	*call
	ctx    context.Context
	base   *baseline
	cursor *tree.Cursor
	git    string // empty if the box has none

	commits, files []string
	moreFiles      int
}

func (c *call) unsaved() error {
	dir, err := c.openFolder(c.path, false)
	if tree.IsMissing(err) {
		return c.answer([]string{})
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	base, err := c.loadBaseline(c.path, "")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), unsavedTimeout)
	defer cancel()
	u := &unsavedWork{call: c, ctx: ctx, base: base, cursor: tree.NewCursor(dir), git: c.findGit()}
	defer u.cursor.Close()
	if !u.askGit("") {
		err = c.walkWork(dir, c.path, "", base, u.visit)
	}
	lines := append(append([]string{}, u.commits...), u.files...)
	if u.moreFiles > 0 {
		lines = append(lines, fmt.Sprintf("and %d more files", u.moreFiles))
	}
	if err != nil || ctx.Err() != nil {
		lines = append(lines, fmt.Sprintf("/%s is too large to check in full; there may be more", c.path))
	}
	return c.answer(lines)
}

func (u *unsavedWork) visit(_ *tree.Dir, e tree.Entry, err error) error {
	if err == nil && e.Kind == tree.Folder && u.askGit(e.Path) {
		return fs.SkipDir
	}
	if err == nil {
		u.check(e, "new")
	}
	return u.ctx.Err()
}

// check lists a file unless it was synced, pulled or uploaded as it is now.
func (u *unsavedWork) check(e tree.Entry, ifUnknown string) {
	if e.Kind != tree.File && e.Kind != tree.Symlink {
		return
	}
	versions := u.base.known(e.Path)
	for i := range versions {
		if e.Untouched(&versions[i]) {
			return
		}
	}
	if e.Size <= maxRereadBytes && u.cursor.Match(&e, versions...) != nil {
		return
	}
	if len(u.files) == maxUnsavedFiles {
		u.moreFiles++
	} else if len(versions) > 0 {
		u.files = append(u.files, u.line(e.Path, "edited"))
	} else {
		u.files = append(u.files, u.line(e.Path, ifUnknown))
	}
}

func (u *unsavedWork) line(path, what string) string {
	quoted := fmt.Sprintf("%.*q", maxLinePathRunes, "/"+tree.Join(u.path, path))
	return quoted[1:len(quoted)-1] + ": " + what
}

// askGit reports whether the folder is a repository that git could account for. What is committed
// there is lost only if its commit is.
func (u *unsavedWork) askGit(folder string) bool {
	if _, err := u.cursor.Stat(tree.Join(folder, ".git")); err != nil {
		return false
	}
	status, err := u.runGit(folder, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
	if err != nil {
		return false
	}
	count, _ := u.runGit(folder, "rev-list", "--count", "--ignore-missing", "--branches", "HEAD", "refs/stash",
		"--not", "--remotes", "--glob=refs/sandlot/*", "--")
	if count = strings.TrimSpace(count); count != "" && count != "0" && len(u.commits) < maxUnsavedRepos {
		u.commits = append(u.commits, u.line(folder, "commits not pushed: "+count))
	}
	built := ignore.Rules{}.With("", builtOutput+tree.OwnFolder)
	listed := map[string]bool{}
	for record := range strings.SplitSeq(status, "\x00") {
		if len(record) < 4 || u.ctx.Err() != nil || (record[0] == '?' && isBeneathMatch(built, record[3:])) {
			continue
		}
		path := tree.Join(folder, strings.TrimSuffix(record[3:], "/"))
		listed[path] = true
		if e, err := u.cursor.Stat(path); err == nil && (e.Kind != tree.Folder || !u.askGit(path)) {
			u.check(e, "not committed")
		}
	}
	u.checkSyncedIgnored(folder, listed)
	return true
}

// checkSyncedIgnored covers ignored files that a sync sent all the same, such as a .env.
func (u *unsavedWork) checkSyncedIgnored(folder string, listed map[string]bool) {
	if len(u.base.synced) == 0 {
		return
	}
	ignored, _ := u.runGit(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	tops := map[string]bool{}
	for path := range strings.SplitSeq(ignored, "\x00") {
		if path = tree.Join(folder, strings.TrimSuffix(path, "/")); path != folder && u.base.asSynced(path) != nil {
			tops[path] = true
		}
	}
	if len(tops) == 0 {
		return
	}
	synced, _ := u.base.allSynced(u.scratch)
	_ = synced.Each(func(r *tree.Record) error {
		for above := r.Path; above != "" && !listed[r.Path]; above, _ = tree.Split(above) {
			if tops[above] {
				if e, err := u.cursor.Stat(r.Path); err == nil {
					u.check(e, "edited")
				}
				break
			}
		}
		return u.ctx.Err()
	})
}

func isBeneathMatch(rules ignore.Rules, path string) bool {
	for isFolder := false; path != ""; isFolder = true {
		if rules.Match(path, isFolder) {
			return true
		}
		path, _ = tree.Split(path)
	}
	return false
}

func (c *call) findGit() string {
	for _, folder := range append([]string{"/usr/bin", "/usr/local/bin", "/bin"}, filepath.SplitList(os.Getenv("PATH"))...) {
		path := filepath.Join(c.rootPath, folder, "git")
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && filepath.IsAbs(folder) {
			return path
		}
	}
	return ""
}

func (u *unsavedWork) runGit(folder string, args ...string) (string, error) {
	if u.git == "" {
		return "", errors.ErrUnsupported
	}
	// Naming the repository outright stops git from searching upwards or minding who owns it.
	cmd := exec.CommandContext(u.ctx, u.git, append([]string{"--no-optional-locks", "--git-dir=.git", "--work-tree=.", "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = filepath.Join(u.rootPath, u.path, folder)
	cmd.WaitDelay = 200 * time.Millisecond
	output := &boundedText{}
	cmd.Stdout = output
	err := cmd.Run()
	return output.text.String(), err
}

type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len() > maxGitOutput {
		return 0, io.ErrShortWrite
	}
	return b.text.Write(p)
}
