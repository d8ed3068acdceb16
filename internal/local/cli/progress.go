package cli

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/sandlot/sandlot/internal/local/transfer"
)

// progress shows a transfer that has gone on for a while, even one that has moved nothing yet: in
// place on a terminal, and as an occasional line in a log.
type progress struct {
	latest      atomic.Pointer[transfer.Progress]
	stop, ended chan struct{}
}

// newProgress shows until clear is called.
func newProgress(verb string) *progress {
	p := &progress{stop: make(chan struct{}), ended: make(chan struct{})}
	p.update(transfer.Progress{})
	go p.draw(verb)
	return p
}

func (p *progress) update(now transfer.Progress) { p.latest.Store(&now) }

func (p *progress) clear() {
	close(p.stop)
	<-p.ended
}

func (p *progress) draw(verb string) {
	const eraseLine = "\r\x1b[K"
	defer close(p.ended)
	terminal, wait := isTerminal(os.Stderr), 5*time.Second
	if terminal {
		wait = 500 * time.Millisecond
	}
	for drawn := false; ; {
		select {
		case <-p.stop:
			if drawn {
				fmt.Fprint(os.Stderr, eraseLine)
			}
			return
		case <-time.After(wait):
		}
		if text := verb + ": " + describeProgress(*p.latest.Load()); terminal {
			drawn, wait = true, 100*time.Millisecond
			fmt.Fprint(os.Stderr, eraseLine, text)
		} else {
			note("%s", text)
		}
	}
}

func describeProgress(p transfer.Progress) string {
	switch {
	case p.TotalBytes > 0:
		return fmt.Sprintf("%d%%, %d of %d files, %s of %s", 100*p.Bytes/p.TotalBytes, p.Files, p.TotalFiles, size(p.Bytes), size(p.TotalBytes))
	case p.Files == 0 && p.Bytes == 0:
		return "looking at the files"
	}
	return fmt.Sprintf("%d files, %s", p.Files, size(p.Bytes))
}
