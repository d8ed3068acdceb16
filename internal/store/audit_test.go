package store

import (
	"slices"
	"testing"
)

func TestTheAuditLogForgetsByAgeAndByCountInEachAccount(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		check(t, s.CreateAccount(ctx, "busy", "busy"), nil)
		check(t, s.CreateAccount(ctx, "quiet", "quiet"), nil)
		var entries []AuditEntry
		for account, ids := range map[string][]string{"busy": {"1", "4", "5", "6"}, "quiet": {"0", "3"}, "deleted": {"7"}} {
			for _, id := range ids {
				entries = append(entries, AuditEntry{ID: id, AccountID: account})
			}
		}
		check(t, s.AddAuditEntries(ctx, entries), nil)
		check(t, s.ForgetAuditEntries(ctx, "2", 2), nil)
		left, err := all(ctx, s, itself[string], `SELECT id FROM audit_entries ORDER BY id`)
		if check(t, err, nil); !slices.Equal(left, []string{"3", "5", "6"}) {
			t.Errorf("entries %v are left", left)
		}
	})
}

// The log retries a batch until it is written, so one that conflicted with itself would hold up every later entry.
func TestAuditEntriesCanBeAddedAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx, entries := t.Context(), []AuditEntry{{ID: "1", AccountID: "account"}, {ID: "2", AccountID: "account"}}
		check(t, s.CreateAccount(ctx, "account", "test"), nil)
		check(t, s.AddAuditEntries(ctx, entries[:1]), nil)
		check(t, s.AddAuditEntries(ctx, entries), nil)
		kept, err := s.AuditEntries(ctx, "account", AuditFilter{}, 10)
		if check(t, err, nil); len(kept) != 2 {
			t.Errorf("the log has %+v", kept)
		}
	})
}
