package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testbed"
	"github.com/sandlot/sandlot/internal/tree/treetest"
)

// patchedRepository has a bug on trunk, which is checked out. The branch fix mends it, adds one
// script and edits another; upgrade also changes what the setup installs.
func patchedRepository(t *testing.T) string {
	dir := localRepository(t, "answer", "41\n", "deps.lock", "good\n", "edited.sh", "true\n", "checks/stale", "")
	commit := func(branch string, pairs ...string) {
		localGit(t, dir, "checkout", "-b", branch)
		treetest.Write(t, dir, pairs...)
		localGit(t, dir, "add", "-A")
		localGit(t, dir, "commit", "-m", branch)
	}
	localGit(t, dir, "rm", "checks/stale")
	commit("fix", "answer", "42\n", "edited.sh", "grep 42 answer\n", "checks/added.py", "assert open('answer').read() == '42\\n'\n")
	commit("upgrade", "deps.lock", "broken\n")
	localGit(t, dir, "checkout", "trunk")
	return dir
}

// verify gives the result of `sandlot verify --json`, and its exit code.
func (u cliUser) verify(flags ...string) (result api.VerifyResult, code int) {
	u.t.Helper()
	outcome := u.feed("", append([]string{"verify", "--json", "--base", "trunk", "--head", "fix"}, flags...)...)
	if json.Unmarshal([]byte(outcome.stdout), &result) != nil || result.Receipt == nil {
		u.t.Fatalf("no verdict: %+v", outcome)
	}
	return result, outcome.code
}

func runsOf(r *api.Receipt) (list string) {
	for _, run := range r.Runs {
		list += fmt.Sprintf("%s/%s=%d ", run.Step, run.Side, run.ExitCode)
	}
	return strings.TrimSpace(list)
}

func TestVerifyGivesEachVerdictAndItsExitCode(t *testing.T) {
	t.Parallel()
	s, dir := shared(t), patchedRepository(t)
	treetest.Write(t, dir, "local.sh", "grep 42 answer\n", "answer", "42\n") // an edit that is not committed is not verified
	const bug, install = "grep 42 answer", "cp deps.lock /opt/installed"
	for _, c := range []struct {
		name    string
		flags   []string
		verdict api.Verdict
		code    int
		runs    string
		says    string
	}{
		{"failing tests", []string{"--repro", bug, "--tests", "exit 3"}, api.Fixed, 1, "repro/base=1 repro/head=0 tests/head=3", "fixed, but the tests fail"},
		{"not fixed", []string{"--repro", "grep 43 answer"}, api.NotFixed, 1, "repro/base=1 repro/head=1", ""},
		{"each side's own script", []string{"--repro", "sh edited.sh"}, api.NotReproduced, 1, "repro/base=0 repro/head=0", "name its file in files"},
		{"an edited script", []string{"--repro", "sh edited.sh", "--file", "edited.sh"}, api.Fixed, 0, "repro/base=1 repro/head=0", "edited.sh (head)"},
		{"an added folder", []string{"--repro", "test ! -e checks/stale || exit 0; python3 checks/added.py", "--file", "checks"}, api.Fixed, 0, "repro/base=1 repro/head=0", ""},
		{"a local script that the setup spoils", []string{"--repro", "sh local.sh", "--file", "local.sh", "--setup", "test -s local.sh && : >local.sh"},
			api.Fixed, 0, "setup/base=0 setup/head=0 repro/base=1 repro/head=0", "local.sh (local)"},
		{"regressed", []string{"--repro", "grep 41 answer"}, api.Regressed, 1, "repro/base=0 repro/head=1", ""},
		{"repeats are clean", []string{"--repro", "mkdir made /opt/made && " + bug, "--repeat", "2"}, api.Fixed, 0, "repro/base=1 repro/base=1 repro/head=0 repro/head=0", "2 of 2 times"},
		{"passed", []string{"--setup", install, "--tests", "grep good /opt/installed && " + bug}, api.Passed, 0, "setup/head=0 tests/head=0", ""},
		{"failed", []string{"--tests", "false"}, api.TestsFailed, 1, "tests/head=1", ""},
		{"one setup", []string{"--repro", "test -s /opt/installed && " + bug, "--setup", install, "--setup-input", "**/*.lock"}, api.Fixed, 0, "setup/both=0 repro/base=1 repro/head=0", ""},
		{"an upgrade that breaks", []string{"--head", "upgrade", "--repro", "grep good /opt/installed", "--setup", install, "--setup-input", "**/*.lock"},
			api.Regressed, 1, "setup/base=0 setup/head=0 repro/base=0 repro/head=1", ""},
		{"a misspelt input", []string{"--head", "upgrade", "--repro", bug, "--setup", "grep good deps.lock", "--setup-input", "dep.lock"},
			api.VerifyError, 2, "setup/base=0 setup/head=1 repro/base=1", "setup on head failed"},
		{"a timeout", []string{"--repro", bug + " || sleep 60", "--timeout-sec", "2"}, api.VerifyError, 2, "", "repro on base timed out"},
		{"no command", []string{"--repro", "no-such-program | grep 42"}, api.VerifyError, 2, "repro/base=1 repro/head=1", "no-such-program: command not found"},
		{"no script on base", []string{"--repro", "python3 checks/added.py 2>/dev/null"}, api.VerifyError, 2, "repro/base=2 repro/head=0", "not there (checks/added.py)"},
		{"no such file", []string{"--repro", bug, "--file", "absent"}, api.VerifyError, 2, "", "absent is neither in head nor local"},
	} {
		t.Run(c.name, func(t *testing.T) {
			result, code := cliUser{t, s, dir}.verify(append(c.flags, "--runtime", api.Container)...)
			equal(t, fmt.Sprint(result.Verdict, code, result.OK), fmt.Sprint(c.verdict, c.code, c.code == 0))
			if contains(t, fmt.Sprint(result.Markdown, result.Warnings), c.says); c.runs != "" {
				equal(t, runsOf(result.Receipt), c.runs)
			}
			if t.Failed() {
				t.Log(result.Markdown, result.Warnings)
			}
		})
	}
}

