package cloud

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// collectWindows is a turn under mpc. It opens each window when that has ended, while a delay
// may still hold earlier ones open, and has them computed and recorded in order.
func (s *series) collectWindows(d *driver) error {
	// A task that has ended needs no network to say so.
	if _, err := s.windowFrom(s.from, d.store); errors.Is(err, errEnded) {
		if saved, savedErr := d.savedRuns(); len(saved) == 0 {
			return cmp.Or(savedErr, err)
		}
	}
	if d.node.LacksRelay(d.ctx) {
		return bootstrap.ErrNoRelay
	}
	// Windows that are open keep the terms that users uploaded under.
	k, saved, err := openDesk(d, func(t *task.Task) bool {
		return t.Recurs() && t.Name == s.Task.Name && slices.Equal(t.Authorities, s.Task.Authorities)
	})
	if err != nil {
		return err
	}
	var open sync.WaitGroup
	if err = s.openWindows(k, saved, &open); !errors.Is(err, errEnded) {
		d.stop(err)
	}
	open.Wait()
	s.Abandon = s.Abandon && !d.serial.Admitted
	return cmp.Or(context.Cause(d.ctx), err)
}

// errWindowLost ends a turn, so that the next opens a new run for a window that an authority has forgotten.
var errWindowLost = errors.New("an authority has forgotten a window")

func (s *series) openWindows(k *desk, saved []*roles.Run, open *sync.WaitGroup) error {
	// One that is being computed must not hold the next back, or a slow run would shorten its wait.
	room := semaphore.NewWeighted(int64(s.Task.Delay()/s.Task.Every.Duration) + 2)
	turn := make(chan struct{})
	close(turn)
	for from := s.from; ; {
		window, err := s.windowFrom(from, k.store)
		if err != nil && (len(saved) == 0 || !errors.Is(err, errEnded)) {
			return err
		}
		var run *roles.Run
		if len(saved) > 0 && (window == nil || startOf(saved[0].Task).Before(endOf(window))) {
			run, saved = saved[0], saved[1:]
		} else if run, err = s.openWindow(k, window, turn); err != nil {
			return err
		}
		if window == nil || endOf(run.Task).After(startOf(window)) { // or else it is in the history already
			from = endOf(run.Task)
		}
		if room.Acquire(k.ctx, 1) != nil {
			return context.Cause(k.ctx)
		}
		config, over := s.Config, make(chan struct{})
		config.Store = func(result *task.Result) error { return s.record(result, "") }
		d := k.newDriver(run, config, turn)
		turn = over
		open.Go(func() {
			defer room.Release(1)
			// The history is written first, so that a crash between the two skips no window.
			if err := d.forget(s.withholdIfFailed(run.Task, d.play())); err != nil {
				if errors.Is(err, wire.ErrAnotherRun) { // as their own cause, that would have the other windows forgotten too
					err = errWindowLost
				}
				k.stop(err)
				return
			}
			select {
			case <-d.turn:
				if end := endOf(run.Task); !s.from.IsZero() && end.After(s.from) { // after a takeover, the history does not say which is next
					s.from = end
				}
				close(over)
			case <-k.ctx.Done():
			}
		})
		select { // an authority must hear of windows in their order
		case <-d.ready:
		case <-k.ctx.Done():
			return context.Cause(k.ctx)
		}
	}
}

func (s *series) openWindow(k *desk, window *task.Task, turn <-chan struct{}) (*roles.Run, error) {
	waiting, stop := context.WithCancel(k.ctx)
	defer stop()
	go func() {
		select {
		case <-turn:
			s.sayWaiting(window, endOf(window))
		case <-waiting.Done():
		}
	}()
	if err := awaitTime(k.ctx, endOf(window)); err != nil {
		return nil, err
	}
	s.sayLag(endOf(window))
	return k.newRun(window)
}

func startOf(t *task.Task) time.Time {
	start, _ := t.Period()
	return start
}

func endOf(t *task.Task) time.Time {
	_, end := t.Period()
	return end
}
