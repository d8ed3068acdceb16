//go:build unix

package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
)

// As root, `-o /dev/null` or `-o /dev/stdout` would otherwise replace those for the whole computer.
func TestADownloadReplacesNoPipeOrLink(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(syscall.Mkfifo("pipe", 0o600), os.WriteFile("file", nil, 0o600), os.Symlink("file", "link")); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	for output, kind := range map[string]fs.FileMode{"pipe": fs.ModeNamedPipe, "link": fs.ModeSymlink} {
		err := new(app).save(&api.Content{Name: "notes", Body: io.NopCloser(strings.NewReader("text"))}, output)
		if info, statErr := os.Lstat(output); err != nil || statErr != nil || info.Mode().Type() != kind {
			t.Fatalf("the %s was not kept: %v", output, errors.Join(err, statErr))
		}
	}
	piped, _ := io.ReadAll(io.LimitReader(pipe, 4))
	if linked, _ := os.ReadFile("file"); string(piped) != "text" || string(linked) != "text" {
		t.Errorf("the pipe got %q, and the link's file %q", piped, linked)
	}
}
