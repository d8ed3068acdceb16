package transfer

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sandlot/sandlot/internal/tree"
)

const cacheLifetime = 30 * 24 * time.Hour

// cache remembers the last sync of a source: the box's ledger as that sync left it, with this
// computer's stamps. It saves reading unchanged files, and fetching a ledger that has not changed.
// It is only ever a shortcut, so no failure of it is an error.
type cache struct {
	folder, name string
	Digest       tree.Hash `json:"digest"`
	entries      tree.Sorted
}

func loadCache(src *source, dest string, ofCommit bool) *cache {
	c := &cache{Digest: tree.EmptyDigest}
	base, err := os.UserCacheDir()
	if err != nil {
		return c
	}
	c.folder = filepath.Join(base, "sandlot", "sync")
	c.name = fmt.Sprintf("%x", tree.HashBytes(fmt.Appendf(nil, "%q %q %q %t", src.folder, src.only, dest, ofCommit)))
	dir, err := tree.OpenDir(c.folder)
	if err != nil {
		return c
	}
	defer dir.Close()
	if c.entries, err = src.scratch.LoadManifest(dir, c.name, c); err != nil {
		c.Digest = tree.EmptyDigest
	}
	return c
}

func (c *cache) save(entries tree.Sorted) {
	if c.folder == "" || os.MkdirAll(c.folder, 0o700) != nil {
		return
	}
	dir, err := tree.OpenDir(c.folder)
	if err != nil {
		return
	}
	defer dir.Close()
	if c.entries.Len() == 0 {
		forgetOld(dir)
	}
	if c.Digest, err = entries.Digest(); err == nil {
		_ = tree.SaveManifest(dir, c.name, c, entries)
	}
}

func forgetOld(dir *tree.Dir) {
	names, _ := dir.Names()
	for _, name := range names {
		if e, err := dir.Stat(name); err == nil && time.Since(time.Unix(0, e.Stamp.Mtime)) > cacheLifetime {
			_ = dir.Remove(name)
		}
	}
}
