package cloud

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	golog "github.com/ipfs/go-log/v2"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/truth"
	"github.com/soothsum/soothsum/wire"
)

var logger = golog.Logger("soothsum/cloud")

// DefaultResendAfter is far longer than gossip takes, and far shorter than a round's deadline.
const DefaultResendAfter = time.Second

// Config describes a cloud and its task.
type Config struct {
	// Its bootstrap nodes are the invite's.
	bootstrap.ServerConfig
	Invite wire.Invite
	Task   *task.Task
	// Spare is where to listen if Listen is taken. Users find either.
	Spare []multiaddr.Multiaddr
	// ResendAfter is when an unanswered announcement is repeated on a user's
	// stream. Zero relies on gossip alone.
	ResendAfter time.Duration
	// Abandon gives up an unfinished run in Dir, which is otherwise resumed.
	Abandon bool
	// Seed picks a random start. Nil takes it from the run.
	Seed *truth.Seed
	// Store is given the result before any user is. If it fails, the run stays
	// in Dir, and gives the result again when it is resumed.
	Store func(*task.Result) error
}

// Traffic is what users' streams and announcements carried, in bytes, before
// encryption and libp2p's own framing.
type Traffic struct{ Uploaded, Downloaded int64 }

// driver runs a Machine on libp2p. Each event takes the lock, steps the
// machine, and does the work that it asks for.
type driver struct {
	config   Config
	ctx      context.Context
	stop     context.CancelCauseFunc
	run      *wire.Run
	store    *state.Store
	node     *bootstrap.Server
	topic    *pubsub.Topic
	intake   *intake
	meter    meter
	seats    sync.Map // peer.ID → uint32, of those that have shown a ticket
	keys     chan *wire.KeyRequest
	ready    chan struct{} // closed once there is a machine
	over     chan struct{}
	relieved context.Context // ends when the run needs the authority no more
	relieve  context.CancelFunc
	talking  sync.WaitGroup // sessions

	mu       sync.Mutex
	machine  *Machine
	timer    *time.Timer
	sessions map[uint32]*session
	failure  error
}

// Run runs the task to its end, or resumes its unfinished run.
func Run(ctx context.Context, config Config) (Traffic, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	d := &driver{
		config: config, ctx: ctx, stop: stop, intake: newIntake(config.Dir), sessions: map[uint32]*session{},
		keys: make(chan *wire.KeyRequest, 1), ready: make(chan struct{}), over: make(chan struct{}),
	}
	d.relieved, d.relieve = context.WithCancel(context.WithoutCancel(ctx))
	config.Bootstrap = config.Invite.Bootstrap
	var err error
	if d.node, err = bootstrap.NewServer("cloud", config.ServerConfig, false); err != nil {
		return Traffic{}, err
	}
	defer d.node.Close()
	d.store = d.node.Store
	err = d.serve()
	stop(err)
	// No step starts after the stop, so this waits for the last one.
	d.mu.Lock()
	defer d.mu.Unlock()
	return Traffic{d.meter.in.Load(), d.meter.out.Load()}, err
}

func (d *driver) serve() error {
	saved, err := d.chooseRun()
	if err != nil {
		return err
	}
	if err := d.listen(); err != nil {
		return err
	}
	authority := &authorityLink{driver: d}
	defer authority.hangUp()
	alone := len(saved) > 0 && d.run.Task.Dealt() || slices.ContainsFunc(saved, func(r state.Record) bool { return r.Key == deliveredKey })
	if alone {
		// The authority may have left, and have been the only bootstrap node.
		d.node.StayConnected(d.ctx)
	} else if err := d.node.Join(d.ctx, d.config.Wait); err != nil {
		return err
	} else if err := authority.attach(d.config.Wait); err != nil {
		return err
	}
	if err := d.stayReachable(); err != nil {
		return err
	}
	d.config.Progress.Printf("run %s of %s", d.run.ID, d.run.Task.Describe())

	seed := truth.Seed(d.run.ID) // random, and the same after a restart
	if d.config.Seed != nil {
		seed = *d.config.Seed
	}
	if d.machine, err = NewMachine(time.Now(), d.run, seed, d.config.ResendAfter, saved); err != nil {
		return err
	}
	d.timer = time.AfterFunc(time.Hour, func() { d.step(func(now time.Time) { d.machine.Tick(now) }) })
	defer d.timer.Stop()
	d.step(func(time.Time) {})
	close(d.ready)

	if !alone {
		if err := authority.relayKeys(); err != nil {
			return err
		}
		authority.hangUp()
	}
	select {
	case <-d.over:
		d.flush()
		// Last of all, so that a crash any earlier resumes this run and starts no other.
		return cmp.Or(d.failure, d.store.Save(state.Record{Key: everyRunRecord}))
	case <-d.ctx.Done():
		return context.Cause(d.ctx)
	}
}

