package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sandlot/sandlot/api"
)

func (b *box) proc(id string) api.ProcRef { return api.ProcRef{BoxRef: b.BoxRef, BgID: id} }

func (b *box) wait(id string) *api.ProcResult {
	b.t.Helper()
	return get(b.server.Wait(b.t.Context(), api.WaitRequest{ProcRef: b.proc(id)}))(b.t)
}

func TestPitfall1ACommandReturnsWhenItsOwnProcessExits(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	result := b.exec(`(until test -e go; do sleep 0.02; done; echo later; sleep 600) & echo now`, api.ExecRequest{})
	if result.StillRunning || *result.ExitCode != 0 || result.Stdout != "now\n" || result.BgID == "" {
		t.Fatalf("got %+v", result)
	}
	b.sh("touch go; until grep -q later " + result.LogPath + "; do sleep 0.02; done")
	equal(t, b.sh("cat "+result.LogPath), "now\nlater")
	procs := get(b.server.Procs(t.Context(), b.BoxRef))(t).Procs
	if len(procs) != 1 || !procs[0].Leftovers {
		t.Errorf("procs are %+v", procs)
	}
	get(b.server.Client.Kill(t.Context(), b.proc(result.BgID)))(t)
	equal(t, b.sh("pgrep -c sleep; true"), "0")

	equal(t, b.sh("cat; echo closed"), "closed")
	input := strings.Repeat("line\n", 100_000)
	equal(t, b.exec("wc -l", api.ExecRequest{Stdin: input}).Stdout, "100000\n")
	equal(t, *b.exec("true", api.ExecRequest{Stdin: input}).ExitCode, 0)
}

func TestPitfall2EachCommandHasAFreshShell(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{Env: map[string]string{"OF_BOX": "a 'b' $c", "BOTH": "box"}, Services: []api.Service{{Name: "my-api", Port: 8080}}})
	equal(t, *b.exec("set -e; export LEFT=1; cd /tmp; exit 7", api.ExecRequest{}).ExitCode, 7)
	b.exec("cat <<END\nnever closed", api.ExecRequest{})
	equal(t, b.sh(`echo "[$LEFT] $PWD $OF_BOX"`), "[] /work a 'b' $c")
	equal(t, b.sh("echo $SANDLOT_SERVICE_MY_API_URL"), b.started.WebURL)
	equal(t, b.exec("echo $BOTH", api.ExecRequest{Command: api.Command{Env: map[string]string{"BOTH": "call"}}}).Stdout, "call\n")
	const tools = "command -v bash git curl jq sudo gcc make python pip node npm pnpm yarn go | wc -l"
	for _, user := range []string{"root", "user"} {
		for _, cmd := range []string{tools, "bash -lc '" + tools + "'", "sudo bash -c '" + tools + "'"} {
			equal(t, b.exec(cmd, api.ExecRequest{Command: api.Command{User: user}}).Stdout, "14\n")
		}
	}
	equal(t, b.exec("touch mine && echo $HOME $(id -un) >/dev/stdout", api.ExecRequest{Command: api.Command{User: "user"}}).Stdout, "/home/user user\n")
}

func TestArgumentsAreNeverReadByAShell(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	args := []string{"$(touch ran)", "a  b", "", "'; touch ran; '", "-n", "*"}
	want := "[$(touch ran)][a  b][]['; touch ran; '][-n][*]"
	for _, cmd := range []string{"printf [%s]", `printf '[%s]' "$@"; true`} {
		equal(t, b.exec(cmd, api.ExecRequest{Command: api.Command{Args: args}}).Stdout, want)
	}
	equal(t, b.sh("ls"), "")
	equal(t, *b.exec("-x", api.ExecRequest{}).ExitCode, 127)
}

