package server

import (
	"context"
	"crypto/subtle"
	"net/http"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/front/router"
	"github.com/sandlot/sandlot/internal/server/telemetry"
)

// TelemetryConfig turns on metrics and traces.
type TelemetryConfig struct {
	MetricsListen, MetricsToken string
	Tracing                     telemetry.TraceConfig
}

func (c *TelemetryConfig) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.MetricsListen, "metrics-listen", "", "serve Prometheus metrics at /metrics on this `HOST:PORT`")
	flags.StringVar(&c.MetricsToken, "metrics-token", "", "a bearer `TOKEN` that a scrape must bring")
	flags.StringVar(&c.Tracing.Endpoint, "otlp-endpoint", "", "send traces to the OTLP/HTTP collector at this `URL`")
	flags.StringVar(&c.Tracing.Headers, "otlp-headers", "", "`HEADERS` for --otlp-endpoint, as name=value,name=value")
	flags.Float64Var(&c.Tracing.Sample, "trace-sample", 1, "the share of calls to trace, among those that bring no traceparent")
}

func (a *assembly) addTelemetry(context.Context) error {
	if a.traces != nil {
		a.watchers, a.background = append(a.watchers, a.traces.Watch), append(a.background, a.traces.Run)
	}
	if a.scrapes == nil {
		return nil
	}
	metrics, routes := &telemetry.Metrics{More: a.gauges}, router.New(a.Log)
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if a.MetricsToken != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+a.MetricsToken)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "Send the server's metrics-token as a bearer token.", http.StatusUnauthorized)
			return
		}
		metrics.ServeHTTP(w, r)
	})
	a.watchers = append(a.watchers, metrics.Watch)
	a.background = append(a.background, func(ctx context.Context) {
		web := &http.Server{Handler: routes, ReadTimeout: 30 * time.Second, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: maxHeaderBytes}
		context.AfterFunc(ctx, func() { web.Close() })
		_ = web.Serve(a.scrapes)
	})
	return nil
}

func (a *assembly) gauges(ctx context.Context, page *telemetry.Page) error {
	page.Gauge("sandlot_build_info", "The server's version.").Add(1, "version", a.Version)
	boxes, err := a.db.UnfinishedBoxes(ctx)
	if err != nil {
		return err
	}
	counts := map[api.State]float64{}
	for _, b := range boxes {
		counts[b.State]++
	}
	page.Gauge("sandlot_boxes", "Live boxes.")
	for _, state := range []api.State{api.Starting, api.Ready, api.Frozen} {
		page.Add(counts[state], "state", string(state))
	}
	page.Gauge("sandlot_disk_free_bytes", "Free space of the data folder's filesystem, and of the pool at its present size.")
	pool := a.folder.PoolFolder
	if pool == "" {
		pool = filepath.Join(a.folder.Dir, "pool")
	}
	for _, place := range [][2]string{{"data", a.folder.Dir}, {"pool", pool}} {
		var disk syscall.Statfs_t
		if syscall.Statfs(place[1], &disk) == nil {
			page.Add(float64(disk.Bavail)*float64(disk.Bsize), "disk", place[0])
		}
	}
	if a.certificates != nil {
		page.Gauge("sandlot_certificate_expiry_timestamp_seconds", "When a certificate expires; 0 while there is none.")
		for _, name := range a.certifiedNames() {
			page.Add(float64(max(a.certificates.Expiry(name).Unix(), 0)), "name", name)
		}
	}
	if a.fleet != nil {
		return a.nodeGauges(ctx, page)
	}
	return nil
}
