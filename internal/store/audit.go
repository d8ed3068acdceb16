package store

import (
	"cmp"
	"context"
	"errors"
)

// AuditEntry is one line of an account's audit log.
type AuditEntry struct {
	ID, AccountID, Tenant                         string
	ActorKind, ActorID, MemberID, KeyName, Member string
	Address, Action, Target, Outcome              string
	At                                            Time
}

// AddAuditEntries looks up the names itself. It drops the entries of an account that has been deleted.
// It is repeatable, since a write whose answer was lost may have been committed.
func (s *Store) AddAuditEntries(ctx context.Context, entries []AuditEntry) error {
	changes := make([]change, len(entries))
	for i, e := range entries {
		changes[i] = may(`INSERT INTO audit_entries (account_id, id, at, tenant, actor_kind, actor_id, member_id, address, action, target, outcome, key_name, member)
			SELECT id, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11,
				COALESCE((SELECT name FROM api_keys WHERE id = $6), ''), COALESCE((SELECT email FROM members WHERE id = $7), '')
			FROM accounts WHERE id = $1 ON CONFLICT DO NOTHING`, e.AccountID, e.ID, e.At, e.Tenant, e.ActorKind, e.ActorID, e.MemberID, e.Address, e.Action, e.Target, e.Outcome)
	}
	return s.write(ctx, changes...)
}

// AuditFilter is empty where it lets all through.
type AuditFilter struct{ Actor, Action, Target, Before string }

// AuditEntries gives the newest first.
func (s *Store) AuditEntries(ctx context.Context, accountID string, f AuditFilter, limit int) ([]AuditEntry, error) {
	return all(ctx, s, func(e *AuditEntry) []any {
		return []any{&e.ID, &e.At, &e.Tenant, &e.ActorKind, &e.ActorID, &e.MemberID, &e.KeyName, &e.Member, &e.Address, &e.Action, &e.Target, &e.Outcome}
	}, `SELECT id, at, tenant, actor_kind, actor_id, member_id, key_name, member, address, action, target, outcome FROM audit_entries
		WHERE account_id = $1 AND id < $2 AND ($3 = '' OR actor_id = $3 OR member_id = $3) AND ($4 = '' OR action = $4)
		AND ($5 = '' OR REPLACE(target, $5, '') <> target) ORDER BY id DESC LIMIT $6`, accountID, cmp.Or(f.Before, "z"), f.Actor, f.Action, f.Target, limit)
}

// ForgetAuditEntries deletes those before an id, and each account's oldest beyond a count, a few at a time so that other writes go on.
func (s *Store) ForgetAuditEntries(ctx context.Context, before string, most int) error {
	accounts, err := all(ctx, s, itself[string], `SELECT id FROM accounts WHERE parent_id = ''`)
	for _, id := range accounts {
		last, _ := one(ctx, s, itself[string], `SELECT id FROM audit_entries WHERE account_id = $1 ORDER BY id DESC LIMIT 1 OFFSET $2`, id, most)
		for err == nil && ctx.Err() == nil {
			err = s.write(ctx, must(`DELETE FROM audit_entries WHERE id IN (SELECT id FROM audit_entries WHERE account_id = $1 AND id <= $2 LIMIT 500)`, id, max(before, last)))
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
		err = nil
	}
	return err
}
