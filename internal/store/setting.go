package store

import (
	"context"
	"errors"
)

func setSetting(name, value string) change {
	return may(`INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2`, name, value)
}

// Setting gives a value of the installation's, after setting it to initial if it has none.
func (s *Store) Setting(ctx context.Context, name, initial string) (string, error) {
	value, err := s.setting(ctx, name)
	if !errors.Is(err, ErrNotFound) {
		return value, err
	}
	if err := s.write(ctx, may(`INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, initial)); err != nil {
		return "", err
	}
	return s.Setting(ctx, name, initial)
}

// SetSetting replaces a value of the installation's.
func (s *Store) SetSetting(ctx context.Context, name, value string) error {
	return s.write(ctx, setSetting(name, value))
}

func (s *Store) setting(ctx context.Context, name string) (string, error) {
	return one(ctx, s, itself[string], `SELECT value FROM settings WHERE name = $1`, name)
}

// InstallationSetting holds the id of the data folder whose database this is.
const InstallationSetting = "installation"

// Installation gives that id, or "" before there is one.
func (s *Store) Installation(ctx context.Context) (string, error) {
	id, err := s.setting(ctx, InstallationSetting)
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return id, err
}
