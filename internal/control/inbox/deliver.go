package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/reply"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	leaseTime = 10 * time.Second
	// One result takes no more messages once it has this much; it always takes one.
	rideBytes = api.DefaultOutputBytes
	maxRiders = 50
)

// Topic is what a call is about. Any field may be empty.
type Topic struct {
	ID       string // a review or a takeover
	BoxID    string
	Progress string // what a wait tells a client that asks

	anything bool // all that is unread in the account
}

// delivery is what one call has taken.
type delivery struct {
	api.Heard
	bytes    int
	leaseEnd time.Time // of a message that the caller would get, but that is on its way to another call
}

func (d *delivery) add(m api.Message) {
	m = brief(m)
	text, _ := json.Marshal(m)
	d.FromHuman, d.bytes = append(d.FromHuman, m), d.bytes+len(text)
}

func (d *delivery) full() bool { return d.bytes >= rideBytes || len(d.FromHuman) >= maxRiders }

// isFor decides whether the caller gets a message.
func (s *Service) isFor(ctx context.Context, e store.Envelope, topic Topic) (bool, error) {
	caller := account.From(ctx)
	switch {
	case isAddressee(caller, e.Conversation):
		return true, nil
	case !e.ReadAt.IsZero():
		return false, nil
	case caller.KeyID != "" && caller.Is(e.Conversation), topic.anything || topic.ID != "" && e.Topic == topic.ID:
		return true, nil
	case topic.BoxID == "" || e.BoxID != topic.BoxID || !takesDelivery(caller):
		return false, nil
	case e.Conversation == "":
		return true, nil
	}
	b, err := s.Store.Box(ctx, e.BoxID)
	if err != nil && !errors.Is(err, store.ErrNotFound) { // reports on a design outlive its box's record
		return false, err
	}
	if e.Topic == "" && caller.Is(b.Conversation) { // it was written to the box's agent, which the caller now is
		return true, nil
	}
	seenAt := e.AskedAt.Time
	if b.Conversation == e.Conversation && b.ActedAt.After(seenAt) {
		seenAt = b.ActedAt.Time
	}
	state, err := s.Accounts.AgentState(ctx, e.Conversation, seenAt)
	return state == api.Left, err
}

// isAddressee is false for a call that names no conversation, when a named one asked. It may be that
// agent's, so it gets the message; but it may be another's, so the message stays owed.
func isAddressee(caller account.Caller, conversation string) bool {
	return caller.KeyID != "" && caller.Is(conversation) && (caller.Named != "" || conversation == caller.KeyID)
}

// takesDelivery is false for those who only look: what they see has not reached an agent.
func takesDelivery(caller account.Caller) bool { return caller.KeyID != "" && !caller.ReadOnly }

