package share_test

import (
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/share/sharetest"
)

func TestWavesGiveTheSumsOfTheWholePattern(t *testing.T) {
	if testing.Short() {
		t.Skip("a wave is long")
	}
	// The second stretch is longer than a wave, and two are empty.
	const rows, width = 200_000, 2
	over := share.Ending([]int{10, 140_000, 140_000, 150_001, rows, rows})
	for name, c := range map[string]struct {
		pattern share.Pattern
		x, y    int
	}{
		"Entrywise":    {share.Entrywise(rows * width), rows * width, rows * width},
		"Summed":       {share.Summed(over, width), rows * width, rows * width},
		"FromMatrices": {share.FromMatrices(over, 3, 1), rows * 3, over.Count() * 3},
	} {
		var waves [share.Servers]int
		gaps, _ := sharetest.Honestly(t, func(p *share.Party) share.Numbers {
			x := p.Public(c.x, func(i int) float64 { return float64(i % 1009) })
			y := p.Public(c.y, func(i int) float64 { return float64(i%997 + 1) })
			sums := p.InWaves(c.pattern, func(wave share.Pattern, ofX, ofY [2]int) share.Numbers {
				waves[p.Server()]++
				return share.Multiply(wave, share.Factors{X: x.Slice(ofX[0], ofX[1]), Y: y.Slice(ofY[0], ofY[1])})
			})
			return sums.Sub(share.Multiply(c.pattern, share.Factors{X: x, Y: y}))
		})
		if waves[0] != 2 || len(gaps) == 0 || slices.Min(gaps) != 0 || slices.Max(gaps) != 0 {
			t.Errorf("%s differs, in %d waves", name, waves[0])
		}
	}
}

func TestLongTurnsWaitForRoomInTheOrderThatTheyCame(t *testing.T) {
	sizes := []int{share.MostInTurns / 2, share.MostInTurns / 2, 2 * share.MostInTurns, 1, 1}
	var entered [share.Servers][]int
	sharetest.Honestly(t, func(p *share.Party) share.Numbers {
		zero, start := p.Zeros(1), p.Trips()
		p.Each(len(sizes), func(i int) {
			leave := p.EnterTurns(sizes[i])
			entered[p.Server()] = append(entered[p.Server()], i, p.Trips()-start)
			zero.Mul(zero)
			leave()
		})
		return zero
	})
	if want := []int{0, 0, 1, 0, 2, 1, 3, 2, 4, 2}; !slices.Equal(entered[0], want) {
		t.Errorf("the tasks and their trips are %v, and want %v", entered[0], want)
	}
}

func TestALongTurnIsProvedInStretches(t *testing.T) {
	const n = 140_001 // so that its halves are long too, and uneven
	got, _ := sharetest.Honestly(t, func(p *share.Party) share.Numbers {
		backwards := p.Public(n, func(i int) float64 { return float64(n - 1 - i) })
		return share.Placed(backwards, backwards)
	})
	if len(got) != n {
		t.Fatalf("%d rows come back", len(got))
	}
	for i, value := range got {
		if value != float64(i) {
			t.Fatalf("row %d has %g", i, value)
		}
	}
}
