package cloud

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// desk takes users' uploads, for all of a host's open mpc runs.
type desk struct {
	*driver // the host's own, which has no run
	// runs has each run's driver, or a nil one until that is ready for users.
	runs      sync.Map // wire.RunID → *uploadsDriver
	reachable sync.Once
}

// savedRuns are the folder's unfinished mpc runs, in the order of their periods.
func (d *driver) savedRuns() (runs []*roles.Run, err error) {
	records, err := d.store.Load(admittedRuns)
	for _, record := range records {
		run, err := roles.ParseRun(record.Value)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	slices.SortFunc(runs, func(a, b *roles.Run) int { return startOf(a.Task).Compare(startOf(b.Task)) })
	return runs, err
}

// openDesk returns the unfinished runs that go on. It refuses to lose any other run's uploads or rounds, unless told to.
func openDesk(d *driver, goesOn func(*task.Task) bool) (k *desk, saved []*roles.Run, err error) {
	if saved, err = d.savedRuns(); err != nil {
		return nil, nil, err
	}
	others := map[*roles.Run][]string{} // with the records that would show some progress
	for _, run := range saved {
		if !goesOn(run.Task) || d.config.Abandon {
			others[run] = []string{uploadsKey(run.ID) + uploadRecords, uploadsKey(run.ID) + outcomeRecord}
		}
	}
	if encoded, err := d.store.Get(runKey); encoded != nil || err != nil {
		inRounds, parseErr := roles.ParseRun(encoded)
		if err := cmp.Or(err, parseErr); err != nil {
			return nil, nil, err
		}
		others[inRounds] = []string{roundsPrefix}
	}
	for run, progress := range others {
		for _, key := range progress {
			if begun, err := d.store.Load(key); err != nil || len(begun) > 0 && !run.Outdated && !d.config.Abandon {
				return nil, nil, cmp.Or(err, d.otherTerms(run))
			}
		}
	}
	if len(others) > 0 { // a folder's runs are all of one task
		d.config.Progress.Print(givingUp)
		saved, err = nil, d.store.Save(state.Record{Key: everyRunRecord})
	}
	k = &desk{driver: d}
	for _, run := range saved {
		k.runs.Store(run.ID, (*uploadsDriver)(nil))
	}
	d.node.Host.SetStreamHandler(wire.UploadProtocol, k.handle)
	for _, id := range d.config.Invites.Authorities() {
		d.node.Trust(id)
	}
	if err = cmp.Or(err, d.route.open(d)); err != nil {
		return nil, nil, err
	}
	return k, saved, d.join()
}

// newRun saves one. Its references are left until it closes.
func (k *desk) newRun(t *task.Task) (*roles.Run, error) {
	run, err := k.driver.newRun(withoutReferences(t))
	if err != nil {
		return nil, err
	}
	return run, k.store.Save(state.Record{Key: admittedKey(run.ID), Value: run.Bytes})
}

func withoutReferences(t *task.Task) *task.Task {
	bare := *t
	bare.Known = nil
	return &bare
}

func (k *desk) handle(conn network.Stream) {
	stream := wire.NewStream(meteredStream{conn, &k.meter})
	err := k.receive(conn, stream)
	logger.Debugw("stream ended", "peer", conn.Conn().RemotePeer(), "cause", err)
	if refused, ok := errors.AsType[userFault](err); ok {
		_ = stream.Send(&wire.UploadState{Refusal: wire.NewRefusal(refused.error, wire.Refusal_REFUSED)}, nil) // nobody is left to tell
	}
	_ = conn.Close()
}

// userFault is a reason to give a user.
type userFault struct{ error }

func (k *desk) receive(conn network.Stream, stream *wire.Stream) error {
	var join wire.Join
	if err := wire.ReceiveGreeting(conn, stream, &join); err != nil || len(join.Tickets) == 0 {
		return err
	}
	id, _ := wire.ParseRunID(join.Tickets[0].GetRun()) // a malformed ID is no run's
	found, known := k.runs.Load(id)
	if !known {
		return userFault{wire.ErrAnotherRun}
	}
	d := found.(*uploadsDriver)
	if d == nil {
		return errors.New("the run has yet to be resumed")
	}
	seats, err := d.run.CheckTickets(join.Tickets, conn.Conn().RemotePeer())
	if err != nil {
		return userFault{err}
	}
	defer k.node.Protect(conn)()
	select {
	case <-d.ready:
	case <-d.ctx.Done():
		return context.Cause(d.ctx)
	}
	var visit *Visit
	err = d.tell(stream, func(now time.Time) (*wire.UploadState, error) {
		visit = d.machine.Arrive(seats)
		return d.machine.State(now, visit), nil
	})
	if err != nil {
		return err
	}
	var request wire.Upload
	size := d.run.MPC.UploadBytes()
	_ = conn.SetReadDeadline(time.Now().Add(wire.GreetingWait + task.TransferTime(size))) // a stream that cannot, fails its read
	masked, err := stream.Receive(&request, wire.SmallMessage, size)
	if err != nil {
		return err
	}
	relayed := k.node.Relayed(conn.Conn().RemotePeer())
	return d.tell(stream, func(now time.Time) (*wire.UploadState, error) {
		d.relayed = d.relayed || relayed
		err := d.machine.Upload(now, visit, &request, masked)
		return d.machine.State(now, visit), err
	})
}

// tell sends a user the state of its upload after a step, once that is on disk.
func (d *uploadsDriver) tell(stream *wire.Stream, step func(time.Time) (*wire.UploadState, error)) (err error) {
	var upload *wire.UploadState
	saved := d.step(func(now time.Time) { upload, err = step(now) })
	switch {
	case err != nil:
		return userFault{err}
	case !saved:
		return context.Cause(d.ctx)
	}
	return stream.Send(upload, nil)
}
