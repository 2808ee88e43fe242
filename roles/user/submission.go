package user

import (
	"cmp"
	"crypto/rand"
	"log"
	"runtime"
	"slices"

	"github.com/libp2p/go-libp2p/core/crypto"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// declinedError is why a user stays out of one run.
type declinedError struct{ *wire.RefusedError }

func (e declinedError) Unwrap() error { return e.RefusedError }

func decline(reason error) error {
	return declinedError{&wire.RefusedError{By: "this user", Reason: reason.Error()}}
}

// settleReadings picks the readings for the run, or recalls those that it joined with.
//
// They are saved together with the run's peer ID and dither seed, and an authority
// gives its secrets to only one peer ID. So every copy of this folder that can get
// the masks has the same readings, and sends the same bytes under them.
func (d *driver) settleReadings() (err error) {
	d.record = d.ledger.runs[d.run.ID]
	if d.record == nil {
		return d.submit(d.config.Progress)
	}
	if d.own, d.leftOut, err = d.ledger.readings(d.run.ID, d.run.Task); err != nil {
		return err
	}
	switch {
	case d.own == nil:
		return damaged(d.ledger.privateKey(d.run.ID))
	case len(d.record.Answers) > 0:
		d.config.Progress.Print("resuming, with the readings that the run began with")
	default:
		d.config.Progress.Print("joining again, with the readings that it first joined with: later changes to them do not count in this run")
	}
	return nil
}

// selectReadings picks all of the user's for the run, or declines it. It returns the records that remember them.
func (d *driver) selectReadings(progress *log.Logger) (given func() []state.Record, err error) {
	t := d.run.Task
	guard, err := d.ledger.newGuard(d.run)
	if err != nil {
		return nil, err
	}
	selection, err := readings.SelectOwn(t, d.source, guard.see)
	if t.Recurs() { // rows at other times belong to other windows, and so are not left out
		selection.Tell(progress, false)
		selection.LeftOut = slices.DeleteFunc(selection.LeftOut, (*readings.Omission).OutsidePeriod)
	} else if err == nil { // or else the error says what was left out
		selection.Tell(progress, true)
	}
	if err != nil {
		return nil, err
	}
	own := selection.Users[0].Readings
	if err = guard.decide(t, d.config.AllowReuse); err == nil && d.run.MPC != nil {
		err = d.run.MPC.CheckReadings(own)
	}
	if err != nil {
		return nil, decline(err)
	}
	d.own, d.leftOut = own, nil
	for _, omission := range selection.LeftOut {
		d.leftOut = append(d.leftOut, omission.Omission)
	}
	return func() []state.Record { return d.ledger.give(d.run, guard) }, nil
}

func (d *driver) submit(progress *log.Logger) error {
	t := d.run.Task
	if err := d.ledger.retireFormer(t.Name); err != nil {
		return err
	}
	given, err := d.selectReadings(progress)
	if err != nil {
		return err
	}
	var seed rounds.Seed
	rand.Read(seed[:])
	record := &state.UserRun{
		DitherSeed: cmp.Or(d.config.DitherSeed, &seed)[:], Task: t.Name, Recurring: t.Recurs(),
		Standing: d.ledger.series[t.Name].GetStanding(), Invites: d.ledger.invites, Build: runtime.GOARCH,
	}
	if d.run.MPC != nil {
		start, _ := t.Period()
		record.Upload = &state.UserUpload{Start: start.Unix()}
	} else if record.Build, err = thisBuild(); err != nil {
		return err
	}
	if record.Identity, err = crypto.MarshalPrivateKey(d.identity); err != nil {
		return err
	}
	d.record = record
	d.config.Progress.Print("contributing readings, masked")
	return d.ledger.save(d.run.ID, record, append(given(), d.ledger.readingsRecord(d.run.ID, d.own, d.leftOut))...)
}
