package plan

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/soothsum/soothsum/task"
)

func TestShrinkageSteadiesAMapAndKeepsAHotSpot(t *testing.T) {
	series := task.Default()
	series.Name, series.Protocol, series.Range, series.Every.Duration = "air", task.MPC, []float64{0, 100}, time.Hour
	series.Map = &task.Map{South: 48.10, West: 11.50, North: 48.16, East: 11.58}
	series.Summary = &task.Summary{Every: "month", Cell: 250}
	p, err := New(series.SummaryFrom(time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)))
	if err != nil {
		t.Fatal(err)
	}
	const cells, scatter, hotSpot = 400, 0.01, 0.15
	// The best that any estimate can do is 0.45 and 0.98 of the error.
	for between, mostError := range map[float64]float64{scatter / 2: 0.6, 5 * scatter: 1} {
		random := rand.New(rand.NewPCG(1, 2))
		truths, found := make([]float64, cells), Findings{Uncertainty: slices.Repeat([]float64{scatter}, cells)}
		for j := range truths {
			truths[j] = between * random.NormFloat64()
		}
		truths[0] = hotSpot
		for j, truth := range truths {
			found.Object = append(found.Object, float64(j))
			found.Value = append(found.Value, truth+scatter*random.NormFloat64())
		}
		before := floats.Distance(found.Value, truths, 2)
		p.shrinkCells(0, &found)
		held := 0.0
		for j, truth := range truths {
			if math.Abs(found.Value[j]-truth) <= 1.96*found.Uncertainty[j] {
				held += 1.0 / cells
			}
		}
		if share := floats.Distance(found.Value, truths, 2) / before; share > mostError || held < 0.92 || math.Abs(found.Value[0]-hotSpot) > 3*scatter {
			t.Errorf("where cells vary by %v, %.2f of the error is left, intervals hold %.2f, and the hot spot has %v", between, share, held, found.Value[0])
		}
	}
}
