package task

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/paulmach/orb"

	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/internal/truth"
)

// Result is a finished run's answer.
type Result struct {
	Task      *Task
	Truths    []truth.Truth // one for each of the task's objects
	Converged bool
	Rounds    int
	Users     int // in the cohort
	Stayed    int // of those, how many answered the last round
	// Receipt is the cloud's and the authorities' signed word for it, as JSON.
	Receipt []byte
}

// NewResult reads a result off a run's final estimates.
func NewResult(t *Task, plan tally.Plan, final tally.Estimates) *Result {
	return &Result{
		Task: t, Truths: plan.Truths(final), Converged: final.Phase() == truth.Converged,
		Rounds: final.Round(), Users: final[0].Cohort, Stayed: final[0].Answering,
	}
}

// Withheld is the result of a window that had too few users, or that failed.
func Withheld(t *Task) *Result {
	return &Result{Task: t, Truths: slices.Repeat([]truth.Truth{{Status: truth.Withheld}}, t.Layout().Objects)}
}

// FillOwn puts a user's own readings in place of what is withheld.
func (r *Result) FillOwn(readings []truth.Reading) {
	for _, own := range readings {
		if t := &r.Truths[own.Object]; t.Status == truth.Withheld {
			t.Value, t.Status = own.Value, truth.Own
		}
	}
}

// Line is one object's truth, as it is written. What is absent is empty.
type Line struct {
	Object, Value, Uncertainty string
	Observers                  int
	// Status is ok, unconverged, tie, reference, withheld or own.
	Status   string
	Quantity string
	Time     string
	Lat, Lon string // of the cell's centre
	// Cell is the object's part of the map.
	Cell orb.Bound
	// IsLabel says that Value is text, and not a number.
	IsLabel bool
}

var statusNames = [...]string{truth.Found: "ok", truth.Withheld: "withheld", truth.Tied: "tie", truth.Reference: "reference", truth.Own: "own"}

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
func (t *Task) Own(readings []truth.Reading) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		c := t.Layout()
		for _, r := range readings {
			if !yield(c.line(r.Object, truth.Truth{Value: r.Value, Status: truth.Own})) {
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
	if r.Truths[j].Status == truth.Found && !r.Converged {
		l.Status = "unconverged"
	}
	return l
}

func (l *Layout) line(j int, t truth.Truth) Line {
	o := l.object(j)
	start := l.time(o)
	line := Line{Object: l.name(o, start), Observers: t.Observers, Status: statusNames[t.Status], Quantity: o.Name, Time: start, IsLabel: o.Kind == Label}
	if l.grid != nil {
		line.Cell = l.grid.bound(o.site)
		line.Lat, line.Lon = formatDegrees(line.Cell.Center().Lat()), formatDegrees(line.Cell.Center().Lon())
	}
	switch {
	case t.Status == truth.Withheld:
	case line.IsLabel:
		if line.Value = o.Labels[int(t.Value)]; t.Status == truth.Found || t.Status == truth.Tied {
			line.Uncertainty = formatNumber(t.Uncertainty, 6)
		}
	default:
		step := 1e-8 * (o.Range[1] - o.Range[0])
		if t.Uncertainty > 0 {
			step = min(step, t.Uncertainty/10)
		}
		decimals := max(0, int(math.Ceil(-math.Log10(step))))
		if line.Value = formatNumber(t.Value, decimals); t.Uncertainty > 0 {
			line.Uncertainty = formatNumber(t.Uncertainty, decimals)
		}
	}
	return line
}

func formatNumber(v float64, decimals int) string {
	text := strconv.FormatFloat(v, 'f', decimals, 64)
	if decimals > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if text == "-0" {
		return "0"
	}
	return text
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
