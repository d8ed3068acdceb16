package e2e

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testbed"
)

// counterServer has its count and a mark only in memory, and a file and its log open.
const counterServer = `cat >/tmp/counter.py <<'PY'
import http.server, os
mark, count, journal = "only-in-" + "memory", 0, open("/work/journal", "a", buffering=1)
class Counter(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        global count
        count += 1
        print(count, file=journal)
        self.send_response(200); self.end_headers()
        self.wfile.write(f"{count} {os.urandom(8).hex()}".encode())
http.server.HTTPServer(("127.0.0.1", 3000), Counter).serve_forever()
PY
exec python3 /tmp/counter.py`

func countingBox(t *testing.T, s *testbed.Server, request api.StartRequest) *box {
	request.Runtime = api.GVisor
	b := newBox(t, s, request)
	equal(t, *b.exec(counterServer, api.ExecRequest{ReadyPort: 3000, WaitSec: 300}).Ready, true)
	return b
}

func nextCount(t *testing.T, s *testbed.Server, url string) (count, random string) {
	t.Helper()
	_, page := fetch(t, s, url)
	count, random, _ = strings.Cut(page, " ")
	return count, random
}

func expectCount(t *testing.T, s *testbed.Server, url, want string) {
	t.Helper()
	count, _ := nextCount(t, s, url)
	equal(t, count, want)
}

func storedMemories(t *testing.T, s *testbed.Server) []string {
	return get(filepath.Glob(filepath.Join(s.Data, "blobs/memory/*")))(t)
}

func TestALongFrozenBoxIsStoredAndWakesWithItsProcesses(t *testing.T) {
	t.Parallel()
	s := private(t, "--warm", "0", "--store-after", "1ms")
	b, sharing := countingBox(t, s, api.StartRequest{}), newBox(t, s, api.StartRequest{Runtime: api.GVisor, Workspace: "shared"})
	get(s.Freeze(t.Context(), sharing.BoxRef))(t)
	storeAway := func() string {
		get(s.Freeze(t.Context(), b.BoxRef))(t)
		eventually(t, "it is stored", func() bool {
			status := b.status()
			return strings.HasPrefix(status.Reason, "stored") && status.Usage.MemoryBytes == 0
		})
		equal(t, len(storedMemories(t, s)), 1)
		return storedMemories(t, s)[0]
	}
	for cycle := range 3 {
		expectCount(t, s, b.started.WebURL, fmt.Sprint(cycle+1))
		equal(t, len(storedMemories(t, s)), 0)
		equal(t, bytes.Contains(get(os.ReadFile(storeAway()))(t), []byte("only-in-memory")), false)
		if cycle == 0 { // this wakes it, and must not write back that it is stored
			rules := []api.RequestHeaders{{Host: "api.test", Headers: map[string]string{"X-Key": "a"}}}
			get(s.SetRequestHeaders(t.Context(), api.RequestHeadersRequest{BoxRef: b.BoxRef, Rules: rules}))(t)
		}
		if cycle == 1 {
			s.Kill()
			must(t, os.WriteFile(filepath.Join(s.Data, "blobs/memory/orphan"), nil, 0o600))
			must(t, s.Restart())
			eventually(t, "the orphan goes", func() bool { return len(storedMemories(t, s)) == 1 })
		}
	}
	equal(t, sharing.status().Reason, "asked to")
	awake := b.exec("cat journal", api.ExecRequest{})
	equal(t, awake.Stdout+strings.Join(awake.Warnings, ""), "1\n2\n3\n")
	equal(t, len(b.status().Running), 1)

	file := storeAway()
	image := get(os.ReadFile(file))(t)
	image[len(image)/2] ^= 1
	must(t, os.WriteFile(file, image, 0o600))
	back := b.exec("tail -1 journal; pgrep -c python3", api.ExecRequest{})
	equal(t, back.Stdout, "3\n0\n")
	contains(t, strings.Join(back.Warnings, " "), "damaged", "come back from its disk")

	storeAway()
	get(s.Stop(t.Context(), api.StopRequest{BoxRef: b.BoxRef, SkipCheck: true}))(t)
	equal(t, len(storedMemories(t, s)), 0)
}

