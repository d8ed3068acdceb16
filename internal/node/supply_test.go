package node

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandlot/sandlot/internal/node/disk"
	"github.com/sandlot/sandlot/internal/node/image"
	"github.com/sandlot/sandlot/internal/node/runtime"
	"github.com/sandlot/sandlot/internal/nodeproto"
)

// Without this, a snapshot of an OCI image's box loses its processes after a restart, or on another node.
func TestSavedProcessesFindTheSupplyOfAnOCIImageThatNoBoxUses(t *testing.T) {
	n := &Node{pool: disk.Visit(disk.Config{Folder: t.TempDir()})}
	n.supply.dir = filepath.Join(n.pool.Path(suppliesDir), "now")
	if err := errors.Join(os.MkdirAll(n.supply.dir, 0o755), os.WriteFile(n.supply.dir+"/guest", []byte("program"), 0o755)); err != nil {
		t.Fatal(err)
	}
	base := image.Image{ID: nodeproto.BaseImagePrefix + "1"}
	first, err := n.supplyFor(base, nil)
	if err != nil {
		t.Fatal(err)
	}
	n.pruneSupplies()

	again, err := n.supplyFor(base, &heldMemory{memoryHeader: memoryHeader{Supply: filepath.Base(first)}})
	if guest, _ := os.ReadFile(again + "/guest"); err != nil || again != first || string(guest) != "program" {
		t.Errorf("got %q with the guest %q (%v), want %q", again, guest, err, first)
	}
	if _, err := n.supplyFor(base, &heldMemory{memoryHeader: memoryHeader{Supply: "older.oci"}}); !errors.Is(err, runtime.ErrUnrestorable) {
		t.Errorf("another release's supply gave %v", err)
	}
}
