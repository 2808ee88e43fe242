package history

import (
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

func seen(value float64) task.Truth { return task.Truth{Value: value, Uncertainty: 0.25, Observers: 3} }

func wantAverage(t *testing.T, f Folder, by, want string) {
	t.Helper()
	if got, err := average(t, f, by); err != nil || got != want {
		t.Errorf("%v\n%swant\n%s", err, got, want)
	}
}

func TestAveragesFollowObjectsQuantitiesAndLabelsThroughAnEdit(t *testing.T) {
	f, before, after := Folder(t.TempDir()), square(), square()
	before.Objects = []string{"lane", "square"}
	after.Objects, after.MinObservers = []string{"square", "bridge"}, 2
	after.Quantities = []task.Quantity{
		{Name: "traffic", Measure: task.Measure{Labels: []string{"jammed", "clear"}}},
		{Name: "noise", Measure: task.Measure{Range: []float64{0, 100}, Method: "crh"}},
	}
	// The square is busy, which the edit takes from the labels, and then clear.
	save(t, f, before, "2026-03-14 00:00", seen(1), seen(10), seen(0), task.Truth{Value: 1, Observers: 3})
	save(t, f, after, "2026-03-14 01:00", seen(1), seen(0), seen(20), seen(7))
	save(t, f, after, "2026-03-15 00:00", seen(1), withheld, seen(30), withheld)
	wantAverage(t, f, ByDay, `object,value,uncertainty,observers,status,quantity,time,averaged,spread
square,busy,0.5,3,ok,traffic,2026-03-14,2,
bridge,jammed,0.25,3,ok,traffic,2026-03-14,1,
square,15,0.25,3,ok,noise,2026-03-14,2,
bridge,7,,3,ok,noise,2026-03-14,1,
lane,1,,3,ok,noise,2026-03-14,1,
lane,clear,0.25,3,ok,traffic,2026-03-14,1,
square,clear,0.25,3,ok,traffic,2026-03-15,1,
bridge,,,0,withheld,traffic,2026-03-15,0,
square,30,0.25,3,ok,noise,2026-03-15,1,
bridge,,,0,withheld,noise,2026-03-15,0,
`)
}

func TestUnitsAreNeverMixed(t *testing.T) {
	f := Folder(t.TempDir())
	for i, unit := range []string{"°C", "°F", "°C"} {
		terms := square()
		terms.Quantities = []task.Quantity{{Name: "heat", Measure: task.Measure{Unit: unit, Range: []float64{0, 100}}}}
		save(t, f, terms, []string{"2026-03-14 00:00", "2026-03-14 01:00", "2026-03-14 02:00"}[i], seen([]float64{20, 68, 20}[i]))
	}
	wantAverage(t, f, ByDay, `object,value,uncertainty,observers,status,quantity,time,unit,averaged,spread
square,20,0.25,3,ok,heat,2026-03-14,°C,2,
square,68,,3,ok,heat,2026-03-14,°F,1,
`)
	starts, _ := f.Starts()
	export := string(Sheet(f, starts, false, nil).Bytes(results.CSV))
	if !strings.Contains(export, "T01:00:00+02:00,°F,\n") || strings.Count(export, ",°C,\n") != 2 {
		t.Errorf("the export is\n%s", export)
	}
}

func TestAveragesWeighBucketsByLengthInTheNewestZone(t *testing.T) {
	f, before, after := Folder(t.TempDir()), square(), square()
	before.Time.Timezone = "UTC"
	after.Time.Bucket.Duration = 30 * time.Minute
	save(t, f, before, "2026-03-13 23:00", seen(10), withheld)
	save(t, f, after, "2026-03-14 02:00", seen(40), seen(40), withheld, withheld)
	wantAverage(t, f, ByDay, `object,value,uncertainty,observers,status,quantity,time,averaged,spread
square,25,0.25,3,ok,noise,2026-03-14,3,
square,,,0,withheld,traffic,2026-03-14,0,
`)
}

func TestCellsAreFollowedThroughAnEditOfTheMap(t *testing.T) {
	before := squareCity(4)
	width, height := before.Layout().CellWidth, before.Layout().CellHeight
	for name, c := range map[string]struct {
		edit func(*task.Map)
		// want is the new number of the second cell in the second row, or -1.
		want int
	}{
		"wider":              {func(m *task.Map) { m.East += 2 * width }, 7},
		"taller":             {func(m *task.Map) { m.North += 0.01 }, 5},
		"a cell to the west": {func(m *task.Map) { m.West -= width }, 7},
		"a row to the south": {func(m *task.Map) { m.South -= height }, 9},
		"pooled":             {func(m *task.Map) { m.MaxCell = 400 }, 5},
		"shifted":            {func(m *task.Map) { m.West -= width / 10 }, -1},
		"cut short":          {func(m *task.Map) { m.East = m.West + 1.7*width }, -1},
		"left out":           {func(m *task.Map) { m.South += 2 * height }, -1},
		"coarser":            {func(m *task.Map) { m.Cell = 200 }, -1},
	} {
		after := squareCity(4)
		c.edit(after.Map)
		_, site, ok := EditionOf(&after).Match(EditionOf(&before), 0, 5)
		if ok != (c.want >= 0) || ok && site != c.want {
			t.Errorf("%s: got %d, %t, want %d", name, site, ok, c.want)
		}
	}
}

func TestPooledCellsAreAveragedApartFromSmallOnes(t *testing.T) {
	f, pooled := Folder(t.TempDir()), squareCity(1)
	pooled.Map.MaxCell = 200 // the area cuts both cells to the same edges
	saveHours(t, f, pooled, 0, 2, func(_ int, truths []task.Truth) { truths[0], truths[1] = seen(10), seen(50) })
	starts := saveHours(t, f, squareCity(1), 2, 3, func(_ int, truths []task.Truth) { truths[0] = seen(40) })
	sheet, err := Average(f, starts, Whole, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range sheet.Lines {
		got = append(got, line.Value+" at "+line.Size)
	}
	if all := strings.Join(got, ", "); all != "20 at 100, 50 at 200" {
		t.Errorf("the averages are %s", all)
	}
}
