package box

import (
	"context"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/store"
)

// A sealed box runs a stranger's code for a verification. It has nothing of its account's, and
// nobody else can work in it or give it anything, since its receipt vouches for what happened there.

type verifierKey struct{}

// AsVerifier gives a context whose calls may work in sealed boxes.
func AsVerifier(ctx context.Context) context.Context {
	return context.WithValue(ctx, verifierKey{}, true)
}

func admitToSealed(ctx context.Context, b store.Box) error {
	if !b.Config.Sealed || !b.State.Live() || ctx.Value(verifierKey{}) != nil {
		return nil
	}
	return api.Errorf(api.Forbidden, "box %s belongs to a verification, and can only be looked at or stopped; start a box of your own", b.ID)
}

// Sealed is a sealed box that has started.
type Sealed struct{ ID, Image, Runtime string }

// StartSealed takes only the request's goal, name, labels, image, toolchains, ttlSec and runtime.
// The default runtime is gVisor, or the account's minimum if that is stronger.
func (s *Service) StartSealed(ctx context.Context, r api.StartRequest) (Sealed, error) {
	r = api.StartRequest{Goal: r.Goal, Name: r.Name, Labels: r.Labels, Image: r.Image, Toolchains: r.Toolchains, TTLSec: r.TTLSec, Runtime: r.Runtime}
	caller := account.From(ctx)
	if r.Runtime == "" {
		minimum, err := s.Store.MinimumRuntime(ctx, caller.AccountID)
		if err != nil {
			return Sealed{}, err
		}
		if r.Runtime = api.GVisor; strength(minimum) > strength(api.GVisor) {
			r.Runtime = minimum
		}
	}
	config, err := s.plan(ctx, r)
	if err != nil {
		return Sealed{}, err
	}
	config.Sealed = true
	b, err := s.create(ctx, store.Box{Config: config, Conversation: caller.Conversation()}, origin{summary: "from the image"}, false)
	if err == nil {
		s.warnOfLacks(ctx, b)
	}
	return Sealed{ID: b.ID, Image: config.Image, Runtime: config.Runtime}, err
}

// Mould is a box's files at one moment, which no caller can name. It outlasts the box, but not the server.
type Mould struct {
	service  *Service
	like     store.Box
	snapshot store.Snapshot
}

// Mould makes one, to be closed.
func (s *Service) Mould(ctx context.Context, id string) (*Mould, error) {
	return change(ctx, s, id, "snapshot", "to fork from", func(st *step) (Mould, string, error) {
		snapshot, err := s.takeSnapshot(ctx, st.box, store.Snapshot{})
		return Mould{s, store.Box{Config: st.box.Config, Conversation: st.box.Conversation}, snapshot}, "", err
	})
}

// Fork starts a box with the mould's files, and gives its id.
func (m *Mould) Fork(ctx context.Context, name string) (string, error) {
	like := m.like
	like.Config.Name = name
	b, err := m.service.create(ctx, like, origin{summary: "forked from box " + m.snapshot.BoxID, snapshot: m.snapshot}, false)
	return b.ID, err
}

// Close leaves the forks unharmed.
func (m *Mould) Close(ctx context.Context) {
	m.service.logFailure("cannot delete a mould", m.snapshot.BoxID, m.service.dropSnapshot(ctx, m.snapshot.ID))
}

// StopSealed stops the sealed boxes of all accounts but those whose verification still runs.
func (s *Service) StopSealed(ctx context.Context, runs func(accountID string, labels map[string]string) bool) {
	boxes, err := s.Store.UnfinishedBoxes(ctx)
	s.logFailure("cannot list sealed boxes", "", err)
	for _, b := range boxes {
		if !b.Config.Sealed || runs(b.AccountID, b.Config.Labels) {
			continue
		}
		s.logFailure("cannot stop a sealed box", b.ID, s.withRow(ctx, b.ID, func(l *locked) error {
			return l.stop(ctx, "", "its verification ended with the server")
		}))
	}
}
