package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/textfile"
)

func (a *app) secretCommands() []*cobra.Command {
	cmd := parent("secret", "Keep credentials that boxes can use, and that nobody can read back")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 { // not quoted: it may be NAME=VALUE
			return api.Errorf(api.Invalid, "secret has the commands set, ls, give, take and rm; see `sandlot secret --help`")
		}
		return nil
	}
	use := func(verb, short string, request func(names []string) api.UseSecretsRequest) *cobra.Command {
		return &cobra.Command{Use: verb + " BOX NAME...", Short: short, Args: Needs(2, api.MaxSecrets+1),
			RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
				r := request(args[1:])
				r.ID = args[0]
				return a.done(c.UseSecrets(ctx, r))
			})}
	}
	cmd.AddCommand(a.setSecret(),
		&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List secrets, without their values", Args: Needs(0, 0), RunE: a.withClient(a.listSecrets)},
		use("give", "Give secrets to a box's next commands", func(names []string) api.UseSecretsRequest { return api.UseSecretsRequest{Names: names} }),
		use("take", "Take secrets from a box's next commands", func(names []string) api.UseSecretsRequest { return api.UseSecretsRequest{Remove: names} }),
		&cobra.Command{Use: "rm NAME", Aliases: []string{"delete"}, Short: "Delete a secret", Args: Needs(1, 1),
			RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
				return a.done(c.DeleteSecret(ctx, api.SecretRef{Name: args[0]}))
			})})
	return []*cobra.Command{cmd}
}

func (a *app) setSecret() *cobra.Command {
	var request api.SetSecretRequest
	cmd := &cobra.Command{
		Use: "set NAME", Short: "Make or replace a secret, from a prompt or from the input",
		Long: "Make or replace a secret. The value is asked for, or read from the input, so that it is in no process's arguments.\n" +
			"A value of one line loses its line break.",
		Example: "  gh auth token | sandlot secret set GITHUB_TOKEN --host github.com --host api.github.com\n  sandlot secret set DEPLOY_KEY --ssh-key < deploy_key",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "=") {
				return api.Errorf(api.Invalid, "a value is never an argument, which others on this computer can see; run `sandlot secret set NAME`, and type it or pipe it in")
			}
			return Needs(1, 1)(cmd, args)
		},
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			value, err := readSecret(ctx, args[0], request.SSHKey)
			if err != nil {
				return err
			}
			request.Name, request.Value = args[0], &value
			result, err := c.SetSecret(ctx, request)
			if err != nil {
				return err
			}
			return a.show(result, func() {
				warn(result.Warnings)
				say("Set %s: %s.", result.Name, secretKind(result.Secret))
			})
		}),
	}
	cmd.Flags().StringSliceVar(&request.Hosts, "host", nil, "keep it out of boxes, and put it into their HTTPS requests to this `HOST[:PORT]`")
	cmd.Flags().BoolVar(&request.SSHKey, "ssh-key", false, "it is a private key: keep it out of boxes, and serve it by an ssh-agent")
	return cmd
}

func readSecret(ctx context.Context, name string, hasLines bool) (string, error) {
	var value []byte
	var err error
	switch atTerminal := term.IsTerminal(int(os.Stdin.Fd())); {
	case atTerminal && hasLines:
		return "", api.Errorf(api.Invalid, "a key cannot be typed; give its file as the input: < FILE")
	case atTerminal:
		value, err = askUnseen(ctx, "Value of "+oneLine(name)+": ")
	default:
		value, err = readInput(ctx, 2*api.MaxSecretBytes)
	}
	text := string(textfile.ToUTF8(value))
	switch {
	case err != nil:
		return "", fmt.Errorf("the value could not be read: %w", err)
	case len(value) == 2*api.MaxSecretBytes:
		return "", api.Errorf(api.TooLarge, "the value is too long; a secret has at most %d KB", api.MaxSecretBytes>>10)
	case !utf8.ValidString(text):
		return "", api.Errorf(api.Invalid, "the value is not UTF-8 text; save it as UTF-8, or encode it, as base64 for example")
	}
	if line := strings.TrimRight(text, "\r\n"); !strings.Contains(line, "\n") {
		return line, nil
	}
	return text, nil
}

// askUnseen turns the terminal's echo on again even if it is interrupted.
func askUnseen(ctx context.Context, prompt string) ([]byte, error) {
	input := int(os.Stdin.Fd())
	state, err := term.GetState(input)
	if err != nil {
		return nil, err
	}
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	var value []byte
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = term.ReadPassword(input)
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		_ = term.Restore(input, state)
		return nil, context.Cause(ctx)
	}
}

func secretKind(s api.Secret) string {
	switch {
	case s.Unreadable:
		return "unreadable; set it again"
	case s.PublicKey != "":
		return "an SSH key, " + s.PublicKey
	case len(s.Hosts) > 0:
		return "bound to " + strings.Join(s.Hosts, ", ")
	}
	return "a variable"
}

func (a *app) listSecrets(ctx context.Context, c *client.Client, _ []string) error {
	list, err := c.ListSecrets(ctx)
	if err != nil {
		return err
	}
	rows := []string{"NAME\tSET\tKIND"}
	for _, s := range list.Secrets {
		rows = append(rows, s.Name+"\t"+humanize.Time(s.UpdatedAt)+"\t"+secretKind(s))
	}
	return a.show(list, func() { table(rows) })
}
