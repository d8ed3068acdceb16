package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/testbed"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

// cliUser types commands in one folder.
type cliUser struct {
	t      *testing.T
	server *testbed.Server
	dir    string
}

type cliOutcome struct {
	stdout, stderr string
	code           int
}

func newCLIUser(t *testing.T, files ...string) cliUser {
	return cliUser{t, shared(t), localFolder(t, files...)}
}

func (u cliUser) command(args ...string) *exec.Cmd {
	cmd := u.server.Command(args...)
	cmd.Dir = u.dir
	return cmd
}

func (u cliUser) feed(input string, args ...string) cliOutcome {
	u.t.Helper()
	var stdout, stderr strings.Builder
	cmd := u.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		u.t.Fatal(err)
	}
	return cliOutcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// ok gives the trimmed output of a command that must succeed.
func (u cliUser) ok(args ...string) string {
	u.t.Helper()
	outcome := u.feed("", args...)
	if outcome.code != 0 {
		u.t.Fatalf("sandlot %v: %+v", args, outcome)
	}
	return strings.TrimSpace(outcome.stdout)
}

// begin starts a command that runs on, and gives a reader of its lines.
func (u cliUser) begin(args ...string) (cmd *exec.Cmd, output io.Closer, nextLine func() string) {
	cmd = u.command(args...)
	pipe := get(cmd.StdoutPipe())(u.t)
	must(u.t, cmd.Start())
	u.t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	lines := bufio.NewReader(pipe)
	return cmd, pipe, func() string { return strings.TrimSpace(get(lines.ReadString('\n'))(u.t)) }
}

