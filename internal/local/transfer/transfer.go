// Package transfer moves files between the person's computer and a box.
package transfer

import (
	"context"
	"io"

	"github.com/sandlot/sandlot/api"
)

// Box makes tree calls on one box. The path may be relative to /work.
type Box interface {
	Tree(ctx context.Context, op string, path string, body io.Reader) (io.ReadCloser, error)
}

// Progress is how far a transfer has come. Bytes are counted before compression.
type Progress struct {
	Files, TotalFiles int
	Bytes, TotalBytes int64
}

var errNotBuilt = api.Errorf(api.Unsupported, "this build cannot transfer files")

// Sync makes req.Dest mirror req.LocalPath.
func Sync(ctx context.Context, box Box, req api.SyncRequest, progress func(Progress)) (api.SyncResult, error) {
	return api.SyncResult{}, errNotBuilt
}

// Watch syncs after every local change.
func Watch(ctx context.Context, box Box, req api.SyncRequest, each func(api.SyncResult, error)) error {
	return errNotBuilt
}

// Pull fetches req.Path into req.LocalPath.
func Pull(ctx context.Context, box Box, req api.PullRequest, progress func(Progress)) (api.PullResult, error) {
	return api.PullResult{}, errNotBuilt
}
