package volunteer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
)

// View is all that the page shows.
type View struct {
	// Failure is why the request failed.
	Failure string
	// Looked says that the authority has been reached, now or before.
	Looked  bool
	Gateway string
	Tasks   []string
	Task    *Terms
	Typed   []Typed
	Parts   []Part
	// Sending is what would be sent: one value for each object. In a task with a summary, it is what goes to that.
	Sending []task.Line
	// Summary is nil unless the task has one, and Home unless an open run keeps homes off its map.
	Summary *Summary
	Home    *Home
	// Refusal is why the volunteer cannot take part, and Obstacle why these readings cannot be sent.
	Refusal, Obstacle string
	// Due says that there is something to send. Stored counts the values that the cloud holds, and Later those whose window has yet to open.
	Due           bool
	Stored, Later int
	// Uploaded says that the cloud may hold an upload.
	Uploaded bool
	// Stale says that the cloud holds an upload which nothing here would replace.
	Stale bool
	// Closed says that a single run takes no more uploads, and is being computed.
	Closed   bool
	ClosesBy time.Time `json:",omitzero"`
	Results  []Result
	// Kept says that the device holds readings, results or a home.
	Kept bool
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
	Start, End   time.Time `json:",omitzero"`
	// Every is in seconds.
	Every                  float64
	MinUsers, MinObservers int
	Epsilon                float64
	Revises, ShowsPlaces   bool
}

func (w *visit) view(ctx context.Context) (*View, error) {
	v := &View{Looked: w.Looked, Gateway: w.invites[0].Gateway, Tasks: w.names(), Results: w.Results}
	v.Kept = len(w.Drafts)+len(w.Results) > 0 || w.Home != ""
	name := w.chosen()
	if name == "" {
		return v, nil
	}
	run, t, open, d := w.latest(name), w.span(name), w.open(name), w.Drafts[name]
	v.Task, v.Typed = termsOf(run, t, open), d.Typed
	if run.Task.Protocol != task.MPC {
		v.Refusal = "This task needs everyone to stay online together, which a browser cannot do. To take part, use the peer command, with this link as its invite."
		return v, nil
	}
	if v.Closed = len(open) == 0 && !t.Recurs(); v.Closed {
		return v, nil
	}
	source, parts, err := w.gather(ctx, t, d)
	if err != nil {
		return nil, err
	}
	forecasts, err := w.foresee(open, source)
	if err != nil {
		return nil, err
	}
	v.Parts = parts
	for _, f := range forecasts {
		v.add(f)
	}
	if hidesHomes(open) {
		v.Home = w.homeView(forecasts)
	}
	if run.Task.IsSummary && len(open) > 0 {
		v.Sending, v.Summary = shareOut(forecasts, source)
		return v, nil
	}
	var device readings.Device
	if len(forecasts) > 0 {
		device = forecasts[len(forecasts)-1].device
	}
	var own []task.Reading
	if !t.Recurs() && v.Obstacle == "" {
		own = forecasts[0].Readings
	} else if selection, err := device.Select(t, source); err == nil {
		own = plain(selection)
	}
	v.Sending = slices.Collect(t.Own(own))
	if !t.Recurs() {
		v.ClosesBy = w.ClosesBy
		return v, nil
	}
	// Send looks again first, and may find their windows open.
	v.Later = countLater(t, own, open)
	v.Due = v.Due || v.Later > 0
	return v, nil
}

// add takes in how the volunteer stands with one open run.
func (v *View) add(f forecast) {
	v.Due = v.Due || f.isDue()
	v.Uploaded = v.Uploaded || f.Uploaded
	v.Stored += len(f.Stored)
	v.Stale = v.Stale || f.Stored != nil && f.Readings == nil
	v.Refusal = cmp.Or(v.Refusal, explainOwn(f.Refusal))
	if !errors.Is(f.Obstacle, readings.ErrNothingUsable) {
		v.Obstacle = cmp.Or(v.Obstacle, explainOwn(f.Obstacle))
	}
}

func termsOf(run *roles.Run, span *task.Task, open []*roles.Run) *Terms {
	t := run.Task
	shown := &Terms{
		Run: run.ID.String(), Name: t.Name, Cloud: run.Cloud.String(), Authorities: t.Authorities,
		Quantities: t.Measured(), Map: t.Map, Summary: t.Summary, Every: t.Every.Seconds(),
		MinUsers: t.MinUsers, MinObservers: t.MinObservers, Epsilon: t.Epsilon, Revises: t.Revises,
	}
	shown.Start, shown.End = span.Period()
	described := []*roles.Run{run}
	if windows := ofKind(open, false); t.IsSummary && len(windows) > 0 {
		described = append(described, windows[len(windows)-1])
	}
	for _, r := range described {
		shown.Descriptions = append(shown.Descriptions, fmt.Sprintf("Run %s of %s.", r.ID, terms.Describe(r.Task)))
		shown.ShowsPlaces = shown.ShowsPlaces || r.Task.ShowsPlaces()
	}
	return shown
}
