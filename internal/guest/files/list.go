package files

import (
	"errors"
	"os"
	"syscall"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/listing"
)

// List gives one page of a folder.
func (r Root) List(path string, page api.Page) (api.Listing, error) {
	dir, err := os.OpenFile(r.real(path), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, syscall.ENOTDIR) {
		return api.Listing{}, api.Errorf(api.Invalid, "%s is not a folder; use read for a file", path)
	} else if err != nil {
		return api.Listing{}, explain(path, err)
	}
	defer dir.Close()
	return listing.Page(dir, page)
}
