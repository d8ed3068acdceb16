package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
)

var (
	modelSeed   = flag.Uint64("model.seed", 1, "the seed of the random operations")
	modelRounds = flag.Int("model.rounds", 60, "how many operations each caller makes")
)

// files is what a box's /work may hold. A write whose reply was lost leaves a name with two
// possible contents; "" stands for no file.
type files map[string][]string

func (f files) clone() files {
	copied := files{}
	for name, possible := range f {
		copied[name] = slices.Clone(possible)
	}
	return copied
}

type modelBox struct {
	ref   api.BoxRef
	key   string
	files files
}

// caller owns some boxes, and knows what they hold. Others only freeze and read them.
type caller struct {
	ctx       context.Context
	client    *client.Client
	name      string
	random    *rand.Rand
	counter   int
	boxes     []*modelBox
	snapshots map[string]files
	stopped   map[string]files // by key
}

// cut reports whether a call's outcome is unknown, because the server was killed under it.
func cut(err error) bool {
	return api.IsType(err, api.Unavailable) || api.IsType(err, api.NoCapacity) && strings.Contains(err.Error(), "still starting")
}

// persist repeats a call that is safe to repeat until it is answered, and reports whether it had to.
func persist[T any](c *caller, what string, call func() (T, error)) (result T, repeated bool) {
	for deadline := time.Now().Add(2 * time.Minute); ; repeated = true {
		result, err := call()
		if err == nil {
			return result, repeated
		}
		if !cut(err) && !strings.Contains(err.Error(), "frozen during this call") || time.Now().After(deadline) {
			panic(fmt.Sprintf("%s: %v", what, err))
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (c *caller) unique() string {
	c.counter++
	return fmt.Sprintf("%s-%d", c.name, c.counter)
}

func (c *caller) start() {
	request, content := api.StartRequest{Goal: c.name, RequestID: c.unique(), Lazy: c.random.IntN(4) == 0, IdleTimeoutMin: brief}, files{}
	switch c.random.IntN(3) {
	case 0:
		request.Key = c.unique()
		if keys := slices.Sorted(maps.Keys(c.stopped)); len(keys) > 0 {
			request.Key, content = keys[0], c.stopped[keys[0]]
			delete(c.stopped, request.Key)
		}
	case 1:
		if id := c.someSnapshot(); id != "" {
			request.FromSnapshot, content = id, c.snapshots[id].clone()
		}
	}
	started, _ := persist(c, "start", func() (*api.StartResult, error) { return c.client.Start(c.ctx, request) })
	c.boxes = append(c.boxes, &modelBox{ref: api.BoxRef{ID: started.ID}, key: request.Key, files: content})
}

func (c *caller) someSnapshot() string {
	if ids := slices.Sorted(maps.Keys(c.snapshots)); len(ids) > 0 {
		return ids[c.random.IntN(len(ids))]
	}
	return ""
}

// write is not repeated, so that a lost reply leaves both outcomes open.
func (c *caller) write(b *modelBox) {
	name, content := fmt.Sprint("f", c.random.IntN(4)), c.unique()
	var err error
	if c.random.IntN(2) == 0 {
		_, err = c.client.WriteFile(c.ctx, api.WriteRequest{PathRef: api.PathRef{BoxRef: b.ref, Path: name}, Content: &content})
	} else {
		_, err = c.run(b, fmt.Sprintf("printf %s >.%[1]s && mv .%[1]s %s", content, name))
	}
	if b.files[name] == nil {
		b.files[name] = []string{""}
	}
	switch {
	case err == nil:
		b.files[name] = []string{content}
	case cut(err) || strings.Contains(err.Error(), "frozen during this call"):
		b.files[name] = append(b.files[name], content)
		c.verify(b)
	default:
		panic(fmt.Sprintf("write to %s: %v", b.ref.ID, err))
	}
}

func (c *caller) run(b *modelBox, cmd string) (string, error) {
	result, err := c.client.Exec(c.ctx, api.ExecRequest{BoxRef: b.ref, Command: api.Command{Cmd: cmd}})
	switch {
	case err != nil:
		return "", err
	case result.StillRunning:
		return "", api.Errorf(api.Conflict, "frozen during this call")
	case *result.ExitCode != 0 || strings.Contains(strings.Join(result.Warnings, ""), "processes were lost"):
		return "", fmt.Errorf("%s gave %+v", cmd, result)
	}
	return result.Stdout, nil
}

// verify first lets a command end that a killed server had started.
func (c *caller) verify(b *modelBox) {
	const dump = `while test $(pgrep -cx bash) -gt 2; do sleep 0.01; done; for f in f0 f1 f2 f3; do cat $f 2>/dev/null; echo; done`
	out, _ := persist(c, "read "+b.ref.ID, func() (string, error) { return c.run(b, dump) })
	for i, content := range strings.Split(strings.TrimSuffix(out, "\n"), "\n") {
		name := fmt.Sprint("f", i)
		if possible := b.files[name]; !slices.Contains(possible, content) && (possible != nil || content != "") {
			panic(fmt.Sprintf("%s of box %s holds %q, and the model has %q", name, b.ref.ID, content, possible))
		}
		b.files[name] = []string{content}
	}
}

func (c *caller) stop(b *modelBox) {
	c.verify(b)
	persist(c, "stop", func() (*api.StopResult, error) { return c.client.Stop(c.ctx, api.StopRequest{BoxRef: b.ref}) })
	c.boxes = slices.DeleteFunc(c.boxes, func(other *modelBox) bool { return other == b })
	if b.key != "" {
		c.stopped[b.key] = b.files
	}
	c.expect(b, api.Stopped)
}

func (c *caller) expect(b *modelBox, states ...api.State) {
	status, _ := persist(c, "status", func() (*api.Status, error) { return c.client.Status(c.ctx, b.ref) })
	if !slices.Contains(states, status.Status) {
		panic(fmt.Sprintf("box %s is %s (%s), and the model has %v", b.ref.ID, status.Status, status.Reason, states))
	}
}

func (c *caller) act() {
	choice := c.random.IntN(20)
	if len(c.boxes) == 0 || choice < 2 && len(c.boxes) < 4 {
		c.start()
		return
	}
	switch b := c.boxes[c.random.IntN(len(c.boxes))]; {
	case choice < 9:
		c.write(b)
	case choice < 11:
		c.verify(b)
	case choice < 13:
		persist(c, "freeze", func() (*api.FreezeResult, error) { return c.client.Freeze(c.ctx, b.ref) })
		c.expect(b, api.Frozen, api.Ready)
	case choice < 15:
		saved, _ := persist(c, "snapshot", func() (*api.SnapshotResult, error) {
			return c.client.CreateSnapshot(c.ctx, api.CreateSnapshotRequest{BoxRef: b.ref})
		})
		c.snapshots[saved.Snapshot] = b.files.clone()
	case choice < 17:
		if id := c.someSnapshot(); id != "" {
			_, repeated := persist(c, "rewind", func() (*api.RewindResult, error) {
				return c.client.Rewind(c.ctx, api.Moment{BoxRef: b.ref, Snapshot: id})
			})
			if b.files = c.snapshots[id].clone(); repeated {
				c.verify(b)
			}
		}
	case choice < 18 && len(c.boxes) < 4:
		forked, _ := persist(c, "fork", func() (*api.ForkResult, error) { return c.client.Fork(c.ctx, api.ForkRequest{BoxRef: b.ref}) })
		c.boxes = append(c.boxes, &modelBox{ref: api.BoxRef{ID: forked.Boxes[0].ID}, files: b.files.clone()})
	default:
		c.stop(b)
	}
}

// meddle freezes and wakes any box, under its owner's calls.
func meddle(ctx context.Context, c *client.Client, random *rand.Rand) {
	for ; ctx.Err() == nil; time.Sleep(15 * time.Millisecond) {
		if page, err := c.List(ctx, api.ListRequest{}); err == nil && len(page.Boxes) > 0 {
			ref := api.BoxRef{ID: page.Boxes[random.IntN(len(page.Boxes))].ID}
			if random.IntN(2) == 0 {
				_, _ = c.Freeze(ctx, ref)
			} else {
				_, _ = c.Procs(ctx, ref)
			}
		}
	}
}

func TestRandomOperationsUnderServerKillsLoseNoWriteAndLeakNothing(t *testing.T) {
	s := private(t, "--pool-max-mb", "1024")
	ctx, finished := context.WithCancel(t.Context())
	var callers, others sync.WaitGroup
	for i := range uint64(4) {
		c := &caller{
			ctx: t.Context(), client: s.Client, name: fmt.Sprint("caller", i), random: rand.New(rand.NewPCG(*modelSeed, i)),
			snapshots: map[string]files{}, stopped: map[string]files{},
		}
		callers.Go(func() {
			defer func() {
				if failure := recover(); failure != nil {
					t.Errorf("seed %d, %s: %v", *modelSeed, c.name, failure)
				}
			}()
			for range *modelRounds {
				c.act()
			}
			for len(c.boxes) > 0 {
				c.stop(c.boxes[0])
			}
		})
	}
	meddler := s.Client
	others.Go(func() { meddle(ctx, meddler, rand.New(rand.NewPCG(*modelSeed, 100))) })
	others.Go(func() { callers.Wait(); finished() })
	kills := 0
	for random := rand.New(rand.NewPCG(*modelSeed, 101)); ctx.Err() == nil; kills++ {
		time.Sleep(time.Duration(200+random.IntN(1000)) * time.Millisecond)
		crash(t, s, func() {})
	}
	others.Wait()
	t.Logf("the server was killed %d times", kills)

	// A fork or a snapshot whose reply was lost is listed, and so is no leak.
	for _, b := range get(s.List(t.Context(), api.ListRequest{Limit: 1000}))(t).Boxes {
		contains(t, boxWithID(t, s, b.ID).status().Steps[0].Summary, "forked")
		boxWithID(t, s, b.ID).stop()
	}
	for more := true; more; {
		page := get(s.ListSnapshots(t.Context(), api.ListSnapshotsRequest{}))(t)
		for _, snapshot := range page.Snapshots {
			get(s.DeleteSnapshot(t.Context(), api.SnapshotRef{Snapshot: snapshot.ID}))(t)
		}
		more = page.Cursor != ""
	}
	s.Shutdown()
	equal(t, fmt.Sprint(s.Traces(), get(filepath.Glob(s.Data+"/pool/snapshots/*"))(t)), "[] []")
	if log := s.Log(); strings.Contains(log, "level=ERROR") {
		t.Errorf("the server logged an error: %.500s", log[strings.Index(log, "level=ERROR"):])
	}
}
