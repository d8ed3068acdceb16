//go:build linux

package transfer

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sandlot/sandlot/internal/tree/treetest"
)

// BenchmarkSync times 10,000 files onto btrfs, with both sides in this process, in turn with
// rsync -a to a daemon on loopback. It reports the median of each.
func BenchmarkSync(b *testing.B) {
	for _, kind := range []string{"folder", "repository"} {
		w := newWorld(b)
		random := rand.NewChaCha8([32]byte{})
		for i := range 10_000 {
			content := make([]byte, 2048+random.Uint64()%4096)
			_, _ = random.Read(content)
			write(b, w.local, fmt.Sprintf("folder%02d/file%04d.bin", i/100, i), string(content))
		}
		if kind == "repository" {
			commitAll(b, w.local)
		}
		pool := mountBtrfs(b, "16G") // sparse; a small pool spends its time reclaiming room for metadata
		w.useBox(filepath.Join(pool, "box"))
		module := startRsync(b, pool)
		rsync := func() { treetest.Run(b, w.local, "rsync", "-a", "--exclude=.git", "./", module) }
		for _, c := range []struct {
			name    string
			prepare func()
		}{
			{"first", func() {
				remove(b, pool, "box/work/app", "box/work/.sbx/sync", "copy")
				remove(b, loadCache(&source{}, "", false).folder, "")
				syscall.Sync()
			}},
			{"unchanged", func() {}},
			{"one-file", func() { write(b, w.local, "folder50/file5000.bin", treetest.Noise(1, 2048+rand.IntN(4096))) }},
		} {
			b.Run(kind+"/"+c.name, func(b *testing.B) {
				w.sync()
				rsync()
				var ours, oursCPU, theirs []time.Duration
				for b.Loop() {
					c.prepare()
					start, cpu := time.Now(), cpuTime()
					w.sync()
					ours, oursCPU = append(ours, time.Since(start)), append(oursCPU, cpuTime()-cpu)
					start = time.Now()
					rsync()
					theirs = append(theirs, time.Since(start))
				}
				b.ReportMetric(0, "ns/op")
				for unit, times := range map[string][]time.Duration{"ms": ours, "cpu-ms": oursCPU, "rsync-ms": theirs} {
					slices.Sort(times)
					b.ReportMetric(times[len(times)/2].Seconds()*1000, unit)
				}
			})
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func startRsync(b *testing.B, pool string) (module string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()
	write(b, pool, "rsyncd.conf", "use chroot = no\nreverse lookup = no\nlog file = /dev/null\n[pool]\nuid = 0\ngid = 0\nread only = no\npath = "+pool+"\n")
	daemon := exec.Command("rsync", "--daemon", "--no-detach", "--address=127.0.0.1", fmt.Sprint("--port=", address.Port), "--config="+filepath.Join(pool, "rsyncd.conf"))
	daemon.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if err := daemon.Start(); err != nil {
		b.Fatalf("this benchmark needs rsync: run `apt-get install rsync` (%v)", err)
	}
	b.Cleanup(func() {
		time.Sleep(200 * time.Millisecond) // its last child still holds the mount
		_ = syscall.Kill(-daemon.Process.Pid, syscall.SIGKILL)
		_ = daemon.Wait()
	})
	for range 500 {
		if conn, err := net.Dial("tcp", address.String()); err == nil {
			conn.Close()
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return "rsync://" + address.String() + "/pool/copy/"
}
