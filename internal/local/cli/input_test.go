package cli

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/connectorproto"
	"github.com/sandlot/sandlot/internal/textfile/textfiletest"
)

func TestATokenFileIsReadHoweverItWasSaved(t *testing.T) {
	want := connectorproto.Token{Secret: [len(connectorproto.Token{}.Secret)]byte{1}}
	textfiletest.Each(t, "token", want.Text()+"\n", func(t *testing.T, path string) {
		for _, read := range []func(context.Context, string) (connectorproto.Token, error){connectorToken, deviceToken} {
			if got, err := read(t.Context(), path); err != nil || got != want {
				t.Errorf("got %v, %v", got, err)
			}
		}
	})
	if _, err := connectorToken(t.Context(), "/dev/zero"); err == nil || !strings.Contains(err.Error(), "/dev/zero is larger than 4 KB") {
		t.Errorf("an endless file gave %v", err)
	}
}

// Main catches Ctrl-C, so a read that ignored it would leave the person no way out of the command.
func TestAnInputThatNeverEndsGivesWayToCtrlC(t *testing.T) {
	silent, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	defer writer.Close()
	defer func(before *os.File) { os.Stdin = before }(os.Stdin)
	os.Stdin = silent
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if _, err := readSmall(ctx, "-", 1<<10); err == nil {
		t.Error("a config was read")
	}
	if _, err := readSecret(ctx, "TOKEN", false); err == nil {
		t.Error("a secret was read")
	}
}
