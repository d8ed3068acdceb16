package preview

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// browse opens url in Chromium, which reaches nothing but the proxy, until the test ends.
func (r *rig) browse(t *testing.T, url string) {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v: run `apt-get install chromium`", err)
	}
	profile, err := os.MkdirTemp("", "sandlot-chromium-")
	check(t, err)
	browser := exec.Command(program, "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--no-proxy-server",
		"--disable-background-networking", "--disable-component-update", "--remote-debugging-port=0", "--user-data-dir="+profile,
		"--host-resolver-rules=MAP *."+r.domain+" 127.0.0.1, MAP * ~NOTFOUND", url)
	browser.Env = append(os.Environ(), "HOME="+profile, "TMPDIR="+profile)
	// As the first process of its own namespace it takes all its children with it.
	browser.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Pdeathsig: syscall.SIGKILL}
	check(t, browser.Start())
	t.Cleanup(func() {
		err := browser.Process.Kill()
		_ = browser.Wait() // it was killed
		check(t, errors.Join(err, os.RemoveAll(profile)))
	})
}

func await(t *testing.T, reports <-chan string) string {
	t.Helper()
	select {
	case report := <-reports:
		return report
	case <-time.After(2 * patience):
		t.Fatal("the page never reported")
		return ""
	}
}

// sessionAPI is written for localhost: it allows one origin and sets its cookie for that domain.
func sessionAPI(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Origin") == "http://localhost:5173" {
		w.Header().Set("Access-Control-Allow-Origin", "http://localhost:5173")
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		w.Header().Set("Access-Control-Allow-Headers", "Content-Type")
	}
	if r.Method == http.MethodPost {
		w.Header().Set("Set-Cookie", "session="+r.URL.RawQuery+"; Domain=localhost; Path=/; HttpOnly; SameSite=Strict")
	}
	write(w, "%s", r.Header.Get("Cookie"))
}

const callingPage = `<!doctype html><script type="module">
async function logIn(api, name) {
  try {
    await fetch(api + "/login?" + name, {method: "POST", credentials: "include", headers: {"Content-Type": "application/json"}, body: "{}"});
    return await (await fetch(api + "/me", {credentials: "include"})).text();
  } catch { return "blocked"; }
}
const port = location.host.match(/k3y(?:-(\d+))?/)[1] ?? "web";
const seen = [await logIn("/api", "mount" + port), await logIn("API", "cross" + port)];
const next = await (await fetch("/report?" + seen.join())).text();
if (next) location = next;
</script>`

func TestPageCallsASecondServiceWithCookies(t *testing.T) {
	for _, domain := range []string{DefaultDomain, "boxes.example.com"} {
		t.Run(domain, func(t *testing.T) {
			r := newRig(t, domain, Mount{"/api", 8080})
			reports := make(chan string, 8)
			site := func(w http.ResponseWriter, request *http.Request) {
				if request.URL.Path != "/report" {
					write(w, "%s", strings.Replace(callingPage, "API", r.origin(8080), 1))
					return
				}
				reports <- request.URL.RawQuery
				write(w, "%s", map[string]string{r.origin(0): r.origin(5173), r.origin(5173): r.origin(3000)}[request.Header.Get(publicOriginHeader)])
			}
			r.serve(t, 5173, site)
			r.serve(t, 3000, func(w http.ResponseWriter, request *http.Request) {
				if !strings.HasPrefix(request.URL.Path, "/api") {
					site(w, request)
				}
			})
			r.serve(t, 8080, sessionAPI)
			r.browse(t, r.origin(0))
			for _, want := range []string{
				"session=mountweb,session=crossweb",
				"session=mount5173,session=cross5173",
				",blocked", // the API does not allow localhost:3000
			} {
				if got := await(t, reports); got != want {
					t.Errorf("the page saw %q, want %q", got, want)
				}
			}
		})
	}
}

func TestWaitingPageLoadsTheServiceByItself(t *testing.T) {
	r := newRig(t, DefaultDomain)
	r.browse(t, r.origin(0)+"/deep?link")
	eventually(t, "the page has retried", func() bool { return r.box().dials >= 2 })
	if uses := r.box().uses; uses != 1 {
		t.Errorf("one page load and its retries were %d uses", uses)
	}
	reports := make(chan string, 8)
	r.serve(t, 5173, func(_ http.ResponseWriter, request *http.Request) {
		reports <- request.Header.Get("Sec-Fetch-Mode") + " " + request.RequestURI
	})
	if got := await(t, reports); got != "navigate /deep?link" {
		t.Errorf("the service's first request was %q", got)
	}
}
