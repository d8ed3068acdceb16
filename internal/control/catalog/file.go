package catalog

import (
	"github.com/sandlot/sandlot/internal/control/box"
	"github.com/sandlot/sandlot/internal/control/op"
)

func fileOps(boxes *box.Service) []*op.Op {
	file := func(action, method string, risk op.Risk, help string) op.Spec {
		return op.Spec{Name: "files_" + action, Tool: "sandbox_files", Action: action, Route: method + " " + onBox + "/files/" + action, Risk: risk, Wakes: true, Help: help}
	}
	return []*op.Op{
		op.New(file("read", "GET", op.Read, "Read a file, about 10 KB at a time."), boxes.ReadFile),
		op.New(file("write", "POST", op.Destructive, "Make or replace a file, and its folders."), boxes.WriteFile),
		op.New(file("edit", "POST", op.Destructive, "Replace exact text."), boxes.EditFile),
		op.New(file("list", "GET", op.Read, "List a folder."), boxes.ListFiles),
		op.New(file("search", "GET", op.Read, "Find the matching lines of a file, or of all text files under a folder."), boxes.SearchFiles),
		op.New(file("move", "POST", op.Destructive, "Rename a file or a folder."), boxes.MoveFile),
		op.New(file("delete", "POST", op.Destructive, "Remove a file, or a folder with all in it."), boxes.DeleteFile),
	}
}

func userFileOps(boxes *box.Service) []*op.Op {
	spec := func(name, route string, risk op.Risk, help string) op.Spec {
		return op.Spec{Name: name, Route: route, Risk: risk, Wakes: true, Serves: []string{"sandbox_files"}, Help: help}
	}
	return []*op.Op{
		op.New(spec("files_stat", "GET "+onBox+"/files/stat", op.Read, "Describe a path: its type, mode, owner, attributes, and where a link leads."), boxes.Stat),
		op.New(spec("files_walk", "GET "+onBox+"/files/walk", op.Read, "Describe all in a folder, to a depth; at most 100,000 entries."), boxes.Walk),
		op.New(spec("files_mkdir", "POST "+onBox+"/files/mkdir", op.Write, "Make a folder and its parents. One that exists is a conflict."), boxes.Mkdir),
		op.WithBody(spec("files_put", "PUT "+onBox+"/files/put", op.Destructive,
			"Write the body into a file, which a user then owns. Unlike upload it writes in place, so a cut body leaves the file cut."), boxes.Put),
		op.Duplex(spec("watch", "GET "+onBox+"/watch", op.Read, "Stream the changes in a folder, each as a JSON frame."), boxes.Watch),
	}
}
