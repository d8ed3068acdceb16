package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testbed"
)

// meteredServer reads its meter often.
func meteredServer(t *testing.T, flags ...string) *testbed.Server {
	return private(t, append(flags, "--warm", "0", "--meter-every", "100ms")...)
}

func usageOf(t *testing.T, s *testbed.Server) *api.UsageReport {
	t.Helper()
	return get(s.Usage(t.Context(), api.UsageRequest{}))(t)
}

func firstAccountID(t *testing.T, s *testbed.Server) string {
	return get(s.Spending(t.Context(), api.SpendingRequest{}))(t).Accounts[0].AccountID
}

func setDefaultPlan(t *testing.T, s *testbed.Server, prepaid bool, caps api.ResourceCaps) {
	t.Helper()
	get(s.SetPlan(t.Context(), api.Plan{PlanRef: api.PlanRef{Plan: api.DefaultPlan}, Prepaid: prepaid, ResourceCaps: caps}))(t)
}

// creditASecond prices a box of size 1 so.
var creditASecond = api.Rates{Prices: map[string]float64{api.UsageBoxTime: 3600}}

func TestRunningOutOfCreditsFreezesBoxesAndDeletesNothing(t *testing.T) {
	t.Parallel()
	s, ctx := meteredServer(t), t.Context()
	grant := func(id string, credits float64) (*api.CreditResult, error) {
		return s.GrantCredits(ctx, api.CreditRequest{AccountID: firstAccountID(t, s), GrantID: id, Credits: credits})
	}
	get(s.SetRates(ctx, creditASecond))(t)
	contains(t, fmt.Sprint(get(grant("first", 1000))(t).Warnings), "not prepaid")
	setDefaultPlan(t, s, true, api.ResourceCaps{})
	equal(t, get(grant("first", 1000))(t).Repeated, true)
	refused(t, errOf(grant("first", 5)), api.Conflict, "made already", "another grantId")

	b := newBox(t, s, api.StartRequest{Key: "mine"})
	b.exec("echo kept > index.html; exec python3 -m http.server 3000", api.ExecRequest{ReadyPort: 3000})
	lazy, doomed := newBox(t, s, api.StartRequest{Lazy: true}), newBox(t, s, api.StartRequest{})
	const keep = 3 * time.Second
	brief := newBox(t, s, api.StartRequest{Lazy: true, TTLSec: 600})
	briefEnd := brief.status().StopsAt
	unused := newBox(t, s, api.StartRequest{Lazy: true, KeepHours: keep.Hours()})
	get(grant("refund", -1000))(t)

	time.Sleep(keep + time.Second)
	for _, held := range []*box{b, lazy, unused, brief} {
		status := held.status()
		equal(t, fmt.Sprint(status.Status, status.CapReached, status.StopsAt.IsZero()), fmt.Sprint(api.Frozen, true, true))
		contains(t, status.Reason, "no credits left", "operator")
	}
	for _, err := range []error{
		errOf(s.Exec(ctx, api.ExecRequest{BoxRef: b.BoxRef, Command: api.Command{Cmd: "true"}})),
		errOf(s.Exec(ctx, api.ExecRequest{BoxRef: lazy.BoxRef, Command: api.Command{Cmd: "true"}})),
		errOf(s.Start(ctx, api.StartRequest{Goal: "new"})),
		errOf(s.Start(ctx, api.StartRequest{Goal: "keyed", Key: "mine"})),
		errOf(s.Fork(ctx, api.ForkRequest{BoxRef: b.BoxRef})),
	} {
		refused(t, err, api.CapReached, "no credits left")
	}
	code, page := fetch(t, s, b.started.WebURL)
	equal(t, code, http.StatusPaymentRequired)
	contains(t, page, "no credits left", "nothing is deleted")
	contains(t, string(get(s.Command("usage").Output())(t)), "Balance", "no credits left", "boxTime", b.ID)
	contains(t, fmt.Sprint(get(askAs[api.Listing](t, newPerson(t, s), "GET /v1/boxes/"+b.ID+"/work/files", nil))(t)), "index.html")
	contains(t, newRegistryUser(t, s, "full").answer(http.MethodPost, "/v2/shop/blobs/uploads/", ""), "no credits left")
	frozenFor := b.status().Usage.AwakeSec
	equal(t, doomed.stop().Status, api.Stopped)
	equal(t, b.status().Usage.AwakeSec, frozenFor)

	get(grant("second", 1000))(t)
	equal(t, b.status().CapReached, false)
	if moved := brief.status().StopsAt.Sub(briefEnd); moved < keep {
		t.Errorf("the ttlSec moved by %v while the box was capped for longer", moved)
	}
	code, page = fetch(t, s, b.started.WebURL)
	equal(t, fmt.Sprint(code, " ", page), "200 kept\n")
	eventually(t, "the deadline runs again", func() bool { return unused.status().Status == api.Stopped })
}

