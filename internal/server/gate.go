package server

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/box"
	"github.com/sandlot/sandlot/internal/front/preview"
	"github.com/sandlot/sandlot/internal/front/rest"
)

const healthPath = "/healthz"

// gate says what the server is doing until it is ready, which takes minutes on its first start.
type gate struct {
	ready    atomic.Pointer[http.Handler]
	building atomic.Bool
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if handler := g.ready.Load(); handler != nil {
		(*handler).ServeHTTP(w, r)
		return
	}
	doing := "starting"
	if g.building.Load() {
		doing = "building the default image"
	}
	w.Header().Set("Retry-After", "1")
	if r.URL.Path == healthPath {
		rest.WriteHealth(w, api.Health{Progress: doing})
	} else {
		rest.WriteError(w, api.Errorf(api.NoCapacity, "the server is still %s; try again when %s answers 200", doing, healthPath))
	}
}

// previewBoxes gives the preview front what it needs of the box service.
type previewBoxes struct{ *box.Service }

func (b previewBoxes) Resolve(ctx context.Context, id, key string) (preview.Target, error) {
	webPort, services, err := b.Service.Resolve(ctx, id, key)
	target := preview.Target{BoxID: id, WebPort: webPort}
	for _, service := range services {
		if service.Path != "" {
			target.Mounts = append(target.Mounts, preview.Mount{Path: service.Path, Port: service.ListenPort()})
		}
	}
	return target, err
}
