//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// breathe lets the work that follows a command's reply end before the next run.
func breathe() { time.Sleep(3 * time.Millisecond) }

// settle waits out the clean-up of a short run.
func settle() { awaitQuiet(20*time.Millisecond, 250*time.Millisecond) }

// settleFully waits out the clean-up of a long run.
func settleFully() { awaitQuiet(500*time.Millisecond, 3*time.Second) }

// awaitQuiet returns after a window in which hardly a look found another task running or waiting
// for the disk. A busy host is never quiet, hence the limit.
func awaitQuiet(window, limit time.Duration) {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		looks, busy := 0, 0
		for end := time.Now().Add(window); time.Now().Before(end); looks++ {
			time.Sleep(time.Millisecond)
			stat := contents("/proc/stat")
			if number(after(stat, "procs_running"))+number(after(stat, "procs_blocked")) > 1 {
				busy++
			}
		}
		if busy*5 <= looks {
			return
		}
	}
}

func contents(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// after gives the rest of the line on which key first appears.
func after(text, key string) string {
	_, rest, _ := strings.Cut(text, key)
	rest, _, _ = strings.Cut(rest, "\n")
	return rest
}

// number reads the first word of text.
func number(text string) int64 {
	word, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	value, _ := strconv.ParseInt(word, 10, 64)
	return value
}

// meminfo gives a line of /proc/meminfo in bytes.
func meminfo(name string) int64 { return number(after(contents("/proc/meminfo"), name+":")) << 10 }

// output runs a program of the host, and puts its complaints in the error.
func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd.Args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), nil
}

func execute(cmd *exec.Cmd) error {
	_, err := output(cmd)
	return err
}
