package cloud

import (
	"encoding/json"
	"time"

	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles/event"
)

// Step gives the machine one input, and reports whether its work has been done.
func (d *Driver) Step(input func(now time.Time)) (done bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return false
	}
	input(time.Now())
	if status := d.machine.Status(); !d.Run.Task.IsSummary { // which is open beside the window that these are of
		metrics.Users.Set(float64(status.Users))
		metrics.Answered.Set(float64(status.Answered))
	}
	if err := d.perform(d.machine.TakeWork()); err != nil {
		d.stop(err)
		return false
	}
	if deadline := d.machine.Deadline(); !deadline.IsZero() {
		d.timer.Reset(time.Until(deadline))
	}
	return true
}

// Emit is for a step to call.
func (d *Driver) Emit(e event.Event) {
	d.closed = follow(d.closed, e)
	d.Config.Emit(e)
}

func (d *Driver) perform(work Work) error {
	if err := d.save(work); err != nil {
		return err
	}
	for _, e := range work.Events {
		d.Emit(e)
	}
	if work.Result != nil {
		if err := d.keep(work.Result); err != nil {
			return err
		}
		metrics.Results.Inc()
		metrics.LastResult.WithLabelValues().SetToCurrentTime()
	}
	if err := d.conduct.Perform(work); err != nil {
		return err
	}
	for authority, request := range work.Requests {
		d.links[authority].requests <- request // the last one was taken, or this one could not follow it
	}
	if work.Probe {
		go d.probe(d.joining())
	}
	if work.Relieved || work.Over {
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

func (d *Driver) save(work Work) error {
	var records []state.Record
	for _, record := range work.Save {
		records = append(records, state.Record{Key: ownKey(d.Run.ID) + record.Key, Value: record.Value})
	}
	if work.Begun && !d.begun {
		d.begun = true
		records = append(records, state.Record{Key: begunKey(d.Run.ID), Value: []byte{1}})
	}
	if work.Drifted {
		encoded, _ := json.Marshal(d.drift) // its numbers are finite
		records = append(records, state.Record{Key: driftKey, Value: encoded})
	}
	if len(work.Biases) > 0 {
		encoded, _ := json.Marshal(work.Biases) // its numbers are finite
		records = append(records, state.Record{Key: biasesKey, Value: encoded})
	}
	return d.store.Save(records...)
}

// runFailure is why a run is over with no result. After any other error it can be resumed.
type runFailure struct{ error }

func (f runFailure) Unwrap() error { return f.error }
