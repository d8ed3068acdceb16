package catalog

import (
	"github.com/sandlot/sandlot/internal/control/op"
	"github.com/sandlot/sandlot/internal/control/workspace"
)

func workspaceOps(s workspace.Service) []*op.Op {
	const one = "/v1/workspaces/{workspace}"
	spec := func(name, route string, risk op.Risk, help string) op.Spec {
		return op.Spec{Name: "workspace_" + name, Route: route, Risk: risk, Help: help}
	}
	return []*op.Op{
		op.New(spec("list", "GET /v1/workspaces", op.Read, "List workspaces, with their use and quota."), s.List),
		op.New(spec("create", "POST /v1/workspaces", op.Write, "Make an empty workspace, whose key must be new."), s.Create),
		op.New(spec("get", "GET "+one, op.Read, "Describe a workspace."), s.Get),
		op.New(spec("walk", "GET "+one+"/walk", op.Read, "Describe a path of a workspace and what is beneath it, with owners."), s.Walk),
		op.New(spec("own", "PATCH "+one+"/entry", op.Write, "Change the owner or the permissions of a file or a folder of a workspace."), s.Own),
		op.New(spec("quota", "PUT "+one, op.Write, "Make a workspace, or change its quota."), s.SetQuota),
		op.New(spec("browse", "GET "+one+"/files", op.Read, "List a folder of a workspace."), s.Browse),
		op.New(spec("download", "GET "+one+"/file", op.Read, "Stream a file of a workspace, or a folder as a tar.gz."), s.Download),
		op.New(spec("export", "GET "+one+"/export", op.Read, "Stream a whole workspace as a tar.gz."), s.Export),
		op.New(spec("stat", "GET "+one+"/entry", op.Read, "Describe a file or a folder of a workspace."), s.Stat),
		op.WithBody(spec("upload", "PUT "+one+"/file", op.Destructive, "Replace a file of a workspace with the body. A cut upload changes no file."), s.Upload),
		op.New(spec("mkdir", "POST "+one+"/folders", op.Write, "Make a folder in a workspace, and those that lead to it."), s.MakeFolder),
		op.New(spec("move", "POST "+one+"/move", op.Destructive, "Rename a file or a folder of a workspace."), s.Move),
		op.New(spec("remove", "DELETE "+one+"/file", op.Destructive, "Delete a file or a folder of a workspace, even a full one."), s.Remove),
		op.New(spec("delete", "DELETE "+one, op.Destructive, "Delete a workspace that no box uses."), s.Delete),
	}
}
