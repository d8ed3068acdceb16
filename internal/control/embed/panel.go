package embed

import (
	"context"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/scene"
)

// PanelKey gives the key of the preview panel, which a link's preview key stands for, and the origins that may frame it.
// It gives api.NotFound for a key that is no link's, or whose link has ended.
func (s *Service) PanelKey(ctx context.Context, boxID, previewKey string) (key string, framers []string, err error) {
	b, framers, err := s.Preview(ctx, boxID, previewKey)
	if api.IsType(err, api.Unauthenticated) {
		return "", nil, api.Errorf(api.NotFound, "there is no site at this address")
	} else if err != nil {
		return "", nil, err
	}
	return scene.PanelKey(b), framers, nil
}
