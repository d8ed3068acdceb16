//go:build unix

package treediff

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

func diffOf(t *testing.T, before, after string, maxChanges, maxPatchBytes int) api.Diff {
	t.Helper()
	diff, err := Diff(t.Context(), before, after, maxChanges, maxPatchBytes)
	treetest.Must(t, err)
	return diff
}

func TestDiffListsChangesAndSummarisesBulk(t *testing.T) {
	before, after := t.TempDir(), t.TempDir()
	treetest.Write(t, before, "same", "1", "edited", "1", "gone/file", "1", "binary", "\x001", ".git/HEAD", "1", ".git/old", "", ".sbx/log", "1")
	treetest.Write(t, after, "same", "1", "edited", "2", "empty/", "", "binary", "\x002", ".git/HEAD", "2", ".sbx/log", "2", "web/z.js", "")
	for i := range 50 {
		treetest.Write(t, after, fmt.Sprintf("web/node_modules/p%d/index.js", i), "js")
	}
	want := api.Diff{
		Changes: []api.Change{
			{Path: ".git/", Kind: api.Modified, Files: 2}, {Path: "binary", Kind: api.Modified}, {Path: "edited", Kind: api.Modified},
			{Path: "empty/", Kind: api.Added}, {Path: "gone/file", Kind: api.Deleted},
			{Path: "web/node_modules/", Kind: api.Added, Files: 50}, {Path: "web/z.js", Kind: api.Added},
		},
		Added: 52, Modified: 3, Deleted: 2,
	}
	got := diffOf(t, before, after, 10, 1<<20)
	if strings.Count(got.Patch, "diff --git") != 3 {
		t.Errorf("the patch should hold edited, gone/file and web/z.js:\n%s", got.Patch)
	}
	if got.Patch = ""; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if cut := diffOf(t, before, after, 2, 200); len(cut.Changes) != 2 || len(cut.Patch) > 200 || cut.Patch == "" || !cut.Truncated || cut.Added != 52 {
		t.Errorf("within limits, got %+v", cut)
	}
}

func TestPatchAppliesWithGit(t *testing.T) {
	before, after := t.TempDir(), t.TempDir()
	long := strings.Repeat("line\n", 20)
	treetest.Write(t, before, "edited", "top\n"+long+"+++ b\n", "no newline", "a", "deleted", "x\n", "deleted-empty", "", "mode", "m\n", "both", "1\n",
		"link", "-> a", "to-link", "f\n", "to-folder", "f\n", "to-file/inner", "i\n", "crlf", "a\r\nb\r\n", "emptied", "x\n")
	treetest.Write(t, after, "edited", long+"bottom\n", "no newline", "a\nb", "new-empty", "", "new empty", "", "mode", "m\n", "both", "2\n",
		"link", "-> b", "to-link", "-> edited", "to-folder/inner", "i\n", "to-file", "f\n", "crlf", "a\r\nc\r\n", "emptied", "", "日本語/\"q\"\n\\", "é\n")
	treetest.Run(t, after, "chmod", "755", "mode", "both")
	patch := t.TempDir()
	treetest.Write(t, patch, "patch", diffOf(t, before, after, 100, 1<<20).Patch)
	treetest.Run(t, before, "git", "apply", filepath.Join(patch, "patch"))
	treetest.Equal(t, after, before)
}

func TestHostileSnapshotsAreSafeToRead(t *testing.T) {
	before, after, outside := t.TempDir(), t.TempDir(), t.TempDir()
	treetest.Write(t, outside, "secret", "the host's own\n")
	treetest.Write(t, before, "folder/secret", "mine\n", "file", "mine\n", "pipe", "mine\n", "sparse", "")
	treetest.Write(t, after, "folder", "-> "+outside, "file", "-> "+outside+"/secret", "sparse", "")
	treetest.Must(t, syscall.Mkfifo(filepath.Join(after, "pipe"), 0o644))
	var stream bytes.Buffer
	treetest.Must(t, WriteRestore(t.Context(), &stream, before, after))
	if text := diffOf(t, before, after, 100, 1<<20).Patch + stream.String(); strings.Contains(text, "host's own") || !strings.Contains(text, "-mine") {
		t.Fatalf("got %q", text)
	}

	for _, dir := range []string{before, after} {
		treetest.Must(t, os.Truncate(filepath.Join(dir, "sparse"), 2<<40))
	}
	stream.Reset()
	if err := WriteRestore(t.Context(), &stream, before, after); !api.IsType(err, api.TooLarge) || stream.Len() > 0 {
		t.Fatalf("a sparse file of 2 TiB gave %v after %d bytes", err, stream.Len())
	}

	deep := t.TempDir()
	treetest.Write(t, deep, strings.Repeat("d/", 300)+"file", "")
	if !diffOf(t, before, deep, 100, 0).Truncated || !api.IsType(WriteRestore(t.Context(), &stream, before, deep), api.TooLarge) {
		t.Fatal("a tree past the depth limit must be reported")
	}
	treetest.Must(t, WriteRestore(t.Context(), &stream, deep, outside)) // but it can be rewound away
}