func TestVerifyTellsAMissingScriptFromABug(t *testing.T) {
	t.Parallel()
	u := cliUser{t, shared(t), patchedRepository(t)}
	for verdict, commands := range map[api.Verdict][]string{
		api.VerifyError: {
			"./absent.sh | grep 42", "./answer", "cd checks; sh absent.sh", "cd absent && true", "cd checks; node absent.js", "node --test absent.js",
			"cd checks; python3 absent.py", "python3 -m absent", "python3 -m unittest absent", "cd checks; perl absent.pl",
			"echo {} >package.json; npm run absent", "make absent", "go run absent.go", "timeout 5 absent | grep 42",
		},
		api.TestsFailed: {
			`echo 'require("./lib")' >app.js; node app.js`, `python3 -c 'import absent'`, `python3 -c 'open("absent")'`, "test -f absent.py", "kill -SEGV $$",
		},
	} {
		for _, command := range commands {
			if result, _ := u.verify("--runtime", api.Container, "--tests", command); result.Verdict != verdict || verdict == api.VerifyError && !strings.Contains(result.Reason, "not there") {
				t.Errorf("want %s:\n%s", verdict, result.Markdown)
			}
		}
	}
}

func TestVerifyRunsInGVisorAndSignsWhatHappened(t *testing.T) {
	t.Parallel()
	u := cliUser{t, shared(t), patchedRepository(t)}
	result, code := u.verify("--file", "checks/added.py", "--repro", "python3 checks/added.py", "--tests", "dmesg | grep -q gVisor && seq 300000", "--receipt", "proof.json")
	proof := result.Receipt
	equal(t, fmt.Sprintf("%s %d %s %d %d", result.Verdict, code, proof.Runtime, result.Base.ExitCode, result.Head.ExitCode), "fixed 0 gvisor 1 0")
	equal(t, proof.Base+" "+proof.Head, strings.Join(strings.Fields(localGit(t, u.dir, "rev-parse", "trunk", "fix")), " "))
	digest := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	var counted strings.Builder
	for i := range 300000 {
		fmt.Fprintln(&counted, i+1)
	}
	equal(t, proof.Runs[2].StdoutSHA256+proof.Runs[2].StderrSHA256, digest(counted.String())+digest(""))
	equal(t, proof.Files[0], api.ReceiptFile{Path: "checks/added.py", From: "head", SHA256: digest("assert open('answer').read() == '42\\n'\n")})
	equal(t, proof.ImageID != "", true)
	contains(t, result.Markdown, "AssertionError", proof.Head)

	contains(t, u.ok("verify", "--check", "proof.json"), "genuine", "fixed", proof.Head)
	text, whole := string(get(os.ReadFile(filepath.Join(u.dir, "proof.json")))(t)), string(get(json.Marshal(result))(t))
	treetest.Write(t, u.dir, "forged.json", strings.Replace(text, proof.Head, proof.Base, 1), "whole.json", whole, "half.json", strings.Replace(whole, `"fixed"`, `"passed"`, 1))
	u.ok("verify", "--check", "whole.json")
	offline := u.command("verify", "--check", "proof.json", "--key", proof.Key)
	offline.Env = append(offline.Env, "SANDLOT_CONFIG="+filepath.Join(u.dir, "absent"))
	must(t, offline.Run())
	for flags, says := range map[string]string{
		"--check forged.json": "was changed", "--check half.json": "was changed", "--check proof.json --key another": "not trusted", "--check answer": "no receipt",
		"--base trunk --head absent --tests true": `no commit "absent"`, "--repo /proc --base a --head b --tests true": "neither a URL nor a repository",
		"--base trunk --head fix": "nothing to run", "--tests true": "--base and --head", "--base trunk --head fix --tests true --runtime chroot": "no runtime",
	} {
		outcome := u.feed("", append([]string{"verify"}, strings.Fields(flags)...)...)
		equal(t, outcome.code, 2)
		contains(t, outcome.stderr, says)
	}
}

