package cloud

import (
	"time"

	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/roles/event"
)

// step gives the machine one input, and reports whether its work has been done.
func (d *driver) step(input func(now time.Time)) (done bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return false
	}
	input(time.Now())
	status := d.machine.Status()
	metrics.Users.Set(float64(status.Users))
	metrics.Answered.Set(float64(status.Answered))
	if err := d.perform(d.machine.Work()); err != nil {
		d.stop(err)
		return false
	}
	if deadline := d.machine.Deadline(); !deadline.IsZero() {
		d.timer.Reset(time.Until(deadline))
	}
	return true
}

// emit needs the lock.
func (d *driver) emit(e event.Event) {
	d.closed = follow(d.closed, e)
	d.config.Emit(e)
}

func (d *driver) perform(work Work) error {
	if err := d.store.Save(work.Save...); err != nil {
		return err
	}
	for _, e := range work.Events {
		d.emit(e)
	}
	if work.Result != nil {
		if err := d.config.Store(work.Result); err != nil {
			return err
		}
		metrics.Results.Inc()
		metrics.LastResult.WithLabelValues().SetToCurrentTime()
	}
	if err := d.protocol.perform(work); err != nil {
		return err
	}
	for authority, request := range work.Keys {
		d.links[authority].keys <- request // the last one was taken, or this one could not follow it
	}
	if work.Probe {
		go d.probe(d.machine.joining())
	}
	if work.Dealt || work.Over {
		d.relieve()
	}
	if work.Over {
		if work.Failure != nil {
			d.failure = runFailure{work.Failure}
			metrics.Failures.Inc()
		}
		close(d.over)
	}
	return nil
}

// runFailure is why a run is over with no result. After any other error it can be resumed.
type runFailure struct{ error }

func (f runFailure) Unwrap() error { return f.error }
