// Package feedback is the inbox in which agents tell the server's operator about Sandlot itself. Start from Service.Send.
package feedback

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/op"
	"github.com/sandlot/sandlot/internal/pace"
	"github.com/sandlot/sandlot/internal/store"
)

const pageSize = 50

// Service implements the operations on feedback.
type Service struct {
	Store *store.Store
	Masks op.Masks
	Log   *slog.Logger
}

// Send hides the sender's secrets first, since the reader is of another account.
func (s *Service) Send(ctx context.Context, r api.FeedbackRequest) (*api.FeedbackReceipt, error) {
	secrets, err := s.Masks(ctx, "")
	if err != nil {
		return nil, err
	}
	clean := func(text string) string {
		return strings.TrimSpace(secrets.String(strings.ReplaceAll(text, "\x00", "")))
	}
	caller := account.From(ctx)
	row := store.Feedback{
		ID: "fbk_" + account.RandomID(16), AccountID: caller.AccountID, HomeID: caller.Home(), KeyID: caller.KeyID,
		Ran: clean(r.Ran), Stuck: clean(r.Stuck), Wish: clean(r.Change), CreatedAt: store.Now(),
	}
	if row.Ran+row.Stuck+row.Wish == "" {
		return nil, api.Errorf(api.Invalid, "the feedback is empty; give at least one of ran, stuck and change")
	}
	if err = s.Store.AddFeedback(ctx, row, api.MaxOpenFeedback); errors.Is(err, store.ErrConflict) {
		err = api.Errorf(api.Conflict, "the operator has %d open notes from this account, so this one was not kept; tell the person instead", api.MaxOpenFeedback)
	}
	return &api.FeedbackReceipt{FeedbackID: row.ID}, err
}

// List gives a page of the inbox.
func (s *Service) List(ctx context.Context, r api.FeedbackQuery) (*api.FeedbackList, error) {
	before, err := store.ParseCursor(r.Cursor)
	if err != nil {
		return nil, err
	}
	rows, err := s.Store.FeedbackPage(ctx, r.Done, before, pageSize+1)
	list := &api.FeedbackList{Feedback: []api.Feedback{}}
	if len(rows) > pageSize {
		rows, list.Cursor = rows[:pageSize], store.Position{At: rows[pageSize-1].CreatedAt, ID: rows[pageSize-1].ID}.Cursor()
	}
	for _, row := range rows {
		list.Feedback = append(list.Feedback, api.Feedback{
			FeedbackID: row.ID, At: row.CreatedAt.Time, Account: row.AccountName, Key: row.KeyName, Done: row.Done,
			FeedbackRequest: api.FeedbackRequest{Ran: row.Ran, Stuck: row.Stuck, Change: row.Wish},
		})
	}
	return list, err
}

// Mark closes or reopens an entry.
func (s *Service) Mark(ctx context.Context, r api.FeedbackMark) (*api.Done, error) {
	return done(r.FeedbackRef, s.Store.MarkFeedback(ctx, r.FeedbackID, *r.Done))
}

// Delete removes an entry.
func (s *Service) Delete(ctx context.Context, r api.FeedbackRef) (*api.Done, error) {
	return done(r, s.Store.DeleteFeedback(ctx, r.FeedbackID))
}

func done(r api.FeedbackRef, err error) (*api.Done, error) {
	if errors.Is(err, store.ErrConflict) {
		err = api.Errorf(api.NotFound, "there is no feedback %q; it may have been deleted, so list the inbox", r.FeedbackID)
	}
	return &api.Done{OK: true}, err
}

// Run deletes what has expired, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	pace.Repeat(ctx, time.Hour, func(ctx context.Context) {
		if err := s.Store.ExpireFeedback(ctx, store.At(time.Now().Add(-api.FeedbackLifetime))); err != nil {
			s.Log.Warn("expire feedback", "error", err)
		}
	})
}
