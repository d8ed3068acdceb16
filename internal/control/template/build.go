package template

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/pace"
	"github.com/sandlot/sandlot/internal/store"
)

const (
	buildLimit = time.Hour
	// readyPatience is less than a sandbox has, since each one runs the start command again.
	readyPatience = 45 * time.Second
	retryPause    = 2 * time.Second
	defaultUser   = "user"

	// The SDKs know these steps by name, and the others by number, from 1.
	baseStep  = "base"
	finalStep = "finalize"
)

// Recipe is E2B's own, with the build that it is for.
type Recipe struct {
	BuildRef
	FromImage    string `json:"fromImage,omitempty" max:"512"`
	FromTemplate string `json:"fromTemplate,omitempty" max:"400"`
	Credentials  bool   `json:"credentials,omitempty"` // some were given for the image's registry
	Force        bool   `json:"force,omitempty"`
	Steps        []Step `json:"steps,omitempty" max:"256"`
	StartCmd     string `json:"startCmd,omitempty" max:"100000"`
	ReadyCmd     string `json:"readyCmd,omitempty" max:"100000"`
}

// Step is one instruction of a recipe.
type Step struct {
	Type      string   `json:"type" required:"true" max:"32"`
	Args      []string `json:"args,omitempty" max:"512"`
	FilesHash string   `json:"filesHash,omitempty" max:"128"`
	Force     bool     `json:"force,omitempty"`
}

// build is one that is under way.
type build struct {
	*Service
	store.TemplateBuild
	template store.Template
	recipe   Recipe
	log      buildLog
	cancel   context.CancelCauseFunc

	box    api.BoxRef
	now    store.TemplateLayer
	layers []store.TemplateLayer
}

