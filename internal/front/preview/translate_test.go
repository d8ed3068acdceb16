package preview

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

// describe gives what dev servers check. Vite wants a Host under localhost. Next.js wants an Origin
// under localhost for /_next, and one equal to X-Forwarded-Host for server actions.
func describe(w http.ResponseWriter, r *http.Request) {
	write(w, "%s %s://%s %s", r.Host, r.Header.Get("X-Forwarded-Proto"), r.Header.Get("X-Forwarded-Host"), r.Header.Get("Origin"))
}

func TestServiceSeesALocalRequest(t *testing.T) {
	for _, domain := range []string{DefaultDomain, "boxes.example.com"} {
		r := newRig(t, domain, Mount{"/api", 8080})
		r.serve(t, 5173, describe)
		r.serve(t, 8080, describe)
		r.serve(t, 3000, func(w http.ResponseWriter, request *http.Request) {
			write(w, "%s %s", request.Referer(), request.Header.Get(publicOriginHeader))
		})
		const web = "localhost:5173 http://localhost:5173 http://localhost:5173"
		for _, c := range []struct{ url, header, want string }{
			{r.origin(0), "Origin: " + r.origin(0), web},
			{r.origin(5173), "Origin: " + r.origin(0), web},
			{r.origin(0) + "/api", "Origin: " + r.origin(0), web},
			{r.origin(8080), "Origin: " + r.origin(5173), "localhost:8080 http://localhost:8080 http://localhost:5173"},
			{r.origin(3000), "Referer: " + r.origin(0) + "/a?b", "http://localhost:5173/a?b " + r.origin(3000)},
		} {
			if _, got := r.get(t, c.url, c.header, "X-Forwarded-Host: evil.example"); got != c.want {
				t.Errorf("%+v: got %q", c, got)
			}
		}
	}
}

func TestForeignOriginIsNotLaundered(t *testing.T) {
	r := newRig(t, "boxes.example.com")
	r.serve(t, 5173, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "http://localhost:5173")
		write(w, "%s", request.Header.Get("Origin"))
	})
	own := r.origin(0)
	for _, origin := range []string{
		"https://evil.example", "null", strings.Replace(own, "b1-", "b2-", 1), strings.Replace(own, "k3y", "guess", 1),
		strings.Replace(own, ".com", ".com.evil.example", 1), "http://b1-k3y.boxes.example.com:1", own + "@evil.example",
	} {
		response, got := r.get(t, own, "Origin: "+origin)
		if allowed := response.Header.Get("Access-Control-Allow-Origin"); got != origin || allowed != "http://localhost:5173" {
			t.Errorf("%s arrived as %s, and %s was allowed", origin, got, allowed)
		}
	}
	if _, got := r.get(t, own, "Origin: "+own, "X-Forwarded-Proto: https"); got != own {
		t.Errorf("an http page passed for the https site, as %s", got)
	}
}

func TestRedirectsAreMappedBack(t *testing.T) {
	r := newRig(t, DefaultDomain, Mount{"/api", 8080})
	redirect := func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Location", request.Header.Get("To"))
		w.WriteHeader(http.StatusFound)
	}
	r.serve(t, 5173, redirect)
	r.serve(t, 8080, redirect)
	for _, c := range []struct{ from, header, to, want string }{
		{from: r.origin(0), to: "http://localhost:5173/a?b#c", want: r.origin(0) + "/a?b#c"},
		{from: r.origin(5173), to: "http://127.0.0.1:5173", want: r.origin(5173)},
		{from: r.origin(0), to: "//[::1]:3000/x", want: r.origin(3000) + "/x"},
		{from: r.origin(0), to: "http://localhost/x", want: r.origin(80) + "/x"},
		{from: r.origin(0) + "/api", to: "http://localhost:8080/api?x", want: r.origin(0) + "/api?x"},
		{from: r.origin(0) + "/api", to: "http://localhost:8080/docs", want: r.origin(8080) + "/docs"},
		{from: r.origin(8080), to: "http://localhost:5173/", want: r.origin(0) + "/"},
		{from: r.origin(8080), header: "Referer: " + r.origin(5173) + "/", to: "http://localhost:5173/", want: r.origin(5173) + "/"},
		{from: r.origin(0), header: "X-Forwarded-Proto: https", to: "http://localhost:5173/", want: "https" + r.origin(0)[4:] + "/"},
		{from: r.origin(0), to: "/login?next=http://localhost:5173/"},
		{from: r.origin(0), to: "https://example.com/?to=http://localhost:5173"},
		{from: r.origin(0), to: "http://localhost:5173@evil.example/"},
	} {
		if c.want == "" {
			c.want = c.to
		}
		if c.header == "" {
			c.header = "Accept: */*"
		}
		if response, _ := r.get(t, c.from, "To: "+c.to, c.header); response.Header.Get("Location") != c.want {
			t.Errorf("%+v: got %s", c, response.Header.Get("Location"))
		}
	}
}

func TestCookiesStayWithTheirHost(t *testing.T) {
	r := newRig(t, DefaultDomain)
	r.serve(t, 5173, func(w http.ResponseWriter, request *http.Request) {
		w.Header()["Set-Cookie"] = []string{"a=1; Domain=localhost; HttpOnly", "b=2;dOmAiN\t= .box.localhost;Path=/;domain=x", `domain="x y"; Partitioned`}
		write(w, "%s", request.Header.Get("Cookie"))
	})
	response, sent := r.get(t, r.origin(0), `Cookie: a=1; j={"k": 1}`)
	want := []string{"a=1; HttpOnly", "b=2;Path=/", `domain="x y"; Partitioned`}
	if got := response.Header["Set-Cookie"]; !slices.Equal(got, want) || sent != `a=1; j={"k": 1}` {
		t.Errorf("set %q, sent %q", got, sent)
	}
}

func FuzzWithoutDomain(f *testing.F) {
	f.Add("a=1; Domain=box.localhost; Secure")
	f.Add("a=1;\tDOMAIN=x;;domain")
	f.Fuzz(func(t *testing.T, line string) {
		if cookie, err := http.ParseSetCookie(withoutDomain(line)); err == nil && cookie.Domain != "" {
			t.Errorf("%q keeps the domain %q", line, cookie.Domain)
		}
	})
}

func FuzzSplitURL(f *testing.F) {
	for _, seed := range []string{"http://localhost:1/a?b", "//a#b", "/x?y=//z", "HTTPS://a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, url string) {
		if _, authority, rest := splitURL(url); !strings.HasSuffix(url, authority+rest) || strings.ContainsAny(authority, "/?#") {
			t.Errorf("%q gave %q and %q", url, authority, rest)
		}
	})
}