func TestPitfall3OutputIsExactAndBounded(t *testing.T) {
	s := shared(t)
	b := newBox(t, s, api.StartRequest{DiskMB: 256})
	equal(t, b.exec(`printf '\xe2\x82'; sleep 0.05; printf '\xac'; printf end >&2`, api.ExecRequest{}).Stdout, "€")
	equal(t, b.exec(`printf 'a\0\xff\xfeb'`, api.ExecRequest{}).Stdout, "a\x00\uFFFDb")
	for i := range 50 {
		equal(t, b.exec(fmt.Sprintf("printf %d", i), api.ExecRequest{}).Stdout, strconv.Itoa(i))
	}

	long := b.exec("seq -f '€%g' 50000; echo failed >&2", api.ExecRequest{})
	if !long.Truncated || len(long.Stdout) > api.DefaultOutputBytes+100 || strings.ContainsRune(long.Stdout, utf8.RuneError) {
		t.Errorf("%d bytes came back, truncated: %v", len(long.Stdout), long.Truncated)
	}
	contains(t, long.Stdout, "€1\n€2\n", "bytes omitted", "€49999\n€50000\n")
	equal(t, long.Stderr, "failed\n")
	_, log := fetch(t, s, long.OutputURL)
	equal(t, strings.Count(log, "\n"), 50001)

	for _, swells := range []string{"head -c 9000 /dev/zero", "head -c 100000 /dev/zero", `yes $'\e[1m\e[0m' | head -5000`} {
		result := b.exec(swells, api.ExecRequest{})
		if size := len(get(json.Marshal(result))(t)); size > 15_000 || result.OutputURL == "" {
			t.Errorf("%s gave a result of %d bytes, and the link %q", swells, size, result.OutputURL)
		}
	}

	flood := b.exec("echo first; yes | head -c 300M; echo last", api.ExecRequest{WaitSec: 300})
	contains(t, flood.Stdout, "first\n", "last\n")
	equal(t, b.sh("head -1 "+flood.LogPath+"; tail -1 "+flood.LogPath+"; grep -c dropped "+flood.LogPath), "first\nlast\n1")
	if logBytes, _ := strconv.Atoi(b.sh("stat -c %s " + flood.LogPath)); logBytes > 8<<20 {
		t.Errorf("the log has %d bytes", logBytes)
	}
	if peakKB, _ := strconv.Atoi(b.sh("awk '/VmHWM/ {print $2}' /proc/1/status")); peakKB > 40<<10 {
		t.Errorf("the guest grew to %d KB", peakKB)
	}
}

func TestAStreamGetsEveryByteAndCanBeJoinedAgain(t *testing.T) {
	s := shared(t)
	b := newBox(t, s, api.StartRequest{})
	sum := b.sh("head -c 20M /dev/urandom >noise; sha256sum <noise")
	process := get(s.Attach(t.Context(), api.AttachRequest{BoxRef: b.BoxRef, Start: &api.Command{Cmd: "cat noise; exit 3"}}))(t)
	defer process.Close()
	hash := sha256.New()
	equal(t, *get(process.Wait(hash, io.Discard))(t).ExitCode, 3)
	equal(t, fmt.Sprintf("%x  -", hash.Sum(nil)), sum)

	job := b.exec("printf 0123; until test -e go; do sleep 0.02; done; printf 456", api.ExecRequest{Background: true})
	b.sh("until test -s " + job.LogPath + "; do sleep 0.02; done")
	joined := get(s.Attach(t.Context(), api.AttachRequest{BoxRef: b.BoxRef, BgID: job.BgID, Offset: 2}))(t)
	defer joined.Close()
	b.sh("touch go")
	var rest bytes.Buffer
	get(joined.Wait(&rest, io.Discard))(t)
	equal(t, rest.String(), "23456")
}

func TestPitfall4TimeoutAndStopReachEveryDescendant(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{MemoryMB: 128})
	const stubborn = `trap '' TERM; setsid sleep 600 & (setsid sh -c 'sleep 600 &' &); touch began; sleep 600`
	timedOut := b.exec(stubborn, api.ExecRequest{TimeoutSec: 1})
	if !timedOut.TimedOut || timedOut.OOM || *timedOut.ExitCode == 0 {
		t.Errorf("a timeout gave %+v", timedOut.Exit)
	}
	equal(t, b.sh("pgrep -cf '[s]leep 6'; true"), "0")

	job := b.exec("rm began; "+stubborn, api.ExecRequest{Background: true})
	b.sh("until test $(pgrep -cx sleep) -ge 3; do :; done")
	stopped := get(b.server.Client.Kill(t.Context(), b.proc(job.BgID)))(t)
	if stopped.StillRunning || stopped.Leftovers || stopped.TimedOut || stopped.Signal != "SIGKILL" {
		t.Errorf("a stop gave %+v", stopped.Proc)
	}
	b.sh("for i in $(seq 20); do (true &); done")
	eventually(t, "every orphan is reaped", func() bool { return b.sh("ps -eo comm= | sort | xargs") == "bash guest ps sort xargs" })

	for cmd, want := range map[string]string{
		"exit 137":                       "137  false",
		"kill -TERM $$":                  "143 SIGTERM false",
		`python -c 'b"x" * (600 << 20)'`: "137 SIGKILL true",
	} {
		exit := b.exec(cmd, api.ExecRequest{}).Exit
		equal(t, fmt.Sprint(*exit.ExitCode, " ", exit.Signal, " ", exit.OOM), want)
	}
}

