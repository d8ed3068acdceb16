package store

import (
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
)

// A box that kept the line would show it, and a person's message would look for its speaker in vain.
func TestABoxForgetsItsLineWithTheMessageThatSaidIt(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		check(t, s.CreateAccount(ctx, "account", "test"), nil)
		check(t, s.CreateBox(ctx, liveBox("box", ""), Step{Number: 1}), nil)
		for i, line := range []string{"earlier", "latest"} {
			check(t, s.AddMessage(ctx, Message{
				ID: line, AccountID: "account", BoxID: "box", Sender: api.FromAgent, Body: api.Message{Kind: api.KindSay, Text: line}, CreatedAt: At(time.Unix(int64(i+1), 0)),
			}), nil)
		}
		for _, step := range []struct{ deleted, said string }{{"earlier", "latest"}, {"latest", ""}} {
			check(t, s.DeleteMessage(ctx, step.deleted), nil)
			b, err := s.Box(ctx, "box")
			if check(t, err, nil); b.Said != step.said || b.SaidAt.IsZero() != (step.said == "") {
				t.Errorf("without the %s line, the box said %q at %v", step.deleted, b.Said, b.SaidAt)
			}
		}
	})
}
