package user

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/gologshim"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

var logger = gologshim.Logger("soothsum/user")

// Config describes a user.
type Config struct {
	Dir      string
	Invites  wire.Invites
	Readings task.Source
	// Join names the task to take part in. Empty takes the only open one.
	Join   string
	Floors task.Floors
	// AllowReuse takes part even if earlier runs have had some of the readings.
	AllowReuse bool
	// Abandon gives up any unfinished run in Dir, which is otherwise resumed.
	Abandon bool
	// Under mpc, NoWait returns once the uploads are stored, and Withdraw takes them back.
	NoWait, Withdraw bool
	// Wait is how long to keep trying a peer that cannot be reached.
	Wait time.Duration
	// TaskWait is how long to wait for a task to open.
	TaskWait time.Duration
	// Store is given each outcome before the cloud is told that it has arrived.
	Store    func(*Outcome) error
	Progress *log.Logger
	Emit     func(event.Event)
	// Options are those of [bootstrap.Config].
	Options hostOptions

	// DitherSeed makes a rehearsal repeatable. Leave it nil anywhere else:
	// whoever knows it can take the dither off.
	DitherSeed *rounds.Seed
	// Haste divides the random wait before a window, for a rehearsal.
	Haste int
	// BeforeUpload, if set, can end the user's part by returning an error.
	BeforeUpload func(round int) error

	newNode func(crypto.PrivKey) (Node, error)
}

// driver takes a user through one run on libp2p.
type driver struct {
	config   Config
	ledger   *ledger
	source   readings.Source
	identity crypto.PrivKey
	node     Node

	run     *roles.Run
	grants  []*wire.Grant // in the order of the run's authorities
	record  *state.UserRun
	own     []task.Reading
	leftOut []task.Omission
	// unkept is why the outcome could not be stored, if it is saved for later.
	unkept  error
	machine *Machine
}

// lostError is a broken stream, which is worth a new one.
type lostError struct{ error }

// RunOn is [Run] on any device, in place of the config's Dir, Readings and Options.
func RunOn(ctx context.Context, config Config, device Device, source readings.Source) error {
	config.newNode = device.NewNode
	ledger, err := openLedger(device.Store, config.Invites)
	if err != nil {
		return err
	}
	if err := ledger.giveUpOutdated(config.Emit); err != nil {
		return err
	}
	if outcome, err := (&driver{config: config, ledger: ledger}).redeliver(); err != nil || outcome != nil && !outcome.Result.Task.Recurs() {
		return err
	}
	// A stream that is past a limit is refused now, and not when a task opens.
	watched, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		if err := source.Await(watched); err != nil {
			fail(err)
		}
	}()
	if config.NoWait { // it has one chance to upload, so it needs the whole of a stream
		if err := source.Await(ctx); err != nil {
			return err
		}
	}
	err = takeTurns(watched, config, ledger, source)
	if watched.Err() != nil && ctx.Err() == nil {
		return context.Cause(watched)
	}
	return err
}

