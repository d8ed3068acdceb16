package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testbed"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

const runPrepare = "run e2e/js/prepare, which `make test` does"

// The module builds with Debian's Go too, and its tests, unlike cobra's, pass as root.
func TestRunPassesAThirdPartyModulesTests(t *testing.T) {
	t.Parallel()
	goTool := func(args ...string) string { return strings.TrimSpace(treetest.Run(t, testbed.Root(), "go", args...)) }
	project := filepath.Join(t.TempDir(), "multierr")
	must(t, os.CopyFS(project, os.DirFS(goTool("list", "-m", "-f", "{{.Dir}}", "go.uber.org/multierr"))))

	var archives atomic.Int32
	cache := http.FileServer(http.Dir(filepath.Join(goTool("env", "GOMODCACHE"), "cache", "download")))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Ext(r.URL.Path) == ".zip" {
			archives.Add(1)
		}
		cache.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	s := adopt(t, get(testbed.StartWith([]string{"GOPROXY=" + proxy.URL, "GOSUMDB=off"}, "--warm", "0"))(t))

	run := s.Command("run", "--", "go", "test", "./...")
	run.Dir = project
	output, err := run.CombinedOutput()
	if err != nil {
		t.Fatalf("%v; if a module is missing, %s\n%s", err, runPrepare, output)
	}
	contains(t, string(output), "go: downloading github.com/stretchr/testify", "ok  \tgo.uber.org/multierr\t")
	if archives.Load() == 0 {
		t.Error("the box downloaded nothing from the host's proxy")
	}
	equal(t, len(get(s.List(t.Context(), api.ListRequest{}))(t).Boxes), 0)
}

// viteRegistry is an npm registry of what the Vite project's lock file names.
func viteRegistry(t *testing.T) (url string) {
	var lock struct{ Packages map[string]map[string]any }
	must(t, json.Unmarshal(get(os.ReadFile("js/vite-app/package-lock.json"))(t), &lock))
	routes := http.NewServeMux()
	routes.Handle("/-/", http.StripPrefix("/-/", http.FileServer(http.Dir("js/registry"))))
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Path[1:]
		locked, ok := lock.Packages["node_modules/"+name]
		if !ok {
			http.NotFound(w, r)
			return
		}
		version := locked["version"].(string)
		tarball := "http://" + r.Host + "/-/" + strings.NewReplacer("@", "", "/", "-").Replace(name) + "-" + version + ".tgz"
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"name": name, "dist-tags": map[string]any{"latest": version}, "versions": map[string]any{
			version: map[string]any{"name": name, "version": version, "dist": map[string]any{"tarball": tarball, "integrity": locked["integrity"]}},
		}})
	})
	registry := httptest.NewServer(routes)
	t.Cleanup(registry.Close)
	return registry.URL
}

func TestTheTypeScriptSDKRunsViteAndChromiumSeesHotReload(t *testing.T) {
	t.Parallel()
	for _, prepared := range []string{"js/built/.prepared", "js/registry/.prepared"} {
		if _, err := os.Stat(prepared); err != nil {
			t.Fatalf("%v; %s", err, runPrepare)
		}
	}
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v; install it with `apt-get install chromium`", err)
	}
	s := adopt(t, get(testbed.StartWith([]string{"npm_config_registry=" + viteRegistry(t)}, "--warm", "0"))(t))
	for _, sdk := range []string{"v1", "v2"} {
		for _, transport := range []string{"http", "stdio"} {
			t.Run(sdk+" over "+transport, func(t *testing.T) {
				project := filepath.Join(t.TempDir(), "app")
				must(t, os.CopyFS(project, os.DirFS("js/vite-app")))
				output, err := exec.CommandContext(t.Context(), "node", "js/built/hot-reload.js", sdk, transport, s.Program, s.ConfigFile(), project, chromium).CombinedOutput()
				if err != nil {
					t.Fatalf("%v\n%s", err, output)
				}
				contains(t, string(output), "hot reload works")
			})
		}
	}
}
