// Package registry speaks the OCI distribution protocol: Handler to clients, and Upstreams to other
// registries. It translates, and decides nothing.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	control "github.com/sandlot/sandlot/internal/control/registry"
)

// Prefix is the path of the whole protocol.
const Prefix = "/v2/"

// stallPatience is how long a reply, or a pull from an upstream, may stand still.
const stallPatience = 2 * time.Minute

// Handler serves Prefix.
type Handler struct {
	Service  *control.Service
	Identify func(*http.Request) (control.Caller, error)
	Changed  func(r *http.Request, name string, err error) // hears of each push and deletion of a manifest, if set
	Mirror   bool                                          // every name is the default upstream's
	Log      *slog.Logger
}

// Key gives the API key of a request: its bearer token, or its password with any user name.
func Key(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return strings.TrimSpace(password)
	}
	if scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(key)
	}
	return ""
}

// exchange is one request.
type exchange struct {
	Handler
	ctx    context.Context
	w      http.ResponseWriter
	r      *http.Request
	caller control.Caller
	repo   control.Repository
	base   string // the path of the repository, as the client named it
	last   string // the last part of the path: a tag, a digest or an upload
}

// A repository may have a part named blobs, so the endpoint is read from the end.
var endpointPath = regexp.MustCompile(`^/v2/(.+?)/(blobs/uploads|blobs|manifests|tags)(?:/([^/]*))?$`)

var endpoints = map[string]func(*exchange) error{
	"GET blobs": (*exchange).getBlob, "HEAD blobs": (*exchange).getBlob, "DELETE blobs": (*exchange).deleteBlob,
	"POST blobs/uploads": (*exchange).beginUpload, "PATCH blobs/uploads": (*exchange).addChunk, "PUT blobs/uploads": (*exchange).finishUpload,
	"GET blobs/uploads": (*exchange).showUpload, "DELETE blobs/uploads": (*exchange).cancelUpload,
	"GET manifests": (*exchange).getManifest, "HEAD manifests": (*exchange).getManifest,
	"PUT manifests": (*exchange).putManifest, "DELETE manifests": (*exchange).deleteManifest,
	"GET tags": (*exchange).listTags,
}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Docker-Distribution-API-Version", "registry/2.0")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	x := &exchange{Handler: h, ctx: r.Context(), w: w, r: r}
	var err error
	if x.caller, err = h.Identify(r); err == nil {
		err = x.serve()
	}
	if h.Changed != nil && x.caller.AccountID != "" && strings.Contains(r.URL.Path, "/manifests/") && (r.Method == http.MethodPut || r.Method == http.MethodDelete) {
		h.Changed(r, strings.TrimPrefix(x.base, Prefix)+":"+x.last, err)
	}
	if err != nil {
		x.fail(err)
	}
}

func (x *exchange) serve() (err error) {
	switch x.r.URL.Path {
	case Prefix:
		return x.writeJSON(http.StatusOK, struct{}{})
	case Prefix + "_catalog":
		return x.listRepositories()
	}
	match := endpointPath.FindStringSubmatch(x.r.URL.Path)
	if match == nil { // referrers too, for which clients then use a tag
		return api.Errorf(api.NotFound, "the registry has nothing at %.200s; it serves the OCI distribution protocol under %s", x.r.URL.Path, Prefix)
	}
	read := x.Service.Repository
	if x.Mirror {
		read = x.Service.Mirrored
	}
	if x.repo, err = read(match[1]); err != nil {
		return err
	}
	x.base, x.last = Prefix+match[1], match[3]
	if match[2] == "manifests" {
		done, err := x.Service.TakeTurn(x.ctx, x.caller.AccountID)
		if err != nil {
			return err
		}
		defer done()
		conn := http.NewResponseController(x.w)
		_ = conn.SetWriteDeadline(time.Now().Add(stallPatience))
		defer func() { _ = conn.SetWriteDeadline(time.Time{}) }()
	}
	if do := endpoints[x.r.Method+" "+match[2]]; do != nil {
		return do(x)
	}
	allowed := methodsOf(match[2])
	x.w.Header().Set("Allow", allowed)
	return api.Errorf(api.Unsupported, "the registry takes no %.10s on %s; use %s", x.r.Method, match[2], allowed)
}