func exitCodeOf(cmd *exec.Cmd) int {
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

func (u cliUser) stateOf(id string) api.State {
	return get(u.server.Status(u.t.Context(), api.BoxRef{ID: id}))(u.t).Status
}

func TestRunBehavesLikeALocalCommand(t *testing.T) {
	u := newCLIUser(t, "f", "synced\n")
	equal(t, u.feed("", "run", "--", "cat f; echo problem >&2; exit 7"), cliOutcome{"synced\n", "problem\n", 7})
	equal(t, u.ok("run", "printf", "%s|", "a b", "$HOME", "*", "", "--json"), "a b|$HOME|*||--json|")
	noise := treetest.Noise(1, 8<<20)
	equal(t, u.feed(noise, "run", "--", "cat") == cliOutcome{stdout: noise}, true)
	equal(t, u.feed(noise, "run", "--", "true"), cliOutcome{})
	equal(t, u.feed("", "run", "--", "no-such-program", "x").code, 127)
	equal(t, u.feed("", "run", "--", "kill -KILL $$").code, 137)
	late := u.feed("", "run", "--timeout-sec", "0.2", "--", "sleep", "600")
	equal(t, late.code != 0, true)
	contains(t, late.stderr, "killed after 0.2 seconds")
	equal(t, u.stateOf(u.ok("run", "--", "echo $SANDLOT_BOX_ID")), api.Stopped)
	equal(t, boxWithID(t, u.server, u.ok("run", "--keep", "--", "echo $SANDLOT_BOX_ID")).sh("cat f"), "synced")
}

func TestRunStopsItsBoxHoweverItEnds(t *testing.T) {
	u := newCLIUser(t, "f", "")
	cmd, _, next := u.begin("run", "--", "echo $SANDLOT_BOX_ID; exec sleep 600")
	id := next()
	must(t, cmd.Process.Signal(os.Interrupt))
	equal(t, exitCodeOf(cmd), 130)
	equal(t, u.stateOf(id), api.Stopped)

	cmd, _, next = u.begin("run", "--", "trap 'echo ignored' INT; echo $SANDLOT_BOX_ID; while :; do sleep 0.1; done")
	id = next()
	must(t, cmd.Process.Signal(os.Interrupt))
	equal(t, next(), "ignored")
	must(t, cmd.Process.Signal(os.Interrupt))
	equal(t, exitCodeOf(cmd) != 0, true)
	equal(t, u.stateOf(id), api.Stopped)

	cmd, head, next := u.begin("run", "--", "yes $SANDLOT_BOX_ID")
	id = next()
	head.Close()
	equal(t, exitCodeOf(cmd), 141)
	equal(t, u.stateOf(id), api.Stopped)

	// The pipe is closed before the command starts, while run names the service.
	closed, errors, err := os.Pipe()
	must(t, err)
	defer errors.Close()
	closed.Close()
	cmd = u.command("run", "--label", "test=closed-pipe", "--service", "web:3000", "--", "true")
	cmd.Stderr = errors
	must(t, cmd.Run())
	equal(t, u.ok("ls", "-q", "--label", "test=closed-pipe"), "")
}

func TestABoxsLifeFromTheCommandLine(t *testing.T) {
	u := newCLIUser(t, "index.html", "home")
	id := boxWithID(t, u.server, u.ok("start", "fix", "the", "page", "-s", "web:8000", "-e", "GREETING=hi", "--label", "test=life")).ID
	contains(t, u.ok("ls"), id, "ready", "fix the page", "box.localhost")
	equal(t, u.ok("ls", "-q", "--label", "test=life"), id)
	contains(t, u.ok("sync", id, "--dry-run"), "send index.html")
	contains(t, u.ok("sync", id), "Sent 1 of 1 files to /work")
	equal(t, u.ok("exec", id, "-u", "user", "--cwd", "/tmp", "-e", "WHO=ada", "--", "echo $GREETING $WHO $(whoami) $PWD"), "hi ada user /tmp")
	equal(t, u.feed("echo piped; exit 4\n", "shell", id), cliOutcome{stdout: "piped\n", code: 4})

	_, page := fetch(t, u.server, u.ok("exec", id, "--ready-port", "8000", "--", "python", "-m", "http.server"))
	equal(t, page, "home")
	unready := u.feed("", "exec", id, "--ready-port", "8001", "--", "echo broken; exit 2")
	equal(t, unready.code, 2)
	contains(t, unready.stderr, "broken", "nothing listens on port 8001")
	contains(t, u.ok("status", id), "fix the page", "Port 8000", "http.server")

	forward, _, next := u.begin("forward", id, "0:8000")
	response := get(http.Get("http://" + strings.Fields(next())[0]))(t)
	defer response.Body.Close()
	equal(t, string(get(io.ReadAll(response.Body))(t)), "home")
	must(t, forward.Process.Signal(os.Interrupt))
	equal(t, exitCodeOf(forward), 0)

	u.ok("exec", id, "--", "printf edited > index.html")
	contains(t, u.ok("pull", id, "--changed"), "Fetched 1 file")
	equal(t, treetest.Read(t, u.dir, "index.html"), "edited")
	u.ok("exec", id, "--", "echo draft > notes.txt")
	contains(t, u.feed("", "stop", id).stderr, "not saved", "notes.txt")
	contains(t, u.ok("ls", "--all", "--label", "test=life"), "stopped")
}

func TestSyncWatchSendsEachChangeUntilTheBoxStops(t *testing.T) {
	u := newCLIUser(t, "first", "1")
	b := newBox(t, u.server, api.StartRequest{})
	watch, _, next := u.begin("sync", b.ID, "--watch")
	contains(t, next(), "Sent 1 of 1")
	treetest.Write(t, u.dir, "new/folder/second", "2")
	treetest.Remove(t, u.dir, "first")
	eventually(t, "the changes arrive", func() bool { return b.sh("find * -type f; true") == "new/folder/second" })
	b.stop()
	treetest.Write(t, u.dir, "third", "3")
	equal(t, exitCodeOf(watch), 1)
}

func TestJSONOutputIsForScripts(t *testing.T) {
	u := newCLIUser(t, "f", "text")
	parse := func(outcome cliOutcome, code int) (value jsonObject) {
		t.Helper()
		if err := json.Unmarshal([]byte(outcome.stdout), &value); err != nil || outcome.code != code {
			t.Fatalf("want JSON and the code %d, got %+v", code, outcome)
		}
		return value
	}
	id := boxWithID(t, u.server, parse(u.feed("", "start", "--json"), 0)["id"].(string)).ID
	equal(t, parse(u.feed("", "--json", "sync", id), 0)["sentFiles"], 1.0)
	equal(t, parse(u.feed("", "--json", "status", id), 0)["status"], "ready")
	for _, command := range [][]string{{"exec", id}, {"run"}} {
		ran := parse(u.feed("piped ", append(command, "--json", "--", "cat - f; exit 3")...), 3)
		equal(t, ran["stdout"], "piped text")
		equal(t, ran["exitCode"], 3.0)
	}
	long := parse(u.feed("", "exec", id, "--json", "--", "seq 1000000"), 0)
	equal(t, long["truncated"], true)
	equal(t, strings.HasSuffix(long["stdout"].(string), "\n1000000\n"), true)

	equal(t, parse(u.feed("", "call", "sandbox_exec", `{"id": "`+id+`", "cmd": "exit 3"}`), 0)["exitCode"], 3.0)
	equal(t, parse(u.feed(`{"id": "`+id+`", "path": "f", "localPath": "copy"}`, "call", "pull", "-"), 0)["files"], 1.0)
	equal(t, treetest.Read(t, u.dir, "copy"), "text")
	for class, args := range map[api.ErrorType][]string{api.NotFound: {"call", "nope"}, api.Invalid: {"--json", "nope"}} {
		equal(t, parse(u.feed("", args...), 1)["error"].(jsonObject)["type"], any(string(class)))
	}
	equal(t, parse(u.feed("", "--json", "stop", id), 0)["status"], "stopped")
}

func TestAWrongCommandLineGivesCauseAndRemedy(t *testing.T) {
	u := newCLIUser(t)
	id := newBox(t, u.server, api.StartRequest{}).ID
	for line, want := range map[string]cliOutcome{
		"strat":                          {stderr: "start", code: 1},
		"workspace remove":               {stderr: "workspace --help", code: 1},
		"start --size 3":                 {stderr: "0.5, 1, 2, 4, 8", code: 1},
		"start -s web":                   {stderr: "web:3000", code: 1},
		"status nope":                    {stderr: "nope", code: 1},
		"sync " + id + " missing":        {stderr: "missing", code: 1},
		"forward " + id + " http":        {stderr: "8080:3000", code: 1},
		"run":                            {stderr: "usage", code: 125},
		"exec " + id + " ls -l":          {stderr: "--help", code: 125},
		"exec nope -- true":              {stderr: "nope", code: 125},
		"exec " + id + " --cwd no -- ls": {stderr: "/work/no", code: 125},
	} {
		if got := u.feed("", strings.Fields(line)...); got.code != want.code || !strings.Contains(got.stderr, want.stderr) {
			t.Errorf("sandlot %s gave %+v, want %+v", line, got, want)
		}
	}
	down := u.command("ls")
	down.Env = append(down.Env, "SANDLOT_URL=http://"+get(testbed.FreeAddress())(t))
	output, _ := down.CombinedOutput()
	contains(t, string(output), "did not answer", "sandlot serve")
}

func TestWorkspaceCommandsNeedNoBox(t *testing.T) {
	const key = "team/é .."
	u := newCLIUser(t, "docs/a.txt", "kept")
	u.ok("workspace", "quota", key, "64")
	u.ok("run", "--workspace", key, "--", "echo made > b.txt")
	contains(t, u.ok("workspace", "ls"), key, "64 MiB")
	contains(t, u.ok("workspace", "ls", key), "docs/", "b.txt")
	equal(t, u.ok("workspace", "get", key, "docs/a.txt", "-o", "-"), "kept")
	u.ok("workspace", "get", key, "b.txt", "-o", ".")
	contains(t, u.feed("", "workspace", "get", key, "b.txt", "-o", "missing/b").stderr, "cannot write missing/b", "--output")
	equal(t, treetest.Read(t, u.dir, "b.txt"), "made\n")
	contains(t, u.feed("", "workspace", "get", key, "b.txt").stderr, "exists already", "--output")
	u.ok("workspace", "rm", key, "b.txt")
	u.ok("workspace", "export", key, "-o", "all.tgz")
	if names := treetest.Run(t, u.dir, "tar", "-tf", filepath.Join(u.dir, "all.tgz")); !strings.Contains(names, "docs/a.txt") || strings.Contains(names, "b.txt") {
		t.Errorf("the export holds %s", names)
	}
	u.ok("workspace", "delete", key)
	equal(t, u.feed("", "workspace", "ls", key).code, 1)
}

func TestCompletionOffersBoxesAndTools(t *testing.T) {
	u := newCLIUser(t)
	id := newBox(t, u.server, api.StartRequest{Name: "my box"}).ID
	contains(t, u.ok("__complete", "shell", ""), id+"\tmy box")
	contains(t, u.ok("__complete", "call", ""), "sandbox_exec")
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		contains(t, u.ok("completion", shell), "__complete")
	}
}
