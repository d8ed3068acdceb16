package process

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func folderWith(t *testing.T, name, text string) int {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	fd, err := unix.Open(dir, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { unix.Close(fd) })
	return fd
}

// A signal to 1, to 0 or to a negative number would reach the guest, or the whole box.
func FuzzACgroupListsNeitherTheGuestNorAGroup(f *testing.F) {
	for _, seed := range []string{"", "1\n0\n-1\n7\n", "x 99999999999999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		pids := pidsIn(folderWith(t, "cgroup.procs", "42\n"+rest), ".")
		if len(pids) == 0 || pids[0] != 42 || slices.Min(pids) < 2 {
			t.Errorf("%q gave %v", rest, pids)
		}
	})
}

func FuzzOOMCount(f *testing.F) {
	f.Add(uint16(0), "")
	f.Add(uint16(3), "oom_group_kill 9\noom_kill 8")
	f.Fuzz(func(t *testing.T, kills uint16, rest string) {
		events := fmt.Sprintf("max 5\noom 4\noom_kill_disable 1\noom_kill %d\n%s", kills, rest)
		if got := (&cgroups{parent: folderWith(t, "memory.events", events)}).oomCount(); got != int(kills) {
			t.Errorf("%q gave %d", events, got)
		}
	})
}