func TestVerifySaysWhenASyncLeftTheCommitsBehind(t *testing.T) {
	t.Parallel()
	s, dir := shared(t), localRepository(t, "answer", "41\n")
	b, agent := newBox(t, s, api.StartRequest{}), mcpOverStdio(t, s.Command("mcp"), statelessRevision)
	syncAndVerify := func(git bool) string {
		agent.call("sync", jsonObject{"id": b.ID, "localPath": dir, "dest": "/work", "git": git})
		var result api.VerifyResult
		agent.call("verify", jsonObject{
			"id": b.ID, "repo": "/work", "base": "HEAD", "head": "HEAD", "tests": "grep 42 answer", "runtime": api.Container, "waitSec": 120,
		}).into(t, &result)
		return fmt.Sprint(result.Verdict, " ", result.Reason, result.Warnings)
	}
	contains(t, syncAndVerify(false), "no git repository", "git: true")
	equal(t, syncAndVerify(true), "failed []")
	treetest.Write(t, dir, "answer", "42\n")
	localGit(t, dir, "commit", "-am", "fix")
	contains(t, syncAndVerify(false), "failed", "not committed", "git: true")
	equal(t, syncAndVerify(true), "passed []")
}

// heldVerification stays in its tests until it is ended, and gives the box that runs them.
func heldVerification(t *testing.T, s *testbed.Server, request api.VerifyRequest) (api.VerifyWait, api.BoxRef) {
	request.Tests, request.WaitSec = "sleep 300", new(0.0)
	begun := get(s.StartVerify(t.Context(), request))(t)
	equal(t, begun.StillRunning, true)
	var held api.BoxRef
	eventually(t, "the tests run", func() bool {
		for _, b := range get(s.List(t.Context(), api.ListRequest{Labels: map[string]string{"verify": begun.VerifyID}}))(t).Boxes {
			if b.Name == "verify: tests on head" && b.Status == api.Ready {
				held.ID = b.ID
			}
		}
		return held.ID != ""
	})
	return api.VerifyWait{VerifyRef: api.VerifyRef{VerifyID: begun.VerifyID}}, held
}

