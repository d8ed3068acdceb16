package e2e

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
)

// step runs a command, and gives its step's number once its snapshot has been taken.
func (b *box) step(cmd string) int {
	b.t.Helper()
	result := b.exec(cmd, api.ExecRequest{})
	equal(b.t, *result.ExitCode, 0)
	b.diff(api.Moment{}) // it waits for the snapshot, however slow the host
	return result.Step
}

func (b *box) diff(since api.Moment) *api.DiffResult {
	b.t.Helper()
	since.BoxRef = b.BoxRef
	return get(b.server.Diff(b.t.Context(), api.DiffRequest{Moment: since}))(b.t)
}

func (b *box) rewind(to api.Moment) *api.RewindResult {
	b.t.Helper()
	to.BoxRef = b.BoxRef
	return get(b.server.Rewind(b.t.Context(), to))(b.t)
}

func (b *box) savedSteps() []int {
	b.t.Helper()
	return get(b.server.ListSnapshots(b.t.Context(), api.ListSnapshotsRequest{ID: b.ID}))(b.t).Steps
}

func changes(diff *api.DiffResult) string {
	var all []string
	for _, change := range diff.Changes {
		all = append(all, string(change.Kind)+" "+change.Path)
	}
	return strings.Join(all, ", ")
}

func TestANamedSnapshotHoldsTheWholeFilesystemAndOutlivesItsBox(t *testing.T) {
	s, ctx := shared(t), t.Context()
	b := newBox(t, s, api.StartRequest{})
	b.sh("echo work >file; echo system >/etc/mine; rm /usr/bin/jq; echo private >.sbx/env/x; seq 50000")
	request := api.CreateSnapshotRequest{BoxRef: b.BoxRef, Name: "base / 名"}
	saved := get(s.CreateSnapshot(ctx, request))(t)
	refused(t, errOf(s.CreateSnapshot(ctx, request)), api.Conflict, "another name")
	b.sh("echo later >file")
	equal(t, changes(b.diff(api.Moment{Snapshot: saved.Snapshot})), "modified file")
	b.stop()

	lazy := newBox(t, s, api.StartRequest{FromSnapshot: saved.Snapshot, Lazy: true})
	remove := func() error { return errOf(s.DeleteSnapshot(ctx, api.SnapshotRef{Snapshot: request.Name})) }
	refused(t, remove(), api.Conflict, "yet to start")
	copied := newBox(t, s, api.StartRequest{FromSnapshot: request.Name})
	lazy.sh("true")
	must(t, remove())
	for _, b := range []*box{copied, lazy} {
		equal(t, b.sh("cat file /etc/mine; ls .sbx/env; ls .sbx/logs /usr/bin/jq 2>/dev/null; true"), "work\nsystem")
		equal(t, changes(b.diff(api.Moment{})), "")
	}
	refused(t, errOf(s.Start(ctx, api.StartRequest{Goal: "gone", FromSnapshot: request.Name})), api.NotFound, "snapshot list")
}

func TestEachStepThatChangesWorkCanBeComparedAndRewound(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	made := b.step("mkdir src; echo one >src/a; echo keep >b; chmod 755 b; ln -s b link")
	looked := b.step("cat src/a; touch /tmp/elsewhere")
	broke := b.step("echo two >src/a; rm b link; mkdir junk; touch junk/x")
	equal(t, fmt.Sprint(b.savedSteps()), fmt.Sprint([]int{made, broke}))

	diff := b.diff(api.Moment{Step: looked})
	equal(t, changes(diff), "deleted b, added junk/x, deleted link, modified src/a")
	contains(t, diff.Patch, "--- a/src/a", "-one\n+two\n")

	// A process that stands in the folder must see the restored files.
	watcher := b.exec("cd src; until grep -q one a; do sleep 0.02; done; echo saw it", api.ExecRequest{Background: true})
	const state = "cat src/a; find . -mindepth 1 ! -path './.sbx*' -printf '%P %m\\n' | sort | xargs"
	rewound := b.rewind(api.Moment{Step: made})
	equal(t, b.sh(state), "one\nb 755 link 777 src 755 src/a 644")
	equal(t, b.wait(watcher.BgID).LogTail, "saw it\n")

	b.rewind(api.Moment{Snapshot: rewound.Undo})
	equal(t, b.sh(state), "two\njunk 755 junk/x 644 src 755 src/a 644")
	b.rewind(api.Moment{Step: 1})
	equal(t, b.sh("ls -A"), ".sbx")
	refused(t, errOf(b.server.Rewind(t.Context(), api.Moment{BoxRef: b.BoxRef, Step: 999})), api.NotFound, "status")
	refused(t, errOf(b.server.Rewind(t.Context(), api.Moment{BoxRef: b.BoxRef})), api.Invalid, "snapshot or the step")
}

