package registry

import (
	"errors"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestAPullThatFailsAcrossARecountLeavesTheCacheCounted(t *testing.T) {
	db, err := storetest.Open(t)
	must(t, err)
	defer db.Close()
	blobs, err := blob.OpenFolder(t.TempDir())
	must(t, err)
	defer blobs.Close()
	ctx, cache := t.Context(), budgetOf(store.CachedBlobs, "")
	s := New(ctx, Config{Store: db, Blobs: blobs, CacheBytes: 1 << 20})
	kept, err := s.write(ctx, cache, strings.NewReader("kept"), MaxBlobBytes)
	must(t, err, db.CreateAccount(ctx, "account", "test"), s.keep(ctx, kept, "account", someDigest))

	failed, err := s.write(ctx, cache, strings.NewReader("wrong bytes"), MaxBlobBytes)
	must(t, err)
	s.RecountCache()
	s.discard(ctx, failed)
	used, err := s.usedLocked(ctx, cache)
	if must(t, err); used != kept.size+fileOverhead {
		t.Errorf("the cache counts %d bytes", used)
	}
}
