package box

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/restriction"
	"github.com/sandlot/sandlot/internal/guestproto"
	"github.com/sandlot/sandlot/internal/mask"
	"github.com/sandlot/sandlot/internal/nodeproto"
	"github.com/sandlot/sandlot/internal/store"
)

// Secrets knows the account's secrets.
type Secrets interface {
	Check(ctx context.Context, accountID string, names []string) error
	ForBox(ctx context.Context, accountID string, names []string) (store.BoxSecrets, error)
	AddVariables(ctx context.Context, b store.Box, env map[string]string) error
	Describe(ctx context.Context, wanted func(name string) bool) (*api.SecretNames, error)
	// Certificate is the authority, in PEM, under which the node answers for the hosts of bound secrets.
	Certificate(ctx context.Context, accountID string) (string, error)
	SealHeaders(accountID string, rules []api.RequestHeaders) (store.BoxHeaders, error)
	// Masks hides the account's secrets, and more. It is cheap.
	Masks(ctx context.Context, accountID string, more []string) (*mask.Set, error)
}

func (s *Service) planSecrets(ctx context.Context, r api.StartRequest, config *store.BoxConfig) (err error) {
	config.Secrets, err = s.namedSecrets(ctx, r.Secrets)
	return err
}

func (s *Service) namedSecrets(ctx context.Context, names []string) (store.BoxSecrets, error) {
	accountID := account.From(ctx).AccountID
	if err := s.Secrets.Check(ctx, accountID, names); err != nil {
		return store.BoxSecrets{}, err
	}
	return s.Secrets.ForBox(ctx, accountID, names)
}

// UseSecrets changes which secrets a box's next commands have, and lists them.
func (s *Service) UseSecrets(ctx context.Context, r api.UseSecretsRequest) (*api.SecretNames, error) {
	changes := len(r.Names)+len(r.Remove) > 0
	if r.ID == "" && changes {
		return nil, api.Errorf(api.Invalid, "id is missing; give the box that is to have these secrets, or no arguments to list them")
	} else if r.ID == "" {
		return s.usableSecrets(ctx)
	}
	l, err := s.lockBox(ctx, r.ID, s.find)
	if err != nil {
		return nil, err
	}
	defer l.unlock()
	if changes {
		if err := l.changeSecrets(ctx, r); err != nil {
			return nil, err
		}
	}
	return s.Secrets.Describe(ctx, func(name string) bool { return slices.Contains(l.Box.Config.Secrets.Names, name) })
}

func (l *locked) changeSecrets(ctx context.Context, r api.UseSecretsRequest) error {
	if !l.State.Live() {
		return ended(l.Box)
	}
	had := l.Box.Config.Secrets.Names
	if err := l.Secrets.Check(ctx, l.AccountID, slices.DeleteFunc(slices.Concat(r.Names, r.Remove), func(name string) bool { return slices.Contains(had, name) })); err != nil {
		return err
	}
	if err := l.hold(ctx, restriction.HeldBy(store.BoxConfig{Secrets: store.BoxSecrets{Names: r.Names}})); err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Concat(had, r.Names), func(name string) bool { return slices.Contains(r.Remove, name) })
	if err := errors.Join(l.warnOfOtherAgent(ctx, l.Box), l.setSecrets(ctx, names, len(r.Names) > 0)); err != nil {
		return err
	}
	summary := "now has " + strings.Join(l.Box.Config.Secrets.Names, " ")
	if len(names) == 0 {
		summary = "now has none"
	}
	l.record(ctx, account.From(ctx).Conversation(), store.Step{Kind: "secrets", Summary: summary, OK: true})
	account.Warn(ctx, "What is already running keeps the variables that it started with.")
	return nil
}

// FollowSecret brings the boxes that name a secret up to date with its kind and its hosts.
func (s *Service) FollowSecret(ctx context.Context, accountID, name string) error {
	boxes, failures := s.Store.UnfinishedBoxes(ctx)
	for _, b := range boxes {
		if b.AccountID != accountID || !slices.Contains(b.Config.Secrets.Names, name) {
			continue
		}
		failures = errors.Join(failures, s.withRow(ctx, b.ID, func(l *locked) error {
			if !l.State.Live() {
				return nil
			}
			return l.setSecrets(ctx, l.Box.Config.Secrets.Names, false)
		}))
	}
	return failures
}

// setSecrets records the change before it asks anything of the box, which must not be able to
// prevent it. It wakes a box only to have it trust the authority of bound secrets.
func (l *locked) setSecrets(ctx context.Context, names []string, giving bool) error {
	first := len(l.Box.Config.Secrets.Hosts) == 0
	given, err := l.Secrets.ForBox(ctx, l.AccountID, names)
	if err == nil {
		err = l.recordSecrets(ctx, given)
	}
	if err != nil || len(given.Hosts) == 0 || !l.Placed || !first && !giving {
		return err
	}
	if err = l.wake(ctx); err == nil {
		err = l.trustAuthority(ctx)
	}
	if err != nil {
		account.Warn(ctx, fmt.Sprintf("Box %s has the change, but its bound secrets may not work until you give it one of them again: %v.", l.ID, err))
	}
	return nil
}

func (l *locked) recordSecrets(ctx context.Context, given store.BoxSecrets) error {
	config := l.Box.Config
	if reflect.DeepEqual(given, config.Secrets) {
		return nil
	}
	config.Held, config.Secrets = restriction.HeldBy(config), given // what it loses may be in its files
	return l.reconfigure(ctx, config)
}

func (l *locked) furnishSecrets(ctx context.Context) error {
	if len(l.Box.Config.Secrets.Names) == 0 {
		return nil
	}
	given, err := l.Secrets.ForBox(ctx, l.AccountID, l.Box.Config.Secrets.Names) // they may have changed since the box was planned
	if err == nil && len(given.Hosts) > 0 {
		err = l.trustAuthority(ctx)
	}
	if err != nil {
		return err
	}
	return l.recordSecrets(ctx, given)
}

func (s *Service) secretVariables(ctx context.Context, b store.Box, env map[string]string) error {
	defaults := map[string]string{}
	if len(boundHosts(b.Config)) > 0 {
		defaults["NODE_EXTRA_CA_CERTS"] = nodeBundle
		for _, name := range []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"} {
			defaults[name] = trustedBundle
		}
	}
	if b.Config.Secrets.SSHAgent {
		defaults["SSH_AUTH_SOCK"] = guestproto.DaemonSockets[guestproto.SSHAgent]
	}
	for name, value := range defaults {
		if _, given := env[name]; !given {
			env[name] = value
		}
	}
	return s.Secrets.AddVariables(ctx, b, env)
}

func secretRoutes(config store.BoxConfig) []nodeproto.Route {
	if !config.Secrets.SSHAgent {
		return nil
	}
	return []nodeproto.Route{{Host: guestproto.SSHAgentHost, Port: guestproto.SSHAgentPort, Via: nodeproto.ViaSSHAgent}}
}

func boundHosts(config store.BoxConfig) []string {
	return slices.Concat(config.Secrets.Hosts, config.Wiring.Headers.Hosts)
}

// usableSecrets lists those that the caller may give to a box.
func (s *Service) usableSecrets(ctx context.Context) (*api.SecretNames, error) {
	closed, err := restriction.Closed(ctx, s.Store)
	if err != nil {
		return nil, err
	}
	return s.Secrets.Describe(ctx, func(name string) bool { return !slices.Contains(closed, restriction.Secret(name)) })
}
