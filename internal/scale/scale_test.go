package scale

import (
	"math"
	"testing"
)

func isNear(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestAMarginCarriesNumbersFromOutsideTheRange(t *testing.T) {
	for _, c := range []struct {
		Range
		least, most float64
	}{
		{Range{Low: 10, High: 110}, 10, 110},
		{Range{Low: 10, High: 110, Margin: 0.5}, -40, 160},
		{Range{Low: 1, High: 100, Logarithmic: true}, 1, 100},
		{Range{Low: 1, High: 100, Logarithmic: true, Margin: 0.5}, 0.1, 1000},
	} {
		if !isNear(c.ToUnit(c.Low), -c.Reach()) || !isNear(c.ToUnit(c.High), c.Reach()) {
			t.Errorf("%+v goes from %g to %g, and its reach is %g", c, c.ToUnit(c.Low), c.ToUnit(c.High), c.Reach())
		}
		for _, value := range []float64{-1e6, -39, 0, 0.2, 1, 42, 159, 999, 1e6} {
			unit := c.ToUnit(value)
			got, _ := c.FromUnit(unit, 0)
			if want := min(max(value, c.least), c.most); math.Abs(unit) > 0.5 || !isNear(got, want) {
				t.Errorf("%+v: %g becomes %g, and then %g, want %g", c, value, unit, got, want)
			}
		}
	}
}

func TestADeviationComesBackAsItWent(t *testing.T) {
	const value, deviation = 42, 1e-4
	for _, r := range []Range{{High: 100}, {High: 100, Margin: 1}, {High: 100, Logarithmic: true, Margin: 0.5}} {
		scaled := (r.ToUnit(value+deviation) - r.ToUnit(value-deviation)) / 2
		if _, got := r.FromUnit(r.ToUnit(value), scaled); !isNear(got, deviation) {
			t.Errorf("%+v: got %g", r, got)
		}
	}
}