// chooseRun finds the unfinished run of this task, or saves a new one. It
// returns the records of the run's rounds.
func (d *driver) chooseRun() (rounds []state.Record, err error) {
	encoded, err := d.store.Get(runKey)
	if err != nil {
		return nil, err
	}
	if encoded != nil && !d.config.Abandon {
		if d.run, err = wire.ParseRun(encoded); err != nil {
			return nil, err
		}
		if rounds, err = d.store.Load(roundsPrefix); err != nil {
			return nil, err
		}
		if d.run.Task.Equal(d.config.Task) && d.run.Authority == d.config.Invite.Authority {
			return rounds, nil
		}
		if len(rounds) > 0 {
			return nil, fmt.Errorf("%s holds an unfinished run of task %q on other terms: resume it with the task file and invite that it began with, or pass --abandon", d.config.Dir, d.run.Task.Name)
		}
	}
	if encoded != nil {
		d.config.Progress.Print("giving up the unfinished run in this folder, for a new one")
	}
	var nonce [16]byte
	rand.Read(nonce[:])
	if d.run, err = wire.NewRun(d.config.Task, nonce, d.node.Host.ID(), d.config.Invite.Authority); err != nil {
		return nil, err
	}
	return nil, d.store.Save(state.Record{Key: everyRunRecord}, state.Record{Key: runKey, Value: d.run.Bytes})
}

func (d *driver) listen() (err error) {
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
	if err = d.node.Listen(d.config.Listen); errors.Is(err, bootstrap.ErrAddressInUse) && len(d.config.Spare) > 0 {
		err = d.node.Listen(d.config.Spare)
	}
	if err != nil {
		return err
	}
	d.node.SayAddresses("cloud")
	return nil
}

// stayReachable uses the pass that came with the run's admission.
func (d *driver) stayReachable() error {
	encoded, err := d.store.Get(passKey)
	pass := &wire.Pass{}
	if err := errors.Join(err, proto.Unmarshal(encoded, pass)); err != nil {
		return err
	}
	d.node.StayReachable(d.ctx, pass)
	return nil
}

func (d *driver) watch(subscriptions *pubsub.TopicEventHandler) {
	for {
		event, err := subscriptions.NextPeerEvent(d.ctx)
		if err != nil {
			return
		}
		if seat, seated := d.seats.Load(event.Peer); seated && event.Type == pubsub.PeerJoin {
			d.step(func(now time.Time) { d.machine.Subscribed(now, seat.(uint32)) })
		}
	}
}

// step gives the machine one event.
func (d *driver) step(event func(now time.Time)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return
	}
	event(time.Now())
	if err := d.perform(d.machine.Work()); err != nil {
		d.stop(err)
	} else if deadline := d.machine.Deadline(); !deadline.IsZero() {
		d.timer.Reset(time.Until(deadline))
	}
}

func (d *driver) perform(work Work) error {
	if err := d.store.Save(work.Save...); err != nil {
		return err
	}
	for _, line := range work.Progress {
		d.config.Progress.Print(line)
	}
	if work.Result != nil {
		if err := d.config.Store(task.NewResult(d.run.Task, d.run.Plan, work.Result)); err != nil {
			return err
		}
	}
	if work.Publish != nil {
		announcement := wire.Marshal(work.Publish)
		d.meter.out.Add(int64(len(announcement) * len(d.sessions)))
		if err := d.topic.Publish(d.ctx, announcement); err != nil {
			return err
		}
		logger.Infow("announced", "run", d.run.ID.String(), "round", work.Publish.Round)
	}
	for _, send := range work.Sends {
		if s := d.sessions[send.Seat]; s != nil {
			s.enqueue(send)
		}
	}
	if work.Key != nil {
		d.keys <- work.Key // the last request was taken, or this one could not follow it
	}
	if work.Dealt || work.Over {
		d.relieve()
	}
	if work.Over {
		d.failure = work.Failure
		for _, s := range d.sessions {
			s.finish()
		}
		close(d.over)
	}
	return nil
}