func TestStopReachesACgroupThatTheCommandMade(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	job := b.exec(`own=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/own; mkdir $own; echo $$ >$own/cgroup.procs; sleep 600 >/dev/null 2>&1 &`, api.ExecRequest{})
	get(b.server.Client.Kill(t.Context(), b.proc(job.BgID)))(t)
	equal(t, b.sh("pgrep -c sleep; true"), "0")
}

func TestACommandThatIgnoresItsInputStillEndsWithItsCaller(t *testing.T) {
	t.Parallel()
	b := newBox(t, shared(t), api.StartRequest{})
	process := get(b.server.Attach(t.Context(), api.AttachRequest{BoxRef: b.BoxRef, Start: &api.Command{Cmd: "sleep 600"}}))(t)
	get(process.Write(make([]byte, 200<<10)))(t)
	must(t, process.Close())
	eventually(t, "the command is hung up on", func() bool { return len(b.status().Running) == 0 })
}

func TestACommandOutlivesItsWait(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	early := b.exec("echo begun; until test -e go; do sleep 0.02; done; echo made >made; echo ended; exit 4", api.ExecRequest{WaitSec: 0.3})
	if !early.StillRunning || early.ExitCode != nil || early.BgID == "" {
		t.Fatalf("got %+v", early)
	}
	equal(t, b.status().Running[0].BgID, early.BgID)
	b.sh("touch go")
	for range 100 { // quick commands must not push it out of the guest's memory
		b.sh("true")
	}
	done := b.wait(early.BgID)
	equal(t, fmt.Sprint(*done.ExitCode, " ", done.LogTail), "4 begun\nended\n")
	refused(t, errOf(b.server.Wait(t.Context(), api.WaitRequest{ProcRef: b.proc("p999")})), api.NotFound, "p999", "procs list")
}

func TestReadyPortReturnsWhenTheServerListensOrDies(t *testing.T) {
	s := shared(t)
	b := newBox(t, s, api.StartRequest{})
	up := b.exec("echo hello >index.html; python -m http.server 8123 --bind 127.0.0.1", api.ExecRequest{ReadyPort: 8123})
	if _, page := fetch(t, s, up.URL); !*up.Ready || !up.StillRunning || page != "hello\n" {
		t.Errorf("got %+v and the page %q", up, page)
	}
	equal(t, b.status().Ports[0], api.Port{Port: 8123, URL: up.URL})
	equal(t, len(up.Warnings), 0)
	again := api.ExecRequest{ReadyPort: 8123}
	contains(t, fmt.Sprint(b.exec("python -m http.server 8123", again).Warnings), "8123 was listening before", "sandbox_procs")
	again = api.ExecRequest{ReadyPort: 8125, RequestID: "once"}
	for range 2 {
		equal(t, len(b.exec("python -m http.server 8125", again).Warnings), 0)
	}
	down := b.exec("echo no such module >&2; exit 1", api.ExecRequest{ReadyPort: 8124})
	if *down.Ready || *down.ExitCode != 1 || down.Stderr != "no such module\n" {
		t.Errorf("got %+v", down)
	}
}

func TestExecExplainsBadInput(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	for _, bad := range []struct {
		command         api.Command
		class           api.ErrorType
		words, argument string
	}{
		{api.Command{Cmd: "true", Cwd: "nowhere"}, api.NotFound, "/work/nowhere", "cwd"},
		{api.Command{Cmd: "true", User: "nobody-here"}, api.NotFound, "root or user", "user"},
		{api.Command{Cmd: "echo \x00"}, api.Invalid, "NUL", ""},
		{api.Command{Cmd: "true", Env: map[string]string{"A=B": "c"}}, api.Invalid, "A=B", ""},
		{api.Command{Cmd: "true", Args: []string{strings.Repeat("x", 200_000)}}, api.TooLarge, "stdin", ""},
	} {
		_, err := b.server.Exec(t.Context(), api.ExecRequest{BoxRef: b.BoxRef, Command: bad.command})
		refused(t, err, bad.class, bad.words)
		equal(t, api.AsError(err).Argument, bad.argument)
	}
	for _, step := range b.status().Steps[1:] {
		if step.Running || step.OK {
			t.Errorf("a refused command is recorded as %+v", step)
		}
	}
}

func TestATerminalThatTakesNoInputStillShowsItsOutput(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	process := get(b.server.Attach(t.Context(), api.AttachRequest{
		BoxRef: b.BoxRef, Start: &api.Command{Cmd: "sleep 0.1; test -t 1 && printf shown"}, Terminal: &api.TerminalSize{Cols: 80, Rows: 24}, NoInput: true,
	}))(t)
	defer process.Close()
	var shown strings.Builder
	exit := get(process.Wait(&shown, io.Discard))(t)
	equal(t, fmt.Sprintf("%d %s", *exit.ExitCode, shown.String()), "0 shown")
}
