// Package envd answers for the agent that E2B runs inside each sandbox: its process and filesystem
// services, in Connect's JSON encoding, and its plain HTTP routes. Start from New.
//
// Nothing of it runs in a box. Each request becomes operations of the registry.
package envd

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/op"
)

// Sandbox is what a request is for, once its credential has been checked.
type Sandbox struct {
	ID, BoxID     string
	User, Workdir string            // its template's defaults
	Env           map[string]string // for every command, beyond the box's own
	Signed        bool              // the request came by a signed URL
}

// Service is envd for every sandbox.
type Service struct {
	registry *op.Registry
	watchers watchers
}

// New gives the service.
func New(registry *op.Registry) *Service {
	return &Service{registry: registry, watchers: watchers{byBox: map[string]map[string]*watcher{}}}
}

const (
	processes  = "POST /process.Process/"
	filesystem = "POST /filesystem.Filesystem/"
)

var routes = map[string]func(*call){
	processes + "Start":       streamed((*call).start),
	processes + "Connect":     streamed((*call).connect),
	processes + "StreamInput": (*call).streamInput,
	processes + "List":        unary((*call).list),
	processes + "SendInput":   unary((*call).sendInput),
	processes + "CloseStdin":  unary((*call).closeStdin),
	processes + "SendSignal":  unary((*call).sendSignal),
	processes + "Update":      unary((*call).update),

	filesystem + "Stat":             unary((*call).stat),
	filesystem + "ListDir":          unary((*call).listDir),
	filesystem + "MakeDir":          unary((*call).makeDir),
	filesystem + "Move":             unary((*call).move),
	filesystem + "Remove":           unary((*call).remove),
	filesystem + "WatchDir":         streamed((*call).watchDir),
	filesystem + "CreateWatcher":    unary((*call).createWatcher),
	filesystem + "GetWatcherEvents": unary((*call).getWatcherEvents),
	filesystem + "RemoveWatcher":    unary((*call).removeWatcher),

	"GET /files":  plain((*call).download),
	"POST /files": plain((*call).upload),
}

// HealthPath is the one route that needs no credential, and that Serve leaves to its caller.
const HealthPath = "/health"

// Routes lists them all, each as its method and its path.
func Routes() []string { return append(slices.Sorted(maps.Keys(routes)), "GET "+HealthPath) }

// Serve answers one request, whose context has its caller. When that ends, so do its streams.
func (s *Service) Serve(w http.ResponseWriter, r *http.Request, sandbox Sandbox) {
	c := &call{Service: s, Sandbox: sandbox, w: w, r: r, ctx: r.Context()}
	name, _, _ := r.BasicAuth()
	c.User = cmp.Or(name, r.URL.Query().Get("username"), sandbox.User, "user")
	if sandbox.Signed { // only the query's user was signed
		c.User = cmp.Or(r.URL.Query().Get("username"), sandbox.User, "user")
	}
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	if serve, known := routes[method+" "+r.URL.Path]; known {
		serve(c)
	} else {
		c.failPlainly(api.Errorf(api.NotFound, "envd has no route %s %.100s", r.Method, r.URL.Path))
	}
}

// call is one request. Its User is the one that it acts as.
type call struct {
	*Service
	Sandbox
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context
}

func (c *call) box() api.BoxRef { return api.BoxRef{ID: c.BoxID} }

func (c *call) run(name string, request any, body io.Reader) (op.Result, error) {
	return c.registry.CallNamed(c.ctx, name, request, body)
}

// do runs an operation whose result is an Out.
func do[Out any](c *call, name string, request any) (*Out, error) {
	return op.Ask[Out](c.ctx, c.registry, name, request)
}

// path puts a relative name under the user's home, as envd does.
func (c *call) path(name string) (api.UserPath, error) {
	switch name = cmp.Or(name, c.Workdir, "~"); {
	case name == "~", strings.HasPrefix(name, "~/"), strings.HasPrefix(name, "/"):
	case strings.HasPrefix(name, "~"):
		return api.UserPath{}, api.Errorf(api.Invalid, "cannot expand user-specific home dir in %.200q; give the whole path", name)
	default:
		name = "~/" + name
	}
	return api.UserPath{BoxRef: c.box(), Path: name, User: c.User}, nil
}

// patiently waits out the rate limit, for a call in the middle of a request that its caller could not take up again.
func (c *call) patiently(attempt func() error) error {
	for {
		if err := attempt(); !api.IsType(err, api.RateLimited) {
			return err
		}
		select {
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}
