package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guestproto"
	"github.com/sandlot/sandlot/internal/node/disk"
	"github.com/sandlot/sandlot/internal/node/runtime"
	"github.com/sandlot/sandlot/internal/nodeproto"
)

// Apply implements nodeproto.Boxes. Calls for one box come one at a time.
func (n *Node) Apply(ctx context.Context, spec nodeproto.BoxSpec) (nodeproto.Applied, error) {
	b, err := n.find(spec.ID)
	switch {
	case err == nil && spec.State == api.Stopped:
		return nodeproto.Applied{}, n.stop(b)
	case err == nil:
		return n.change(ctx, b, spec)
	case spec.State == api.Stopped || spec.Create && spec.State == api.Frozen && spec.ArrivesAt == 0:
		return nodeproto.Applied{}, nil
	case spec.Create:
		fault, err := n.create(ctx, spec)
		return nodeproto.Applied{MemoryFault: fault}, err
	}
	return nodeproto.Applied{}, err
}

func (n *Node) stop(b *box) error {
	b.timeline.close()
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.destroy(); err != nil {
		return fmt.Errorf("remove the box: %w", err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.boxes, b.Spec.ID)
	return nil
}

func (n *Node) change(ctx context.Context, b *box, spec nodeproto.BoxSpec) (applied nodeproto.Applied, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.Spec.State == api.Stopped:
		return applied, gone(spec.ID)
	case spec.Generation < b.Spec.Generation:
		return applied, api.Errorf(api.Conflict, "box %s has changed since this call began; try again", spec.ID)
	case b.instance != nil && b.session.IsClosed():
		n.lose(b)
	}
	if spec.Generation > b.Spec.Generation && !reflect.DeepEqual(spec.Network, b.Spec.Network) {
		inForce := b.Spec.Network
		b.Spec.Network = spec.Network
		if err := n.wire(b); err != nil {
			b.Spec.Network = inForce // or a repeat would find nothing to do
			return applied, err
		}
	}
	switch {
	case spec.State == api.Frozen && spec.Stored:
		err = b.halt()
	case spec.State == api.Frozen && b.instance != nil:
		if err = b.instance.Freeze(); err == nil && SwapBytes() > 0 {
			go b.instance.Reclaim()
		}
	case spec.State == api.Ready && b.instance != nil:
		err = b.instance.Thaw()
	case spec.State == api.Ready:
		if err = errors.Join(b.halt(), n.admit(ctx)); err == nil { // an earlier halt may have failed
			applied.MemoryFault, err = n.bootWith(ctx, b, spec.Memory)
			applied.Restarted = spec.Memory == "" || applied.MemoryFault != ""
		}
	}
	if err != nil {
		return nodeproto.Applied{}, err
	}
	if b.Spec.State != spec.State || b.Spec.Generation != spec.Generation || applied.Restarted {
		b.Spec.State, b.Spec.Generation = spec.State, spec.Generation
		if err := b.save(); err != nil { // the database has it, and applies it again after a restart
			n.log.Warn("cannot record a box's state", "box", spec.ID, "error", err)
		}
	}
	return applied, nil
}

