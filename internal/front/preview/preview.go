// Package preview serves the ports of boxes at their preview URLs.
package preview

import (
	"context"
	"log/slog"
	"net"
	"net/http"
)

type Mount struct {
	Path string
	Port int
}

type Target struct {
	BoxID   string
	WebPort int
	Mounts  []Mount
}

type Boxes interface {
	Resolve(ctx context.Context, id, key string) (Target, error)
	Hold(ctx context.Context, boxID string, use bool) (release func(), err error)
	DialPort(ctx context.Context, boxID string, port int) (net.Conn, error)
}

type Handler struct{}

func New(boxes Boxes, domain string, log *slog.Logger) *Handler { return &Handler{} }

func (h *Handler) Owns(host string) bool { return false }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) }
