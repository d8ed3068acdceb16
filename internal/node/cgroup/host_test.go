package cgroup

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func mountLine(root, point, kind, options string) string {
	return "30 24 0:26 " + root + " " + point + " rw,nosuid shared:4 - " + kind + " " + kind + " " + options + "\n"
}

var v2Mount = mountLine("/", "/sys/fs/cgroup", "cgroup2", "rw,nsdelegate")

var hosts = []struct {
	name, membership, mounts string
	want                     Group
}{
	{"a login shell on v2", "0::/user.slice/session-1.scope\n", mountLine("/", "/", "ext4", "rw") + v2Mount,
		Group{unified: "/sys/fs/cgroup/user.slice/session-1.scope"}},
	{"the root of a cgroup namespace", "0::/\n", v2Mount, Group{unified: "/sys/fs/cgroup"}},
	{"a hybrid host, with a different path in each hierarchy", "3:cpu,cpuacct:/a\n2:memory:/b/c\n0::/d\n",
		mountLine("/", "/c/unified", "cgroup2", "rw") + mountLine("/", "/c/cpu,cpuacct", "cgroup", "rw,cpu,cpuacct") +
			mountLine("/", "/c/memory", "cgroup", "rw,memory") + mountLine("/", "/c/pids", "cgroup", "rw,pids"),
		Group{unified: "/c/unified/d", "cpu": "/c/cpu,cpuacct/a", "cpuacct": "/c/cpu,cpuacct/a", "memory": "/c/memory/b/c"}},
	{"v1 alone", "2:memory:/\n", mountLine("/", "/c/memory", "cgroup", "rw,memory"), Group{"memory": "/c/memory"}},
	{"a container that has only its subtree mounted", "0::/docker/abc/job\n", mountLine("/docker/abc", "/c", "cgroup2", "rw"), Group{unified: "/c/job"}},
	{"another's subtree, mounted first", "0::/docker/abc\n", mountLine("/docker/ab", "/other", "cgroup2", "rw") + v2Mount,
		Group{unified: "/sys/fs/cgroup/docker/abc"}},
	{"a colon in a name", "0::/pod.slice:cri:abc\n", v2Mount, Group{unified: "/sys/fs/cgroup/pod.slice:cri:abc"}},
	{"escapes in mountinfo", `0::/machine\x2done.scope/job` + "\n", mountLine(`/machine\134x2done.scope`, `/my\040groups`, "cgroup2", "rw"),
		Group{unified: "/my groups/job"}},
	{"a process outside its cgroup namespace", "0::/../../other\n", v2Mount, Group{}},
	{"a mount from outside the cgroup namespace", "0::/\n", mountLine("/../..", "/sys/fs/cgroup", "cgroup2", "rw"), Group{}},
	{"cut lines", "0:\n", "30 24 0:26 / - cgroup2\n", Group{}},
}

// With a wrong folder, boxes would be made under another's cgroup, outside this process's limits.
func TestLocate(t *testing.T) {
	for _, host := range hosts {
		if got := locate(host.membership, host.mounts); !maps.Equal(got, host.want) {
			t.Errorf("%s: got %v, want %v", host.name, got, host.want)
		}
	}
}

func FuzzLocate(f *testing.F) {
	for _, host := range hosts {
		f.Add(host.membership, host.mounts)
	}
	f.Fuzz(func(t *testing.T, membership, mounts string) {
		for controller, dir := range locate(membership, mounts) {
			if !strings.Contains(membership, controller) || dir != filepath.Clean(dir) {
				t.Errorf("found %q for %q", dir, controller)
			}
		}
		for _, dir := range locate(membership, v2Mount) {
			if !strings.HasPrefix(dir+"/", "/sys/fs/cgroup/") {
				t.Errorf("%q is outside the only mount", dir)
			}
		}
	})
}

func TestCeilingIsTheTightestLimitAbove(t *testing.T) {
	top := t.TempDir()
	if err := os.MkdirAll(top+"/a/b", 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"memory.max": "900\n", "a/memory.max": "500\n", "a/b/memory.max": "max\n", "a/pids.max": "max\n"} {
		if err := os.WriteFile(filepath.Join(top, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if memory, pids := (Group{unified: top + "/a/b"}).Ceiling(); memory != 500 || pids != math.MaxInt64 {
		t.Errorf("got %d bytes and %d pids, want 500 and no limit", memory, pids)
	}
}
