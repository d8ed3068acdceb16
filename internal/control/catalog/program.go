package catalog

import (
	"github.com/sandlot/sandlot/internal/control/box"
	"github.com/sandlot/sandlot/internal/control/op"
)

func programOps(boxes *box.Service) []*op.Op {
	serves := []string{"sandbox_exec", "sandbox_procs"}
	return []*op.Op{
		op.New(op.Spec{Name: "programs_list", Route: "GET " + onBox + "/programs", Risk: op.Read, Wakes: true, Serves: serves,
			Help: "List the running commands that attach started with direct, with their process ids and arguments."}, boxes.Programs),
		op.New(op.Spec{Name: "programs_send", Route: "POST " + onBox + "/programs/send", Risk: op.Destructive, Wakes: true, Serves: serves[:1],
			Help: "Give one of those input, a signal or a new terminal size, without joining it."}, boxes.Send),
	}
}
