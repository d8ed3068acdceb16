package guest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// A box can mount any text over its /proc.
func FuzzListeningPorts(f *testing.F) {
	const (
		headings  = "  sl  local_address rem_address   st\n"
		connected = "   1: 0100007F:0016 0100007F:D431 01 00000000:00000000\n"
	)
	f.Add(uint16(3000), connected)
	f.Add(uint16(65535), "0: 00000000000000000000000001000000:1F90 0:0 0A\n0: 0:1F90 0:0 0A\n")
	f.Add(uint16(1), "0: 0:10000 0:0 0A\n0: -1 0:0 0A\n\n0A\n")
	f.Fuzz(func(t *testing.T, port uint16, rest string) {
		root := t.TempDir()
		if err := os.MkdirAll(filepath.Join(root, "proc/net"), 0o755); err != nil {
			t.Fatal(err)
		}
		listener := fmt.Sprintf("   0: 0100007F:%04X 00000000:0000 0A 00000000:00000000\n", port)
		for unsorted, table := range map[bool]string{false: headings + listener + rest, true: headings + connected + listener + rest} {
			if err := os.WriteFile(filepath.Join(root, "proc/net/tcp6"), []byte(table), 0o644); err != nil {
				t.Fatal(err)
			}
			ports := (&guest{root: root, unsortedPorts: unsorted}).listeningPorts()
			if !slices.Contains(ports, int(port)) || !slices.IsSorted(ports) || ports[0] < 0 || ports[len(ports)-1] > 65535 {
				t.Errorf("%q gave %v", table, ports)
			}
		}
	})
}
