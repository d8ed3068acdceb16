//go:build linux

package device

import (
	"bytes"
	"errors"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/adbwire"
)

var portSocket = regexp.MustCompile(`^tcp:\d{1,5}$`)

// reverse gives what follows OKAY, or the refusal. It fails the test if adb could not read the answer.
func reverse(t *testing.T, ts *tunnels, command string) (text string, err error) {
	t.Helper()
	var answer bytes.Buffer
	ts.answerReverse(new(adbwire.Transport), command, &answer)
	whole := answer.String()
	if verb, _, _ := strings.Cut(command, ":"); verb != "list-forward" {
		err = adbwire.ReadStatus(&answer)
	}
	if err == nil && answer.Len() > 0 {
		text, err = adbwire.ReadCounted(&answer)
	}
	if _, refused := errors.AsType[adbwire.Refusal](err); err != nil && !refused || answer.Len() > 0 {
		t.Fatalf("%q was answered with %q", command, whole)
	}
	return text, err
}

func FuzzAReverseIsListedUntilItIsRemoved(f *testing.F) {
	f.Add("forward:tcp:8081;tcp:8081", "forward:norebind:tcp:8081;tcp:1")
	f.Add("forward:tcp:0;localabstract:name", "killforward:tcp:40001")
	f.Add("forward:tcp:3000;tcp:4000", "killforward-all")
	f.Add("killforward:tcp:3000", "list-forward")
	f.Add("forward:tcp:1;tcp:2\nhost tcp:3 tcp:4", "forward:tcp:1")
	f.Add("forward:;", "forward:jdwp:1;tcp:1")
	f.Add(strings.Repeat("\xff", 70_000), "killforward:"+strings.Repeat("x", 70_000))
	f.Fuzz(func(t *testing.T, first, second string) {
		chosen := 40000
		ts := &tunnels{all: map[string]*tunnel{}, listen: func(socket string) (net.Conn, string, error) {
			if !portSocket.MatchString(socket) {
				return nil, "", errors.New("that is no socket")
			} else if socket == "tcp:0" {
				chosen++
				socket = tcpSocket(chosen)
			}
			box, host := net.Pipe()
			t.Cleanup(func() { host.Close() })
			return box, socket, nil
		}}
		ts.follow(map[int]string{3000: "web"}, true)
		for _, command := range []string{first, second} {
			before, _ := reverse(t, ts, "list-forward")
			port, err := reverse(t, ts, command)
			list, _ := reverse(t, ts, "list-forward")
			pair, forwards := strings.CutPrefix(command, "forward:")
			socket, local, _ := strings.Cut(strings.TrimPrefix(pair, "norebind:"), ";")
			if port != "" {
				socket = "tcp:" + port
			}
			if err != nil && list != before || err == nil && forwards && !strings.Contains(list, "host "+socket+" "+local+"\n") ||
				strings.Count(list, "\n") > strings.Count(before, "\n")+1 {
				t.Fatalf("%q gave %v, and turned the list %q into %q", command, err, before, list)
			}
		}
		if _, err := reverse(t, ts, "killforward-all"); err != nil || ts.listReverses() != "" || len(ts.all) != 1 || !ts.all["tcp:3000"].up() {
			t.Errorf("only the service should be left, of %v (%v)", ts.all, err)
		}
	})
}
