package server

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/spf13/pflag"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/registry"
	front "github.com/sandlot/sandlot/internal/front/registry"
	"github.com/sandlot/sandlot/internal/front/rest"
	"github.com/sandlot/sandlot/internal/front/stall"
	"github.com/sandlot/sandlot/internal/nodeproto"
	"github.com/sandlot/sandlot/internal/pipeconn"
)

// RegistryConfig is part of Config.
type RegistryConfig struct {
	RegistryUpstream                 string
	RegistryQuotaMB, RegistryCacheMB int32
}

func (c *RegistryConfig) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.RegistryUpstream, "registry-upstream", "", "the `URL` of the registry for image names with no host (default: Docker Hub)")
	flags.Int32Var(&c.RegistryQuotaMB, "registry-quota-mb", 20<<10, "how much each account may push to its registry")
	flags.Int32Var(&c.RegistryCacheMB, "registry-cache-mb", 20<<10, "how much to keep of upstream registries, for all accounts together")
}

func (c RegistryConfig) upstream() (*url.URL, error) {
	if c.RegistryUpstream == "" {
		return &url.URL{Scheme: "https", Host: name.DefaultRegistry}, nil
	}
	upstream, err := url.Parse(strings.ToLower(strings.TrimRight(c.RegistryUpstream, "/")))
	if err != nil || upstream.Scheme != "http" && upstream.Scheme != "https" || upstream.Host == "" || *upstream != (url.URL{Scheme: upstream.Scheme, Host: upstream.Host}) {
		return nil, fmt.Errorf("--registry-upstream is not a registry's URL; write it as https://mirror.example.com, with no path or password")
	}
	return upstream, nil
}

func (a *assembly) addRegistry(ctx context.Context) error {
	upstream, err := a.upstream()
	if err != nil {
		return err
	}
	if a.RegistryQuotaMB < 1 || a.RegistryCacheMB < 1 {
		return fmt.Errorf("--registry-quota-mb is %d and --registry-cache-mb is %d; each must be at least 1", a.RegistryQuotaMB, a.RegistryCacheMB)
	}
	upstreams := &front.Upstreams{Dial: a.node.DialOut}
	if upstream.Scheme == "http" {
		upstreams.PlainHost = upstream.Host
	}
	service := registry.New(ctx, registry.Config{
		Store: a.db, Blobs: a.blobs, Node: a.node, Upstreams: upstreams, DefaultUpstream: upstream.Host, PublicHost: a.public.Host,
		QuotaBytes: int64(a.RegistryQuotaMB) << 20, CacheBytes: int64(a.RegistryCacheMB) << 20, Log: a.Log, Admit: a.services.Meter.AdmitFiles,
		Shared: a.homes.Shared(),
	})
	a.boxes.Registry, a.services.Registry = service, service
	a.routes.Handle(front.Prefix, a.registryForKeys(service))
	a.background = append(a.background, service.Run, a.registryForBoxes(service))
	return nil
}

// registryForKeys holds a key to its tools and its lifetime, as the operations do.
func (a *assembly) registryForKeys(service *registry.Service) http.HandlerFunc {
	identify := func(ctx context.Context, r *http.Request) (account.Caller, error) {
		caller, err := a.services.Accounts.Authenticate(ctx, front.Key(r))
		if err == nil && !caller.MayUse("sandbox_publish_version") {
			return caller, api.Errorf(api.Forbidden, "this key is limited to some tools, and the registry needs sandbox_publish_version; use another key")
		}
		if caller.Address = a.proxies.ClientOf(r); err == nil {
			err = a.needHome(ctx, caller)
		}
		return caller, err
	}
	return func(w http.ResponseWriter, r *http.Request) {
		caller, refusal := identify(r.Context(), r)
		ctx, done := rest.WhileValid(r.Context(), w, caller, func(ctx context.Context) (account.Caller, error) { return identify(ctx, r) })
		defer done()
		front.Handler{
			Service: service, Log: a.Log,
			Identify: func(*http.Request) (registry.Caller, error) {
				return registry.Caller{AccountID: caller.AccountID, ReadOnly: caller.ReadOnly}, refusal
			},
			Changed: func(r *http.Request, name string, err error) {
				a.services.Audit.Record(caller, "registry_"+strings.ToLower(r.Method), name, err)
			},
		}.ServeHTTP(w, r.WithContext(ctx))
	}
}

// registryConn is a box's connection to the registry. Where it comes from is its credential.
type registryConn struct {
	*pipeconn.Conn
	flow nodeproto.Flow
}

type registryFlowKey struct{}

func (a *assembly) registryForBoxes(service *registry.Service) (serve func(context.Context)) {
	listener := pipeconn.NewListener()
	a.uplinks[nodeproto.ViaRegistry] = func(ctx context.Context, flow nodeproto.Flow) (net.Conn, error) {
		if flow.Port != 80 && flow.Port != api.RegistryMirrorPort { // Docker tries 443 first, which is no refusal worth listing
			return nil, api.Errorf(api.NotFound, "%s serves plain HTTP, on port 80", api.RegistryHost)
		}
		near, far := pipeconn.Pair()
		return near, listener.Hand(ctx, registryConn{far, flow})
	}
	web := &http.Server{
		ReadHeaderTimeout: 30 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(a.Log.Handler(), slog.LevelDebug),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, registryFlowKey{}, conn.(registryConn).flow)
		},
		Handler: stall.Limit(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			flow := r.Context().Value(registryFlowKey{}).(nodeproto.Flow)
			front.Handler{Service: service, Log: a.Log, Mirror: flow.Port == api.RegistryMirrorPort, Identify: func(r *http.Request) (registry.Caller, error) {
				if r.Header.Get("Origin") != "" {
					return registry.Caller{}, api.Errorf(api.Forbidden, "a web page may not use the box's registry; use docker")
				}
				return a.boxes.RegistryCaller(r.Context(), flow.BoxID)
			}}.ServeHTTP(w, r)
		}), stall.Patience),
	}
	return func(ctx context.Context) {
		context.AfterFunc(ctx, func() { web.Close() })
		_ = web.Serve(listener)
	}
}
