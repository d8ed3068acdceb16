package network

import (
	"errors"
	"slices"
	"time"
)

const maxRefusals = 16

// Stats tells what a box's network has done since it was attached.
type Stats struct {
	BytesIn  int64     // to the box, IP headers included
	BytesOut int64     // from the box
	Refusals []Refusal // the last few, oldest first; a repeat replaces the earlier one
}

// Refusal is a connection, datagram or query that Sandlot turned away.
type Refusal struct {
	At          time.Time
	Destination string
	Reason      string // the cause and the remedy
}

// Stats is safe to call at any time, also after Close.
func (l *Link) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Stats{BytesIn: l.tap.written.Load(), BytesOut: l.tap.received.Load(), Refusals: slices.Clone(l.refusals)}
}

// refusal is an error that Sandlot decided on, unlike a destination that is merely down.
type refusal string

func (r refusal) Error() string { return string(r) }

// note keeps err for Stats if it is a refusal. It logs nothing, or a box could fill the log.
func (l *Link) note(destination string, err error) {
	reason, ok := errors.AsType[refusal](err)
	if !ok {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refusals = slices.DeleteFunc(l.refusals, func(r Refusal) bool { return r.Destination == destination })
	if len(l.refusals) == maxRefusals {
		l.refusals = slices.Delete(l.refusals, 0, 1)
	}
	l.refusals = append(l.refusals, Refusal{At: time.Now(), Destination: destination, Reason: string(reason)})
}
