package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
)

func refused(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && !api.IsType(err, api.Invalid) {
		t.Errorf("a typing mistake gave %v", err)
	}
	return err != nil
}

func FuzzAPairKeepsItsWholeValue(f *testing.F) {
	for _, seed := range []string{"A=1", "URL=http://x/?a=b,c", "EMPTY=", "HOME", "UNSET", "=", "", "A==\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		values, err := pairs("env", []string{text}, func(name string) (string, bool) { return "/root", name == "HOME" })
		if text == "HOME" {
			text += "=/root"
		}
		if refused(t, err) == strings.Contains(text, "=") || err == nil && len(values) != 1 {
			t.Fatalf("%q gave %q, %v", text, values, err)
		}
		for name, value := range values {
			if strings.Contains(name, "=") || name+"="+value != text {
				t.Errorf("%q gave %q", text, values)
			}
		}
	})
}

func FuzzAServiceKeepsItsNameAndPath(f *testing.F) {
	for _, seed := range []string{"web:3000", "api:8080/api/v1:x", "api:80/", "web", "web:", ":1", "web:99999999999999999999", "a:b:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parseService(text)
		if refused(t, err) {
			return
		}
		again, err := parseService(fmt.Sprintf("%s:%d%s", s.Name, s.Port, s.Path))
		if !strings.HasPrefix(text, s.Name+":") || !strings.HasSuffix(text, s.Path) || err != nil || again.Name != s.Name || again.Port != s.Port || again.Path != s.Path {
			t.Errorf("%q gave %+v, and then %+v, %v", text, s, again, err)
		}
	})
}

func FuzzAForwardNamesOnlyPorts(f *testing.F) {
	for _, seed := range []string{"5432", "8080:3000", "0:80", "0", "65536", "-1:80", "0.0.0.0:80:80", "http:80", ":80", "080"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		local, remote, err := parsePorts(text)
		if refused(t, err) {
			return
		}
		if local < 0 || remote < 1 || max(local, remote) > 65535 || strings.Trim(text, "0123456789:") != "" ||
			!strings.HasSuffix(text, fmt.Sprint(remote)) || !strings.Contains(text, ":") && local != remote {
			t.Errorf("%q gave %d and %d", text, local, remote)
		}
	})
}

func FuzzAListReplacesOnlyItsOwnConnection(f *testing.F) {
	f.Add("office=db:5432,api:443", "office=[fd00::1]:80")
	f.Add("cloud=a:1, b:2,,", "office=")
	f.Add("db:5432", "=")
	f.Fuzz(func(t *testing.T, first, second string) {
		old := api.Connection{Name: "cloud", Addresses: []string{"old:1"}}
		request := api.SetEnvironmentRequest{Connections: []api.Connection{old}}
		if refused(t, replaceLists(&request, []string{first, second})) {
			return
		}
		seen := map[string]bool{}
		for _, c := range request.Connections {
			want, named := "", false
			for _, list := range []string{first, second} {
				if addresses, ok := strings.CutPrefix(list, c.Name+"="); ok {
					want, named = want+","+addresses, true
				}
			}
			if !named {
				want = old.Addresses[0]
			}
			if seen[c.Name] || !slices.Equal(c.Addresses, strings.Fields(strings.ReplaceAll(want, ",", " "))) {
				t.Errorf("%q and %q gave %+v", first, second, request.Connections)
			}
			seen[c.Name] = true
		}
		if !seen[old.Name] {
			t.Errorf("%q and %q dropped a connection", first, second)
		}
	})
}

func FuzzNoShellReadsSeveralWords(f *testing.F) {
	for _, seed := range []string{"npm", "./run.sh", "my program", "A=1", "$(id)", "ls\n", "*", "~", ""} {
		f.Add(seed, "; id")
	}
	f.Fuzz(func(t *testing.T, program, argument string) {
		command := commandOf([]string{program, argument})
		quoted := command.Cmd == `"$@"` && slices.Equal(command.Args, []string{program, argument})
		plain := command.Cmd == program && slices.Equal(command.Args, []string{argument}) && !strings.ContainsAny(program, " \t\n\"'\\`$&|;<>(){}[]*?~#=!")
		if !quoted && !plain {
			t.Errorf("%q gave %+v", program, command)
		}
	})
}

func FuzzABuildPushesOnlyToTheAccountsRegistry(f *testing.F) {
	for _, seed := range []string{"tools", "team/app:v1", api.RegistryHost + "/tools", "example.com/tools", "localhost:5000/x", "--push", "a@sha256:0", "../x", ""} {
		f.Add(seed, "VERSION=1 --push")
	}
	f.Fuzz(func(t *testing.T, tag, buildArg string) {
		words, err := imageBuild{tag: tag, args: []string{buildArg + "="}}.dockerArguments()
		if refused(t, err) {
			return
		}
		name, ours := strings.CutPrefix(words[0], api.RegistryHost+"/")
		if !ours || strings.Count(name, ":") != 1 || strings.ContainsAny(name, "@ \n") || strings.Contains(name, "/../") ||
			!slices.Equal(words[1:], []string{"--build-arg=" + buildArg + "="}) {
			t.Errorf("%q and %q gave %q", tag, buildArg, words)
		}
	})
}
