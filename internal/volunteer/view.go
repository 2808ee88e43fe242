package volunteer

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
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
	// Sending is what would be sent: one value for each object.
	Sending []task.Line
	// Refusal is why the volunteer cannot take part, and Obstacle why these readings cannot be sent.
	Refusal, Obstacle string
	// Due says that there is something to send. Stored counts the values that the cloud holds, and Later those whose window has yet to open.
	Due           bool
	Stored, Later int
	// Uploaded says that the cloud may hold an upload, and Promised that later windows get theirs unasked.
	Uploaded, Promised bool
	// Stale says that the cloud holds an upload which nothing here would replace.
	Stale bool
	// Closed says that a single run takes no more uploads, and is being computed.
	Closed   bool
	ClosesBy time.Time `json:",omitzero"`
	Results  []Result
	// Kept says that the device holds readings or results.
	Kept bool
}

// Terms are a task's, for the page to put in words.
type Terms struct {
	Run, Name, Description, Cloud string
	Authorities                   []string
	Quantities                    []task.Quantity
	Map                           *task.Map
	Start, End                    time.Time `json:",omitzero"`
	// Every, Delay and Scatter are in seconds.
	Every, Delay, Scatter  float64
	MinUsers, MinObservers int
	Epsilon                float64
	Revises                bool
}

func (w *visit) view(ctx context.Context) (*View, error) {
	v := &View{Looked: w.Looked, Gateway: w.invites[0].Gateway, Tasks: w.names(), Results: w.Results, Kept: len(w.Drafts)+len(w.Results) > 0}
	name := w.chosen()
	if name == "" {
		return v, nil
	}
	run, t, open, d := w.latest(name), w.span(name), w.open(name), w.Drafts[name]
	v.Task, v.Typed = termsOf(run, t), d.Typed
	if run.MPC == nil {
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
	prospects, err := w.foresee(open, source)
	if err != nil {
		return nil, err
	}
	v.Parts = parts
	for _, p := range prospects {
		v.Due, v.Uploaded, v.Stored = v.Due || isDue(p), v.Uploaded || p.Uploaded, v.Stored+len(p.Stored)
		v.Stale = v.Stale || p.Stored != nil && p.Readings == nil
		v.Refusal = cmp.Or(v.Refusal, explain(p.Refusal))
		if !errors.Is(p.Obstacle, readings.ErrNothingUsable) {
			v.Obstacle = cmp.Or(v.Obstacle, explain(p.Obstacle))
		}
	}
	var own []task.Reading
	if !t.Recurs() && v.Obstacle == "" {
		own = prospects[0].Readings
	} else if selection, err := readings.SelectOwn(t, source, nil); err == nil {
		own = selection.Users[0].Readings
	}
	v.Sending = slices.Collect(t.Own(own))
	if !t.Recurs() {
		v.ClosesBy = w.ClosesBy
		return v, nil
	}
	var promised draft
	promised, v.Promised = w.Promised[name]
	v.Later = countLater(t, own, open)
	v.Due = v.Due || v.Later > 0 && !reflect.DeepEqual(promised, d)
	return v, nil
}

func (w *visit) foresee(runs []*roles.Run, source readings.Source) (prospects []user.Prospect, err error) {
	for _, run := range runs {
		prospect, err := user.Foresee(w.config(run.Task.Name), w.store, run, source)
		if err != nil {
			return nil, err
		}
		prospects = append(prospects, prospect)
	}
	return prospects, nil
}

func countLater(t *task.Task, own []task.Reading, open []*roles.Run) (count int) {
	var until time.Time
	if len(open) > 0 {
		_, until = open[len(open)-1].Task.Period()
	}
	layout := t.Layout()
	for _, r := range own {
		if _, bucket, _ := layout.Locate(r.Object); !layout.BucketStart(bucket).Before(until) {
			count++
		}
	}
	return count
}

func termsOf(run *roles.Run, span *task.Task) *Terms {
	t := run.Task
	shown := &Terms{
		Run: run.ID.String(), Name: t.Name, Description: terms.Describe(t), Cloud: run.Cloud.String(), Authorities: t.Authorities,
		Quantities: t.Measured(), Map: t.Map, Every: t.Every.Seconds(), Delay: t.Delay().Seconds(), Scatter: t.Scatter().Seconds(),
		MinUsers: t.MinUsers, MinObservers: t.MinObservers, Epsilon: t.Epsilon, Revises: t.Revises,
	}
	shown.Start, shown.End = span.Period()
	return shown
}

// advice is the part of an error that names a flag, which the page does not have.
var advice = regexp.MustCompile(`^this user refused: |: --[a-z-]+( \d+)? would accept that|: a task that is meant to revise.*|: leave its --invite out.*|: its operator can pass --admit-from| \(see --[a-z-]+\)| 12D3KooW\w+`)

// explain words an error for someone who has no command line.
func explain(err error) string {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, wire.ErrGaveUp):
		who := "the servers"
		if errors.Is(err, bootstrap.ErrNotForwarded) {
			who = "one of the servers, though your own connection works"
		}
		return "The page could not reach " + who + "."
	case strings.Contains(err.Error(), wire.ErrSpent.Error()):
		return "This link has already been used, in another browser or on another device. Open it there, or ask the organiser for a new one."
	}
	text := advice.ReplaceAllString(err.Error(), "")
	return strings.ToUpper(text[:1]) + text[1:] + "."
}
