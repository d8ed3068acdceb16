package adapter

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/local/tools"
	"github.com/sandlot/sandlot/internal/local/transfer"
)

// transfers lets a sync or a pull outlast the minute that MCP clients wait. The same call, made
// again, goes on waiting for it.
type transfers struct {
	life context.Context

	mu      sync.Mutex
	running map[string]*job
}

type job struct {
	done     chan struct{}
	progress atomic.Pointer[transfer.Progress]
	result   api.ToolResult
	err      error
}

type stillRunning struct {
	StillRunning bool   `json:"stillRunning"`
	Files        int    `json:"filesSoFar"`
	Bytes        int64  `json:"bytesSoFar"`
	TotalBytes   int64  `json:"totalBytes,omitempty"`
	Next         string `json:"next"`
}

func (t *transfers) run(ctx context.Context, c *client.Client, name string, given map[string]any, wait time.Duration) (api.ToolResult, error) {
	arguments, _ := json.Marshal(given)
	j := t.join(name+string(arguments), func(j *job) {
		j.result, j.err = tools.Call(t.life, c, name, given, func(p transfer.Progress) { j.progress.Store(&p) })
	})
	select {
	case <-j.done:
		return j.result, j.err
	case <-ctx.Done():
		return api.ToolResult{}, ctx.Err()
	case <-time.After(wait):
		p := j.progress.Load()
		return api.ToolResult{Result: stillRunning{
			StillRunning: true, Files: p.Files, Bytes: p.Bytes, TotalBytes: p.TotalBytes,
			Next: "The transfer goes on. Call this tool again with the same arguments to wait for it.",
		}}, nil
	}
}

// join forgets a job once it ends: a later call runs afresh, and so sees later edits too.
func (t *transfers) join(key string, work func(*job)) *job {
	t.mu.Lock()
	defer t.mu.Unlock()
	if j := t.running[key]; j != nil {
		return j
	}
	j := &job{done: make(chan struct{})}
	j.progress.Store(&transfer.Progress{})
	if t.running == nil {
		t.running = map[string]*job{}
	}
	t.running[key] = j
	go func() {
		defer close(j.done)
		work(j)
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.running, key)
	}()
	return j
}
