package guestproto

import (
	"context"
	"io"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/frame"
)

// Transfer is a call whose data goes out while its answer comes in, so that an early failure,
// such as a full disk, is heard at once.
type Transfer struct {
	*frame.Bytes
	unwatch func() bool
}

// transfer sends the request and then body. A failure of body ends the call with that error.
func transfer[Args, Reply any](ctx context.Context, stream api.Frames, method Method[Args, Reply], args Args, body io.Reader) *Transfer {
	ctx, fail := context.WithCancelCause(ctx)
	stop := context.AfterFunc(ctx, func() { stream.Close() })
	source := &watchedReader{Reader: body}
	go func() {
		if method.Send(stream, args) != nil {
			return // the reader meets the same broken stream
		}
		if _, err := frame.AsBytes(stream).ReadFrom(source); err == nil {
			_ = frame.Finish(stream, nil)
		} else if source.err != nil {
			fail(source.err)
		}
	}()
	return &Transfer{
		Bytes:   frame.AsBytes(explained{stream, ctx}),
		unwatch: func() bool { defer fail(nil); return stop() },
	}
}

// CallTree makes a tree call. The answer is read from the result.
func CallTree(ctx context.Context, stream api.Frames, request TreeRequest, body io.Reader) *Transfer {
	return transfer(ctx, stream, Tree, request, body)
}

// CallWrite replaces a file with all of body, or leaves it as it was.
func CallWrite(ctx context.Context, stream api.Frames, request WriteRequest, body io.Reader) (changed api.FileChanged, err error) {
	call := transfer(ctx, stream, Write, request, body)
	defer call.Close()
	err = frame.RecvJSON(bounded{call, Write.maxReply()}, &changed)
	return changed, err
}

// Close ends the call.
func (t *Transfer) Close() error {
	t.unwatch()
	return t.Bytes.Close()
}

type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && err != io.EOF {
		w.err = err
	}
	return n, err
}

// explained gives the reason why a stream was closed in place of the bare fact.
type explained struct {
	api.Frames
	ctx context.Context
}

func (e explained) Recv() (api.FrameKind, []byte, error) {
	kind, payload, err := e.Frames.Recv()
	if err != nil && e.ctx.Err() != nil {
		err = context.Cause(e.ctx)
	}
	return kind, payload, err
}
