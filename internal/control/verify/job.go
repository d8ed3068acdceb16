package verify

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/box"
)

// ownTimeout bounds each script of Sandlot's own, such as the fetch.
const ownTimeout = 10 * time.Minute

// job is one verification.
type job struct {
	*Service
	id, accountID string
	fromBox       string // whose repository it reads, if any
	request       api.VerifyRequest
	timeout       time.Duration
	began         time.Time
	ctx           context.Context
	cancel        context.CancelCauseFunc

	seed    box.Sealed
	source  source
	chores  sync.WaitGroup // boxes that are being stopped, and moulds deleted
	forking sync.RWMutex
	running atomic.Int32 // the caller's commands

	mu      sync.Mutex
	runs    []run
	live    map[string]bool // each stops without waiting for a fork
	stopped chan struct{}   // closed and replaced when one does

	done   chan struct{}
	result *api.VerifyResult
	err    error
}

func newJob(ctx context.Context, s *Service, r api.VerifyRequest) *job {
	j := &job{
		Service: s, id: "vfy_" + account.RandomID(20), accountID: account.From(ctx).AccountID, fromBox: r.ID, request: r, began: time.Now(),
		timeout: cmp.Or(time.Duration(r.TimeoutSec*float64(time.Second)), api.DefaultTimeout),
		live:    map[string]bool{}, stopped: make(chan struct{}), done: make(chan struct{}),
	}
	j.ctx, j.cancel = context.WithCancelCause(box.AsVerifier(ctx))
	return j
}

// open starts the first box, while the caller waits.
func (j *job) open(ctx context.Context, upload io.Reader) (err error) {
	r := j.request
	j.seed, err = j.Boxes.StartSealed(ctx, api.StartRequest{
		Goal: fmt.Sprintf("Verify %s against %s, in %s", r.Head, r.Base, api.Shorten(r.Repo, 200)), Name: "verify: checkout", Labels: map[string]string{label: j.id},
		Runtime: r.Runtime, Image: r.Image, Toolchains: r.Toolchains, TTLSec: int((j.timeout + 6*ownTimeout).Seconds()),
	})
	if err != nil {
		return err
	}
	j.live[j.seed.ID] = true
	if upload != nil {
		if err = j.unpack(ctx, upload); err != nil {
			j.stop(j.seed.ID)
		}
	}
	return err
}

// fork waits for another of the job's boxes to stop, if a cap leaves no room beside them.
func (j *job) fork(mould *box.Mould, name string) (string, error) {
	try := func() (id string, full bool, err error) {
		if id, err = mould.Fork(j.ctx, "verify: "+name); err == nil {
			j.mu.Lock()
			defer j.mu.Unlock()
			j.live[id] = true
		}
		return id, api.IsType(err, api.CapReached) || api.IsType(err, api.NoCapacity), err
	}
	j.forking.RLock()
	id, full, err := try()
	j.forking.RUnlock()
	if !full {
		return id, err
	}
	j.forking.Lock() // with no other fork under way, live is exact
	defer j.forking.Unlock()
	for {
		j.mu.Lock()
		others, stopped := len(j.live), j.stopped
		j.mu.Unlock()
		if id, full, err = try(); !full || others == 0 {
			return id, err
		}
		<-stopped
	}
}

// stop does not wait; finish does.
func (j *job) stop(id string) {
	j.chores.Go(func() {
		if _, err := j.Boxes.Stop(context.WithoutCancel(j.ctx), api.StopRequest{BoxRef: api.BoxRef{ID: id}, SkipCheck: true}); err != nil {
			account.Warn(j.ctx, fmt.Sprintf("Box %s could not be stopped: %v.", id, err))
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.live, id)
		close(j.stopped)
		j.stopped = make(chan struct{})
	})
}

func (j *job) finish(result *api.VerifyResult, err error) {
	j.chores.Wait()
	if result != nil {
		result.Warn(account.Warnings(j.ctx)...)
	}
	j.cancel(nil)
	j.result, j.err, j.request, j.runs = result, err, api.VerifyRequest{}, nil
	close(j.done)
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (j *job) await(ctx context.Context, deadline time.Time) (*api.VerifyResult, error) {
	select {
	case <-j.done:
	case <-time.After(time.Until(deadline)):
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if !j.ended() {
		return &api.VerifyResult{VerifyID: j.id, StillRunning: true}, nil
	} else if j.err != nil {
		return nil, j.err
	}
	result := *j.result
	result.Warnings = slices.Clone(result.Warnings) // each call adds its own
	return &result, nil
}
