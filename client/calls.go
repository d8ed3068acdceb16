package client

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/sandlot/sandlot/api"
)

// Start opens a box. A start that gets no answer can be repeated with the same RequestID.
func (c *Client) Start(ctx context.Context, r api.StartRequest) (*api.StartResult, error) {
	return call[api.StartResult](ctx, c, http.MethodPost, "/v1/boxes", r)
}

// List gives one page of boxes, last used first.
func (c *Client) List(ctx context.Context, r api.ListRequest) (*api.ListResult, error) {
	return call[api.ListResult](ctx, c, http.MethodGet, "/v1/boxes", r)
}

// Status tells what was done in a box, without waking it.
func (c *Client) Status(ctx context.Context, r api.BoxRef) (*api.Status, error) {
	return call[api.Status](ctx, c, http.MethodGet, boxPath(r.ID, ""), r)
}

// Stop ends a box for good. It is repeatable.
func (c *Client) Stop(ctx context.Context, r api.StopRequest) (*api.StopResult, error) {
	return call[api.StopResult](ctx, c, http.MethodDelete, boxPath(r.ID, ""), r)
}

// Exec runs a command and waits for it. A non-zero exit is a result, not an error.
func (c *Client) Exec(ctx context.Context, r api.ExecRequest) (*api.ExecResult, error) {
	return call[api.ExecResult](ctx, c, http.MethodPost, boxPath(r.ID, "/exec"), r)
}

// Procs lists a box's background commands.
func (c *Client) Procs(ctx context.Context, r api.BoxRef) (*api.ProcsResult, error) {
	return call[api.ProcsResult](ctx, c, http.MethodGet, boxPath(r.ID, "/procs"), r)
}

// Wait waits for a command to end.
func (c *Client) Wait(ctx context.Context, r api.WaitRequest) (*api.ProcResult, error) {
	return call[api.ProcResult](ctx, c, http.MethodGet, boxPath(r.ID, "/procs/"+segment(r.BgID)), r)
}

// Kill ends a command and all that it started.
func (c *Client) Kill(ctx context.Context, r api.ProcRef) (*api.ProcResult, error) {
	return call[api.ProcResult](ctx, c, http.MethodDelete, boxPath(r.ID, "/procs/"+segment(r.BgID)), r)
}

// ReadFile gives a part of a file.
func (c *Client) ReadFile(ctx context.Context, r api.ReadRequest) (*api.ReadResult, error) {
	return call[api.ReadResult](ctx, c, http.MethodGet, boxPath(r.ID, "/files/read"), r)
}

// WriteFile replaces a file.
func (c *Client) WriteFile(ctx context.Context, r api.WriteRequest) (*api.FileChanged, error) {
	return call[api.FileChanged](ctx, c, http.MethodPost, boxPath(r.ID, "/files/write"), r)
}

// EditFile replaces text in a file.
func (c *Client) EditFile(ctx context.Context, r api.EditRequest) (*api.FileChanged, error) {
	return call[api.FileChanged](ctx, c, http.MethodPost, boxPath(r.ID, "/files/edit"), r)
}

// ListFiles gives one page of a folder.
func (c *Client) ListFiles(ctx context.Context, r api.ListFilesRequest) (*api.Listing, error) {
	return call[api.Listing](ctx, c, http.MethodGet, boxPath(r.ID, "/files/list"), r)
}

// SearchFiles gives one page of matching lines.
func (c *Client) SearchFiles(ctx context.Context, r api.SearchRequest) (*api.Matches, error) {
	return call[api.Matches](ctx, c, http.MethodGet, boxPath(r.ID, "/files/search"), r)
}

// MoveFile renames a file or a folder.
func (c *Client) MoveFile(ctx context.Context, r api.MoveRequest) (*api.FileChanged, error) {
	return call[api.FileChanged](ctx, c, http.MethodPost, boxPath(r.ID, "/files/move"), r)
}

// DeleteFile removes a file or a folder.
func (c *Client) DeleteFile(ctx context.Context, r api.PathRef) (*api.FileChanged, error) {
	return call[api.FileChanged](ctx, c, http.MethodPost, boxPath(r.ID, "/files/delete"), r)
}

// Get makes a download link that needs no key.
func (c *Client) Get(ctx context.Context, r api.PathRef) (*api.GetResult, error) {
	return call[api.GetResult](ctx, c, http.MethodPost, boxPath(r.ID, "/links"), r)
}

// CreateSnapshot saves a box's whole filesystem.
func (c *Client) CreateSnapshot(ctx context.Context, r api.CreateSnapshotRequest) (*api.SnapshotResult, error) {
	return call[api.SnapshotResult](ctx, c, http.MethodPost, boxPath(r.ID, "/snapshots"), r)
}

