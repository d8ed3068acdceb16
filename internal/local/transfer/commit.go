package transfer

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

// commitReader reads a commit's files straight from git's objects, submodules included.
type commitReader struct {
	id    string
	blobs map[string]blob
	cats  []*catFile
}

type blob struct {
	from *catFile
	id   string
}

func (s *source) listCommit(scanner *scanner, name string) error {
	repo, prefix := findRepository(scanner.ctx, s.folder)
	if repo == nil {
		return api.Errorf(api.Invalid, "%s is not in a git repository, so it has no commits; leave commit out", s.folder)
	}
	if _, err := repo.git("rev-parse", "--git-dir"); err != nil {
		return err
	}
	id, err := repo.git("rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	if err != nil {
		return api.Errorf(api.NotFound, "%s has no commit %q; fetch it, or see `git log` for the right name", repo.top, name)
	}
	s.commit, s.repos = &commitReader{id: id, blobs: map[string]blob{}}, []string{""}
	found := map[string]*tree.Entry{}
	if err := s.addTree(scanner, repo, id+":"+prefix, "", found); err != nil {
		return err
	}
	err = s.entries.Each(func(r *tree.Record) error {
		if scanner.asked(r.Path) {
			found[r.Path] = &r.Entry
			delete(s.commit.blobs, r.Path)
		}
		return nil
	})
	if err != nil {
		return err
	}
	listed := s.scratch.NewSorter()
	s.files = 0
	for path, e := range found {
		if listed.Add(tree.Present, e); e.Kind != tree.Folder {
			s.files++
		}
		// A folder of the commit may be a file of alsoPaths.
		if folder, _ := tree.Split(path); folder != "" && (found[folder] == nil || found[folder].Kind != tree.Folder) {
			return api.Errorf(api.Invalid, "alsoPaths makes %s a file, but it is a folder in the commit; leave it out", folder)
		}
		if s.skipped[path] != reasonExcluded {
			delete(s.skipped, path)
		}
	}
	if len(found) > tree.MaxEntries {
		return tree.ErrTooMany
	}
	s.entries, err = listed.Sorted()
	return err
}

func (s *source) addTree(scanner *scanner, repo *repository, treeish, folder string, found map[string]*tree.Entry) error {
	listing, err := repo.git("ls-tree", "-r", "-t", "-l", "-z", "--full-tree", treeish)
	if err != nil {
		return err
	}
	cat := &catFile{repo: repo}
	s.commit.cats = append(s.commit.cats, cat)
	for _, line := range splitNul(listing) {
		details, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(details) // mode, type, id, size
		e := &tree.Entry{Path: tree.Join(folder, path), Kind: tree.Folder, Mode: 0o755}
		parent, name := tree.Split(e.Path)
		if len(fields) != 4 || tree.CheckPath(e.Path) != nil || name == ".git" || name == tree.OwnFolder || (parent != "" && found[parent] == nil) {
			continue
		}
		if scanner.exclude.Match(e.Path, fields[1] != "blob") {
			s.skipped[e.Path] = reasonExcluded
			continue
		}
		found[e.Path] = e
		switch fields[1] {
		case "blob":
			err = s.commit.add(e, blob{cat, fields[2]}, fields[0], fields[3])
		case "commit":
			module := newRepository(repo.ctx, filepath.Join(s.folder, e.Path))
			if s.addTree(scanner, module, fields[2], e.Path, found) != nil {
				s.warn(fmt.Sprintf("The submodule %s was sent empty, since its commit is not here; run `git submodule update --init`.", e.Path))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *commitReader) add(e *tree.Entry, b blob, mode, size string) (err error) {
	if mode == "120000" {
		content, err := b.from.open(b.id)
		if err != nil {
			return err
		}
		defer content.Close()
		target, err := io.ReadAll(io.LimitReader(content, tree.MaxPathBytes))
		e.Kind, e.Mode, e.Link = tree.Symlink, 0o777, string(target)
		return err
	}
	if e.Kind = tree.File; mode != "100755" {
		e.Mode = 0o644
	}
	// An object's id stands for its content, so it makes a stamp for the hash cache.
	id := tree.HashBytes([]byte(b.id))
	e.Stamp = tree.Stamp{Inode: binary.BigEndian.Uint64(id[:]), Mtime: int64(binary.BigEndian.Uint64(id[8:]))}
	c.blobs[e.Path] = b
	if e.Size, err = strconv.ParseInt(size, 10, 64); err != nil {
		return api.Errorf(api.Invalid, "git does not have the content of %s; run `git fetch` and sync again", e.Path)
	}
	return nil
}

func (c *commitReader) has(path string) bool { return c.blobs[path].from != nil }

func (c *commitReader) open(path string) (io.ReadCloser, error) {
	return c.blobs[path].from.open(c.blobs[path].id)
}

func (c *commitReader) close() {
	for _, cat := range c.cats {
		if cat.cmd != nil {
			_ = cat.cmd.Process.Kill()
			_ = cat.cmd.Wait()
		}
	}
}

// catFile is one `git cat-file --batch`, started at first use. It serves one reader at a time.
type catFile struct {
	repo     *repository
	mu       sync.Mutex
	cmd      *exec.Cmd
	requests io.Writer
	answers  *bufio.Reader
	content  io.LimitedReader
}

func (c *catFile) start() error {
	cmd := c.repo.command("cat-file", "--batch")
	requests, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		c.cmd, c.requests, c.answers = cmd, requests, bufio.NewReaderSize(answers, 64<<10)
	}
	return err
}

func (c *catFile) open(id string) (content io.ReadCloser, err error) {
	c.mu.Lock()
	if c.cmd == nil {
		err = c.start()
	}
	if err == nil {
		_, err = io.WriteString(c.requests, id+"\n")
	}
	var head string
	if err == nil {
		head, err = c.answers.ReadString('\n')
	}
	if fields := strings.Fields(head); err == nil && (len(fields) != 3 || !slices.Equal(fields[:2], []string{id, "blob"})) {
		err = fmt.Errorf("git has no object %s", id)
	} else if err == nil {
		c.content.R = c.answers
		c.content.N, err = strconv.ParseInt(fields[2], 10, 64)
	}
	if err != nil {
		c.mu.Unlock()
		return nil, err
	}
	return c, nil
}

func (c *catFile) Read(p []byte) (int, error) { return c.content.Read(p) }

// Close passes over the rest of the object and its newline.
func (c *catFile) Close() error {
	defer c.mu.Unlock()
	_, err := io.CopyN(io.Discard, c.answers, c.content.N+1)
	return err
}