func TestVerifyTakesOnlyCommitsFromABoxAndSealsItsOwn(t *testing.T) {
	t.Parallel()
	s, ctx := private(t, "--warm", "0"), t.Context()
	secret := setSecret(t, s, "TOKEN", api.SetSecretRequest{})
	b := newBox(t, s, api.StartRequest{Secrets: []string{"TOKEN"}, Env: map[string]string{"MINE": "1"}, Workspace: "mine"})
	b.sh(`git init -q app && cd app && git config user.name A && git config user.email a@example.com && git remote add origin https://$TOKEN@git.test/app
		echo 41 >answer && git add . && git commit -qm one && echo 42 >answer && git commit -qam two
		echo $TOKEN | tee .env >/opt/token; echo 'grep 42 answer' >draft.sh; curl -fsS http://$SANDLOT_REGISTRY/v2/`)
	request := api.VerifyRequest{ID: b.ID, Repo: "app", Base: "HEAD~1", Head: "HEAD", Runtime: api.Container}

	agent := mcpOverHTTP(t, s, statelessRevision)
	arguments := jsonObject{
		"id": b.ID, "repo": "app", "base": "HEAD~1", "head": "HEAD", "runtime": api.Container, "waitSec": 0,
		"files": []string{"draft.sh"}, "contents": jsonObject{"bin/run": "#!/bin/sh\nsh draft.sh"}, "repro": "cat <<'END'\n" + secret + "\nEND\nbin/run",
		"tests": `set -ex; test -z "$TOKEN$MINE$SANDLOT_REGISTRY$SSH_AUTH_SOCK$(git remote)"; test ! -e .env -a ! -e /opt/token -a ! -e /work/app
			! curl -sS -m 5 -X POST http://` + api.RegistryHost + `/v2/app/blobs/uploads/`,
	}
	var result api.VerifyResult
	agent.call("verify", arguments).into(t, &result)
	equal(t, result.StillRunning, true)
	arguments["verifyId"], arguments["waitSec"] = result.VerifyID, 120
	answer := agent.call("verify", arguments)
	if answer.into(t, &result); !result.OK || result.Verdict != api.Fixed {
		t.Fatal(answer.text)
	}
	lacksSecret(t, answer.text, secret)
	equal(t, fmt.Sprint(result.Warnings), "[]")
	u := cliUser{t, s, localFolder(t, "proof.json", answer.text)}
	u.ok("verify", "--check", "proof.json")
	equal(t, b.sh("ls /tmp | grep -c vfy || true"), "0")

	t.Run("nobody else can work in its boxes, or give them anything", func(t *testing.T) {
		wait, held := heldVerification(t, s, request)
		_, page := fetch(t, s, get(s.Status(ctx, held))(t).WebURL+"/__vite_ping") // a request that wakes nothing
		contains(t, page, "The box did not answer")
		rules := []api.RequestHeaders{{Host: "api.test", Headers: map[string]string{"X-Key": "a"}}}
		for _, err := range []error{
			errOf(s.Exec(ctx, api.ExecRequest{BoxRef: held, Command: api.Command{Cmd: "true"}})),
			errOf(s.UseSecrets(ctx, api.UseSecretsRequest{ID: held.ID, Names: []string{"TOKEN"}})),
			errOf(s.Build(ctx, api.BuildRequest{BoxRef: held, Cmd: "touch out", Out: []string{"out"}})),
			errOf(s.Fork(ctx, api.ForkRequest{BoxRef: held})),
			errOf(s.Freeze(ctx, held)),
			errOf(s.SetRequestHeaders(ctx, api.RequestHeadersRequest{BoxRef: held, Rules: rules})),
			errOf(s.StartVerify(ctx, api.VerifyRequest{ID: held.ID, Repo: "repo", Base: "HEAD", Head: "HEAD", Tests: "true"})),
		} {
			refused(t, err, api.Forbidden, "belongs to a verification")
		}
		get(s.Stop(ctx, api.StopRequest{BoxRef: held}))(t)
		equal(t, get(s.WaitVerify(ctx, wait))(t).Verdict, api.VerifyError)
	})
	t.Run("bad requests", func(t *testing.T) {
		narrow := client.New(s.URL(), get(s.CreateKey(ctx, api.KeyRequest{Name: "ci", Tools: []string{"sandbox_verify"}}))(t).APIKey)
		request := request
		request.Tests = "true"
		refused(t, errOf(narrow.StartVerify(ctx, request)), api.Forbidden, "may not run commands")
		request.Head = "absent"
		contains(t, get(s.StartVerify(ctx, request))(t).Reason, "no commit absent")
		request.ID = ""
		refused(t, errOf(s.StartVerify(ctx, request)), api.Invalid, "is no URL", "git: true")
		refused(t, errOf(narrow.UploadVerify(ctx, request, strings.NewReader("no archive"))), api.Invalid)
	})
	t.Run("a cap on boxes makes the runs take turns", func(t *testing.T) {
		setDefaultPlan(t, s, false, api.ResourceCaps{Boxes: 2, Commands: 1})
		defer setDefaultPlan(t, s, false, api.ResourceCaps{})
		request := request
		request.Setup, request.Repro, request.Tests = "true", "grep 42 answer", "true"
		result := get(s.StartVerify(ctx, request))(t)
		equal(t, string(result.Verdict)+result.Reason, "fixed")
	})
	t.Run("nothing is left after a cancel or a crash", func(t *testing.T) {
		live := func() int { return len(get(s.List(ctx, api.ListRequest{}))(t).Boxes) }
		wait, _ := heldVerification(t, s, request)
		get(s.CancelVerify(ctx, wait.VerifyRef))(t)
		equal(t, live(), 1)
		wait, _ = heldVerification(t, s, request)
		s.Kill()
		must(t, s.Restart())
		refused(t, errOf(s.WaitVerify(ctx, wait)), api.NotFound, "verify again")
		eventually(t, "its boxes stop", func() bool { return live() == 1 })
		u.ok("verify", "--check", "proof.json")
		b.stop()
		get(s.DeleteWorkspace(ctx, api.WorkspaceRef{Workspace: "mine"}))(t)
		eventually(t, "no trace is left", func() bool { return len(s.Traces()) == 0 })
	})
}
