package envd

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/iotest"

	"github.com/sandlot/sandlot/api"
)

func FuzzABadStreamIsTheCallersFault(f *testing.F) {
	for _, seed := range []string{"", "\x00\x00\x00\x00\x02{}", "\x00\x00\x00\x00\x09{}", "\x01\x00\x00\x00\x00", "\x00\xff\xff\xff\xff", "\x00\x00", "\x00\x00\x00\x00\x09{\"pty\":1}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		var err error
		for from := bytes.NewReader(stream); err == nil; {
			err = readMessage(from, new(startRequest))
		}
		if !errors.Is(err, io.EOF) && !api.IsType(err, api.Invalid) && !api.IsType(err, api.Unsupported) {
			t.Errorf("got %v", err)
		}
	})
}

// Remove would otherwise take the empty path, and delete the working folder.
func TestAMessageThatNeverCameIsNoEmptyOne(t *testing.T) {
	r, w := httptest.NewRequest(http.MethodPost, "/", iotest.ErrReader(io.ErrUnexpectedEOF)), httptest.NewRecorder()
	r.Header.Set("Content-Type", unaryType)
	unary(func(*call, pathRequest) (any, error) {
		t.Error("the call ran")
		return none{}, nil
	})(&call{w: w, r: r, ctx: t.Context()})
	if w.Code != http.StatusBadRequest {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
}
