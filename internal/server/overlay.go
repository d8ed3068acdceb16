package server

import (
	"context"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/capture"
	"github.com/sandlot/sandlot/internal/control/scene"
	"github.com/sandlot/sandlot/internal/front/overlay"
	"github.com/sandlot/sandlot/internal/front/preview"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/web"
)

func (a *assembly) addOverlay(context.Context) error {
	captures := capture.Service{Blobs: a.blobs, Log: a.Log}
	scenes := &scene.Service{Store: a.db, Scheme: a.boxes.Scheme, Domain: a.boxes.Domain}
	a.services.Captures, a.services.Scenes = captures, scenes
	a.services.Reviews.SiteURL = func(r store.Review) string { return scenes.Origin(r.BoxID, r.SiteKey, r.Port) + r.Path }
	a.background = append(a.background, captures.Run)
	front := overlay.New(overlay.Config{
		Files: web.Files(), AppURL: a.public.Scheme + "://" + a.public.Host, Captures: captures, Scenes: scenes, Reviews: a.services.Reviews,
	})
	a.previews.Wrap(func(plain preview.Boxes) preview.Boxes { return overlaidBoxes{plain, front} })
	return nil
}

// overlaidBoxes adds the keys of reviews and of the preview panel to those that boxes answer to.
type overlaidBoxes struct {
	preview.Boxes
	front *overlay.Front
}

func (o overlaidBoxes) Resolve(ctx context.Context, id, key string) (preview.Target, error) {
	target, missing := o.Boxes.Resolve(ctx, id, key)
	if !api.IsType(missing, api.NotFound) {
		return target, missing
	}
	site, err := o.front.Reviews.OpenSite(ctx, id, key)
	if api.IsType(err, api.NotFound) {
		return target, missing
	} else if err != nil {
		return target, err
	}
	if target, err = o.Boxes.Resolve(ctx, id, site.BoxKey); err != nil {
		return target, err
	}
	target.Overlay = o.front.Over(ctx, site)
	target.Admits = admitsUntil(target.Admits, func() bool {
		_, err := o.front.Reviews.OpenSite(ctx, id, key)
		return api.IsType(err, api.NotFound)
	})
	return target, nil
}
