package store

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/sandlot/sandlot/api"
)

// Rates is stored as JSON, so its fields only grow.
type Rates struct {
	Prices     map[string]int64 `json:"prices,omitempty"` // millionths of a credit for one unit
	Rounding   string           `json:"rounding,omitempty"`
	MinimumSec int              `json:"minimumSec,omitempty"`
}

const ratesSetting = "rates"

// Rates gives the operator's, or none.
func (s *Store) Rates(ctx context.Context) (rates Rates, err error) {
	text, err := s.setting(ctx, ratesSetting)
	if errors.Is(err, ErrNotFound) {
		return rates, nil
	} else if err == nil {
		err = json.Unmarshal([]byte(text), &rates)
	}
	return rates, err
}

// SetRates replaces them.
func (s *Store) SetRates(ctx context.Context, rates Rates) error {
	text, _ := json.Marshal(rates)
	return s.SetSetting(ctx, ratesSetting, string(text))
}

// Plans lists them by name.
func (s *Store) Plans(ctx context.Context) ([]api.Plan, error) {
	return all(ctx, s, func(p *api.Plan) []any { return []any{&p.Plan, &p.Prepaid, &p.Boxes, &p.Commands, &p.StorageMB} },
		`SELECT name, prepaid, boxes, commands, storage_mb FROM plans ORDER BY name`)
}

// SetPlan gives ErrConflict if there are that many other plans.
func (s *Store) SetPlan(ctx context.Context, p api.Plan, most int) error {
	return s.write(ctx, must(`INSERT INTO plans (name, prepaid, boxes, commands, storage_mb) SELECT $1, $2, $3, $4, $5 WHERE (SELECT COUNT(*) FROM plans WHERE name <> $1) < $6
		ON CONFLICT (name) DO UPDATE SET prepaid = $2, boxes = $3, commands = $4, storage_mb = $5`, p.Plan, p.Prepaid, p.Boxes, p.Commands, p.StorageMB, most))
}

// DeletePlan gives ErrConflict if an account has it, or it is missing.
func (s *Store) DeletePlan(ctx context.Context, name string) error {
	return s.write(ctx, must(`DELETE FROM plans WHERE name = $1 AND NOT EXISTS (SELECT 1 FROM account_meters WHERE plan = $1)`, name))
}

// SetAccountPlan gives ErrConflict if the plan is missing.
func (s *Store) SetAccountPlan(ctx context.Context, accountID, plan string) error {
	return s.write(ctx, ensureMeters(accountID), must(`UPDATE account_meters SET plan = $2 WHERE account_id = $1 AND $2 IN (SELECT name FROM plans)`, accountID, plan))
}

// SetTenantCaps replaces them.
func (s *Store) SetTenantCaps(ctx context.Context, accountID string, caps api.ResourceCaps, spendCap int64) error {
	return s.write(ctx, ensureMeters(accountID), must(`UPDATE account_meters SET boxes = $2, commands = $3, storage_mb = $4, spend_cap = $5 WHERE account_id = $1`,
		accountID, caps.Boxes, caps.Commands, caps.StorageMB, spendCap))
}

// CapsInUse says which caps any plan or tenant has.
type CapsInUse struct{ Boxes, Commands, Storage, Money bool }

// CapsInUse reads them.
func (s *Store) CapsInUse(ctx context.Context) (CapsInUse, error) {
	return one(ctx, s, func(c *CapsInUse) []any { return []any{&c.Boxes, &c.Commands, &c.Storage, &c.Money} },
		`SELECT MAX(boxes) > 0, MAX(commands) > 0, MAX(storage_mb) > 0, MAX(money) > 0 FROM (
			SELECT boxes, commands, storage_mb, CASE WHEN prepaid THEN 1 ELSE 0 END AS money FROM plans
			UNION ALL SELECT boxes, commands, storage_mb, spend_cap FROM account_meters WHERE boxes + commands + storage_mb + spend_cap > 0) caps`)
}

// Budget is an account's or a tenant's caps and totals.
type Budget struct {
	AccountID, Name, ParentID, Plan string
	Prepaid                         bool
	api.ResourceCaps
	SpendCap, Spent, Balance int64
}

// Of a plan's cap and a tenant's, only one is ever there.
const selectBudgets = `SELECT a.id, a.name, a.parent_id, COALESCE(p.name, ''), COALESCE(p.prepaid, FALSE),
	COALESCE(p.boxes, m.boxes, 0), COALESCE(p.commands, m.commands, 0), COALESCE(p.storage_mb, m.storage_mb, 0),
	COALESCE(m.spend_cap, 0), COALESCE(m.spent, 0), COALESCE(m.balance, 0)
	FROM accounts a LEFT JOIN account_meters m ON m.account_id = a.id LEFT JOIN plans p ON a.parent_id = '' AND p.name = COALESCE(m.plan, 'default') WHERE `

func (a *Budget) columns() []any {
	return []any{&a.AccountID, &a.Name, &a.ParentID, &a.Plan, &a.Prepaid, &a.Boxes, &a.Commands, &a.StorageMB, &a.SpendCap, &a.Spent, &a.Balance}
}

// Budgets gives an account's, or a tenant's and then its parent's. One that is missing has none.
func (s *Store) Budgets(ctx context.Context, accountID string) ([]Budget, error) {
	return all(ctx, s, (*Budget).columns, selectBudgets+`a.id IN `+selfAndParent+` ORDER BY a.parent_id DESC`, accountID)
}

// TenantBudget finds a tenant by its name.
func (s *Store) TenantBudget(ctx context.Context, parentID, name string) (Budget, error) {
	return one(ctx, s, (*Budget).columns, selectBudgets+`a.parent_id = $1 AND a.parent_id <> '' AND a.tenant = $2 AND a.deleted_at = 0`, parentID, name)
}

