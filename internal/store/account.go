package store

import "context"

// EnsureAccount gives the operator's account, after making one with this id if there is none.
func (s *Store) EnsureAccount(ctx context.Context, id, name string) (string, error) {
	err := s.write(ctx, may(`INSERT INTO accounts (id, name, created_at, operates) SELECT $1, $2, $3, TRUE
		WHERE NOT EXISTS (SELECT 1 FROM accounts WHERE operates)`, id, name, Now()))
	if err != nil {
		return "", err
	}
	return one(ctx, s, itself[string], `SELECT id FROM accounts WHERE operates ORDER BY created_at, id LIMIT 1`)
}

// CreateAccount adds an account.
func (s *Store) CreateAccount(ctx context.Context, id, name string) error {
	return s.write(ctx, must(`INSERT INTO accounts (id, name, created_at) VALUES ($1, $2, $3)`, id, name, Now()))
}

// Conversation is what an adapter last reported.
type Conversation struct {
	SeenAt Time
	Left   bool
}

// SeeConversation records a report, and forgets the account's conversations that were last seen before forget.
func (s *Store) SeeConversation(ctx context.Context, accountID, name string, left bool, forget Time) error {
	return s.write(ctx, may(`DELETE FROM conversations WHERE account_id = $1 AND seen_at < $2`, accountID, forget),
		must(`INSERT INTO conversations (account_id, name, seen_at, has_left) VALUES ($1, $2, $3, $4)
		ON CONFLICT (account_id, name) DO UPDATE SET seen_at = $3, has_left = $4`, accountID, name, Now(), left))
}

// Conversation finds one that has reported.
func (s *Store) Conversation(ctx context.Context, accountID, name string) (Conversation, error) {
	return one(ctx, s, func(c *Conversation) []any { return []any{&c.SeenAt, &c.Left} },
		`SELECT seen_at, has_left FROM conversations WHERE account_id = $1 AND name = $2`, accountID, name)
}
