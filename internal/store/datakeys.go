package store

import (
	"context"
	"errors"
	"fmt"
)

const dataKeysSetting = "data_keys"

// DataKeys gives the vault's wrapped keys, or "" before there are any.
func (s *Store) DataKeys(ctx context.Context) (string, error) {
	wrapped, err := s.setting(ctx, dataKeysSetting)
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return wrapped, err
}

// SetDataKeys replaces them in a way that survives a power cut, since the master key that
// wrapped the old ones may be deleted next.
func (s *Store) SetDataKeys(ctx context.Context, wrapped string) error {
	replace := setSetting(dataKeysSetting, wrapped)
	if s.postgres != nil {
		return s.write(ctx, replace, may(`SELECT set_config('synchronous_commit', 'on', TRUE) WHERE current_setting('synchronous_commit') = 'off'`))
	} else if err := s.write(ctx, replace); err != nil {
		return err
	}
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	var busy, pages, moved int
	if err := s.writer.db.QueryRowContext(ctx, "PRAGMA wal_checkpoint(full)").Scan(&busy, &pages, &moved); err != nil || busy == 0 {
		return explain(err)
	}
	return errors.New("the database is in use by another program, and could not be flushed; close that program and try again")
}

// SetDataKeysAside leaves the vault with no keys. The old ones stay under another name, in case
// their master key is found.
func (s *Store) SetDataKeysAside(ctx context.Context) error {
	return s.write(ctx, may(`UPDATE settings SET name = $2 WHERE name = $1`, dataKeysSetting, fmt.Sprint(dataKeysSetting, "_until_", Now().UnixMilli())))
}