func TestAKilledServerChargesNothingTwiceAndNoDowntime(t *testing.T) {
	t.Parallel()
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer sink.Close()
	s, ctx := meteredServer(t, "--allow", asSeenFromBox(sink)), t.Context()
	get(s.SetRates(ctx, api.Rates{Prices: map[string]float64{api.UsageBoxTime: 3600, api.UsageOutbound: 1024}}))(t)
	setDefaultPlan(t, s, true, api.ResourceCaps{})
	grant := api.CreditRequest{AccountID: firstAccountID(t, s), GrantID: "once", Credits: 10000}
	get(s.GrantCredits(ctx, grant))(t)
	began := time.Now()
	b := newBox(t, s, api.StartRequest{})
	const rounds, megabyte, outage = 3, 1 << 20, time.Second
	for round := range int64(rounds) {
		b.sh("head -c 1M /dev/zero | curl -sS --noproxy '*' --data-binary @- http://" + asSeenFromBox(sink))
		eventually(t, "the upload is metered", func() bool { return b.status().Usage.OutboundBytes > (round+1)*megabyte })
		s.Kill()
		time.Sleep(outage)
		must(t, s.Restart())
		equal(t, get(s.GrantCredits(ctx, grant))(t).Repeated, true)
	}
	b.stop()
	up := time.Since(began) - rounds*outage
	used := b.status().Usage
	if used.AwakeSec <= 0 || used.AwakeSec > up.Seconds() || used.OutboundBytes > rounds*(megabyte+1000) {
		t.Errorf("metered %+v while the server was up for %v", used.BoxSpending, up)
	}
	get(s.SetRates(ctx, api.Rates{}))(t) // which charges what is left first
	report := usageOf(t, s)
	for _, pair := range [][2]float64{
		{report.Kinds[0].Cost, math.Ceil(used.AwakeSec) * used.Size}, {report.Kinds[1].Cost, float64(used.OutboundBytes) / megabyte},
		{report.Cost, report.Spent}, {*report.Balance, grant.Credits - report.Spent}, {b.status().Usage.Cost, report.Spent}, {report.Keys[0].Cost, report.Spent},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-5 {
			t.Errorf("got %v, want %v, in %+v", pair[0], pair[1], report)
		}
	}
}

func TestAKeysCapCoversTheKeysThatItMakes(t *testing.T) {
	t.Parallel()
	told := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		told <- string(body)
	}))
	defer receiver.Close()
	nextEvent := func() string {
		eventually(t, "the webhook is told", func() bool { return len(told) > 0 })
		return <-told
	}
	s, ctx := meteredServer(t, "--allow", asSeenFromBox(receiver)), t.Context()
	get(s.SetRates(ctx, creditASecond))(t)
	maker := get(s.CreateKey(ctx, api.KeyRequest{Name: "maker", SpendCap: 0.001}))(t)
	asMaker := serverWithKey(s, maker.APIKey)
	asMade := serverWithKey(s, get(asMaker.CreateKey(ctx, api.KeyRequest{Name: "made"}))(t).APIKey)
	get(s.CreateWebhook(ctx, api.CreateWebhookRequest{URL: "http://" + asSeenFromBox(receiver), Events: []string{api.EventCap}}))(t)
	capped := newBox(t, asMade, api.StartRequest{})
	other := newBox(t, s, api.StartRequest{Services: []api.Service{{Name: "capped", Port: 7, FromBox: capped.ID, FromPort: 7}}})
	eventually(t, "the box is capped", func() bool { return capped.status().CapReached })
	contains(t, capped.status().Reason, maker.ID, "spending cap")
	contains(t, other.sh("(</dev/tcp/capped/7) 2>&1 || true"), "refused")
	contains(t, fmt.Sprint(other.status().Refused), "spending cap")
	contains(t, nextEvent(), api.EventCap, capped.ID, "reached", "spending cap")
	get(s.Freeze(ctx, other.BoxRef))(t)
	refused(t, errOf(asMade.Exec(ctx, api.ExecRequest{BoxRef: other.BoxRef, Command: api.Command{Cmd: "true"}})), api.CapReached, maker.ID)
	refused(t, errOf(asMaker.Start(ctx, api.StartRequest{Goal: "more"})), api.CapReached, maker.ID)
	equal(t, other.status().CapReached, false)
	for _, key := range get(askAs[api.KeyList](t, newPerson(t, s), "GET /v1/keys", nil))(t).Keys {
		equal(t, key.Spent > 0, true)
	}

	raise := api.KeyCapRequest{KeyRef: api.KeyRef{KeyID: maker.ID}, SpendCap: 1000}
	refused(t, errOf(asMaker.SetKeyCap(ctx, raise)), api.Forbidden, "keys that it made")
	refused(t, errOf(asMade.SetKeyCap(ctx, raise)), api.Forbidden, "keys that it made")
	refused(t, errOf(asMaker.SetRates(ctx, api.Rates{})), api.Forbidden, "operator")
	get(s.SetKeyCap(ctx, raise))(t)
	equal(t, capped.sh("echo again"), "again")
	contains(t, nextEvent(), "lifted")

	refused(t, errOf(s.SetRates(ctx, api.Rates{Prices: map[string]float64{"boxtime": 1}})), api.Invalid, "boxTime")
	refused(t, errOf(s.SetRates(ctx, api.Rates{Prices: map[string]float64{"logs": -1}})), api.Invalid, "use 0 to")
	refused(t, errOf(s.SetPlan(ctx, api.Plan{PlanRef: api.PlanRef{Plan: "Gold Plan"}})), api.Invalid, "lower-case")
	refused(t, errOf(s.DeletePlan(ctx, api.PlanRef{Plan: api.DefaultPlan})), api.Conflict, "no caps")
	gold := api.AccountPlanRequest{AccountID: firstAccountID(t, s), PlanRef: api.PlanRef{Plan: "gold"}}
	refused(t, errOf(s.SetAccountPlan(ctx, gold)), api.NotFound, "no plan")
	get(s.SetPlan(ctx, api.Plan{PlanRef: gold.PlanRef}))(t)
	get(s.SetAccountPlan(ctx, gold))(t)
	refused(t, errOf(s.DeletePlan(ctx, gold.PlanRef)), api.Conflict, "give it another")
}

