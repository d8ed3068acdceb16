package store

import (
	"context"

	"github.com/sandlot/sandlot/api"
)

// Message is a row of messages; its migration describes the columns.
type Message struct {
	ID, AccountID, BoxID, Topic, Sender, RequestID string
	Body                                           api.Message
	Conversation                                   string
	AskedAt                                        Time
	Owed                                           bool
	ReadAt, LeasedUntil, CreatedAt                 Time
}

const (
	messageColumns = `id, account_id, box_id, topic, sender, request_id, body, conversation, asked_at, owed, read_at, leased_until, created_at`
	selectMessages = `SELECT ` + messageColumns + ` FROM messages WHERE `
)

func (m *Message) columns() []any {
	return []any{
		&m.ID, &m.AccountID, &m.BoxID, &m.Topic, &m.Sender, &m.RequestID, jsonColumn{&m.Body},
		&m.Conversation, &m.AskedAt, &m.Owed, &m.ReadAt, &m.LeasedUntil, &m.CreatedAt,
	}
}

// AddMessage stores a message together with what it changes in its box, its review and its files.
// ErrConflict says that its request has a message already, or that a file is no longer free.
func (s *Store) AddMessage(ctx context.Context, m Message) error {
	changes := []change{must(`INSERT INTO messages (`+messageColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`, m.columns()...)}
	for _, file := range m.Body.Files {
		changes = append(changes, must(`UPDATE report_files SET message_id = $2 WHERE id = $1 AND message_id = ''`, file.FileID, m.ID))
	}
	if m.Body.ReviewID != "" {
		changes = append(changes, may(`UPDATE reviews SET answered = TRUE WHERE id = $1`, m.Topic))
	}
	changes = append(changes, may(`UPDATE boxes SET used_at = $2, idle_since = $2 WHERE id = $1 AND `+isLive, m.BoxID, m.CreatedAt))
	switch m.Body.Kind {
	case api.KindApproval:
		changes = append(changes, endReview(m.Topic, api.ReviewApproved), holdBox(m.BoxID))
	case api.KindSay:
		changes = append(changes, may(`UPDATE boxes SET said = $2, said_at = $3 WHERE id = $1`, m.BoxID, m.Body.Text, m.CreatedAt))
	}
	return s.write(ctx, changes...)
}

// Message finds one of an account's messages.
func (s *Store) Message(ctx context.Context, accountID, id string) (Message, error) {
	return one(ctx, s, (*Message).columns, selectMessages+`id = $1 AND account_id = $2`, id, accountID)
}

// SameMessage finds the message that an earlier try at m's request stored.
func (s *Store) SameMessage(ctx context.Context, m Message) (Message, error) {
	return one(ctx, s, (*Message).columns, selectMessages+`account_id = $1 AND box_id = $2 AND topic = $3 AND sender = $4 AND request_id = $5 AND request_id <> ''`,
		m.AccountID, m.BoxID, m.Topic, m.Sender, m.RequestID)
}

// BoxMessages gives a box's messages before a position, newest first.
func (s *Store) BoxMessages(ctx context.Context, boxID string, before Position, limit int) ([]Message, error) {
	before = before.orFirst()
	return all(ctx, s, (*Message).columns, selectMessages+`box_id = $1 AND (created_at, id) < ($2, $3) ORDER BY created_at DESC, id DESC LIMIT $4`,
		boxID, before.At, before.ID, limit)
}

// TopicMessages gives the last answers to a review or a takeover since a time, oldest first.
func (s *Store) TopicMessages(ctx context.Context, topic string, since Time, limit int) ([]Message, error) {
	return all(ctx, s, (*Message).columns, `SELECT * FROM (`+selectMessages+`topic = $1 AND created_at >= $2 ORDER BY created_at DESC, id DESC LIMIT $3)
		AS latest ORDER BY created_at, id`, topic, since, limit)
}

// CountTopicMessages counts the answers of one kind of sender.
func (s *Store) CountTopicMessages(ctx context.Context, topic, sender string) (int, error) {
	return one(ctx, s, itself[int], `SELECT COUNT(*) FROM messages WHERE topic = $1 AND sender = $2`, topic, sender)
}

// LastSpeaker gives the conversation that said a box's latest line.
func (s *Store) LastSpeaker(ctx context.Context, boxID string) (string, error) {
	return one(ctx, s, itself[string], `SELECT conversation FROM messages WHERE box_id = $1 AND sender = 'agent' ORDER BY created_at DESC, id DESC LIMIT 1`, boxID)
}

// Envelope is a message that is owed, without its body.
type Envelope struct {
	ID, BoxID, Topic, Conversation string
	AskedAt, ReadAt, LeasedUntil   Time
}

func (e *Envelope) columns() []any {
	return []any{&e.ID, &e.BoxID, &e.Topic, &e.Conversation, &e.AskedAt, &e.ReadAt, &e.LeasedUntil}
}

// OwedMessages gives an account's, oldest first. All that are unread are among them.
func (s *Store) OwedMessages(ctx context.Context, accountID string) ([]Envelope, error) {
	return all(ctx, s, (*Envelope).columns, `SELECT id, box_id, topic, conversation, asked_at, read_at, leased_until FROM messages
		WHERE account_id = $1 AND owed ORDER BY created_at, id`, accountID)
}

// LeaseMessage gives ErrConflict unless the message is still as its envelope says.
func (s *Store) LeaseMessage(ctx context.Context, e Envelope, until Time) error {
	return s.write(ctx, must(`UPDATE messages SET leased_until = $4 WHERE id = $1 AND owed AND read_at = $2 AND leased_until = $3`, e.ID, e.ReadAt, e.LeasedUntil, until))
}

// ReleaseMessage ends a lease, if it is still the one that lasts until then.
func (s *Store) ReleaseMessage(ctx context.Context, id string, until Time) error {
	return s.write(ctx, may(`UPDATE messages SET leased_until = 0 WHERE id = $1 AND leased_until = $2`, id, until))
}

// ReleaseMessages ends every lease.
func (s *Store) ReleaseMessages(ctx context.Context) error {
	return s.write(ctx, may(`UPDATE messages SET leased_until = 0 WHERE owed AND leased_until > 0 AND `+s.ours(ctx, "account_id")))
}

// ReadMessage records that a conversation has had a message, and whether that is the one it was for.
func (s *Store) ReadMessage(ctx context.Context, id string, addressee bool) error {
	return s.write(ctx, may(`UPDATE messages SET read_at = CASE WHEN read_at = 0 THEN $2 ELSE read_at END, owed = owed AND NOT $3, leased_until = 0
		WHERE id = $1 AND owed`, id, Now(), addressee))
}

// WriteOffMessages stops owing what another conversation read before a time.
func (s *Store) WriteOffMessages(ctx context.Context, before Time) error {
	return s.write(ctx, may(`UPDATE messages SET owed = FALSE WHERE owed AND read_at > 0 AND read_at < $1 AND `+s.ours(ctx, "account_id"), before))
}
