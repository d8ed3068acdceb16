package process

import (
	"errors"
	"os"
	"sync"
	"syscall"

	"github.com/sandlot/sandlot/api"
)

var buffers = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// pump moves a pipe's or a terminal's bytes into a command's output.
type pump struct {
	file *os.File // non-blocking
	kind api.FrameKind
	to   *output
	mu   sync.Mutex
}

// run returns when every writer has closed its end, which may be long after the command's exit.
func (p *pump) run() {
	defer p.file.Close()
	raw, err := p.file.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Read(func(fd uintptr) bool {
		for {
			if n, err := p.once(fd); n <= 0 {
				return !errors.Is(err, syscall.EAGAIN)
			}
		}
	})
}

// drain takes what a command wrote before its exit, without waiting for what it left running.
func (p *pump) drain() {
	const largestPipe = 1 << 20
	if raw, err := p.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			for total := 0; total < largestPipe; {
				n, _ := p.once(fd)
				if n <= 0 {
					return
				}
				total += n
			}
		})
	}
}

func (p *pump) once(fd uintptr) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	buffer := buffers.Get().(*[chunkBytes]byte)
	defer buffers.Put(buffer)
	for {
		n, err := syscall.Read(int(fd), buffer[:])
		if n > 0 {
			p.to.write(p.kind, buffer[:n])
		}
		if !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}
