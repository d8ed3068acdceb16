// Package process runs a box's commands. Start from NewTable.
//
// Only a box's PID 1 may use it: it reaps every child, and signals by the box's process ids.
package process

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guestproto"
)

const (
	maxEnded     = 64 // commands that are over and still remembered, listed ones and others apart
	summaryBytes = 160
	maxListed    = 256
)

// Config is where a table finds its box.
type Config struct {
	WorkDir, LogDir string
	Env             []string
	Cgroup          string     // a cgroup2 folder
	V1OOMKills      *os.File   // nil on cgroup v2
	V1Tasks         []*os.File // none on cgroup v2
	GVisor          bool       // Cgroup is then of a v1 hierarchy

	Daemons func() []guestproto.Daemon // those that run
}

// Table holds the commands of one box.
type Table struct {
	config  Config
	spawner *spawner
	cgroups *cgroups

	mu    sync.Mutex
	procs []*Proc // oldest first
	// horizon is the latest time at which a command was asked for that may have run here and is not in procs.
	horizon time.Time

	daemons sync.Map // the cgroup of each that runs, by name
}

// NewTable starts the box's one reaper.
func NewTable(config Config) (*Table, error) {
	groups, err := openCgroups(config)
	if err != nil {
		return nil, err
	}
	spawner, err := newSpawner(config.V1Tasks, config.GVisor)
	return &Table{config: config, spawner: spawner, cgroups: groups, horizon: time.Now()}, err
}

// Find gives the command with this id.
func (t *Table) Find(id string) (*Proc, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.find(id); p != nil {
		return p, nil
	}
	return nil, api.Errorf(api.NotFound, "the box has no command %q: it ended long ago, or the id is wrong; procs list shows those that it knows", id)
}

func (t *Table) find(id string) *Proc {
	for _, p := range t.procs {
		if p.info.BgID == id {
			return p
		}
	}
	return nil
}

// Start runs a command, unless one with this id has been run.
func (t *Table) Start(id string, command guestproto.Command) (*Proc, error) {
	p, _, err := t.start(id, command, false)
	return p, err
}

func (t *Table) start(id string, command guestproto.Command, attached bool) (*Proc, *follower, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.find(id); p != nil {
		return p, nil, nil
	}
	if command.Repeat && !command.AskedAt.After(t.horizon) {
		return nil, nil, errForgotten
	}
	fed := attached && !command.NoInput
	argv, program, err := t.prepare(&command)
	if err != nil {
		return nil, nil, err
	}
	var files stdio
	if command.Terminal != nil {
		files, err = openTerminal(*command.Terminal)
	} else {
		files, err = openPipes(fed || len(command.Stdin) > 0)
	}
	oomBefore, started := t.cgroups.oomCount(), time.Now()
	var c child
	if err == nil {
		c, err = t.launch(argv, command.Command, files, command.Terminal != nil)
	}
	if err != nil {
		files.closeChild()
		files.closeOurs()
		return nil, nil, err
	}

	p := &Proc{table: t, pid: c.pid, cgroup: c.cgroup, input: files.input, terminal: command.Terminal != nil, exited: make(chan struct{})}
	p.program, p.askedAt, p.resumable = program, command.AskedAt, attached && !command.AskedAt.IsZero()
	p.info = guestproto.Proc{Pid: c.pid, Background: command.Background, Terminal: p.terminal, Listed: attached && !p.resumable, Proc: api.Proc{
		BgID: id, Cmd: command.Summary(summaryBytes), Note: api.Shorten(command.Note, summaryBytes), StartedAt: started, StillRunning: true,
	}}
	var first *follower
	if attached {
		p.output = newOutput(0, nil)
		p.output.confirming = command.Confirms
		first = p.output.follow(0)
	} else {
		p.output = newOutput(command.Keep, &logFile{path: filepath.Join(t.config.LogDir, filepath.Base(id)+".log"), limit: command.LogBytes})
		p.output.logPath(command.Background)
	}
	if !fed && files.input != nil && !p.terminal { // a terminal is the output too, and closing it hangs up
		go func() {
			defer files.input.Close()
			_, _ = files.input.Write(command.Stdin) // a command need not read its input
		}()
	}
	pumps := []*pump{{file: files.stdout, kind: api.FrameData, to: p.output}}
	if files.stderr != nil {
		pumps = append(pumps, &pump{file: files.stderr, kind: api.FrameStderr, to: p.output})
	}
	go p.watch(c.exit, pumps, command.Timeout, oomBefore)
	t.forgetOld()
	t.procs = append(t.procs, p)
	return p, first, nil
}

// forgetOld counts listed commands apart, so that quick ones do not push out a job whose end
// its caller has yet to ask for.
func (t *Table) forgetOld() {
	ended, kept := map[bool]int{}, 0
	for i, p := range slices.Backward(t.procs) {
		if p.alive() {
			continue
		}
		p.mu.Lock()
		listed := p.info.Listed
		p.mu.Unlock()
		if ended[listed]++; ended[listed] > maxEnded {
			t.procs = slices.Delete(t.procs, i, i+1)
			if p.askedAt.After(t.horizon) {
				t.horizon = p.askedAt
			}
		} else if !p.askedAt.IsZero() {
			kept += p.output.limitExcerpts(maxKeptBytes - kept)
		}
	}
}

// List gives the latest commands that the table remembers, oldest first.
func (t *Table) List() []guestproto.Proc {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := make([]guestproto.Proc, len(t.procs))
	for i, p := range t.procs {
		list[i] = p.Info()
	}
	return list[max(len(list)-maxListed, 0):]
}
