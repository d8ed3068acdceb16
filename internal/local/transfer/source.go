package transfer

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

// source is what a sync sends: a folder, one commit of it, or one file in it.
type source struct {
	folder string // absolute
	only   string // the file's name on this computer; the box may call it otherwise
	root   *tree.Dir

	scratch tree.Scratch // for every list of the sync

	listedAt time.Time
	entries  tree.Sorted
	files    int               // of those, the ones that are not folders
	skipped  map[string]string // path to reason
	repos    []string          // the tops of the repositories in it, sorted
	warnings []string
	commit   *commitReader // nil for a working tree
}

func openSource(localPath string) (*source, error) {
	path, err := absolute(localPath)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, tree.Explain(err, "sync "+localPath)
	}
	src := &source{folder: path, skipped: map[string]string{}}
	if info.Mode().IsRegular() {
		src.folder, src.only = filepath.Dir(path), filepath.Base(path)
	} else if !info.IsDir() {
		return nil, api.Errorf(api.Invalid, "%s is a device, a socket or a FIFO; sync a file or a folder", path)
	} else if holdsHome(path) {
		return nil, api.Errorf(api.Invalid, "%s is or holds your home folder, with your keys and passwords; sync a project's own folder, by its absolute path", path)
	}
	if src.root, err = tree.OpenDir(src.folder); err != nil {
		return nil, tree.Explain(err, "read "+src.folder)
	}
	return src, nil
}

// holdsHome catches "." in the wrong place: agents' clients often start the adapter in / or ~.
func holdsHome(folder string) bool {
	home, err := absolute("~")
	if err != nil {
		return folder == filepath.Dir(folder)
	}
	below, err := filepath.Rel(folder, home)
	return err == nil && filepath.IsLocal(below)
}

func (s *source) close() {
	s.root.Close()
	s.scratch.Close()
	if s.commit != nil {
		s.commit.close()
	}
}

// list fills in entries, without hashes.
func (s *source) list(ctx context.Context, req api.SyncRequest) error {
	if s.listedAt = time.Now(); s.only != "" {
		if req.Commit != "" || req.Git || len(req.AlsoPaths) > 0 {
			return api.Errorf(api.Invalid, "commit, git and alsoPaths need a folder, and %s is a file; leave them out", req.LocalPath)
		}
		file, e, err := s.root.Open(s.only)
		if err != nil {
			return tree.Explain(err, "read "+req.LocalPath)
		}
		file.Close()
		s.files = 1
		s.entries, err = s.listOf(tree.Entry{Path: s.only, Kind: tree.File, Size: e.Size, Mode: e.Perm(), Stamp: e.Stamp})
		return err
	}
	scanner, err := newScanner(ctx, s, req)
	if err == nil {
		err = scanner.scan()
	}
	if err == nil && req.Git && !slices.Contains(s.repos, "") {
		err = api.Errorf(api.Invalid, "git needs the top folder of a repository, and %s is not one; sync that folder, or leave git out", s.folder)
	}
	if err == nil && req.Commit != "" {
		err = s.listCommit(scanner, req.Commit)
	}
	return err
}

func (s *source) listOf(e tree.Entry) (tree.Sorted, error) {
	one := s.scratch.NewSorter()
	one.Add(tree.Present, &e)
	return one.Sorted()
}

// named gives the entries by the box's names, which differ only for a single file.
func (s *source) named(only string) (tree.Sorted, error) {
	if file := s.entries.Find(s.only); file != nil {
		file.Path = only
		return s.listOf(file.Entry)
	}
	return s.entries, nil
}

// open returns the file's content, and brings e up to date with it.
func (s *source) open(cursor *tree.Cursor, e *tree.Entry) (io.ReadCloser, error) {
	if s.commit != nil && s.commit.has(e.Path) {
		return s.commit.open(e.Path)
	}
	path, readAt := e.Path, time.Now()
	if s.only != "" {
		path = s.only
	}
	file, now, err := cursor.Open(path)
	if err != nil {
		return nil, err
	}
	e.Size, e.Mode, e.Stamp, e.Hash = now.Size, now.Perm(), now.Stamp.Settled(readAt), tree.Hash{}
	return file, nil
}

// hash reads the files. One that cannot be read keeps no hash, so it counts as changed and is
// reported when its turn comes to be sent.
func (s *source) hash(ctx context.Context, files []*tree.Entry) {
	tree.InParallel(s.root, len(files), func(cursor *tree.Cursor, i int) {
		file, err := s.open(cursor, files[i])
		if err != nil {
			return
		}
		defer file.Close()
		content := &meter{ctx: ctx, from: io.LimitReader(file, files[i].Size)}
		if hash, err := tree.HashReader(content, cursor.Buffer()); err == nil {
			files[i].Hash = hash
		}
	})
}

// stillHas reports whether a path that is not being sent is merely left out, rather than gone.
func (s *source) stillHas(cursor *tree.Cursor, path string) bool {
	if !isWithin(s.skipped, path) {
		return false
	}
	_, err := cursor.Stat(path)
	return !tree.IsMissing(err)
}

func (s *source) warn(warning string) {
	if !slices.Contains(s.warnings, warning) && len(s.warnings) < api.MaxListedPaths {
		s.warnings = append(s.warnings, warning)
	}
}
