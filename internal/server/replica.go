package server

import (
	"context"
	"log"
	"net/http"
	"time"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/front/stall"
	"github.com/sandlot/sandlot/internal/server/telemetry"
)

// firstKeySetting holds the key of client.json, sealed, so that each start of a replica does not add one.
const firstKeySetting = "first_key"

// isReplica is false for a cluster's server that keeps its rows or its files in its own folder, and so is the only one.
func (c Config) isReplica() bool { return c.inCluster() && c.Database != "" && c.Blobs != "" }

// shareFirstKey writes the client.json that every replica has.
func (a *assembly) shareFirstKey(ctx context.Context) error {
	sealed, err := a.db.Setting(ctx, firstKeySetting, "")
	if err != nil {
		return err
	}
	shared, _ := a.services.Vault.Open(firstKeySetting, sealed) // one that is missing or lost is replaced
	key, err := a.folder.WriteClientConfig(ctx, a.services.Accounts, a.public.String(), string(shared))
	if err != nil || key == string(shared) {
		return err
	}
	return a.db.SetSetting(ctx, firstKeySetting, a.services.Vault.Seal(firstKeySetting, []byte(key)))
}

// enlist serves the other replicas, and makes this one known to them. leave gives their requests until its context ends.
func (a *assembly) enlist(ctx context.Context, handler http.Handler) (leave func(context.Context), err error) {
	if err := a.shareFirstKey(ctx); err != nil {
		return nil, err
	}
	if a.traces != nil {
		handler = telemetry.Continue(handler)
	}
	web := &http.Server{
		Handler: stall.Limit(a.relay.Receive(handler), stall.Patience), IdleTimeout: 5 * time.Minute, MaxHeaderBytes: 4 * http.DefaultMaxHeaderBytes, // a client's, and their envelope
		ErrorLog: log.New(httpErrors{a.Log}, "", 0),
	}
	go func() { _ = web.Serve(a.port.Peers()) }()
	if err := a.homes.Enlist(ctx, a.Advertise); err != nil {
		web.Close()
		return nil, err
	}
	a.background = append(a.background, a.homes.Run)
	if bucket, ok := a.blobs.(*blob.S3); ok {
		a.hourlyOnFirst("cannot drop the bucket's unfinished uploads", func(ctx context.Context) error { return bucket.AbortUploads(ctx, 24*time.Hour) })
	}
	return func(ctx context.Context) {
		a.relay.Leave(ctx)
		web.Close()
	}, nil
}
