package cloud

import (
	"slices"
	"sync"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/wire"
)

// roundsDriver serves one run in rounds: it gossips announcements, and has a session for each user.
type roundsDriver struct {
	*driver
	machine *Machine
	topic   *pubsub.Topic
	intake  *intake
	seats   sync.Map      // peer.ID → uint32, of those that have shown a ticket
	ready   chan struct{} // closed once there is a machine
	talking sync.WaitGroup
	// sessions is under the driver's lock.
	sessions map[uint32]*session
}

func newRoundsDriver(d *driver) *roundsDriver {
	r := &roundsDriver{driver: d, intake: newIntake(d.config.Dir), ready: make(chan struct{}), sessions: map[uint32]*session{}}
	d.protocol, d.passKeys = r, passPrefix
	return r
}

// serve takes a run to its end. afterOutage says that its users may still be finding their way back.
func (d *roundsDriver) serve(afterOutage bool) error {
	// Last of all, so that a crash any earlier resumes this run and starts no other.
	return d.forget(d.play(afterOutage), everyRunRecord)
}

func (d *roundsDriver) play(afterOutage bool) error {
	saved, err := d.chooseRun()
	if err != nil {
		return err
	}
	if err := d.listen(); err != nil {
		return err
	}
	defer d.hangUp()
	began := time.Now()
	if slices.ContainsFunc(saved, func(r state.Record) bool { return r.Key == handKey || r.Key == deliveredKey }) {
		// The authorities may have left, and have been the only bootstrap nodes.
		d.node.StayConnected(d.ctx)
	} else if err := d.join(); err != nil {
		return err
	} else if err := d.attach(); err != nil {
		return err
	}
	if err := d.stayReachable(d.ctx); err != nil {
		return err
	}
	d.config.Progress.Printf("run %s of %s", d.run.ID, terms.Describe(d.run.Task))
	d.noteServers(len(saved) == 0)
	if d.machine, err = NewMachine(time.Now(), d.run, d.setup(afterOutage || time.Since(began) > probeSlack), saved); err != nil {
		return err
	}
	d.start(d.machine)
	d.config.Watch(d.status)
	close(d.ready)
	if err := d.awaitEnd(); err != nil {
		return err
	}
	d.flush()
	return d.failure
}

// chooseRun finds the unfinished run of this task, or saves a new one. It
// returns the records of the run's rounds.
func (d *roundsDriver) chooseRun() (rounds []state.Record, err error) {
	encoded, err := d.store.Get(runKey)
	if err != nil {
		return nil, err
	}
	collected, err := d.savedRuns()
	if err != nil {
		return nil, err
	} else if len(collected) > 0 && !d.config.Abandon {
		return nil, d.otherTerms(collected[0])
	}
	if encoded != nil && !d.config.Abandon {
		if d.run, err = roles.ParseRun(encoded); err != nil {
			return nil, err
		}
		if rounds, err = d.store.Load(roundsPrefix); err != nil {
			return nil, err
		}
		switch {
		case d.run.Outdated:
		case d.run.Task.Equal(d.config.Task):
			return rounds, nil
		case len(rounds) > 0:
			return nil, d.otherTerms(d.run)
		}
	}
	if d.run != nil && d.run.Outdated {
		d.config.Emit(event.Outdated{Task: d.run.Task.Name})
	} else if encoded != nil {
		d.config.Progress.Print(givingUp)
	}
	if d.run, err = d.newRun(d.config.Task); err != nil {
		return nil, err
	}
	return nil, d.store.Save(state.Record{Key: everyRunRecord}, state.Record{Key: runKey, Value: d.run.Bytes})
}

func (d *roundsDriver) listen() (err error) {
	d.topic, err = d.node.Gossip(d.ctx, d.run.ID.Topic(), func(id peer.ID) bool {
		_, seated := d.seats.Load(id)
		return seated
	})
	if err != nil {
		return err
	}
	subscriptions, err := d.topic.EventHandler()
	if err != nil {
		return err
	}
	go d.watch(subscriptions)
	d.node.Host.SetStreamHandler(wire.CloudProtocol, d.handle)
	return d.route.open(d.driver)
}

func (d *roundsDriver) watch(subscriptions *pubsub.TopicEventHandler) {
	for {
		change, err := subscriptions.NextPeerEvent(d.ctx)
		if err != nil {
			return
		}
		if seat, seated := d.seats.Load(change.Peer); seated && change.Type == pubsub.PeerJoin {
			d.step(func(now time.Time) { d.machine.Subscribed(now, seat.(uint32)) })
		}
	}
}

func (d *roundsDriver) perform(work Work) error {
	if work.Publish != nil {
		announcement := wire.Marshal(work.Publish)
		d.meter.out.Add(int64(len(announcement) * len(d.sessions)))
		if err := d.topic.Publish(d.ctx, announcement); err != nil {
			return err
		}
		metrics.Rounds.Inc()
		logger.Infow("announced", "run", d.run.ID.String(), "round", work.Publish.Round)
	}
	for _, send := range work.Sends {
		if s := d.sessions[send.Seat]; s != nil {
			s.enqueue(send)
		}
	}
	if work.Over {
		for _, s := range d.sessions {
			s.finish()
		}
	}
	return nil
}

func (d *roundsDriver) keysAsked() (keys uint32, signed bool, err error) {
	saved := map[string][]byte{}
	for _, key := range []string{announcedKey, sumKey, receiptKey} {
		if saved[key], err = d.store.Get(key); err != nil {
			return 0, false, err
		}
	}
	var round state.CloudRound
	if err = proto.Unmarshal(saved[announcedKey], &round); saved[sumKey] != nil {
		keys = rounds.ValuesRelease + round.Round + 1
	} else if round.Round > 0 {
		keys = rounds.ValuesRelease + round.Round
	}
	return keys, saved[receiptKey] != nil, err
}

func (*roundsDriver) otherRuns() [][]byte { return nil }

// farewell has the authority forget the run's secrets. If that is lost, it does so when this cloud next opens a run.
func (*roundsDriver) farewell(a *authorityLink) {
	go ask(a.stream, &wire.ToAuthority{Kind: &wire.ToAuthority_Close{}}, nil)
	select {
	case <-a.answers:
	case <-time.After(wire.FarewellWait):
	}
}
