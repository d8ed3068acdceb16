package node

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guestproto"
	"github.com/sandlot/sandlot/internal/node/disk"
	"github.com/sandlot/sandlot/internal/node/hostconf"
	"github.com/sandlot/sandlot/internal/node/network"
	"github.com/sandlot/sandlot/internal/node/runtime"
)

const suppliesDir = "supplies"

// supply is the layer that the node lays over every image, so that any image works unmodified:
// the guest, name resolution, and the host's mirrors and CAs. It is named by its content, since
// running boxes go on using an older one.
type supply struct {
	dir string
	env []string
}

func makeSupply(pool *disk.Pool, guestProgram string, settings hostconf.Settings) (supply, error) {
	guest, err := os.ReadFile(guestProgram)
	if err != nil {
		return supply{}, api.Errorf(api.Unsupported, "sandlot-guest is missing (%w); it belongs beside sandlot, and `make build` makes both", err)
	}
	files := map[string][]byte{
		guestproto.ProgramPath: guest,
		"/etc/resolv.conf":     []byte("nameserver " + network.Nameserver + "\n"),
		"/etc/hostname":        []byte(runtime.Hostname + "\n"),
		"/etc/hosts":           []byte("127.0.0.1\tlocalhost " + runtime.Hostname + "\n::1\tlocalhost ip6-localhost ip6-loopback\n"),
	}
	maps.Copy(files, settings.Files)
	hash := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(files)) {
		_, _ = fmt.Fprintf(hash, "%q %x\n", path, sha256.Sum256(files[path]))
	}
	made := supply{dir: filepath.Join(pool.Path(suppliesDir), fmt.Sprintf("%.8x", hash.Sum(nil))), env: settings.Env}
	if _, err := os.Stat(made.dir); err == nil {
		return made, nil
	}
	partial := made.dir + ".new"
	for path, content := range files {
		mode := os.FileMode(0o644)
		if path == guestproto.ProgramPath {
			mode = 0o755
		}
		path = filepath.Join(partial, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, mode)); err != nil {
			return supply{}, fmt.Errorf("put the guest in the disk pool: %w", err)
		}
	}
	// A power cut must not leave the name without the content.
	if err := pool.Flush(); err != nil {
		return supply{}, err
	}
	return made, os.Rename(partial, made.dir)
}

// pruneSupplies deletes those that no running box uses.
func (n *Node) pruneSupplies() {
	used := map[string]bool{filepath.Base(n.supply.dir): true}
	for _, b := range n.all() {
		used[b.Supply] = true
	}
	entries, _ := os.ReadDir(n.pool.Path(suppliesDir))
	for _, entry := range entries {
		if !used[entry.Name()] {
			_ = os.RemoveAll(filepath.Join(n.pool.Path(suppliesDir), entry.Name()))
		}
	}
}
