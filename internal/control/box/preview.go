package box

import (
	"context"
	"crypto/subtle"
	"errors"
	"net"
	"slices"
	"strconv"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

// defaultWebPort answers at the URL of a box that declares no web service.
const defaultWebPort = 3000

func (s *Service) url(b store.Box, port string) string {
	if port != "" {
		port = "-" + port
	}
	return s.Scheme + "://" + b.ID + "-" + b.Config.URLKey + port + "." + s.Domain
}

func webService(b store.Box) api.Service {
	for _, service := range b.Config.Services {
		if service.Web {
			return service
		}
	}
	return api.Service{Port: defaultWebPort}
}

func (s *Service) serviceURL(b store.Box, service api.Service) string {
	if service.Path != "" || service.Name == webService(b).Name {
		return s.url(b, "") + service.Path
	}
	return s.url(b, strconv.Itoa(urlPort(b.Config, service)))
}

// Site is what a box's URL stands for. Its ports are those in URLs, which DialPort takes.
type Site struct {
	AccountID string
	WebPort   int
	Paths     map[string]int
	Revision  int // changes when a port may lead elsewhere
}

// Resolve gives the site that a URL names. It wakes nothing.
func (s *Service) Resolve(ctx context.Context, id, key string) (Site, error) {
	b, err := s.recentRow(ctx, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Site{}, err
	}
	if err != nil || subtle.ConstantTimeCompare([]byte(key), []byte(b.Config.URLKey)) != 1 || !b.State.Live() {
		return Site{}, api.Errorf(api.NotFound, "there is no box at this address")
	}
	site := Site{AccountID: b.AccountID, WebPort: urlPort(b.Config, webService(b)), Paths: map[string]int{}, Revision: b.Config.Wiring.Revision}
	for _, service := range b.Config.Services {
		if service.Path != "" {
			site.Paths[service.Path] = urlPort(b.Config, service)
		}
	}
	return site, nil
}

// Hold wakes a box that Resolve has found, and keeps it awake until release. Without use it only
// checks that the box is awake.
func (s *Service) Hold(ctx context.Context, id string, use bool) (release func(), err error) {
	if use {
		v, err := s.begin(ctx, id, s.rowToHold, true)
		if err != nil {
			return nil, err
		}
		return v.leave, nil
	}
	b, err := s.recentRow(ctx, id)
	if err == nil {
		err = admitToSealed(ctx, b)
	}
	if err == nil && b.State != api.Ready {
		err = api.Errorf(api.Conflict, "the box is frozen; load its page to wake it")
	}
	return func() {}, err
}

// DialPort connects to what a port in the URL of a box stands for. The box is held.
func (s *Service) DialPort(ctx context.Context, id string, port int) (net.Conn, error) {
	b, err := s.recentRow(ctx, id)
	if err != nil {
		return nil, err
	}
	for _, service := range b.Config.Services {
		if urlPort(b.Config, service) == port {
			return s.dialService(ctx, b, service)
		}
	}
	return s.dialOwn(ctx, id, port)
}

// Unserved reports whether a box is known to have nothing behind a port of its URL, or with 0
// behind its web service. It wakes nothing.
func (s *Service) Unserved(ctx context.Context, b store.Box, port int) bool {
	if port == 0 {
		port = urlPort(b.Config, webService(b))
	}
	if i := slices.IndexFunc(b.Config.Services, func(service api.Service) bool { return urlPort(b.Config, service) == port }); i >= 0 {
		service := b.Config.Services[i]
		if service.Cmd != "" || service.Leads() != api.ModeBox {
			return false
		}
		port = service.ListenPort()
	}
	if b.State != api.Ready || !b.Placed {
		return false
	}
	activity, err := s.survey(ctx, b.ID)
	return err == nil && !slices.Contains(activity.Ports, port)
}
