// Package network connects boxes to the outside.
package network

import (
	"log/slog"
	"time"

	"github.com/sandlot/sandlot/api"
)

const (
	Nameserver = "198.18.0.1"
	HostName   = "host.sandlot.internal"
)

type Config struct {
	Allow []Rule
	Log   *slog.Logger
}

type Host struct{}

func New(Config) *Host { return &Host{} }

type Link struct{}

func (h *Host) Attach(netnsPath, stateDir string) (*Link, error) {
	return nil, api.Errorf(api.Unsupported, "the box network is not built yet")
}

func (l *Link) Close() error { return nil }

type Stats struct {
	BytesIn, BytesOut int64
	Refusals          []Refusal
}

type Refusal struct {
	At                  time.Time
	Destination, Reason string
}

func (l *Link) Stats() Stats { return Stats{} }