func methodsOf(endpoint string) string {
	var methods []string
	for _, name := range slices.Sorted(maps.Keys(endpoints)) {
		if method, ok := strings.CutSuffix(name, " "+endpoint); ok {
			methods = append(methods, method)
		}
	}
	return strings.Join(methods, ", ")
}

// body makes a cut upload the sender's fault.
func (x *exchange) body() io.Reader { return requestBody{x.r.Body} }

type requestBody struct{ io.Reader }

func (b requestBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err == nil || err == io.EOF {
		return n, err
	}
	return n, control.UploadInvalid.Errorf(api.Invalid, "the upload was cut short (%w); send it again", err)
}

func (x *exchange) writeJSON(status int, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	x.w.Header().Set("Content-Type", "application/json")
	x.w.Header().Set("Content-Length", fmt.Sprint(len(text)))
	x.w.WriteHeader(status)
	_, _ = x.w.Write(text)
	return nil
}

type refusal struct {
	status int
	code   control.Code
}

// refusals has DENIED wherever trying again cannot help, since Docker retries most else.
var refusals = map[api.ErrorType]refusal{
	api.Invalid:         {http.StatusBadRequest, "UNSUPPORTED"},
	api.Unauthenticated: {http.StatusUnauthorized, "UNAUTHORIZED"},
	api.Forbidden:       {http.StatusForbidden, "DENIED"},
	api.Gone:            {http.StatusForbidden, "DENIED"},
	api.NotFound:        {http.StatusNotFound, control.NameUnknown},
	api.Conflict:        {http.StatusConflict, "DENIED"},
	api.TooLarge:        {http.StatusRequestEntityTooLarge, control.SizeInvalid},
	api.NoSpace:         {http.StatusRequestEntityTooLarge, "DENIED"},
	api.RateLimited:     {http.StatusTooManyRequests, "TOOMANYREQUESTS"},
	api.CapReached:      {http.StatusForbidden, "DENIED"},
	api.NoCapacity:      {http.StatusTooManyRequests, "TOOMANYREQUESTS"},
	api.Unsupported:     {http.StatusMethodNotAllowed, "UNSUPPORTED"},
	api.Unavailable:     {http.StatusFailedDependency, "UNAVAILABLE"}, // clients show no message of a 5xx
	api.Internal:        {http.StatusInternalServerError, "UNKNOWN"},
}

func (x *exchange) fail(err error) {
	failure := api.AsError(err)
	answer := refusals[failure.Type]
	if fault, ok := errors.AsType[control.Fault](err); ok {
		answer.code = fault.Code
	}
	switch {
	case errors.Is(err, control.ErrOutOfOrder):
		answer.status = http.StatusRequestedRangeNotSatisfiable
	case failure.Type == api.Unauthenticated:
		x.w.Header().Set("WWW-Authenticate", `Basic realm="sandlot"`)
		failure.Message = "sign in with `docker login`, with any user name and an API key of this server as the password"
	case failure.Type == api.NoSpace: // a client that is still sending would see only a reset
		_, _ = io.Copy(io.Discard, io.LimitReader(x.body(), control.MaxBlobBytes))
	case failure.Type == api.Internal && x.ctx.Err() == nil:
		x.Log.Error("the registry has failed", "method", x.r.Method, "path", api.Shorten(x.r.URL.Path, 400), "error", err)
	}
	_ = x.writeJSON(answer.status, map[string]any{"errors": []any{map[string]any{"code": answer.code, "message": failure.Message}}})
}
