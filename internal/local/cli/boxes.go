package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/local/tools"
)

// startFlags are shared by start and run.
type startFlags struct {
	api.StartRequest
	env, labels, services []string
}

func (f *startFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Name, "name", "", "a short title")
	flags.StringVar(&f.Project, "project", "", "the `FOLDER` to sync, whose sandlot.yaml applies (default: this one); none ignores that file")
	flags.BoolVar(&f.Trust, "trust", false, "give sandlot.yaml the secrets, environment and links that it asks for")
	flags.Float64Var(&f.Size, "size", 0, "caps, in units: 0.5, 1, 2, 4 or 8 (default 1)")
	flags.Float64Var(&f.CPUs, "cpus", 0, "an exact CPU cap")
	flags.IntVar(&f.MemoryMB, "memory-mb", 0, "an exact memory cap")
	flags.IntVar(&f.DiskMB, "disk-mb", 0, "an exact disk cap")
	flags.StringArrayVarP(&f.services, "service", "s", nil, "a server that will listen, as `NAME:PORT[/PATH]`")
	flags.StringArrayVarP(&f.env, "env", "e", nil, "a variable for every command, as `NAME[=VALUE]`")
	flags.StringSliceVar(&f.Secrets, "secret", nil, "give it the account's secret of this `NAME`")
	flags.StringArrayVar(&f.labels, "label", nil, "a tag, as `NAME=VALUE`")
	flags.StringVar(&f.Environment, "environment", "", "reach the addresses of the environment with this `NAME`, and get its configs")
	flags.StringSliceVar(&f.Toolchains, "toolchain", nil, "add java, android, dotnet, rust or flutter, by `NAME`")
	flags.StringVar(&f.Workspace, "workspace", "", "keep /work under this `KEY`, and share it with boxes that name it")
	flags.StringVar(&f.FromSnapshot, "from-snapshot", "", "start with the files of this snapshot")
	flags.StringVar(&f.Image, "image", "", "an OCI `IMAGE` to use in place of the default one")
	flags.StringVar(&f.Runtime, "runtime", "", "how the box is isolated (default: the server's)")
	flags.IntVar(&f.TTLSec, "ttl-sec", 0, "stop this long after the start, whatever it is doing")
}

func (f *startFlags) start(ctx context.Context, c *client.Client, project *tools.Project) (_ *api.StartResult, err error) {
	request := f.StartRequest
	request.RequestID = rand.Text()
	if request.Env, err = pairs("env", f.env, os.LookupEnv); err != nil {
		return nil, err
	}
	if request.Labels, err = pairs("label", f.labels, nil); err != nil {
		return nil, err
	}
	for _, text := range f.services {
		service, err := parseService(text)
		if err != nil {
			return nil, err
		}
		request.Services = append(request.Services, service)
	}
	return project.Open(ctx, c, request)
}

// parseService reads NAME:PORT[/PATH]. The server checks each part.
func parseService(text string) (api.Service, error) {
	name, rest, _ := strings.Cut(text, ":")
	digits, path, mounted := strings.Cut(rest, "/")
	port, err := strconv.Atoi(digits)
	if err != nil {
		return api.Service{}, api.Errorf(api.Invalid, "--service %s has no port; write it as web:3000, or api:8080/api", text)
	}
	service := api.Service{Name: name, Port: port}
	if mounted {
		service.Path = "/" + path
	}
	return service, nil
}

func noteServices(b api.BoxDetail) {
	for _, service := range b.Services {
		note("%s: %s", service.Name, service.URL)
	}
}

func (a *app) start() *cobra.Command {
	var flags startFlags
	cmd := &cobra.Command{
		Use: "start [GOAL]", Short: "Open a box, and print its id",
		Long:    "Open a box, and print its id. In a folder with a sandlot.yaml, the folder is synced in and set up.",
		Example: `  box=$(sandlot start "fix the login page" --service web:5173)`,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				flags.Goal = strings.Join(args, " ")
			}
			project, err := tools.FindProject(flags.Project)
			if err != nil {
				return err
			} else if project == nil && flags.Goal == "" {
				flags.Goal = "Work by hand, from the command line"
			}
			started, err := flags.start(ctx, c, project)
			if err != nil {
				return err
			}
			if !project.Ready(started) {
				if err := prepare(ctx, c, project, started, api.SyncRequest{}); err != nil {
					return tools.Abandon(ctx, c, started, err)
				}
			}
			err = a.show(started, func() {
				say("%s", started.ID)
				noteServices(started.BoxDetail)
				warn(started.Warnings)
			})
			if err == nil && tools.SetupFailed(started) {
				return ExitCode(1)
			}
			return err
		}),
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.Goal, "goal", "", "what the box is for")
	cmd.Flags().StringVar(&flags.Key, "key", "", "your own name for the box; a known one gives its box, or its last files")
	cmd.Flags().BoolVar(&flags.Lazy, "lazy", false, "use nothing until the box is first needed")
	cmd.Flags().BoolVar(&flags.Persistent, "persistent", false, "keep the box for 30 days after its last use")
	cmd.Flags().Float64Var(&flags.IdleTimeoutMin, "idle-timeout-min", 0, "freeze after this many idle minutes (default 10)")
	cmd.Flags().Float64Var(&flags.KeepHours, "keep-hours", 0, "stop this long after the last use (default 24)")
	return cmd
}

