package volunteer

import (
	"context"
	"errors"
	"slices"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/wire"
)

var (
	errClosed  = said("The task has closed or changed since this page showed it, so nothing more was sent.")
	errBetween = said("The task is not open for readings just now. Send them again later.")
	errPaused  = said("The organiser’s server is switched off just now. Send again later.")
)

// look fetches any results, and what is open. A refusal of the link is kept, so that the page stops asking for readings.
func (w *visit) look(ctx context.Context) error {
	found, err := user.Look(ctx, w.config(""), w.device(), w.known())
	if wire.IsRefusal(err) && !user.IsDeclined(err) && !errors.Is(err, wire.ErrAnotherRun) {
		w.Barred = explain(err)
		return w.save()
	}
	if err != nil {
		return err
	}
	var runs []listed
	for _, f := range found.Runs {
		run, err := w.parse(f.Run)
		if err != nil {
			return saidOf("This page cannot read a task, and may be older than the organiser’s program.", err)
		}
		runs = append(runs, listed{ID: run.ID, Closed: f.Closed, Paused: f.Paused, Opened: f.Opened, run: run})
	}
	earlier := w.names()
	w.Runs = slices.Concat(runs, w.standIns(runs, found.Ended))
	slices.SortStableFunc(w.Runs, inOrder)
	w.Looked, w.Barred = true, nil
	hasNewTask := len(w.names()) > len(earlier)
	if hasNewTask && slices.Contains(earlier, w.Chosen) && w.stage(w.Chosen) == Over {
		w.Chosen = ""
	}
	return w.endSendings()
}

func (n *notes) known() user.Known {
	known := user.Known{Runs: map[wire.RunID][]byte{}}
	for _, r := range n.Runs {
		if !r.Gone {
			known.Runs[r.ID] = r.run.Bytes
		}
	}
	for _, s := range n.Sendings {
		if s.Outdated {
			known.Outdated = append(known.Outdated, s.Run)
		}
	}
	return known
}

// standIns has the last run of each task that now has none. With it the page can take readings between two windows, and
// account for them when the task is over.
func (n *notes) standIns(found []listed, ended []string) (kept []listed) {
	for _, name := range n.names() {
		if slices.ContainsFunc(found, func(r listed) bool { return r.run.Task.Name == name }) {
			continue
		}
		last := n.latest(name)
		last.Closed, last.Gone, last.Ended = true, true, slices.Contains(ended, name)
		kept = append(kept, last)
	}
	return kept
}

// send has a task's open runs hold just what the page lists.
func (w *visit) send(ctx context.Context, shownID string) error {
	shown := w.find(shownID)
	if shown == nil {
		return errClosed
	}
	run := shown.run
	name := run.Task.Name
	if err := w.look(ctx); err != nil || w.Barred != nil { // the view says why it is barred
		return err
	}
	if !slices.Contains(w.names(), name) {
		return errClosed
	}
	open := w.open(name)
	isShown := func(r listed) bool { return r.ID == run.ID || run.Task.Recurs() && r.run.Task.Recurs() }
	switch stage := w.stage(name); {
	case stage == Between:
		return errBetween
	case stage == Paused:
		return errPaused
	case stage != Open || !isShown(open[0]):
		return errClosed
	case hidesHomes(open) && w.Home == "":
		return errNoHome
	}
	s, err := w.survey(name)
	if err != nil {
		return err
	}
	// An upload cannot be empty, so a run whose readings have all been removed is left by withdrawing.
	if emptied := s.emptied(); emptied != nil {
		if err := w.withdraw(ctx, name, emptied); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(s.forecasts, forecast.hasUpload) {
		return nil
	}
	err = user.RunOn(ctx, w.config(name), w.device(), s.source)
	return errors.Join(err, w.save())
}

// withdraw takes back the uploads to a task's open runs, or only to some of them.
func (w *visit) withdraw(ctx context.Context, name string, only []wire.RunID) error {
	config := w.config(name)
	config.Withdraw, config.WithdrawOnly = true, only
	return user.RunOn(ctx, config, w.device(), readings.Together{})
}
