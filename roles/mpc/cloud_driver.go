//go:build !js

package mpc

import (
	"cmp"
	"errors"
	"log"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// CloudSide is the protocol as a cloud has it.
type CloudSide struct{}

// Opens takes uploads from the start of a window.
func (CloudSide) Opens(window *task.Task) time.Time {
	start, _ := window.Period()
	return start
}

// OpenAtOnce allows for the window under way, one that is being computed, and those in between. It doubles those that
// a delay holds open, or a cloud would never catch up after an outage.
func (CloudSide) OpenAtOnce(t *task.Task) int {
	if !t.Recurs() {
		return 1
	}
	return 2*min(int(t.Delay()/t.Every.Duration), task.MaxOpenWindows) + 3
}

// Terms leaves the references until the run closes, and fixes only their places.
func (CloudSide) Terms(window *task.Task, progress *log.Logger) (*task.Task, []uint32) {
	if window.IsSummary {
		window = withStations(window, progress)
	}
	places, err := readings.ReferencePlaces(window)
	if err != nil { // a station's fault must not stop the task
		progress.Printf("this run has no references: %v", err)
	}
	return roles.WithoutReferences(window), places
}

// withStations fixes their places, since a cloud must not pick them once users have joined.
func withStations(summary *task.Task, progress *log.Logger) *task.Task {
	stations, err := readings.FindStations(summary.References, summary, user.Quiet)
	if err != nil {
		progress.Printf("this summary has no stations: %v", err)
	}
	t := *summary
	t.Summary = new(*t.Summary)
	t.Summary.Stations = stations
	return &t
}

// Serve implements [cloud.Protocol].
func (CloudSide) Serve(host *cloud.Host) func(*cloud.Driver) error {
	k := &desk{Host: host}
	host.Node.Host.SetStreamHandler(wire.UploadProtocol, k.handle)
	for _, id := range host.Config.Invites.Authorities() {
		host.Node.Trust(id)
	}
	return func(driver *cloud.Driver) (err error) {
		d := &cloudDriver{Driver: driver}
		if d.run, err = NewRun(d.Run); err != nil {
			return err
		}
		k.runs.Store(d.run.ID, d)
		defer k.runs.Delete(d.run.ID)
		if err = d.play(); errors.Is(err, wire.ErrAnotherRun) {
			err = cmp.Or(d.giveUp(err), err)
		}
		return err
	}
}

// cloudDriver serves one run.
type cloudDriver struct {
	*cloud.Driver
	run     *Run
	machine *Cloud
	outcome []byte
	// These are for the attempts, of which one is under way at a time.
	backoff     bootstrap.Backoff
	interrupted string
}

// play takes the run to its end, and leaves its outcome with the authorities.
func (d *cloudDriver) play() error {
	saved, err := d.Load(StateRecords)
	if err = cmp.Or(err, d.Listen()); err != nil {
		return err
	}
	d.Patient.Store(len(saved) > 0)
	isOver := slices.ContainsFunc(saved, func(r state.Record) bool { return r.Key == outcomeRecord })
	if err := d.Admit(d, !isOver); err != nil {
		return err
	}
	d.Patient.Store(true)
	if d.run.Task.IsSummary && !isOver { // no user gets the levels' key before they are there
		posted := make(chan struct{})
		go d.keepPosting(sync.OnceFunc(func() { close(posted) }))
		if err := d.Await(posted); err != nil {
			return err
		}
	}
	err = d.Start(func(now time.Time, setup cloud.Setup) (_ cloud.Machine, err error) {
		d.machine, err = NewCloud(now, d.run, setup, saved)
		return d.machine, err
	})
	if err == nil {
		err = d.AwaitEnd()
	}
	if err != nil {
		return err
	}
	return d.LeaveOutcome(d.outcome)
}

// giveUp tells the users of a run that an authority has lost, so that they can send their readings to the next.
func (d *cloudDriver) giveUp(reason error) error {
	attempts, err := d.Get(cloudAttemptsRecord)
	key, keyErr := outcomeKey(d.run, d.Node.Identity)
	if err := cmp.Or(err, keyErr); err != nil {
		return err
	}
	sealed, err := d.run.sealOutcome(failure(reason, attempts == nil), key)
	if err != nil {
		return err
	}
	return d.LeaveOutcome(sealed)
}

// Steps counts the list.
func (d *cloudDriver) Steps() (steps uint32, signed bool, err error) {
	agreement, err := d.Get(cloudAgreementRecord)
	if agreement != nil {
		steps = 1
	}
	return steps, false, err
}

// MaxAnswerBytes allows for an objection to every upload.
func (d *cloudDriver) MaxAnswerBytes() int { return wire.SmallMessage * (1 + d.run.Plan.MaxUsers) }

func (d *cloudDriver) Hear(now time.Time, news []byte) {
	var withdrawals wire.Withdrawals
	if proto.Unmarshal(news, &withdrawals) == nil { // or else the authority's objections leave them out
		d.machine.HearWithdrawals(now, &withdrawals)
	}
}

func (*cloudDriver) LeavesOutcome() bool { return true }

func (d *cloudDriver) Perform(work cloud.Work) error {
	orders := d.machine.TakeOrders()
	if orders.Propose {
		go d.InTurn(func() {
			campaign, references := d.campaign(), d.references()
			d.Step(func(time.Time) { d.machine.Propose(references, campaign) })
		})
	}
	if orders.Compute {
		go d.compute()
	}
	if work.Over {
		d.outcome = orders.Outcome
		d.Meter.Out.Add(int64(len(d.outcome) * d.machine.uploads))
	}
	return nil
}

// references are read again, since some may have come late. A station's fault must not lose the uploads.
func (d *cloudDriver) references() []task.Reading {
	t := *d.run.Task
	if t.Summary != nil && !t.IsSummary || t.Summary == nil && d.Config.Task.Summary != nil { // a station would stand for the whole area
		return nil
	}
	t.References, t.Known = d.Config.Task.References, d.Config.Task.Known
	if t.References == nil || t.Time == nil {
		return t.Known
	}
	if err := readings.LoadReferences(&t, d.Config.Progress); err != nil {
		d.Config.Progress.Printf("the references cannot be read again: %v", err)
		return d.Config.Task.Known
	}
	return t.Known
}
