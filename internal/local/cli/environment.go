package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
)

func (a *app) environmentCommands() []*cobra.Command {
	return []*cobra.Command{a.environment(), a.connector()}
}

func (a *app) environment() *cobra.Command {
	cmd := parent("environment", "Set the private networks that boxes reach, and their services' configs")
	cmd.Aliases = []string{"env"}
	command := func(use, short string, least, most int, do func(context.Context, *client.Client, api.EnvironmentRef, []string) error) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: Needs(least, most), RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return do(ctx, c, api.EnvironmentRef{Env: argument(args, 0, "")}, args[min(1, len(args)):])
		})}
		cmd.AddCommand(sub)
		return sub
	}
	command("ls [ENV]", "Show what can be reached, and what is online", 0, 1, func(ctx context.Context, c *client.Client, ref api.EnvironmentRef, _ []string) error {
		list, err := c.Environments(ctx, api.ListEnvironmentsRequest(ref))
		if err != nil {
			return err
		}
		return a.show(list, func() {
			if len(list.Environments) == 0 {
				note("There are no environments; make one with `sandlot environment set`.")
			}
			for _, e := range list.Environments {
				showEnvironment(e)
			}
		})
	})
	var change environmentChange
	set := command("set ENV [CONNECTION=HOST:PORT,...]...", "Make an environment, or change the parts of it that are named", 1, -1,
		func(ctx context.Context, c *client.Client, ref api.EnvironmentRef, args []string) error {
			return a.setEnvironment(ctx, c, ref, change, args)
		})
	set.Example = "  sandlot environment set staging office=db.office.internal:5432 cloud=api.cloud.internal:443,redis.cloud.internal:6379"
	set.Flags().StringSliceVar(&change.drop, "drop", nil, "delete this `CONNECTION`, and revoke its token")
	set.Flags().StringVar(&change.caFile, "ca", "", "the `FILE` with the environment's own certificate authorities, or none")
	set.Flags().StringVar(&change.role, "aws-role", "", "the `ARN` of the role that its boxes assume, or none")
	set.Flags().StringVar(&change.region, "aws-region", "", "that role's `REGION`")
	command("token ENV CONNECTION", "Print a new token for a connection, and revoke the old one", 2, 2, func(ctx context.Context, c *client.Client, ref api.EnvironmentRef, args []string) error {
		connection, err := c.ReplaceConnectorToken(ctx, api.ConnectionRef{EnvironmentRef: ref, Connection: args[0]})
		if err != nil {
			return err
		}
		return a.show(connection, func() { say("%s", connection.Token) })
	})
	command("config ENV SERVICE FILE", "Upload a service's .env, or - for the input", 3, 3, func(ctx context.Context, c *client.Client, ref api.EnvironmentRef, args []string) error {
		content, err := readSmall(ctx, args[1], api.MaxConfigBytes)
		if err != nil {
			return err
		}
		stored, err := c.SetServiceConfig(ctx, api.ServiceConfigRef{EnvironmentRef: ref, Service: args[0]}, bytes.NewReader(content))
		if err != nil {
			return err
		}
		return a.show(stored, func() {
			warn(stored.Warnings)
			say("Boxes that start from now on have %s, with %s.", stored.File, strings.Join(stored.Names, ", "))
		})
	})
	command("unconfig ENV SERVICE", "Delete a service's config", 2, 2, func(ctx context.Context, c *client.Client, ref api.EnvironmentRef, args []string) error {
		return a.done(c.DeleteServiceConfig(ctx, api.ServiceConfigRef{EnvironmentRef: ref, Service: args[0]}))
	})
	command("delete ENV", "Delete an environment, with its tokens and configs", 1, 1, func(ctx context.Context, c *client.Client, ref api.EnvironmentRef, _ []string) error {
		return a.done(c.DeleteEnvironment(ctx, ref))
	})
	return cmd
}

// environmentChange is the flags of set.
type environmentChange struct {
	drop                 []string
	caFile, role, region string
}

