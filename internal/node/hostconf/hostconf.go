// Package hostconf reads the host's package mirror, proxy and CA settings and restates them for a
// box, without their credentials, so that installers work in a box wherever they work on the host.
//
//	settings := hostconf.Read(ctx)
//
// It knows no registry by name: a default comes from asking the host's own tool. A tool or a file
// that is missing or unreadable contributes nothing.
package hostconf

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"
)

// HostName is how a box reaches the host's loopback.
const HostName = "host.sandlot.internal"

// Settings is what a box inherits.
type Settings struct {
	Env       []string          // variables for every command, sorted
	Files     map[string][]byte // content by absolute path, to lie above the image with mode 0644
	Endpoints []string          // "host:port" of every mirror and proxy, sorted
}

// Host is where settings are read from.
type Host struct {
	Root string   // every file is read beneath it
	Env  []string // the variables, and the environment in which tools are found and run
}

// Local is the host that this process runs on.
func Local() Host { return Host{Root: "/", Env: os.Environ()} }

// Read gives the local host's settings for a box.
func Read(ctx context.Context) Settings { return Local().Read(ctx) }

// Read gives the host's settings for a box.
func (h Host) Read(ctx context.Context) Settings { return h.read(ctx, false) }

// ReadForBuild gives the settings for an image build, which runs trusted scripts in the host's
// network: credentials and loopback addresses stay, and name resolution is added. Never give them to a box.
func (h Host) ReadForBuild(ctx context.Context) Settings { return h.read(ctx, true) }

func (h Host) read(ctx context.Context, forBuild bool) Settings {
	sources := []func(*reader, context.Context){(*reader).apt, (*reader).npm, (*reader).pip, (*reader).golang, (*reader).proxy}
	r := &reader{Host: h, forBuild: forBuild, env: map[string]string{}, files: map[string][]byte{}}
	var wg sync.WaitGroup
	for _, source := range sources {
		wg.Go(func() { source(r, ctx) })
	}
	wg.Wait()
	r.certificates()
	if forBuild {
		r.setFile("/etc/resolv.conf", r.readFile("/etc/resolv.conf"))
		r.setFile("/etc/hosts", r.readFile("/etc/hosts"))
	}

	settings := Settings{Files: r.files, Endpoints: slices.Compact(slices.Sorted(slices.Values(r.endpoints)))}
	for _, name := range slices.Sorted(maps.Keys(r.env)) {
		settings.Env = append(settings.Env, name+"="+r.env[name])
	}
	return settings
}

// reader gathers settings from sources that run at once. Its setters ignore empty values.
type reader struct {
	Host
	forBuild bool

	mu        sync.Mutex
	env       map[string]string
	files     map[string][]byte
	endpoints []string
	caFiles   []string
}

func (r *reader) setEnv(name, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if value != "" {
		r.env[name] = value
	}
}

func (r *reader) setFile(path, content string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if content != "" {
		r.files[path] = []byte(content)
	}
}

func (r *reader) allow(endpoint string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endpoints = append(r.endpoints, endpoint)
}

func (r *reader) trust(caFile string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if caFile != "" {
		r.caFiles = append(r.caFiles, caFile)
	}
}
