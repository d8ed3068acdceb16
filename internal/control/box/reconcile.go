package box

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guestproto"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	reconcileEvery = 200 * time.Millisecond
	aliveEvery     = 5 * time.Second
	sweepEvery     = time.Minute
	outageAfter    = 5 * time.Second // with no answer, and no failure either
	maxAttending   = 16

	// A background job keeps its box awake while it is busy, for at most busyHold after the last use.
	busyHold      = time.Hour
	busyCPUShare  = 0.03
	gVisorLook    = 0.05     // seconds of CPU that asking a gvisor box for its activity can cost
	busyBytesRate = 10 << 10 // each second
)

// Run acts on deadlines until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var attending sync.WaitGroup
	defer attending.Wait()
	var busy sync.Map
	slots := make(chan struct{}, maxAttending)
	queue := func(id, why string, do func(*locked) error) {
		errand := [2]string{id, why} // an event comes once, so a deadline must not stand in for it
		if _, already := busy.LoadOrStore(errand, true); already {
			return
		}
		attending.Go(func() {
			defer busy.Delete(errand)
			slots <- struct{}{}
			defer func() { <-slots }()
			if ctx.Err() == nil {
				s.attend(context.WithoutCancel(ctx), id, do)
			}
		})
	}
	deadlines := deadlineReader{Service: s, readAt: time.Now()}
	due, alive, sweep := time.NewTicker(reconcileEvery), time.NewTicker(aliveEvery), time.NewTicker(sweepEvery)
	for {
		select {
		case <-ctx.Done():
			s.logFailure("cannot record the time", "", s.Store.NoteAlive(ctx))
			return
		case <-alive.C:
			s.logFailure("cannot record the time", "", s.Store.NoteAlive(ctx))
		case <-sweep.C:
			_, err := s.Downloads.Sweep(ctx)
			s.logFailure("cannot delete expired downloads", "", err)
		case event := <-s.Node.Events():
			queue(event.BoxID, "event", func(l *locked) error { return l.noteIfDown(ctx) })
		case <-due.C:
			for _, id := range deadlines.due(ctx) {
				queue(id, "deadline", func(l *locked) error { return l.meetDeadlines(context.WithoutCancel(ctx)) })
			}
		}
	}
}

// deadlineReader keeps an outage of the database from counting as idleness, since nobody could use a box in it.
type deadlineReader struct {
	*Service
	readAt  time.Time
	failing bool
}

func (d *deadlineReader) due(ctx context.Context) []string {
	ids, err := d.Store.DueBoxes(ctx, store.Now(), 1000)
	if err == nil && (d.failing || time.Since(d.readAt) > outageAfter) {
		ids, err = nil, d.Store.ExcuseOutage(ctx, store.At(d.readAt))
	}
	if !d.failing {
		d.logFailure("cannot read deadlines", "", err)
	}
	if d.failing = err != nil; !d.failing {
		d.readAt = time.Now()
	}
	return ids
}

func (s *Service) attend(ctx context.Context, id string, do func(*locked) error) {
	l, err := s.lockBox(ctx, id, s.Store.Box)
	if err != nil {
		return // a warm box, one whose start failed, or another replica's
	}
	defer l.unlock()
	if err := do(l); err != nil {
		s.logFailure("cannot act on a box's deadline", id, err)
		if !l.DueAt.IsZero() {
			s.logFailure("cannot postpone a deadline", id, l.postpone(ctx, time.Now().Add(retryAfter)))
		}
	}
}

func (l *locked) noteIfDown(ctx context.Context) error {
	if state, err := l.Node.Inspect(ctx, l.ID); err != nil || !state.Down || !l.State.Live() || l.Box.Config.Stored {
		return nil
	}
	l.logFailure("cannot end lost steps", l.ID, l.Store.AbandonSteps(ctx, l.ID, "its processes were lost", false))
	return l.freeze(ctx, reasonDown)
}