// takeTurns goes by the task's protocol, which shows when it is offered, and can change between windows.
func takeTurns(ctx context.Context, config Config, ledger *ledger, source readings.Source) error {
	name := ledger.uploadedTo(config.Join)
	if name == "" && config.Withdraw {
		return errors.New("this user has no upload to withdraw")
	}
	if name != "" && (!config.Abandon || config.Withdraw) {
		d := &driver{config: config, ledger: ledger, source: source}
		if err := d.connect(ctx, func(ctx context.Context) error { return d.follow(ctx, name) }); !errors.Is(err, errInRounds) {
			return err
		}
		config.Join, config.Abandon = name, false
	}
	for backoff := (bootstrap.Backoff{}); ; config.Abandon = false {
		d, underMPC := &driver{config: config, ledger: ledger, source: source}, false
		err := d.connect(ctx, func(ctx context.Context) error {
			err := d.attend(ctx)
			var offered mpcTask
			if offered, underMPC = errors.AsType[mpcTask](err); underMPC {
				config.Join = string(offered)
				return d.follow(ctx, config.Join)
			}
			return err
		})
		if d.run != nil {
			config.Join = d.run.Task.Name
		}
		switch {
		case errors.Is(err, errInRounds):
			continue
		case underMPC:
			return err
		case errors.Is(err, errSeriesEnded), errors.Is(err, errNoWindow):
			config.Progress.Print(err)
			return nil
		case ctx.Err() != nil && d.inSeries(): // a service ends by being told to
			return nil
		case ctx.Err() != nil && err != nil:
			return err
		case d.inSeries():
			if ended, err := d.leaveWindow(err); ended || err != nil {
				return err
			}
		// Until it has sent something, one run of a task is as good as another.
		case errors.Is(err, wire.ErrAnotherRun) && len(d.record.GetAnswers()) == 0:
			config.Progress.Printf("%v; waiting for another", err)
			if d.run != nil {
				if err := ledger.retire(d.run.ID); err != nil {
					return err
				}
			}
		default:
			return err
		}
		if err == nil {
			backoff = bootstrap.Backoff{}
		} else {
			_ = backoff.Wait(ctx) // the next turn sees if it has ended
		}
	}
}

// connect lends the driver a node, unless it has borrowed one.
func (d *driver) connect(ctx context.Context, use func(context.Context) error) error {
	if d.node != nil {
		return use(ctx)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// A new peer ID for each run keeps the cloud from linking a user's runs.
	identity, err := bootstrap.NewIdentity()
	if err != nil {
		return err
	}
	if err := d.become(identity); err != nil {
		return err
	}
	defer func() { _ = d.node.Close() }() // whichever node it is by then
	return use(ctx)
}

func (d *driver) attend(ctx context.Context) error {
	recalled, err := d.recall()
	if err == nil && !recalled {
		err = d.enrol(ctx)
	}
	if err != nil {
		return err
	}
	if err := d.prepare(); err != nil {
		return err
	}
	return d.takePart(ctx)
}

// become replaces the node with one under another identity.
func (d *driver) become(identity crypto.PrivKey) error {
	node, err := d.config.newNode(identity)
	if err != nil {
		return err
	}
	if d.node != nil {
		_ = d.node.Close() // it has done its job
	}
	d.identity, d.node = identity, node
	return nil
}

// persist repeats a conversation for as long as its stream keeps breaking.
func (d *driver) persist(ctx context.Context, with string, converse func(context.Context) error) error {
	for backoff := (bootstrap.Backoff{}); ; {
		err := converse(ctx)
		if _, lost := errors.AsType[lostError](err); !lost {
			return err
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
		logger.Debug("stream ended", "peer", with, "cause", err)
		metrics.Reconnects.Inc()
		d.config.Progress.Printf("lost %s; reconnecting", with)
	}
}

// prepare takes on the run's secrets and its identity.
func (d *driver) prepare() error {
	secrets, err := d.run.Masker(d.grants...)
	if err != nil {
		return err
	}
	d.machine = NewMachine(d.run, secrets, d.own, d.record)
	if d.run.Task.Dealt() {
		if err := d.ledger.saveDeal(d.run, d.grants); err != nil {
			return err
		}
	}
	return d.takeIdentity()
}

// takeIdentity readies the node to call the run's cloud.
func (d *driver) takeIdentity() error {
	identity, err := crypto.UnmarshalPrivateKey(d.record.Identity)
	if err == nil && !identity.Equals(d.identity) {
		err = d.become(identity)
	}
	if err == nil && d.run.Task.Recurs() {
		err = d.node.HideFrom(d.run.Cloud)
	}
	var passes []*wire.Pass
	for _, grant := range d.grants {
		passes = append(passes, grant.Pass)
	}
	d.node.UsePass(passes...)
	return err
}

func (d *driver) tickets() (tickets []*wire.Ticket) {
	for _, grant := range d.grants {
		tickets = append(tickets, grant.Ticket)
	}
	return tickets
}
