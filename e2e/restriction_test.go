package e2e

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testbed"
)

// keyOfMember gives the server as a new key of that person calls it, and the key's id.
func keyOfMember(t *testing.T, a *testAccount, who testMember) (*testbed.Server, string) {
	t.Helper()
	key := get(askAs[api.Key](t, who.person, "POST /v1/keys", api.KeyRequest{Name: "of " + who.Email}))(t)
	return serverWithKey(a.Server, key.APIKey), key.ID
}

func restrictTo(t *testing.T, a *testAccount, kind, name string, members, keys []string) {
	t.Helper()
	get(askAs[api.Restriction](t, a.Owner.person, "PUT /v1/restrictions/"+kind+"/"+name, api.Restriction{Members: members, Keys: keys}))(t)
}

// endOfShell opens a stream, and gives a wait for its end.
func endOfShell(t *testing.T, c *client.Client, b *box) func() error {
	t.Helper()
	process := get(c.Attach(t.Context(), api.AttachRequest{BoxRef: b.BoxRef, Start: &api.Command{Cmd: "sleep 90"}}))(t)
	return func() error {
		defer process.Close()
		return errOf(process.Wait(io.Discard, io.Discard))
	}
}

func TestARestrictedSecretClosesAllThatHasHeldIt(t *testing.T) {
	t.Parallel()
	ctx, a := t.Context(), newAccount(t, shared(t))
	insider, outsider := newMember(t, a, api.Member), newMember(t, a, api.Member)
	named, _ := keyOfMember(t, a, insider)
	unnamed, _ := keyOfMember(t, a, outsider)
	secret := api.SetSecretRequest{SecretRef: api.SecretRef{Name: "DEPLOY"}, Value: new("a-deploy-token")}
	get(a.SetSecret(ctx, secret))(t)

	holder := newBox(t, named, api.StartRequest{Secrets: []string{"DEPLOY"}, Key: "deploys", Workspace: "releases"})
	holder.sh("echo $DEPLOY | rev >/work/kept")
	verification := get(named.StartVerify(ctx, api.VerifyRequest{
		ID: holder.ID, Repo: "missing", Base: "HEAD", Head: "HEAD", Tests: "true", Runtime: api.Container,
	}))(t).VerifyID
	before := endOfShell(t, outsider.Client, holder)
	review := get(named.Review(ctx, api.ReviewRequest{ID: holder.ID, What: "look", Open: api.OpenBox, PersonWait: api.PersonWait{WaitSec: new(0)}}))(t)
	embed := api.EmbedRequest{ID: holder.ID, Grants: []string{api.GrantFiles}}
	framed := serverWithKey(a.Server, linkFragment(get(askAs[api.Embed](t, outsider.person, "POST /v1/embeds", embed))(t).URL))
	refused(t, errOf(askAs[api.Done](t, insider.person, "PUT /v1/restrictions/secret/DEPLOY", nil)), api.Forbidden, "owners")
	refused(t, errOf(askAs[api.Done](t, a.Owner.person, "PUT /v1/restrictions/secret/DEPLOY", api.Restriction{Members: []string{"nobody"}})), api.Invalid, "no member")
	restrictTo(t, a, api.RestrictSecret, "DEPLOY", []string{insider.ID}, nil)
	refused(t, before(), api.Forbidden, "secret DEPLOY")
	refused(t, errOf(framed.Status(ctx, holder.BoxRef)), api.Unauthenticated, "withdrawn")
	refused(t, errOf(askAs[api.Embed](t, outsider.person, "POST /v1/embeds", embed)), api.Forbidden, "secret DEPLOY")

	// Taking the secret from the box leaves what it wrote.
	get(named.UseSecrets(ctx, api.UseSecretsRequest{ID: holder.ID, Remove: []string{"DEPLOY"}}))(t)
	snapshot := get(named.CreateSnapshot(ctx, api.CreateSnapshotRequest{BoxRef: holder.BoxRef}))(t).Snapshot
	fork := boxWithID(t, named, get(named.Fork(ctx, api.ForkRequest{BoxRef: holder.BoxRef}))(t).Boxes[0].ID)
	own, rewound := newBox(t, unnamed, api.StartRequest{}), newBox(t, named, api.StartRequest{})
	get(named.Rewind(ctx, api.Moment{BoxRef: rewound.BoxRef, Snapshot: snapshot}))(t)

	minted := serverWithKey(a.Server, get(unnamed.CreateKey(ctx, api.KeyRequest{Name: "minted"}))(t).APIKey)
	for who, c := range map[string]*client.Client{"a member": outsider.Client, "their key": unnamed.Client, "its key": minted.Client, "an owner's key": a.Client} {
		start := func(r api.StartRequest) error { r.Goal = "reach it"; return errOf(c.Start(ctx, r)) }
		for way, err := range map[string]error{
			"start":            start(api.StartRequest{Secrets: []string{"DEPLOY"}}),
			"start by key":     start(api.StartRequest{Key: "deploys"}),
			"start a snapshot": start(api.StartRequest{FromSnapshot: snapshot}),
			"share /work":      start(api.StartRequest{Workspace: "releases"}),
			"link":             start(api.StartRequest{Services: []api.Service{{Name: "db", Port: 5432, FromBox: holder.ID}}}),
			"inject":           errOf(c.UseSecrets(ctx, api.UseSecretsRequest{ID: own.ID, Names: []string{"DEPLOY"}})),
			"fork with it":     errOf(c.Fork(ctx, api.ForkRequest{BoxRef: own.BoxRef, Secrets: []string{"DEPLOY"}})),
			"rewind to it":     errOf(c.Rewind(ctx, api.Moment{BoxRef: own.BoxRef, Snapshot: snapshot})),
			"replace":          errOf(c.SetSecret(ctx, secret)),
			"delete":           errOf(c.DeleteSecret(ctx, secret.SecretRef)),
			"status":           errOf(c.Status(ctx, holder.BoxRef)),
			"terminal":         errOf(c.Attach(ctx, api.AttachRequest{BoxRef: holder.BoxRef, Start: &api.Command{Cmd: "true"}})),
			"download":         errOf(c.Download(ctx, holder.path("kept"))),
			"fork":             errOf(c.Fork(ctx, api.ForkRequest{BoxRef: holder.BoxRef})),
			"snapshot":         errOf(c.CreateSnapshot(ctx, api.CreateSnapshotRequest{BoxRef: holder.BoxRef})),
			"its fork":         errOf(c.Download(ctx, fork.path("kept"))),
			"a rewound box":    errOf(c.Download(ctx, rewound.path("kept"))),
			"its workspace":    errOf(c.DownloadFromWorkspace(ctx, api.WorkspacePath{WorkspaceRef: api.WorkspaceRef{Workspace: "releases"}, Path: "kept"})),
			"its review":       errOf(c.GetReview(ctx, api.ReviewRef{ReviewID: review.ReviewID})),
			"its verification": errOf(c.WaitVerify(ctx, api.VerifyWait{VerifyRef: api.VerifyRef{VerifyID: verification}})),
			"a takeover":       errOf(c.Takeover(ctx, api.TakeoverRequest{ID: holder.ID, Note: "mine"})),
		} {
			if !api.IsType(err, api.Forbidden) || !strings.Contains(err.Error(), "secret DEPLOY") {
				t.Errorf("%s, by %s: got %v", way, who, err)
			}
		}
		equal(t, len(get(c.UseSecrets(ctx, api.UseSecretsRequest{}))(t).Names), 0)
		for _, listed := range get(c.List(ctx, api.ListRequest{}))(t).Boxes {
			equal(t, listed.Restricted, listed.ID != own.ID)
			equal(t, listed.WebURL == "", listed.Restricted)
		}
	}
	equal(t, get(askAs[api.ReviewList](t, outsider.person, "GET /v1/reviews", nil))(t).Reviews[0].ShareURL, "")
	own.sh("printf 'secrets: [DEPLOY]\\n' >sandlot.yaml")
	get(askAs[api.ProjectResult](t, outsider.person, "POST /v1/boxes/"+own.ID+"/setup", nil))(t)
	equal(t, own.sh("echo ${DEPLOY:-none}"), "none")

	get(insider.Status(ctx, holder.BoxRef))(t)
	get(a.Owner.Status(ctx, holder.BoxRef))(t)
	holder.stop()
	get(named.DeleteSecret(ctx, secret.SecretRef))(t)
	refused(t, errOf(unnamed.Start(ctx, api.StartRequest{Goal: "its checkpoint", Key: "deploys"})), api.Forbidden, "secret DEPLOY")
	get(askAs[api.Done](t, a.Owner.person, "DELETE /v1/restrictions/secret/DEPLOY", nil))(t)
	get(unnamed.Status(ctx, fork.BoxRef))(t)
}

