package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	goruntime "runtime"

	"golang.org/x/sync/errgroup"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/node/disk"
)

// adopt takes over what an earlier process left. It removes only what a record says is unwanted:
// a disk with no readable record is reported and kept.
func (n *Node) adopt() error {
	entries, err := os.ReadDir(n.config.recordsDir())
	if err != nil {
		return err
	}
	var all errgroup.Group
	all.SetLimit(2 * goruntime.NumCPU())
	for _, entry := range entries {
		if disk.ValidName(entry.Name()) {
			all.Go(func() error { return n.adoptBox(entry.Name()) })
		}
	}
	if err := all.Wait(); err != nil {
		return err
	}
	known := map[string]bool{}
	for _, b := range n.all() {
		known[b.name] = true
	}
	if err := n.removeUnrecorded(known); err != nil { // one stray must not keep every box out of reach
		n.log.Error("a box that has no record cannot be removed; the next start tries again", "error", err)
	}
	for name, work := range disk.BoxFolders(n.config.diskConfig()) {
		if !known[name] {
			n.log.Warn("a box's disk has no record; it is kept, and its files can be copied out", "files", work)
		}
	}
	n.pruneSupplies()
	return nil
}

func (n *Node) adoptBox(name string) error {
	dir := filepath.Join(n.config.recordsDir(), name)
	var r record
	text, err := os.ReadFile(filepath.Join(dir, recordFile))
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return os.RemoveAll(dir)
	case err != nil:
		n.log.Error("a box's record cannot be read", "record", dir, "error", err)
		return nil
	case r.Version > recordVersion || n.backend(r.Spec.Runtime) == nil:
		return fmt.Errorf("the box in %s was made by a newer Sandlot; run that version", dir)
	}
	b := n.newBox(name, r)
	if r.Spec.ID == "" || r.Spec.State == api.Stopped || !b.disk.Exists() {
		n.discard(b)
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := n.reconnect(b); err != nil {
		n.log.Info("a box has lost its processes, and will come back from its disk", "box", r.Spec.ID, "cause", err)
		if err := b.halt(); err != nil {
			n.log.Error("cannot clean up after a box", "box", r.Spec.ID, "error", err)
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.boxes[r.Spec.ID] = b
	return nil
}

func (n *Node) reconnect(b *box) error {
	if b.runtime.Runtime == nil {
		return b.runtime.lack()
	}
	instance, err := b.runtime.Adopt(b.name)
	if err != nil {
		return err
	}
	return n.connect(b, instance)
}

// Strays lists the /work folders of disks that have no record, in a pool that is mounted.
func Strays(home Home) (folders []string) {
	for name, work := range disk.BoxFolders(home.diskConfig()) {
		if _, err := os.Stat(filepath.Join(home.recordsDir(), name, recordFile)); err != nil {
			folders = append(folders, work)
		}
	}
	return folders
}
