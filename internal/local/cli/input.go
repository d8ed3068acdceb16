package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/textfile"
)

// readInput gives way to Ctrl-C, which a plain read would not, since Main catches it.
func readInput(ctx context.Context, limit int64) ([]byte, error) {
	source := io.LimitReader(os.Stdin, limit)
	input, feed := io.Pipe()
	go func() {
		_, err := io.Copy(feed, source)
		feed.CloseWithError(err)
	}()
	defer context.AfterFunc(ctx, func() { input.Close() })()
	return io.ReadAll(input)
}

// readSmall reads a text file, or with - the input.
func readSmall(ctx context.Context, path string, limit int64) (text []byte, err error) {
	if path == "-" {
		if text, err = readInput(ctx, limit+1); err == nil {
			text, err = textfile.ReadFrom(bytes.NewReader(text), "the input", limit)
		}
	} else {
		text, err = textfile.Read(path, limit)
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return nil, api.Errorf(refusal.Type, "%s; check that it is the right file, and save it as UTF-8", refusal.Message)
	} else if err != nil {
		return nil, api.Errorf(api.Invalid, "cannot read %s (%w); name a file", path, cmp.Or(errors.Unwrap(err), err))
	}
	return text, nil
}
