package cloud

import (
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// The cloud's records, beside those of each run:
//
//	run/open/ID           the run, while it is unfinished
//	run/of/ID/begun       it holds something of its users'
//	run/of/ID/own/NAME    its machine's
//	run/of/ID/pass/PEER   wire.Pass, by authority
const (
	openRunsKey = "run/open/"
	driftKey    = "drift"    // plan.Drift, as JSON
	serialKey   = "serial"   // state.CloudSerial
	finishedKey = "finished" // the result of the last single run, as a window's file
	startedKey  = "started/" // by task: when this folder first ran it
	biasesKey   = "biases"   // those of a plan.Campaign, as JSON
	// By task: where the first summary starts that is not over.
	summarisedKey = "summarised/"
	// By task: one of its summaries is over. This stays though an edit takes the summary out of the task.
	hadSummaryKey = "had-summary/"
)

func openKey(id wire.RunID) string    { return fmt.Sprintf("%s%x", openRunsKey, id[:]) }
func recordsKey(id wire.RunID) string { return fmt.Sprintf("run/of/%x/", id[:]) }
func begunKey(id wire.RunID) string   { return recordsKey(id) + "begun" }
func ownKey(id wire.RunID) string     { return recordsKey(id) + "own/" }
func passesKey(id wire.RunID) string  { return recordsKey(id) + "pass/" }

// newRun saves one.
func (h *Host) newRun(window *task.Task, s schedule) (*roles.Run, error) {
	var nonce [16]byte
	rand.Read(nonce[:])
	t, places := h.Config.Protocols.For(window).Terms(s.terms(h, window), h.Config.Progress)
	run, err := roles.NewRun(t, places, nonce, h.Node.Host.ID())
	if err != nil {
		return nil, err
	}
	h.open.Store(run.ID, true)
	return run, h.store.Save(state.Record{Key: openKey(run.ID), Value: run.Bytes})
}

// forget deletes a run, and overwrites what it held.
func (h *Host) forget(id wire.RunID) error {
	h.open.Delete(id)
	if err := h.store.Save(state.Record{Key: openKey(id)}, state.Record{Key: recordsKey(id)}); err != nil {
		return err
	}
	return h.store.Erase()
}

// savedRuns are the folder's unfinished ones, in the order of their periods.
func (h *Host) savedRuns() (runs []*roles.Run, err error) {
	records, err := h.store.Load(openRunsKey)
	for _, record := range records {
		run, err := roles.ParseRun(record.Value)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	slices.SortFunc(runs, func(a, b *roles.Run) int { return startOf(a.Task).Compare(startOf(b.Task)) })
	return runs, err
}

// unfinishedRuns returns those that go on. A run that has begun is given up only on the operator's word. One that has
// not holds nothing, and so makes way for the task as it now stands, unless a later one has begun or devices await its end.
func (h *Host) unfinishedRuns(s schedule) (kept []*roles.Run, err error) {
	saved, err := h.savedRuns()
	if err != nil {
		return nil, err
	}
	var givenUp []*roles.Run
	for _, run := range slices.Backward(saved) {
		begun, err := h.store.Get(begunKey(run.ID))
		if err != nil {
			return nil, err
		}
		isEarly := h.Config.Protocols.For(run.Task).Opens(run.Task).After(time.Now()) && run.Task.Recurs() // the clock was fast
		isFollowed := slices.ContainsFunc(kept, func(later *roles.Run) bool { return later.Task.IsSummary == run.Task.IsSummary })
		switch {
		case h.Config.Abandon, begun == nil && !isFollowed && (isEarly || !s.isUnedited(run.Task) && !s.isAwaited(run.Task)):
			givenUp = append(givenUp, run)
		case !s.goesOnWith(run.Task):
			return nil, remedy.With(fmt.Errorf("%s holds an unfinished run of task %q on other terms: resume it with the task file and invites that it began with", h.Config.Dir, run.Task.Name), remedy.Abandon, "")
		default:
			kept = append(kept, run)
			h.open.Store(run.ID, true)
		}
	}
	if len(givenUp) > 0 && (h.Config.Abandon || !h.Config.Task.Recurs()) { // a series says when its edit takes effect
		h.Config.Progress.Print("giving up the unfinished run in this folder, for a new one")
	}
	for _, run := range givenUp {
		if err := h.forget(run.ID); err != nil {
			return nil, err
		}
	}
	slices.Reverse(kept)
	return kept, nil
}

func startOf(t *task.Task) time.Time {
	start, _ := t.Period()
	return start
}

func endOf(t *task.Task) time.Time {
	_, end := t.Period()
	return end
}
