package process

import (
	"encoding/json"
	"io"
	"syscall"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/frame"
)

// Relay runs a helper program, under the commands' caps, between the two directions of a stream.
// Heavy work goes there so that it can neither swell nor kill the guest. The helper reports a
// failure as an api.Error in JSON on its standard error.
func (t *Table) Relay(argv []string, stream api.Frames) error {
	files, err := openPipes(true)
	defer files.closeOurs()
	if err != nil {
		files.closeChild()
		return err
	}
	oomBefore := t.cgroups.oomCount()
	c, err := t.launch(argv, api.Command{Cwd: "/"}, files, false)
	if err != nil {
		return err
	}
	bytes := frame.AsBytes(stream)
	go func() {
		// A cut request looks to the helper like a short one. Its formats notice that, and it
		// tidies up, which a kill would not let it do.
		_, _ = bytes.WriteTo(files.input)
		files.input.Close()
		_, _ = bytes.WriteTo(io.Discard)
	}()
	complaint := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(files.stderr, 8<<10))
		complaint <- text
		_, _ = io.Copy(io.Discard, files.stderr)
	}()
	_, sendErr := bytes.ReadFrom(files.stdout)
	files.stdout.Close()
	status := <-c.exit
	if len(c.cgroup.pids()) > 0 {
		c.cgroup.signal(syscall.SIGKILL)
	}
	t.cgroups.release(c.cgroup)

	if status == 0 || sendErr != nil {
		return sendErr
	}
	text := <-complaint
	if failure := new(api.Error); json.Unmarshal(text, failure) == nil {
		return failure
	}
	if t.cgroups.oomCount() > oomBefore {
		return api.Errorf(api.NoCapacity, "the box ran out of memory during the transfer; end something with procs stop, or start a larger box")
	}
	return api.Errorf(api.Unavailable, "the transfer was ended inside the box (%.200q); if the box is at its cap on processes, end some, then try again", text)
}
