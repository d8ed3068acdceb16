package box

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/nodeproto"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	retryAfter    = 30 * time.Second
	reasonDown    = "its processes were lost; it comes back from its disk on next use"
	reasonLazy    = "lazy: it starts when it is first needed"
	noticeRestart = "The box's processes were lost, as happens when its host reboots. It has come back from its disk: " +
		"its files are there, but servers and background commands must be started again."
)

func (l *locked) spec() nodeproto.BoxSpec {
	c := l.Box.Config
	spec := nodeproto.BoxSpec{
		ID: l.ID, Generation: l.Generation, State: l.State, Create: !l.Placed,
		Runtime: c.Runtime, Image: c.Image, Caps: c.Caps, Snapshot: l.SnapshotID, Workspace: l.WorkspaceID,
		Mounts: mountsOf(c), Toolchains: c.Toolchains, Network: networkOf(l.Box), Stored: c.Stored || c.Term.Halted,
	}
	switch l.State {
	case api.Starting:
		spec.State = api.Ready
	case api.Failed:
		spec.State = api.Stopped
	}
	return spec
}

// set records a state. The node does not hear of it until apply.
func (l *locked) set(ctx context.Context, state api.State, reason string, placed bool) error {
	next := l.Box
	next.BoxState = store.BoxState{State: state, Reason: reason, Generation: l.Generation + 1, Placed: placed}
	next.DueAt = store.At(nextDue(next))
	return l.swap(ctx, next.BoxState)
}

func (l *locked) swap(ctx context.Context, next store.BoxState) error {
	if err := l.Store.SetBoxState(ctx, l.ID, l.Generation, next); errors.Is(err, store.ErrConflict) {
		return api.Errorf(api.Conflict, "box %s was changed by another call; try again", l.ID)
	} else if err != nil {
		return err
	}
	changed := l.State != next.State
	l.BoxState = next
	l.presence.see(l.Box)
	if changed {
		l.Events.Publish(ctx, l.AccountID, api.Event{Type: api.EventBoxState, BoxID: l.ID, State: string(l.State), Title: l.Box.Config.Name, Path: appPath(l.ID)})
	}
	return nil
}

func appPath(boxID string) string { return "/boxes/" + boxID }

// apply is not left half done when its caller goes away.
func (l *locked) apply(ctx context.Context) (nodeproto.Applied, error) {
	return l.applyWith(ctx, "")
}

// applyWith names processes that the node holds, for a box that has none.
func (l *locked) applyWith(ctx context.Context, memory string) (nodeproto.Applied, error) {
	spec := l.spec()
	spec.Memory = memory
	return l.Node.Apply(context.WithoutCancel(ctx), spec)
}

// wake makes the box run: it thaws it, or starts it for the first time or from its disk.
func (l *locked) wake(ctx context.Context) error {
	if !l.State.Live() {
		return ended(l.Box)
	} else if l.Box.Config.Term.Paused {
		return l.wakePaused(ctx)
	}
	if err := l.raiseIfLazy(ctx); err != nil {
		return err
	}
	if err := l.mayWake(ctx); err != nil {
		return err
	}
	before := l.BoxState
	l.IdleSince = store.Now() // the visit that follows records it
	if err := l.set(ctx, api.Ready, "", l.Placed); err != nil {
		return err
	}
	applied, err := l.applyAwake(ctx)
	switch {
	case api.IsType(err, api.Gone):
		return errors.Join(l.end(ctx, api.Failed, "its files are no longer on the host"), ended(l.Box))
	case err != nil && before.State == api.Ready && l.isCutOff(ctx):
		return err
	case err != nil:
		return errors.Join(err, l.set(ctx, api.Frozen, before.Reason, l.Placed))
	case !l.Placed:
		defer l.refurnish(ctx)
		return l.set(ctx, api.Ready, "", true)
	case applied.Restarted:
		l.logFailure("cannot end lost steps", l.ID, l.Store.AbandonSteps(ctx, l.ID, "its processes were lost", false))
		l.record(ctx, "", store.Step{Kind: kindRestart, Summary: "came back from its disk, without its processes", Outcome: applied.MemoryFault, OK: true})
		_, rewind := splitNotice(l.Notice)
		notice := noticeRestart
		if before.Reason == reasonMoved {
			notice = noticeMoved
		}
		notice = strings.TrimSpace(notice + " " + rewind)
		if applied.MemoryFault != "" {
			l.noteLostMemory(ctx, applied.MemoryFault)
			account.Warn(ctx, "The box was stored, and "+applied.MemoryFault+".")
		}
		l.logFailure("cannot leave a notice", l.ID, l.Store.SwapNotice(ctx, l.ID, l.Notice, notice))
		l.Notice = notice
		l.refurnish(ctx)
	default:
		l.logFailure("cannot renew a box's token", l.ID, l.renewToken(ctx, l.Box))
	}
	return nil
}

func (l *locked) freeze(ctx context.Context, reason string) error {
	l.awaitScreen(ctx)
	if err := l.set(ctx, api.Frozen, reason, l.Placed); err != nil {
		return err
	}
	_, err := l.apply(ctx)
	return err
}

// end is final once it is recorded. If the node then fails, the reconciler tries again.
func (l *locked) end(ctx context.Context, state api.State, reason string) error {
	if l.Box.Config.Lost && !l.State.Live() {
		l.Box.Config.Lost, l.Box.Config.Env = false, nil
		if err := errors.Join(l.Store.SetBoxConfig(ctx, l.ID, l.Box.Config), l.set(ctx, l.State, l.Reason, true)); err != nil {
			return err
		}
	} else if l.State.Live() {
		if err := l.set(ctx, state, reason, true); err != nil {
			return err
		}
		l.presence.interrupt(ended(l.Box), true)
		l.Box.Config.Env = nil
		l.logFailure("cannot forget a box's variables", l.ID, l.Store.SetBoxConfig(ctx, l.ID, l.Box.Config))
		l.logFailure("cannot end a box's steps", l.ID, l.Store.AbandonSteps(ctx, l.ID, "the box ended", false))
	}
	if !l.Placed {
		return nil
	}
	if _, err := l.apply(ctx); err != nil {
		return err
	}
	if l.Box.Config.Stored {
		if err := l.Memories.Delete(ctx, l.ID); err != nil {
			return err
		}
	}
	return l.set(ctx, l.State, l.Reason, false)
}

// Freeze freezes a box now. Calls that are under way get a moment to finish.
func (s *Service) Freeze(ctx context.Context, ref api.BoxRef) (*api.FreezeResult, error) {
	l, err := s.lockBox(ctx, ref.ID, s.find)
	if err != nil {
		return nil, err
	}
	defer l.unlock()
	if !l.State.Live() {
		return nil, ended(l.Box)
	} else if err := admitToSealed(ctx, l.Box); err != nil {
		return nil, err
	}
	if l.State == api.Ready {
		l.presence.awaitCalls(time.Now().Add(time.Second))
		l.presence.interrupt(errFrozen, false)
		err = l.freeze(ctx, "asked to")
	}
	return &api.FreezeResult{ID: l.ID, Status: l.State}, err
}

var errFrozen = api.Errorf(api.Conflict, "the box was frozen during this call; call again, which wakes it")

// Wake wakes a box, and does nothing in it.
func (s *Service) Wake(ctx context.Context, ref api.BoxRef) (*api.Done, error) {
	v, err := s.enter(ctx, ref.ID)
	if err != nil {
		return nil, err
	}
	v.leave()
	return &api.Done{OK: true}, nil
}
