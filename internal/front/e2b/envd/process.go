package envd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"syscall"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/front/stall"
)

type processConfig struct {
	Cmd  string            `json:"cmd"`
	Args []string          `json:"args,omitempty"`
	Envs map[string]string `json:"envs,omitempty"`
	Cwd  string            `json:"cwd,omitempty"`
}

type terminal struct {
	Size api.TerminalSize `json:"size"`
}

func (t *terminal) size() *api.TerminalSize {
	if t == nil {
		return nil
	}
	return &api.TerminalSize{Cols: cmp.Or(t.Size.Cols, 80), Rows: cmp.Or(t.Size.Rows, 24)}
}

type startRequest struct {
	Process processConfig `json:"process"`
	Pty     *terminal     `json:"pty"`
	Tag     string        `json:"tag"`
	Stdin   *bool         `json:"stdin"` // open when absent, as older clients expect
}

// processRequest has the fields of every call on a running process.
type processRequest struct {
	Process api.ProcChoice `json:"process"`
	Input   input          `json:"input"`
	Pty     *terminal      `json:"pty"`
	Signal  any            `json:"signal"` // an enum's name or number
}

// input stays in base64.
type input struct {
	Stdin *string `json:"stdin"`
	Pty   *string `json:"pty"`
}

type ending struct {
	ExitCode int    `json:"exitCode"`
	Exited   bool   `json:"exited"`
	Status   string `json:"status"`
	Error    string `json:"error,omitempty"`
}

func processEvent(kind string, value any) any {
	return map[string]any{"event": map[string]any{kind: value}}
}

func (c *call) start(r startRequest, out *stream) error {
	cwd, err := c.path(r.Process.Cwd)
	if err != nil {
		return err
	}
	env := map[string]string{}
	maps.Copy(env, c.Env)
	maps.Copy(env, r.Process.Envs)
	request := api.AttachRequest{
		BoxRef: c.box(), ProcChoice: api.ProcChoice{Tag: r.Tag}, Terminal: r.Pty.size(),
		Start:  &api.Command{Cmd: r.Process.Cmd, Args: r.Process.Args, Env: env, Cwd: cwd.Path, User: c.User},
		Direct: true, Detach: true, NoInput: r.Stdin != nil && !*r.Stdin,
	}
	if limit := c.timeout(); limit > 0 {
		request.TimeoutSec = max(limit.Seconds(), 0.01)
	}
	err = c.attach(request, out)
	if missing(err) && api.AsError(err).Argument == "cwd" {
		return api.Errorf(api.Invalid, "cwd '%s' does not exist", cmp.Or(r.Process.Cwd, cwd.Path))
	} else if missing(err) {
		return api.Errorf(api.Invalid, "%s", err)
	}
	return err
}

func (c *call) connect(r processRequest, out *stream) error {
	const fromNow = 1 << 52
	if err := checkChoice(r.Process); err != nil {
		return err
	}
	return c.attach(api.AttachRequest{BoxRef: c.box(), ProcChoice: r.Process, Offset: fromNow}, out)
}

func checkChoice(choice api.ProcChoice) error {
	if choice == (api.ProcChoice{}) {
		return api.Errorf(api.NotFound, "process not found; give its pid or its tag")
	}
	return nil
}

func (c *call) attach(request api.AttachRequest, out *stream) error {
	result, err := c.run("attach", request, nil)
	if err != nil {
		return err
	}
	defer result.Stream.Close()
	defer context.AfterFunc(c.ctx, func() { result.Stream.Close() })()
	attached := result.Value.(*api.Attached)
	outputs := map[api.FrameKind]string{api.FrameData: "stdout", api.FrameStderr: "stderr"}
	if attached.Terminal {
		outputs[api.FrameData] = "pty"
	}
	err = out.open(processEvent("start", map[string]int{"pid": attached.Pid}), processEvent("keepalive", none{}))
	for err == nil {
		var kind api.FrameKind
		var payload []byte
		switch kind, payload, err = result.Stream.Recv(); {
		case err != nil:
		case outputs[kind] != "" && len(payload) > 0:
			err = out.send(processEvent("data", map[string][]byte{outputs[kind]: payload}))
		case kind == api.FrameExit:
			var exit api.Exit
			if err := json.Unmarshal(payload, &exit); err != nil || exit.ExitCode == nil {
				return api.Errorf(api.Unavailable, "the box did not say how the process ended")
			} else if exit.TimedOut && request.Start != nil {
				return errDeadline
			}
			return out.sendLast(processEvent("end", endingOf(exit)))
		}
	}
	return err
}

