// Package rest serves the operations under /v1, and describes them at /openapi.json. It
// translates, and decides nothing. Start from Routes.
//
// An operation's arguments come from its path, its query and its JSON body together.
package rest

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/args"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/download"
	"github.com/sandlot/sandlot/internal/control/op"
	"github.com/sandlot/sandlot/internal/front/remote"
	"github.com/sandlot/sandlot/internal/front/router"
	"github.com/sandlot/sandlot/internal/front/stall"
)

// Config is what the routes stand on.
type Config struct {
	Registry     *op.Registry
	Authenticate func(ctx context.Context, offered account.Credentials) (account.Caller, error)
	Challenge    func(*http.Request) string // says how to sign in
	OpenLink     func(ctx context.Context, token string) (*api.Content, error)
	MCP          http.Handler
	Version      string
	Proxies      remote.Proxies
}

// Routes gives the handler of the whole API. Only its description and signed links need no key.
func Routes(config Config) http.Handler {
	keyed := router.New(config.Registry.Log)
	for _, o := range config.Registry.Ops {
		if o.Route != "" {
			keyed.Handle(o.Route, route{config.Registry, o, slices.Contains(args.Names(o.In), requestID)})
		}
	}
	tools := config.Registry.Tools()
	keyed.HandleFunc("GET /v1/tools", func(w http.ResponseWriter, r *http.Request) {
		WriteJSON(w, http.StatusOK, tools.Only(account.From(r.Context()).MayUse))
	})
	keyed.HandleFunc("POST /v1/tools/{tool}", func(w http.ResponseWriter, r *http.Request) { callTool(config.Registry, w, r) })
	keyed.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		text, err := ReadBody(w, r)
		if err == nil {
			err = checkBatch(text)
		}
		if err != nil {
			WriteError(w, err)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(text))
		config.MCP.ServeHTTP(w, r)
	})
	keyed.HandleFunc("/", noRoute)

	description := sync.OnceValue(func() map[string]any { return OpenAPI(config.Registry, config.Version) })
	all := router.New(config.Registry.Log)
	all.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) { WriteJSON(w, http.StatusOK, description()) })
	all.HandleFunc("GET "+download.Prefix+"/{token}/{name}", func(w http.ResponseWriter, r *http.Request) {
		content, err := config.OpenLink(r.Context(), r.PathValue("token"))
		if err != nil {
			WriteError(w, err)
			return
		}
		WriteContent(w, content)
	})
	all.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		offered, err := CredentialsOf(r)
		var caller account.Caller
		if err == nil {
			caller, err = config.Authenticate(r.Context(), offered)
		}
		offered.ProvenKey = caller.KeyID
		if api.IsType(err, api.Unauthenticated) {
			w.Header().Set("WWW-Authenticate", config.Challenge(r))
		}
		if err != nil {
			WriteError(w, err)
			return
		}
		caller.Named, caller.Address = r.Header.Get(api.ConversationHeader), config.Proxies.ClientOf(r)
		caller.NamedTenant = r.Header.Get(api.TenantHeader)
		ctx, done := WhileValid(account.With(r.Context(), caller), w, caller, func(ctx context.Context) (account.Caller, error) { return config.Authenticate(ctx, offered) })
		defer done()
		serveAndSettle(ctx, keyed, w, r)
	})
	return all
}

func noRoute(w http.ResponseWriter, r *http.Request) {
	WriteError(w, api.Errorf(api.NotFound, "there is no route %.10s %.200s; /openapi.json lists them all", r.Method, r.URL.Path))
}

const requestID = "requestId"

type route struct {
	registry   *op.Registry
	op         *op.Op
	repeatable bool // it takes a requestId
}

func (rt route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if rt.op.Duplex {
		rt.serveDuplex(w, r)
		return
	}
	if inbox := rt.registry.Inbox; inbox != nil && inbox.Owes(r.Context(), account.From(r.Context()), r.PathValue("id")) {
		w.Header().Set(api.UnreadHeader, "true")
	}
	if rt.op.TakesBody {
		// A box may answer, or fail, before the body has all arrived.
		_ = http.NewResponseController(w).EnableFullDuplex()
		if strings.HasPrefix(rt.op.Name, "tree_") { // a sync sends nothing while it hashes a large file, or git packs
			stall.Excuse(r.Context())
		}
		body := &requestBody{body: r.Body}
		defer body.release(w)
		result, err := rt.call(r, map[string]any{}, body)
		writeResult(w, result, err)
		return
	}
	given, err := readArguments(w, r)
	var result op.Result
	if err == nil {
		result, err = rt.call(r, given, nil)
	}
	writeResult(w, result, err)
}

func (rt route) call(r *http.Request, given map[string]any, body io.Reader) (op.Result, error) {
	// URL.Query drops what it cannot read, and a path that is left out may mean "everything".
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return op.Result{}, api.Errorf(api.Invalid, "the query cannot be read (%w); percent-encode its values", err)
	}
	for name, values := range query {
		given[name] = values[0]
		if len(values) > 1 {
			list := make([]any, len(values))
			for i, value := range values {
				list[i] = value
			}
			given[name] = list
		}
	}
	for _, name := range rt.op.InPath {
		given[name] = r.PathValue(name)
	}
	if key := r.Header.Get(api.IdempotencyHeader); key != "" && rt.repeatable {
		given[requestID] = key
	}
	return rt.registry.Call(r.Context(), account.From(r.Context()), rt.op, given, body)
}

func callTool(registry *op.Registry, w http.ResponseWriter, r *http.Request) {
	given, err := readArguments(w, r)
	var result api.ToolResult
	if err == nil {
		result, err = registry.CallTool(r.Context(), account.From(r.Context()), r.PathValue("tool"), given)
	}
	writeResult(w, op.Result{Value: result}, err)
}
