package download

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/blob"
)

// nearlyFull has room for ten bytes, and calls meanwhile before a blob can be listed.
type nearlyFull struct {
	blob.Store
	meanwhile func()
}

func (*nearlyFull) List(context.Context, string) ([]blob.Info, error) {
	return []blob.Info{{Key: kind + "/99999999999-", Size: maxStoredBytes - 10}}, nil
}

func (s *nearlyFull) Put(_ context.Context, _ string, content io.Reader) (int64, error) {
	size, err := io.Copy(io.Discard, content)
	if do := s.meanwhile; do != nil {
		s.meanwhile = nil
		do()
	}
	return size, err
}

func TestCopiesThatAreMadeAtOnceShareTheRoom(t *testing.T) {
	blobs := &nearlyFull{}
	s := &Service{blobs: blobs}
	store := func(size int) error {
		_, _, err := s.Copy(t.Context(), strings.NewReader(strings.Repeat("x", size)))
		return err
	}
	blobs.meanwhile = func() {
		if over, within := store(5), store(4); !errors.Is(over, ErrNoRoom) || within != nil {
			t.Errorf("beside 6 bytes, 5 gave %v and 4 gave %v", over, within)
		}
	}
	if err := errors.Join(store(6), store(10)); err != nil {
		t.Error(err)
	}
}
