package user

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Look gives config.Store the outcomes that are ready, and lists the runs that are open or that hold an
// upload of the user's. It sends no reading, and spends no invite. known has runs that need not be fetched again.
func Look(ctx context.Context, config Config, device Device, known map[wire.RunID][]byte) (found Listing, err error) {
	config.newNode = device.NewNode
	ledger, err := openLedger(device.Store, config.Invites)
	if err != nil {
		return found, err
	}
	none, _ := readings.Open(task.Rows{}) // rows in memory always open
	f := &follower{driver: &driver{config: config, ledger: ledger, source: none}}
	err = f.connect(ctx, func(ctx context.Context) (err error) {
		if f.offers, _, err = f.probe(ctx, config.Invites[0], nil); err != nil {
			return err
		}
		for id, record := range ledger.runs {
			if !uploaded(record) {
				continue
			}
			f.config.Join, f.recurs = record.Task, record.Recurring
			if _, err := f.collectAll(ctx); err != nil && ledger.runs[id].Finished {
				config.Emit(event.NoResult{Task: record.Task, Cause: err.Error()})
			} else if err != nil {
				return err
			}
		}
		if err := f.hearOthers(ctx); err != nil {
			return err
		}
		found.Ended = f.offers.Ended
		found.Runs, err = f.list(ctx, known)
		return err
	})
	return found, err
}

// Listing is what [Look] finds.
type Listing struct {
	Runs []Listed
	// Ended names the recurring tasks that have had their last window.
	Ended []string
}

// Listed is a run that the first invite's authority offers.
type Listed struct {
	Run []byte
	// Closed says that it takes no more uploads.
	Closed bool
}

func (f *follower) list(ctx context.Context, known map[wire.RunID][]byte) (found []Listed, err error) {
	for _, offer := range f.offers.Offers {
		id, err := wire.ParseRunID(offer.Run)
		record, encoded := f.ledger.runs[id], known[id]
		if record.GetFinished() || offer.Opened && !uploaded(record) {
			continue
		}
		if err == nil && encoded == nil {
			_, encoded, err = f.probe(ctx, f.config.Invites[0], id[:])
		}
		switch {
		case errors.Is(err, wire.ErrAnotherRun): // it has closed meanwhile
		case err != nil:
			return nil, err
		case sha256.Sum256(encoded) != id:
			return nil, errAnotherAnswer
		default:
			found = append(found, Listed{Run: encoded, Closed: offer.Opened})
		}
	}
	return found, nil
}

// hearOthers asks the other authorities about any run that the first says used up no reading, since it takes the word of all.
func (f *follower) hearOthers(ctx context.Context) error {
	for _, invite := range f.config.Invites[1:] {
		awaited := slices.ContainsFunc(f.offers.Unopened, func(run []byte) bool {
			given, _ := f.ledger.store.Get(givenKey(run)) // hearUnopened has just read it
			return given != nil
		})
		if !awaited {
			break
		}
		if _, _, err := f.probe(ctx, invite, nil); err != nil && !errors.Is(err, wire.ErrGaveUp) { // or else the next look asks again
			return err
		}
	}
	return nil
}

// probe asks for an authority's offers and, if run is not nil, for that run's terms.
func (d *driver) probe(ctx context.Context, invite wire.Invite, run []byte) (offers *wire.Offers, encoded []byte, err error) {
	err = d.greet(ctx, invite, true, func(c *application) error {
		message, _, err := c.receive()
		if offers = message.GetOffers(); err == nil && offers == nil {
			err = errAnotherAnswer
		}
		if err == nil {
			err = d.ledger.hearUnopened(c.authority, offers.Unopened)
		}
		if err == nil && run != nil {
			encoded, err = d.download(c, &wire.ToAuthority{Kind: &wire.ToAuthority_Describe{Describe: run}})
		}
		return err
	})
	return offers, encoded, err
}

// Prospect is how a user stands with an mpc run, and what it would send now.
type Prospect struct {
	// Refusal is why it would take no part, whatever its readings.
	Refusal error
	// Readings are those that it would send, unless Obstacle says why it would send none.
	Readings []task.Reading
	Obstacle error
	// Uploaded says that the run may count the user, and Stored has the readings that the cloud is known to hold.
	Uploaded bool
	Stored   []task.Reading
}

// Foresee makes the checks that come before an upload. It calls nobody, and saves nothing.
func Foresee(config Config, store Store, run *roles.Run, source readings.Source) (p Prospect, err error) {
	d := &driver{config: config, source: source, run: run}
	if d.ledger, err = openLedger(store, config.Invites); err != nil {
		return p, err
	}
	if _, p.Refusal = d.checkTerms(); p.Refusal == nil {
		_, p.Obstacle = d.selectReadings(quiet)
	}
	record := d.ledger.runs[run.ID]
	if p.Readings, p.Uploaded = d.own, uploaded(record); p.Uploaded && bytes.Equal(record.Upload.Sent, record.Upload.Stored) {
		p.Stored, _, err = d.ledger.readings(run.ID, run.Task)
	}
	return p, err
}
