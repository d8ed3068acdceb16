package blob

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sandlot/sandlot/api"
)

func TestABlobIsStoredWholeOrNotAtAll(t *testing.T) {
	ctx := t.Context()
	store, err := OpenFolder(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	if _, err := store.Put(ctx, "kind/a", strings.NewReader("whole")); err != nil {
		t.Fatal(err)
	}
	for key, content := range map[string]io.Reader{
		"kind/a":     io.MultiReader(strings.NewReader("part"), iotest.ErrReader(io.ErrUnexpectedEOF)),
		"../outside": strings.NewReader("x"),
	} {
		if _, err := store.Put(ctx, key, content); err == nil {
			t.Errorf("%s was stored", key)
		}
	}
	kept, _ := store.List(ctx, "kind")
	if partial, _ := store.List(ctx, incoming); fmt.Sprint(kept, partial) != "[{kind/a 5}] []" {
		t.Errorf("the store holds %v and %v", kept, partial)
	}
	if err := store.Delete(ctx, "kind/a"); err != nil {
		t.Fatal(err)
	}
	if _, _, err := store.Open(ctx, "kind/a"); !api.IsType(err, api.NotFound) {
		t.Errorf("a deleted blob gave %v", err)
	}
}
