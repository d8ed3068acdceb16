package catalog

import (
	"github.com/sandlot/sandlot/internal/control/box"
	"github.com/sandlot/sandlot/internal/control/op"
)

func snapshotOps(boxes *box.Service) []*op.Op {
	spec := func(action, route string, risk op.Risk, wakes bool, help string) op.Spec {
		return op.Spec{Name: "snapshot_" + action, Tool: "sandbox_snapshot", Action: action, Route: route, Risk: risk, Wakes: wakes, Help: help}
	}
	return []*op.Op{
		op.New(spec("create", "POST "+onBox+"/snapshots", op.Write, true,
			"Save the whole filesystem. It outlives the box; start others from it with fromSnapshot."), boxes.CreateSnapshot),
		op.New(spec("list", "GET /v1/snapshots", op.Read, false, "List the account's snapshots; with id, that box's, and its saved steps."), boxes.ListSnapshots),
		op.New(spec("diff", "GET "+onBox+"/diff", op.Read, true,
			"Show what changed in /work since a snapshot or a step (default: the start), whatever changed it."), boxes.Diff),
		op.New(spec("rewind", "POST "+onBox+"/rewind", op.Destructive, true,
			"Put /work back as it was at a snapshot or a step. Processes keep running, and it can be undone."), boxes.Rewind),
		op.New(spec("fork", "POST "+onBox+"/fork", op.Write, true, "Make independent boxes with copies of this one's files."), boxes.Fork),
		op.New(spec("freeze", "POST "+onBox+"/freeze", op.Write, false, "Pause the box now. Any call or request wakes it."), boxes.Freeze),
		op.New(spec("delete", "DELETE /v1/snapshots/{snapshot}", op.Destructive, false, "Delete a snapshot."), boxes.DeleteSnapshot),
		op.New(op.Spec{Name: "checkpoint_create", Route: "POST " + onBox + "/checkpoint", Risk: op.Destructive, Wakes: true, Serves: []string{"sandbox_snapshot"},
			Help: "Save the box's files now as a key's checkpoint, in place of the one before. A keyed box's stop does so too."}, boxes.Checkpoint),
		op.New(op.Spec{Name: "checkpoint_delete", Route: "DELETE /v1/checkpoints", Risk: op.Destructive, Serves: []string{"sandbox_snapshot"},
			Help: "Forget a key: its checkpoint is deleted, and its live box goes on without a key."}, boxes.ForgetKey),
	}
}