func (l *locked) meetDeadlines(ctx context.Context) error {
	now, c := time.Now(), l.Box.Config
	if !l.State.Live() && c.Lost && now.Before(l.DueAt.Time) {
		return nil
	} else if !l.State.Live() {
		return l.end(ctx, l.State, l.Reason)
	} else if c.Term.Runs() {
		return l.meetTerm(ctx)
	}
	if c.TTL > 0 && l.CapReason == "" && !now.Before(ttlEnd(l.Box)) {
		return l.stop(ctx, "", fmt.Sprintf("its ttlSec of %.0f ran out", c.TTL.Seconds()))
	}
	l.presence.mu.Lock()
	inUse, usedAt := l.presence.held(), l.presence.usedAt
	l.presence.mu.Unlock()
	if usedAt.After(l.IdleSince.Time) {
		l.IdleSince = store.At(usedAt)
	}
	if now.Before(nextDue(l.Box)) {
		return l.postpone(ctx, nextDue(l.Box))
	}
	var activity guestproto.Activity
	if l.State == api.Ready && !inUse {
		var err error
		if activity, err = l.survey(ctx, l.ID); (errors.Is(err, errSlow) || api.IsType(err, api.NoCapacity)) && now.Sub(l.ActedAt.Time) < busyHold && now.Before(stopsAt(l.Box)) {
			return l.postpone(ctx, now.Add(retryAfter)) // too busy to answer, or out of reach, is not idle
		}
	}
	if inUse || runsInForeground(activity, l.ActedAt.Time) {
		l.IdleSince = store.Now()
		if err := l.Store.TouchBox(ctx, l.ID, ""); err != nil {
			return err
		}
		return l.postpone(ctx, nextDue(l.Box))
	}
	if !now.Before(stopsAt(l.Box)) {
		return l.stop(ctx, "", "it was not used for "+c.Keep.String())
	}
	if !storesAt(l.Box).IsZero() {
		return l.storeAway(ctx)
	}
	if recheck := l.busyInBackground(ctx, activity); recheck > 0 {
		return l.postpone(ctx, now.Add(recheck))
	}
	if steps, err := l.Store.LastSteps(ctx, l.ID, api.StepsInStatus); err == nil && len(activity.Procs) > 0 {
		l.settleAll(ctx, l.ID, steps, activity) // status cannot ask a frozen box
	}
	return l.freeze(ctx, "it was idle for "+c.Idle.String())
}

// runsInForeground finds a command whose caller stopped waiting for it. None may run for more
// than an hour, whatever the guest says.
func runsInForeground(activity guestproto.Activity, lastStep time.Time) bool {
	for _, proc := range activity.Procs {
		if proc.StillRunning && !proc.Background {
			return time.Since(lastStep) < busyHold
		}
	}
	return false
}

// sample is what a box had used at one moment.
type sample struct {
	at        time.Time
	usage     api.Usage
	screenCPU time.Duration
}

// busyInBackground gives how long to wait before looking again, or 0 when the box may freeze.
// Telling takes two samples, so a box with an idle server freezes one interval late.
func (l *locked) busyInBackground(ctx context.Context, activity guestproto.Activity) time.Duration {
	if len(listProcs(activity, false)) == 0 || time.Since(l.IdleSince.Time) > busyHold {
		return 0
	}
	state, err := l.Node.Inspect(ctx, l.ID)
	if err != nil {
		return 0
	}
	before, now := l.presence.sample, &sample{time.Now(), state.Usage, activity.ScreenCPU}
	l.presence.sample = now
	interval := min(l.Box.Config.Idle/2, 30*time.Second)
	if before == nil || before.at.Before(l.IdleSince.Time) {
		return interval
	}
	seconds := now.at.Sub(before.at).Seconds()
	cpu := float64(now.usage.CPUMs-before.usage.CPUMs)/1000 - (now.screenCPU - before.screenCPU).Seconds()
	if l.Box.Config.Runtime == api.GVisor {
		cpu -= gVisorLook
	}
	bytes := float64(now.usage.BytesIn + now.usage.BytesOut - before.usage.BytesIn - before.usage.BytesOut)
	if cpu/seconds > busyCPUShare || bytes/seconds > busyBytesRate {
		return interval
	}
	return 0
}
