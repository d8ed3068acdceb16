package inbox

import (
	"errors"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/event"
	"github.com/sandlot/sandlot/internal/control/reportfile"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestWhatHasBeenDeletedFailsNoDelivery(t *testing.T) {
	db, err := storetest.Open(t)
	must(t, err)
	defer db.Close()
	ctx := account.With(t.Context(), account.Caller{AccountID: "account", KeyID: "key"})
	s, err := New(ctx, Config{Store: db, Events: &event.Bus{}, Accounts: account.Service{Store: db}, Files: &reportfile.Service{}})
	must(t, err, db.CreateAccount(ctx, "account", "test"), db.AddMessage(ctx, store.Message{
		ID: "report", AccountID: "account", BoxID: "forgotten", Topic: "first version", Conversation: "one that left", Owed: true, CreatedAt: store.Now(),
		Body: api.Message{Kind: api.KindReport, Text: "make it blue"},
	}))

	d, err := s.take(ctx, Topic{ID: "second version", BoxID: "forgotten"})
	if must(t, err); len(d.FromHuman) != 1 || d.FromHuman[0].ID != "report" {
		t.Errorf("with its box's record gone, the agent heard %+v", d.FromHuman)
	}
	if must(t, s.lease(ctx, store.Envelope{ID: "deleted"}, d)); len(d.FromHuman) != 1 {
		t.Errorf("with a message gone, the agent heard %+v", d.FromHuman)
	}
}
