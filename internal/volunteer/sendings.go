package volunteer

import (
	"cmp"
	"slices"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/wire"
)

// sending is the readings that went to a run, and what became of them.
type sending struct {
	// Run is zero for one that stands for all of a task's past runs with the same fate.
	Run  wire.RunID `json:",omitzero"`
	Task string
	Fate Fate
	// Marks is the key of the readings.
	Marks string
	// Outdated says that the upload was cut off, and that the readings have changed since.
	Outdated bool `json:",omitempty"`
}

var fateAt = map[mpc.UploadStage]Fate{
	mpc.CutOff: Unsure, mpc.Delivered: Sent, mpc.Withdrawing: Unsure, mpc.Withdrawn: TakenBack,
}

// sendingOf is nil for a run that the page has sent nothing.
func (n *notes) sendingOf(id wire.RunID) *sending {
	at := slices.IndexFunc(n.Sendings, func(s sending) bool { return s.Run == id })
	if at < 0 {
		return nil
	}
	return &n.Sendings[at]
}

// noteSendings brings them into line with the user's own records of the open runs. It runs before each view, and not
// as a part of Send, so it is also right after a Send that the closing of the page cut short.
func (w *visit) noteSendings(s *survey) error {
	before := slices.Clone(w.Sendings)
	var blobs []state.Record
	for _, f := range s.forecasts {
		if f.Upload == mpc.NoUpload {
			continue
		}
		if w.sendingOf(f.ID) == nil {
			w.Sendings = append(w.Sendings, sending{Run: f.ID, Task: s.task.Name})
		}
		noted := w.sendingOf(f.ID)
		noted.Fate, noted.Outdated = fateAt[f.Upload], f.Upload == mpc.CutOff && !f.isAsSent()
		if f.isAsSent() {
			sent := f.wanted.blob()
			noted.Marks, blobs = sent.Key, append(blobs, sent)
		}
	}
	if slices.Equal(before, w.Sendings) {
		return nil
	}
	return w.save(blobs...)
}

// endSendings saves the notes, with one sending for all of a task's past runs that had the same fate.
func (w *visit) endSendings() error {
	past := map[sending][]string{}
	kept := []sending{}
	for _, s := range w.Sendings {
		r := w.find(s.Run.String())
		switch {
		case r != nil && !r.Gone:
			kept = append(kept, s)
		case s.Fate == Counted || s.Fate == TakenBack: // any other reading of a past run is missed
			kind := sending{Task: s.Task, Fate: s.Fate}
			past[kind] = append(past[kind], s.Marks)
		}
	}
	var blobs []state.Record
	for kind, keys := range past {
		if kind.Marks = keys[0]; len(keys) > 1 {
			merged, err := w.mergeMarks(keys)
			if err != nil {
				return err
			}
			kind.Marks, blobs = merged.Key, append(blobs, merged)
		}
		kept = append(kept, kind)
	}
	// The same notes must give the same bytes, or each look would count as a change.
	slices.SortStableFunc(kept, func(a, b sending) int { return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(a.Fate, b.Fate)) })
	w.Sendings = kept
	return w.save(blobs...)
}

func (w *visit) mergeMarks(keys []string) (state.Record, error) {
	var all marks
	for _, key := range keys {
		some, err := w.loadMarks(key)
		if err != nil {
			return state.Record{}, err
		}
		all = all.with(some)
	}
	return all.blob(), nil
}

// upgrade gives sendings to the notes of a release that kept none. It goes by the open runs, and by the results.
func (w *visit) upgrade() error {
	if w.Sendings != nil {
		return nil
	}
	w.Sendings = []sending{}
	var blobs []state.Record
	for name := range w.Drafts {
		if !slices.Contains(w.names(), name) || !inBrowser(w.latest(name).run.Task) {
			continue
		}
		s, err := w.survey(name)
		if err != nil {
			return err
		}
		if err := w.noteSendings(s); err != nil {
			return err
		}
		counted := marksOf(s.task, w.inResults(s)).blob()
		w.Sendings = append(w.Sendings, sending{Task: name, Fate: Counted, Marks: counted.Key})
		blobs = append(blobs, counted)
	}
	return w.save(blobs...)
}

// inResults lists the readings whose windows the page has a result of.
func (n *notes) inResults(s *survey) []readings.Entry {
	return slices.DeleteFunc(slices.Clone(s.entries), func(e readings.Entry) bool {
		return !slices.ContainsFunc(n.Results, func(r Result) bool {
			isWithin := !e.Time.Before(r.Start) && e.Time.Before(r.Start.Add(s.task.Every.Duration))
			return r.Task == s.task.Name && r.Failure == "" && isWithin
		})
	})
}
