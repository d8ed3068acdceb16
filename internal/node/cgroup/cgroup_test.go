package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A cgroup that cannot be removed keeps its box from being stopped, and the next server from starting.
func TestATreeWhosePathsAreTooLongToNameIsRemoved(t *testing.T) {
	top := t.TempDir() + "/box"
	dir, name := unix.AT_FDCWD, top
	for range 20 {
		if err := unix.Mkdirat(dir, name, 0o755); err != nil {
			t.Fatal(err)
		}
		child, err := unix.Openat(dir, name, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer unix.Close(child)
		dir, name = child, strings.Repeat("n", 255)
	}
	for range 2 {
		if err := removeTree(top); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := os.Stat(top); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the tree is still there (%v)", err)
	}
}

// A box that passed for another would be adopted in its place, once it had that one's pid.
func FuzzABoxCannotPassForAnother(f *testing.F) {
	for _, seed := range []string{"", "/commands/1", "/sandlot-id/bbb/box", "/0::/sandlot-id/bbb/box"} {
		f.Add(seed)
	}
	parent := Group{unified: "/sys/fs/cgroup/unified/sandlot-id"}
	f.Fuzz(func(t *testing.T, beneath string) {
		beneath = strings.ReplaceAll(beneath, "\n", "") // the kernel refuses such a name
		membership := "4:memory:/a/sandlot-id/aaa\n1:name=systemd:/\n0::/sandlot-id/aaa/box" + beneath + "\n"
		for name, want := range map[string]bool{"aaa": true, "aa": false, "bbb": false} {
			if parent.Child(name).isIn(membership) != want {
				t.Errorf("%q is in %s: want %v", membership, name, want)
			}
		}
	})
}
