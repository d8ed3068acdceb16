package catalog

import (
	"github.com/sandlot/sandlot/internal/control/box"
	"github.com/sandlot/sandlot/internal/control/op"
)

func commandOps(boxes *box.Service) []*op.Op {
	const procs = "sandbox_procs"
	return []*op.Op{
		op.New(op.Spec{Name: "exec", Tool: "sandbox_exec", Route: "POST " + onBox + "/exec", Risk: op.Destructive, Wakes: true,
			Help: "Run a command in a box, as root in /work. A non-zero exitCode is a result, not an error. " +
				"After waitSec it returns stillRunning and a bgId: wait on that with sandbox_procs."}, boxes.Exec),
		op.New(op.Spec{Name: "procs_list", Tool: procs, Action: "list", Route: "GET " + onBox + "/procs", Risk: op.Read, Wakes: true,
			Help: "List the commands that run, and the latest that ended."}, boxes.Procs),
		op.New(op.Spec{Name: "procs_wait", Tool: procs, Action: "wait", Route: "GET " + onBox + "/procs/{bgId}", Risk: op.Read, Wakes: true,
			Help: "Wait for a command to end, and get the end of its output."}, boxes.Wait),
		op.New(op.Spec{Name: "procs_stop", Tool: procs, Action: "stop", Route: "DELETE " + onBox + "/procs/{bgId}", Risk: op.Destructive, Wakes: true,
			Help: "End a command, with all that it started."}, boxes.Kill),
		op.Duplex(op.Spec{Name: "attach", Route: "GET " + onBox + "/attach", Risk: op.Destructive, Wakes: true, Serves: []string{"sandbox_exec"},
			Help: "Run a command, or join one, with its input, output, terminal and signals as frames."}, boxes.Attach),
		op.Duplex(op.Spec{Name: "connect", Route: "GET " + onBox + "/ports/{port}", Risk: op.Write, Wakes: true, Exact: true,
			Help: "Open a TCP connection to a port of the box's loopback, as data frames."}, boxes.Connect),
		op.Duplex(op.Spec{Name: "ports_watch", Route: "GET " + onBox + "/ports", Risk: op.Read, Wakes: true, Exact: true, Serves: []string{"sandbox_status"},
			Help: "Give the listening ports, and then again in a JSON frame after each change. The box may still freeze."}, boxes.WatchPorts),
	}
}
