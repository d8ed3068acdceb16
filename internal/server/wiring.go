package server

import (
	"context"
	"net/netip"
	"time"

	"github.com/spf13/pflag"

	"github.com/sandlot/sandlot/internal/control/access"
	"github.com/sandlot/sandlot/internal/control/box"
	"github.com/sandlot/sandlot/internal/front/external"
	"github.com/sandlot/sandlot/internal/front/preview"
	"github.com/sandlot/sandlot/internal/front/stall"
	"github.com/sandlot/sandlot/internal/nodeproto"
)

// WiringConfig is part of Config.
type WiringConfig struct {
	Deny           []string
	TrustedProxies []string
}

func (c *WiringConfig) addFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&c.Deny, "deny", nil, "keep all boxes from a `DESTINATION`, written as for --allow; '*' denies all that --allow does not name")
	flags.StringSliceVar(&c.TrustedProxies, "trusted-proxy", nil, "believe the X-Forwarded-For of proxies at this address or `CIDR`")
}

func (a *assembly) addWiring(context.Context) error {
	a.services.Access = access.New(a.db)
	a.boxes.Forward = external.Forward
	a.uplinks[nodeproto.ViaService] = a.boxes.DialName
	a.previews = preview.New(previewBoxes{a.boxes, a.services.Access}, a.BoxDomain, a.Log)
	a.previews.TrustedProxies = a.proxies
	return nil
}

// previewBoxes gives the preview front what it needs of the box service.
type previewBoxes struct {
	*box.Service
	access *access.Service
}

func (b previewBoxes) Resolve(ctx context.Context, id, key string) (preview.Target, error) {
	site, err := b.Service.Resolve(ctx, id, key)
	target := preview.Target{
		BoxID: id, WebPort: site.WebPort, Revision: site.Revision,
		Admits: func(client netip.Addr) bool { return b.access.Admits(site.AccountID, client) },
	}
	for path, port := range site.Paths {
		target.Mounts = append(target.Mounts, preview.Mount{Path: path, Port: port})
	}
	return target, err
}

// Hold is asked once a request has been admitted. How long its body may be idle is then for the box's service to say.
func (b previewBoxes) Hold(ctx context.Context, boxID string, use bool) (release func(), err error) {
	if release, err = b.Service.Hold(ctx, boxID, use); err == nil {
		stall.Excuse(ctx)
	}
	return release, err
}

// admitsUntil cuts what is open once the key that opened it has ended. The question just after a Resolve is answered already.
func admitsUntil(admits func(netip.Addr) bool, ended func() bool) func(netip.Addr) bool {
	resolved := time.Now()
	return func(client netip.Addr) bool {
		return (time.Since(resolved) <= time.Second/2 || !ended()) && admits(client)
	}
}
