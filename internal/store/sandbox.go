package store

import (
	"context"
	"database/sql/driver"
	"time"
)

// TermEnd is what happens to a box when its term runs out.
type TermEnd string

// The ends of a term.
const (
	TermStop  TermEnd = "stop"
	TermPause TermEnd = "pause"
	TermHalt  TermEnd = "halt" // a pause that keeps only the disk
)

// BoxTerm is a time for which a box runs, used or not. The zero value is none.
type BoxTerm struct {
	OnEnd      TermEnd       `json:"onEnd"`
	Length     time.Duration `json:"lengthNs"` // of the first
	AutoResume bool          `json:"autoResume,omitempty"`

	BeganAt time.Time `json:"beganAt"`
	EndsAt  time.Time `json:"endsAt"` // less the box's CappedMs
	Paused  bool      `json:"paused,omitempty"`
	Halted  bool      `json:"halted,omitempty"`
}

// Runs reports whether there is a term that has not ended.
func (t BoxTerm) Runs() bool { return t.OnEnd != "" && !t.Paused }

// Sandbox is what E2B's clients know of a box. A change replaces it whole, since copies of a config share it.
type Sandbox struct {
	SandboxDefaults
	TemplateID string            `json:"templateId"`
	Alias      string            `json:"alias,omitempty"`
	Metadata   map[string]string `json:"metadata,omitempty"`
	Network    SandboxNetwork    `json:"network,omitzero"`
	Internet   *bool             `json:"internet,omitempty"`
	Mounts     []SandboxMount    `json:"mounts,omitempty"`
	Keys       []string          `json:"keys"`              // those that were given a token, oldest first
	Request    string            `json:"request,omitempty"` // a digest of what made it
}

// SandboxDefaults is what a sandbox has from its template, and passes on to its snapshots. User and Workdir are for the
// commands and paths that name none.
type SandboxDefaults struct {
	User    string `json:"user,omitempty"`
	Workdir string `json:"workdir,omitempty"`

	Launch     *Launch  `json:"launch,omitempty"`
	Toolchains []string `json:"toolchains,omitempty"`
}

// Launch is what a template starts in each box that boots from a disk.
type Launch struct {
	Start string            `json:"start,omitempty"`
	Ready string            `json:"ready,omitempty"` // repeated until it succeeds
	User  string            `json:"user,omitempty"`
	Cwd   string            `json:"cwd,omitempty"`
	Env   map[string]string `json:"env,omitempty"`
}

// SandboxNetwork is a sandbox's network settings, as they were asked for. The box's wiring is what enforces them.
type SandboxNetwork struct {
	AllowOut        []string            `json:"allowOut,omitempty"`
	DenyOut         []string            `json:"denyOut,omitempty"`
	HeaderNames     map[string][]string `json:"headerNames,omitempty"` // by host
	Private         bool                `json:"private,omitempty"`
	MaskRequestHost string              `json:"maskRequestHost,omitempty"`
	HTTPSPorts      []int               `json:"httpsPorts,omitempty"`
}

// SandboxMount is a volume in a sandbox.
type SandboxMount struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// LiveBoxes gives an account's own boxes that have not ended.
func (s *Store) LiveBoxes(ctx context.Context, accountID string) ([]Box, error) {
	return all(ctx, s, (*Box).columns, selectBoxes+`due_at > 0 AND account_id = $1 AND `+isLive, accountID)
}

// SandboxSnapshot is a snapshot as E2B's clients know it: a template.
type SandboxSnapshot struct {
	SnapshotID, AccountID, BoxID string
	Name, Tag                    string
	Settings                     SnapshotSettings
	CreatedAt                    Time
}

// SnapshotSettings is what a sandbox hands on to those that start from its snapshot.
type SnapshotSettings struct {
	SandboxDefaults
	Env      map[string]string `json:"env,omitempty"`
	CPUs     float64           `json:"cpus"`
	MemoryMB int               `json:"memoryMB"`
	Runtime  string            `json:"runtime"`
}

// Value implements driver.Valuer.
func (c SnapshotSettings) Value() (driver.Value, error) { return jsonColumn{c}.Value() }

// Scan implements sql.Scanner.
func (c *SnapshotSettings) Scan(value any) error { return jsonColumn{c}.Scan(value) }

func (r *SandboxSnapshot) columns() []any {
	return []any{&r.SnapshotID, &r.AccountID, &r.BoxID, &r.Name, &r.Tag, &r.Settings, &r.CreatedAt}
}

const sandboxSnapshotColumns = `snapshot_id, account_id, box_id, name, tag, settings, created_at`

// AddSandboxSnapshot names a snapshot. The row goes when the snapshot does.
func (s *Store) AddSandboxSnapshot(ctx context.Context, row SandboxSnapshot) error {
	return s.write(ctx, must(`INSERT INTO sandbox_snapshots (`+sandboxSnapshotColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7)`, row.columns()...))
}

// SandboxSnapshots gives an account's, newest first. An empty box, name or tag stands for any.
func (s *Store) SandboxSnapshots(ctx context.Context, accountID, boxID, name, tag string, after Position, limit int) ([]SandboxSnapshot, error) {
	after = after.orFirst()
	return all(ctx, s, (*SandboxSnapshot).columns, `SELECT `+sandboxSnapshotColumns+` FROM sandbox_snapshots
		WHERE account_id = $1 AND ($2 = '' OR box_id = $2) AND ($3 = '' OR name = $3) AND ($4 = '' OR tag = $4) AND (created_at, snapshot_id) < ($5, $6)
		AND EXISTS (SELECT 1 FROM snapshots WHERE id = snapshot_id AND kept)
		ORDER BY created_at DESC, snapshot_id DESC LIMIT $7`, accountID, boxID, name, tag, after.At, after.ID, limit)
}

// ClearBoxRequest lets another start use a box's request id.
func (s *Store) ClearBoxRequest(ctx context.Context, id string) error {
	return s.write(ctx, may(`UPDATE boxes SET request_id = '' WHERE id = $1`, id))
}
