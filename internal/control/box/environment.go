package box

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/connectorproto"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/restriction"
	"github.com/sandlot/sandlot/internal/nodeproto"
	"github.com/sandlot/sandlot/internal/store"
)

// Environments knows the account's environments.
type Environments interface {
	// ForBox gives what a box that started now would have of one.
	ForBox(ctx context.Context, accountID, name string) (store.BoxEnvironment, error)
	// Files gives a box's configs, by path.
	Files(ctx context.Context, b store.Box) (map[string][]byte, error)
	// MaskedValues gives the secret-looking values in those files. It is cheap.
	MaskedValues(ctx context.Context, b store.Box) ([]string, error)
	Status(ctx context.Context, b store.Box) (*api.EnvironmentStatus, error)
}

func (s *Service) planEnvironment(ctx context.Context, r api.StartRequest, config *store.BoxConfig) (err error) {
	if r.Environment == "" {
		return nil
	}
	if err := restriction.Admit(ctx, s.Store, restriction.Environment(r.Environment)); err != nil {
		return err
	}
	b := store.Box{AccountID: account.From(ctx).AccountID}
	if b.Config.Environment, err = s.Environments.ForBox(ctx, b.AccountID, r.Environment); err != nil {
		return err
	}
	config.Environment = b.Config.Environment
	status, err := s.Environments.Status(ctx, b)
	if err != nil {
		return err
	}
	account.Warn(ctx, fmt.Sprintf("This box uses environment %q: migrations and writes land in its real databases, which other people share. "+
		"For a throwaway database, run sandlot-testdb.", r.Environment))
	if len(status.Configs) > 0 {
		account.Warn(ctx, "To run a service with its config: set -a; . /work/.sbx/env/SERVICE.env, or name that file as env_file in Compose.")
	}
	for _, connection := range status.Connections {
		if !connection.Online {
			account.Warn(ctx, fmt.Sprintf("Connection %q has no connector online, so its addresses cannot be reached until the person starts one.", connection.Name))
		}
	}
	return nil
}

func environmentVariables(b store.Box, env map[string]string) {
	if name := b.Config.Environment.Name; name != "" {
		env["SANDLOT_ENVIRONMENT"] = name
	}
}

func (l *locked) furnishEnvironment(ctx context.Context) error {
	if l.Box.Config.Environment.Name == "" {
		return nil
	}
	if err := l.followEnvironment(ctx); err != nil { // it may have changed since the box was planned
		return err
	}
	files, err := l.Environments.Files(ctx, l.Box)
	for path, content := range files {
		err = errors.Join(err, l.putFile(ctx, l.ID, path, 0o644, content)) // the user that is not root runs services too
	}
	return err
}

// FollowEnvironment gives the live boxes of an environment its present addresses, role and CA.
// With no name, it does so for every environment of every account.
func (s *Service) FollowEnvironment(ctx context.Context, accountID, name string) error {
	boxes, failures := s.Store.UnfinishedBoxes(ctx)
	for _, b := range boxes {
		if own := b.Config.Environment.Name; own == "" || name != "" && (own != name || b.AccountID != accountID) {
			continue
		}
		failures = errors.Join(failures, s.withRow(ctx, b.ID, func(l *locked) error { return l.followEnvironment(ctx) }))
	}
	return failures
}

func (l *locked) followEnvironment(ctx context.Context) error {
	config := l.Box.Config
	now, err := l.Environments.ForBox(ctx, l.AccountID, config.Environment.Name)
	if err != nil && !api.IsType(err, api.NotFound) {
		return err
	}
	now.Name, now.Configs = config.Environment.Name, config.Environment.Configs
	if !l.State.Live() || reflect.DeepEqual(now, config.Environment) {
		return nil
	}
	config.Environment = now
	return l.reconfigure(ctx, config)
}

func (s *Service) addEnvironmentStatus(ctx context.Context, b store.Box, _ nodeproto.BoxState, status *api.Status) (err error) {
	if b.Config.Environment.Name == "" || !b.State.Live() {
		return nil
	}
	status.Environment, err = s.Environments.Status(ctx, b)
	return err
}

// environmentRoutes leaves out the connector's own loopback, which a box reaches only by a wired name.
func environmentRoutes(config store.BoxConfig) (routes []nodeproto.Route) {
	list := connectorproto.ParseList(config.Environment.Addresses)
	slices.SortStableFunc(list, connectorproto.Closer)
	for _, address := range list {
		if ip, _ := netip.ParseAddr(address.Host); !ip.IsLoopback() && address.Host != "localhost" {
			routes = append(routes, nodeproto.Route{Host: address.Host, Port: address.Port, Via: nodeproto.ViaConnector})
		}
	}
	return routes
}