// ListSnapshots gives one page of snapshots, newest first.
func (c *Client) ListSnapshots(ctx context.Context, r api.ListSnapshotsRequest) (*api.Snapshots, error) {
	return call[api.Snapshots](ctx, c, http.MethodGet, "/v1/snapshots", r)
}

// DeleteSnapshot deletes a snapshot.
func (c *Client) DeleteSnapshot(ctx context.Context, r api.SnapshotRef) (*api.Done, error) {
	return call[api.Done](ctx, c, http.MethodDelete, "/v1/snapshots/"+segment(r.Snapshot), r)
}

// Diff shows what changed in /work since a snapshot or a step.
func (c *Client) Diff(ctx context.Context, r api.DiffRequest) (*api.DiffResult, error) {
	return call[api.DiffResult](ctx, c, http.MethodGet, boxPath(r.ID, "/diff"), r)
}

// Rewind puts /work back as it was at a snapshot or a step.
func (c *Client) Rewind(ctx context.Context, r api.Moment) (*api.RewindResult, error) {
	return call[api.RewindResult](ctx, c, http.MethodPost, boxPath(r.ID, "/rewind"), r)
}

// Fork makes new boxes with copies of a box's files.
func (c *Client) Fork(ctx context.Context, r api.ForkRequest) (*api.ForkResult, error) {
	return call[api.ForkResult](ctx, c, http.MethodPost, boxPath(r.ID, "/fork"), r)
}

// Freeze pauses a box until its next use.
func (c *Client) Freeze(ctx context.Context, r api.BoxRef) (*api.FreezeResult, error) {
	return call[api.FreezeResult](ctx, c, http.MethodPost, boxPath(r.ID, "/freeze"), r)
}

// ListWorkspaces gives one page of workspaces.
func (c *Client) ListWorkspaces(ctx context.Context, r api.ListWorkspacesRequest) (*api.Workspaces, error) {
	return call[api.Workspaces](ctx, c, http.MethodGet, "/v1/workspaces", r)
}

// SetWorkspaceQuota makes a workspace, or changes its quota.
func (c *Client) SetWorkspaceQuota(ctx context.Context, r api.WorkspaceQuota) (*api.Workspace, error) {
	return call[api.Workspace](ctx, c, http.MethodPut, workspacePath(r.Workspace, ""), r)
}

// BrowseWorkspace gives one page of a workspace's folder.
func (c *Client) BrowseWorkspace(ctx context.Context, r api.BrowseRequest) (*api.Listing, error) {
	return call[api.Listing](ctx, c, http.MethodGet, workspacePath(r.Workspace, "/files"), r)
}

// RemoveFromWorkspace deletes a file or a folder of a workspace.
func (c *Client) RemoveFromWorkspace(ctx context.Context, r api.WorkspacePath) (*api.Done, error) {
	return call[api.Done](ctx, c, http.MethodDelete, workspacePath(r.Workspace, "/file"), r)
}

// DeleteWorkspace deletes a workspace that no box uses.
func (c *Client) DeleteWorkspace(ctx context.Context, r api.WorkspaceRef) (*api.Done, error) {
	return call[api.Done](ctx, c, http.MethodDelete, workspacePath(r.Workspace, ""), r)
}

// CreateKey makes an API key.
func (c *Client) CreateKey(ctx context.Context, r api.KeyRequest) (*api.Key, error) {
	return call[api.Key](ctx, c, http.MethodPost, "/v1/keys", r)
}

func workspacePath(key, rest string) string { return "/v1/workspaces/" + segment(key) + rest }

// Heartbeat says that c.Conversation is still open.
func (c *Client) Heartbeat(ctx context.Context) error { return c.report(ctx, "/heartbeat") }

// Leave says that c.Conversation has ended.
func (c *Client) Leave(ctx context.Context) error { return c.report(ctx, "/leave") }

func (c *Client) report(ctx context.Context, what string) error {
	_, err := call[api.Done](ctx, c, http.MethodPost, "/v1/conversations/"+segment(c.Conversation)+what, nil)
	return err
}

// Tools lists the server's tools.
func (c *Client) Tools(ctx context.Context) (*api.Tools, error) {
	return call[api.Tools](ctx, c, http.MethodGet, "/v1/tools", nil)
}

// CallTool calls any tool that runs on the server. Its Result is a json.RawMessage.
func (c *Client) CallTool(ctx context.Context, name string, arguments any) (*api.ToolResult, error) {
	answer, err := call[struct {
		Result json.RawMessage `json:"result"`
		Images []api.Image     `json:"images"`
	}](ctx, c, http.MethodPost, "/v1/tools/"+segment(name), arguments)
	if err != nil {
		return nil, err
	}
	return &api.ToolResult{Result: answer.Result, Images: answer.Images}, nil
}
