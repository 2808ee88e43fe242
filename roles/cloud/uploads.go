package cloud

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// uploadsDriver serves one run under mpc.
type uploadsDriver struct {
	*driver
	desk    *desk
	machine *Collector
	ready   chan struct{}
	// turn is closed once every earlier window is over.
	turn    <-chan struct{}
	outcome []byte
}

// collectOnce runs a task that does not recur.
func collectOnce(d *driver) error {
	k, saved, err := openDesk(d, withoutReferences(d.config.Task).Equal)
	if err == nil && saved == nil {
		saved = make([]*roles.Run, 1)
		saved[0], err = k.newRun(d.config.Task)
	}
	if err != nil {
		return err
	}
	now := make(chan struct{})
	close(now)
	u := k.newDriver(saved[0], d.config, now)
	return u.forget(u.play())
}

func (k *desk) newDriver(run *roles.Run, config Config, turn <-chan struct{}) *uploadsDriver {
	u := &uploadsDriver{driver: k.host.newDriver(k.ctx, config), desk: k, ready: make(chan struct{}), turn: turn}
	u.run, u.protocol, u.passKeys = run, u, uploadsKey(run.ID)+passRecords
	k.runs.Store(run.ID, u)
	return u
}

func (d *uploadsDriver) forget(cause error) error {
	defer d.desk.runs.Delete(d.run.ID)
	return d.driver.forget(cause, admittedKey(d.run.ID), uploadsKey(d.run.ID))
}

// play takes the run to its end, and leaves its outcome with the authorities.
func (d *uploadsDriver) play() error {
	saved, err := d.store.Load(StateKey(d.run.ID))
	if err != nil {
		return err
	}
	defer d.hangUp()
	began := time.Now()
	if d.patient = len(saved) > 0; !slices.ContainsFunc(saved, func(r state.Record) bool { return strings.HasSuffix(r.Key, outcomeRecord) }) {
		if err := d.attach(); err != nil {
			return err
		}
		d.desk.reachable.Do(func() { err = d.stayReachable(d.desk.ctx) })
	}
	if d.patient = true; err != nil {
		return err
	}
	d.config.Progress.Printf("run %s of %s", d.run.ID, terms.Describe(d.run.Task))
	d.noteServers(true)
	if d.machine, err = NewCollector(time.Now(), d.run, d.setup(time.Since(began) > probeSlack), saved); err != nil {
		return err
	}
	d.start(d.machine)
	close(d.ready)
	go d.inTurn(func() { d.config.Watch(d.status) })
	if err := d.awaitEnd(); err != nil {
		return err
	}
	if err := d.store.Erase(); err != nil {
		return err
	}
	for _, invite := range d.config.Invites {
		if err := d.finish(invite); err != nil {
			return err
		}
	}
	return d.failure
}

func (d *uploadsDriver) inTurn(then func()) {
	select {
	case <-d.turn:
		then()
	case <-d.ctx.Done():
	}
}

func (d *uploadsDriver) perform(work Work) error {
	if work.Closed {
		go d.inTurn(func() {
			references := d.references()
			d.step(func(time.Time) { d.machine.List(references) })
		})
	}
	if work.Compute != nil {
		go d.compute(work.Compute)
	}
	if work.Over {
		d.outcome = work.Outcome
		d.meter.out.Add(int64(len(d.outcome) * len(d.machine.uploads)))
	}
	return nil
}

// references are read again, since some may have come late. A station's fault must not lose the uploads.
func (d *uploadsDriver) references() []task.Reading {
	t := *d.run.Task
	t.References, t.Known = d.config.Task.References, d.config.Task.Known
	if t.References == nil || !t.Recurs() && t.Delay() == 0 {
		return t.Known
	}
	if err := readings.LoadReferences(&t, d.config.Progress); err != nil {
		d.config.Progress.Printf("the references cannot be read again: %v", err)
		return d.config.Task.Known
	}
	return t.Known
}

func (d *uploadsDriver) keysAsked() (keys uint32, signed bool, err error) {
	for _, record := range []string{listRecord, shareRecord} {
		saved, getErr := d.store.Get(uploadsKey(d.run.ID) + record)
		if err = cmp.Or(err, getErr); saved != nil {
			keys++
		}
	}
	return keys, false, err
}

func (d *uploadsDriver) otherRuns() (ids [][]byte) {
	for id := range d.desk.runs.Range {
		id := id.(wire.RunID)
		ids = append(ids, id[:])
	}
	return ids
}

func (*uploadsDriver) farewell(*authorityLink) {}

// finish waits for as long as it takes, since users can get the outcome nowhere else.
func (d *uploadsDriver) finish(invite wire.Invite) error {
	defer d.config.awaited.add(d.config.Invites.Name(invite))()
	credential, err := d.store.Credential()
	for backoff := (bootstrap.Backoff{}); err == nil; err = backoff.Wait(d.ctx) {
		conn, err := d.node.Open(d.ctx, d.config.Invites.Name(invite), invite.Authority, wire.AuthorityProtocol, d.config.Wait)
		if err == nil {
			stop, stream := context.AfterFunc(d.ctx, func() { _ = conn.Reset() }), wire.NewStream(conn)
			ask(stream, &wire.ToAuthority{Kind: &wire.ToAuthority_Hello{Hello: invite.Hello(credential)}}, nil)
			ask(stream, &wire.ToAuthority{Kind: &wire.ToAuthority_Finish{Finish: &wire.Finish{Run: d.run.ID[:]}}}, d.outcome)
			_, _, err = stream.ReceiveFromAuthority(0)
			stop()
			_ = conn.Reset()
		}
		if err == nil || wire.IsRefusal(err) {
			return err
		}
	}
	return err
}
