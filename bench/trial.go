//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// trial is one thing that is measured again and again.
type trial struct {
	series
	once func() (float64, error)
}

// timing makes a trial of a function that times the part of itself that counts.
func timing(name string, once func() (time.Duration, error)) *trial {
	return &trial{series{name: name, unit: milliseconds}, func() (float64, error) {
		took, err := once()
		return inMilliseconds(took), err
	}}
}

// timingAll makes a trial of a function all of which counts.
func timingAll(name string, do func() error) *trial {
	return timing(name, func() (time.Duration, error) { return timed(do) })
}

func timed(do func() error) (time.Duration, error) {
	began := time.Now()
	err := do()
	return time.Since(began), err
}

func inMilliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// interleave runs each trial once a round, calling rest before each. Each round has its own
// order, so that none always follows another's clean-up. Short runs get one round unrecorded,
// to fill the caches.
func interleave(rounds int, rest func(), trials ...*trial) error {
	first, order := 0, slices.Clone(trials)
	if rounds >= 10 {
		first = -1
	}
	for round := first; round < rounds; round++ {
		rand.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		for _, t := range order {
			if t.absent != nil {
				continue
			}
			rest()
			value, err := t.once()
			if err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
			if round >= 0 {
				t.values = append(t.values, value)
			}
		}
	}
	return nil
}

// compare prints a row for a trial against its baseline.
func compare(ours, baseline *trial, goal target) {
	row{figure: ours.name, ours: &ours.series, baseline: &baseline.series, target: goal}.print()
}

// await polls until check passes, and otherwise gives its last error.
func await(limit time.Duration, check func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(5 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
