package design

import (
	"errors"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/event"
	"github.com/sandlot/sandlot/internal/control/review"
	"github.com/sandlot/sandlot/internal/figure/drawn"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestARefusedDeletionLeavesADesignWhole(t *testing.T) {
	db, err := storetest.Open(t)
	must(t, err)
	defer db.Close()
	blobs, err := blob.OpenFolder(t.TempDir())
	must(t, err)
	defer blobs.Close()
	events := &event.Bus{}
	s := &Service{Store: db, Blobs: blobs, Events: events, Reviews: review.New(review.Config{Store: db, Events: events})}

	insider := account.With(t.Context(), account.Caller{AccountID: "account", MemberID: "insider", Role: api.Member})
	outsider := account.With(t.Context(), account.Caller{AccountID: "account", MemberID: "outsider", Role: api.Member})
	holder := store.Box{ID: "holder", AccountID: "account", Config: store.BoxConfig{Secrets: store.BoxSecrets{Names: []string{"DEPLOY"}}}}
	must(t, db.CreateAccount(insider, "account", "test"), db.CreateBox(insider, holder, store.Step{Number: 1}),
		db.PutRestriction(insider, "account", api.RestrictSecret, "DEPLOY", []string{"insider"}, nil, 1))
	var ref api.DesignRef
	for _, boxID := range []string{"", holder.ID} {
		v := store.DesignVersion{Design: store.Design{AccountID: "account", Kind: api.DesignDraft, Topic: "cart"}, BoxID: boxID, BlobName: account.RandomID(20)}
		must(t, s.save(insider, &v, &drawn.Drawing{Thumbnail: []byte("picture")}, ""))
		ref.DesignID = v.ID
	}
	expectLeft := func(want int) {
		t.Helper()
		versions, err := db.DesignVersions(insider, "account", ref.DesignID)
		pictures, listErr := blobs.List(insider, "designs")
		if must(t, err, listErr); len(versions) != want || len(pictures) != want {
			t.Errorf("%d versions and %d pictures are left, want %d", len(versions), len(pictures), want)
		}
	}

	if _, err := s.Delete(outsider, ref); !api.IsType(err, api.Forbidden) {
		t.Errorf("someone who may not use its box got %v", err)
	}
	expectLeft(2)
	_, err = s.Delete(insider, ref)
	must(t, err)
	expectLeft(0)
}
