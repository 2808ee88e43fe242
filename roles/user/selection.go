package user

import (
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/libp2p/go-libp2p/core/crypto"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Selection is the readings that a user gives to a run.
type Selection struct {
	Readings []task.Reading
	LeftOut  []task.Omission
	// guard is nil if they are remembered as given already.
	guard *guard
	// resident has the records of its home, which are saved with them.
	resident []state.Record
}

var errNearHome = errors.New("the readings are all near home, so the fine map gets none")

// Version tells, without reading them, whether the run's rows may have changed.
func (p *Part) Version() readings.Version { return p.source.Version(p.Run.Task) }

// Select picks all of the user's readings for the run, or is [Declined].
func (p *Part) Select(progress *log.Logger) (*Selection, error) {
	scan, err := p.Scan(nil)
	if err != nil {
		return nil, err
	}
	return p.SelectFrom(scan, progress)
}

// A Scan is what the user's readings hold for a run, whether or not it may give them.
type Scan struct {
	readings.Selection
	Gaps home.Gaps
	// failure is why there are none.
	failure  error
	guard    *guard
	resident []state.Record
}

// Scan calls nobody, and saves nothing. list, if it is not nil, is shown each reading that counts.
func (p *Part) Scan(list func(readings.Entry)) (*Scan, error) {
	guard, err := p.ledger.newGuard(p.Run)
	if err != nil {
		return nil, err
	}
	device, resident, err := p.device()
	if err != nil {
		return nil, err
	}
	device.See, device.List = guard.see, list
	found, failure := device.Select(p.Run.Task, p.source)
	return &Scan{found, device.Gaps, failure, guard, resident}, nil
}

// SelectFrom is [Part.Select] for readings that have been scanned.
func (p *Part) SelectFrom(scan *Scan, progress *log.Logger) (*Selection, error) {
	t, found, err := p.Run.Task, scan.Selection, scan.failure
	if t.Recurs() { // rows at other times belong to other windows, and so are not left out
		found.Tell(progress, false)
		found.LeftOut = slices.DeleteFunc(slices.Clone(found.LeftOut), (*readings.Omission).OutsidePeriod)
	} else if err == nil { // or else the error says what was left out
		found.Tell(progress, true)
	}
	if errors.Is(err, readings.ErrNothingUsable) && slices.ContainsFunc(found.LeftOut, func(o *readings.Omission) bool { return o.Reason == readings.NearHome }) {
		if err := p.ledger.store.Save(scan.resident...); err != nil { // or a way that was all it had would be forgotten
			return nil, err
		}
		return nil, remedy.With(fmt.Errorf("%w: %w", errNearHome, err), remedy.Home, "")
	}
	if err != nil {
		return nil, err
	}
	if err := scan.guard.decide(t, p.Config.AllowReuse); err != nil {
		return nil, Declined(wire.Refused("this user", err))
	}
	selection := &Selection{Readings: found.Users[0].Readings, guard: scan.guard, resident: scan.resident}
	for _, omission := range found.LeftOut {
		selection.LeftOut = append(selection.LeftOut, omission.Omission)
	}
	return selection, nil
}

// Selected is the selection that was saved last.
func (p *Part) Selected() (*Selection, error) { return p.ledger.selection(p.Run.ID, p.Run.Task) }

// Records keep a selection, and remember its readings as given. They must be saved before any is sent.
func (p *Part) Records(selection *Selection) []state.Record {
	records := append([]state.Record{selectionRecord(p.Run.ID, selection)}, selection.resident...)
	if selection.guard != nil {
		records = append(records, p.ledger.give(p.Run, selection.guard)...)
		selection.guard = nil
	}
	return records
}

// Begin makes the run's record, with a peer ID for this run alone. An authority gives a ticket to only one peer ID.
// So every copy of the folder that can take part has whatever is first saved with it.
func (p *Part) Begin() (err error) {
	t := p.Run.Task
	start, _ := t.Period()
	record := &state.UserRun{Task: t.Name, Recurring: t.Recurs(), Start: start.Unix(), Invites: p.ledger.invites}
	if record.Identity, err = crypto.MarshalPrivateKey(p.identity); err != nil {
		return err
	}
	p.Record, p.spent = record, true
	return nil
}
