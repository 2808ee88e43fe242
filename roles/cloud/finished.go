package cloud

import (
	"bytes"
	"errors"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
)

// finishedKey holds the result of the last single run, as a window's file.
const finishedKey = "finished"

// keepResult has the folder keep the run's result, which outlasts the run's own records.
func (d *driver) keepResult() {
	store := d.config.Store
	d.config.Store = func(result *task.Result) error {
		file, err := history.Encode(result, "")
		if err == nil {
			err = d.store.Save(state.Record{Key: finishedKey, Value: file})
		}
		if err != nil {
			return err
		}
		return store(result)
	}
}

// Finished is the result of the folder's last single run, if that was of this task and no run is unfinished. It calls no peer.
func Finished(config Config) (*task.Result, error) {
	store, err := state.Open(config.Dir, "cloud")
	if err != nil {
		return nil, err
	}
	defer store.Close()
	file, fileErr := store.Get(finishedKey)
	inRounds, roundsErr := store.Get(runKey)
	collecting, err := store.Load(admittedRuns)
	if err = errors.Join(err, fileErr, roundsErr); err != nil || file == nil || inRounds != nil || len(collecting) > 0 {
		return nil, err
	}
	window, err := history.Decode(bytes.NewReader(file))
	if err != nil || !window.Result.Task.Equal(withoutReferences(roles.Under(config.Task, config.Invites.Authorities()...))) {
		return nil, err
	}
	return window.Result, nil
}

// Failed reports whether an error of [Run] is why the run is over with no result. After any other it can be resumed.
func Failed(err error) bool {
	_, failed := errors.AsType[runFailure](err)
	return failed
}
