package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
)

func TestAWorkspaceIsSharedLiveAndOutlivesItsBoxes(t *testing.T) {
	s, ctx := shared(t), t.Context()
	ref := api.WorkspaceRef{Workspace: "user/7: ../助手"}
	at := func(path string) api.WorkspacePath { return api.WorkspacePath{WorkspaceRef: ref, Path: path} }
	first, second := newBox(t, s, api.StartRequest{Workspace: ref.Workspace}), newBox(t, s, api.StartRequest{Workspace: ref.Workspace})
	before := first.step("mkdir docs; echo one >docs/a; touch .sbx/own")
	equal(t, second.sh("cat docs/a; echo two >>docs/a; stat -c %U docs/a; test ! -e .sbx/own"), "one\nroot")
	equal(t, first.read("docs/a"), "one\ntwo\n")
	refused(t, errOf(s.Rewind(ctx, api.Moment{BoxRef: first.BoxRef, Step: before})), api.Conflict, "another box shares")
	refused(t, errOf(s.DeleteWorkspace(ctx, ref)), api.Conflict, "stop its boxes")
	equal(t, len(second.stop().UnsavedWork), 0)
	first.rewind(api.Moment{Step: before})

	hostFile := filepath.Join(t.TempDir(), "host-only")
	must(t, os.WriteFile(hostFile, []byte("the host's"), 0o644))
	first.sh("ln -s " + filepath.Dir(hostFile) + " out; mkfifo pipe")
	first.stop()

	listing := get(s.BrowseWorkspace(ctx, api.BrowseRequest{WorkspacePath: at("")}))(t)
	equal(t, fmt.Sprint(listing.Total, listing.Entries[0].Name, listing.Entries[1].Type), fmt.Sprint(3, "docs", "symlink"))
	file := get(s.DownloadFromWorkspace(ctx, at("docs/a")))(t)
	defer file.Body.Close()
	equal(t, file.Name+" "+string(get(io.ReadAll(file.Body))(t)), "a one\n")
	export := get(s.DownloadFromWorkspace(ctx, at("")))(t)
	defer export.Body.Close()
	list := exec.Command("tar", "tz")
	list.Stdin = export.Body
	equal(t, string(get(list.Output())(t)), "work/\nwork/docs/\nwork/docs/a\nwork/out\n")

	for _, escape := range []string{"out/host-only", "../../../../../../.." + hostFile} {
		refused(t, errOf(s.DownloadFromWorkspace(ctx, at(escape))), api.NotFound, "links are not followed")
		refused(t, errOf(s.RemoveFromWorkspace(ctx, at(escape))), api.NotFound)
	}
	refused(t, errOf(s.BrowseWorkspace(ctx, api.BrowseRequest{WorkspacePath: at("out")})), api.NotFound)
	refused(t, errOf(s.DownloadFromWorkspace(ctx, at("pipe"))), api.Invalid, "special file")
	get(s.RemoveFromWorkspace(ctx, at("out")))(t)
	get(os.Stat(hostFile))(t)

	later := newBox(t, s, api.StartRequest{Workspace: ref.Workspace})
	equal(t, later.sh("ls | xargs"), "docs pipe")
	later.stop()
	get(s.DeleteWorkspace(ctx, ref))(t)
	refused(t, errOf(s.BrowseWorkspace(ctx, api.BrowseRequest{WorkspacePath: at("")})), api.NotFound, "workspace ls")
}

func TestAFullWorkspaceCanBeCleaned(t *testing.T) {
	s, ctx := shared(t), t.Context()
	ref := api.WorkspaceRef{Workspace: t.Name()}
	equal(t, get(s.SetWorkspaceQuota(ctx, api.WorkspaceQuota{WorkspaceRef: ref, QuotaMB: 32}))(t).QuotaMB, 32)
	const fill = "head -c 64M /dev/urandom >big; for i in $(seq 300); do seq 5000 >small$i; done 2>/dev/null; true"
	hasRoom := func(b *box) func() bool {
		return func() bool {
			return *b.exec("head -c 20M /dev/urandom >again && rm again", api.ExecRequest{}).ExitCode == 0
		}
	}

	b := newBox(t, s, api.StartRequest{Workspace: ref.Workspace})
	contains(t, b.exec(fill, api.ExecRequest{}).Stderr, "quota exceeded")
	b.stop()
	b = newBox(t, s, api.StartRequest{Workspace: ref.Workspace})
	b.sh("rm -f big small*")
	eventually(t, "there is room after rm in a new box", hasRoom(b))

	eventually(t, "it is full again", func() bool {
		return strings.Contains(b.exec(fill, api.ExecRequest{}).Stderr, "quota") && b.sh("du -m big | cut -f1") > "20"
	})
	b.stop()
	get(s.RemoveFromWorkspace(ctx, api.WorkspacePath{WorkspaceRef: ref, Path: "big"}))(t)
	eventually(t, "there is room after a delete with no box", hasRoom(newBox(t, s, api.StartRequest{Workspace: ref.Workspace})))
}
