package cloud

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Conduct is what a driver needs of its run's protocol.
type Conduct interface {
	// Steps is for [wire.Admit]. signed says that the authorities have signed for the result.
	Steps() (steps uint32, signed bool, err error)
	// MaxAnswerBytes caps an authority's.
	MaxAnswerBytes() int
	// Hear is a step that takes an authority's news of the run, from its latest admission.
	Hear(now time.Time, news []byte)
	// Perform does the machine's work that is the protocol's own, once the rest is saved. It has the driver's lock.
	Perform(Work) error
	// LeavesOutcome says that the run ends with [Driver.LeaveOutcome], and not with a word on each link.
	LeavesOutcome() bool
}

// Driver runs a machine on libp2p. Each event takes the lock, steps the
// machine, and does the work that it asks for.
type Driver struct {
	*Host
	Run *roles.Run
	// Patient has it wait for an authority for as long as it takes.
	Patient atomic.Bool
	// Ready is closed once there is a machine.
	Ready chan struct{}

	ctx     context.Context
	stop    context.CancelCauseFunc
	conduct Conduct
	keep    func(*task.Result) error
	// turn is closed once every earlier window is over.
	turn     <-chan struct{}
	created  time.Time
	resumed  bool
	links    []*authorityLink
	over     chan struct{}
	relieved context.Context // ends when the run needs the authorities no more
	relieve  context.CancelFunc

	mu      sync.Mutex
	machine Machine
	timer   *time.Timer
	begun   bool
	failure error
	closed  []RoundStatus
	servers []network.Conn // that users came through, at the last probe
	relayed atomic.Bool    // some user has come through a relay
}

func (h *Host) newDriver(run *roles.Run, turn <-chan struct{}, keep func(*task.Result) error) *Driver {
	d := &Driver{Host: h, Run: run, turn: turn, keep: keep, created: time.Now(), Ready: make(chan struct{}), over: make(chan struct{})}
	d.ctx, d.stop = context.WithCancelCause(h.ctx)
	d.relieved, d.relieve = context.WithCancel(context.WithoutCancel(h.ctx))
	return d
}

// Context ends when the driver stops.
func (d *Driver) Context() context.Context { return d.ctx }

// Stop ends the driver, and leaves its run to be resumed.
func (d *Driver) Stop(cause error) { d.stop(cause) }

// end returns once the last step has. None starts after it.
func (d *Driver) end(cause error) {
	d.stop(cause)
	d.hangUp()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer != nil {
		d.timer.Stop()
	}
}

// Get gives one of the machine's records, or nil.
func (d *Driver) Get(name string) ([]byte, error) { return d.store.Get(ownKey(d.Run.ID) + name) }

// Load gives the machine's records whose names begin with a prefix.
func (d *Driver) Load(prefix string) ([]state.Record, error) {
	records, err := d.store.Load(ownKey(d.Run.ID) + prefix)
	for i := range records {
		records[i].Key = strings.TrimPrefix(records[i].Key, ownKey(d.Run.ID))
	}
	return records, err
}

// Admit has every authority admit the run, unless it needs them no more.
func (d *Driver) Admit(conduct Conduct, needed bool) error {
	d.conduct = conduct
	if !needed { // they may have left, and have been the only bootstrap nodes
		d.Node.StayConnected(d.Host.ctx)
		return nil
	}
	if err := d.join(); err != nil {
		return err
	}
	for _, invite := range d.Config.Invites {
		d.links = append(d.links, &authorityLink{Driver: d, invite: invite, name: d.Config.Invites.Name(invite), requests: make(chan *wire.Request, 1)})
	}
	if err := d.onEveryLink(func(a *authorityLink) error { return a.attach(d.Config.Wait) }); err != nil {
		return err
	}
	return d.noteAdmitted()
}

// Start lets users reach the run, and has a new machine do its first work.
func (d *Driver) Start(newMachine func(now time.Time, setup Setup) (Machine, error)) error {
	if err := d.stayReachable(); err != nil {
		return err
	}
	d.Config.Progress.Printf("run %s of %s", d.Run.ID, terms.Describe(d.Run.Task))
	// The run's ID is random, and the same after a restart.
	setup := Setup{Identity: d.Node.Identity, Seed: *cmp.Or(d.Config.Seed, new([32]byte(d.Run.ID))), Drift: d.drift}
	setup.Rehearsal = d.Config.Seed != nil
	setup.AfterOutage = d.resumed && d.Run.Task.Recurs() || time.Since(d.created) > probeSlack
	machine, err := newMachine(time.Now(), setup)
	if err != nil {
		return err
	}
	d.machine = machine
	d.noteServers(d.joining())
	d.timer = time.AfterFunc(time.Hour, func() { d.Step(machine.Tick) })
	d.Step(func(now time.Time) {
		for _, link := range d.links {
			d.conduct.Hear(now, link.news)
		}
	})
	close(d.Ready)
	go d.InTurn(func() { d.Config.Watch(d.status) })
	return nil
}

// stayReachable uses the first passes that the host has from a run's admission, for as long as the host lasts.
func (d *Driver) stayReachable() error {
	records, err := d.store.Load(passesKey(d.Run.ID))
	if err != nil || len(records) == 0 {
		return err
	}
	passes := make([]*wire.Pass, len(records))
	for i, record := range records {
		passes[i] = &wire.Pass{}
		if err := proto.Unmarshal(record.Value, passes[i]); err != nil {
			return err
		}
	}
	d.reachable.Do(func() { d.Node.StayReachable(d.Host.ctx, passes...) })
	return nil
}

// InTurn calls a function once every earlier window is over, unless the driver stops first.
func (d *Driver) InTurn(then func()) {
	if d.Await(d.turn) == nil {
		then()
	}
}

// Await returns when a channel is closed, or with the reason why the driver has stopped.
func (d *Driver) Await(closed <-chan struct{}) error { return await(d.ctx, closed) }

func await(ctx context.Context, closed <-chan struct{}) error {
	select {
	case <-closed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// NoteUser tells the driver how a user reaches it.
func (d *Driver) NoteUser(id peer.ID) {
	if d.Node.Relayed(id) {
		d.relayed.Store(true)
	}
}

// Look runs a function under the lock, to read the machine.
func (d *Driver) Look(read func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	read()
}

func (d *Driver) status() (status Status) {
	d.Look(func() {
		status = d.machine.Status()
		status.Rounds = slices.Clone(d.closed)
	})
	return status
}

func (d *Driver) joining() bool { return d.machine.Status().Stage == Joining }

// AwaitEnd passes requests to the authorities until the run is over.
func (d *Driver) AwaitEnd() error {
	if err := d.onEveryLink((*authorityLink).relay); err != nil {
		return err
	}
	d.hangUp()
	return d.Await(d.over)
}

// onEveryLink stops the driver at the first error.
func (d *Driver) onEveryLink(work func(*authorityLink) error) error {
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

func (d *Driver) hangUp() {
	for _, link := range d.links {
		link.hangUp()
	}
}
