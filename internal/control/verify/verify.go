// Package verify proves patches: it runs a reproduction on two commits and the tests on the later,
// each in a sealed box of its own, and signs what happened. Start from Service.Verify.
//
// Verifications and their results are in the server's memory.
package verify

import (
	"bufio"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/args"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/box"
	"github.com/sandlot/sandlot/internal/control/restriction"
	"github.com/sandlot/sandlot/internal/control/vault"
	"github.com/sandlot/sandlot/internal/store"
)

// label holds a verification's id on its boxes.
const label = "verify"

// Service implements the operations on verifications.
type Service struct {
	Boxes     *box.Service
	Store     *store.Store
	Vault     *vault.Vault
	PublicURL string

	mu   sync.Mutex
	jobs map[string][]*job // by account, oldest first
}

// Verify begins a verification, or goes on waiting for one.
func (s *Service) Verify(ctx context.Context, r api.VerifyRequest) (*api.VerifyResult, error) {
	if r.VerifyID != "" {
		return s.Wait(ctx, api.VerifyWait{VerifyRef: api.VerifyRef{VerifyID: r.VerifyID}, WaitSec: r.WaitSec})
	}
	return s.begin(ctx, r, nil)
}

// Upload is Verify for a body that has the request on its first line, and then a tar.gz.
func (s *Service) Upload(ctx context.Context, _ struct{}, body io.Reader) (*api.VerifyResult, error) {
	start := bufio.NewReader(io.LimitReader(body, api.MaxRequestBytes))
	line, err := start.ReadBytes('\n')
	if err != nil {
		return nil, api.Errorf(api.Invalid, "the body must begin with the request, as one line of JSON of at most %d MB", api.MaxRequestBytes>>20)
	}
	var r api.VerifyRequest
	given, err := args.Parse(line)
	if err == nil {
		err = args.Decode(given, &r)
	}
	if err != nil {
		return nil, err
	} else if r.ID != "" || r.VerifyID != "" {
		return nil, api.Errorf(api.Invalid, "an upload begins a verification of its own commits; leave out id and verifyId")
	}
	return s.begin(ctx, r, io.MultiReader(start, body))
}

// begin fails if no box can be had. What goes wrong after that is a verdict.
func (s *Service) begin(ctx context.Context, r api.VerifyRequest, upload io.Reader) (*api.VerifyResult, error) {
	deadline := deadlineOf(r.WaitSec)
	r, err := check(r, upload != nil)
	if err != nil {
		return nil, err
	}
	caller := account.From(ctx)
	if r.ID != "" {
		if !caller.MayUse("sandbox_exec") {
			return nil, api.Errorf(api.Forbidden, "this key may not run commands, so it cannot read a box's repository; give repo as a URL, or use another key")
		} else if _, err := s.Boxes.Wake(ctx, api.BoxRef{ID: r.ID}); err != nil {
			return nil, err
		}
	}
	j := newJob(account.With(context.WithoutCancel(ctx), caller), s, r)
	if err := s.admit(j); err != nil {
		return nil, err
	}
	if err := j.open(box.AsVerifier(ctx), upload); err != nil {
		s.forget(j)
		j.finish(nil, err)
		return nil, err
	}
	go func() {
		j.finish(j.conclude(j.run()))
		time.AfterFunc(api.VerifyLifetime, func() { s.forget(j) })
	}()
	return j.await(ctx, deadline)
}

func deadlineOf(waitSec *float64) time.Time {
	if waitSec == nil {
		return time.Now().Add(api.DefaultWait)
	}
	return time.Now().Add(time.Duration(*waitSec * float64(time.Second)))
}

func (s *Service) admit(j *job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	jobs := s.jobs[j.accountID]
	if len(slices.DeleteFunc(slices.Clone(jobs), (*job).ended)) >= api.MaxVerifications {
		return api.Errorf(api.NoCapacity, "the account has %d verifications running, which is the most; wait for one to end", api.MaxVerifications)
	}
	if len(jobs) >= api.KeptVerifications {
		oldest := slices.IndexFunc(jobs, (*job).ended)
		jobs = slices.Delete(jobs, oldest, oldest+1)
	}
	if s.jobs == nil {
		s.jobs = map[string][]*job{}
	}
	s.jobs[j.accountID] = append(jobs, j)
	return nil
}

func (s *Service) forget(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs[j.accountID] = slices.DeleteFunc(s.jobs[j.accountID], func(other *job) bool { return other == j }); len(s.jobs[j.accountID]) == 0 {
		delete(s.jobs, j.accountID)
	}
}

func (s *Service) jobsOf(accountID string) []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.jobs[accountID])
}

func (s *Service) find(accountID, id string) (*job, error) {
	for _, j := range s.jobsOf(accountID) {
		if j.id == id {
			return j, nil
		}
	}
	return nil, api.Errorf(api.NotFound, "there is no verification %q: a result is kept for an hour, and not over a restart of the server; verify again", id)
}

// findAdmitted closes a verification as its box is closed, since it shows that box's code and output.
func (s *Service) findAdmitted(ctx context.Context, id string) (*job, error) {
	j, err := s.find(account.From(ctx).AccountID, id)
	if err != nil {
		return nil, err
	}
	return j, restriction.AdmitToBoxID(ctx, s.Store, j.fromBox)
}

// Wait waits for a verification's result.
func (s *Service) Wait(ctx context.Context, r api.VerifyWait) (*api.VerifyResult, error) {
	j, err := s.findAdmitted(ctx, r.VerifyID)
	if err != nil {
		return nil, err
	}
	return j.await(ctx, deadlineOf(r.WaitSec))
}

// Cancel ends a verification and its boxes, and forgets it.
func (s *Service) Cancel(ctx context.Context, r api.VerifyRef) (*api.Done, error) {
	j, err := s.findAdmitted(ctx, r.VerifyID)
	if err != nil {
		return nil, err
	}
	s.discard(j)
	return &api.Done{OK: true}, nil
}

func (s *Service) discard(j *job) {
	j.cancel(api.Errorf(api.Gone, "the verification was cancelled"))
	<-j.done
	s.forget(j)
}

// Erase cancels and forgets all of an account's.
func (s *Service) Erase(_ context.Context, accountID string) error {
	for _, j := range s.jobsOf(accountID) {
		s.discard(j)
	}
	return nil
}

// Recover stops the boxes of verifications that ended with the server.
func (s *Service) Recover(ctx context.Context) {
	s.Boxes.StopSealed(ctx, func(accountID string, labels map[string]string) bool {
		_, err := s.find(accountID, labels[label])
		return err == nil
	})
}
