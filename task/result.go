package task

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"

	"github.com/soothsum/soothsum/internal/results"
)

// Reading is one value for one object: a number in its quantity's unit, or the index of a label.
type Reading struct {
	Object int
	Value  float64
}

// Truth is what a result says of one object.
type Truth struct {
	Value float64 // as in a Reading
	// Uncertainty is a standard error, or the chance that a label is wrong. It is zero if it is not known.
	Uncertainty float64
	// Spread is how far a number at one place, or from one sensor, typically is from Value. It is zero if it is not known.
	Spread    float64
	Observers int // zero if there are too few
	Status    Status
}

// Status says where a truth comes from.
type Status uint8

const (
	// StatusOK is the crowd's answer.
	StatusOK Status = iota
	// StatusWithheld has too few observers, and no value.
	StatusWithheld
	// StatusTie is a label that neither the votes nor the weights set apart from another.
	StatusTie
	// StatusReference is the task's own known answer.
	StatusReference
	// StatusOwn is a user's reading of a withheld object, in its own copy of the result.
	StatusOwn
	// StatusDisputed is the crowd's answer, though a third or more of the observers agree with one another against it.
	StatusDisputed
)

// Result is a finished run's answer.
type Result struct {
	Task      *Task
	Truths    []Truth // one for each of the task's objects
	Converged bool
	Rounds    int
	Users     int // in the cohort
	Stayed    int // of those, how many answered the last round
	// UnusedReferences says that no reference of some quantity is at a published object, so none had a part in its values.
	UnusedReferences bool
	// MisfitReferences says that some quantity's references disagree with the crowd, and that no correction mends that.
	MisfitReferences bool
	// Receipt is the cloud's and the authorities' signed word for it, as JSON.
	Receipt []byte
}

// Withheld is the result of a window that had too few users, or that failed.
func Withheld(t *Task) *Result {
	return &Result{Task: t, Truths: slices.Repeat([]Truth{{Status: StatusWithheld}}, t.Layout().Objects)}
}

// FillOwn puts a user's own readings in place of what is withheld. A reading that was pooled
// into a published cell is left out, since on a map it would hide the crowd's value.
func (r *Result) FillOwn(readings []Reading) {
	layout := r.Task.Layout()
	for _, own := range readings {
		if _, published := layout.Covering(r.Truths, own.Object); !published {
			t := &r.Truths[own.Object]
			t.Value, t.Status = own.Value, StatusOwn
		}
	}
}

// Covering finds the published truth that an object's readings counted in: the object's, or that of the smallest cell around it.
func (l *Layout) Covering(truths []Truth, object int) (covering int, published bool) {
	for j, ok := object, true; ok; j, ok = l.Parent(j) {
		if status := truths[j].Status; status != StatusWithheld && status != StatusOwn {
			return j, true
		}
	}
	return object, false
}

// Line is one object's truth, as it is written. What is absent is empty.
type Line struct {
	Object, Value, Uncertainty string
	Observers                  int
	// Status is ok, unconverged, tie, disputed, reference, withheld or own.
	Status   string
	Quantity string
	Time     string
	Lat, Lon string // of the cell's centre
	Size     string // of the cell's side in metres, in a task with max_cell
	Averaged string // how many values the line is an average of, if it is one
	Unit     string // of the value, in an export of several windows
	Spread   string
	Band     string // of the value, if its quantity has bands
	// Days has, in an average, how many days were in each band.
	Days *map[string]int
	// Cell is the object's part of the map.
	Cell orb.Bound
	// IsLabel says that Value is text, and not a number.
	IsLabel bool
}

var statusNames = [...]string{"ok", "withheld", "tie", "reference", "own", "disputed"}

// StatusName is the word that the result's lines have for a status.
func (r *Result) StatusName(s Status) string {
	if s == StatusOK && !r.Converged {
		return "unconverged"
	}
	return statusNames[s]
}

// Lines has one for each object, in the task's order.
func (r *Result) Lines() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		c := r.Task.Layout()
		for j := range r.Truths {
			if !yield(r.line(c, j)) {
				return
			}
		}
	}
}

// Own shows a user's readings as lines.
func (t *Task) Own(readings []Reading) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		c := t.Layout()
		for _, r := range readings {
			if !yield(c.line(r.Object, Truth{Value: r.Value, Status: StatusOwn})) {
				return
			}
		}
	}
}

// Title tells the line from all others of its result.
func (l *Line) Title() string {
	title := l.Object
	if !strings.HasSuffix(title, l.Time) {
		title += " " + l.Time
	}
	return strings.TrimSpace(title + " " + l.Quantity)
}

// Line is that of one object.
func (r *Result) Line(object int) Line { return r.line(r.Task.Layout(), object) }

func (r *Result) line(c *Layout, j int) Line {
	l := c.line(j, r.Truths[j])
	l.Status = r.StatusName(r.Truths[j].Status)
	return l
}

func (l *Layout) line(j int, t Truth) Line {
	o := l.object(j)
	start := l.time(o)
	line := Line{Object: l.name(o, start), Observers: t.Observers, Status: statusNames[t.Status], Quantity: o.Name, Time: start, IsLabel: o.Kind == Label}
	if station, isStation := l.stationAt(o.site); isStation {
		const decimals = 7
		at := l.Stations[station]
		line.Cell = geo.NewBoundAroundPoint(at.point(), StationMetres)
		line.Lat, line.Lon = results.Number(at.Lat, decimals), results.Number(at.Lon, decimals)
	} else if l.grid != nil {
		line.Cell = l.grid.Bound(o.site)
		line.Lat, line.Lon, line.Size = l.grid.Texts(o.site)
	}
	switch {
	case t.Status == StatusWithheld:
	case line.IsLabel:
		if line.Value = o.Labels[int(t.Value)]; t.Status != StatusReference && t.Status != StatusOwn {
			line.Uncertainty = results.Number(t.Uncertainty, 6)
		}
	default:
		decimals := o.decimals(t)
		if line.Value = results.Number(t.Value, decimals); t.Uncertainty > 0 {
			line.Uncertainty = results.Number(t.Uncertainty, decimals)
		}
		if t.Spread > 0 {
			line.Spread = results.Number(t.Spread, decimals)
		}
		if o.Bands != nil && t.Status != StatusOwn {
			line.Band = o.BandShown(t)
		}
	}
	return line
}

// decimals is how many a number's truth is written with.
func (m *Measure) decimals(t Truth) int {
	step := 1e-8 * (m.Range[1] - m.Range[0])
	if t.Uncertainty > 0 {
		step = min(step, t.Uncertainty/10)
	}
	return max(0, int(math.Ceil(-math.Log10(step))))
}

// LinesOf has the lines of some objects, each with its number.
func (r *Result) LinesOf(objects []int) iter.Seq2[int, Line] {
	return func(yield func(int, Line) bool) {
		c := r.Task.Layout()
		for _, j := range objects {
			if !yield(j, r.line(c, j)) {
				return
			}
		}
	}
}
