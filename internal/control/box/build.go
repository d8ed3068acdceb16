package box

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/guestproto"
	"github.com/sandlot/sandlot/internal/pace"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/tree"
)

const (
	buildTimeout = 30 * time.Minute // for the command by default, and for each of hashing, saving and restoring
	keyVersion   = 1                // of what a key covers, and of the packs' format
)

// BuildCache keeps the results of build steps.
type BuildCache interface {
	Find(ctx context.Context, key string) (store.Build, error)
	Restore(ctx context.Context, boxID string, entry store.Build, step tree.BuildStep) error
	Save(ctx context.Context, boxID, key, summary string, step tree.BuildStep) (size int64, err error)
}

// Build restores a step's outputs from the cache, or runs it and saves them.
func (s *Service) Build(ctx context.Context, r api.BuildRequest) (*api.BuildResult, error) {
	if len(r.Out) == 0 {
		return nil, api.Errorf(api.Invalid, "out is empty; name the files or folders that the command makes, or use sandbox_exec")
	}
	return s.build(ctx, r, tree.BuildGuess{})
}

// build also takes a request with no outputs, which it just runs.
func (s *Service) build(ctx context.Context, r api.BuildRequest, guess tree.BuildGuess) (*api.BuildResult, error) {
	b, err := s.find(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	step, err := buildStep(r)
	if err != nil {
		return nil, err
	}
	step.Guess = guess
	return s.Builds.await(ctx, b, []any{r.ID, r.Cmd, r.Env, step}, func(ctx context.Context, job *buildJob) (*api.BuildResult, error) {
		turn, err := s.awaitTurn(ctx, r.ID, buildTimeout) // the job outlasts its call, and so does its wait
		if err != nil {
			return nil, err
		}
		defer s.endTurn(ctx, turn, r.ID, "")
		v, err := s.begin(ctx, r.ID, s.find, true) // as a stream, which a freeze only pauses
		if err != nil {
			return nil, err
		}
		defer v.leave()
		result, err := (&building{v, job, r, step, ""}).do()
		return result, v.explain(err)
	})
}

func buildStep(r api.BuildRequest) (step tree.BuildStep, err error) {
	step.Dir = inBox(r.Dir)
	if step.Inputs, err = buildPatterns("inputs", step.Dir, r.Inputs); err != nil {
		return step, err
	}
	if step.Out, err = buildPatterns("out", step.Dir, r.Out); err != nil {
		return step, err
	}
	for i, out := range step.Out {
		if within(step.Dir, out) || within(api.WorkDir, out) {
			return step, api.Errorf(api.Invalid, "out has %.100q, so a restore would replace the sources too; name what the command makes, such as dist or node_modules", r.Out[i])
		}
		if j := slices.IndexFunc(step.Inputs, func(input string) bool { return within(input, out) }); j >= 0 {
			return step, api.Errorf(api.Invalid, "the input %.100q is part of out, which a restore replaces; take it out of one of them", r.Inputs[j])
		}
	}
	return step, checkEnv(r.Env)
}

// buildPatterns makes them absolute.
func buildPatterns(argument, dir string, given []string) (patterns []string, err error) {
	for _, text := range given {
		pattern := path.Join(dir, text)
		if path.IsAbs(text) {
			pattern = path.Clean(text)
		} else if rest, ok := strings.CutPrefix(text, "~/"); ok {
			pattern = path.Join("/root", rest)
		}
		for strings.HasSuffix(pattern, "/**") { // a folder stands for all in it
			pattern = path.Dir(pattern)
		}
		top, _, _ := strings.Cut(pattern[1:], "/")
		switch {
		case text == "" || len(pattern) > tree.MaxPathBytes || strings.Contains(pattern, "\x00"):
			return nil, api.Errorf(api.Invalid, "%s has %.60q, which is not a path; give one of 1 to %d bytes", argument, text, tree.MaxPathBytes)
		case text[0] == '!' || strings.Contains(text, "{") && strings.Contains(text, ","):
			return nil, api.Errorf(api.Invalid, "%s has %.100q, but globs know only *, ?, [] and **; list each path or glob that counts", argument, text)
		case slices.Contains([]string{"", "proc", "sys", "dev", ".sandlot"}, top) || strings.ContainsAny(top, "*?[") || within(pattern, guestproto.SbxDir):
			return nil, api.Errorf(api.Invalid, "%s has %.100q, which takes in the system's or Sandlot's own files; name the project's", argument, text)
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// building is one build step under way.
type building struct {
	*visit
	job     *buildJob
	request api.BuildRequest
	step    tree.BuildStep
	key     string
}

// follow waits a while for a command to end. It pauses first, since a guest may answer at once for ever.
func (b *building) follow(procID string) (guestproto.Proc, error) {
	if !pace.Sleep(b.ctx, 50*time.Millisecond) {
		return guestproto.Proc{}, context.Cause(b.ctx)
	}
	return callGuest(b.ctx, b.Service, b.box.ID, guestproto.Run, guestproto.RunRequest{ID: procID, Wait: 10 * time.Second})
}

// awaitOrphan waits for this step's command if an earlier server left it running: two would spoil each other's files.
func (b *building) awaitOrphan() error {
	activity, err := ask(b.visit, guestproto.Survey, guestproto.None{}, patience)
	for _, proc := range activity.Procs {
		for running := proc.StillRunning && strings.HasPrefix(proc.Note, b.job.tag); running; {
			now, err := b.follow(proc.BgID)
			if err != nil {
				return err
			}
			running = now.StillRunning
		}
	}
	return err
}

func (b *building) do() (*api.BuildResult, error) {
	if err := b.awaitOrphan(); err != nil {
		return nil, err
	}
	if len(b.step.Out) == 0 {
		return b.run()
	}
	prints, err := b.readInputs()
	if err == nil {
		b.key, err = b.keyOf(prints)
	}
	if err != nil {
		return nil, err
	}
	if len(prints) == 0 && b.step.Guess.Names != nil {
		account.Warn(b.ctx, "The setup is not cached, because the project has no lock file; name its inputs and out.")
		return b.run()
	}
	b.Builds.awaitSaves(b.ctx, b.key)
	entry, err := b.Builds.cache.Find(b.ctx, b.key)
	if err == nil {
		result, err := b.restore(entry)
		if err == nil || b.ctx.Err() != nil {
			return result, err
		}
		account.Warn(b.ctx, fmt.Sprintf("The cached result was not restored, so the command ran: %s.", api.Shorten(err.Error(), 500)))
	} else if !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	result, err := b.run()
	if err == nil && *result.ExitCode == 0 {
		b.step.Prints = prints
		b.save(result)
	}
	return result, err
}

func (b *building) readInputs() ([]byte, error) {
	defer time.AfterFunc(buildTimeout, func() { b.cancel(errSlow) }).Stop()
	request, _ := json.Marshal(b.step)
	reply, err := b.callTree(tree.OpBuildInputs, b.step.Dir, bytes.NewReader(request))
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	var inputs tree.BuildInputs
	answer, err := io.ReadAll(io.LimitReader(reply, 64*tree.MaxInputs))
	if err == nil {
		err = json.Unmarshal(answer, &inputs)
	}
	var unmatched []string
	for i, input := range b.request.Inputs {
		if slices.Contains(inputs.Unmatched, i) {
			unmatched = append(unmatched, input)
		}
	}
	switch names := api.Shorten(strings.Join(unmatched, ", "), 300); {
	case len(unmatched) == 0:
	case len(unmatched) == len(b.request.Inputs):
		return nil, api.Errorf(api.NotFound, "no file in %s matches inputs (%s), so no change could cause a new build; mend them, or put the code there first", b.step.Dir, names)
	default:
		account.Warn(b.ctx, "No file matches these inputs: "+names+".")
	}
	b.step.Since = inputs.Now
	return inputs.Prints, err
}

// keyOf leaves out what differs for every box, such as its id and URLs.
func (b *building) keyOf(prints []byte) (string, error) {
	c, env := b.box.Config, map[string]string{}
	maps.Copy(env, c.Env)
	err := b.secretVariables(b.ctx, b.box, env)
	maps.Copy(env, b.request.Env)
	builds, buildsErr := b.Node.ToolchainBuilds(b.ctx, c.Toolchains)
	trees := map[string]string{}
	for _, build := range builds {
		trees[build.Name] = build.Tree
	}
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode([]any{
		keyVersion, b.request.Cmd, b.step.Guess.Out, b.step.Dir, slices.Sorted(slices.Values(b.step.Out)), env, c.Environment, c.Image, trees,
	})
	sum.Write(prints)
	return hex.EncodeToString(sum.Sum(nil)), cmp.Or(err, buildsErr)
}

func (b *building) summary() string { return api.Command{Cmd: b.request.Cmd}.Summary(summaryBytes) }

func (b *building) restore(entry store.Build) (*api.BuildResult, error) {
	st, err := b.beginStep("build", b.summary(), b.request.Note)
	if err != nil {
		return nil, err
	}
	b.job.step.Store(int64(st.Number))
	ctx, cancel := context.WithTimeoutCause(b.ctx, buildTimeout, errSlow)
	defer cancel()
	if err := st.end("restored from the cache", b.Builds.cache.Restore(ctx, b.box.ID, entry, b.step)); err != nil {
		return nil, err
	}
	return &api.BuildResult{
		Reused: true, Cached: true, Out: b.request.Out, Bytes: entry.Bytes,
		ExecResult: api.ExecResult{Exit: api.Exit{ExitCode: new(0)}, DurationMs: st.DurationMs, Step: st.Number},
	}, nil
}

// run gives the command's end. The output of one that outlasts its first call is the end of its log.
func (b *building) run() (*api.BuildResult, error) {
	r := b.request
	ran, err := b.execIn(b.ctx, api.ExecRequest{
		BoxRef: r.BoxRef, Command: api.Command{Cmd: r.Cmd, Cwd: b.step.Dir, Env: r.Env, Note: strings.TrimSpace(b.job.tag + " " + r.Note)},
		TimeoutSec: cmp.Or(r.TimeoutSec, buildTimeout.Seconds()), WaitSec: max(time.Until(b.job.answerBy)-time.Second, time.Second).Seconds(),
	}, nil, turn{}) // the job has its turn
	if err != nil {
		return nil, err
	}
	b.job.step.Store(int64(ran.Step))
	result := &api.BuildResult{ExecResult: *ran}
	for result.StillRunning {
		b.job.sofar.Store(new(result.ExecResult))
		proc, err := b.follow(ran.BgID)
		if api.IsType(err, api.NoCapacity) { // frozen, or too busy to take a call
			continue
		} else if err != nil {
			return nil, err
		}
		proc.BgID = ran.BgID
		shown := procResult(proc)
		result.Exit, result.StillRunning, result.DurationMs, result.LogPath = shown.Exit, shown.StillRunning, shown.DurationMs, shown.LogPath
		result.Stdout, result.Stderr, result.Truncated = shown.LogTail, "", len(shown.LogTail) < len(proc.Tail)
		if b.settle(b.ctx, b.box.ID, proc) {
			b.endLongRun(result)
		}
	}
	if result.ExitCode == nil {
		return nil, api.Errorf(api.Unavailable, "the box did not say how the command ended; see its status")
	}
	return result, nil
}

// endLongRun adds a step, as a wait does, so that there is a snapshot of what the command made.
func (b *building) endLongRun(result *api.BuildResult) {
	if st, err := b.beginStep("wait", result.BgID+": "+b.summary(), ""); err == nil {
		_ = st.end(describeExit(result.Exit), nil)
		b.job.step.Store(int64(st.Number))
	}
	result.BgID = ""
}

// save only warns of a failure, since the outputs are there.
func (b *building) save(result *api.BuildResult) {
	defer b.Builds.beginSave(b.key)()
	ctx, cancel := context.WithTimeoutCause(b.ctx, buildTimeout, errSlow)
	defer cancel()
	size, err := b.Builds.cache.Save(ctx, b.box.ID, b.key, b.summary(), b.step)
	if err != nil {
		account.Warn(ctx, fmt.Sprintf("The result was not cached: %s.", api.Shorten(b.explain(err).Error(), 500)))
		return
	}
	result.Cached, result.Out, result.Bytes = true, b.request.Out, size
}
