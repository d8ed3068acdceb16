//go:build unix

package treeop

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/tree"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

func untar(root, path string, archive []byte) (applied api.TreeApplied, err error) {
	var out bytes.Buffer
	if err = Run(root, tree.OpUntar, path, bytes.NewReader(archive), &out); err == nil {
		err = json.Unmarshal(out.Bytes(), &applied)
	}
	return applied, err
}

func archiveOf(t testing.TB, headers ...tar.Header) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, header := range headers {
		treetest.Must(t, archive.WriteHeader(&header))
		_, err := io.WriteString(archive, treetest.Noise(1, int(header.Size)))
		treetest.Must(t, err)
	}
	treetest.Must(t, archive.Close())
	treetest.Must(t, zipped.Close())
	return out.Bytes()
}

func TestPitfall5ArchivesRoundTripWithTar(t *testing.T) {
	source, root, scratch := t.TempDir(), t.TempDir(), t.TempDir()
	treetest.Write(t, source, "-rf", "1", "日本語/é", "2", "empty/", "", "link", "-> -rf", "big", treetest.Noise(1, 1<<20), strings.Repeat("long", 50), "")
	treetest.Must(t, os.Link(filepath.Join(source, "-rf"), filepath.Join(source, "hard")))
	treetest.Run(t, source, "chmod", "750", "big", "empty")
	treetest.Run(t, source, "tar", "-czf", filepath.Join(scratch, "up.tgz"), ".")
	upload := []byte(treetest.Read(t, scratch, "up.tgz"))
	applied, err := untar(root, "/work", upload)
	if err != nil || applied.WrittenFiles != 6 {
		t.Fatalf("got %+v, %v", applied, err)
	}
	treetest.Equal(t, source, filepath.Join(root, "work"))

	var download, unsaved bytes.Buffer
	treetest.Must(t, Run(root, tree.OpUnsaved, "/work", nil, &unsaved))
	if unsaved.String() != "[]\n" {
		t.Errorf("uploaded files are not unsaved work, but got %s", &unsaved)
	}
	treetest.Must(t, Run(root, tree.OpTar, "/work", nil, &download))
	treetest.Write(t, scratch, "down.tgz", download.String())
	treetest.Run(t, scratch, "tar", "-xpzf", "down.tgz")
	treetest.Equal(t, source, filepath.Join(scratch, "work"))
	if _, err := os.Stat(filepath.Join(scratch, "work", ".sbx")); err == nil {
		t.Error(".sbx was in the download")
	}

	treetest.Write(t, root, "work/hard", "edited", "work/built", "stays")
	applied, err = untar(root, "/work", upload)
	if err != nil || applied.WrittenFiles != 1 || treetest.Read(t, root, applied.Overwritten[0].Copy)+treetest.Read(t, root, "work/built") != "editedstays" {
		t.Fatalf("a merge gave %+v, %v", applied, err)
	}
}

func TestPitfall8ArchiveCannotEscape(t *testing.T) {
	file := func(name string) tar.Header { return tar.Header{Name: name, Mode: 0o644, Size: 100_000} }
	whole := archiveOf(t, file("a"))
	for name, archive := range map[string][]byte{
		"dot dot":        archiveOf(t, file("a/../../escaped")),
		"absolute":       archiveOf(t, file("/work/escaped")),
		"through a link": archiveOf(t, tar.Header{Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}, file("up/escaped")),
		"hard link":      archiveOf(t, tar.Header{Name: "stolen", Typeflag: tar.TypeLink, Linkname: "../secret"}),
		"not gzip":       []byte("plain text, long enough for a header"),
		"cut short":      whole[:len(whole)/2],
	} {
		root := t.TempDir()
		treetest.Write(t, root, "work/secret", "s", "work/app/", "")
		if _, err := untar(root, "/work/app", archive); !api.IsType(err, api.Invalid) {
			t.Errorf("%s: got %v", name, err)
		}
		treetest.Remove(t, root, "work/app/up")
		if got := treetest.Paths(t, root); got != "work work/app work/secret" {
			t.Errorf("%s: left %s", name, got)
		}
	}

	root := t.TempDir()
	applied, err := untar(root, "/work", archiveOf(t, file(".sbx/env/x"), tar.Header{Name: "sda", Typeflag: tar.TypeBlock}, tar.Header{Name: "su", Mode: 0o4755}))
	if got := treetest.Describe(t, root); err != nil || len(applied.Skipped) != 2 || len(got) != 2 || !strings.HasPrefix(got["work/su"], "-rwxr-xr-x") {
		t.Fatalf("got %+v, %v, %v", applied, got, err)
	}
}

func TestRunRefusesBeforeItAnswers(t *testing.T) {
	root := t.TempDir()
	treetest.Write(t, root, "work/.sbx/", "")
	for _, c := range []struct {
		root, path string
		op         tree.Op
		class      api.ErrorType
	}{
		{"", "/work", tree.OpTar, api.Invalid},
		{root, "work", tree.OpTar, api.Invalid},
		{root, "/work/.sbx", tree.OpTar, api.Invalid},
		{root, "/work/nothing", tree.OpTar, api.NotFound},
		{root, "/work", "unknown", api.Unsupported},
		{root, "/work", tree.OpApply, api.Unsupported},
	} {
		var out bytes.Buffer
		in := strings.NewReader("not a tree stream")
		if err := Run(c.root, c.op, c.path, in, &out); !api.IsType(err, c.class) || out.Len() > 0 {
			t.Errorf("%+v: got %v, and wrote %d bytes", c, err, out.Len())
		}
	}
}

func FuzzUntar(f *testing.F) {
	zipped, err := gzip.NewReader(bytes.NewReader(archiveOf(f, tar.Header{Name: "d/f", Size: 3},
		tar.Header{Name: "l", Typeflag: tar.TypeSymlink, Linkname: ".."}, tar.Header{Name: "h", Typeflag: tar.TypeLink, Linkname: "d/f"})))
	treetest.Must(f, err)
	seed, err := io.ReadAll(zipped)
	treetest.Must(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, plain []byte) {
		var archive bytes.Buffer
		zipped, _ := gzip.NewWriterLevel(&archive, gzip.NoCompression)
		_, _ = zipped.Write(plain)
		treetest.Must(t, zipped.Close())
		root := t.TempDir()
		treetest.Write(t, root, "work/app/", "")
		_, _ = untar(root, "/work/app", archive.Bytes())
		treetest.Remove(t, root, "work/app")
		if got := treetest.Paths(t, root); got != "work" {
			t.Fatalf("left %s", got)
		}
	})
}
