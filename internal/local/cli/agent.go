package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/args"
	"github.com/sandlot/sandlot/internal/local/adapter"
	"github.com/sandlot/sandlot/internal/local/tools"
)

func (a *app) mcp() *cobra.Command {
	var source client.Source
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve the tools to an agent over stdio", Args: Needs(0, 0),
		Example: "  claude mcp add sandlot -- sandlot mcp",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return adapter.Run(cmd.Context(), adapter.Config{Source: source, Fallback: a.Tools, Version: a.Version, Transport: &mcp.StdioTransport{}})
		},
	}
	sourceFlags(cmd, &source)
	return cmd
}

func sourceFlags(cmd *cobra.Command, source *client.Source) {
	cmd.Flags().StringVar(&source.File, "config", "", "read the server's URL and credentials from this client.json alone")
	cmd.Flags().StringVar(&source.URL, "url", "", "use the server at this `URL`")
}

func (a *app) toolNames() (names []string) {
	for _, tool := range a.Tools().Tools {
		names = append(names, tool.Name)
	}
	return names
}

func (a *app) call() *cobra.Command {
	return &cobra.Command{
		Use: "call TOOL [JSON]", Short: "Call any tool, and print its JSON result",
		Long:    "Call any tool, and print its JSON result. The prefix sandbox_ may be left out. With - for JSON, the arguments are read from the input.",
		Example: `  sandlot call snapshot '{"action": "fork", "id": "'$box'", "count": 3}'`, Args: Needs(1, 2),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return a.toolNames(), cobra.ShellCompDirectiveNoFileComp
		},
		PreRun: func(*cobra.Command, []string) { a.json = true },
		RunE: a.withClient(func(ctx context.Context, c *client.Client, words []string) (err error) {
			name, text := words[0], []byte(argument(words, 1, ""))
			if !strings.Contains(name, "_") && slices.Contains(a.toolNames(), "sandbox_"+name) {
				name = "sandbox_" + name
			}
			if string(text) == "-" {
				if text, err = readInput(ctx, api.MaxRequestBytes+1); err != nil {
					return err
				} else if len(text) > api.MaxRequestBytes {
					return api.Errorf(api.TooLarge, "the arguments are larger than %d MB; send large files with sync", api.MaxRequestBytes>>20)
				}
			}
			given, err := args.Parse(text)
			if err != nil {
				return err
			}
			listener := tools.Listen(c, given)
			result, err := tools.Call(ctx, listener.Client, name, given, nil)
			if err != nil {
				return err
			}
			result = listener.Add(ctx, result)
			if err = printJSON(result.Result); err == nil {
				listener.Confirm(ctx, result)
			}
			return err
		}),
	}
}
