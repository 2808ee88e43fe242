package cloud

import (
	"time"

	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/wire"
)

// step gives the machine one input.
func (d *driver) step(input func(now time.Time)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return
	}
	input(time.Now())
	metrics.Users.Set(float64(d.machine.roster.size()))
	metrics.Answered.Set(float64(d.machine.answered()))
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
	for _, e := range work.Events {
		d.closed = follow(d.closed, e)
		d.config.Emit(e)
	}
	if work.Result != nil {
		if err := d.config.Store(work.Result); err != nil {
			return err
		}
		metrics.Results.Inc()
		metrics.LastResult.WithLabelValues().SetToCurrentTime()
	}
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
		for _, s := range d.sessions {
			s.finish()
		}
		close(d.over)
	}
	return nil
}

// runFailure is why a run is over with no result. After any other error it can be resumed.
type runFailure struct{ error }

func (f runFailure) Unwrap() error { return f.error }