func (s *Service) take(ctx context.Context, topic Topic) (*delivery, error) {
	d := &delivery{Heard: api.Heard{FromHuman: []api.Message{}}}
	if reply.Wanted(ctx).Err() != nil {
		return d, nil
	}
	owed, err := s.Store.OwedMessages(ctx, account.From(ctx).AccountID)
	if err != nil {
		return nil, err
	}
	for _, e := range owed {
		wanted, err := s.isFor(ctx, e, topic)
		switch {
		case !wanted:
		case e.LeasedUntil.After(time.Now()):
			d.leaseEnd = e.LeasedUntil.Time
		case d.full():
			d.Unread++
		default:
			err = s.lease(ctx, e, d)
		}
		if err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (s *Service) lease(ctx context.Context, e store.Envelope, d *delivery) error {
	caller := account.From(ctx)
	row, err := s.Store.Message(ctx, caller.AccountID, e.ID)
	if errors.Is(err, store.ErrNotFound) { // it has just been deleted
		return nil
	} else if err != nil {
		return err
	}
	m, err := s.describe(ctx, row)
	if err != nil {
		return err
	}
	if takesDelivery(caller) {
		until := store.At(time.Now().Add(leaseTime))
		if err := s.Store.LeaseMessage(ctx, e, until); errors.Is(err, store.ErrConflict) {
			d.leaseEnd = time.Now() // another call was first: look again
			return nil
		} else if err != nil {
			return err
		}
		s.readOnArrival(ctx, row, until)
	}
	d.add(*m)
	return nil
}

func (s *Service) readOnArrival(ctx context.Context, row store.Message, leasedUntil store.Time) {
	reply.After(ctx, func(fate reply.Fate) {
		switch fate {
		case reply.Sent:
			s.logFailure(s.markRead(ctx, row))
		case reply.Lost:
			s.logFailure(s.Store.ReleaseMessage(ctx, row.ID, leasedUntil))
			s.publish(ctx, api.EventMessageSent, row)
		case reply.Unconfirmed: // Acknowledge comes, or the lease runs out
		}
	})
}

func (s *Service) markRead(ctx context.Context, row store.Message) error {
	err := s.Store.ReadMessage(ctx, row.ID, row.Conversation == "" || isAddressee(account.From(ctx), row.Conversation))
	s.publish(context.WithoutCancel(ctx), api.EventMessageRead, row)
	return err
}

// Acknowledge is repeatable.
func (s *Service) Acknowledge(ctx context.Context, request api.Acknowledgement) (*api.Done, error) {
	caller := account.From(ctx)
	for _, id := range request.MessageIDs {
		row, err := s.find(ctx, id)
		if err == nil && takesDelivery(caller) && row.Owed {
			err = s.markRead(ctx, row)
		}
		if err != nil {
			return nil, err
		}
	}
	return &api.Done{OK: true}, nil
}

// Take implements op.Inbox.
func (s *Service) Take(ctx context.Context, request api.InboxRequest) (*api.Heard, error) {
	d, err := s.take(ctx, Topic{BoxID: request.ID})
	if err != nil {
		return nil, err
	}
	for i, m := range d.FromHuman { // among another tool's own pictures, these would mislead
		if len(m.Files) > 0 {
			d.FromHuman[i].More = cmp.Or(m.More, "To see its pictures, "+readAgain(m))
		}
	}
	return &d.Heard, nil
}

// Await gives what the caller is owed, and the unread answers to its topic, with their pictures.
// While there are none it waits, until done, which may be nil, is true.
func (s *Service) Await(ctx context.Context, wait time.Duration, topic Topic, done func() (bool, error)) (api.Heard, error) {
	events, cancel := s.Events.Subscribe(account.From(ctx).AccountID, func(e api.Event) bool {
		return e.Type == api.EventMessageSent || e.Type == api.EventMessageRead || topic.ID != "" && e.ID == topic.ID
	})
	defer cancel()
	began, timeout := store.Now(), time.After(wait)
	for over := wait <= 0; ; {
		if done != nil && !over { // first, so that an answer stored before the end is not missed
			var err error
			if over, err = done(); err != nil {
				return api.Heard{}, err
			}
		}
		d, err := s.take(ctx, topic)
		if err == nil && wait > 0 && topic.ID != "" {
			err = s.addAnswersSince(ctx, d, topic.ID, began)
		}
		if err != nil {
			return api.Heard{}, err
		}
		if len(d.FromHuman) > 0 || over && (d.leaseEnd.IsZero() || time.Since(began.Time) >= wait || s.isClosing()) {
			s.addPictures(ctx, &d.Heard, maxRidingPictures)
			return d.Heard, nil
		}
		reply.Progress(ctx, cmp.Or(topic.Progress, "Waiting for the person."))
		var leaseEnded <-chan time.Time
		if !d.leaseEnd.IsZero() {
			leaseEnded = time.After(time.Until(d.leaseEnd))
		}
		select {
		case <-events:
		case <-leaseEnded:
		case <-timeout:
			over = true
		case <-s.closing:
			over = true
		case <-reply.Wanted(ctx).Done():
			return d.Heard, nil
		}
	}
}

func (s *Service) isClosing() bool {
	select {
	case <-s.closing:
		return true
	default:
		return false
	}
}

// addAnswersSince lets every wait end with an answer that comes during it, whichever call took it first.
func (s *Service) addAnswersSince(ctx context.Context, d *delivery, topic string, began store.Time) error {
	rows, err := s.Store.TopicMessages(ctx, topic, store.At(began.Add(time.Millisecond)), maxRiders)
	for _, row := range rows {
		taken := !row.ReadAt.IsZero() || row.LeasedUntil.After(time.Now())
		if !taken || d.full() || slices.ContainsFunc(d.FromHuman, func(m api.Message) bool { return m.ID == row.ID }) {
			continue
		}
		m, err := s.describe(ctx, row)
		if err != nil {
			return err
		}
		s.readOnArrival(ctx, row, store.Time{})
		d.add(*m)
	}
	return err
}
