package transfer

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
	"github.com/sandlot/sandlot/internal/tree/ignore"
)

// Reasons for leaving a path out on purpose.
const (
	reasonIgnored  = "ignored"
	reasonExcluded = "excluded"
)

// scanner lists a working tree. It applies git's ignore rules itself, so one walk serves
// repositories and plain folders alike, and finds the empty folders that git does not list.
type scanner struct {
	ctx       context.Context
	src       *source
	exclude   ignore.Rules
	also      map[string]bool // alsoPaths
	aboveAlso map[string]bool // the folders that lead to them

	helpers      chan struct{}
	group        sync.WaitGroup
	found        *tree.Sorter
	count, files atomic.Int64
	mu           sync.Mutex // for src's lists
}

// scope is what decides about the contents of one folder.
type scope struct {
	repo    *repository // nil outside any
	inRepo  string      // the folder's path in repo, or else in the source
	rules   ignore.Rules
	ignored bool // the folder is entered only for what is tracked or asked for
	forced  bool // it is one of alsoPaths, or inside one
}

func newScanner(ctx context.Context, src *source, req api.SyncRequest) (*scanner, error) {
	s := &scanner{ctx: ctx, src: src, also: map[string]bool{}, aboveAlso: map[string]bool{}, helpers: make(chan struct{}, tree.Workers()-1)}
	s.found = src.scratch.NewSorter()
	s.exclude = s.exclude.With("", strings.Join(req.Exclude, "\n"))
	cursor := tree.NewCursor(src.root)
	defer cursor.Close()
	for _, given := range req.AlsoPaths {
		relative := given
		if filepath.IsAbs(given) {
			folder, _ := absolute(filepath.Dir(given))
			relative, _ = filepath.Rel(src.folder, filepath.Join(folder, filepath.Base(given)))
		}
		also := path.Clean(filepath.ToSlash(relative))
		if also == "." && relative != "" {
			s.also[""] = true
			continue
		}
		if tree.CheckPath(also) != nil {
			return nil, api.Errorf(api.Invalid, "alsoPaths has %.200q, which is not inside %s; sync it by itself", given, src.folder)
		}
		if _, err := cursor.Stat(also); err != nil {
			return nil, tree.Explain(err, fmt.Sprintf("send %.200q of alsoPaths", given))
		}
		s.also[also] = true
		for above, _ := tree.Split(also); above != ""; above, _ = tree.Split(above) {
			s.aboveAlso[above] = true
		}
	}
	return s, nil
}

func (s *scanner) scan() error {
	names, err := s.src.root.Names()
	if err != nil {
		return tree.Explain(err, "read "+s.src.folder)
	}
	s.list(s.src.root, "", names, s.topScope())
	s.group.Wait()
	if err := s.ctx.Err(); err != nil {
		return err
	}
	if s.count.Load() > tree.MaxEntries {
		return tree.ErrTooMany
	}
	slices.Sort(s.src.repos)
	s.src.files = int(s.files.Load())
	s.src.entries, err = s.found.Sorted()
	return err
}

// topScope gathers the rules of a repository that holds the source as a subfolder. A subfolder
// that the repository ignores, and that was asked for all the same, is a plain folder.
func (s *scanner) topScope() scope {
	plain := scope{forced: s.also[""]}
	repo, prefix := findRepository(s.ctx, s.src.folder)
	if prefix == "" {
		return plain
	}
	in := scope{repo: repo, rules: repo.standardRules(), forced: plain.forced}
	for name := range strings.SplitSeq(prefix, "/") {
		in.rules = in.rules.With(in.inRepo, readSmallFile(filepath.Join(repo.top, in.inRepo, ignore.FileName)))
		if in.inRepo = tree.Join(in.inRepo, name); in.rules.Match(in.inRepo, true) {
			in.ignored = true
		}
	}
	if in.ignored && !s.tracked(in, prefix) {
		return plain
	}
	return in
}

