package e2b

import (
	"context"
	"net/http"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/box"
	"github.com/sandlot/sandlot/internal/control/sandbox"
	"github.com/sandlot/sandlot/internal/front/e2b/envd"
	"github.com/sandlot/sandlot/internal/front/rest"
)

// KeyHolder gives the caller that a key stands for now.
type KeyHolder func(ctx context.Context, keyID string) (account.Caller, error)

// allowPages opens envd to any page, since it takes no cookie. It reports whether it has answered a preflight.
func allowPages(w http.ResponseWriter, r *http.Request) bool {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Access-Control-Expose-Headers", "*")
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST")
	header.Set("Access-Control-Allow-Headers", "*, Authorization")
	header.Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return true
}

func (f *Front) serveEnvd(w http.ResponseWriter, r *http.Request, site sandbox.Site) {
	token := r.Header.Get(accessHeader)
	key, err := f.Sandboxes.KeyOf(r.Context(), site, token)
	switch {
	case r.URL.Path == envd.HealthPath:
		f.health(w, r, site, err == nil)
	case err != nil && token == "" && r.URL.Path == "/files":
		f.serveSignedIn(w, r, site.ID)
	case err != nil:
		WriteError(w, err)
	default:
		f.serveAs(w, r, site, key, false)
	}
}

// health is traffic, so it resumes a sandbox that any use does, if the request could have reached one of its ports.
func (f *Front) health(w http.ResponseWriter, r *http.Request, site sandbox.Site, hasToken bool) {
	if site.Paused {
		release, err := func() {}, box.ErrPaused
		if hasToken || f.Sandboxes.AdmitsTraffic(site, r.Header.Get(trafficHeader)) && f.Admits(site.AccountID, f.Door.Proxies.ClientOf(r)) {
			release, err = f.Sandboxes.Boxes.Hold(r.Context(), site.BoxID, true)
		}
		if err != nil {
			address{id: site.ID}.fail(w, err)
			return
		}
		release()
	}
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusNoContent)
}

// serveSigned takes a URL that names no sandbox, as those do that are made with E2B_SANDBOX_URL set.
func (f *Front) serveSigned(w http.ResponseWriter, r *http.Request) {
	allowPages(w, r)
	f.serveSignedIn(w, r.WithContext(box.LeavePaused(r.Context())), "")
}

func (f *Front) serveSignedIn(w http.ResponseWriter, r *http.Request, sandboxID string) {
	grant, err := f.signer(r, sandboxID)
	if err != nil {
		WriteError(w, err)
	} else if site, err := f.Sandboxes.Resolve(r.Context(), grant.SandboxID); err != nil {
		address{id: sandboxID}.fail(w, err)
	} else {
		f.serveAs(w, r, site, grant.KeyID, true)
	}
}

func (f *Front) signer(r *http.Request, sandboxID string) (sandbox.Grant, error) {
	signature, err := envd.ReadSignature(r)
	if err != nil {
		return sandbox.Grant{}, err
	}
	grant, found, err := f.Sandboxes.Signer(r.Context(), signature.Matches)
	if err != nil {
		return grant, err
	} else if !found || sandboxID != "" && grant.SandboxID != sandboxID {
		return grant, envd.ErrSignature
	}
	return grant, signature.CheckTime()
}

// serveAs works in a sandbox as a key, for as long as that key holds.
func (f *Front) serveAs(w http.ResponseWriter, r *http.Request, site sandbox.Site, keyID string, signed bool) {
	door := rest.Door{Proxies: f.Door.Proxies, Authenticate: func(ctx context.Context, _ account.Credentials) (account.Caller, error) { return f.Holder(ctx, keyID) }}
	r.Header.Del(api.TenantHeader)
	door.ForKeys(WriteError, func(w http.ResponseWriter, r *http.Request) error {
		f.Envd.Serve(w, r, envd.Sandbox{
			ID: site.ID, BoxID: site.BoxID, User: site.User, Workdir: site.Workdir, Signed: signed,
			Env: map[string]string{"E2B_SANDBOX": "true", "E2B_SANDBOX_ID": site.ID, "E2B_TEMPLATE_ID": site.TemplateID},
		})
		return nil
	}).ServeHTTP(w, r)
}
