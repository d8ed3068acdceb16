package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/front/router"
	"github.com/sandlot/sandlot/internal/node"
	"github.com/sandlot/sandlot/internal/node/agent"
	"github.com/sandlot/sandlot/internal/node/image"
	"github.com/sandlot/sandlot/internal/node/runtime"
	"github.com/sandlot/sandlot/internal/nodeproto"
	"github.com/sandlot/sandlot/internal/server/datadir"
)

// HostSettings are those of serve's that a node has too.
var HostSettings = []string{
	"data", "images", "runtime", "warm", "allow", "deny", "pool", "pool-max-mb", "reserve-mb", "no-auto-snapshots", "microvm-unsafe-emulation", "join-token", "log-json", "log-level",
}

// NodeConfig is the settings that only `sandlot node` has.
type NodeConfig struct {
	Servers      []string
	Name         string
	HealthListen string
	DrainOnExit  time.Duration
}

// AddFlags adds them.
func (c *NodeConfig) AddFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&c.Servers, "server", nil, "the --cluster-listen `HOST:PORT` of a server; give several, or a name that leads to any replica")
	flags.StringVar(&c.Name, "name", "", "the node's `NAME` (default: the host's)")
	flags.StringVar(&c.HealthListen, "health-listen", "", "answer /healthz, and /readyz while a server is linked, on this `HOST:PORT`")
	flags.DurationVar(&c.DrainOnExit, "drain-on-exit", 0, "when told to end, first wait this long for the boxes to move to other nodes")
}

func (c NodeConfig) check() error {
	if len(c.Servers) == 0 {
		return api.Errorf(api.Invalid, "a node needs its server: --server HOST:PORT, as that server's --cluster-listen has it")
	}
	for _, server := range c.Servers {
		if host, _, err := net.SplitHostPort(server); err != nil || net.ParseIP(host) == nil && !isDomain(host) || !hasPort(server) {
			return api.Errorf(api.Invalid, "--server is %q; write it as HOST:PORT, such as sandlot.internal:7072", server)
		}
	}
	return nil
}

func hasPort(address string) bool {
	_, port, _ := net.SplitHostPort(address)
	number, err := net.LookupPort("tcp", port)
	return err == nil && number > 0
}

func (c Config) openNode(ctx context.Context, f *datadir.Folder, uplink nodeproto.Uplink, building func()) (*node.Node, error) {
	return node.Open(ctx, node.Config{
		Home: f.Home, Images: image.Cache{Dir: c.Images}, GuestProgram: node.InstalledGuest(), Runtime: c.Runtime,
		Allow: c.Allow, Deny: c.Deny, Warm: c.Warm, AutoSnapshots: !c.NoAutoSnapshots, PoolMaxMB: c.PoolMaxMB, ReserveMB: c.ReserveMB, Log: c.Log,
		Uplink: uplink, RuntimeSettings: runtime.Settings{Emulate: c.Emulate},
		Progress: func(line string) {
			building()
			c.Log.Info("building the core image", "step", line)
		},
	})
}

// RunNode runs a cluster's boxes until ctx ends. They run on, and the next RunNode adopts them.
func RunNode(ctx context.Context, config Config, own NodeConfig) error {
	if err := cmp.Or(own.check(), config.checkHost(), datadir.NeedRoot("node")); err != nil {
		return err
	}
	f, err := enterFolder(config.Data, true)
	if err != nil {
		return err
	}
	defer f.Unlock()
	if err := f.Identify(config.Pool); err != nil {
		return err
	}
	var running atomic.Pointer[agent.Agent]
	if own.HealthListen != "" {
		listener, err := config.listen("health-listen", own.HealthListen, true) // probes carry nothing to protect
		if err != nil {
			return err
		}
		defer serveProbes(listener, config.Log, func() bool { return running.Load() != nil && running.Load().Linked() }).Close()
	}
	hostname, _ := os.Hostname()
	settings := agent.Config{Servers: own.Servers, Name: cmp.Or(own.Name, hostname), Version: config.Version, Log: config.Log}
	credential, err := agent.Join(ctx, settings, filepath.Join(f.Dir, datadir.CredentialFile), f.Installation, config.JoinToken)
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return err
	}
	member, err := agent.New(settings, credential)
	if err != nil {
		return err
	}
	host, err := config.openNode(ctx, f, member.Uplink, func() {})
	if err != nil {
		return err
	}
	defer host.Close()
	running.Store(member)
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() {
		defer stop()
		leave(serving, member, own.DrainOnExit)
	})()
	if err := member.Run(serving, host); err != nil {
		return fmt.Errorf("%w. Its boxes run on until then", err)
	}
	return nil
}

func leave(ctx context.Context, member *agent.Agent, patience time.Duration) {
	if patience <= 0 {
		member.Log.Info("shutting down; boxes keep running, and the next start adopts them")
		return
	}
	member.Log.Info("draining, then shutting down", "atMost", patience)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := member.Leave(ctx); err != nil {
		member.Log.Warn("the drain did not finish", "error", err)
	} else {
		member.Log.Info("drained")
	}
}

func serveProbes(listener net.Listener, log *slog.Logger, ready func() bool) *http.Server {
	routes := router.New(slog.New(slog.DiscardHandler))
	routes.HandleFunc(healthPath, func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "The node has no link to a server.", http.StatusServiceUnavailable)
		}
	})
	web := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug)}
	go func() { _ = web.Serve(listener) }()
	return web
}
