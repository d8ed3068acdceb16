package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"strconv"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/download"
	"github.com/sandlot/sandlot/internal/guestproto"
	"github.com/sandlot/sandlot/internal/store"
)

// replyGrace is how much longer than it was asked to wait a guest may take to reply.
const replyGrace = 5 * time.Second

// command gives the guest's form of a command, with the box's variables under the caller's.
func (s *Service) command(ctx context.Context, b store.Box, c api.Command) (*guestproto.Command, error) {
	env, err := s.variables(ctx, b)
	maps.Copy(env, c.Env)
	c.Env = env
	// Logs are on the box's disk, and must leave a small one room.
	return &guestproto.Command{Command: c, LogBytes: min(api.MaxLogBytes, int64(b.Config.Caps.DiskMB)<<20/32)}, err
}

// Exec runs a command and waits for it.
func (s *Service) Exec(ctx context.Context, r api.ExecRequest) (*api.ExecResult, error) {
	if err := checkEnv(r.Env); err != nil {
		return nil, err
	}
	first, turn, err := s.awaitCommand(ctx, r.ID, r.RequestID, cmp.Or(duration(r.WaitSec, time.Second), api.DefaultWait))
	if err != nil {
		return nil, err
	}
	return s.execIn(ctx, r, first, turn)
}

// execIn is Exec in a turn, which it ends. A caller that keeps its own turn gives the zero one.
func (s *Service) execIn(ctx context.Context, r api.ExecRequest, first *store.Step, turn turn) (*api.ExecResult, error) {
	outlasting := ""
	defer func() { s.endTurn(ctx, turn, r.ID, outlasting) }()
	v, err := s.enter(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	defer v.leave()
	command, err := s.command(ctx, v.box, r.Command)
	if err != nil {
		return nil, err
	}
	st, err := v.beginCommand(command, r.RequestID, first)
	if err != nil {
		return nil, err
	}
	request := runRequest(command, r)
	request.ID, request.Wait = st.Proc, max(request.Wait-turn.waited, request.Wait/10)
	proc, err := ask(v, guestproto.Run, request, request.Wait+replyGrace)
	if !request.Start.Background && (err != nil || proc.StillRunning) {
		outlasting = st.Proc
	}
	switch {
	case errors.Is(err, errFrozen), errors.Is(err, errSlow), api.IsType(err, api.CapReached): // the command is there, as far as anyone can tell
		account.Warn(ctx, "No output yet: "+err.Error()+".")
		proc = guestproto.Proc{Proc: api.Proc{StillRunning: true}, Duration: time.Since(st.StartedAt.Time)}
	case ctx.Err() != nil && err != nil: // the caller has left, and the command goes on
		st.saveWork()
		return nil, err
	case err != nil:
		return nil, st.end("", err)
	}
	proc.BgID = st.Proc
	s.settle(ctx, v.box.ID, proc)
	st.saveWork()
	result := s.execResult(v.box, proc, request.Start.Keep)
	result.Step = st.Number
	if result.ExitCode != nil && *result.ExitCode == exitNotFound {
		s.warnOfLacks(ctx, v.box)
	} else if result.ExitCode != nil && *result.ExitCode != 0 {
		s.warnOfRefusals(ctx, v.box.ID, st.StartedAt.Time)
	}
	if proc.PortTaken {
		account.Warn(ctx, fmt.Sprintf("Port %d was listening before this command began, so what answers there may be an older server. "+
			"To restart one, first stop it with sandbox_procs.", r.ReadyPort))
	}
	if r.ReadyPort != 0 {
		result.Ready, result.URL = &proc.Ready, s.url(v.box, strconv.Itoa(r.ReadyPort))
	}
	if request.Start.Background {
		result.BgID = st.Proc
	}
	return result, nil
}

// warnOfRefusals gives the causes that a program sees only as "connection refused".
func (s *Service) warnOfRefusals(ctx context.Context, boxID string, since time.Time) {
	const most = 3
	state, _ := s.Node.Inspect(ctx, boxID) // a warning is not worth failing a call for
	for _, refusal := range state.Refused[max(len(state.Refused)-most, 0):] {
		if !refusal.At.Before(since) {
			account.Warn(ctx, fmt.Sprintf("While this ran, the box could not reach %s: %s.", refusal.Destination, refusal.Reason))
		}
	}
}

func runRequest(command *guestproto.Command, r api.ExecRequest) guestproto.RunRequest {
	command.Stdin, command.Background = []byte(r.Stdin), r.Background || r.ReadyPort != 0
	command.Keep, command.Timeout = cmp.Or(r.MaxOutputBytes, api.DefaultOutputBytes), duration(r.TimeoutSec, time.Second)
	request := guestproto.RunRequest{Start: command, ReadyPort: r.ReadyPort, Wait: duration(r.WaitSec, time.Second)}
	if !command.Background {
		command.Timeout = cmp.Or(command.Timeout, api.DefaultTimeout)
	}
	if !command.Background || r.ReadyPort != 0 {
		request.Wait = cmp.Or(request.Wait, api.DefaultWait)
	}
	return request
}

func (s *Service) execResult(b store.Box, proc guestproto.Proc, budget int) *api.ExecResult {
	shown := describeProc(proc)
	result := &api.ExecResult{Exit: shown.Exit, DurationMs: proc.Duration.Milliseconds(), StillRunning: proc.StillRunning, LogPath: shown.LogPath}
	result.Stdout, result.Stderr, result.Truncated = shareBudget(proc.Stdout, proc.Stderr, budget, proc.StillRunning)
	if proc.StillRunning || proc.Leftovers {
		result.BgID = proc.BgID
	}
	if result.Truncated && result.LogPath != "" {
		result.OutputURL, _ = s.Downloads.URL(download.Link{Name: path.Base(result.LogPath), AccountID: b.AccountID, BoxID: b.ID, Path: result.LogPath, Output: true})
	}
	return result
}