func (a *app) setEnvironment(ctx context.Context, c *client.Client, ref api.EnvironmentRef, change environmentChange, lists []string) error {
	request := api.SetEnvironmentRequest{EnvironmentRef: ref}
	if old, err := c.Environment(ctx, ref); err == nil {
		request.AWS, request.CA = old.AWS, old.CA
		for _, connection := range old.Connections {
			request.Connections = append(request.Connections, connection.Connection)
		}
	} else if !api.IsType(err, api.NotFound) {
		return err
	}
	if err := errors.Join(change.applyFlags(ctx, &request), replaceLists(&request, lists)); err != nil {
		return err
	}
	set, err := c.SetEnvironment(ctx, request)
	if err != nil {
		return err
	}
	return a.show(set, func() {
		warn(set.Warnings)
		showEnvironment(*set)
		for _, connection := range set.Connections {
			if connection.Token != "" {
				say("\nRun this in the network of %s. Its token is not shown again.\n  %s=%s sandlot connector --server %s", connection.Name, connectorTokenVariable, connection.Token, c.URL())
			}
		}
	})
}

func dropConnection(request *api.SetEnvironmentRequest, name string) (found bool) {
	count := len(request.Connections)
	request.Connections = slices.DeleteFunc(request.Connections, func(c api.Connection) bool { return c.Name == name })
	return len(request.Connections) < count
}

func replaceLists(request *api.SetEnvironmentRequest, lists []string) error {
	given := map[string][]string{}
	for _, list := range lists {
		name, addresses, ok := strings.Cut(list, "=")
		if !ok {
			return api.Errorf(api.Invalid, "%q names no connection; write it as office=db.internal:5432,api.internal:443", list)
		}
		given[name] = append(given[name], strings.Fields(strings.ReplaceAll(addresses, ",", " "))...)
		dropConnection(request, name)
		request.Connections = append(request.Connections, api.Connection{Name: name, Addresses: given[name]})
	}
	return nil
}

func (change environmentChange) applyFlags(ctx context.Context, request *api.SetEnvironmentRequest) error {
	for _, name := range change.drop {
		if !dropConnection(request, name) {
			return api.Errorf(api.NotFound, "environment %q has no connection %q; `sandlot environment ls` shows those that it has", request.Env, name)
		}
	}
	if old := cmp.Or(request.AWS, &api.AWSRole{}); change.role == "none" {
		request.AWS = nil
	} else if change.role != "" || change.region != "" {
		request.AWS = &api.AWSRole{RoleARN: cmp.Or(change.role, old.RoleARN), Region: cmp.Or(change.region, old.Region)}
	}
	if change.caFile == "none" {
		request.CA = ""
	} else if change.caFile != "" {
		content, err := readSmall(ctx, change.caFile, 32<<10)
		request.CA = string(content)
		return err
	}
	return nil
}

func showEnvironment(e api.Environment) {
	say("%s", e.Name)
	var rows []string
	for _, connection := range e.Connections {
		state := "offline"
		if connection.Online {
			var hosts []string
			for _, connector := range connection.Connectors {
				hosts = append(hosts, oneLine(connector.Host))
			}
			state = "online: " + strings.Join(hosts, ", ")
		}
		if connection.MoreAddresses > 0 {
			connection.Addresses = append(connection.Addresses, fmt.Sprintf("and %d more", connection.MoreAddresses))
		}
		rows = append(rows, fmt.Sprintf("  connection\t%s\t%s\t%s", connection.Name, state, strings.Join(connection.Addresses, " ")))
	}
	for _, config := range e.Services {
		rows = append(rows, fmt.Sprintf("  config\t%s\t%s\t%s", config.Service, humanize.Time(config.UpdatedAt), cmp.Or(strings.Join(config.Names, " "), fmt.Sprintf("%d set", config.Count))))
	}
	if e.AWS != nil {
		rows = append(rows, fmt.Sprintf("  role\taws\t%s\t%s", e.AWS.Region, e.AWS.RoleARN))
	}
	table(rows)
}
