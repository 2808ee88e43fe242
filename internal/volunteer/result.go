package volunteer

import (
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
)

// Result is what the page keeps of a run that is over.
type Result struct {
	Run, Task string
	// Start is a window's or a summary's, and End a summary's.
	Start, End time.Time `json:",omitzero"`
	IsSummary  bool
	// IsOneArea says that the map has no cells.
	IsOneArea bool
	// Failure is why there is no result.
	Failure          string
	Users, Published int
	Scores           []Score
	Sensors          []Sensor
	Units            map[string]string // by quantity
	// Own compares the volunteer's readings with the crowd's values.
	Own []Comparison
	// CSV is the key of all the published values.
	CSV string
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

// keepOutcome is safe to repeat.
func (w *visit) keepOutcome(o *user.Outcome) error {
	t := o.Result.Task
	kept := Result{Run: o.Run.String(), Task: t.Name, Users: o.Result.Users, Units: map[string]string{}}
	if t.Recurs() {
		kept.Start, _ = t.Period()
	}
	if kept.IsSummary = t.IsSummary; t.IsSummary {
		_, kept.End = t.Period()
	}
	kept.IsOneArea = t.Map != nil && t.Map.Cell == 0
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
	var published []int
	for object, truth := range o.Result.Truths {
		if truth.Status != task.StatusWithheld && truth.Status != task.StatusOwn {
			published = append(published, object)
		}
	}
	csv := blob(history.SheetOfObjects(o.Result, published).Bytes(results.CSV))
	kept.Published, kept.CSV = len(published), csv.Key
	w.Results = append(slices.DeleteFunc(w.Results, func(r Result) bool { return r.Run == kept.Run }), kept)
	return w.save(csv)
}
