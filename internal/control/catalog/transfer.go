package catalog

import (
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/box"
	"github.com/sandlot/sandlot/internal/control/op"
	"github.com/sandlot/sandlot/internal/tree"
)

func transferOps(boxes *box.Service) []*op.Op {
	ops := []*op.Op{
		op.Local[api.SyncRequest, api.SyncResult](op.Spec{Name: "sync", Tool: "sandbox_sync", Risk: op.Write, Wakes: true,
			Help: "Mirror a local folder in a box, without what git ignores. Repeat it after each edit: it sends only changes, " +
				"deletions too, and leaves what the box built alone."},
			"run git clone in the box, write files with sandbox_files, or POST a tar.gz to /v1/boxes/{id}/sync?dest="),
		op.New(op.Spec{Name: "get", Tool: "sandbox_get", Route: "POST " + onBox + "/links", Risk: op.Read, Wakes: true,
			Help: "Get a one-hour download link to a file or a folder (as tar.gz) under /work, /tmp or /dev/shm. A small image is also shown to you."}, boxes.Get),
		op.Local[api.PullRequest, api.PullResult](op.Spec{Name: "pull", Tool: "sandbox_pull", Risk: op.Write, Wakes: true,
			Help: "Copy a file or a folder from a box to this computer."},
			"download the link that sandbox_get gives"),
		op.New(op.Spec{Name: "download", Route: "GET " + onBox + "/file", Risk: op.Read, Wakes: true, Serves: []string{"sandbox_get", "sandbox_pull", "sandbox_files"},
			Help: "Stream a file of any size, or a folder as a tar.gz."}, boxes.Fetch),
		op.WithBody(op.Spec{Name: "upload", Route: "PUT " + onBox + "/file", Risk: op.Destructive, Wakes: true, Serves: []string{"sandbox_files", "sandbox_sync"},
			Help: "Replace a file with the body, of any size. A cut upload changes nothing."}, boxes.Upload),
		op.WithBody(op.Spec{Name: "untar", Route: "POST " + onBox + "/sync", Risk: op.Destructive, Wakes: true, Serves: []string{"sandbox_sync"},
			Help: "Merge the body, a tar.gz, into a folder."}, boxes.Untar),
	}
	for _, call := range tree.Ops {
		spec := op.Spec{Name: "tree_" + string(call), Route: "POST " + onBox + "/tree/" + string(call), Risk: op.Read, Wakes: true,
			Serves: []string{"sandbox_sync", "sandbox_pull"}, Help: "One exchange of sync or pull, in the CLI's own format."}
		switch {
		case slices.Contains([]tree.Op{tree.OpUntar, tree.OpTar, tree.OpUnsaved, tree.OpRestore}, call): // other operations make these
		case call.Writes():
			spec.Risk, spec.Serves = op.Destructive, []string{"sandbox_sync"}
			ops = append(ops, op.WithBody(spec, boxes.WriteTree(call)))
		default:
			if call == tree.OpPulled { // it changes what stop calls unsaved
				spec.Risk = op.Write
			}
			ops = append(ops, op.WithBody(spec, boxes.ReadTree(call)))
		}
	}
	return ops
}
