//go:build linux

package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testbed"
)

const syncFiles = 10_000

// syncRig is one source tree, and a copy of it that each of the two tools keeps.
type syncRig struct {
	source   string
	cache    string // the CLI's
	box      box
	rsyncURL string
	rsynced  string
	edits    int
}

// measureSync times the `sandlot sync` process against `rsync -a` to a daemon on loopback. The
// tree is 10,000 files of 1 to 16 KB of random bytes, in 100 folders. rsync writes to the same
// btrfs pool as the box. A first sync has an empty destination, and the CLI an empty cache. Both
// copies are compared with the source at the end.
func measureSync(b *bench) error {
	r, err := b.newSyncRig()
	if err != nil {
		return err
	}
	nothing := func() error { return nil }
	for _, kind := range []struct {
		name                    string
		runs                    int
		beforeOurs, beforeRsync func() error
	}{
		{"first", b.scaled(3), r.emptyBox, r.emptyRsynced},
		{"unchanged", b.runs, nothing, nothing},
		{"one file changed", b.runs, r.editOne, r.editOne},
	} {
		ours := preparedTrial("sync of 10,000 files, "+kind.name, kind.beforeOurs, r.sync)
		theirs := preparedTrial("`rsync -a`", kind.beforeRsync, r.rsync)
		if err := errors.Join(interleave(kind.runs, func() {}, ours, theirs), r.box.server.flush()); err != nil {
			return err
		}
		compare(ours, theirs, ratioAtMost(1))
	}
	return r.verify()
}

func preparedTrial(name string, prepare, do func() error) *trial {
	return timing(name, func() (time.Duration, error) {
		if err := prepare(); err != nil {
			return 0, err
		}
		settle()
		return timed(do)
	})
}

func (b *bench) newSyncRig() (*syncRig, error) {
	x, err := b.serveBox()
	if err != nil {
		return nil, err
	}
	address, err := testbed.FreeAddress()
	if err != nil {
		return nil, err
	}
	r := &syncRig{source: b.dir + "/source", cache: b.dir + "/cache", box: x, rsyncURL: "rsync://" + address + "/copy/", rsynced: x.server.pool() + "/rsync"}
	for i := range syncFiles {
		if err := r.write(i, (1+i%16)*1000); err != nil {
			return nil, err
		}
	}
	host, port, _ := net.SplitHostPort(address)
	config := fmt.Sprintf("address = %s\nport = %s\nreverse lookup = no\nlog file = /dev/null\n[copy]\npath = %s\nread only = no\nuid = 0\ngid = 0\n", host, port, r.rsynced)
	if err := errors.Join(os.WriteFile(b.dir+"/rsyncd.conf", []byte(config), 0o600), flushFilesystem(r.source)); err != nil {
		return nil, err
	}
	if _, err := b.daemon("rsync", exec.Command("rsync", "--daemon", "--no-detach", "--config", b.dir+"/rsyncd.conf")); err != nil {
		return nil, err
	}
	return r, awaitListener(address)
}

func (r *syncRig) write(file, size int) error {
	path := fmt.Sprintf("%s/%d/%d", r.source, file/100, file)
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644))
}

func (r *syncRig) sync() error {
	cmd := r.box.server.Command("sync", r.box.ID, r.source, "copy")
	cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+r.cache)
	return execute(cmd)
}

func (r *syncRig) rsync() error {
	return execute(exec.Command("rsync", "-a", r.source+"/", r.rsyncURL))
}

func (r *syncRig) emptyBox() (err error) {
	s := r.box.server
	if err := errors.Join(r.box.stop(), os.RemoveAll(r.cache)); err != nil {
		return err
	}
	r.box, err = s.startToOutput(api.StartRequest{})
	defer settleFully()
	return errors.Join(err, s.flush())
}

func (r *syncRig) emptyRsynced() error {
	defer settleFully()
	return errors.Join(os.RemoveAll(r.rsynced), os.Mkdir(r.rsynced, 0o755), r.box.server.flush())
}

// editOne rewrites one file, the same for both tools so that each run has exactly one to send.
// Its size changes too, since rsync misses an edit within the same second.
func (r *syncRig) editOne() error {
	r.edits++
	return r.write(0, 8000+r.edits)
}

func (r *syncRig) verify() error {
	const digest = `cd "$1" && find . -type f | LC_ALL=C sort | xargs sha256sum | sha256sum`
	// Whichever tool ran last has the newest edit, so the other is given it here.
	if err := errors.Join(r.sync(), r.rsync()); err != nil {
		return err
	}
	source, sourceErr := output(exec.Command("sh", "-c", digest, "sh", r.source))
	rsynced, rsyncedErr := output(exec.Command("sh", "-c", digest, "sh", r.rsynced))
	synced, syncedErr := r.box.output(digest, "copy")
	if err := errors.Join(sourceErr, rsyncedErr, syncedErr); err != nil {
		return err
	}
	if synced != source || rsynced != source {
		return fmt.Errorf("the copies differ: the source is %q, the box's %q and rsync's %q", source, synced, rsynced)
	}
	return nil
}
