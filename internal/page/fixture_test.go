package page

import (
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/task"
)

// fakeCloud has a status, and a history whose windows are made as they are loaded.
type fakeCloud struct {
	sync.Mutex
	state                cloud.Status
	starts               []time.Time
	window               func(start time.Time) *history.Window
	unlisted, unreadable error
	options              Options
	loads                int
}

func (f *fakeCloud) status() cloud.Status {
	f.Lock()
	defer f.Unlock()
	return f.state
}

func (f *fakeCloud) Starts() ([]time.Time, error) {
	f.Lock()
	defer f.Unlock()
	return slices.Clone(f.starts), f.unlisted
}

func (f *fakeCloud) Load(start time.Time) (*history.Window, error) {
	f.Lock()
	defer f.Unlock()
	f.loads++
	return f.window(start), f.unreadable
}

func (f *fakeCloud) change(edit func()) {
	f.Lock()
	defer f.Unlock()
	edit()
}

var (
	firstStart = time.Date(2026, 3, 14, 0, 0, 0, 0, time.UTC)
	someRounds = []cloud.RoundStatus{
		{Round: 0, Phase: "opening", Asked: 40, Answered: 40}, {Round: 1, Phase: "spread", Asked: 40, Answered: 40},
		{Round: 2, Phase: "weights", Asked: 40, Answered: 39, Moved: 0.03}, {Round: 3, Phase: "weights", Asked: 39, Answered: 38, Moved: 0.004},
	}
)

func hour(n int) time.Time { return firstStart.Add(time.Duration(n) * time.Hour) }

func oneOff(result *task.Result) *fakeCloud {
	return &fakeCloud{
		state:  cloud.Status{Task: result.Task.Name, Stage: "over", Users: 38, Rounds: someRounds},
		starts: []time.Time{{}},
		window: func(time.Time) *history.Window { return &history.Window{Result: result} },
	}
}

// madeUp withholds every seventh object, and varies the others with a shift.
func madeUp(t *task.Task, shift int) *task.Result {
	if err := t.Check(); err != nil && !t.IsSummary { // which no task file may say
		panic(err)
	}
	result, layout := &task.Result{Task: t, Converged: true, Rounds: 4, Users: 40, Stayed: 38}, t.Layout()
	for _, b := range layout.Blocks {
		for n := range b.Sites * layout.Buckets {
			found := task.Truth{Value: 50 + 30*math.Sin(float64(n)/50) + float64(shift%10), Uncertainty: 0.5 + float64(n%5)/10, Observers: 3 + n%9}
			if b.Kind == task.Label {
				found.Value, found.Uncertainty = float64((n+shift)%len(b.Labels)), float64(n%5)/20
			}
			if n%7 == 6 {
				found = task.Truth{Status: task.StatusWithheld, Observers: 1}
			}
			result.Truths = append(result.Truths, found)
		}
	}
	return result
}

// withheldHour is the window of a town that had too few users.
const withheldHour = 2

// town is an hourly task: 10 by 8 cells, two buckets, a number and a label.
func town(windows int) *fakeCloud {
	t := task.Default()
	t.Name, t.Every.Duration = "Town air", time.Hour
	t.Map = &task.Map{South: 52.5, West: 13.4, North: 52.517, East: 13.436, Cell: 250}
	t.Time = &task.Time{Bucket: task.Duration{Duration: 30 * time.Minute}, Timezone: "+01:00"}
	t.Quantities = []task.Quantity{
		{Name: "PM2.5", Measure: task.Measure{Unit: "µg/m³", Range: []float64{0, 500}}},
		{Name: "traffic", Measure: task.Measure{Labels: []string{"clear", "busy", "jammed"}}},
	}
	return recurring(&t, windows)
}

func recurring(t *task.Task, windows int) *fakeCloud {
	f := &fakeCloud{state: cloud.Status{Task: t.Name, Stage: "waiting"}}
	for n := range windows {
		f.starts = append(f.starts, hour(n))
	}
	f.window = func(start time.Time) *history.Window {
		n := int(start.Sub(firstStart) / time.Hour)
		window := &history.Window{Start: start, End: hour(n + 1), Result: madeUp(t.Window(start), n)}
		if n == withheldHour {
			window.Withheld = "only 3 users took part"
			for j := range window.Result.Truths {
				window.Result.Truths[j] = task.Truth{Status: task.StatusWithheld}
			}
		}
		return window
	}
	return f
}

func streets(count int) *task.Task {
	t := task.Default()
	t.Name, t.Unit, t.Range = "Streets", "dB", []float64{0, 140}
	for j := range count {
		t.Objects = append(t.Objects, fmt.Sprintf("Street-%d", j+1))
	}
	return &t
}

// region has 400 by 250 cells.
func region() *task.Task {
	t := streets(0)
	t.Name, t.Map = "Region", &task.Map{South: 0, West: 0, North: 0.2245, East: 0.3593, Cell: 100}
	return t
}

const markup = `<img src=x onerror="document.title='ran'">`

// markedUp has markup wherever a task has a name.
func markedUp() *task.Task {
	t := task.Default()
	t.Name, t.Objects = `../"; `+markup, []string{markup, "</script><b>bold</b>", "=1+1", "__proto__"}
	t.Time = &task.Time{Start: "2026-03-14", End: "2026-03-17", Bucket: task.Duration{Duration: 24 * time.Hour}}
	t.Quantities = []task.Quantity{
		{Name: markup, Measure: task.Measure{Labels: []string{markup, "<b>cat</b>"}}},
		{Name: "size", Measure: task.Measure{Unit: markup, Range: []float64{0, 100}}},
	}
	return &t
}

func writeFile(t *testing.T, path string, content []byte) string {
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
