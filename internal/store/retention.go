package store

import "context"

// Aged is a row whose time is up.
type Aged struct{ AccountID, ID string }

// agedBefore has, for each table, the condition on which a row was last wanted before $1.
var agedBefore = map[Table]string{
	BoxTable:      `due_at = 0 AND used_at < $1 AND NOT placed AND NOT (` + isLive + `)`,
	BuildTable:    `used_at < $1`,
	DesignTable:   `NOT EXISTS (SELECT 1 FROM design_versions WHERE design_id = designs.id AND created_at >= $1)`,
	MessageTable:  `created_at < $1`,
	ReviewTable:   `state <> 'open' AND expires_at < $1 AND asked_at < $1 AND design_id NOT IN (SELECT id FROM designs) AND NOT EXISTS (SELECT 1 FROM messages WHERE topic = reviews.id)`,
	SnapshotTable: `kept AND created_at < $1`,
}

// AgedRows gives some of the rows that were last wanted before a time, by id.
func (s *Store) AgedRows(ctx context.Context, table Table, before Time, afterID string, limit int) ([]Aged, error) {
	return all(ctx, s, func(a *Aged) []any { return []any{&a.AccountID, &a.ID} },
		`SELECT account_id, id FROM `+string(table)+` WHERE `+agedBefore[table]+` AND id > $2 AND `+s.ours(ctx, "account_id")+` ORDER BY id LIMIT $3`, before, afterID, limit)
}

// BlankSteps deletes what a box's finished steps said and wrote. Their numbers, kinds and times stay.
func (s *Store) BlankSteps(ctx context.Context, boxID string) error {
	return s.write(ctx, may(`DELETE FROM step_outputs WHERE box_id = $1`, boxID),
		may(`UPDATE steps SET summary = '', note = '', outcome = '' WHERE box_id = $1 AND NOT running`, boxID),
		may(`UPDATE media SET summary = '', words = box_id WHERE box_id = $1`, boxID))
}

// TalkOfBox gives the ids of a box's messages and of its reviews, leaving out those about designs.
func (s *Store) TalkOfBox(ctx context.Context, boxID string) (messages, reviews []string, err error) {
	messages, err = all(ctx, s, itself[string], `SELECT id FROM messages WHERE box_id = $1 AND topic NOT IN (SELECT id FROM reviews WHERE box_id = $1 AND design_id <> '')`, boxID)
	if err != nil {
		return nil, nil, err
	}
	reviews, err = all(ctx, s, itself[string], `SELECT id FROM reviews WHERE box_id = $1 AND design_id = ''`, boxID)
	return messages, reviews, err
}

// FilesOfReview gives the ids of all its files, sent or not.
func (s *Store) FilesOfReview(ctx context.Context, reviewID string) ([]string, error) {
	return all(ctx, s, itself[string], `SELECT id FROM report_files WHERE review_id = $1`, reviewID)
}

// DeleteReview forgets one whose files are gone.
func (s *Store) DeleteReview(ctx context.Context, id string) error {
	return s.write(ctx, may(`DELETE FROM reviews WHERE id = $1`, id))
}

// DeleteMessage also takes its words from the takeover or the box that repeats them.
func (s *Store) DeleteMessage(ctx context.Context, id string) error {
	return s.write(ctx,
		may(`UPDATE takeovers SET message = '' WHERE id IN (SELECT topic FROM messages WHERE id = $1)`, id),
		may(`UPDATE boxes SET said = '', said_at = 0 WHERE (id, said_at) IN (SELECT box_id, created_at FROM messages WHERE id = $1 AND sender = 'agent')`, id),
		may(`DELETE FROM messages WHERE id = $1`, id))
}
