// Package server puts the whole of Sandlot in one process: fronts, control plane, store and node.
// It is wiring; start from Run, or from RunNode for a cluster's node.
//
// assemble lists the parts in order. Each has a file here with its settings and its add method.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/front/crowd"
	"github.com/sandlot/sandlot/internal/front/stall"
	"github.com/sandlot/sandlot/internal/node"
	"github.com/sandlot/sandlot/internal/node/cgroup"
	"github.com/sandlot/sandlot/internal/server/certs"
	"github.com/sandlot/sandlot/internal/server/datadir"
	"github.com/sandlot/sandlot/internal/server/telemetry"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	gcPercent      = 300 // the heap is small, so the default would collect many times a second under load
	maxConnections = 50_000
)

// Run serves until ctx ends. Boxes run on, and the next Run adopts them.
func Run(ctx context.Context, config Config) error {
	if err := cmp.Or(config.settle(), config.check()); err != nil {
		return err
	} else if err := datadir.NeedRoot("serve"); err != nil && !config.inCluster() {
		return err
	}
	f, err := enterFolder(config.Data, !config.inCluster())
	if err != nil {
		return err
	}
	defer f.Unlock()
	listener, err := config.listen("listen", config.Listen, config.hasTLS())
	if err != nil {
		return err
	}
	defer listener.Close()
	public, err := config.publicURL(listener)
	if err != nil {
		return err
	}
	db, err := config.openDatabase(ctx, f)
	if err != nil {
		return err
	}
	defer db.Close()
	if !config.isReplica() {
		if _, err := f.WriteClientConfig(ctx, account.Service{Store: db}, public.String(), ""); err != nil {
			return err
		}
	}
	s := &server{Config: config, folder: f, db: db, public: public}
	if err := s.listenToCluster(ctx); err != nil {
		return err
	} else if s.inCluster() {
		defer s.clusterListener.Close()
	}
	if s.Tracing.Endpoint != "" {
		s.Tracing.Version, s.Tracing.Log = s.Version, s.Log
		if s.traces, err = telemetry.NewTraces(s.Tracing); err != nil {
			return err
		}
	}
	if s.MetricsListen != "" {
		if s.scrapes, err = s.listen("metrics-listen", s.MetricsListen, false); err != nil {
			return err
		}
		defer s.scrapes.Close()
	}
	if s.certificates, err = s.openCertificates(ctx, listener.Addr().(*net.TCPAddr)); err != nil {
		return err
	} else if s.certificates != nil {
		defer s.certificates.Close()
	}
	return s.serve(ctx, listener)
}

func (c Config) openDatabase(ctx context.Context, f *datadir.Folder) (*store.Store, error) {
	if !c.isReplica() {
		return f.HoldAlone(ctx, c.Pool, c.Storage)
	} else if c.ACME {
		return nil, errors.New("replicas cannot share certificates from --acme or --public; end TLS at a load balancer, or give each replica --tls-cert-file")
	}
	return f.JoinReplicas(ctx, c.Storage)
}

// enterFolder readies the process for a long run on a data folder, and locks that.
func enterFolder(dir string, runsBoxes bool) (*datadir.Folder, error) {
	if runsBoxes {
		cgroup.EnterOwnScope()
	}
	syscall.Umask(0o022)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return datadir.Lock(dir)
}

type server struct {
	Config
	folder  *datadir.Folder
	db      *store.Store
	public  *url.URL
	gate    gate
	uplinks uplinks

	// Each is nil while it is off.
	certificates    certs.Source
	traces          *telemetry.Traces
	scrapes         net.Listener
	clusterListener net.Listener
}

// maxHeaderBytes includes the URL. It is what a stranger can make one connection hold.
const maxHeaderBytes = 256 << 10

// mostConnections leaves two thirds of the descriptors: a preview takes a second one, and boxes need the rest.
func mostConnections() int {
	files := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)
	return int(min(files.Cur/3, maxConnections))
}

func (s *server) serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	web := &http.Server{
		Handler: stall.Limit(&s.gate, stall.Patience), ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: log.New(httpErrors{s.Log}, "", 0), ConnState: crowd.Cap(mostConnections()),
	}
	defer web.Close()
	if s.traces != nil {
		web.Handler = telemetry.Continue(web.Handler)
	}
	if s.certificates != nil {
		web.TLSConfig = s.tlsConfig()
		go func() { stop(web.ServeTLS(listener, "", "")) }()
	} else {
		go func() { stop(web.Serve(listener)) }()
	}

	a := &assembly{server: s}
	var host *node.Node
	var err error
	if s.inCluster() {
		a.fleet = s.newFleet()
		a.node = a.fleet
	} else if host, err = s.openNode(ctx, s.folder, s.uplinks.dial, func() { s.gate.building.Store(true) }); err != nil {
		return err
	} else {
		defer host.Close()
		a.node = host
	}
	blobs, release, err := s.folder.OpenBlobs(ctx, s.Blobs, store.ReplicaOf(s.db) != nil, s.Log)
	if err != nil {
		return err
	}
	defer func() { _ = release() }()
	a.blobs = blobs
	handler, err := a.assemble(ctx)
	if err != nil {
		return err
	}
	if host != nil {
		err = a.boxes.Recover(ctx, host.Specs())
	} else if !a.homes.Shared() {
		err = errors.Join(a.db.ExcuseDowntime(ctx), a.boxes.Regain(ctx, ""), a.boxes.DropLeftovers(ctx))
	}
	if err != nil {
		return fmt.Errorf("recover the boxes: %w", err)
	}
	leave := func(context.Context) {}
	if s.isReplica() {
		if leave, err = a.enlist(ctx, handler); err != nil {
			return err
		}
	}
	var lasting, reconciling sync.WaitGroup
	toTheEnd, end := context.WithCancel(context.WithoutCancel(ctx))
	defer lasting.Wait()
	defer end()
	for _, run := range a.lasting {
		lasting.Go(func() { run(toTheEnd) })
	}
	defer reconciling.Wait()
	for _, run := range a.background {
		reconciling.Go(func() { run(ctx) })
	}
	s.uplinks.open(a.uplinks)
	s.gate.ready.Store(&handler)
	if err := s.welcome(ctx, a.services.Accounts); err != nil && ctx.Err() == nil {
		stop(nil)
		return err
	}

	select {
	case <-ctx.Done():
	case <-s.db.Displaced():
		stop(nil)
		cause := store.ErrInUse
		if leave(ctx); s.isReplica() {
			cause = store.ErrRetired
		}
		return fmt.Errorf("the connection to the database was lost, and by the time it was back, %w", cause)
	}
	s.Log.Info("shutting down; boxes keep running, and the next start adopts them")
	grace, cancel := context.WithTimeout(context.Background(), datadir.ShutdownGrace)
	defer cancel()
	var leaving sync.WaitGroup
	leaving.Go(func() { leave(grace) })
	_ = web.Shutdown(grace) // what is still waiting then is cut off, and its work goes on in its box
	leaving.Wait()
	_ = a.services.Audit.Flush(grace)
	if failure, ok := errors.AsType[*net.OpError](context.Cause(ctx)); ok {
		return failure
	}
	return nil
}

// httpErrors logs what net/http reports. Scanners fail handshakes with every public address, all day.
type httpErrors struct{ log *slog.Logger }

func (h httpErrors) Write(line []byte) (int, error) {
	level, text := slog.LevelWarn, strings.TrimSpace(string(line))
	if strings.HasPrefix(text, "http: TLS handshake error") {
		level = slog.LevelDebug
	}
	h.log.Log(context.Background(), level, text)
	return len(line), nil
}
