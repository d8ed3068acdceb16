package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/sandlot/sandlot/api"
)

// Box is a row of boxes; the first migration describes the columns.
type Box struct {
	ID, AccountID, Key, RequestID string
	WorkspaceID, SnapshotID       string
	Config                        BoxConfig
	BoxState
	Notice, Conversation                  string
	Steps                                 int
	ActedAt, UsedAt, IdleSince, CreatedAt Time
	Said                                  string
	SaidAt, HeldUntil                     Time
	StartedBy                             string // a key
	BoxCapState
}

// BoxState is the columns that change together, by compare-and-swap on Generation.
type BoxState struct {
	State      api.State
	Reason     string
	Generation int64
	Placed     bool
	DueAt      Time
}

// BoxConfig is what no query looks into. It is stored as JSON, so its fields only grow.
type BoxConfig struct {
	Name      string            `json:"name"`
	Goal      string            `json:"goal"`
	URLKey    string            `json:"urlKey"`
	Services  []api.Service     `json:"services,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	Caps      api.Caps          `json:"caps"`
	Runtime   string            `json:"runtime"`
	Image     string            `json:"image"`
	Workspace string            `json:"workspace,omitempty"`
	Tenant    string            `json:"tenant,omitempty"`
	Sealed    bool              `json:"sealed,omitempty"` // it is a verification's
	Idle      time.Duration     `json:"idleNs"`
	Keep      time.Duration     `json:"keepNs"`
	TTL       time.Duration     `json:"ttlNs,omitempty"`

	StoreAfter  time.Duration  `json:"storeAfterNs,omitempty"`
	Stored      bool           `json:"stored,omitempty"` // its processes are in the blob store
	Lost        bool           `json:"lost,omitempty"`   // it failed with its node, and may return with it
	Moved       string         `json:"moved,omitempty"`
	Size        int64          `json:"sizeMilli,omitempty"` // in thousandths
	Mounts      []BoxMount     `json:"mounts,omitempty"`
	Toolchains  []string       `json:"toolchains,omitempty"`
	ImageRef    string         `json:"imageRef,omitempty"` // the OCI image that the caller named
	Wiring      BoxWiring      `json:"wiring,omitzero"`
	Environment BoxEnvironment `json:"environment,omitzero"`
	Secrets     BoxSecrets     `json:"secrets,omitzero"`
	Project     BoxProject     `json:"project,omitzero"`
	Term        BoxTerm        `json:"term,omitzero"`
	Sandbox     *Sandbox       `json:"sandbox,omitempty"`
	Held        []string       `json:"held,omitempty"` // the labels of secrets and environments that it, or its snapshot, has had
}

// MeteredSize is in thousandths. A box from before metering counts as size 1.
func (c BoxConfig) MeteredSize() int64 { return cmp.Or(c.Size, 1000) }

// Value implements driver.Valuer.
func (c BoxConfig) Value() (driver.Value, error) { return jsonColumn{c}.Value() }

// Scan implements sql.Scanner.
func (c *BoxConfig) Scan(value any) error { return jsonColumn{c}.Scan(value) }

const (
	boxColumns = `id, account_id, box_key, request_id, workspace_id, snapshot_id, config, state, reason, generation, placed, due_at,
		notice, conversation, steps, acted_at, used_at, idle_since, created_at, said, said_at, held_until,
		started_by, cap_reason, capped_at, capped_ms`
	selectBoxes = `SELECT ` + boxColumns + ` FROM boxes WHERE `
	isLive      = `state NOT IN ('stopped', 'failed')`
)

func (b *Box) columns() []any {
	return []any{
		&b.ID, &b.AccountID, &b.Key, &b.RequestID, &b.WorkspaceID, &b.SnapshotID, &b.Config, &b.State, &b.Reason, &b.Generation, &b.Placed, &b.DueAt,
		&b.Notice, &b.Conversation, &b.Steps, &b.ActedAt, &b.UsedAt, &b.IdleSince, &b.CreatedAt, &b.Said, &b.SaidAt, &b.HeldUntil,
		&b.StartedBy, &b.CapReason, &b.CappedAt, &b.CappedMs,
	}
}

// CreateBox adds a box and its first step. ErrConflict says that its key or request has a box
// already, that its workspace has just been deleted, or that it would pass a cap.
func (s *Store) CreateBox(ctx context.Context, b Box, first Step, caps ...BoxCap) error {
	changes := []change{
		must(`INSERT INTO boxes (`+boxColumns+`)
			SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26
			WHERE $5 = '' OR EXISTS (SELECT 1 FROM workspaces WHERE id = $5 AND kept)`, b.columns()...),
		insertStep(b.ID, first),
	}
	for _, limit := range caps {
		changes = append(changes, limit.checks()...)
	}
	for _, mount := range b.Config.Mounts {
		changes = append(changes, must(`INSERT INTO box_mounts (box_id, path, workspace_id) SELECT $1, $2, id FROM workspaces WHERE id = $3 AND kept`,
			b.ID, mount.Path, mount.WorkspaceID))
	}
	for name, value := range b.Config.Labels {
		changes = append(changes, must(`INSERT INTO box_labels (box_id, name, value) VALUES ($1, $2, $3)`, b.ID, name, value))
	}
	return s.write(ctx, changes...)
}

// DeleteBox forgets a box and its steps.
func (s *Store) DeleteBox(ctx context.Context, id string) error {
	return s.write(ctx, may(`DELETE FROM boxes WHERE id = $1`, id))
}

// Box finds a box of any account.
func (s *Store) Box(ctx context.Context, id string) (Box, error) {
	return one(ctx, s, (*Box).columns, selectBoxes+`id = $1`, id)
}

// BoxByKey finds the live box that has a caller's key.
func (s *Store) BoxByKey(ctx context.Context, accountID, key string) (Box, error) {
	return one(ctx, s, (*Box).columns, selectBoxes+`account_id = $1 AND box_key = $2 AND box_key <> '' AND `+isLive, accountID, key)
}

// BoxByRequest finds the box that a start made.
func (s *Store) BoxByRequest(ctx context.Context, accountID, requestID string) (Box, error) {
	return one(ctx, s, (*Box).columns, selectBoxes+`account_id = $1 AND request_id = $2 AND request_id <> ''`, accountID, requestID)
}

// ListBoxes gives an account's boxes after a position, last used first.
func (s *Store) ListBoxes(ctx context.Context, accountID string, ended bool, labels map[string]string, after Position, limit int) ([]Box, error) {
	after = after.orFirst()
	query := selectBoxes + `account_id = $1 AND (used_at, id) < ($2, $3) AND ($4 OR ` + isLive + `)`
	args := []any{accountID, after.At, after.ID, ended, limit}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		args = append(args, name, labels[name])
		query += fmt.Sprintf(` AND EXISTS (SELECT 1 FROM box_labels WHERE box_id = id AND name = $%d AND value = $%d)`, len(args)-1, len(args))
	}
	return all(ctx, s, (*Box).columns, query+` ORDER BY used_at DESC, id DESC LIMIT $5`, args...)
}

// UnfinishedBoxes gives every box that is live, or that a node may still hold.
func (s *Store) UnfinishedBoxes(ctx context.Context) ([]Box, error) {
	return all(ctx, s, (*Box).columns, selectBoxes+`due_at > 0 AND `+s.ours(ctx, "account_id"))
}

// DueBoxes gives the ids of boxes of which a deadline may have come.
func (s *Store) DueBoxes(ctx context.Context, now Time, limit int) ([]string, error) {
	return all(ctx, s, itself[string], `SELECT id FROM boxes WHERE due_at > 0 AND due_at <= $1 AND `+s.ours(ctx, "account_id")+` ORDER BY due_at LIMIT $2`, now, limit)
}

// SetBoxState gives ErrConflict unless the box is still at the generation. It also keeps the box's clock.
func (s *Store) SetBoxState(ctx context.Context, id string, generation int64, next BoxState) error {
	return s.write(ctx, must(`UPDATE boxes SET state = $4, reason = $5, generation = $6, placed = $7, due_at = $8,
		awake_ms = awake_ms + `+awakeSpan+`, awake_since = CASE WHEN $9 THEN $1 ELSE 0 END, metering = (metering OR $9) WHERE id = $2 AND generation = $3`,
		Now(), id, generation, next.State, next.Reason, next.Generation, next.Placed, next.DueAt, next.State == api.Ready && next.Placed))
}

// StopAllBoxes records that no node holds any box any more.
func (s *Store) StopAllBoxes(ctx context.Context, reason string) error {
	return s.write(ctx, may(`UPDATE steps SET running = FALSE, outcome = $1 WHERE running`, reason),
		may(`UPDATE boxes SET state = 'stopped', reason = $1, generation = generation + 1 WHERE due_at > 0 AND `+isLive, reason),
		may(`UPDATE boxes SET placed = FALSE, due_at = 0 WHERE due_at > 0`))
}

// SetBoxConfig replaces a box's config.
func (s *Store) SetBoxConfig(ctx context.Context, id string, config BoxConfig) error {
	return s.write(ctx, may(`UPDATE boxes SET config = $2 WHERE id = $1`, id, config))
}

// SwapNotice gives ErrConflict unless the box's notice is still old.
func (s *Store) SwapNotice(ctx context.Context, id, old, notice string) error {
	return s.write(ctx, must(`UPDATE boxes SET notice = $3 WHERE id = $1 AND notice = $2`, id, old, notice))
}

// TouchBox records a use by a conversation, or with "" by nobody in particular.
func (s *Store) TouchBox(ctx context.Context, id, conversation string) error {
	return s.write(ctx, may(`UPDATE boxes SET used_at = $2, idle_since = $2,
		acted_at = CASE WHEN conversation = $3 THEN $2 ELSE acted_at END WHERE id = $1`, id, Now(), conversation))
}

const aliveSetting = "alive_at"

// NoteAlive records that a server is up now.
func (s *Store) NoteAlive(ctx context.Context) error {
	if r := ReplicaOf(s); r != nil {
		return s.write(ctx, noteAlive(), r.noteAlive())
	}
	return s.write(ctx, noteAlive())
}

func noteAlive() change {
	return setSetting(aliveSetting, strconv.FormatInt(Now().UnixMilli(), 10))
}

// ExcuseDowntime keeps the time since NoteAlive from counting as any box's idleness, or as usage.
func (s *Store) ExcuseDowntime(ctx context.Context) error {
	now := Now().UnixMilli()
	text, err := s.Setting(ctx, aliveSetting, strconv.FormatInt(now, 10))
	if err != nil {
		return err
	}
	alive, _ := strconv.ParseInt(text, 10, 64)
	return s.write(ctx, append(s.excuseMeters(ctx, min(alive, now), now), noteAlive(), s.excuseIdleness(ctx, min(alive, now), now))...)
}

// ExcuseOutage keeps the time since the database was last reached from counting as any box's idleness.
func (s *Store) ExcuseOutage(ctx context.Context, since Time) error {
	now := Now().UnixMilli()
	return s.write(ctx, s.excuseIdleness(ctx, min(since.UnixMilli(), now), now))
}

func (s *Store) excuseIdleness(ctx context.Context, from, now int64) change {
	return may(`UPDATE boxes SET idle_since = CASE WHEN idle_since > $1 THEN $2 ELSE idle_since + $2 - $1 END
		WHERE due_at > 0 AND capped_at = 0 AND `+s.ours(ctx, "account_id"), from, now)
}
