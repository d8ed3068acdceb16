// Package audit keeps the log of who did what. Start from New; Log.Watch sees each call.
//
// An entry is written a moment after its call, with others, so that no call waits for it.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/op"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	gatherFor  = 100 * time.Millisecond
	batchSize  = 50
	mostQueued = 100_000 // while the database cannot be written
	retryAfter = 10 * time.Second
	sweepEvery = time.Hour
	partBytes  = 100
)

// Log is the audit log of every account.
type Log struct {
	store    *store.Store
	lifetime time.Duration
	log      *slog.Logger
	arrived  chan struct{}

	writing sync.Mutex
	mu      sync.Mutex
	queued  []store.AuditEntry
}

// New gives a log that keeps entries for a lifetime.
func New(db *store.Store, lifetime time.Duration, log *slog.Logger) *Log {
	return &Log{store: db, lifetime: lifetime, log: log, arrived: make(chan struct{}, 1)}
}

// Watch records what changes something, what reads a box's files, and what was forbidden.
func (l *Log) Watch(_ context.Context, call *op.Attempt, result any, failure *api.Error) {
	readsFiles := call.Op.Wakes || call.Op.Out == reflect.TypeFor[api.Content]()
	switch matters := call.Op.Risk != op.Read || readsFiles; {
	case failure == nil && matters:
		l.Record(call.Caller, call.Op.Name, target(call, result), nil)
	case failure != nil && failure.Type != api.RateLimited && (matters || failure.Type == api.Forbidden):
		l.Record(call.Caller, call.Op.Name, target(call, nil), failure)
	}
}

// target names a call's object by the arguments of its route, and by the id in its result.
func target(call *op.Attempt, result any) string {
	var parts []string
	add := func(value any) {
		if text, _ := value.(string); text != "" && (len(parts) == 0 || parts[0] != text) {
			parts = append(parts, api.Shorten(text, partBytes))
		}
	}
	add(call.Given["id"])
	for _, name := range call.Op.InPath {
		add(call.Given[name])
	}
	if value := reflect.Indirect(reflect.ValueOf(result)); value.Kind() == reflect.Struct {
		if id := value.FieldByName("ID"); id.Kind() == reflect.String {
			add(id.String())
		}
	}
	return strings.Join(parts, " ")
}

// plain is what any database stores as text.
func plain(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(api.Shorten(text, 4*partBytes), "\x00", ""), "")
}

func idAt(at time.Time) string { return fmt.Sprintf("%016x", at.UnixNano()) }

// Record is also for what is no operation, such as signing in.
func (l *Log) Record(caller account.Caller, action, target string, failure error) {
	now := time.Now()
	entry := store.AuditEntry{
		ID: idAt(now) + account.RandomID(6), At: store.At(now), AccountID: caller.Home(), Tenant: caller.Tenant,
		ActorKind: "link", ActorID: cmp.Or(caller.KeyID, caller.MemberID, caller.Pass.ID), MemberID: cmp.Or(caller.MemberID, caller.Sponsor),
		Action: action, Target: plain(target), Outcome: "ok",
	}
	if failure != nil {
		entry.Outcome = string(api.AsError(failure).Type)
	}
	switch {
	case caller.KeyID != "":
		entry.ActorKind = "key"
	case caller.MemberID != "":
		entry.ActorKind = "member"
	}
	if caller.Address.IsValid() {
		entry.Address = caller.Address.String()
	}
	l.mu.Lock()
	if len(l.queued) < mostQueued {
		l.queued = append(l.queued, entry)
	}
	l.mu.Unlock()
	select {
	case l.arrived <- struct{}{}:
	default:
	}
}

// Flush writes what is queued. What it cannot write stays for the next time.
func (l *Log) Flush(ctx context.Context) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	waiting := l.queued
	l.mu.Unlock()
	for len(waiting) > 0 {
		count := min(len(waiting), batchSize)
		if err := l.store.AddAuditEntries(ctx, waiting[:count]); err != nil {
			return err
		}
		waiting = waiting[count:]
		l.mu.Lock()
		l.queued = l.queued[count:]
		l.mu.Unlock()
	}
	return nil
}

// Run writes entries and forgets old ones, until ctx ends.
func (l *Log) Run(ctx context.Context) {
	sweep := time.NewTimer(time.Minute)
	defer sweep.Stop()
	defer func() { _ = l.Flush(ctx) }()
	var retry <-chan time.Time
	for ctx.Err() == nil {
		var err error
		select {
		case <-ctx.Done():
		case <-retry:
			err = l.Flush(ctx)
		case <-l.arrived:
			time.Sleep(gatherFor)
			err = l.Flush(ctx)
		case <-sweep.C:
			err = l.store.ForgetAuditEntries(ctx, idAt(time.Now().Add(-l.lifetime)), api.MaxAuditEntries)
			sweep.Reset(sweepEvery)
		}
		if err != nil {
			l.log.Error("the audit log cannot be written", "error", err)
			retry = time.After(retryAfter)
		}
	}
}

// List gives the entries of the caller's account and its tenants.
func (l *Log) List(ctx context.Context, r api.AuditRequest) (*api.AuditPage, error) {
	if caller := account.From(ctx); caller.Role != api.Owner || caller.Tenant != "" {
		return nil, api.Errorf(api.Forbidden, "the audit log is for the account's owners and their keys, and covers its tenants; ask an owner, and name no tenant")
	}
	_ = l.Flush(ctx) // a log that cannot be written can still be read
	limit := cmp.Or(r.Limit, 100)
	rows, err := l.store.AuditEntries(ctx, account.From(ctx).Home(), store.AuditFilter{Actor: r.Actor, Action: r.Action, Target: r.Target, Before: r.Cursor}, limit+1)
	page := &api.AuditPage{Entries: []api.AuditEntry{}}
	if len(rows) > limit {
		rows, page.Cursor = rows[:limit], rows[limit-1].ID
	}
	for _, e := range rows {
		page.Entries = append(page.Entries, api.AuditEntry{
			ID: e.ID, At: e.At.Time, ActorKind: e.ActorKind, ActorID: e.ActorID, KeyName: e.KeyName, MemberID: e.MemberID, Member: e.Member,
			Tenant: e.Tenant, Address: e.Address, Action: e.Action, Target: e.Target, Outcome: e.Outcome,
		})
	}
	return page, err
}