// AccountBudgets lists the accounts after an id, without tenants.
func (s *Store) AccountBudgets(ctx context.Context, after string, limit int) ([]Budget, error) {
	return all(ctx, s, (*Budget).columns, selectBudgets+`a.parent_id = '' AND a.id > $1 ORDER BY a.id LIMIT $2`, after, limit)
}

// StoredWithTenants gives the bytes that count against an account's cap.
func (s *Store) StoredWithTenants(ctx context.Context, accountID string) (int64, error) {
	return one(ctx, s, itself[int64], `SELECT CAST(COALESCE(SUM(stored_bytes), 0) AS BIGINT) FROM account_meters WHERE account_id IN `+selfAndTenants, accountID)
}

// Joining the empty text keeps the planner on the index of due boxes, off an account's whole history.
const countLiveBoxes = `SELECT COUNT(*) FROM boxes WHERE due_at > 0 AND ` + isLive + ` AND account_id || '' IN ` + selfAndTenants

// BoxesWithTenants counts the boxes that count against an account's cap.
func (s *Store) BoxesWithTenants(ctx context.Context, accountID string) (int, error) {
	return one(ctx, s, itself[int], countLiveBoxes, accountID)
}

// BoxCap is the most live boxes that an account may have, with its tenants.
type BoxCap struct {
	AccountID string
	Most      int
}

// checks follow a box's insert. The first takes the account's lock, so that the second sees every other start.
func (c BoxCap) checks() []change {
	const lock = `UPDATE accounts SET name = name WHERE id = $1`
	return []change{must(lock, c.AccountID), must(lock+` AND (`+countLiveBoxes+`) <= $2`, c.AccountID, c.Most)}
}

// Grant is a row of credit_grants.
type Grant struct {
	ID, Note  string
	Amount    int64
	CreatedAt Time
}

const selectGrants = `SELECT id, note, amount, created_at FROM credit_grants WHERE account_id = $1 `

func (g *Grant) columns() []any { return []any{&g.ID, &g.Note, &g.Amount, &g.CreatedAt} }

// AddGrant gives ErrConflict if the account has a grant with its id.
func (s *Store) AddGrant(ctx context.Context, accountID string, g Grant) error {
	return s.write(ctx, must(`INSERT INTO credit_grants (account_id, id, note, amount, created_at) VALUES ($1, $2, $3, $4, $5)`, accountID, g.ID, g.Note, g.Amount, Now()),
		ensureMeters(accountID), must(`UPDATE account_meters SET balance = balance + $2 WHERE account_id = $1`, accountID, g.Amount))
}

// Grant finds one.
func (s *Store) Grant(ctx context.Context, accountID, id string) (Grant, error) {
	return one(ctx, s, (*Grant).columns, selectGrants+`AND id = $2`, accountID, id)
}

// Grants gives an account's latest.
func (s *Store) Grants(ctx context.Context, accountID string, limit int) ([]Grant, error) {
	return all(ctx, s, (*Grant).columns, selectGrants+`ORDER BY created_at DESC, id LIMIT $2`, accountID, limit)
}

// SpentKeys gives a key, and those that made it, if they have reached their caps.
func (s *Store) SpentKeys(ctx context.Context, id string) ([]string, error) {
	return all(ctx, s, itself[string], keyAndMakers+`SELECT id FROM api_keys WHERE id IN (SELECT id FROM family) AND spend_cap > 0 AND spent >= spend_cap ORDER BY id`, id)
}

// KeySpending is what a key, with those that it made, has spent.
type KeySpending struct {
	ID    string
	Spent int64
}

// KeysSpending leaves out the keys that have spent nothing.
func (s *Store) KeysSpending(ctx context.Context, accountID string) ([]KeySpending, error) {
	return all(ctx, s, func(k *KeySpending) []any { return []any{&k.ID, &k.Spent} }, `SELECT id, spent FROM api_keys WHERE account_id = $1 AND spent > 0`, accountID)
}

// SetKeyCap replaces a key's spending cap.
func (s *Store) SetKeyCap(ctx context.Context, id string, spendCap int64) error {
	return s.write(ctx, may(`UPDATE api_keys SET spend_cap = $2 WHERE id = $1`, id, spendCap))
}

// Payer is who pays for a live box.
type Payer struct {
	BoxID, AccountID, KeyID, CapReason string
	State                              api.State
}

// Payers lists every live box, or only those that a cap holds.
func (s *Store) Payers(ctx context.Context, onlyCapped bool) ([]Payer, error) {
	which := `due_at > 0`
	if onlyCapped {
		which = `capped_at > 0`
	}
	return all(ctx, s, func(p *Payer) []any { return []any{&p.BoxID, &p.AccountID, &p.KeyID, &p.CapReason, &p.State} },
		`SELECT id, account_id, started_by, cap_reason, state FROM boxes WHERE `+which+` AND `+isLive+` AND `+s.ours(ctx, "account_id"))
}

// BoxCapState is the columns that say how caps have held a box.
type BoxCapState struct {
	CapReason string
	CappedAt  Time
	CappedMs  int64
}

// SetBoxCap gives ErrConflict unless the box is still as it was. It moves the box's deadlines with it.
func (s *Store) SetBoxCap(ctx context.Context, was, next Box) error {
	return s.write(ctx, must(`UPDATE boxes SET cap_reason = $4, capped_at = $5, capped_ms = $6, idle_since = $7, due_at = $8 WHERE id = $1 AND generation = $2 AND capped_at = $3`,
		was.ID, was.Generation, was.CappedAt, next.CapReason, next.CappedAt, next.CappedMs, next.IdleSince, next.DueAt))
}
