package node

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/sandlot/sandlot/internal/node/disk"
	"github.com/sandlot/sandlot/internal/nodeproto"
)

const (
	maxMarks     = 50
	markPatience = 250 * time.Millisecond
	spaceCheck   = 250 * time.Millisecond
	scratchMark  = "now"
)

// timeline takes a box's marks, its automatic snapshots of /work, one at a time and off the
// path of any reply.
type timeline struct {
	files  sync.Mutex  // held while marks are made, read or deleted
	watch  *disk.Watch // from the newest mark
	closed bool

	mu      sync.Mutex
	working chan struct{}       // closed when no mark is due; nil then too
	due     nodeproto.StepRange // steps that have ended and await a mark
	ended   int                 // the highest step that has
	taking  int                 // the first step of the mark under way
	carried int                 // the first step of a mark that a later step ran into
}

// markStart records how a shared /work looked when the box joined it. A copy has its first mark
// from birth, and an empty /work needs none.
func (n *Node) markStart(b *box) error {
	if b.Spec.Workspace == "" {
		return nil
	}
	if err := b.disk.DeleteMark(disk.FirstMark, false); err != nil {
		return err
	}
	return b.disk.CreateMark(disk.FirstMark, b.work.Work())
}

// BeginStep implements nodeproto.History.
func (n *Node) BeginStep(ctx context.Context, boxID string) (sharedWith int, err error) {
	b, err := n.find(boxID)
	if err != nil {
		return 0, err
	}
	t := &b.timeline
	ctx, cancel := context.WithTimeout(ctx, markPatience)
	defer cancel()
	t.wait(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	if ctx.Err() != nil && t.working != nil {
		t.carried = cmp.Or(t.carried, t.taking, t.due.First)
		return t.carried, nil
	}
	return 0, nil
}

// EndStep implements nodeproto.History.
func (n *Node) EndStep(_ context.Context, boxID string, step int) error {
	b, err := n.find(boxID)
	if err != nil || !n.config.AutoSnapshots {
		return err
	}
	t := &b.timeline
	t.mu.Lock()
	defer t.mu.Unlock()
	t.due = nodeproto.StepRange{First: min(cmp.Or(t.carried, step), cmp.Or(t.due.First, step), step), Last: max(t.due.Last, step)}
	t.carried, t.ended = 0, max(t.ended, step)
	if t.working == nil {
		t.working = make(chan struct{})
		go n.takeDueMarks(b)
	}
	return nil
}

func (t *timeline) wait(ctx context.Context) {
	t.mu.Lock()
	working := t.working
	t.mu.Unlock()
	if working != nil {
		select {
		case <-working:
		case <-ctx.Done():
		}
	}
}

// close waits for whoever uses the marks, and lets nobody else.
func (t *timeline) close() {
	t.files.Lock()
	defer t.files.Unlock()
	t.closed = true
}

func (n *Node) takeDueMarks(b *box) {
	t := &b.timeline
	for {
		t.mu.Lock()
		steps, ended := t.due, t.ended
		t.due, t.taking = nodeproto.StepRange{}, steps.First
		if steps.First == 0 {
			close(t.working)
			t.working = nil
			t.mu.Unlock()
			return
		}
		t.mu.Unlock()
		if err := n.takeMark(b, mark{StepRange: steps, late: ended}); err != nil {
			n.log.Warn("cannot snapshot /work after a step", "disk", b.name, "step", steps.Last, "error", err)
			b.forgetBefore(ended + 1)
		}
	}
}

func (n *Node) takeMark(b *box, m mark) error {
	t := &b.timeline
	t.files.Lock()
	defer t.files.Unlock()
	if t.closed || !n.workChanged(b) && m.First == m.reach() {
		return nil
	}
	if n.crowded(b) {
		b.forgetBefore(m.reach() + 1)
		return b.dropMarks(b.marks(), true)
	}
	// A step that ran into an earlier one's mark replaces it.
	replaced := slices.DeleteFunc(b.marks(), func(old mark) bool { return old.First != m.First || old.before })
	if err := b.dropMarks(replaced, false); err != nil {
		return err
	}
	if err := b.disk.CreateMark(m.name(), b.work.Work()); err != nil {
		return err
	}
	watch, err := n.pool.Watch(b.work.Work(), b.disk.Mark(m.name()))
	if err != nil {
		return err
	}
	defer func() { t.watch = &watch }()
	return b.pruneMarks()
}

// pruneMarks keeps the newest, and the first, which is what diff compares with by default.
func (b *box) pruneMarks() error {
	marks := slices.DeleteFunc(b.marks(), func(m mark) bool { return m.name() == disk.FirstMark })
	if extra := len(marks) - maxMarks; extra > 0 {
		b.forgetBefore(marks[extra].reach())
		return b.dropMarks(marks[:extra], false)
	}
	return nil
}

// workChanged reports whether /work may differ from the newest mark.
func (n *Node) workChanged(b *box) bool {
	t := &b.timeline
	if t.watch != nil {
		return t.watch.Changed()
	}
	if marks := b.marks(); len(marks) > 0 {
		watch, err := n.pool.Watch(b.work.Work(), b.disk.Mark(marks[len(marks)-1].name()))
		return err != nil || marks[len(marks)-1].before || watch.Changed()
	}
	dir, err := os.Open(b.work.Work())
	if err != nil {
		return true
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(2)
	return len(names) > 1 || b.oldestStep() > 0 // the one is .sbx
}

func (b *box) oldestStep() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.OldestStep
}

// forgetBefore notes that earlier steps' states are lost, so that no older mark passes for them.
func (b *box) forgetBefore(step int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if step > b.OldestStep && b.Spec.State.Live() {
		b.OldestStep = step
		_ = b.save()
	}
}

func (b *box) dropMarks(marks []mark, hurry bool) error {
	for _, m := range marks {
		b.timeline.watch = nil
		if err := b.disk.DeleteMark(m.name(), hurry); err != nil {
			return err
		}
	}
	return nil
}

// crowded reports whether marks must give way. They hold on to what the box deletes, so near a
// cap `rm` would free nothing.
func (n *Node) crowded(b *box) bool {
	const headroom = 4 << 30
	quota := b.work.Quota()
	return b.work.Used() > quota-min(quota/2, headroom) || n.pool.Space().Free < 2*n.host.diskToStart
}

// watchSpace drops marks while a command is still filling the disk.
func (n *Node) watchSpace() {
	ticker := time.NewTicker(spaceCheck)
	defer ticker.Stop()
	var seen int64
	for {
		select {
		case <-n.closing.Done():
			return
		case <-ticker.C:
		}
		const worthALook = 4 << 20
		used := n.pool.Space().Used
		if seen = min(seen, used); used < seen+worthALook {
			continue
		}
		seen = used
		for _, b := range n.all() {
			n.relieve(b)
		}
	}
}

func (n *Node) relieve(b *box) {
	if t := &b.timeline; t.files.TryLock() {
		defer t.files.Unlock()
		if marks := b.marks(); len(marks) > 0 && !t.closed && n.crowded(b) {
			b.forgetBefore(marks[len(marks)-1].reach() + 1)
			if err := b.dropMarks(marks, true); err != nil {
				n.log.Warn("cannot drop a crowded box's snapshots", "disk", b.name, "error", err)
			}
		}
	}
}