func (a *app) ls() *cobra.Command {
	var all, quiet bool
	var labels []string
	cmd := &cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List boxes, last used first", Args: Needs(0, 0),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) (err error) {
			request, listed := api.ListRequest{All: all, Limit: 1000}, api.ListResult{Boxes: []api.Box{}}
			if request.Labels, err = pairs("label", labels, nil); err != nil {
				return err
			}
			for more := true; more; {
				page, err := c.List(ctx, request)
				if err != nil {
					return err
				}
				listed.Boxes, request.Cursor, more = append(listed.Boxes, page.Boxes...), page.Cursor, page.Cursor != ""
			}
			return a.show(listed, func() { printBoxes(listed.Boxes, quiet) })
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "stopped and failed boxes too")
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "only the ids")
	cmd.Flags().StringArrayVar(&labels, "label", nil, "only boxes with this tag, as `NAME=VALUE`")
	return cmd
}

func printBoxes(boxes []api.Box, quiet bool) {
	rows := []string{"ID\tSTATUS\tUSED\tNAME\tURL"}
	for _, b := range boxes {
		if quiet {
			say("%s", b.ID)
		}
		if !b.Status.Live() {
			b.WebURL = "-"
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%s", b.ID, b.Status, humanize.Time(b.LastUsedAt), api.Shorten(oneLine(b.Name), 40), b.WebURL))
	}
	switch {
	case quiet:
	case len(boxes) == 0:
		note("No boxes. Open one with `sandlot start`.")
	default:
		table(rows)
	}
}

func (a *app) status() *cobra.Command {
	return &cobra.Command{
		Use: "status BOX", Short: "Show what was done in a box, and what runs in it", Args: Needs(1, 1), ValidArgsFunction: completeBox,
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			status, err := c.Status(ctx, api.BoxRef{ID: args[0]})
			if err != nil {
				return err
			}
			return a.show(status, func() { printStatus(status) })
		}),
	}
}

func printStatus(s *api.Status) {
	state := string(s.Status)
	if s.Reason != "" {
		state += " (" + s.Reason + ")"
	}
	rows := []string{"Goal\t" + oneLine(s.Goal), "Status\t" + state, "Agent\t" + string(s.Agent.State)}
	rows = append(rows, fmt.Sprintf("Usage\t%.0f s awake at size %v, %s sent, %s credits", s.Usage.AwakeSec, s.Usage.Size, size(s.Usage.OutboundBytes), credits(s.Usage.Cost)))
	if s.Node != "" {
		rows = append(rows, "Node\t"+oneLine(s.Node))
	}
	if s.Moved != "" {
		rows = append(rows, "Moved\t"+s.Moved)
	}
	if !s.StopsAt.IsZero() {
		rows = append(rows, "Stops\t"+humanize.Time(s.StopsAt)+", unless it is used")
	}
	if s.Status.Live() {
		rows = append(rows,
			fmt.Sprintf("Memory\t%s of %s", size(s.Usage.MemoryBytes), size(int64(s.Caps.MemoryMB)<<20)),
			fmt.Sprintf("Disk\t%s of %s", size(s.Usage.DiskBytes), size(int64(s.Caps.DiskMB)<<20)))
	}
	for _, port := range s.Ports {
		rows = append(rows, fmt.Sprintf("Port %d\t%s", port.Port, port.URL))
	}
	for _, service := range s.Services {
		if service.Run != nil {
			rows = append(rows, strings.TrimSuffix(fmt.Sprintf("Service %s\t%s: %s", service.Name, service.Run.State, service.Run.Cause), ": "))
		}
	}
	for _, proc := range s.Running {
		rows = append(rows, "Running\t"+proc.BgID+": "+oneLine(proc.Cmd))
	}
	for _, refusal := range s.Refused {
		rows = append(rows, "Refused\t"+refusal.Destination+": "+refusal.Reason)
	}
	table(rows)
	say("")
	rows = []string{"STEP\tKIND\tTOOK\tWHAT\tOUTCOME"}
	for _, step := range s.Steps {
		if step.Running {
			step.Outcome = "running"
		}
		rows = append(rows, fmt.Sprintf("%d\t%s\t%v\t%s\t%s", step.Step, step.Kind, time.Duration(step.DurationMs)*time.Millisecond,
			api.Shorten(oneLine(step.Summary), 60), api.Shorten(oneLine(step.Outcome), 60)))
	}
	table(rows)
	warn(s.Warnings)
}

func (a *app) stop() *cobra.Command {
	return &cobra.Command{
		Use: "stop BOX...", Short: "End boxes for good, and name the work that went with them", Args: Needs(1, -1),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return completeBox(cmd, nil, typed)
		},
		RunE: a.withClient(func(ctx context.Context, c *client.Client, ids []string) (failures error) {
			for _, id := range ids {
				stopped, err := c.Stop(ctx, api.StopRequest{BoxRef: api.BoxRef{ID: id}})
				if err == nil {
					err = a.show(stopped, func() {
						say("%s %s", stopped.ID, stopped.Status)
						for _, work := range stopped.UnsavedWork {
							note("  not saved: %s", work)
						}
						warn(stopped.Warnings)
					})
				}
				failures = errors.Join(failures, err)
			}
			return failures
		}),
	}
}
