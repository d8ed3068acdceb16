package catalog

import (
	"github.com/sandlot/sandlot/internal/control/box"
	"github.com/sandlot/sandlot/internal/control/op"
)

func lifecycleOps(boxes *box.Service) []*op.Op {
	return []*op.Op{
		op.New(op.Spec{Name: "start", Tool: "sandbox_start", Route: "POST /v1/boxes", Risk: op.Write, Wakes: true,
			Help: "Open an isolated Linux box for one task, ready at once. It has git, build tools, Python, Node, Go, Docker, Chromium and the internet. " +
				"For Postgres, run `sandlot-testdb up NAME` in it."}, boxes.Start),
		op.New(op.Spec{Name: "list", Tool: "sandbox_list", Route: "GET /v1/boxes", Risk: op.Read,
			Help: "List boxes, last used first."}, boxes.List),
		op.New(op.Spec{Name: "status", Tool: "sandbox_status", Route: "GET " + onBox, Risk: op.Read,
			Help: "Show a box's goal, URLs, last steps, what runs in it, and whether another conversation is still working there. Read it before you take over a box."}, boxes.Status),
		op.New(op.Spec{Name: "metrics", Route: "GET " + onBox + "/metrics", Risk: op.Read, Serves: []string{"sandbox_status"},
			Help: "Give a box's use of CPU, memory and disk over the last hour. It is sampled every 5 seconds from the first such call on."}, boxes.Metrics),
		op.New(op.Spec{Name: "stop", Tool: "sandbox_stop", Route: "DELETE " + onBox, Risk: op.Destructive, Wakes: true,
			Help: "End a box for good: its processes, disk and URLs. Pull or push what must be kept first; the result names what was lost."}, boxes.Stop),
	}
}