func (n *Node) create(ctx context.Context, spec nodeproto.BoxSpec) (memoryFault string, err error) {
	if err := n.usable(spec.Runtime); err != nil {
		return "", err
	}
	if err := n.admit(ctx); err != nil {
		return "", err
	}
	b := n.takeWarm(spec)
	if b == nil {
		if b, memoryFault, err = n.build(ctx, spec); err != nil {
			return "", err
		}
	}
	b.mu.Lock()
	b.Spec = spec
	err = errors.Join(n.wire(b), b.save())
	b.mu.Unlock()
	if err != nil {
		n.discard(b)
		return "", err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.boxes[spec.ID] = b
	return memoryFault, nil
}

// build makes and boots a box that has no id yet.
func (n *Node) build(ctx context.Context, spec nodeproto.BoxSpec) (_ *box, memoryFault string, err error) {
	spec.ID = ""
	b := n.newBox(nodeproto.NewVolumeName(), record{Spec: spec})
	if err := os.Mkdir(b.dir, 0o700); err != nil {
		return nil, "", api.Errorf(api.NoSpace, "the server cannot write its data folder (%w); free space on the host", err)
	}
	b.mu.Lock()
	err = b.save()
	if err == nil {
		err = disk.Explain(n.createDisk(b))
	}
	if err == nil && spec.ArrivesAt > 0 {
		err = b.arrive()
	} else if err == nil {
		memoryFault, err = n.bootWith(ctx, b, spec.Memory)
	}
	b.mu.Unlock()
	if err != nil {
		n.discard(b)
		return nil, "", err
	}
	return b, memoryFault, nil
}

func (n *Node) createDisk(b *box) error {
	var from *disk.Source
	if b.Spec.Snapshot != "" {
		saved := n.pool.Snapshot(b.Spec.Snapshot)
		if !saved.Exists() {
			return api.Errorf(api.Gone, "the snapshot's files are no longer on this host; start without it")
		}
		from = new(saved.Source())
		if _, err := os.Lstat(saved.Sbx()); err == nil && (b.Spec.Memory != "" || b.Spec.ArrivesAt > 0) {
			from.Sbx = saved.Sbx()
		}
	}
	if err := b.disk.CreateBox(int64(b.Spec.Caps.DiskMB)<<20, from); err != nil {
		return err
	}
	var err error
	if from == nil {
		err = openToUser(b.disk.Work())
	} else if from.Sbx != "" {
		return n.markStart(b)
	}
	// No box has run on this sbx yet, so its names can be trusted.
	return errors.Join(err, os.WriteFile(filepath.Join(b.disk.Sbx(), ".gitignore"), []byte("*\n"), 0o644),
		os.Mkdir(filepath.Join(b.disk.Sbx(), "sync"), 0o755), os.Mkdir(filepath.Join(b.disk.Sbx(), "env"), 0o755),
		os.MkdirAll(syncRecords(b), 0o755), os.MkdirAll(dockerData(b), 0o710), n.markStart(b))
}

// openToUser lets the image's ordinary user write in a new /work.
func openToUser(work string) error {
	return errors.Join(shareWithUser(work), os.Mkdir(filepath.Join(work, ".sbx"), 0o755))
}

func shareWithUser(dir string) error {
	const userGroup = 1000
	return errors.Join(os.Chown(dir, 0, userGroup), os.Chmod(dir, 0o775))
}

// syncRecords is in the subvolume that a fork copies, so that a fork knows what was synced.
func syncRecords(b *box) string { return filepath.Join(b.disk.Root(), "sync") }

// dockerData is there too, but off the overlay, on which overlay2 cannot write.
func dockerData(b *box) string { return filepath.Join(b.disk.Root(), "docker") }

func (n *Node) boot(ctx context.Context, b *box, memory *heldMemory) error {
	if err := n.usable(b.Spec.Runtime); err != nil {
		return err
	}
	if err := b.checkDiskFits(); err != nil {
		return err
	}
	base, err := n.imageOf(b.Spec.Image)
	if err != nil {
		return err
	}
	select {
	case n.booting <- struct{}{}:
		defer func() { <-n.booting }()
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(bootQueueWait):
		return noRoom("too many boxes are starting at once")
	}
	if lack := n.lack(); lack != "" { // those ahead in the queue were admitted on the same figures
		return noRoom(lack)
	}
	supplied, err := n.supplyFor(base, memory)
	if err != nil {
		return err
	}
	if b.Spec.Runtime == api.GVisor && !strings.HasPrefix(base.ID, nodeproto.BaseImagePrefix) {
		b.ImageStamp = base.Stamp()
	}
	if memory != nil && memory.ImageStamp != "" && memory.ImageStamp != b.ImageStamp { // gVisor would map other libraries without a word
		return fmt.Errorf("%w: this host's build of its image has other packages", runtime.ErrUnrestorable)
	}
	b.Supply = filepath.Base(supplied)
	programs := filepath.Dir(guestproto.ProgramPath)
	spec := runtime.Spec{
		Name: b.name, Caps: b.Spec.Caps, Env: slices.Concat(n.supply.env, base.Env),
		Layers: slices.Concat(base.Layers, []string{supplied}), Upper: b.disk.Root(),
		Mounts: []runtime.Mount{
			{Source: filepath.Join(supplied, programs), Target: programs, ReadOnly: true},
			{Source: b.work.Work(), Target: api.WorkDir, Shared: b.Spec.Workspace != ""},
			{Source: b.disk.Sbx(), Target: guestproto.SbxDir, Shared: true},
			{Source: syncRecords(b), Target: guestproto.SbxDir + "/sync"},
			{Target: guestproto.SbxDir + "/env"},
			{Source: dockerData(b), Target: dockerDataDir, Remountable: true},
		},
	}
	for _, mount := range b.Spec.Mounts {
		spec.Mounts = append(spec.Mounts, runtime.Mount{Source: n.pool.Workspace(mount.Workspace).Work(), Target: mount.Path, Shared: true})
	}
	if err := n.addToolchains(&spec, b.Spec.Toolchains); err != nil {
		return err
	}
	if memory != nil {
		spec.Memory = memory.Memory
	}
	instance, err := b.runtime.Start(ctx, spec)
	if err != nil {
		return err
	}
	if err := n.connect(b, instance); err != nil {
		return errors.Join(fmt.Errorf("connect the box: %w", err), b.halt())
	}
	return nil
}
