package oauth

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func TestAChallengeNamesOnlyMetadataWhoseResourceIsTheRequestsURL(t *testing.T) {
	f := Front{Public: &url.URL{Scheme: "https", Host: "sandlot.test"}}
	for path, want := range map[string]string{
		"/mcp":      `Bearer realm="sandlot", resource_metadata="https://sandlot.test/.well-known/oauth-protected-resource/mcp", scope="read full", error="invalid_token"`,
		"/v1/boxes": `Bearer realm="sandlot", scope="read full", error="invalid_token"`,
	} {
		r := httptest.NewRequest(http.MethodPost, "https://sandlot.test"+path, nil)
		r.Header.Set("Authorization", "Bearer expired")
		if got := f.Challenge(r); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
