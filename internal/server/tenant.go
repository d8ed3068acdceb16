package server

import (
	"context"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/embed"
	"github.com/sandlot/sandlot/internal/control/op"
	"github.com/sandlot/sandlot/internal/control/tenant"
	"github.com/sandlot/sandlot/internal/front/preview"
)

// addTenant comes after every part that has an eraser. Its gates go first, since the others need the call's account.
func (a *assembly) addTenant(context.Context) error {
	s := &a.services
	s.Tenants = &tenant.Service{Store: a.db, Log: a.Log, Erasers: slices.Concat([]tenant.Eraser{
		a.boxes.Erase, s.Sites.Erase, s.Workspaces.Erase, s.BuildCache.Erase, s.Registry.Erase, s.Media.Erase, s.Designs.Erase, s.Reviews.Files.Erase,
		s.Captures.Erase, a.boxes.Downloads.Erase, s.Environments.Erase, s.Secrets.Erase, s.Inbox.Erase, s.Access.Erase,
	}, a.erasers)}
	s.Events.Parent, s.Access.Parent = s.Tenants.Parent, s.Tenants.Parent
	s.Embeds = &embed.Service{
		Store: a.db, AppURL: a.public.String(), KeyHolder: s.Accounts.KeyHolder, Status: a.boxes.Status, Workspace: s.Workspaces.Find, Proposals: s.Sites.Proposals,
	}
	s.Accounts.Passes[embed.PassKind] = s.Embeds.Redeem
	a.previews.Wrap(func(inner preview.Boxes) preview.Boxes { return embeddedBoxes{inner, s.Embeds} })
	a.gates = append([]op.Gate{s.Tenants.Gate, s.Embeds.Gate}, a.gates...)
	a.background = append(a.background, s.Tenants.Run)
	return nil
}

// embeddedBoxes adds the preview keys of embeddable links to those that boxes answer to.
type embeddedBoxes struct {
	preview.Boxes
	embeds *embed.Service
}

func (e embeddedBoxes) Resolve(ctx context.Context, id, key string) (preview.Target, error) {
	target, missing := e.Boxes.Resolve(ctx, id, key)
	if !api.IsType(missing, api.NotFound) {
		return target, missing
	}
	panelKey, framers, err := e.embeds.PanelKey(ctx, id, key)
	if api.IsType(err, api.NotFound) {
		return target, missing
	} else if err == nil {
		target, err = e.Boxes.Resolve(ctx, id, panelKey)
	}
	if err != nil {
		return target, err
	}
	target.Overlay.Framer = strings.Join(append(framers, target.Overlay.Framer), " ")
	target.Admits = admitsUntil(target.Admits, func() bool {
		_, _, err := e.embeds.PanelKey(ctx, id, key)
		return api.IsType(err, api.NotFound)
	})
	return target, nil
}
