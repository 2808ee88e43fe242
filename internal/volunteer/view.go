package volunteer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/task"
)

// View is all that the page shows.
type View struct {
	// Failure is why the request failed.
	Failure *Problem
	// Looked says that the authority has been reached, now or before.
	Looked  bool
	Gateway string
	Tasks   []TaskStage
	Results []Result
	// Kept says that the device holds readings, results or a home.
	Kept bool
	// HomeAnswer is as in [Home]. Places are described by where they lie from there.
	HomeAnswer string

	// The rest is of the task on the screen, if there is one.
	Task  *Terms
	Stage Stage
	// Refusal is why the volunteer cannot take part, and Obstacle why these readings cannot be sent.
	Refusal, Obstacle *Problem
	// Home is nil unless an open run keeps homes off its map.
	Home *Home
	Account
	Outlook
}

// TaskStage is one of the tasks that can be put on the screen.
type TaskStage struct {
	Name  string
	Stage Stage
}

// Outlook is what Send would do, and by when it must.
type Outlook struct {
	// Values are what the open runs would get, one for each object. SummaryValues are those for a summary.
	Values, SummaryValues []task.Line
	// Due says that Send has something to do. Dropped counts the values that it would take back.
	Due     bool
	Dropped int
	// MayCount says that an open run may hold an upload. IsCutOff and IsWithdrawing say why that is in doubt.
	MayCount, IsCutOff, IsWithdrawing bool
	// Closes is the deadline of the first run that has readings to get, or else of the latest, if it is known.
	Closes, SummaryCloses time.Time `json:",omitzero"`
	// ResultAfter is the deadline of the last window that may hold an upload, or else of the first such summary.
	ResultAfter time.Time `json:",omitzero"`
}

// Terms are a task's, for the page to put in words.
type Terms struct {
	Run, Name, Cloud string
	// Descriptions has the exact terms of the run and, if that is a summary, of the latest window.
	Descriptions []string
	Authorities  []string
	Quantities   []task.Quantity
	Map          *task.Map
	Summary      *task.Summary
	// IsOneArea says that the map of the results, or of the frequent ones, has no cells.
	IsOneArea  bool
	Start, End time.Time `json:",omitzero"`
	// Every is in seconds.
	Every                                 float64
	MinUsers, MinObservers, ExpectedUsers int
	HasNoise, Revises, ShowsPlaces        bool
}

func inBrowser(t *task.Task) bool { return t.Protocol == task.MPC }

func (w *visit) view() (*View, error) {
	v := &View{Looked: w.Looked, Gateway: w.invites[0].Gateway, Results: w.Results, HomeAnswer: w.Home}
	v.Kept = len(w.Drafts)+len(w.Results) > 0 || w.Home != ""
	for _, name := range w.names() {
		v.Tasks = append(v.Tasks, TaskStage{name, w.stage(name)})
	}
	name := w.chosen()
	v.Refusal = w.Barred
	if name == "" || v.Refusal != nil {
		return v, nil //nolint:nilerr // a refusal is for the page to show
	}
	v.Task, v.Stage = w.termsOf(name), w.stage(name)
	if !inBrowser(w.latest(name).run.Task) {
		v.Refusal = &Problem{Words: "This task needs everyone to stay online together, which a browser cannot do. " +
			"Ask the organiser how to take part from a computer."}
		return v, nil
	}
	s, err := w.survey(name)
	if err != nil {
		return nil, err
	}
	if err := w.noteSendings(s); err != nil {
		return nil, err
	}
	fates, err := w.fatesOf(s)
	if err != nil {
		return nil, err
	}
	v.Account = accountOf(s, fates, w.Drafts[name].Typed)
	for _, f := range s.forecasts {
		v.add(f)
		v.Refusal = cmp.Or(v.Refusal, explain(f.Refusal))
		if !errors.Is(f.Obstacle, readings.ErrNothingUsable) {
			v.Obstacle = cmp.Or(v.Obstacle, explain(f.Obstacle))
		}
	}
	v.Due = v.Due || v.Early > 0 // Send looks again first, and may find their windows open
	v.Closes, v.SummaryCloses = s.deadline(false), s.deadline(true)
	if hidesHomes(w.open(name)) {
		v.Home = w.homeView(s.forecasts)
	}
	return v, nil
}

// add takes in how the volunteer stands with one open run.
func (o *Outlook) add(f forecast) {
	if f.run.Task.IsSummary {
		o.SummaryValues = append(o.SummaryValues, f.values()...)
	} else {
		o.Values = append(o.Values, f.values()...)
	}
	o.Due = o.Due || f.hasUpload() || f.isEmptied()
	o.Dropped += f.dropped()
	if f.mayCount() && (!f.run.Task.IsSummary || !o.MayCount) { // the windows come first
		o.ResultAfter = f.closes()
	}
	o.MayCount = o.MayCount || f.mayCount()
	o.IsCutOff = o.IsCutOff || f.Upload == mpc.CutOff
	o.IsWithdrawing = o.IsWithdrawing || f.Upload == mpc.Withdrawing
}

// deadline is as in [Outlook], for the summaries or else for the other runs.
func (s *survey) deadline(isSummary bool) (closes time.Time) {
	for _, f := range s.forecasts {
		if f.run.Task.IsSummary != isSummary {
			continue
		}
		closes = f.closes()
		if f.hasUpload() {
			break
		}
	}
	return closes
}

func (n *notes) termsOf(name string) *Terms {
	described := []listed{n.latest(name)}
	run := described[0].run
	t := run.Task
	windows := slices.DeleteFunc(n.open(name), func(r listed) bool { return r.run.Task.IsSummary })
	if t.IsSummary && len(windows) > 0 {
		described = append(described, windows[len(windows)-1])
	}
	shown := &Terms{
		Run: run.ID.String(), Name: t.Name, Cloud: run.Cloud.String(), Authorities: t.Authorities,
		Quantities: t.Measured(), Map: t.Map, Summary: t.Summary, Every: t.Every.Seconds(),
		MinUsers: t.MinUsers, MinObservers: t.MinObservers, ExpectedUsers: t.ExpectedUsers,
		HasNoise: t.Private(), Revises: t.Revises,
	}
	shown.Start, shown.End = t.Period()
	for _, r := range described {
		t := r.run.Task
		shown.Descriptions = append(shown.Descriptions, fmt.Sprintf("Run %s of %s.", r.ID, terms.Describe(t)))
		shown.ShowsPlaces = shown.ShowsPlaces || t.ShowsPlaces()
		shown.IsOneArea = t.Map != nil && t.Map.Cell == 0
	}
	return shown
}
