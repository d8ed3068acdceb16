package network

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestNameTableIsBoundedAndKeepsNamesInUse(t *testing.T) {
	path := filepath.Join(t.TempDir(), namesFile)
	table, err := loadNames(path)
	check(t, err)
	busy, err := table.addressOf("busy.test")
	check(t, err)
	dropped, err := table.addressOf("dropped.test")
	check(t, err)
	for i := range 2 * maxNames {
		_, err := table.addressOf(fmt.Sprintf("n%d.test", i))
		check(t, err)
		table.nameAt(busy)
	}
	loaded, err := loadNames(path)
	check(t, err)
	if len(table.byName) > maxNames || len(loaded.byName) != len(table.byName) || loaded.torn {
		t.Errorf("%d names in memory, %d in the file", len(table.byName), len(loaded.byName))
	}
	if kept, gone := loaded.nameAt(busy), loaded.nameAt(dropped); kept != "busy.test" || gone != "" {
		t.Errorf("the busy address stands for %q, the dropped one for %q", kept, gone)
	}
}

func TestNameThatCannotBeSavedIsNotGivenOut(t *testing.T) {
	table, err := loadNames(filepath.Join(t.TempDir(), "missing", namesFile))
	check(t, err)
	if addr, err := table.addressOf("a.test"); err == nil || len(table.byName) != 0 {
		t.Errorf("got %v, %v", addr, err)
	}
}

// Whatever a crash left in the file, its names and a new one survive the next restart.
func FuzzLoadNames(f *testing.F) {
	f.Add("198.19.0.1 a.test\n198.19.0.2 b.te")
	f.Add("198.19.255.254 a.test\n198.19.0.1 a.test\n10.0.0.1 c.test\n\x00\x00")
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), namesFile)
		check(t, os.WriteFile(path, []byte(text), 0o600))
		table, err := loadNames(path)
		check(t, err)
		_, err = table.addressOf("new.test")
		check(t, err)
		loaded, err := loadNames(path)
		check(t, err)
		for name, entry := range table.byName {
			if got := loaded.nameAt(entry.synthetic); got != name {
				t.Errorf("%s stood for %q and now for %q", entry.synthetic, name, got)
			}
		}
	})
}