func TestAPlanCapsBoxesCommandsAndStorage(t *testing.T) {
	t.Parallel()
	s, ctx := meteredServer(t), t.Context()
	setDefaultPlan(t, s, false, api.ResourceCaps{Boxes: 3, Commands: 1, StorageMB: 8})
	b := newBox(t, s, api.StartRequest{Workspace: "files"})
	var racing sync.WaitGroup
	var admitted atomic.Int32
	for range 8 {
		racing.Go(func() {
			if _, err := s.Start(ctx, api.StartRequest{Goal: "race", Lazy: true}); err == nil {
				admitted.Add(1)
			} else if !api.IsType(err, api.CapReached) {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	equal(t, admitted.Load(), 2)
	refused(t, errOf(s.Fork(ctx, api.ForkRequest{BoxRef: b.BoxRef})), api.CapReached, "cap on boxes", "stop one")

	b.exec("sleep 600", api.ExecRequest{Background: true}) // holds no place
	first := b.exec("while [ ! -e /tmp/go ]; do sleep 0.05; done; echo first >> /tmp/order", api.ExecRequest{WaitSec: 0.2})
	equal(t, first.StillRunning, true)
	second := api.ExecRequest{BoxRef: b.BoxRef, Command: api.Command{Cmd: "echo second >> /tmp/order"}, WaitSec: 0.2}
	refused(t, errOf(s.Exec(ctx, second)), api.NoCapacity, "did not run", "keeps its place")
	second.WaitSec = 300
	racing.Go(func() {
		if _, err := s.Exec(ctx, second); err != nil {
			t.Error(err)
		}
	})
	eventually(t, "the second is queued", func() bool { return usageOf(t, s).Now.QueuedCommands == 1 })
	get(s.WriteFile(ctx, api.WriteRequest{PathRef: b.path("/tmp/go"), Content: new("")}))(t)
	racing.Wait()
	equal(t, b.sh("cat /tmp/order"), "first\nsecond")
	contains(t, string(get(s.Command("exec", b.ID, "--", "echo", "streamed").Output())(t)), "streamed")
	equal(t, *get(s.Build(ctx, api.BuildRequest{BoxRef: b.BoxRef, Cmd: "touch made", Out: []string{"made"}}))(t).ExitCode, 0) // takes one place, not two

	b.sh("head -c 5M /dev/urandom > big; sync big")
	snapshot := get(s.CreateSnapshot(ctx, api.CreateSnapshotRequest{BoxRef: b.BoxRef, Name: "big"}))(t)
	eventually(t, "the workspace and the snapshot fill the cap", func() bool { return b.status().CapReached })
	contains(t, b.status().Reason, "storage cap of 8 MB", "delete snapshots")
	get(s.DeleteSnapshot(ctx, api.SnapshotRef{Snapshot: snapshot.Snapshot}))(t)
	eventually(t, "deleting lifts the cap", func() bool { return !b.status().CapReached })
	equal(t, b.sh("stat -c %s big"), "5242880")
}

func TestATenantHasItsOwnCapsAndCountsTowardsItsAccount(t *testing.T) {
	t.Parallel()
	s, ctx := meteredServer(t), t.Context()
	get(s.SetRates(ctx, api.Rates{Prices: creditASecond.Prices, Rounding: "minute"}))(t)
	caps := api.TenantCapsRequest{TenantRef: api.TenantRef{Name: "ann"}, SpendingCaps: api.SpendingCaps{ResourceCaps: api.ResourceCaps{Boxes: 1}, SpendCap: 1}}
	refused(t, errOf(s.SetTenantCaps(ctx, caps)), api.NotFound, "no tenant")
	refused(t, errOf(s.ForTenant("ann").Usage(ctx, api.UsageRequest{})), api.NotFound, "no tenant")
	as := func(tenant string) *testbed.Server {
		return serverWithKey(s, get(s.ForTenant(tenant).CreateKey(ctx, api.KeyRequest{Name: tenant}))(t).APIKey)
	}
	ann, bob := as("ann"), as("bob")
	get(s.SetTenantCaps(ctx, caps))(t)
	refused(t, errOf(ann.SetTenantCaps(ctx, caps)), api.Forbidden)
	anns, bobs := newBox(t, ann, api.StartRequest{}), newBox(t, bob, api.StartRequest{})
	eventually(t, "the tenant is capped", func() bool { return anns.status().CapReached })
	contains(t, anns.status().Reason, "the tenant has reached its spending cap")
	equal(t, bobs.sh("echo on"), "on")
	caps.SpendCap = 0
	get(s.SetTenantCaps(ctx, caps))(t)
	equal(t, anns.sh("echo again"), "again")
	refused(t, errOf(ann.Start(ctx, api.StartRequest{Goal: "second"})), api.CapReached, "the tenant has reached its cap on boxes")
	setDefaultPlan(t, s, false, api.ResourceCaps{Boxes: 2})
	refused(t, errOf(bob.Start(ctx, api.StartRequest{Goal: "third"})), api.CapReached, "the account has reached its cap on boxes")
	setDefaultPlan(t, s, true, api.ResourceCaps{})
	contains(t, bobs.status().Reason, "no credits left")

	get(s.SetRates(ctx, api.Rates{}))(t)
	own, whole := usageOf(t, ann), usageOf(t, s)
	equal(t, fmt.Sprint(len(own.Boxes), own.Boxes[0].ID, own.Balance == nil, own.Caps.Boxes), fmt.Sprint(1, anns.ID, true, 1))
	equal(t, len(whole.Tenants), 2)
	if own.Cost == 0 || math.Abs(whole.Cost-own.Cost-usageOf(t, bob).Cost) > 1e-6 {
		t.Errorf("the account's cost is not the sum of its tenants': %+v", whole)
	}
	get(s.DeleteTenant(ctx, caps.TenantRef))(t)
	equal(t, fmt.Sprint(usageOf(t, s).Cost, usageOf(t, s).Spent), fmt.Sprint(whole.Cost, whole.Spent))
}

func TestLogsAndSourceMapsAreMetered(t *testing.T) {
	t.Parallel()
	s, ctx := meteredServer(t), t.Context()
	const origin = "https://shop.example"
	ref := api.LogProjectRef{Project: "shop"}
	project := get(s.SetLogProject(ctx, api.LogProjectRequest{LogSetup: api.LogSetup{LogProjectRef: ref, Origins: []string{origin}}}))(t)
	send := func() int {
		batch := get(json.Marshal(api.LogBatch{Key: project.WriteKey, Rows: []api.LogEntry{{Msg: "hello"}}}))(t)
		response := get(anonymous(s, "Origin", origin).HTTP.Post(s.URL()+api.LogIngestPath, "application/json", bytes.NewReader(batch)))(t)
		defer response.Body.Close()
		return response.StatusCode
	}
	get(s.SetRates(ctx, api.Rates{Prices: map[string]float64{api.UsageLogs: 1 << 19}}))(t)
	equal(t, send(), http.StatusNoContent)
	upload := api.SourceMapUpload{}
	upload.LogProjectRef, upload.File = ref, "app.js"
	get(s.UploadSourceMap(ctx, upload, strings.NewReader(`{"version": 3, "sources": ["a.ts"], "names": [], "mappings": "AAAA"}`)))(t)
	eventually(t, "the map counts as stored", func() bool { return usageOf(t, s).Now.StoredBytes > 0 })
	setDefaultPlan(t, s, true, api.ResourceCaps{})
	logs := usageOf(t, s).Kinds[2]
	equal(t, int64(logs.Amount*(1<<30)), get(s.ListLogProjects(ctx))(t).Projects[0].Bytes)
	equal(t, logs.Cost > 0, true)
	equal(t, send(), http.StatusPaymentRequired)
}

func TestUsageInTheApp(t *testing.T) {
	t.Parallel()
	play(t, meteredServer(t), "usage")
}
