package registry

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	maxUploads     = 256 // open at once in an account
	maxChunks      = 10_000
	uploadLifetime = 30 * time.Minute // from its last chunk
)

// upload is a blob on its way in. It lives in memory: after a restart, clients begin it again.
type upload struct {
	id, accountID string
	repo          Repository

	mu     sync.Mutex // held through each request
	chunks []file
	size   int64
	sum    hash.Cloner
	usedAt time.Time
	ended  bool
}

// Chunk is a part of a blob. Start and Size are -1 where the sender does not say.
type Chunk struct {
	Body        io.Reader
	Start, Size int64
}

// ErrOutOfOrder is the cause when a chunk does not begin where the upload ends.
var ErrOutOfOrder = errors.New("the chunk is out of order")

// ClaimBlob is OpenBlob for a push that asks what it need not send, which collection then spares.
func (s *Service) ClaimBlob(ctx context.Context, caller Caller, repo Repository, digest string) (*Content, error) {
	if caller.mayWrite(repo) == nil {
		if err := s.Store.TouchRegistryBlob(ctx, store.PushedBlobs, caller.AccountID, digest); err != nil && !errors.Is(err, store.ErrConflict) {
			return nil, err
		}
	}
	return s.OpenBlob(ctx, caller, repo, digest)
}

// Mount reports whether the account has a blob already, from whichever repository.
func (s *Service) Mount(ctx context.Context, caller Caller, repo Repository, digest string) bool {
	if caller.mayWrite(repo) != nil {
		return false
	}
	content, err := s.ClaimBlob(ctx, caller, repo, digest)
	return err == nil && content.Close() == nil
}

// BeginUpload gives the id of a new upload.
func (s *Service) BeginUpload(ctx context.Context, caller Caller, repo Repository) (string, error) {
	if err := caller.mayWrite(repo); err != nil {
		return "", err
	}
	if s.Admit != nil {
		if err := s.Admit(ctx, caller.AccountID); err != nil {
			return "", err
		}
	}
	s.expireUploads(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	open := 0
	for _, u := range s.uploads {
		if u.accountID == caller.AccountID {
			open++
		}
	}
	if open >= maxUploads {
		return "", api.Errorf(api.NoCapacity, "the account has %d unfinished uploads; finish or cancel some, or wait %.0f minutes", open, uploadLifetime.Minutes())
	}
	u := &upload{id: account.RandomID(26), accountID: caller.AccountID, repo: repo, sum: sha256.New().(hash.Cloner), usedAt: time.Now()}
	s.uploads[u.id] = u
	return u.id, nil
}

// withUpload gives the upload's size after do.
func (s *Service) withUpload(caller Caller, repo Repository, id string, do func(*upload) error) (int64, error) {
	if err := caller.mayWrite(repo); err != nil {
		return 0, err
	}
	unknown := UploadUnknown.Errorf(api.NotFound, "there is no upload %.40q: it has ended, or the server has restarted; push again", id)
	s.mu.Lock()
	u := s.uploads[id]
	s.mu.Unlock()
	if u == nil || u.accountID != caller.AccountID || u.repo != repo {
		return 0, unknown
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.ended {
		return 0, unknown
	}
	err := do(u)
	u.usedAt = time.Now()
	return u.size, err
}

// UploadSize gives how much has arrived.
func (s *Service) UploadSize(caller Caller, repo Repository, id string) (int64, error) {
	return s.withUpload(caller, repo, id, func(*upload) error { return nil })
}

// AddChunk adds all of a chunk or none, and gives the upload's size either way.
func (s *Service) AddChunk(ctx context.Context, caller Caller, repo Repository, id string, chunk Chunk) (int64, error) {
	return s.withUpload(caller, repo, id, func(u *upload) error { return s.add(ctx, u, chunk) })
}

func (s *Service) add(ctx context.Context, u *upload, chunk Chunk) error {
	switch {
	case chunk.Start >= 0 && chunk.Start != u.size:
		return UploadInvalid.Errorf(api.Invalid, "%w: it begins at byte %d; send the one that begins at %d", ErrOutOfOrder, chunk.Start, u.size)
	case chunk.Size == 0 && len(u.chunks) > 0:
		return nil
	case len(u.chunks) == maxChunks:
		return UploadInvalid.Errorf(api.TooLarge, "an upload has at most %d chunks; send larger ones", maxChunks)
	}
	sum, err := u.sum.Clone()
	if err != nil {
		return err
	}
	f, err := s.write(ctx, budgetOf(store.PushedBlobs, u.accountID), io.TeeReader(chunk.Body, sum), MaxBlobBytes-u.size)
	switch {
	case api.IsType(err, api.NoSpace), api.IsType(err, api.TooLarge): // it cannot be finished, and holds room
		s.end(ctx, u)
		return err
	case err != nil:
		return err
	case chunk.Size >= 0 && f.size != chunk.Size:
		s.discard(ctx, f)
		return SizeInvalid.Errorf(api.Invalid, "the chunk has %d bytes, and its range says %d; send it again", f.size, chunk.Size)
	}
	u.chunks, u.size, u.sum = append(u.chunks, f), u.size+f.size, sum
	return nil
}

// FinishUpload adds the last chunk, which may be empty, and keeps the blob if it has the digest.
func (s *Service) FinishUpload(ctx context.Context, caller Caller, repo Repository, id string, last Chunk, digest string) (int64, error) {
	return s.withUpload(caller, repo, id, func(u *upload) error {
		if err := checkDigest(digest); err != nil {
			return err
		}
		if err := s.add(ctx, u, last); err != nil {
			return err
		}
		defer s.end(ctx, u)
		if actual := fmt.Sprintf("sha256:%x", u.sum.Sum(nil)); actual != digest {
			return DigestInvalid.Errorf(api.Invalid, "the upload has the digest %s, not %s, so it was damaged on its way; push it again", actual, digest)
		}
		whole, err := s.join(ctx, u)
		if err != nil {
			return err
		}
		return s.keep(ctx, whole, u.accountID, digest)
	})
}

// join uses up the chunks one by one, so that a blob does not count twice against the quota.
func (s *Service) join(ctx context.Context, u *upload) (file, error) {
	first := u.chunks[0]
	if first.size == u.size {
		u.chunks = u.chunks[1:]
		return first, nil
	}
	joined := &sequence{count: len(u.chunks), open: func(int) (io.ReadCloser, error) {
		next := u.chunks[0]
		body, _, err := s.Blobs.Open(ctx, next.key)
		if err != nil {
			return nil, err
		}
		u.chunks = u.chunks[1:]
		s.refund(next)
		return deletedOnClose{body, func() error { return s.Blobs.Delete(context.WithoutCancel(ctx), next.key) }}, nil
	}}
	defer joined.Close()
	return s.write(ctx, first.budget, joined, u.size)
}

type deletedOnClose struct {
	io.ReadCloser
	delete func() error
}

func (d deletedOnClose) Close() error { return errors.Join(d.ReadCloser.Close(), d.delete()) }

// sequence reads parts one after another, and opens each only when its turn comes.
type sequence struct {
	count, next int
	open        func(index int) (io.ReadCloser, error)
	current     io.ReadCloser
}

func (q *sequence) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if q.current == nil {
			if q.next == q.count {
				return 0, io.EOF
			}
			part, err := q.open(q.next)
			if err != nil {
				return 0, err
			}
			q.current, q.next = part, q.next+1
		}
		if n, err = q.current.Read(p); err == io.EOF {
			err = q.Close()
		}
	}
	return n, err
}

