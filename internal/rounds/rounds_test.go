package rounds

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/task"
)

func TestDitherVariesAReadingsWeightAndNotItsValue(t *testing.T) {
	terms := task.Default()
	terms.Name, terms.Range = "test", []float64{0, 100}
	var readings []task.Reading
	for j := range 2000 {
		terms.Objects, readings = append(terms.Objects, fmt.Sprint(j)), append(readings, task.Reading{Object: j, Value: 75})
	}
	plan, err := NewPlan(&terms, 1)
	if err != nil {
		t.Fatal(err)
	}
	user := plan.NewUsers(User{Readings: readings})
	form := user.open(5)
	upload := form.layout.New()
	user.AddAnswers(upload)
	words := func(i int) []float64 { return form.sums[i].grid.Decode(upload[form.sums[i].offset:]) }
	counts, weights, weighted := words(0), words(1), words(2)
	for j := range readings {
		if counts[j] != 1 || math.Abs(weighted[j]/weights[j]-0.25) > 1e-5 {
			t.Fatalf("a reading is sent as %g, %g and %g", counts[j], weights[j], weighted[j])
		}
	}
	if least, most := slices.Min(weights), slices.Max(weights); least < 0.5 || least > 0.51 || most < 1.49 || most > 1.5 {
		t.Errorf("factors run from %g to %g", least, most)
	}
}

func TestAnnouncedVectorsTravelExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	kinds := []func() float64{
		func() float64 { return float64(random.IntN(2)) }, func() float64 { return -0.5 }, random.NormFloat64,
		func() float64 { return math.Round(1000*random.NormFloat64()) / 4096 }, func() float64 { return math.Ldexp(random.NormFloat64(), random.IntN(2000)-1000) },
	}
	for trial := range 500 {
		values := make([]float64, trial%70)
		for i := range values {
			values[i] = kinds[trial%len(kinds)]()
		}
		packed, rows := Pack(values), make([]int32, len(values))
		for i := range rows {
			rows[i] = int32(i)
		}
		if got := unpack(packed, rows, 1, math.Inf(-1), math.Inf(1)); !slices.Equal(got, values) || trial%len(kinds) == 0 && packed.Bits > 1 {
			t.Fatalf("%v became %v, in words of %d bits", values, got, packed.Bits)
		}
	}
}

func TestAnEntryOutOfBoundsIsReadAsTheNearest(t *testing.T) {
	packed := Pack([]float64{math.NaN(), 7, 0.25, 0.5, math.Inf(-1), math.Inf(1)})
	if got := unpack(packed, []int32{2, 0, 1}, 2, 0, 1); !slices.Equal(got, []float64{0, 1, 0, 1, 0.25, 0.5}) {
		t.Errorf("got %v", got)
	}
}

func TestLabelsMoveByTheShareThatChanged(t *testing.T) {
	last, now := []float64{0, 1, 2, 2}, []float64{0, 1, 2, 0}
	if labels, numbers := moved(last, now, true), moved(last, now, false); labels != 0.25 || numbers != 1 {
		t.Errorf("labels moved by %g, and numbers by %g", labels, numbers)
	}
}
