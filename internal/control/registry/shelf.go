package registry

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	blobKind = "registry"
	// fileOverhead is what each file counts for beside its bytes, so that empty ones are bounded too.
	fileOverhead = 4096
)

// budget is what a file counts against: an account's quota, or the cache that all share.
type budget struct {
	table     store.BlobTable
	accountID string
}

func budgetOf(table store.BlobTable, accountID string) budget {
	if table == store.CachedBlobs {
		accountID = ""
	}
	return budget{table, accountID}
}

// usedLocked must come before the first change to a budget's rows.
func (s *Service) usedLocked(ctx context.Context, b budget) (used int64, err error) {
	used, known := s.used[b]
	if !known {
		if used, err = s.Store.RegistryBytes(ctx, b.table, b.accountID, fileOverhead); err == nil {
			s.used[b] = used
		}
	}
	return used, err
}

// RecountCache is for a replica that has gained an account, since it bounds the cache of its own accounts.
func (s *Service) RecountCache() {
	s.ledger.Lock()
	defer s.ledger.Unlock()
	delete(s.used, budgetOf(store.CachedBlobs, ""))
}

func (s *Service) usedBy(ctx context.Context, accountID string) (int64, error) {
	s.ledger.Lock()
	defer s.ledger.Unlock()
	return s.usedLocked(ctx, budgetOf(store.PushedBlobs, accountID))
}

// charge makes room in the cache by eviction. A quota just refuses.
func (s *Service) charge(ctx context.Context, b budget, size int64) error {
	s.ledger.Lock()
	defer s.ledger.Unlock()
	used, err := s.usedLocked(ctx, b)
	if err != nil {
		return err
	}
	if b.table == store.PushedBlobs && used+size > s.QuotaBytes {
		return api.Errorf(api.NoSpace, "the account's registry is full, at %s; remove images with `sandlot image rm` and `sandlot image prune`, or raise --registry-quota-mb", megabytes(s.QuotaBytes))
	}
	for b.table == store.CachedBlobs && s.used[b]+size > s.CacheBytes {
		oldest, err := s.Store.OldestCachedBlobs(ctx, "", 1)
		if err == nil && len(oldest) == 0 {
			err = s.cacheTooSmall()
		}
		if err == nil {
			err = s.evictLocked(ctx, oldest[0])
		}
		if err != nil {
			return err
		}
	}
	s.used[b] += size
	return nil
}

func (s *Service) cacheTooSmall() error {
	return api.Errorf(api.NoSpace, "the layers being pulled do not fit in the registry's cache of %s; raise --registry-cache-mb", megabytes(s.CacheBytes))
}

func (s *Service) evictLocked(ctx context.Context, row store.RegistryBlob) error {
	return s.removeLocked(ctx, store.CachedBlobs, row, func() error { return s.Store.DeleteCachedBlob(ctx, row) })
}

func (s *Service) removeLocked(ctx context.Context, table store.BlobTable, row store.RegistryBlob, deleteRow func() error) error {
	b := budgetOf(table, row.AccountID)
	if _, err := s.usedLocked(ctx, b); err != nil {
		return err
	}
	if err := deleteRow(); err != nil {
		return err
	}
	s.discardLocked(ctx, file{b, row.Key, row.Size})
	return nil
}

// file is written and charged for. It must be kept or discarded.
type file struct {
	budget budget
	key    string
	size   int64
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// write stores up to limit bytes, and charges for them as they come.
func (s *Service) write(ctx context.Context, b budget, content io.Reader, limit int64) (file, error) {
	f := file{budget: b, key: fmt.Sprintf("%s/%d-%s", blobKind, time.Now().UnixMilli(), rand.Text())}
	if err := s.charge(ctx, b, fileOverhead); err != nil {
		return file{}, err
	}
	var cause error
	_, err := s.Blobs.Put(ctx, f.key, readerFunc(func(p []byte) (int, error) {
		n, err := content.Read(p)
		if f.size+int64(n) > limit {
			cause = SizeInvalid.Errorf(api.TooLarge, "a layer has at most %s; split it into several", megabytes(MaxBlobBytes))
		} else {
			cause = s.charge(ctx, b, int64(n))
		}
		if cause != nil {
			return 0, cause
		}
		f.size += int64(n)
		return n, err
	}))
	if err != nil {
		s.discard(ctx, f)
		return file{}, err
	}
	return f, nil
}

func (s *Service) discard(ctx context.Context, files ...file) {
	s.ledger.Lock()
	defer s.ledger.Unlock()
	for _, f := range files {
		s.discardLocked(ctx, f)
	}
}

func (s *Service) refund(f file) {
	s.ledger.Lock()
	defer s.ledger.Unlock()
	s.refundLocked(f)
}

// refundLocked makes no count where RecountCache has dropped it, since that would pass for the sum of the rows.
func (s *Service) refundLocked(f file) {
	if _, known := s.used[f.budget]; known {
		s.used[f.budget] -= f.size + fileOverhead
	}
}

func (s *Service) discardLocked(ctx context.Context, f file) {
	s.refundLocked(f)
	if err := s.Blobs.Delete(context.WithoutCancel(ctx), f.key); err != nil {
		s.Log.Error("cannot delete a registry's file", "key", f.key, "error", err)
	}
}

// keep gives a verified file its row. It replaces an earlier copy, which may have been damaged.
func (s *Service) keep(ctx context.Context, f file, accountID, digest string) error {
	s.ledger.Lock()
	defer s.ledger.Unlock()
	old, err := s.Store.RegistryBlob(ctx, f.budget.table, accountID, digest)
	if err == nil || errors.Is(err, store.ErrNotFound) {
		err = s.Store.PutRegistryBlob(ctx, f.budget.table, store.RegistryBlob{AccountID: accountID, Digest: digest, Key: f.key, Size: f.size})
	}
	if err != nil {
		s.discardLocked(ctx, f)
	} else if old.Key != "" {
		s.discardLocked(ctx, file{f.budget, old.Key, old.Size})
	}
	return err
}

// open takes a file that is missing or cut short, as a power cut can leave one, for an unknown
// blob, which the next push or pull then replaces.
func (s *Service) open(ctx context.Context, table store.BlobTable, accountID, digest string) (*Content, error) {
	for tried := ""; ; {
		row, err := s.Store.RegistryBlob(ctx, table, accountID, digest)
		if errors.Is(err, store.ErrNotFound) || err == nil && row.Key == tried {
			return nil, BlobUnknown.Errorf(api.NotFound, "the registry has no blob %s; push the image again", digest)
		} else if err != nil {
			return nil, err
		}
		body, size, err := s.Blobs.Open(ctx, row.Key)
		switch {
		case err == nil && size == row.Size:
			return &Content{ReadSeekCloser: body, Digest: digest, Size: size}, nil
		case err == nil:
			body.Close()
		case !api.IsType(err, api.NotFound):
			return nil, err
		}
		tried = row.Key // keep may just have replaced it
	}
}
