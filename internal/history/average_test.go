package history

import (
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

var withheld = task.Truth{Status: task.StatusWithheld}

// square is one place, with a number and a label every hour.
func square() *task.Task {
	t := task.Default()
	t.Name, t.Objects, t.Every.Duration, t.Time = "square", []string{"square"}, time.Hour, &task.Time{Timezone: "+02:00"}
	t.Quantities = []task.Quantity{
		{Name: "noise", Measure: task.Measure{Range: []float64{0, 1e6}}},
		{Name: "traffic", Measure: task.Measure{Labels: []string{"clear", "busy"}}},
	}
	return &t
}

func save(t *testing.T, f Folder, terms *task.Task, start string, truths ...task.Truth) {
	t.Helper()
	at, err := task.Moment(start).In(terms.Zone())
	if err == nil {
		err = f.Save(&task.Result{Task: terms.Window(at), Truths: truths, Converged: true}, "")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func average(t *testing.T, f Folder, by string) (string, error) {
	starts, _ := f.Starts()
	sheet, err := Average(f, starts, by, func(err error) { t.Error(err) })
	if err != nil {
		return "", err
	}
	return string(sheet.Bytes(results.CSV)), nil
}

func TestAverages(t *testing.T) {
	f := Folder(t.TempDir())
	save(t, f, square(), "2026-03-14 00:00", task.Truth{Value: 10, Uncertainty: 1, Observers: 3}, task.Truth{Value: 0, Uncertainty: 0.4, Observers: 3})
	save(t, f, square(), "2026-03-14 08:00", task.Truth{Value: 20, Uncertainty: 3, Observers: 6}, task.Truth{Value: 1, Uncertainty: 0.1, Observers: 4})
	save(t, f, square(), "2026-03-15 00:00", withheld, withheld)
	save(t, f, square(), "2026-03-15 08:00", task.Truth{Value: 30, Uncertainty: 2, Observers: 5, Status: task.StatusDisputed}, withheld)
	const span = "2026-03-14T00:00:00+02:00/2026-03-15T09:00:00+02:00"
	for by, want := range map[string]string{
		// Days are the task's own, and one value cannot show how far the missing ones lie from it.
		ByDay: `square,15,2,6,ok,noise,2026-03-14,2,
square,busy,0.55,4,ok,traffic,2026-03-14,2,
square,30,,5,disputed,noise,2026-03-15,1,
square,,,0,withheld,traffic,2026-03-15,0,
`,
		ByHour: `square,10,,3,ok,noise,00:00,1,
square,clear,0.4,3,ok,traffic,00:00,1,
square,25,2.5,6,disputed,noise,08:00,2,
square,busy,0.1,4,ok,traffic,08:00,1,
`,
		// Three of four buckets: the root of 2² + 100/3 × 1/4.
		Whole: "square,20,3.51,6,disputed,noise," + span + ",3,\nsquare,busy,0.55,4,ok,traffic," + span + ",2,\n",
	} {
		if got, err := average(t, f, by); err != nil || got != "object,value,uncertainty,observers,status,quantity,time,averaged,spread\n"+want {
			t.Errorf("by %s: %v\n%s", by, err, got)
		}
	}
}

func TestAveragesRefuseBucketsLongerThanTheirPeriod(t *testing.T) {
	f, edited := Folder(t.TempDir()), square()
	edited.Every.Duration = 6 * time.Hour
	save(t, f, edited, "2026-03-14 00:00", withheld, withheld)
	if _, err := average(t, f, ByHour); err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("six hours by the hour: %v", err)
	}
}

func TestDecibelsAreAveragedByEnergy(t *testing.T) {
	f, terms := Folder(t.TempDir()), square()
	terms.Quantities[0].Unit = "dB"
	save(t, f, terms, "2026-03-14 00:00", task.Truth{Value: 50, Uncertainty: 1, Observers: 3}, withheld)
	save(t, f, terms, "2026-03-14 01:00", task.Truth{Value: 70, Uncertainty: 1, Observers: 3}, withheld)
	if got, err := average(t, f, ByDay); err != nil || !strings.Contains(got, "square,67.03,1,3,ok") {
		t.Errorf("%v\n%s", err, got)
	}
}
