package volunteer

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/paulmach/orb"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
)

// Result is what the page keeps of a run that is over.
type Result struct {
	Run, Task string
	// Start and End are a window's or a summary's.
	Start, End time.Time `json:",omitzero"`
	IsSummary  bool
	// IsOneArea says that the map has no cells.
	IsOneArea bool
	Map       *task.Map `json:",omitempty"`
	// Failure is why there is no result, in the servers' words. TooFew says that it lacked people.
	Failure          string
	TooFew           bool
	Users, Published int
	Scores           []Score
	Sensors          []Sensor
	Units            map[string]string // by quantity
	// Own compares the volunteer's readings with the crowd's values.
	Own []Comparison
	// CSV is the key of all the published values. Squares is that of the same as a list of [Square], if it has a map.
	CSV, Squares string
}

// Square is what the page's map needs of a [task.Line].
type Square struct {
	Cell                                      orb.Bound
	Value                                     string
	Quantity, Time, Uncertainty, Spread, Band string `json:",omitempty"`
	Status                                    string
	IsLabel, IsStation                        bool `json:",omitempty"`
}

func squaresOf(result *task.Result, published []int) (state.Record, error) {
	layout, squares := result.Task.Layout(), []Square{}
	for object, line := range result.LinesOf(published) {
		_, isStation := layout.Station(object)
		squares = append(squares, Square{
			Cell: line.Cell, Value: line.Value, Quantity: line.Quantity, Time: line.Time, Uncertainty: line.Uncertainty,
			Spread: line.Spread, Band: line.Band, Status: line.Status, IsLabel: line.IsLabel, IsStation: isStation,
		})
	}
	encoded, err := json.Marshal(squares)
	return blob(encoded), err
}

// Score is the volunteer's reliability in one quantity. Standing is that over recent windows, or zero.
type Score struct {
	Quantity              string
	Reliability, Standing float64
	Faulty                bool
}

// Sensor is how the volunteer's recent values of one quantity have compared with its area's.
type Sensor struct {
	Quantity string
	// Own and Area are the means of so many values.
	Own, Area float64
	Values    int
	Stuck     bool
}

// Comparison is one reading, and the published value that it counted in. That is nil if it was withheld.
type Comparison struct {
	Own   task.Line
	Crowd *task.Line
}

// latestResults counts summaries apart, or two days of hours would push them out.
func latestResults(all []Result) (kept []Result) {
	room := map[bool]int{false: keptResults, true: keptSummaries}
	for _, result := range slices.Backward(all) {
		if room[result.IsSummary] > 0 {
			room[result.IsSummary]--
			kept = append(kept, result)
		}
	}
	slices.Reverse(kept)
	return kept
}

// hear keeps the news of a run that has ended without a result.
func (w *visit) hear(e event.Event) {
	none, isNone := e.(event.NoResult)
	if !isNone {
		return
	}
	w.Results = append(w.Results, Result{
		Task: none.Task, Start: none.Window, IsSummary: none.IsSummary, Failure: none.Cause.Text, TooFew: none.TooFew,
	})
	_ = w.save() // the request saves again as it ends, and reports a failure then
}

// keepOutcome is safe to repeat.
func (w *visit) keepOutcome(o *user.Outcome) error {
	kept := resultOf(o)
	var published []int
	for object, truth := range o.Result.Truths {
		if truth.Status != task.StatusWithheld && truth.Status != task.StatusOwn {
			published = append(published, object)
		}
	}
	csv := blob(history.SheetOfObjects(o.Result, published).Bytes(results.CSV))
	kept.Published, kept.CSV = len(published), csv.Key
	blobs := []state.Record{csv}
	if kept.Map != nil && !kept.IsOneArea {
		squares, err := squaresOf(o.Result, published)
		if err != nil {
			return err
		}
		kept.Squares = squares.Key
		blobs = append(blobs, squares)
	}
	w.Results = slices.DeleteFunc(w.Results, func(r Result) bool { return r.Run == kept.Run })
	w.Results = append(w.Results, kept)
	if r := w.find(kept.Run); r != nil {
		r.Closed, r.Gone = true, true
	}
	if s := w.sendingOf(o.Run); s != nil {
		s.Fate = Counted
	}
	return w.save(blobs...)
}

func resultOf(o *user.Outcome) Result {
	t := o.Result.Task
	kept := Result{
		Run: o.Run.String(), Task: t.Name, IsSummary: t.IsSummary, Users: o.Result.Users,
		Map: t.Map, IsOneArea: t.Map != nil && t.Map.Cell == 0, Units: map[string]string{},
	}
	if t.Recurs() {
		kept.Start, kept.End = t.Period()
	}
	quantities, layout := t.Measured(), t.Layout()
	for _, q := range quantities {
		kept.Units[q.Name] = q.Unit
	}
	for _, s := range o.Scores {
		score := Score{Quantity: quantities[s.Quantity].Name, Reliability: s.Reliability, Faulty: s.Faulty}
		if s.Quantity < len(o.Standing) {
			score.Standing = o.Standing[s.Quantity]
		}
		kept.Scores = append(kept.Scores, score)
	}
	for _, c := range o.Comparisons {
		kept.Sensors = append(kept.Sensors, Sensor{quantities[c.Quantity].Name, c.Own, c.Area, c.Values, c.Stuck})
	}
	for i, line := range slices.Collect(t.Own(o.Own)) {
		comparison := Comparison{Own: line}
		if object, published := layout.Covering(o.Result.Truths, o.Own[i].Object); published {
			comparison.Crowd = new(o.Result.Line(object))
		}
		kept.Own = append(kept.Own, comparison)
	}
	return kept
}
