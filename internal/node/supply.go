package node

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/images"
	"github.com/sandlot/sandlot/internal/guestproto"
	"github.com/sandlot/sandlot/internal/node/disk"
	"github.com/sandlot/sandlot/internal/node/hostconf"
	"github.com/sandlot/sandlot/internal/node/image"
	"github.com/sandlot/sandlot/internal/node/network"
	"github.com/sandlot/sandlot/internal/node/runtime"
	"github.com/sandlot/sandlot/internal/nodeproto"
)

const suppliesDir = "supplies"

// supply is the layer that the node lays over every image, so that any image works unmodified:
// the guest, name resolution, and the host's mirrors and CAs. It is named by its content, since
// running boxes go on using an older one.
type supply struct {
	dir string
	env []string
}

const dockerDataDir = "/var/lib/docker"

var supplyLinks = map[string]string{
	guestproto.ShellPath:            guestproto.ToolsPath,
	"/usr/local/bin/sandlot-testdb": guestproto.ToolsPath,
	"/usr/local/bin/psbx-testdb":    guestproto.ToolsPath,
	"/usr/local/bin/sandlot-device": guestproto.ToolsPath,
	"/run/docker.sock":              guestproto.DaemonSockets[guestproto.Docker],
}

func makeSupply(pool *disk.Pool, guestProgram string, settings hostconf.Settings) (supply, error) {
	guest, guestErr := os.ReadFile(guestProgram)
	tools, toolsErr := os.ReadFile(filepath.Join(filepath.Dir(guestProgram), "sandlot-tools"))
	if err := cmp.Or(guestErr, toolsErr); err != nil {
		return supply{}, api.Errorf(api.Unsupported, "a program is missing (%w); sandlot-guest and sandlot-tools belong beside sandlot, and `make build` makes all three", err)
	}
	files := map[string][]byte{
		guestproto.ProgramPath: guest,
		guestproto.ToolsPath:   tools,
		"/etc/resolv.conf":     []byte("nameserver " + network.Nameserver + "\n"),
		"/etc/hostname":        []byte(runtime.Hostname + "\n"),
		"/etc/hosts":           []byte("127.0.0.1\tlocalhost " + runtime.Hostname + "\n::1\tlocalhost ip6-localhost ip6-loopback\n"),
		// Chromium refuses to run as root with its own sandbox.
		"/etc/chromium.d/sandlot": []byte(`[ "$(id -u)" != 0 ] || CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox"` + "\n"),
	}
	maps.Copy(files, settings.Files)
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, supplyLinks)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		_, _ = fmt.Fprintf(hash, "%q %x\n", path, sha256.Sum256(files[path]))
	}
	made := supply{dir: filepath.Join(pool.Path(suppliesDir), fmt.Sprintf("%.8x", hash.Sum(nil))), env: append(settings.Env, "DISPLAY=:0")}
	if _, err := os.Stat(made.dir); err == nil {
		return made, nil
	}
	partial := made.dir + ".new"
	if err := os.RemoveAll(partial); err != nil {
		return supply{}, err
	}
	for path, content := range files {
		mode := os.FileMode(0o644)
		if path == guestproto.ProgramPath || path == guestproto.ToolsPath {
			mode = 0o755
		}
		path = filepath.Join(partial, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, mode)); err != nil {
			return supply{}, fmt.Errorf("put the guest in the disk pool: %w", err)
		}
	}
	for path, target := range supplyLinks {
		path = filepath.Join(partial, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(target, path)); err != nil {
			return supply{}, fmt.Errorf("put the guest in the disk pool: %w", err)
		}
	}
	for _, mountPoint := range []string{dockerDataDir, images.ToolchainDir} {
		if err := os.MkdirAll(filepath.Join(partial, mountPoint), 0o755); err != nil {
			return supply{}, err
		}
	}
	// A power cut must not leave the name without the content.
	if err := pool.Flush(); err != nil {
		return supply{}, err
	}
	return made, os.Rename(partial, made.dir)
}

// supplyFor gives the layer that goes over an image. Saved processes need the one that they had.
func (n *Node) supplyFor(base image.Image, memory *heldMemory) (string, error) {
	current, err := n.currentSupply(base) // which may be that one, and yet to be made
	if err != nil || memory == nil {
		return current, disk.Explain(err)
	}
	had := filepath.Join(n.pool.Path(suppliesDir), filepath.Base(memory.Supply))
	if _, missing := os.Stat(had); missing != nil {
		return "", fmt.Errorf("%w: it was saved under another version of Sandlot, or other package settings", runtime.ErrUnrestorable)
	}
	return had, nil
}

// currentSupply gives that of a new box. An OCI image may be of any release, so it gets
// a twin of the supply, made of hard links, without the default image's package sources.
func (n *Node) currentSupply(base image.Image) (string, error) {
	if !strings.HasPrefix(base.ID, nodeproto.BaseImagePrefix) {
		return n.supply.dir, nil
	}
	n.bases.mu.Lock()
	defer n.bases.mu.Unlock()
	twin, partial := n.supply.dir+".oci", n.supply.dir+".oci.new"
	if _, err := os.Stat(twin); err == nil {
		return twin, nil
	}
	err := errors.Join(os.RemoveAll(partial), fs.WalkDir(os.DirFS(n.supply.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == "etc/apt/sources.list":
			return err
		case entry.IsDir():
			return os.Mkdir(filepath.Join(partial, name), 0o755)
		}
		return os.Link(filepath.Join(n.supply.dir, name), filepath.Join(partial, name))
	}))
	if err != nil {
		return "", err
	}
	return twin, os.Rename(partial, twin)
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

// InstalledGuest is the path of the sandlot-guest beside this program.
func InstalledGuest() string {
	self, _ := os.Executable()
	return filepath.Join(filepath.Dir(self), "sandlot-guest")
}
