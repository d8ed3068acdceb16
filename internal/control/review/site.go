package review

import (
	"context"
	"crypto/subtle"
	"errors"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/scene"
	"github.com/sandlot/sandlot/internal/store"
)

// Site is a review's site or, with no ReviewID, a box's in the preview panel.
type Site struct {
	AccountID, BoxID, BoxKey, ReviewID string
	Port                               int
}

// OpenSite gives what a key stands for in a live box's address, or api.NotFound. The key is its own authority.
func (s *Service) OpenSite(ctx context.Context, boxID, key string) (Site, error) {
	missing := api.Errorf(api.NotFound, "there is no site at this address")
	b, err := s.Store.Box(ctx, boxID)
	if errors.Is(err, store.ErrNotFound) || err == nil && !b.State.Live() {
		return Site{}, missing
	} else if err != nil {
		return Site{}, err
	}
	site := Site{AccountID: b.AccountID, BoxID: boxID, BoxKey: b.Config.URLKey}
	if subtle.ConstantTimeCompare([]byte(key), []byte(scene.PanelKey(b))) == 1 {
		return site, nil
	}
	r, err := s.BySiteKey(ctx, key)
	if err != nil {
		return Site{}, err
	} else if r.BoxID != boxID {
		return Site{}, missing
	}
	site.ReviewID, site.Port = r.ID, r.Port
	return site, nil
}