func (s *scanner) list(dir *tree.Dir, folder string, names []string, in scope) {
	if s.count.Add(int64(len(names))) > tree.MaxEntries || s.ctx.Err() != nil {
		return
	}
	in = s.enter(dir, folder, names, in)
	for _, name := range names {
		if name == ".git" || name == tree.OwnFolder || tree.IsTemp(name) {
			continue
		}
		e, err := dir.Stat(name)
		if e.Path = tree.Join(folder, name); err != nil {
			s.unreadable(e.Path, err)
			continue
		}
		e.Mode, e.UID, e.GID = e.Perm(), 0, 0
		inner, reason := s.judge(&e, name, folder, in)
		if reason != "" {
			s.skip(e.Path, reason)
		} else if e.Kind == tree.Folder {
			s.descend(dir, name, e, inner)
		} else {
			s.files.Add(1)
			s.found.Add(tree.Present, &e)
		}
	}
}

// enter adds what the folder itself brings: a repository of its own, and a .gitignore.
func (s *scanner) enter(dir *tree.Dir, folder string, names []string, in scope) scope {
	if _, found := slices.BinarySearch(names, ".git"); found && (!in.forced || folder == "") {
		repo := newRepository(s.ctx, filepath.Join(s.src.folder, folder))
		in = scope{repo: repo, rules: repo.standardRules(), forced: in.forced}
		s.mu.Lock()
		s.src.repos = append(s.src.repos, folder)
		s.mu.Unlock()
	}
	if _, found := slices.BinarySearch(names, ignore.FileName); found {
		text, err := dir.ReadFile(ignore.FileName, ignore.MaxFileBytes+1)
		in.rules = in.rules.With(in.inRepo, string(text))
		// Unknown rules may hide secrets, so only what is tracked goes.
		in.ignored = in.ignored || len(text) > ignore.MaxFileBytes || (err != nil && !tree.IsMissing(err))
	}
	return in
}

// judge returns why e is left out, or else the scope of what it holds.
func (s *scanner) judge(e *tree.Entry, name, folder string, in scope) (inner scope, reason string) {
	isFolder := e.Kind == tree.Folder
	inner = in
	if inner.inRepo = e.Path; in.inRepo != folder {
		inner.inRepo = tree.Join(in.inRepo, name)
	}
	inner.forced = in.forced || s.also[e.Path]
	inner.ignored = !inner.forced && (in.ignored || in.rules.Match(inner.inRepo, isFolder))
	switch {
	case s.exclude.Match(e.Path, isFolder):
		return inner, reasonExcluded
	case inner.ignored && !s.aboveAlso[e.Path] && !s.tracked(in, inner.inRepo):
		return inner, reasonIgnored
	case e.Kind == tree.Special:
		return inner, "a device, a socket or a FIFO"
	case (isFolder && strings.Count(e.Path, "/") >= tree.MaxDepth-1) || len(e.Path) > tree.MaxPathBytes:
		return inner, "the path is too long or too deep"
	}
	return inner, ""
}

func (s *scanner) tracked(in scope, path string) bool {
	if in.repo == nil {
		return false
	}
	tracked, err := in.repo.tracks(path)
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.src.warn("Tracked files that match a .gitignore were not sent: " + err.Error())
	}
	return tracked
}

func (s *scanner) descend(parent *tree.Dir, name string, e tree.Entry, in scope) {
	dir, err := parent.Sub(name)
	var names []string
	if err == nil {
		if names, err = dir.Names(); err != nil {
			dir.Close()
		}
	}
	if err != nil {
		s.unreadable(e.Path, err)
		return
	}
	s.found.Add(tree.Present, &e)
	work := func() {
		s.list(dir, e.Path, names, in)
		dir.Close()
	}
	select {
	case s.helpers <- struct{}{}:
		s.group.Go(func() {
			work()
			<-s.helpers
		})
	default:
		work()
	}
}

func (s *scanner) unreadable(path string, err error) {
	if !tree.IsMissing(err) {
		s.skip(path, unreadableReason(err))
	}
}

func unreadableReason(err error) string {
	if errors.Is(err, tree.ErrAbandoned) || tree.IsMissing(err) {
		return "it changed while it was being read"
	}
	return "unreadable: " + err.Error()
}

func (s *scanner) skip(path, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.src.skipped[path] = reason
}

// asked reports whether alsoPaths brings the path in.
func (s *scanner) asked(path string) bool {
	return s.aboveAlso[path] || s.also[""] || isWithin(s.also, path)
}

// isWithin reports whether the path or a folder above it is a key of the set.
func isWithin[V any](set map[string]V, path string) bool {
	for ; path != ""; path, _ = tree.Split(path) {
		if _, ok := set[path]; ok {
			return true
		}
	}
	return false
}
