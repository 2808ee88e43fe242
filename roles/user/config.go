// Package user is what a participant with readings does under either protocol: its ledger, its calls to the
// authorities, and one loop over a task's windows. It only ever dials out.
package user

import (
	"context"
	"log"
	"time"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Config describes a user.
type Config struct {
	Protocols roles.ByProtocol[Protocol]
	Invites   wire.Invites
	// Join names the task to take part in. Empty takes the only open one.
	Join   string
	Floors task.Floors
	// Home is for a task that hides it.
	Home home.Setting
	// AllowReuse takes part even if earlier runs have had some of the readings.
	AllowReuse bool
	// Abandon gives up the unfinished runs in the store, which are otherwise resumed.
	Abandon bool
	// With an [Uploader], NoWait returns once the uploads are delivered, and Withdraw takes them back.
	NoWait, Withdraw bool
	// WithdrawOnly, if it is not nil, limits Withdraw to some of the task's runs.
	WithdrawOnly []wire.RunID
	// Wait is how long to keep trying a peer that cannot be reached.
	Wait time.Duration
	// TaskWait is how long to wait for a task to open.
	TaskWait time.Duration
	// Store is given each outcome before the cloud is told that it has arrived.
	Store    func(*Outcome) error
	Progress *log.Logger
	Emit     func(event.Event)
	// Haste divides the random wait before a window, for a rehearsal.
	Haste int
	// HomeSecret fixes the offset of the gap around home, for a rehearsal. Leave it nil anywhere else.
	HomeSecret []byte
}

// A Protocol is a user's side of one.
type Protocol func(*Part) (Participant, error)

// A Participant plays a user's part in one run.
type Participant interface {
	// Attend gives the run the user's readings as they now stand. provisional says that the period has not ended, and
	// that it will be called again when it has. The offer is nil for a run that goes on without its authorities.
	Attend(ctx context.Context, offer *wire.Offer, provisional bool) error
}

// An Uploader is a participant that can leave, and fetch the outcome later. These are for a run that it awaits.
type Uploader interface {
	// Confirm sends again whatever a server may have lost. It reads no new readings.
	Confirm(context.Context, *wire.Offer) error
	Withdraw(context.Context, *wire.Offer) error
	// Collect takes the sealed outcome of a run that is over, and the word of the authority that held it.
	Collect(sealed []byte, counted bool) error
}

// RunOn takes part in one run: the one that the user has begun, or a new one. If that is a window of a recurring task,
// it goes on with every later window.
func RunOn(ctx context.Context, config Config, device Device, source readings.Source) error {
	s, err := newSession(config, device, source)
	if err != nil {
		return err
	}
	return s.run(ctx)
}

func (s *session) run(ctx context.Context) error {
	defer s.HangUp()
	if outcome, err := s.redeliver(); err != nil || outcome != nil && !outcome.Result.Task.Recurs() {
		return err
	}
	// A stream that is past a limit is refused now, and not when a task opens.
	watched, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		if err := s.source.Await(watched); err != nil {
			fail(err)
		}
	}()
	if s.Config.NoWait { // it has one chance to upload, so it needs the whole of a stream
		if err := s.source.Await(ctx); err != nil {
			return err
		}
	}
	err := newFollower(s).follow(watched)
	if watched.Err() != nil && ctx.Err() == nil {
		return context.Cause(watched)
	}
	return err
}