func TestARestrictedEnvironmentIsForANamedKeyAndTheKeysThatItMakes(t *testing.T) {
	t.Parallel()
	ctx, a := t.Context(), newAccount(t, shared(t))
	maker := newMember(t, a, api.Member)
	named, namedID := keyOfMember(t, a, maker)
	sibling, _ := keyOfMember(t, a, maker)
	production := api.SetEnvironmentRequest{EnvironmentRef: api.EnvironmentRef{Env: "production"}, Connections: []api.Connection{{Name: "vpc", Addresses: []string{"db.example:5432"}}}}
	refused(t, errOf(named.SetEnvironment(ctx, production)), api.Forbidden, "owners")
	get(a.SetEnvironment(ctx, production))(t)
	restrictTo(t, a, api.RestrictEnvironment, "production", nil, []string{namedID})

	child := serverWithKey(a.Server, get(named.CreateKey(ctx, api.KeyRequest{Name: "child"}))(t).APIKey)
	b := newBox(t, child, api.StartRequest{Environment: "production"})
	equal(t, b.sh("echo $SANDLOT_ENVIRONMENT"), "production")
	config := api.ServiceConfigRef{EnvironmentRef: production.EnvironmentRef, Service: "api"}
	for _, err := range []error{
		errOf(sibling.Start(ctx, api.StartRequest{Goal: "reach it", Environment: "production"})),
		errOf(maker.Exec(ctx, api.ExecRequest{BoxRef: b.BoxRef, Command: api.Command{Cmd: "true"}})),
		errOf(maker.SetServiceConfig(ctx, config, strings.NewReader("A=1"))),
		errOf(askAs[api.Done](t, maker.person, "POST /v1/environments/production/services/api/import", nil)),
		errOf(a.SetEnvironment(ctx, production)),
		errOf(a.ReplaceConnectorToken(ctx, api.ConnectionRef{EnvironmentRef: production.EnvironmentRef, Connection: "vpc"})),
		errOf(a.DeleteEnvironment(ctx, production.EnvironmentRef)),
	} {
		refused(t, err, api.Forbidden, "environment production")
	}

	// Giving a box a restricted secret puts out whoever else is in it.
	get(a.SetSecret(ctx, api.SetSecretRequest{SecretRef: api.SecretRef{Name: "LATE"}, Value: new("given-later")}))(t)
	restrictTo(t, a, api.RestrictSecret, "LATE", nil, []string{namedID})
	open := newBox(t, named, api.StartRequest{})
	inside := endOfShell(t, sibling.Client, open)
	given := get(named.UseSecrets(ctx, api.UseSecretsRequest{ID: open.ID, Names: []string{"LATE"}}))(t)
	equal(t, slices.Contains(given.Names, "LATE"), true)
	refused(t, inside(), api.Forbidden, "secret LATE")
}
