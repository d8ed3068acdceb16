package node

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/atomicfile"
	"github.com/sandlot/sandlot/internal/node/disk"
	"github.com/sandlot/sandlot/internal/node/image"
	"github.com/sandlot/sandlot/internal/node/unpack"
	"github.com/sandlot/sandlot/internal/nodeproto"
)

const (
	importsAtOnce   = 4
	maxBaseEnvBytes = 100 << 10
	defaultPath     = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

var baseLimits = unpack.Limits{Bytes: 32 << 30, Entries: 2_000_000}

// baseImages is the OCI images that the node has unpacked.
type baseImages struct {
	mu        sync.Mutex
	held      map[string]*baseImage // nil until it is first needed
	importing *semaphore.Weighted
}

// baseImage is also the record in its volume, which is written last.
type baseImage struct {
	ID  string   `json:"id"`
	Env []string `json:"env"`
	// Layers is for a built image from another node, whose volume has a folder for each.
	Layers int `json:"layers,omitempty"`

	volume disk.Volume
	usedAt time.Time
}

// withBases reads the records first, and deletes the volumes of imports that a crash cut short.
func (n *Node) withBases(do func(held map[string]*baseImage) error) error {
	n.bases.mu.Lock()
	defer n.bases.mu.Unlock()
	if n.bases.held != nil {
		return do(n.bases.held)
	}
	volumes, err := n.pool.Images()
	if err != nil {
		return err
	}
	held := map[string]*baseImage{}
	for _, volume := range volumes {
		base := &baseImage{volume: volume, usedAt: time.Now()}
		text, err := os.ReadFile(volume.ImageRecord())
		if errors.Is(err, fs.ErrNotExist) {
			err = volume.Delete()
		} else if err == nil {
			if err = json.Unmarshal(text, base); err == nil {
				held[base.ID] = base
			}
		}
		if err != nil {
			n.log.Warn("an unpacked image is unusable", "record", volume.ImageRecord(), "error", err)
		}
	}
	n.bases.held, n.bases.importing = held, semaphore.NewWeighted(importsAtOnce)
	return do(held)
}

func (n *Node) claimBase(id string) (base *baseImage, err error) {
	err = n.withBases(func(held map[string]*baseImage) error {
		if base = held[id]; base != nil {
			base.usedAt = time.Now()
		}
		return nil
	})
	return base, err
}

// importedImage reports false for an id that is not an OCI image's.
func (n *Node) importedImage(id string) (image.Image, bool, error) {
	if !strings.HasPrefix(id, nodeproto.BaseImagePrefix) {
		return image.Image{}, false, nil
	}
	base, err := n.claimBase(id)
	if err == nil && base == nil {
		err = api.Errorf(api.Gone, "the box's image is no longer unpacked on this host; start a new box with image")
	}
	if err != nil {
		return image.Image{}, true, err
	}
	return image.Image{ID: id, Layers: []string{base.volume.Root()}, Env: base.Env}, true, nil
}

// ClaimBaseImage implements nodeproto.BaseImages.
func (n *Node) ClaimBaseImage(_ context.Context, id string) (bool, error) {
	base, err := n.claimBase(id)
	return base != nil, err
}

// ImportBaseImage implements nodeproto.BaseImages.
func (n *Node) ImportBaseImage(ctx context.Context, from nodeproto.BaseImage, content io.Reader) error {
	env, err := baseEnv(from.Env)
	if err != nil {
		return err
	}
	if held, err := n.ClaimBaseImage(ctx, from.ID); held || err != nil {
		return err
	}
	if err := n.bases.importing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer n.bases.importing.Release(1)
	base := &baseImage{ID: from.ID, Env: env, volume: n.pool.Image(nodeproto.NewVolumeName())}
	if err := base.volume.CreateImage(2 * baseLimits.Bytes); err != nil { // the quota is what ties it to the pool's own
		return err
	}
	if err = unpack.Image(ctx, base.volume.Root(), from.Layers, content, baseLimits); err == nil {
		err = n.pool.Flush() // a power cut must not leave the record without the files
	}
	if err == nil {
		record, _ := json.Marshal(base)
		err = atomicfile.WriteDurably(base.volume.ImageRecord(), record, 0o600)
	}
	if err != nil {
		return errors.Join(disk.Explain(err), base.volume.Delete())
	}
	return n.withBases(func(held map[string]*baseImage) error {
		if held[base.ID] != nil {
			return base.volume.Delete()
		}
		held[base.ID], base.usedAt = base, time.Now()
		return nil
	})
}

func baseEnv(given []string) (env []string, _ error) {
	values, size := map[string]string{"PATH": defaultPath}, 0
	for _, pair := range given {
		if size += len(pair); size > maxBaseEnvBytes || strings.Contains(pair, "\x00") {
			return nil, api.Errorf(api.Invalid, "its ENV is over %d KB or holds a NUL byte, at %.40q; build it again without that", maxBaseEnvBytes>>10, pair)
		}
		if name, value, ok := strings.Cut(pair, "="); ok && name != "" {
			values[name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env, nil
}

// ListBaseImages implements nodeproto.BaseImages.
func (n *Node) ListBaseImages(context.Context) (ids []string, err error) {
	err = n.withBases(func(held map[string]*baseImage) error {
		ids = slices.Sorted(maps.Keys(held))
		return nil
	})
	return ids, err
}

// RemoveBaseImage implements nodeproto.BaseImages.
func (n *Node) RemoveBaseImage(_ context.Context, id string, unusedSince time.Time) (removed bool, err error) {
	if slices.ContainsFunc(n.Specs(), func(spec nodeproto.BoxSpec) bool { return spec.Image == id }) {
		return false, nil
	}
	err = n.withBases(func(held map[string]*baseImage) error {
		base := held[id]
		if base == nil || base.usedAt.After(unusedSince) {
			return nil
		}
		if err := os.Remove(base.volume.ImageRecord()); err != nil {
			return err
		}
		delete(held, id)
		removed = true
		return base.volume.Delete()
	})
	return removed, err
}
