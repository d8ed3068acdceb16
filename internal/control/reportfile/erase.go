package reportfile

import (
	"context"

	"github.com/sandlot/sandlot/internal/store"
)

// Erase deletes the files of an account's reports.
func (s *Service) Erase(ctx context.Context, accountID string) error {
	return s.Store.Each(ctx, store.ReportFileTable, accountID, s.Remove)
}