// Start runs a build in the background, as its caller, for as long as their key holds.
func (s *Service) Start(ctx context.Context, r Recipe) (*api.Done, error) {
	if (r.FromImage == "") == (r.FromTemplate == "") {
		return nil, api.Errorf(api.Invalid, "a build needs fromImage or fromTemplate, and not both")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t, row, err := s.findAnyBuild(ctx, r.BuildRef)
	if err != nil {
		return nil, err
	}
	row.Status = building
	if err := s.Store.AdvanceTemplateBuild(ctx, waiting, row, nil); errors.Is(err, store.ErrConflict) {
		return nil, api.Errorf(api.Invalid, "build %s has been started already; ask for a new one", row.ID)
	} else if err != nil {
		return nil, err
	}
	b := &build{Service: s, TemplateBuild: row, template: t, recipe: r}
	ctx, b.cancel = context.WithCancelCause(account.With(context.Background(), account.From(ctx)))
	if s.running == nil {
		s.running = map[string]*build{}
	}
	s.running[b.ID] = b
	go b.watch(ctx)
	go func() { b.finish(ctx, b.run(ctx)) }()
	return &api.Done{OK: true}, nil
}

// watch ends the build at its limit, or with its key.
func (b *build) watch(ctx context.Context) {
	for limit := time.After(buildLimit); ; {
		select {
		case <-ctx.Done():
			return
		case <-limit:
			b.cancel(api.Errorf(api.TooLarge, "the build took more than %s; move its slow steps into a template that this one starts from", buildLimit))
		case <-time.After(retryPause):
			if _, err := b.Holder(ctx, account.From(ctx).KeyID); api.IsType(err, api.Unauthenticated) {
				b.cancel(err)
			}
		}
	}
}

func (b *build) finish(ctx context.Context, failure error) {
	failure, tags := cmp.Or(context.Cause(ctx), failure), b.Detail.V.Tags
	b.cancel(nil)
	ctx = asServer(ctx, b.template.AccountID)
	stopErr := b.stopBox(ctx, b.box.ID)
	if failure == nil {
		b.Status, b.Detail.V.Result = ready, b.now
		b.say(ctx, "info", "Build finished in "+time.Since(b.CreatedAt.Time).Round(time.Millisecond).String())
	} else {
		b.Status, tags = failed, nil
		b.Detail.V.Failure = &store.BuildFailure{Message: b.masked(ctx, failure.Error()), Step: b.log.step, Lines: b.log.tail}
		b.say(ctx, "error", "Build failed: "+failure.Error())
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.Store.AdvanceTemplateBuild(ctx, building, b.TemplateBuild, b.log.all(), tags...)
	if errors.Is(err, store.ErrConflict) { // the template has been deleted
		err = nil
	} else if err == nil && len(b.layers) > 0 {
		err = b.Store.SetTemplateLayers(ctx, b.TemplateID, b.layers)
	}
	delete(b.running, b.ID)
	if err = errors.Join(stopErr, err, b.tidy(ctx, b.template)); err != nil {
		b.Log.Error("cannot finish a template's build", "build", b.ID, "error", err)
	}
}

// masked keeps secrets out of the database, where a log outlasts them.
func (b *build) masked(ctx context.Context, text string) string {
	set, err := b.Boxes.Masks(ctx, "")
	if err != nil {
		return "(withheld, because it cannot be checked for secrets)"
	}
	return set.String(text)
}

func (b *build) say(ctx context.Context, level, text string) { b.log.say(level, b.masked(ctx, text)) }

func (b *build) run(ctx context.Context) error {
	b.log.begin(baseStep)
	start, err := patiently(ctx, b, b.base)
	if err != nil {
		return err
	}
	keys := b.keys()
	if b.layers = b.cached(ctx, keys); len(b.layers) > 0 {
		b.now = b.layers[len(b.layers)-1]
		start.Image, start.FromSnapshot = "", b.now.Snapshot
	}
	if err := b.open(ctx, start); err != nil {
		return err
	}
	for i, key := range keys {
		title, work := "[base] FROM "+cmp.Or(b.recipe.FromImage, b.recipe.FromTemplate), b.provision
		if i > 0 {
			step := b.recipe.Steps[i-1]
			b.log.begin(strconv.Itoa(i))
			title = fmt.Sprintf("[%d/%d] %s %s", i, len(keys)-1, step.Type, strings.TrimSpace(strings.Join(step.Args, " ")))
			work = func(ctx context.Context) error { return b.do(ctx, step) }
		}
		if i < len(b.layers) {
			b.say(ctx, "info", "CACHED "+title)
			continue
		}
		b.say(ctx, "info", title)
		if err := work(ctx); err != nil {
			return err
		}
		if i == 0 || !onlySetsVariables(b.recipe.Steps[i-1]) {
			if err := b.save(ctx); err != nil {
				return err
			}
		}
		b.now.Key = key
		b.layers = append(b.layers, b.now)
	}
	b.log.begin(finalStep)
	return b.finalize(ctx)
}

// patiently waits for an image that is being pulled or built, and for room on the host.
func patiently[T any](ctx context.Context, b *build, attempt func(context.Context) (T, error)) (T, error) {
	for {
		result, err := attempt(ctx)
		if !api.IsType(err, api.NoCapacity) {
			return result, err
		}
		b.log.print(b.masked(ctx, "Waiting: "+err.Error()))
		if !pace.Sleep(ctx, retryPause) {
			return result, err
		}
	}
}

// base gives the start of a box that has run no step, and sets the first layer.
func (b *build) base(ctx context.Context) (api.StartRequest, error) {
	r := b.recipe
	info, err := b.Boxes.Node.Info(ctx)
	b.now = store.TemplateLayer{Key: info.Image, User: defaultUser}
	switch image := strings.TrimSuffix(strings.TrimPrefix(r.FromImage, "docker.io/"), ":latest"); {
	case err != nil, image == "e2bdev/base":
		return api.StartRequest{}, err
	case r.Credentials:
		return api.StartRequest{}, api.Errorf(api.Unsupported,
			"Sandlot takes no credentials for one build's image; push %s to this server's registry, and name it without them", r.FromImage)
	case r.FromImage != "":
		b.now.Key = r.FromImage
		return api.StartRequest{Image: r.FromImage}, nil
	}
	parent, err := b.Sandboxes.Template(ctx, r.FromTemplate)
	if err != nil {
		return api.StartRequest{}, err
	}
	b.now.Key, b.now.Toolchains = cmp.Or(parent.Start.FromSnapshot, parent.Start.Image+info.Image+parent.ID), parent.Toolchains
	b.now.User, b.now.Workdir, b.now.Launch = cmp.Or(parent.User, defaultUser), parent.Workdir, parent.Launch
	if _, built, err := b.findBuild(ctx, r.FromTemplate); err == nil {
		b.now.Key, b.now.Env = b.now.Key+built.ID, built.Detail.V.Result.Env
	}
	return api.StartRequest{Image: parent.Start.Image, FromSnapshot: parent.Start.FromSnapshot, Toolchains: parent.Toolchains, Runtime: parent.Start.Runtime}, nil
}

// keys names the base, and then the build after each step.
func (b *build) keys() []string {
	digest := func(parts ...any) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts))) }
	keys := []string{digest(b.now.Key, stepScript)}
	for i, step := range b.recipe.Steps {
		keys = append(keys, digest(keys[i], step.Type, step.Args, step.FilesHash))
	}
	return keys
}

