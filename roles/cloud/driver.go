package cloud

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	golog "github.com/ipfs/go-log/v2"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/server"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

var logger = golog.Logger("soothsum/cloud")

// DefaultResendAfter is far longer than gossip takes, and far shorter than a round's deadline.
const DefaultResendAfter = time.Second

// Config describes a cloud and its task.
type Config struct {
	// Its bootstrap nodes are the invites'.
	server.Config
	Invites wire.Invites
	Task    *task.Task
	// Fallback is where to listen if Listen is taken. Users find either.
	Fallback []multiaddr.Multiaddr
	// ResendAfter is when an unanswered announcement is repeated on a user's
	// stream. Zero relies on gossip alone.
	ResendAfter time.Duration
	// Abandon gives up an unfinished run in Dir, which is otherwise resumed, and
	// takes over from any other copy of Dir.
	Abandon bool
	// Seed picks a random start. Nil takes it from the run.
	Seed *rounds.Seed
	// Store is given the result before any user is. If it fails, the run stays
	// in Dir, and gives the result again when it is resumed.
	Store func(*task.Result) error
	// Watch, if set, is given a way to ask for the status, anew for each run.
	Watch func(func() Status)
}

// Traffic is what users' streams and announcements carried, in bytes, before
// encryption and libp2p's own framing.
type Traffic struct{ Uploaded, Downloaded int64 }

// driver runs a Machine on libp2p. Each event takes the lock, steps the
// machine, and does the work that it asks for.
type driver struct {
	config   Config
	route    route
	ctx      context.Context
	stop     context.CancelCauseFunc
	run      *roles.Run
	store    *state.Store
	node     *server.Server
	topic    *pubsub.Topic
	intake   *intake
	meter    meter
	seats    sync.Map // peer.ID → uint32, of those that have shown a ticket
	links    []*authorityLink
	serial   state.CloudSerial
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
	closed   []RoundStatus
	servers  []network.Conn // that users came through, at the last probe
	relayed  bool           // some user has come through a relay
}

// Run runs the task to its end, or resumes its unfinished run. A recurring task
// runs until its last window.
func Run(ctx context.Context, config Config) (traffic Traffic, err error) {
	if err := config.Task.Check(); err != nil {
		return traffic, err
	}
	config.Task, config.Bootstrap = roles.Under(config.Task, config.Invites.Authorities()...), config.Invites.Bootstrap()
	if config.Invites, err = roles.InvitesFor(config.Task, config.Invites); err != nil {
		return traffic, err
	}
	if config.Watch == nil {
		config.Watch = func(func() Status) {}
	}
	if config.Task.Recurs() {
		return traffic, runSeries(ctx, config)
	}
	if err := readings.LoadReferences(config.Task, config.Progress); err != nil {
		return traffic, err
	}
	for ; ; config.Abandon = false {
		if traffic, err = withDriver(ctx, config, direct{}, func(d *driver) error { return d.serve(false) }); !errors.Is(err, wire.ErrAnotherRun) {
			return traffic, err
		}
	}
}

// withDriver lends a driver, which serves one run at most.
func withDriver(ctx context.Context, config Config, route route, use func(*driver) error) (Traffic, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	d := &driver{
		config: config, route: route, ctx: ctx, stop: stop, intake: newIntake(config.Dir), sessions: map[uint32]*session{},
		ready: make(chan struct{}), over: make(chan struct{}),
	}
	d.relieved, d.relieve = context.WithCancel(context.WithoutCancel(ctx))
	var err error
	if d.node, err = server.New("cloud", config.Config, false); err != nil {
		return Traffic{}, err
	}
	defer d.node.Close()
	d.store = d.node.Store
	err = use(d)
	stop(err)
	// No step starts after the stop, so this waits for the last one.
	d.mu.Lock()
	defer d.mu.Unlock()
	if errors.Is(err, wire.ErrAnotherRun) {
		config.Progress.Printf("%v; starting a new run", err)
		err = cmp.Or(d.store.Save(state.Record{Key: everyRunRecord}), err)
	}
	return Traffic{d.meter.in.Load(), d.meter.out.Load()}, err
}

// serve takes a run to its end. afterOutage says that its users may still be finding their way back.
func (d *driver) serve(afterOutage bool) error {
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
	} else if err := d.attach(); err != nil {
		return err
	}
	if err := d.stayReachable(); err != nil {
		return err
	}
	d.config.Progress.Printf("run %s of %s", d.run.ID, terms.Describe(d.run.Task))

	// The run's ID is random, and the same after a restart.
	setup := Setup{Identity: d.node.Identity, Seed: *cmp.Or(d.config.Seed, new(rounds.Seed(d.run.ID))), ResendAfter: d.config.ResendAfter}
	setup.AfterOutage = afterOutage || time.Since(began) > probeSlack
	d.noteServers(len(saved) == 0)
	if d.machine, err = NewMachine(time.Now(), d.run, setup, saved); err != nil {
		return err
	}
	d.config.Watch(func() Status {
		d.mu.Lock()
		defer d.mu.Unlock()
		status := d.machine.Status()
		status.Rounds = slices.Clone(d.closed)
		return status
	})
	d.timer = time.AfterFunc(time.Hour, func() { d.step(func(now time.Time) { d.machine.Tick(now) }) })
	defer d.timer.Stop()
	d.step(func(time.Time) {})
	close(d.ready)

	if err := d.onEveryLink((*authorityLink).relayKeys); err != nil {
		return err
	}
	d.hangUp()
	select {
	case <-d.over:
		d.flush()
		// Last of all, so that a crash any earlier resumes this run and starts no other.
		return cmp.Or(d.failure, d.store.Save(state.Record{Key: everyRunRecord}))
	case <-d.ctx.Done():
		return context.Cause(d.ctx)
	}
}

// attach has every authority admit the run.
func (d *driver) attach() error {
	if err := d.node.Join(d.ctx, d.config.Wait); err != nil {
		return err
	}
	if _, err := d.store.Credential(); err != nil { // made here, before the links race for it
		return err
	}
	if err := d.takeSerial(); err != nil {
		return err
	}
	for _, invite := range d.config.Invites {
		d.links = append(d.links, &authorityLink{driver: d, invite: invite, name: d.config.Invites.Name(invite), keys: make(chan *wire.KeyRequest, 1)})
	}
	if err := d.onEveryLink(func(a *authorityLink) error { return a.attach(d.config.Wait) }); err != nil {
		return err
	}
	d.serial.Admitted = true
	return d.saveSerial()
}

// onEveryLink stops the driver at the first error.
func (d *driver) onEveryLink(work func(*authorityLink) error) error {
	var links sync.WaitGroup
	for _, link := range d.links {
		links.Go(func() {
			if err := work(link); err != nil {
				d.stop(err)
			}
		})
	}
	links.Wait()
	return context.Cause(d.ctx)
}

func (d *driver) hangUp() {
	for _, link := range d.links {
		link.hangUp()
	}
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
	return d.route.open(d)
}

// stayReachable uses the passes that came with the run's admission.
func (d *driver) stayReachable() error {
	records, err := d.store.Load(passPrefix)
	passes := make([]*wire.Pass, len(records))
	for i, record := range records {
		passes[i] = &wire.Pass{}
		err = errors.Join(err, proto.Unmarshal(record.Value, passes[i]))
	}
	if err == nil {
		d.node.StayReachable(d.ctx, passes...)
	}
	return err
}

func (d *driver) watch(subscriptions *pubsub.TopicEventHandler) {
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
