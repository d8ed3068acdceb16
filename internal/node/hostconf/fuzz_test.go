package hostconf

import (
	"net"
	"net/url"
	"strings"
	"testing"
)

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{
		"https://me:pw@example.com/a%2Fb?token=x#y", "http://[::1]:80", "http://LOCALHOST.", "socks5://127.0.0.2",
		"http://me:12/34@example.com", "https://example.com/@scope/", "file:///srv", "http://.", "http://example.com:99999",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		r := &reader{}
		got := r.address(raw)
		if got == "" {
			if len(r.endpoints) != 0 {
				t.Fatalf("%q was dropped, yet allows %q", raw, r.endpoints)
			}
			return
		}
		u, err := url.Parse(got)
		if err != nil || u.User != nil || u.RawQuery != "" || strings.ContainsAny(got, "\" \t\r\n") {
			t.Fatalf("%q became %q (%v)", raw, got, err)
		}
		if host, _, err := net.SplitHostPort(r.endpoints[0]); err != nil || host == "" || isLoopback(host) {
			t.Fatalf("%q allows %q (%v)", raw, r.endpoints, err)
		}
	})
}

// Whatever an operator's password holds, and whether or not they escaped it, a box never sees it.
func FuzzPasswordIsDropped(f *testing.F) {
	for _, seed := range []string{"", "p@ss", "12/", "12?", "#", "%2F", ":", "/@", "1/x/"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+after, "@") && strings.ContainsAny(before+after, "/?#") {
			return // a valid URL of another host
		}
		r := &reader{}
		got := r.address("https://me:" + before + "secret" + after + "@example.com/")
		if strings.Contains(got+strings.Join(r.endpoints, " "), "secret") {
			t.Fatalf("got %q, allowing %q", got, r.endpoints)
		}
	})
}

func FuzzAptSources(f *testing.F) {
	f.Add("deb [arch=amd64 signed-by=/k.gpg] http://example.com/debian bookworm main # note\n")
	f.Add("Types: deb\nURIs: http://a.example.com\n http://b.example.com\nSuites: bookworm\nComponents: main\n\n#")
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range append(parseSourcesList(text), parseDeb822(text)...) {
			if s.suite == "" || strings.ContainsAny(s.uri+s.suite+strings.Join(s.components, ""), " \t\n") {
				t.Fatalf("%+v cannot be written as one line", s)
			}
		}
	})
}

func FuzzINI(f *testing.F) {
	f.Add("registry = \"https://example.com\" ; note\n@a:registry='x'\n[section]\na=b")
	f.Add("[global]\nindex_url: a\n  b\n; note\n[install\n=")
	f.Fuzz(func(t *testing.T, text string) {
		for _, values := range []map[string]string{parseINI(text), parsePipConf(text)} {
			for key, value := range values {
				if strings.Contains(key+value, "\n") {
					t.Fatalf("%q = %q would add a line to a box's file", key, value)
				}
			}
		}
	})
}