// cached gives the layers of the last build that this one need not make again.
func (b *build) cached(ctx context.Context, keys []string) []store.TemplateLayer {
	had := b.template.Layers.V
	for i, layer := range had {
		forced := b.recipe.Force || i > 0 && i < len(keys) && b.recipe.Steps[i-1].Force
		if forced || i == len(keys) || keys[i] != layer.Key {
			return slices.Clone(had[:i])
		} else if _, err := b.Store.Snapshot(ctx, b.template.AccountID, "", layer.Snapshot); err != nil {
			return slices.Clone(had[:i])
		}
	}
	return had
}

func (b *build) open(ctx context.Context, start api.StartRequest) error {
	detail := &b.Detail.V
	start.Goal, start.TTLSec = "Build the E2B template "+b.template.Name, int((buildLimit + time.Minute).Seconds())
	start.CPUs, start.MemoryMB, start.IdleTimeoutMin = float64(detail.CPUs), detail.MemoryMB, buildLimit.Minutes()
	started, err := patiently(ctx, b, func(ctx context.Context) (*api.StartResult, error) { return b.Boxes.Start(ctx, start) })
	if err != nil {
		return err
	}
	for _, warning := range account.Warnings(ctx) {
		b.say(ctx, "warn", warning)
	}
	b.box.ID, detail.BoxID = started.ID, started.ID
	if err := b.Store.AdvanceTemplateBuild(ctx, building, b.TemplateBuild, nil); err != nil {
		return err
	}
	if detail.FreeMB > started.Caps.DiskMB {
		return api.Errorf(api.NoSpace, "minFreeDiskMb is %d, and a box on this server has %d MB of disk; ask for less", detail.FreeMB, started.Caps.DiskMB)
	}
	return nil
}

func (b *build) save(ctx context.Context) error {
	name := snapshotPrefix + b.TemplateID + ":" + account.RandomID(10)
	_, err := b.Boxes.SnapshotToTheEnd(ctx, api.CreateSnapshotRequest{BoxRef: b.box, Name: name, Memory: new(false)})
	b.now.Snapshot = name
	return err
}

// finalize tries the start command. The snapshot is from before it, since each sandbox runs it afresh.
func (b *build) finalize(ctx context.Context) error {
	own := store.Launch{Start: b.recipe.StartCmd, Ready: b.recipe.ReadyCmd, User: b.now.User, Cwd: b.now.Workdir, Env: b.now.Env}
	if own.Start != "" {
		own.Start, own.Ready = withOwnPath(own.Start, own.Env), withOwnPath(cmp.Or(own.Ready, "sleep 1"), own.Env)
		b.now.Launch = &own
	}
	var launches []store.Launch
	if b.now.Launch != nil {
		launches = append(launches, *b.now.Launch)
	}
	if own.Start == "" && own.Ready != "" {
		launches = append(launches, own)
	}
	for _, launch := range launches {
		b.say(ctx, "info", "[finalize] Running the start command, and waiting for the ready command")
		text, err := b.Sandboxes.Launch(ctx, b.box.ID, launch, readyPatience)
		out := output{log: &b.log, label: "start"}
		out.cut([]byte(b.masked(ctx, text)))
		if out.endLine(); err != nil {
			return err
		}
	}
	return nil
}
