package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	golog "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/plan"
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

	awaited *awaited
}

// Traffic is what users' streams and announcements carried, in bytes, before
// encryption and libp2p's own framing.
type Traffic struct {
	Uploaded, Downloaded int64
	// Under mpc, Servers is what the three sent one another, and Rows what they computed on.
	Servers, Rows int64
}

// machine is what a driver needs of either protocol's logic.
type machine interface {
	Work() Work
	Deadline() time.Time
	Tick(now time.Time)
	Key(now time.Time, request *wire.KeyRequest, key []byte)
	Reachable(now time.Time, broken bool)
	Fail(reason error)
	Status() Status
	joining() bool
	makeDo(now time.Time) bool
}

// protocol is the part of a driver that differs between the two.
type protocol interface {
	// keysAsked is for [wire.Admit]. signed says that the authorities have signed for the result.
	keysAsked() (keys uint32, signed bool, err error)
	// otherRuns are those that are open beside this one.
	otherRuns() [][]byte
	// perform does the work that is the protocol's own.
	perform(Work) error
	// farewell is said on a link that the run needs no more.
	farewell(*authorityLink)
}

// driver runs a machine on libp2p. Each event takes the lock, steps the
// machine, and does the work that it asks for.
type driver struct {
	*host
	config   Config
	ctx      context.Context
	stop     context.CancelCauseFunc
	run      *roles.Run
	protocol protocol
	passKeys string // begins the keys of the run's passes
	// patient waits for an authority for as long as it takes.
	patient  bool
	links    []*authorityLink
	over     chan struct{}
	relieved context.Context // ends when the run needs the authority no more
	relieve  context.CancelFunc

	mu      sync.Mutex
	machine machine
	timer   *time.Timer
	failure error
	closed  []RoundStatus
	servers []network.Conn // that users came through, at the last probe
	relayed bool           // some user has come through a relay
}

// host is a cloud's node and folder, which the drivers of runs that are open together share.
type host struct {
	node   *server.Server
	store  *state.Store
	route  route
	serial state.CloudSerial
	meter  meter
	drift  plan.Drift
}

func (h *host) newDriver(ctx context.Context, config Config) *driver {
	d := &driver{host: h, config: config, over: make(chan struct{})}
	d.ctx, d.stop = context.WithCancelCause(ctx)
	d.relieved, d.relieve = context.WithCancel(context.WithoutCancel(ctx))
	return d
}

// end returns once the last step has. None starts after it.
func (d *driver) end(cause error) {
	d.stop(cause)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer != nil {
		d.timer.Stop()
	}
}

// Run runs the task to its end, or resumes its unfinished run. A recurring task
// runs until its last window.
func Run(ctx context.Context, config Config) (traffic Traffic, err error) {
	config.Task, config.Bootstrap = roles.Under(config.Task, config.Invites.Authorities()...), config.Invites.Bootstrap()
	if err := cmp.Or(config.Task.Check(), terms.CheckProtocol(config.Task)); err != nil {
		return traffic, err
	}
	if config.Invites, err = roles.InvitesFor(config.Task, config.Invites); err != nil {
		return traffic, err
	}
	config = config.watched()
	single, window := func(d *driver) error { return newRoundsDriver(d).serve(false) }, (*series).runWindow
	if config.Task.Protocol == task.MPC {
		single, window = collectOnce, (*series).collectWindows
	}
	if config.Task.Recurs() {
		return traffic, runSeries(ctx, config, window)
	}
	if err := readings.LoadReferences(config.Task, config.Progress); err != nil {
		return traffic, err
	}
	for ; ; config.Abandon = false {
		if traffic, err = withDriver(ctx, config, direct{}, func(d *driver) error { d.keepResult(); return single(d) }); !errors.Is(err, wire.ErrAnotherRun) {
			return traffic, err
		}
	}
}

// withDriver lends a driver on a host of its own.
func withDriver(ctx context.Context, config Config, route route, use func(*driver) error) (Traffic, error) {
	node, err := server.New("cloud", config.Config, false)
	if err != nil {
		return Traffic{}, err
	}
	defer node.Close()
	d := (&host{node: node, store: node.Store, route: route, drift: plan.Drift{}}).newDriver(ctx, config)
	if saved, err := d.store.Get(driftKey); err != nil || saved != nil && json.Unmarshal(saved, &d.drift) != nil {
		return Traffic{}, cmp.Or(err, errors.New("the saved calibration is damaged"))
	}
	err = use(d)
	d.end(err)
	return Traffic{d.meter.in.Load(), d.meter.out.Load(), d.meter.servers.Load(), d.meter.rows.Load()}, err
}

// forget deletes the records of a run that is over, or that an authority no longer has. It passes on why.
func (d *driver) forget(cause error, prefixes ...string) error {
	if d.end(cause); errors.Is(cause, wire.ErrAnotherRun) {
		d.config.Progress.Printf("%v; starting a new run", cause)
	} else if cause != nil && !Failed(cause) {
		return cause
	}
	var deletions []state.Record
	for _, prefix := range prefixes {
		deletions = append(deletions, state.Record{Key: prefix})
	}
	return cmp.Or(d.store.Save(deletions...), cause)
}

func (d *driver) setup(afterOutage bool) Setup {
	// The run's ID is random, and the same after a restart.
	return Setup{Identity: d.node.Identity, Seed: *cmp.Or(d.config.Seed, new(rounds.Seed(d.run.ID))), ResendAfter: d.config.ResendAfter, AfterOutage: afterOutage, Drift: d.drift}
}

// start does a new machine's first work.
func (d *driver) start(m machine) {
	d.machine, d.timer = m, time.AfterFunc(time.Hour, func() { d.step(m.Tick) })
	d.step(func(time.Time) {})
}

func (d *driver) status() Status {
	d.mu.Lock()
	defer d.mu.Unlock()
	status := d.machine.Status()
	status.Rounds = slices.Clone(d.closed)
	return status
}

// awaitEnd passes requests to the authorities until the run is over.
func (d *driver) awaitEnd() error {
	if err := d.onEveryLink((*authorityLink).relayKeys); err != nil {
		return err
	}
	d.hangUp()
	select {
	case <-d.over:
		return nil
	case <-d.ctx.Done():
		return context.Cause(d.ctx)
	}
}

// join readies the host to have runs admitted.
func (d *driver) join() error {
	done := d.config.awaited.add("any authority or bootstrap node")
	err := d.node.Join(d.ctx, d.config.Wait)
	if done(); err != nil {
		return err
	}
	if _, err := d.store.Credential(); err != nil { // made here, before the links race for it
		return err
	}
	return d.takeSerial()
}

// attach has every authority admit the run.
func (d *driver) attach() error {
	for _, invite := range d.config.Invites {
		d.links = append(d.links, &authorityLink{driver: d, invite: invite, name: d.config.Invites.Name(invite), keys: make(chan *wire.KeyRequest, 1)})
	}
	if err := d.onEveryLink(func(a *authorityLink) error { return a.attach(d.config.Wait) }); err != nil || d.serial.Admitted {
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

// stayReachable uses the passes that came with the run's admission, until ctx ends.
func (d *driver) stayReachable(ctx context.Context) error {
	records, err := d.store.Load(d.passKeys)
	passes := make([]*wire.Pass, len(records))
	for i, record := range records {
		passes[i] = &wire.Pass{}
		err = errors.Join(err, proto.Unmarshal(record.Value, passes[i]))
	}
	if err == nil {
		d.node.StayReachable(ctx, passes...)
	}
	return err
}