func (q *sequence) Close() (err error) {
	if q.current != nil {
		err, q.current = q.current.Close(), nil
	}
	return err
}

// CancelUpload gives back an upload's room.
func (s *Service) CancelUpload(ctx context.Context, caller Caller, repo Repository, id string) error {
	_, err := s.withUpload(caller, repo, id, func(u *upload) error { s.end(ctx, u); return nil })
	return err
}

func (s *Service) end(ctx context.Context, u *upload) {
	s.discard(ctx, u.chunks...)
	u.chunks, u.ended = nil, true
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.uploads, u.id)
}

func (s *Service) expireUploads(ctx context.Context) {
	var idle []*upload
	s.mu.Lock()
	for _, u := range s.uploads {
		if !u.mu.TryLock() {
			continue
		}
		if time.Since(u.usedAt) > uploadLifetime {
			idle = append(idle, u)
		} else {
			u.mu.Unlock()
		}
	}
	s.mu.Unlock()
	for _, u := range idle {
		s.end(ctx, u)
		u.mu.Unlock()
	}
}

// DeleteBlob deletes one that no manifest needs.
func (s *Service) DeleteBlob(ctx context.Context, caller Caller, repo Repository, digest string) error {
	if err := caller.mayWrite(repo); err != nil {
		return err
	}
	row, err := s.Store.RegistryBlob(ctx, store.PushedBlobs, caller.AccountID, digest)
	if errors.Is(err, store.ErrNotFound) {
		return BlobUnknown.Errorf(api.NotFound, "the registry has no blob %.80s", digest)
	} else if err != nil {
		return err
	}
	if err = s.deleteLoose(ctx, row, store.Now()); errors.Is(err, store.ErrConflict) {
		return api.Errorf(api.Conflict, "an image has the blob %s; delete its manifest first", digest)
	}
	return err
}
