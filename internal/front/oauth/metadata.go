package oauth

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/oauth"
)

var scopes = []string{api.ScopeRead, api.ScopeFull}

// origin is the public URL. A server that has only a loopback one takes the request's name for loopback,
// since clients refuse metadata that does not match the URL they were given: localhost, or a tunnel's port.
func (f Front) origin(r *http.Request) *url.URL {
	asked, err := url.Parse(f.Public.Scheme + "://" + r.Host)
	if err == nil && asked.Host == r.Host && oauth.IsLoopback(asked.Hostname()) && oauth.IsLoopback(f.Public.Hostname()) {
		return asked
	}
	return f.Public
}

// consentPage is where the person is most likely signed in already.
func (f Front) consentPage(r *http.Request) string {
	if origin := f.origin(r); origin.Port() != f.Public.Port() {
		return origin.String() + api.ConsentPath
	}
	return f.Public.String() + api.ConsentPath
}

func (f Front) serverMetadata(r *http.Request) (any, error) {
	issuer := f.origin(r).String()
	return map[string]any{
		"issuer":                                         issuer,
		"authorization_endpoint":                         issuer + api.OAuthAuthorizePath,
		"device_authorization_endpoint":                  issuer + api.OAuthDevicePath,
		"token_endpoint":                                 issuer + api.OAuthTokenPath,
		"registration_endpoint":                          issuer + api.OAuthRegisterPath,
		"revocation_endpoint":                            issuer + api.OAuthRevokePath,
		"scopes_supported":                               scopes,
		"response_types_supported":                       []string{"code"},
		"response_modes_supported":                       []string{"query"},
		"grant_types_supported":                          oauth.GrantTypes,
		"code_challenge_methods_supported":               []string{"S256"},
		"token_endpoint_auth_methods_supported":          oauth.AuthMethods,
		"revocation_endpoint_auth_methods_supported":     oauth.AuthMethods,
		"client_id_metadata_document_supported":          true,
		"authorization_response_iss_parameter_supported": true,
	}, nil
}

func (f Front) resourceMetadata(r *http.Request) (any, error) {
	origin := f.origin(r).String()
	return map[string]any{
		"resource": origin + strings.TrimPrefix(r.URL.Path, resourcePath), "resource_name": "Sandlot",
		"authorization_servers": []string{origin}, "scopes_supported": scopes, "bearer_methods_supported": []string{"header"},
	}, nil
}

// Challenge is the WWW-Authenticate of a request whose credentials were refused.
func (f Front) Challenge(r *http.Request) string {
	challenge := `Bearer realm="sandlot"`
	// Metadata that a challenge names must have the request's own URL as its resource (RFC 9728, 3.3), and REST's is the origin.
	if r.URL.Path == mcpPath {
		challenge += `, resource_metadata="` + f.origin(r).String() + resourcePath + mcpPath + `"`
	}
	challenge += `, scope="` + strings.Join(scopes, " ") + `"`
	if scheme, _, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		challenge += `, error="invalid_token"`
	}
	return challenge
}

// audience reads the resources of a request (RFC 8707), and gives the widest.
func (f Front) audience(r *http.Request, resources []string) (widest oauth.Audience, err error) {
	origin := f.origin(r).String()
	for _, resource := range resources {
		is := func(path string) bool {
			named := canonical(resource)
			return named == canonical(origin+path) || named == canonical(f.Public.String()+path)
		}
		switch {
		case is(""):
			widest = oauth.Server
		case !is(mcpPath) && resource != "":
			return "", oauth.Refuse(oauth.InvalidTarget, "the resource is not this server; name %s%s, or %s for the REST API too", origin, mcpPath, origin)
		case widest == "" && resource != "":
			widest = oauth.MCP
		}
	}
	return widest, nil
}

// canonical removes what URL libraries differ in: the host's case, a default port and a final slash.
func canonical(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return strings.TrimSuffix(u.String(), "/")
}
