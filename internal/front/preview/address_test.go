package preview

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
)

func TestOwns(t *testing.T) {
	h := New(nil, "", nil)
	for host, want := range map[string]bool{
		"a-b.box.localhost": true, "A-B.Box.Localhost.:7070": true, "junk.box.localhost": true,
		"box.localhost": false, "localhost:7070": false, "a-b.xbox.localhost": false, "a-b.box.localhost.example": false, "[::1]": false,
	} {
		if h.Owns(host) != want {
			t.Errorf("Owns(%q) is not %v", host, want)
		}
	}
}

func TestWrongKeyLooksLikeAMissingBox(t *testing.T) {
	r := newRig(t, DefaultDomain)
	r.serve(t, 5173, say("secret"))
	for _, accept := range []string{"Accept: text/html", "Accept: */*"} {
		want, wantBody := r.get(t, "http://b2-k3y.box.localhost/", accept)
		want.Header.Del("Date")
		for _, label := range []string{"b1-wrong", "b1-wrong-5173", "b1", "b1-k3y-0", "b1-k3y-05173", "b1-k3y-65536", "b1-k3y-", "x.b1-k3y"} {
			got, body := r.get(t, "http://"+label+".box.localhost/", accept)
			got.Header.Del("Date")
			if got.StatusCode != http.StatusNotFound || body != wantBody || !reflect.DeepEqual(got.Header, want.Header) {
				t.Errorf("%s: %d %v %q", label, got.StatusCode, got.Header, body)
			}
		}
	}
	if state := r.box(); state != (boxState{}) {
		t.Errorf("the box was touched: %+v", state)
	}
}

func TestPortsAndMounts(t *testing.T) {
	r := newRig(t, DefaultDomain, Mount{"/api", 8080}, Mount{"/api/admin/", 9090})
	for port, name := range map[int]string{5173: "web", 8080: "api", 9090: "admin", 3000: "other"} {
		r.serve(t, port, func(w http.ResponseWriter, request *http.Request) { write(w, "%s %s", name, request.RequestURI) })
	}
	for _, c := range []struct {
		port       int
		path, want string
	}{
		{0, "/", "web"}, {5173, "/apiary", "web"}, {0, "/api", "api"}, {5173, "/api/x?a=1;b=%zz", "api"},
		{0, "/api/admin", "admin"}, {0, "/api/administer", "api"}, {3000, "/api/x", "other"},
		{8080, "/a%2Fb/../[id]//c?", "api"}, {0, "//double", "web"},
	} {
		if _, body := r.get(t, r.origin(c.port)+c.path); body != c.want+" "+c.path {
			t.Errorf("%+v: got %q", c, body)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	for _, seed := range []string{"b1-k3y.box.localhost", "B1-k3y-8080.box.localhost.:7070", "a--1.box.localhost", "[::1]:80"} {
		f.Add(seed)
	}
	h := New(nil, "", nil)
	f.Fuzz(func(t *testing.T, host string) {
		a, ok := h.parseAddress(host)
		if !ok {
			return
		}
		if again, ok := h.parseAddress(h.authority(a)); !ok || again != a || !h.Owns(host) || strings.ContainsAny(a.id+a.key, "-./") {
			t.Errorf("%q gave %+v, then %+v", host, a, again)
		}
	})
}
