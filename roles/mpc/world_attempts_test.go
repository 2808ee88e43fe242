package mpc_test

import (
	"bytes"
	"errors"

	onshares "github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/share/sharetest"
	"github.com/soothsum/soothsum/roles/mpc"
)

// A point is where in an attempt a server can crash.
type point int

const (
	nowhere point = iota
	beforeSavingTheAttempt
	afterSavingTheAttempt
	beforeSavingTheOpening
	afterSavingTheOpening
	beforeSavingTheResult
	points
)

// mishap is what goes wrong in an attempt. A cloud that crashes is left for its caller to start again.
type mishap struct {
	crashes [mpc.Servers]point
	// deviate, if set, can change a server's part once it has begun.
	deviate func(*mpc.Attempt, *sharetest.Links)
}

var errCrashed = errors.New("crashed")

// attempter is the cloud's machine, or an authority's, as an attempt needs it.
type attempter interface {
	Open(*mpc.Attempt) error
	Computed(*mpc.Attempt, onshares.Output)
}

// attempt does what the three drivers do, once the cloud has ordered one.
func (w *world) attempt(m mishap) {
	var used uint32
	for i := range w.authorities {
		ready, err := w.call(i, w.run.Cloud, w.cloud.List())
		if isSetback(err) {
			w.cloud.GoOn()
			return
		}
		check(w.t, err)
		used = max(used, ready.Used)
	}
	own := w.cloud.Begin(used)
	if own == nil || m.crashes[0] == beforeSavingTheAttempt {
		return
	}
	w.work()
	loadErr := mpc.LoadMasked(own, func(name string) ([]byte, error) { return bytes.Clone(w.disk[name]), nil })

	stops := sharetest.Locally(func(server int, links sharetest.Links) error {
		if server == 0 && loadErr != nil {
			return loadErr
		}
		if server == 0 {
			return m.play(own, links, w.cloud, w.work)
		}
		a, keeper := w.authorities[server-1], w.keeper(server-1)
		defer a.Crash()
		attempt, err := keeper.Begin(own.Number)
		if err != nil || loadErr != nil || m.crashes[server] == beforeSavingTheAttempt {
			return errors.Join(err, errCrashed)
		}
		a.Save()
		for attempt.NeedsMasked() {
			check(w.t, attempt.TakeMasked(bytes.Clone(own.Masked[len(attempt.Masked)])))
		}
		err = m.play(attempt, links, keeper, a.Save)
		if tooLarge, isTooLarge := errors.AsType[*onshares.TooLargeError](err); isTooLarge {
			keeper.NeedsMemory(tooLarge.Needs)
			a.Save()
		}
		return err
	})
	w.stops = append(w.stops, stops)
	if stops[0] == nil || errors.Is(stops[0], errHasResult) {
		w.results++
	}
	if m.crashes[0] == nowhere {
		w.cloud.Stopped(stops[0])
		w.cloud.GoOn()
	}
}

var errHasResult = errors.New("crashed with the result")

func (m mishap) play(attempt *mpc.Attempt, links sharetest.Links, machine attempter, save func()) error {
	crash := m.crashes[attempt.Input.Server]
	if crash == afterSavingTheAttempt {
		return errCrashed
	}
	attempt.Input.BeforeResult = func() error {
		err := machine.Open(attempt)
		if crash == beforeSavingTheOpening {
			return errCrashed
		}
		save()
		if crash == afterSavingTheOpening {
			return errCrashed
		}
		return err
	}
	if m.deviate != nil {
		m.deviate(attempt, &links)
	}
	out, err := attempt.Plan.Compute(attempt.Input, links)
	switch {
	case err != nil:
		return err
	case crash == beforeSavingTheResult:
		return errHasResult
	}
	machine.Computed(attempt, out)
	save()
	return nil
}
