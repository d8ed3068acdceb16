// Package download makes links that need no key and work for an hour. Start from New.
package download

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/store"
)

// Prefix is the path under which links are served, as Prefix/TOKEN/NAME.
const Prefix = "/downloads"

const (
	kind = "downloads"
	// MaxCopyBytes bounds one copy; maxStoredBytes, all copies that have not expired.
	MaxCopyBytes   = 256 << 20
	maxStoredBytes = 768 << 20
)

// ErrNoRoom says that content was not copied, and must be linked to where it is.
var ErrNoRoom = errors.New("too large to keep a copy of")

// Link is what a token stands for: a copy, or else a path in a live box.
type Link struct {
	Name      string `json:"n"`
	Copy      string `json:"c,omitempty"`
	AccountID string `json:"a,omitempty"`
	BoxID     string `json:"b,omitempty"`
	Path      string `json:"p,omitempty"`
	Output    bool   `json:"o,omitempty"` // a command's, in which secrets are masked
	Expires   int64  `json:"e"`
}

// Service signs links and keeps their copies.
type Service struct {
	blobs   blob.Store
	secret  []byte
	baseURL string

	unlisted atomic.Int64 // bytes of copies that are still being made
}

// New signs with a secret that it keeps in the database.
func New(ctx context.Context, db *store.Store, blobs blob.Store, baseURL string) (*Service, error) {
	secret, err := db.Setting(ctx, "download_secret", rand.Text())
	return &Service{blobs: blobs, secret: []byte(secret), baseURL: baseURL}, err
}

func (s *Service) sign(payload string) string {
	mac := hmac.New(sha256.New, s.secret)
	mac.Write([]byte(payload))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

// URL signs a link.
func (s *Service) URL(link Link) (string, time.Time) {
	expires := time.Now().Add(api.DownloadLifetime).Truncate(time.Second).UTC()
	link.Expires = expires.Unix()
	text, _ := json.Marshal(link)
	payload := base64.RawURLEncoding.EncodeToString(text)
	return fmt.Sprintf("%s%s/%s.%s/%s", s.baseURL, Prefix, payload, s.sign(payload), url.PathEscape(link.Name)), expires
}

// Verify gives the link that a token stands for.
func (s *Service) Verify(token string) (link Link, err error) {
	payload, signature, _ := strings.Cut(token, ".")
	text, err := base64.RawURLEncoding.DecodeString(payload)
	if err != nil || !hmac.Equal([]byte(signature), []byte(s.sign(payload))) || json.Unmarshal(text, &link) != nil {
		return Link{}, api.Errorf(api.NotFound, "this link is not one of this server's; check that it was copied whole")
	}
	if time.Now().Unix() > link.Expires {
		return Link{}, api.Errorf(api.Gone, "this link has expired; ask for a new one with get")
	}
	return link, nil
}

// Copy stores content, so that a link to it outlives its box.
func (s *Service) Copy(ctx context.Context, content io.Reader) (key string, size int64, err error) {
	stored, err := s.Sweep(ctx)
	if err != nil {
		return "", 0, err
	}
	key = fmt.Sprintf("%s/%d-%s.%s", kind, time.Now().Add(api.DownloadLifetime+time.Minute).Unix(), rand.Text(), account.From(ctx).AccountID)
	copying := &bounded{Reader: content, all: &s.unlisted, room: maxStoredBytes - stored}
	size, err = s.blobs.Put(ctx, key, copying)
	s.unlisted.Add(-copying.read)
	return key, size, err
}

// bounded shares the room with the copies that are being made beside it.
type bounded struct {
	io.Reader
	all        *atomic.Int64
	read, room int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.read += int64(n); b.all.Add(int64(n)) > b.room || b.read > MaxCopyBytes {
		return 0, ErrNoRoom
	}
	return n, err
}

// OpenCopy gives what Copy stored.
func (s *Service) OpenCopy(ctx context.Context, link Link) (*api.Content, error) {
	body, size, err := s.blobs.Open(ctx, link.Copy)
	return &api.Content{Body: body, Name: link.Name, Size: size}, err
}

// Sweep deletes expired copies, and gives the size of the rest.
func (s *Service) Sweep(ctx context.Context) (stored int64, err error) {
	copies, err := s.blobs.List(ctx, kind)
	for _, c := range copies {
		var expires int64
		if _, _ = fmt.Sscanf(c.Key, kind+"/%d-", &expires); expires < time.Now().Unix() {
			err = errors.Join(err, s.blobs.Delete(ctx, c.Key))
		} else {
			stored += c.Size
		}
	}
	return stored, err
}