func TestALiveForkGoesOnAsABoxOfItsOwn(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "outside") }))
	defer site.Close()
	s, ctx := private(t, "--warm", "0", "--allow", site.Listener.Addr().String()), t.Context()
	b := countingBox(t, s, api.StartRequest{})
	expectCount(t, s, b.started.WebURL, "1")
	address := b.sh("getent hosts host.sandlot.internal | cut -d' ' -f1")
	forked := get(s.Fork(ctx, api.ForkRequest{BoxRef: b.BoxRef, Count: 2}))(t)
	equal(t, len(forked.Warnings), 0)
	seen := map[string]bool{}
	for _, each := range append(forked.Boxes, api.Fork{ID: b.ID, WebURL: b.started.WebURL}) {
		fork := boxWithID(t, s, each.ID)
		count, random := nextCount(t, s, each.WebURL)
		equal(t, count, "2")
		equal(t, fork.sh("cat journal; echo $SANDLOT_BOX_ID"), "1\n2\n"+each.ID)
		equal(t, fork.sh(fmt.Sprintf("curl -s %s:%d", address, site.Listener.Addr().(*net.TCPAddr).Port)), "outside")
		seen[random], seen[each.WebURL] = true, true
	}
	equal(t, len(seen), 6)

	files := boxWithID(t, s, get(s.Fork(ctx, api.ForkRequest{BoxRef: b.BoxRef, Memory: new(false)}))(t).Boxes[0].ID)
	equal(t, files.sh("tail -1 journal; pgrep -c python3 || true"), "2\n0")
	plain, sharing := newBox(t, s, api.StartRequest{}), newBox(t, s, api.StartRequest{Runtime: api.GVisor, Workspace: "shared"})
	refused(t, errOf(s.Fork(ctx, api.ForkRequest{BoxRef: plain.BoxRef, Memory: new(true)})), api.Unsupported, "gvisor")
	refused(t, errOf(s.Fork(ctx, api.ForkRequest{BoxRef: sharing.BoxRef, Memory: new(true)})), api.Unsupported, "workspace")
	contains(t, strings.Join(get(s.Fork(ctx, api.ForkRequest{BoxRef: sharing.BoxRef}))(t).Warnings, ""), "not the processes")
}

func TestANamedSnapshotHoldsMemoryForItsAccountAlone(t *testing.T) {
	t.Parallel()
	s, ctx := private(t, "--warm", "0"), t.Context()
	callApp(t, s.Client, apiKeyOf(t, s), "PUT /v1/secrets/TOKEN", `{"value": "the-value-of-it"}`)
	b := countingBox(t, s, api.StartRequest{Secrets: []string{"TOKEN"}})
	expectCount(t, s, b.started.WebURL, "1")
	saved := get(s.CreateSnapshot(ctx, api.CreateSnapshotRequest{BoxRef: b.BoxRef, Name: "warm", Memory: new(true)}))(t)
	equal(t, saved.HoldsSecrets && saved.MemoryBytes > 0, true)
	equal(t, get(s.ListSnapshots(ctx, api.ListSnapshotsRequest{}))(t).Snapshots[0].SavedMemory, saved.SavedMemory)
	expectCount(t, s, b.started.WebURL, "2")
	b.stop()
	s.Kill()
	must(t, s.Restart())

	resumed := newBox(t, s, api.StartRequest{FromSnapshot: "warm"})
	equal(t, resumed.started.Runtime+strings.Join(resumed.started.Warnings, ""), api.GVisor)
	expectCount(t, s, resumed.started.WebURL, "2")
	files := newBox(t, s, api.StartRequest{FromSnapshot: "warm", Runtime: api.Container})
	contains(t, strings.Join(files.started.Warnings, ""), "not the processes")
	equal(t, files.sh("cat journal"), "1")
	refused(t, errOf(s.Start(ctx, api.StartRequest{Goal: "g", Tenant: "customer", FromSnapshot: saved.Snapshot})), api.NotFound)
	get(s.DeleteSnapshot(ctx, api.SnapshotRef{Snapshot: "warm"}))(t)
	equal(t, len(storedMemories(t, s)), 0)
	expectCount(t, s, resumed.started.WebURL, "3")
}

func TestRealProgramsRunUnderGVisor(t *testing.T) {
	t.Parallel()
	s := shared(t)
	b := newBox(t, s, api.StartRequest{Runtime: api.GVisor})
	equal(t, b.sh(`test -e /proc/gvisor/kernel_is_gvisor; node -p 6*7; python3 -c 'print(6*7)'`), "42\n42")
	equal(t, b.sh(`printf 'package main\nfunc main() { println(6*7) }\n' >main.go; go run main.go 2>&1`), "42")
	query := "psql " + b.sh("sandlot-testdb up app") + " -tAc"
	b.sh(query + ` 'create table t as select 42 as n'`)
	b.exec(`echo '<h1>under gVisor</h1>' >index.html; exec python3 -m http.server 3000`, api.ExecRequest{ReadyPort: 3000, WaitSec: 300})
	equal(t, len(get(s.Shot(t.Context(), api.ShotRequest{BoxRef: b.BoxRef, URL: "http://localhost:3000"}))(t).Images), 1)
	docker := b.exec("docker ps", api.ExecRequest{WaitSec: 300})
	contains(t, docker.Stderr, "cannot run Docker", "microvm")

	forked := get(s.Fork(t.Context(), api.ForkRequest{BoxRef: b.BoxRef}))(t)
	equal(t, strings.Join(forked.Warnings, ""), "")
	fork := boxWithID(t, s, forked.Boxes[0].ID)
	fork.sh(query + ` 'update t set n = 43'`)
	equal(t, fork.sh(query+` 'select n from t'`)+" "+b.sh(query+` 'select n from t'`), "43 42")
}
