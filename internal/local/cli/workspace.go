package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/local/transfer"
)

func workspacePath(args []string) api.WorkspacePath {
	return api.WorkspacePath{WorkspaceRef: api.WorkspaceRef{Workspace: args[0]}, Path: argument(args, 1, "")}
}

func (a *app) workspace() *cobra.Command {
	cmd := parent("workspace", "Work with /work folders that outlive boxes, with no box running")
	command := func(use, short string, least, most int, do func(context.Context, *client.Client, []string) error) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: Needs(least, most), RunE: a.withClient(do)}
		cmd.AddCommand(sub)
		return sub
	}
	command("ls [KEY [PATH]]", "List workspaces, or a folder of one", 0, 2, func(ctx context.Context, c *client.Client, args []string) error {
		if len(args) == 0 {
			return a.listWorkspaces(ctx, c)
		}
		return a.browse(ctx, c, workspacePath(args))
	})
	var output string
	download := func(ctx context.Context, c *client.Client, args []string) error {
		content, err := c.DownloadFromWorkspace(ctx, workspacePath(args))
		if err != nil {
			return err
		}
		defer content.Body.Close()
		return a.save(content, output)
	}
	for _, sub := range []*cobra.Command{
		command("get KEY PATH", "Download a file, or a folder as a tar.gz", 2, 2, download),
		command("export KEY", "Download a whole workspace as a tar.gz", 1, 1, download),
	} {
		sub.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write, or - for the output (default: its own name)")
	}
	command("rm KEY PATH", "Delete a file or a folder of a workspace", 2, 2, func(ctx context.Context, c *client.Client, args []string) error {
		return a.done(c.RemoveFromWorkspace(ctx, workspacePath(args)))
	})
	command("delete KEY", "Delete a workspace that no box uses", 1, 1, func(ctx context.Context, c *client.Client, args []string) error {
		return a.done(c.DeleteWorkspace(ctx, api.WorkspaceRef{Workspace: args[0]}))
	})
	command("quota KEY MB", "Make a workspace, or change its quota", 2, 2, func(ctx context.Context, c *client.Client, args []string) error {
		megabytes, err := strconv.Atoi(args[1])
		if err != nil {
			return api.Errorf(api.Invalid, "%q is not a number of megabytes; write it as 2048", args[1])
		}
		return a.done(c.SetWorkspaceQuota(ctx, api.WorkspaceQuota{WorkspaceRef: api.WorkspaceRef{Workspace: args[0]}, QuotaMB: megabytes}))
	})
	return cmd
}

func (a *app) listWorkspaces(ctx context.Context, c *client.Client) error {
	all, rows := api.Workspaces{Workspaces: []api.Workspace{}}, []string{"KEY\tUSED\tQUOTA\tBOXES\tMADE"}
	for cursor, more := "", true; more; more = cursor != "" {
		page, err := c.ListWorkspaces(ctx, api.ListWorkspacesRequest{Cursor: cursor})
		if err != nil {
			return err
		}
		all.Workspaces, cursor = append(all.Workspaces, page.Workspaces...), page.Cursor
	}
	for _, w := range all.Workspaces {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%d\t%s", oneLine(w.Key), size(w.UsedBytes), size(int64(w.QuotaMB)<<20), w.Boxes, humanize.Time(w.CreatedAt)))
	}
	return a.show(all, func() { table(rows) })
}

func (a *app) browse(ctx context.Context, c *client.Client, path api.WorkspacePath) error {
	all, rows := api.Listing{Entries: []api.Entry{}}, []string(nil)
	for offset, more := int64(0), true; more; more = offset != 0 {
		page, err := c.BrowseWorkspace(ctx, api.BrowseRequest{WorkspacePath: path, Page: api.Page{Offset: offset, Limit: 10_000}})
		if err != nil {
			return err
		}
		all.Entries, all.Total, offset = append(all.Entries, page.Entries...), page.Total, page.NextOffset
	}
	for _, e := range all.Entries {
		name := oneLine(e.Name) + map[string]string{"dir": "/", "symlink": " -> " + oneLine(e.Target)}[e.Type]
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", e.Mode, size(e.Size), humanize.Time(e.ModifiedAt), name))
	}
	return a.show(all, func() { table(rows) })
}

// save leaves no partial file, and replaces only one that was named on purpose.
func (a *app) save(content *api.Content, output string) error {
	if output == "-" {
		_, err := io.Copy(os.Stdout, content.Body)
		return err
	}
	path := cmp.Or(output, filepath.Base(content.Name))
	if info, err := os.Stat(output); err == nil && info.IsDir() {
		path, output = filepath.Join(output, filepath.Base(content.Name)), ""
	} else if err == nil && !info.Mode().IsRegular() {
		return pour(content.Body, output)
	} else if target, linkErr := filepath.EvalSymlinks(output); err == nil && linkErr == nil {
		path = target // the link stays, for it may be /dev/stdout
	}
	if _, err := os.Lstat(path); err == nil && output == "" {
		return api.Errorf(api.Conflict, "%s exists already; name the file to write with --output", path)
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".sandlot-*")
	if err != nil {
		return api.Errorf(api.Invalid, "cannot write %s (%w); name a file in a folder that you can write to, with --output", path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	bar, written := newProgress("Fetching"), int64(0)
	for err == nil {
		var n int64
		n, err = io.CopyN(partial, content.Body, 1<<20)
		written += n
		bar.update(transfer.Progress{Files: 1, Bytes: written})
	}
	if bar.clear(); !errors.Is(err, io.EOF) {
		partial.Close()
		return fmt.Errorf("the download failed, and nothing was saved: %w; try again", err)
	}
	if err := errors.Join(partial.Close(), os.Chmod(partial.Name(), 0o644)); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), path); err != nil {
		return err
	}
	return a.show(map[string]any{"path": path, "bytes": written}, func() { say("Saved %s (%s).", path, size(written)) })
}

// pour writes to a device or a pipe, such as /dev/null, which a rename would replace with a file.
func pour(content io.Reader, path string) error {
	to, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return api.Errorf(api.Invalid, "cannot write %s (%w); name a file with --output", path, errors.Unwrap(err))
	}
	_, err = io.Copy(to, content)
	return errors.Join(err, to.Close())
}
