package patch

import (
	"archive/tar"
	"compress/gzip"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/sandlot/sandlot/api"
)

func TestAFolderKeepsItsFilesNamesHoweverItIsNamed(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "repro")
	if err := os.CopyFS(folder, fstest.MapFS{".env": {}, "inner/bug.py": {}}); err != nil {
		t.Fatal(err)
	}
	want := []string{path.Join(api.UploadedFiles, "tests/.env"), path.Join(api.UploadedFiles, "tests/inner/bug.py")}
	for _, c := range []struct{ from, local string }{{".", "."}, {"inner", ".."}, {"..", "repro/"}, {"inner", folder}} {
		t.Chdir(filepath.Join(folder, c.from))
		request := api.VerifyRequest{Repo: "https://example.com/app.git", Files: []string{"tests=" + c.local}}
		_, archive, err := Gather(t.Context(), request, t.TempDir())
		if err != nil {
			t.Errorf("%s: %v", c.local, err)
		} else if got := namesIn(t, archive); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", c.local, got)
		}
	}
}

func namesIn(t *testing.T, archive string) (names []string) {
	t.Helper()
	file, err := os.Open(archive)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	entries := tar.NewReader(plain)
	for header, err := entries.Next(); err == nil; header, err = entries.Next() {
		names = append(names, header.Name)
	}
	return names
}
