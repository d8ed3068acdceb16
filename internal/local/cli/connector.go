package cli

import (
	"context"
	"log/slog"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/connectorproto"
	"github.com/sandlot/sandlot/internal/hostrule"
	"github.com/sandlot/sandlot/internal/local/connector"
)

const connectorTokenVariable = "SANDLOT_CONNECTOR_TOKEN"

func (a *app) connector() *cobra.Command {
	var (
		server, tokenFile string
		allow             []string
		verbose           bool
	)
	cmd := &cobra.Command{
		Use: "connector", Short: "Let an environment's boxes reach the network that this runs in",
		Long: "Let an environment's boxes reach the network that this runs in. It only dials out, and runs until it is stopped.\n\n" +
			"It needs no API key. Its token is in " + connectorTokenVariable + " or --token-file. It honours HTTPS_PROXY and NO_PROXY.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return api.Errorf(api.Invalid, "connector takes no argument, since other users can read those; put its token in %s", connectorTokenVariable)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			config := connector.Config{Server: server, Version: a.Version}
			if config.Token, err = connectorToken(cmd.Context(), tokenFile); err != nil {
				return err
			}
			if config.Allow, err = hostrule.ParseList(allow); err != nil {
				return err
			} else if len(allow) == 0 && cmd.Flags().Changed("allow") {
				return api.Errorf(api.Invalid, "--allow is empty; name what may be reached, or leave it out to follow the server's list")
			}
			options := &slog.HandlerOptions{}
			if verbose {
				options.Level = slog.LevelDebug
			}
			if config.Log = slog.New(slog.NewTextHandler(os.Stderr, options)); a.json {
				config.Log = slog.New(slog.NewJSONHandler(os.Stderr, options))
			}
			if os.Getenv("GOMAXPROCS") == "" {
				runtime.GOMAXPROCS(1) // all passes through one link, and waking a second thread costs more than a query's bytes
			}
			return connector.Run(cmd.Context(), config)
		},
	}
	cmd.Flags().StringVar(&server, "server", os.Getenv("SANDLOT_URL"), "the server's `URL`, in place of SANDLOT_URL")
	cmd.Flags().StringVar(&tokenFile, "token-file", "", "read the token from this `FILE`")
	cmd.Flags().StringSliceVar(&allow, "allow", nil, "whatever the server lists, reach only these `RULES`: names, *.domains, addresses or CIDRs, each with an optional :port")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "log every connection")
	return cmd
}

func connectorToken(ctx context.Context, file string) (connectorproto.Token, error) {
	text := os.Getenv(connectorTokenVariable)
	if file != "" {
		content, err := readSmall(ctx, file, 4<<10)
		if err != nil {
			return connectorproto.Token{}, err
		}
		text = string(content)
	} else if text == "" {
		return connectorproto.Token{}, api.Errorf(api.Invalid, "there is no token; put the one that `sandlot environment set` printed in %s, or give --token-file", connectorTokenVariable)
	}
	return connectorproto.ParseToken(text)
}
