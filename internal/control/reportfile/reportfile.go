// Package reportfile keeps the pictures and recordings of reports, which outlive their boxes. Start from New.
package reportfile

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"log/slog"
	"path"
	"slices"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/download"
	"github.com/sandlot/sandlot/internal/control/op"
	"github.com/sandlot/sandlot/internal/control/replay"
	"github.com/sandlot/sandlot/internal/pace"
	"github.com/sandlot/sandlot/internal/store"
)

// Prefix is the path under which files are served, as Prefix/ID.
const Prefix = "/report-files"

const (
	sweepEvery = time.Hour
	unsentLife = 24 * time.Hour
	maxDigests = 2 // at once: a decoded picture or page is many times its file
)

// Config is what the service works with.
type Config struct {
	Store     *store.Store
	Blobs     blob.Store
	Downloads *download.Service
	Masks     op.Masks
	MaxBytes  int64 // for each account
	Retention time.Duration
	Log       *slog.Logger
}

// Service keeps and gives out files.
type Service struct {
	Config
	digesting chan struct{}
}

// New makes a service. Keep Run running.
func New(config Config) *Service { return &Service{config, make(chan struct{}, maxDigests)} }

func key(id string) string      { return "reports/" + id }
func modelKey(id string) string { return key(id) + ".model" }

// Save keeps a file for a report on the review.
func (s *Service) Save(ctx context.Context, review store.Review, kind string, body io.Reader) (id string, err error) {
	limit, content := limits[kind], bufio.NewReader(body)
	if start, _ := content.Peek(2); kind == api.FileEvents && string(start) == "\x1f\x8b" {
		plain, err := gzip.NewReader(&limited{content, limit, kind})
		if err != nil {
			return "", unreadable(kind, err)
		}
		content = bufio.NewReader(plain)
	}
	extension, err := sniff(kind, content)
	if err != nil {
		return "", err
	}
	row := store.ReportFile{ID: account.RandomID(20) + extension, AccountID: review.AccountID, ReviewID: review.ID, Bytes: limit, CreatedAt: store.Now()}
	if err := s.Store.CreateReportFile(ctx, row, api.MaxReviewFiles, api.MaxReviewBytes); errors.Is(err, store.ErrConflict) {
		return "", api.Errorf(api.NoSpace, "this review has its %d files or %d MB; send the report without files, or ask for a new review", api.MaxReviewFiles, api.MaxReviewBytes>>20)
	} else if err != nil {
		return "", err
	}
	if row.Bytes, err = s.Blobs.Put(ctx, key(row.ID), &limited{content, limit, kind}); err == nil {
		row.Detail, err = s.digest(ctx, review.BoxID, kind, row.ID)
	}
	if err == nil {
		err = s.Store.KeepReportFile(ctx, row)
	}
	if err != nil {
		return "", errors.Join(err, s.Remove(context.WithoutCancel(ctx), row.ID))
	}
	return row.ID, nil
}

// digest does at upload all that is slow, so that a sent report reaches its agent at once.
func (s *Service) digest(ctx context.Context, boxID, kind, id string) (detail store.ReportFileDetail, err error) {
	if detail.Kind = kind; kind == api.FileVideo {
		return detail, nil
	}
	select {
	case s.digesting <- struct{}{}:
		defer func() { <-s.digesting }()
	case <-ctx.Done():
		return detail, context.Cause(ctx)
	}
	file, size, err := s.Blobs.Open(ctx, key(id))
	if err != nil {
		return detail, err
	}
	defer file.Close()
	if kind == api.FilePicture {
		detail.Width, detail.Height, err = s.fitForModel(ctx, id, file, size)
		return detail, err
	}
	secrets, err := s.Masks(ctx, boxID)
	if err != nil {
		return detail, err
	}
	if detail.Actions, err = replay.Actions(file, secrets.String); err != nil {
		err = unreadable(kind, err)
	}
	return detail, err
}

// Sign gives fresh links to the files that a report still has.
func (s *Service) Sign(ctx context.Context, m *api.Message) error {
	if len(m.Files) == 0 {
		return nil
	}
	kept, err := s.Store.ReportFileIDs(ctx, m.ReviewID, m.ID)
	for i, file := range m.Files {
		if slices.Contains(kept, file.FileID) {
			m.Files[i].URL = s.Downloads.SignPath(Prefix + "/" + file.FileID)
		}
	}
	return err
}

// Open gives what a link stands for, and its content type. The pass is its own authority.
func (s *Service) Open(ctx context.Context, name, pass string) (*api.Content, string, error) {
	if err := s.Downloads.VerifyPath(Prefix+"/"+name, pass); api.IsType(err, api.Gone) {
		return nil, "", api.Errorf(api.Gone, "this link has expired; read the report again for a new one")
	} else if err != nil {
		return nil, "", err
	}
	body, size, err := s.Blobs.Open(ctx, key(name))
	if api.IsType(err, api.NotFound) {
		err = api.Errorf(api.Gone, "this file was old, and has been deleted; its report's words are still there")
	}
	return &api.Content{Body: body, Name: name, Size: size}, contentTypes[path.Ext(name)], err
}

// Remove deletes a file of any account.
func (s *Service) Remove(ctx context.Context, id string) error {
	if err := errors.Join(s.Blobs.Delete(ctx, key(id)), s.Blobs.Delete(ctx, modelKey(id))); err != nil {
		return err
	}
	return s.Store.DeleteReportFile(ctx, id)
}

// Run deletes what is too old or too much, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	pace.Repeat(ctx, min(sweepEvery, max(s.Retention, time.Second)), s.Sweep)
}

// Sweep is one round of Run.
func (s *Service) Sweep(ctx context.Context) {
	now := time.Now()
	ids, err := s.Store.SurplusReportFiles(ctx, store.At(now.Add(-s.Retention)), store.At(now.Add(-unsentLife)), s.MaxBytes)
	for _, id := range ids {
		err = errors.Join(err, s.Remove(ctx, id))
	}
	if err != nil && ctx.Err() == nil {
		s.Log.Error("cannot delete old files of reports", "error", err)
	}
}