func TestAStepThatEndsAfterLaterOnesIsNotLostByARewind(t *testing.T) {
	s := shared(t)
	b := newBox(t, s, api.StartRequest{})
	slow := get(s.Attach(t.Context(), api.AttachRequest{BoxRef: b.BoxRef, Start: &api.Command{Cmd: "read; touch slow"}}))(t)
	defer slow.Close()
	quick := b.step("touch quick")
	must(t, slow.CloseInput())
	get(slow.Wait(io.Discard, io.Discard))(t)
	unchanged := b.step("true")
	equal(t, changes(b.diff(api.Moment{Step: quick})), "added slow")
	equal(t, changes(b.diff(api.Moment{Step: unchanged})), "")
}

func TestAWorkspaceBoxsCheckpointCannotEmptyTheWorkspace(t *testing.T) {
	s, request := shared(t), api.StartRequest{Key: t.Name(), Workspace: t.Name()}
	first := newBox(t, s, request)
	first.sh("touch precious")
	first.stop()
	checkpoint := get(s.ListSnapshots(t.Context(), api.ListSnapshotsRequest{ID: first.ID}))(t).Snapshots[0].ID
	second := newBox(t, s, request)
	refused(t, errOf(s.Rewind(t.Context(), api.Moment{BoxRef: second.BoxRef, Snapshot: checkpoint})), api.Invalid, "holds no /work")
	equal(t, second.sh("ls"), "precious")
}

// However the steps and their snapshots overlap, a step's state is right or is said to be shared.
func TestStepsBackToBackKeepABoundedAndTruthfulHistory(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	const last = 71
	for step := 2; step <= last; step++ {
		equal(t, b.exec(fmt.Sprintf("echo %d >counter", step), api.ExecRequest{}).Step, step)
	}
	b.diff(api.Moment{})
	saved := b.savedSteps()
	if len(saved) > 50 || saved[len(saved)-1] != last {
		t.Fatalf("the saved steps are %v", saved)
	}
	for step := 2; step < last; step++ {
		diff, err := b.server.Diff(t.Context(), api.DiffRequest{Moment: api.Moment{BoxRef: b.BoxRef, Step: step}})
		switch {
		case err != nil && step < saved[0]:
			refused(t, err, api.Gone, "last 50")
		case err != nil:
			t.Errorf("step %d: %v", step, err)
		case len(diff.Warnings) > 0:
			contains(t, diff.Warnings[0], "share one snapshot")
		default:
			contains(t, diff.Patch, fmt.Sprintf("-%d\n", step))
		}
	}
	equal(t, changes(b.diff(api.Moment{})), "added counter")
}

func TestForksAreIndependent(t *testing.T) {
	s := shared(t)
	b := newBox(t, s, api.StartRequest{Env: map[string]string{"KEPT": "yes"}, Workspace: t.Name(), Key: t.Name()})
	b.sh("echo parent >file; echo tool >/opt/tool; sleep 600 >/dev/null 2>&1 &")
	forks := get(s.Fork(t.Context(), api.ForkRequest{BoxRef: b.BoxRef, Count: 4}))(t).Boxes
	equal(t, len(forks), 4)
	b.sh("echo moved on >file")
	var boxes []*box
	for _, fork := range forks {
		child := boxWithID(t, s, fork.ID)
		equal(t, child.sh("cat file /opt/tool; echo $KEPT $SANDLOT_WEB_URL; pgrep sleep; echo $SANDLOT_BOX_ID >file"), "parent\ntool\nyes "+fork.WebURL)
		boxes = append(boxes, child)
	}
	b.stop()
	for _, child := range boxes {
		equal(t, child.sh("cat file"), child.ID)
		equal(t, changes(child.diff(api.Moment{})), "modified file")
	}
	refused(t, errOf(s.Fork(t.Context(), api.ForkRequest{BoxRef: boxes[0].BoxRef, Count: 101})), api.Invalid, "at most 100")
}
