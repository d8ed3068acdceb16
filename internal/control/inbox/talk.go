package inbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/restriction"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	defaultPage      = 100
	messagesInStatus = 10
)

// Box gives the caller's box, in any state.
func (s *Service) Box(ctx context.Context, id string) (store.Box, error) {
	b, err := s.Store.Box(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && b.AccountID != account.From(ctx).AccountID {
		return store.Box{}, api.Errorf(api.NotFound, "there is no box %q; list the boxes to see their ids, or start one", id)
	} else if err == nil {
		err = restriction.AdmitToBox(ctx, s.Store, b)
	}
	return b, err
}

// LiveBox gives the caller's box, unless it has ended.
func (s *Service) LiveBox(ctx context.Context, id string) (store.Box, error) {
	b, err := s.Box(ctx, id)
	if err == nil && !b.State.Live() {
		err = api.Errorf(api.Gone, "box %s has %s (%s), and its disk is gone; start a new box", b.ID, b.State, b.Reason)
	}
	return b, err
}

var errBlank = api.Errorf(api.Invalid, "text is blank; give some words")

// Say shows the person a line, and gives what they have sent. It does not wake the box.
func (s *Service) Say(ctx context.Context, request api.SayRequest) (*api.SayResult, error) {
	caller, line := account.From(ctx), strings.Join(strings.Fields(request.Text), " ")
	if caller.KeyID == "" {
		return nil, api.Errorf(api.Forbidden, "say is for an agent; send a message to the box instead")
	} else if line == "" {
		return nil, errBlank
	}
	b, err := s.LiveBox(ctx, request.ID)
	if err == nil {
		_, err = s.Post(ctx, Letter{Message: api.Message{Kind: api.KindSay, BoxID: b.ID, Text: line}, Conversation: caller.Conversation()})
	}
	if err != nil {
		return nil, err
	}
	heard, err := s.Await(ctx, 0, Topic{BoxID: b.ID}, nil)
	return &api.SayResult{Heard: heard}, err
}

// Send addresses the person's message to the conversation that last worked in a box, or spoke about it.
func (s *Service) Send(ctx context.Context, request api.MessageRequest) (*api.Message, error) {
	if strings.TrimSpace(request.Text) == "" {
		return nil, errBlank
	}
	b, err := s.Box(ctx, request.ID)
	if err != nil {
		return nil, err
	}
	letter := Letter{
		Message:      api.Message{Kind: api.KindMessage, BoxID: b.ID, Text: request.Text},
		Conversation: b.Conversation, AskedAt: b.ActedAt.Time, RequestID: request.RequestID,
	}
	if b.SaidAt.After(b.ActedAt.Time) || b.Conversation == "" && b.Said != "" {
		if letter.Conversation, err = s.Store.LastSpeaker(ctx, b.ID); err != nil {
			return nil, err
		}
		letter.AskedAt = b.SaidAt.Time
	}
	return s.Post(ctx, letter)
}

// List gives one page of what was said about a box.
func (s *Service) List(ctx context.Context, request api.MessageListRequest) (*api.MessageList, error) {
	b, err := s.Box(ctx, request.ID)
	if err != nil {
		return nil, err
	}
	var before store.Position
	if request.Cursor != "" {
		row, err := s.Store.Message(ctx, b.AccountID, request.Cursor)
		if errors.Is(err, store.ErrNotFound) {
			return nil, api.Errorf(api.Invalid, "%q is not a cursor; pass the one from the page after, or none for the latest", request.Cursor)
		} else if err != nil {
			return nil, err
		}
		before = store.Position{At: row.CreatedAt, ID: row.ID}
	}
	limit, page := cmp.Or(request.Limit, defaultPage), &api.MessageList{Messages: []api.Message{}}
	rows, err := s.Store.BoxMessages(ctx, b.ID, before, limit+1)
	if len(rows) > limit {
		rows, page.Cursor = rows[:limit], rows[limit-1].ID
	}
	for _, row := range slices.Backward(rows) {
		m := unsigned(row)
		if m.ReviewID != "" {
			m = Short(row)
			m.About = row.Body.About
		}
		page.Messages = append(page.Messages, m)
	}
	return page, err
}

// Recent gives the last of a box's messages, in short.
func (s *Service) Recent(ctx context.Context, boxID string) (recent []api.Message, err error) {
	rows, err := s.Store.BoxMessages(ctx, boxID, store.Position{}, messagesInStatus)
	for _, row := range slices.Backward(rows) {
		m := Short(row)
		m.BoxID = ""
		recent = append(recent, m)
	}
	return recent, err
}
