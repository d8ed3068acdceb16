package api

import (
	"strconv"
	"strings"
	"time"
)

// Command is a program to run in a box.
type Command struct {
	Cmd  string            `json:"cmd" required:"true" max:"100000" doc:"Run by a fresh bash." more:"It may be a whole script."`
	Args []string          `json:"args,omitempty" max:"4096" doc:"Literal arguments, never read by a shell." more:"They follow cmd, or are its $1, $2… if it uses those."`
	Note string            `json:"note,omitempty" max:"1000" doc:"Why, for the box's history."`
	Cwd  string            `json:"cwd,omitempty" max:"4096" more:"Default /work."`
	Env  map[string]string `json:"env,omitempty" max:"256" more:"Extra variables."`
	User string            `json:"user,omitempty" max:"64" doc:"root (default), or user, who has sudo."`
}

// ExecRequest runs a command and waits for it.
type ExecRequest struct {
	BoxRef
	Command
	Stdin          string  `json:"stdin,omitempty" max:"4194304" more:"Text for its input, which is otherwise closed."`
	TimeoutSec     float64 `json:"timeoutSec,omitempty" min:"0.01" max:"3600" doc:"Kill it after this long. Default 600, at most 3600; none in the background." more:"All that it started goes with it."`
	Background     bool    `json:"background,omitempty" doc:"Return a bgId at once." more:"For servers and watchers."`
	ReadyPort      int     `json:"readyPort,omitempty" min:"1" max:"65535" doc:"For a server: run in the background, and return its URL once this port listens."`
	WaitSec        float64 `json:"waitSec,omitempty" min:"0.01" max:"3600" doc:"Default 50. Kills nothing." more:"After it, the result has stillRunning and a bgId."`
	MaxOutputBytes int     `json:"maxOutputBytes,omitempty" min:"100" max:"1000000" doc:"Default 10000." more:"Longer output keeps its start and end."`
	RequestID      string  `json:"requestId,omitempty" max:"128" doc:"Calls that repeat it run once."`
}

// Exit is how a command ended.
type Exit struct {
	ExitCode *int   `json:"exitCode,omitempty" doc:"Absent while it runs. After a signal, 128 plus the signal's number."`
	Signal   string `json:"signal,omitempty" doc:"The signal that ended it, such as SIGKILL."`
	TimedOut bool   `json:"timedOut"`
	OOM      bool   `json:"oom" doc:"It failed, and the box ran out of memory while it ran."`
}

// ExecResult is a command's end, or a handle on one that still runs.
type ExecResult struct {
	Exit
	Stdout       string `json:"stdout" mask:"live"`
	Stderr       string `json:"stderr" mask:"live"`
	Truncated    bool   `json:"truncated"`
	OutputURL    string `json:"outputUrl,omitempty" mask:"done" doc:"The log, when the output was cut. It works for an hour, while the box lives."`
	DurationMs   int64  `json:"durationMs"`
	StillRunning bool   `json:"stillRunning,omitempty"`
	BgID         string `json:"bgId,omitempty" mask:"done" doc:"Set while the command, or something that it started, runs."`
	LogPath      string `json:"logPath,omitempty" mask:"done" doc:"Both outputs in one file in the box."`
	Ready        *bool  `json:"ready,omitempty" doc:"Whether readyPort listens."`
	URL          string `json:"url,omitempty" mask:"done" doc:"The preview URL of readyPort."`
	Step         int    `json:"step"`
	Notes
}

// Proc is a command that runs in the background, or did.
type Proc struct {
	BgID         string    `json:"bgId" mask:"done"`
	Cmd          string    `json:"cmd"`
	Note         string    `json:"note,omitempty"`
	StartedAt    time.Time `json:"startedAt"`
	StillRunning bool      `json:"stillRunning"`
	Leftovers    bool      `json:"leftovers,omitempty" doc:"The command has ended, but something that it started has not."`
	Exit
	LogPath string `json:"logPath,omitempty" mask:"done"`
}