// endingOf words an exit as Go's os/exec does, which is what envd passes on.
func endingOf(exit api.Exit) ending {
	end := ending{ExitCode: *exit.ExitCode, Exited: true, Status: fmt.Sprint("exit status ", *exit.ExitCode)}
	if exit.Signal != "" {
		end = ending{ExitCode: -1, Status: "signal: " + syscall.Signal(*exit.ExitCode-128).String()}
	}
	if end.ExitCode != 0 {
		end.Error = end.Status
	}
	return end
}

func (c *call) list(none) (any, error) {
	running, err := do[api.Programs](c, "programs_list", c.box())
	if err != nil {
		return nil, err
	}
	type process struct {
		api.ProcChoice
		Config processConfig `json:"config"`
	}
	list := []process{}
	for _, p := range running.Programs {
		maps.DeleteFunc(p.Env, func(name, value string) bool { shared, has := c.Env[name]; return has && shared == value })
		list = append(list, process{p.ProcChoice, processConfig{p.Cmd, p.Args, p.Env, p.Cwd}})
	}
	return map[string]any{"processes": list}, nil
}

func (c *call) send(to api.ProcChoice, request api.SendRequest) (any, error) {
	if err := checkChoice(to); err != nil {
		return nil, err
	}
	request.BoxRef, request.ProcChoice = c.box(), to
	_, err := c.run("programs_send", request, nil)
	return none{}, err
}

func (c *call) sendInput(r processRequest) (any, error) {
	if r.Input == (input{}) {
		return nil, api.Errorf(api.Invalid, "the input has neither stdin nor pty")
	}
	return c.send(r.Process, api.SendRequest{Input: r.Input.Stdin, Keys: r.Input.Pty})
}

func (c *call) closeStdin(r processRequest) (any, error) {
	return c.send(r.Process, api.SendRequest{CloseInput: true})
}

func (c *call) update(r processRequest) (any, error) {
	return c.send(r.Process, api.SendRequest{Size: r.Pty.size()})
}

func (c *call) sendSignal(r processRequest) (any, error) {
	switch r.Signal {
	case "SIGNAL_SIGKILL", 9.0:
		return c.send(r.Process, api.SendRequest{Signal: "SIGKILL"})
	case "SIGNAL_SIGTERM", 15.0:
		return c.send(r.Process, api.SendRequest{Signal: "SIGTERM"})
	}
	return nil, api.Errorf(api.Unsupported, "invalid signal; send SIGNAL_SIGKILL or SIGNAL_SIGTERM")
}

func (c *call) streamInput() {
	stall.Excuse(c.ctx)
	c.stream(func(out *stream) error {
		defer context.AfterFunc(c.ctx, func() { _ = http.NewResponseController(c.w).SetReadDeadline(time.Now()) })()
		var to api.ProcChoice
		for {
			var message struct{ Start, Data *processRequest }
			err := readMessage(c.r.Body, &message)
			switch {
			case errors.Is(err, io.EOF):
				return out.sendLast(none{})
			case err != nil:
			case message.Start != nil:
				to = message.Start.Process
				_, err = c.send(to, api.SendRequest{})
			case message.Data != nil:
				err = c.patiently(func() error {
					_, err := c.sendInput(processRequest{Process: to, Input: message.Data.Input})
					return err
				})
			}
			if err != nil {
				_ = http.NewResponseController(c.w).EnableFullDuplex() // or the answer would wait for the rest of the input
				return err
			}
		}
	})
}
