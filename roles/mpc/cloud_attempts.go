//go:build !js

package mpc

import (
	"errors"
	"fmt"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/wire"
)

// This file takes a [Cloud] through its attempts at the computation.

// List is the run's, once the machine has ordered an attempt.
func (m *Cloud) List() *List { return m.list }

func (m *Cloud) saveAttempts() { m.Save(cloudAttemptsRecord, wire.Marshal(&m.attempts)) }

// Begin uses up an attempt, once both authorities are ready. used is the most that either has used up, which a backup
// of the cloud may not know of. It gives nil if the run is over, as it now is if there is no attempt left.
func (m *Cloud) Begin(used uint32) *Attempt {
	if m.Stage() != cloud.Computing {
		return nil
	}
	seeds, err := m.sealer.ownSeeds(m.list)
	if err != nil {
		m.Fail(err)
		return nil
	}
	number := min(max(used, m.attempts.used()), mpc.Attempts) + 1
	if m.attempts.begin(number) != nil {
		m.attempts.Made = mpc.Attempts
		m.Fail(m.whyStopped())
		return nil
	}
	m.saveAttempts()
	return newAttempt(m.run, m.list, 0, seeds, number)
}

// LoadMasked gives an attempt the uploads, from the run's records. It needs no hold on the machine.
func LoadMasked(attempt *Attempt, get func(name string) ([]byte, error)) error {
	for attempt.NeedsMasked() {
		masked, err := get(holdersRecord(MaskedRecords, attempt.list.entry(len(attempt.Masked)).Statement.Holder))
		if err != nil {
			return err
		}
		if err := attempt.TakeMasked(masked); err != nil {
			return err
		}
	}
	return nil
}

// Open must be saved before the cloud sends its part of an attempt's result.
func (m *Cloud) Open(attempt *Attempt) error {
	defer m.saveAttempts()
	return m.attempts.open(attempt.Number)
}

// Computed takes the result's numbers. Call [Cloud.GoOn] once the authorities have had the time to save their part.
func (m *Cloud) Computed(attempt *Attempt, out mpc.Output) {
	if m.Stage() != cloud.Computing {
		return
	}
	seeds := out.Opening.Seeds
	m.attempts.finish(attempt, out)
	m.attempts.Computation = wire.Marshal(&wire.Computation{Agenda: attempt.agenda, Seeds: [][]byte{seeds[0][:], seeds[1][:]}, Numbers: out.Opening.Numbers})
	m.saveAttempts()
}

// Stopped takes the reason why an attempt did not get to its end. Call [Cloud.GoOn] afterwards.
func (m *Cloud) Stopped(cause error) {
	if m.Stage() == cloud.Computing && errors.Is(cause, share.ErrCheck) {
		m.attempts.CheckFailed = true
		m.saveAttempts()
	}
}

// GoOn has the authorities sign for the result, or ends a run that has no attempt left. Otherwise it gives them the list
// again before the next attempt, since one may be a backup that lacks it.
func (m *Cloud) GoOn() {
	switch {
	case m.Stage() == cloud.Over:
	case m.attempts.Computation != nil:
		m.Ask(cloud.Attesting, cloud.Attestation)
	case m.attempts.used() == mpc.Attempts:
		m.Fail(m.whyStopped())
	default:
		m.askToList()
	}
}

func (m *Cloud) whyStopped() error {
	cause := wire.ErrLinkLost
	if m.attempts.CheckFailed {
		cause = wire.ErrCheckFailed
	}
	if m.attempts.Opened {
		return fmt.Errorf("%w: the attempt stopped while its result was opened, and a run opens only one", cause)
	}
	return fmt.Errorf("%w: the servers have no attempt left, of %d, and the run has no result", cause, mpc.Attempts)
}
