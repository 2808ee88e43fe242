package cloud

import (
	"bytes"
	"context"
	"errors"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/migrate"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
)

// single is the schedule of a task that does not recur.
type single struct{ *Config }

func newSingle(config *Config) (schedule, error) {
	return single{config}, readings.LoadReferences(config.Task, config.Progress)
}

func (single) route() route                                 { return direct{} }
func (single) begin(*Host, []*roles.Run) error              { return nil }
func (single) fail(_ *task.Task, reason error) error        { return reason }
func (single) pass(*task.Task)                              {}
func (single) recover(_ context.Context, cause error) error { return cause }
func (s single) goesOnWith(saved *task.Task) bool           { return s.isUnedited(saved) }

func (single) awaitOpening(*Host, *task.Task, <-chan struct{}) error { return nil }
func (single) isAwaited(*task.Task) bool                             { return false }
func (single) isUnderWay(*task.Task) bool                            { return true }
func (single) terms(_ *Host, run *task.Task) *task.Task              { return run }

func (s single) next(_ *Host, after *task.Task) (*task.Task, error) {
	if after != nil {
		return nil, errEnded
	}
	return s.Task, nil
}

func (s single) isUnedited(saved *task.Task) bool {
	wanted, _ := s.Protocols.For(s.Task).Terms(s.Task, s.Progress)
	return saved.Equal(wanted)
}

// keep has the folder keep the result, which outlasts the run's own records.
func (s single) keep(h *Host, result *task.Result) error {
	file, err := history.Encode(result, "")
	if err == nil {
		err = h.store.Save(state.Record{Key: finishedKey, Value: file})
	}
	if err != nil {
		return err
	}
	return s.Store(result)
}

// Finished is the result of the folder's last single run, if that was of this task and no run is unfinished. It calls no peer.
func Finished(config Config) (*task.Result, error) {
	store, err := state.Open(config.Dir, "cloud")
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if err := migrate.Cloud(store, config.Emit); err != nil {
		return nil, err
	}
	file, fileErr := store.Get(finishedKey)
	unfinished, err := store.Load(openRunsKey)
	if err = errors.Join(err, fileErr); err != nil || file == nil || len(unfinished) > 0 {
		return nil, err
	}
	window, err := history.Decode(bytes.NewReader(file))
	if err != nil || !window.Result.Task.Equal(roles.WithoutReferences(roles.Under(config.Task, config.Invites.Authorities()...))) {
		return nil, err
	}
	return window.Result, nil
}

// Failed reports whether an error of [Run] is why the run is over with no result. After any other it can be resumed.
func Failed(err error) bool {
	_, failed := errors.AsType[runFailure](err)
	return failed
}
