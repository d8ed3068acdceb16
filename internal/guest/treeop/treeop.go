// Package treeop is the box's side of the tree calls.
package treeop

import (
	"io"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
)

// Run carries out one tree call.
func Run(root string, op tree.Op, path string, in io.Reader, out io.Writer) error {
	return api.Errorf(api.Unsupported, "this box does not know the tree call %q; start a new box", op)
}