// ProcsResult lists a box's commands.
type ProcsResult struct {
	Procs []Proc `json:"procs"`
	Notes
}

// ProcRef names a command.
type ProcRef struct {
	BoxRef
	BgID string `json:"bgId" required:"true" max:"64" more:"The command, as exec named it."`
}

// WaitRequest waits for a command to end.
type WaitRequest struct {
	ProcRef
	TimeoutSec *float64 `json:"timeoutSec,omitempty" min:"0" max:"3600" doc:"Default 50; 0 just reads the log. Kills nothing."`
}

// ProcResult is one command with the end of its output.
type ProcResult struct {
	Proc
	LogTail    string `json:"logTail" mask:"live"`
	DurationMs int64  `json:"durationMs"`
	Notes
}

// AttachRequest runs a command, or joins one, with its input and output streamed as frames.
type AttachRequest struct {
	BoxRef
	Start      *Command      `json:"start,omitempty" doc:"The command to run. It is hung up on when the stream closes."`
	Terminal   *TerminalSize `json:"terminal,omitempty" doc:"Give it a terminal of this size."`
	TimeoutSec float64       `json:"timeoutSec,omitempty" min:"0.01" max:"2592000" doc:"Kill it after this long. Default: never."`
	BgID       string        `json:"bgId,omitempty" max:"64" doc:"The command to join, in place of start."`
	Offset     int64         `json:"offset,omitempty" min:"0" doc:"How many bytes of its output to skip."`

	ProcChoice      // with start, Tag names the command; without, either picks one to join
	Direct     bool `json:"direct,omitempty" doc:"Run cmd as a program, with args and no shell. cwd may then begin with ~."`
	Detach     bool `json:"detach,omitempty" doc:"Leave the command running when the stream closes."`
	NoInput    bool `json:"noInput,omitempty" doc:"Start it with its input closed. A terminal stays open."`

	Stdin     string `json:"stdin,omitempty" max:"1000000" doc:"With start: its whole input, in place of frames. It implies noInput."`
	RequestID string `json:"requestId,omitempty" max:"128" doc:"With start: any unique text. A stream that repeats it takes the command over, from offset. The command is hung up on only after 2 minutes with no stream."`
	Confirms  bool   `json:"confirms,omitempty" doc:"With requestId: the caller sends its offset after every 64 KB, and the command waits for that, so that a cut loses no output."`
}

// Attached is the first frame of a command's stream.
type Attached struct {
	BgID   string `json:"bgId" mask:"done"`
	Offset int64  `json:"offset" doc:"Where the output starts: later than was asked for when the box no longer has the rest."`

	Pid      int  `json:"pid,omitempty" doc:"Its process id in the box."`
	Terminal bool `json:"terminal,omitempty"`
	Notes
}

// TerminalSize is in characters.
type TerminalSize struct {
	Cols int `json:"cols" min:"1" max:"10000"`
	Rows int `json:"rows" min:"1" max:"10000"`
}

// PortRequest opens a TCP connection to a port of a box, carried as data frames.
type PortRequest struct {
	BoxRef
	Port int `json:"port" required:"true" min:"1" max:"65535"`
}

// OpenPorts is what listens in a box. A stream of them has one for each change.
type OpenPorts struct {
	Ports []Port `json:"ports"`
}

// Summary is the command line, on one line of at most size bytes.
func (c Command) Summary(size int) string {
	line := c.Cmd
	for _, arg := range c.Args {
		if len(line) > size {
			break
		}
		if arg == "" || strings.ContainsAny(arg, " \t\n\"'$\\") {
			arg = strconv.Quote(arg)
		}
		line += " " + arg
	}
	return Shorten(strings.Join(strings.Fields(line[:min(len(line), 4*size)]), " "), size)
}

// Shorten cuts text to at most size bytes, between characters, and marks the cut.
func Shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	const mark = "…"
	return strings.ToValidUTF8(text[:max(size-len(mark), 0)], "") + mark
}
