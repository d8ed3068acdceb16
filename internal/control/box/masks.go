package box

import (
	"context"
	"errors"
	"fmt"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/mask"
	"github.com/sandlot/sandlot/internal/store"
)

// Masks implements op.Masks: the account's secrets, and the secret-looking values of the box's configs.
func (s *Service) Masks(ctx context.Context, boxID string) (*mask.Set, error) {
	accountID := account.From(ctx).AccountID
	b, err := s.lastSeen(ctx, boxID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	} else if b.AccountID != accountID {
		b = store.Box{AccountID: accountID}
	}
	return s.masksOf(ctx, b)
}

func (s *Service) masksOf(ctx context.Context, b store.Box) (*mask.Set, error) {
	values, err := s.Environments.MaskedValues(ctx, b)
	// A config that can no longer be read must not keep its box from being used, or stopped.
	if err != nil && b.State.Live() && !api.IsType(err, api.Conflict) {
		return nil, err
	}
	return s.Secrets.Masks(ctx, b.AccountID, values)
}

// maskStep keeps secrets out of the database, where a step outlasts them.
func (s *Service) maskStep(ctx context.Context, b store.Box, step store.Step) store.Step {
	set, err := s.masksOf(ctx, b)
	if err != nil {
		step.Summary, step.Note, step.Outcome = mask.Text, "", ""
	}
	step.Summary, step.Note, step.Outcome = set.String(step.Summary), set.String(step.Note), set.String(step.Outcome)
	return step
}

// maskLog is for the link to a command's output, which is no download. Its size stays the same.
func (s *Service) maskLog(ctx context.Context, boxID string, log *api.Content) (*api.Content, error) {
	set, err := s.Masks(ctx, boxID)
	if err != nil {
		log.Body.Close()
		return nil, err
	} else if set == nil {
		return log, nil
	}
	log.Body = (&mask.Stream{Set: set, SameSize: true, Marks: true}).Reader(log.Body)
	return log, nil
}

// unmask gives content that was read with masks the values that the file has in their places.
func (s *Service) unmask(ctx context.Context, ref api.PathRef, content []byte) ([]byte, error) {
	set, err := s.Masks(ctx, ref.ID)
	if err != nil || set == nil {
		return content, err
	}
	v, err := s.enter(ctx, ref.ID)
	if err != nil {
		return nil, err
	}
	defer v.leave()
	old, _, err := v.readRange(inBox(ref.Path), 0, api.MaxRequestBytes)
	if api.IsType(err, api.NotFound) || api.IsType(err, api.Invalid) { // there is no file to harm
		return content, nil
	} else if err != nil {
		return nil, err
	}
	content, restored, unclear := set.Restore(old, content)
	if unclear > 0 {
		return nil, api.Errorf(api.Conflict, "%s was not written: it holds a secret, and line %d of the content would put %s in its place; "+
			"keep each line with a mask as you read it, without making many copies of it, or use edit on the text around the mask", inBox(ref.Path), unclear, mask.Text)
	} else if restored > 0 {
		account.Warn(ctx, fmt.Sprintf("Where a secret was shown as %s, the file has kept its real value.", mask.Text))
	}
	return content, nil
}
