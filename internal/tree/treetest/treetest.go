// Package treetest makes and describes file trees for tests. It uses package os alone, so it is
// an independent check on package tree.
package treetest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Write makes files from pairs of path and content. A path that ends in a slash is a folder, and
// content that starts with "-> " is a link's target.
func Write(t testing.TB, root string, pairs ...string) {
	t.Helper()
	for ; len(pairs) > 0; pairs = pairs[2:] {
		path := filepath.Join(root, pairs[0])
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(pairs[1], "-> "); isLink {
			Must(t, os.Symlink(target, path))
		} else if strings.HasSuffix(pairs[0], "/") {
			Must(t, os.MkdirAll(path, 0o755))
		} else {
			Must(t, os.WriteFile(path, []byte(pairs[1]), 0o644))
		}
	}
}

// Remove removes paths beneath root, with all they hold.
func Remove(t testing.TB, root string, paths ...string) {
	t.Helper()
	for _, path := range paths {
		Must(t, os.RemoveAll(filepath.Join(root, path)))
	}
}

// Read returns a file's content.
func Read(t testing.TB, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	Must(t, err)
	return string(content)
}

// Describe maps each path beneath root to its type, mode and content, without .git and .sbx.
func Describe(t testing.TB, root string) map[string]string {
	t.Helper()
	described := map[string]string{}
	Must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == root {
			return err
		}
		if info.Name() == ".git" || info.Name() == ".sbx" {
			if info.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		what := info.Mode().String()
		if info.Mode().IsRegular() {
			what += fmt.Sprintf(" %d %.8x", info.Size(), sha256.Sum256([]byte(Read(t, path))))
		} else if target, err := os.Readlink(path); err == nil {
			what += " -> " + target
		}
		described[filepath.ToSlash(path[len(root)+1:])] = what
		return nil
	}))
	return described
}

// Paths lists what Describe does, in order and separated by spaces.
func Paths(t testing.TB, root string) string {
	t.Helper()
	return strings.Join(slices.Sorted(maps.Keys(Describe(t, root))), " ")
}

// Equal fails the test unless the two trees are alike.
func Equal(t testing.TB, wantRoot, gotRoot string) {
	t.Helper()
	want, got := Describe(t, wantRoot), Describe(t, gotRoot)
	all := maps.Clone(want)
	maps.Copy(all, got)
	for path := range all {
		if want[path] != got[path] {
			t.Errorf("%q is %q, want %q", path, got[path], want[path])
		}
	}
	if t.Failed() {
		t.FailNow()
	}
}

// Run runs a program in dir and returns its output.
func Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Fatalf("this test needs %s: run `apt-get install git rsync btrfs-progs`", program)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return strings.TrimRight(string(output), "\n")
}

// Noise is n bytes that do not compress.
func Noise(seed byte, n int) string {
	content := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	return string(content)
}

// Few names, so that changes often meet; "a.b" and "a-" sort around "a/".
var names = []string{"a", "a.b", "a-", "-rf", "日本語 é", "x\ny", `q"\`, "\xff"}

// Mutate makes random changes beneath root: files, links and folders appear, change, take each
// other's places and go.
func Mutate(t testing.TB, random *rand.Rand, root string, changes int) {
	t.Helper()
	for range changes {
		path := root
		for depth := random.IntN(3); depth >= 0; depth-- {
			if info, err := os.Lstat(path); err != nil || !info.IsDir() {
				Must(t, os.RemoveAll(path))
				Must(t, os.Mkdir(path, 0o755))
			}
			path = filepath.Join(path, names[random.IntN(len(names))])
		}
		mutate(t, random, path)
	}
}

func mutate(t testing.TB, random *rand.Rand, path string) {
	info, err := os.Lstat(path)
	choice := random.IntN(10)
	switch {
	case choice < 2 && err == nil && info.Mode().IsRegular():
		Write(t, path, "", Noise(byte(random.Int()), int(info.Size())))
		Must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
		return
	case choice < 4 && err == nil && info.Mode().Type() != fs.ModeSymlink:
		Must(t, os.Chmod(path, []fs.FileMode{0o700, 0o755, 0o777, 0o555}[random.IntN(4)]))
		return
	}
	Must(t, os.RemoveAll(path))
	switch choice {
	case 4:
	case 5:
		Must(t, os.Symlink([]string{"a", "..", "../../nowhere"}[random.IntN(3)], path))
	case 6:
		Must(t, os.Mkdir(path, 0o755))
	default:
		Write(t, path, "", Noise(byte(random.Int()), []int{0, 1, 9, 9, 5000, 300_000}[random.IntN(6)]))
	}
}
