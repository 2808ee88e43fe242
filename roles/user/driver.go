package user

import (
	"context"
	"errors"
	"log"
	"time"

	golog "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/core/crypto"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/truth"
	"github.com/soothsum/soothsum/wire"
)

var logger = golog.Logger("soothsum/user")

// Config describes a user.
type Config struct {
	Dir      string
	Invite   wire.Invite
	Readings task.Source
	// Join names the task to take part in. Empty takes the only open one.
	Join   string
	Floors task.Floors
	// Abandon gives up any unfinished run in Dir, which is otherwise resumed.
	Abandon bool
	// Wait is how long to keep trying a peer that cannot be reached.
	Wait time.Duration
	// TaskWait is how long to wait for a task to open.
	TaskWait time.Duration
	// Store is given the outcome before the cloud is told that it has arrived.
	Store    func(*Outcome) error
	Progress *log.Logger

	// DitherSeed makes a rehearsal repeatable. Leave it nil anywhere else:
	// whoever knows it can take the dither off.
	DitherSeed *truth.Seed
	// BeforeUpload, if set, can end the user's part by returning an error.
	BeforeUpload func(round int) error
}

// driver takes a user through one run on libp2p.
type driver struct {
	config       Config
	ledger       *ledger
	taskDeadline time.Time
	identity     crypto.PrivKey
	node         *bootstrap.Node

	run     *wire.Run
	grant   *wire.Grant
	record  *state.UserRun
	unsaved []truth.Reading // until the first answer commits the user to them
	machine *Machine
}

// lostError is a broken stream, which is worth a new one.
type lostError struct{ error }

// Run takes part in one run: the one that the user has begun, or a new one.
func Run(ctx context.Context, config Config) error {
	store, err := state.Open(config.Dir, "user")
	if err != nil {
		return err
	}
	defer store.Close()
	ledger, err := openLedger(store, config.Invite)
	if err != nil {
		return err
	}
	for {
		d := &driver{config: config, ledger: ledger, taskDeadline: time.Now().Add(config.TaskWait)}
		err := d.attend(ctx)
		// Until it has sent something, one run of a task is as good as another.
		if !errors.Is(err, wire.ErrAnotherRun) || len(d.record.Answers) > 0 {
			return err
		}
		config.Progress.Print("the cloud has started over; joining again")
		config.Join = d.run.Task.Name
	}
}

func (d *driver) attend(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// A new peer ID for each run keeps the cloud from linking a user's runs.
	identity, err := state.NewIdentity()
	if err != nil {
		return err
	}
	if err := d.become(identity); err != nil {
		return err
	}
	defer func() { _ = d.node.Close() }() // whichever node it is by then

	recalled, err := d.recall()
	if err == nil && !recalled {
		err = d.persist(ctx, "the authority", d.enrol)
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
	node, err := bootstrap.New(bootstrap.Config{Identity: identity, Bootstrap: d.config.Invite.Bootstrap, Progress: d.config.Progress})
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
		logger.Debugw("stream ended", "peer", with, "cause", err)
		d.config.Progress.Printf("lost %s; reconnecting", with)
	}
}

// prepare shows the task, checks its terms, and picks the readings for it.
func (d *driver) prepare() (err error) {
	d.config.Progress.Printf("run %s of %s", d.run.ID, d.run.Task.Describe())
	if err := d.config.Floors.Accept(d.run.Task); err != nil {
		return &wire.RefusedError{By: "this user", Reason: err.Error()}
	}
	var readings []truth.Reading
	if answered := len(d.record.Answers); answered > 0 {
		if readings, err = d.ledger.readings(d.run); err != nil {
			return err
		}
		d.config.Progress.Printf("resuming after round %d, with the %d readings that the run began with", answered-1, len(readings))
	} else {
		selection, err := d.run.Task.SelectOwn(d.config.Readings, nil)
		if err != nil {
			return err
		}
		for _, line := range selection.LeftOut {
			d.config.Progress.Print(line)
		}
		readings = selection.Users[0].Readings
		d.unsaved = readings
		d.config.Progress.Printf("contributing readings of %d objects, masked", len(readings))
	}
	secrets, err := d.run.Masker(d.grant)
	if err != nil {
		return err
	}
	d.machine = NewMachine(d.run, secrets, readings, d.record)
	if d.run.Task.Dealt() {
		if err := d.ledger.saveDeal(d.run, d.grant); err != nil {
			return err
		}
	}

	identity, err := crypto.UnmarshalPrivateKey(d.record.Identity)
	if err != nil || identity.Equals(d.identity) {
		return err
	}
	return d.become(identity)
}
