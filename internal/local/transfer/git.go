package transfer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree/ignore"
)

// repository is a working tree on this computer: a clone, a linked worktree or a submodule.
type repository struct {
	ctx context.Context
	top string
	env []string // added to git's environment

	tracked func() ([]string, error) // sorted; read only once something turns out to be ignored
}

func newRepository(ctx context.Context, top string) *repository {
	r := &repository{ctx: ctx, top: top}
	r.tracked = sync.OnceValues(func() ([]string, error) {
		listing, err := r.git("ls-files", "-z")
		return splitNul(listing), err
	})
	return r
}

// findRepository returns the repository that holds folder, or nil, and folder's path in it.
func findRepository(ctx context.Context, folder string) (repo *repository, prefix string) {
	for top := folder; ; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return newRepository(ctx, top), strings.Trim(filepath.ToSlash(folder[len(top):]), "/")
		}
		if top == filepath.Dir(top) {
			return nil, ""
		}
	}
}

func (r *repository) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx, "git", append([]string{"--no-optional-locks", "--no-replace-objects", "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = r.top
	// Inside a git hook, these name the hook's repository, which need not be this one.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}, name)
	})
	cmd.Env = append(append(cmd.Env, "GIT_CEILING_DIRECTORIES="+filepath.Dir(r.top)), r.env...)
	return cmd
}

func (r *repository) run(cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case r.ctx.Err() != nil:
		return r.ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return api.Errorf(api.Unsupported, "%s is a git repository, but git is not installed on this computer; install it", r.top)
	}
	return api.Errorf(api.Invalid, "git failed in %s: %.500s; make `git status` work there and sync again", r.top, cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
}

// git returns a command's output without its last newline.
func (r *repository) git(args ...string) (string, error) {
	var stdout strings.Builder
	cmd := r.command(args...)
	cmd.Stdout = &stdout
	if err := r.run(cmd); err != nil {
		return "", err
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

// folders returns where the worktree's own git files are, and those that worktrees share.
func (r *repository) folders() (own, shared string) {
	follow := func(from, file, prefix string) string {
		text := readSmallFile(filepath.Join(from, file))
		target, ok := strings.CutPrefix(strings.TrimSpace(text), prefix)
		if !ok || target == "" {
			return ""
		}
		if filepath.IsAbs(target) {
			return filepath.Clean(target)
		}
		return filepath.Join(from, target)
	}
	own = cmp.Or(follow(r.top, ".git", "gitdir: "), filepath.Join(r.top, ".git"))
	return own, cmp.Or(follow(own, "commondir", ""), own)
}

// standardRules are the person's and the repository's own exclusions, which no .gitignore holds.
func (r *repository) standardRules() ignore.Rules {
	home, _ := os.UserHomeDir()
	global := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
	var rules ignore.Rules
	settings, _ := r.git("config", "-z", "--path", "--get-regexp", `^core\.(excludesfile|ignorecase)$`)
	for _, setting := range splitNul(settings) {
		if key, value, _ := strings.Cut(setting, "\n"); key == "core.ignorecase" {
			rules.FoldCase = slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
		} else if global = value; !filepath.IsAbs(value) {
			global = filepath.Join(r.top, value)
		}
	}
	_, shared := r.folders()
	return rules.With("", readSmallFile(global)).With("", readSmallFile(filepath.Join(shared, "info", "exclude")))
}

// tracks reports whether git tracks the path, or something beneath it.
func (r *repository) tracks(path string) (bool, error) {
	tracked, err := r.tracked()
	if _, found := slices.BinarySearch(tracked, path); found {
		return true, err
	}
	i, _ := slices.BinarySearch(tracked, path+"/")
	return i < len(tracked) && strings.HasPrefix(tracked[i], path+"/"), err
}

func splitNul(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// readSmallFile gives "" for anything but a readable regular file of a sane size.
func readSmallFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > ignore.MaxFileBytes {
		return ""
	}
	content, _ := os.ReadFile(path)
	return string(content)
}
