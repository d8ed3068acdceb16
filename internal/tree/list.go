package tree

import "github.com/sandlot/sandlot/api"

// AddListed appends to a result's list unless that is full, which sets truncated.
func AddListed[T any](list *[]T, truncated *bool, item T) {
	if len(*list) < api.MaxListedPaths {
		*list = append(*list, item)
	} else {
		*truncated = true
	}
}
