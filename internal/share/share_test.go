package share_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/share/sharetest"
)

var secret = sharetest.Secret

func tabulate(n int, entry func(i int) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = entry(i)
	}
	return values
}

// drawn has whole numbers from least to under most.
func drawn(seed uint64, n int, least, most int64) []float64 {
	random := rand.New(rand.NewPCG(seed, 1))
	return tabulate(n, func(int) float64 { return float64(least + random.Int64N(most-least)) })
}

func expect(t *testing.T, want []float64, program func(*share.Party) share.Numbers) {
	t.Helper()
	got, _ := sharetest.Honestly(t, program)
	for i := range max(len(got), len(want)) {
		if len(got) != len(want) || got[i] != want[i] {
			t.Fatalf("entry %d differs: got %v, and want %v", i, got[:min(len(got), i+3)][max(i-3, 0):], want[:min(len(want), i+3)][max(i-3, 0):])
		}
	}
}

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// The longer vectors take several blocks.
var lengths = []int{1, 63, 65, 20_000}

func TestProducts(t *testing.T) {
	for _, n := range lengths {
		x, y := drawn(1, n, -1e6, 1e6), drawn(2, n, -1e6, 1e6)
		expect(t, tabulate(n, func(i int) float64 { return x[i]*y[i] + y[i]*y[i] }), func(p *share.Party) share.Numbers {
			x, y := secret(p, x...), secret(p, y...)
			return share.Multiply(share.Entrywise(n), share.Factors{X: x, Y: y}, share.Factors{X: y, Y: y})
		})
	}
}

func TestPatternsOfProducts(t *testing.T) {
	const height, width = 2, 3
	ends := []int{1, 1, 5000, 5003, 9000}
	over, rows := share.Ending(ends), 9000
	tall, wide, matrices := drawn(1, rows*height, -99, 99), drawn(2, rows*width, -99, 99), drawn(3, len(ends)*height*width, -99, 99)
	squares, outer, applied := make([]float64, len(ends)*width), make([]float64, len(matrices)), make([]float64, len(wide))
	for row := range rows {
		stretch, _ := slices.BinarySearch(ends, row+1)
		for c := range width {
			squares[stretch*width+c] += wide[row*width+c] * wide[row*width+c]
			for k := range height {
				outer[(stretch*height+k)*width+c] += tall[row*height+k] * wide[row*width+c]
				applied[row*width+c] += tall[row*height+k] * matrices[(stretch*height+k)*width+c]
			}
		}
	}
	expect(t, slices.Concat(squares, outer, applied), func(p *share.Party) share.Numbers {
		tall, wide, matrices := secret(p, tall...), secret(p, wide...), secret(p, matrices...)
		return share.Concat(
			share.Multiply(share.Summed(over, width), share.Factors{X: wide, Y: wide}),
			share.Multiply(share.ToMatrices(over, height, width), share.Factors{X: tall, Y: wide}),
			share.Multiply(share.FromMatrices(over, height, width), share.Factors{X: tall, Y: matrices}),
		)
	})
}

func TestRoundingErrsByAtMostOneAndAHalfAndNotToOneSide(t *testing.T) {
	x := drawn(1, 10_000, -1<<30, 1<<30)
	for _, drop := range []int{20, 64, 66} {
		got, _ := sharetest.Honestly(t, func(p *share.Party) share.Numbers { return secret(p, x...).Times(0x1p38).Round(drop, 68) })
		var bias float64
		for i, v := range got {
			off := v - math.Ldexp(x[i], 38-drop)
			if bias += off / float64(len(x)); math.Abs(off) > 1.5 {
				t.Fatalf("%g over 2^%d is %g", x[i], drop-38, v)
			}
		}
		if math.Abs(bias) > 0.02 {
			t.Errorf("dropping %d bits has a bias of %g", drop, bias)
		}
	}
}

func TestSigns(t *testing.T) {
	for bits := 1; bits <= 70; bits++ {
		edge := math.Nextafter(math.Ldexp(1, bits), 0)
		x := []float64{0, 1, -1, math.Floor(edge), -math.Floor(edge)}
		for _, v := range drawn(uint64(bits), 70, -1<<20+1, 1<<20) {
			x = append(x, math.Trunc(math.Ldexp(v, bits-20)))
		}
		expect(t, tabulate(len(x), func(i int) float64 { return bit(x[i] < 0) }), func(p *share.Party) share.Numbers {
			return secret(p, x...).Negative(bits).Number()
		})
	}
}

func TestLeadingZerosScaleANumberToWithinAFactorOfFour(t *testing.T) {
	for _, c := range [][2]int{{0, 1}, {0, 2}, {0, 16}, {3, 18}, {5, 37}, {0, 66}} {
		lowest, bits := c[0], c[1]
		var x []float64
		for place := lowest; place < bits; place++ {
			x = append(x, math.Ldexp(1, place), math.Floor(math.Ldexp(1.4, place)), math.Floor(math.Nextafter(math.Ldexp(2, place), 0)))
		}
		powers, _ := sharetest.Honestly(t, func(p *share.Party) share.Numbers {
			return share.Number(secret(p, x...).LeadingZeros(lowest, bits)).PowerOfTwo()
		})
		for i, power := range powers {
			if mantissa := math.Ldexp(x[i]*power, 1-bits); mantissa < 1 || mantissa >= 4 || power > math.Ldexp(1, bits-lowest) {
				t.Errorf("of %d bits, %g is scaled by %g", bits, x[i], power)
			}
		}
	}
}

// uploaded has one record of so many bytes for each value. Every byte is that value.
func uploaded(p *share.Party, size int, values []float64) share.Records {
	return p.Input(len(values), size, func(component, record int, into []byte) {
		for i := range into {
			masks := [...]byte{byte(7*record + i), byte(13*record + 5*i), 0}
			masks[2] = masks[0] ^ masks[1] ^ byte(values[record])
			into[i] = masks[component]
		}
	})
}

func TestUploadedBitsBecomeNumbers(t *testing.T) {
	for _, n := range lengths {
		x := drawn(1, n, 0, 32)
		for _, limit := range []int{0, 1, 13, 31, 32} {
			below, equal := tabulate(n, func(i int) float64 { return bit(x[i] < float64(limit)) }), tabulate(n, func(i int) float64 { return bit(x[i] == 13) })
			expect(t, slices.Concat(x, below, equal), func(p *share.Party) share.Numbers {
				places := uploaded(p, 2, x).Places(n, 5, func(row int) int { return 2*row + 1 })
				return share.Concat(share.Number(places), share.Below(places, limit).Number(), share.Equals(places, 0, 13)[1].Number())
			})
		}
	}
}

func TestLongNumbersAreExact(t *testing.T) {
	for _, n := range lengths {
		x := drawn(2, n, 0, 256)
		x[0] = 255
		expect(t, tabulate(n, func(i int) float64 { return x[i] * 0x01010101 }), func(p *share.Party) share.Numbers {
			return share.LongNumber(uploaded(p, 4, x).Places(n, 32, func(row int) int { return 4 * row }))
		})
	}
}

func TestAShuffleKeepsEachRecordWhole(t *testing.T) {
	const n, size = 100, 37
	x := tabulate(n, func(i int) float64 { return float64(i) })
	got, _ := sharetest.Honestly(t, func(p *share.Party) share.Numbers {
		shuffled := uploaded(p, size, x).Shuffled()
		return share.Number(shuffled.Places(2*n, 8, func(row int) int { return row%n*size + row/n*(size-1) }))
	})
	if !slices.Equal(got[:n], got[n:]) || !slices.Equal(slices.Sorted(slices.Values(got[:n])), x) || slices.IsSorted(got[:n]) {
		t.Errorf("the first and the last bytes are %v", got)
	}
}

func TestGroups(t *testing.T) {
	for seed, c := range []struct{ rows, limit, users int }{{1, 1, 1}, {9, 2, 3}, {60, 7, 4}, {300, 100, 10}, {40, 1000, 5}} {
		keys, x := drawn(uint64(seed), c.rows, 0, 1<<share.KeyBits(c.limit)), drawn(9, c.rows, -50, 50)
		keys[0] = 0
		userOf := func(row int) int { return row / (c.rows / c.users) }
		seen := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(keys))), func(key float64) bool { return key >= float64(c.limit) })
		kept := slices.DeleteFunc(slices.Clone(seen), func(key float64) bool { return int(key)%2 == 1 })
		most := min(c.rows, c.limit)

		counted, stays, repeats, spread := make([]float64, c.rows), make([]float64, c.rows), make([]float64, c.rows), make([]float64, c.rows)
		sums, keptSums := make([]float64, most), make([]float64, len(kept))
		for row, key := range keys {
			isFirst := true
			for other := range keys {
				if keys[other] == key && userOf(other) == userOf(row) {
					isFirst, repeats[row] = isFirst && other >= row, repeats[row]+x[other]
				}
			}
			if group := slices.Index(seen, key); group >= 0 && isFirst {
				counted[row] = 1
				sums[group] += x[row]
			}
			if group := slices.Index(kept, key); group >= 0 && isFirst {
				stays[row], spread[row] = 1, key+1
				keptSums[group] += x[row]
			}
		}
		expect(t, slices.Concat(counted, sums, repeats, keptSums, kept, spread), func(p *share.Party) share.Numbers {
			keys, x := secret(p, keys...), secret(p, x...)
			sorted := share.Sort(keys, c.limit, share.Even(c.users, c.rows/c.users))
			counted, alike, only := sorted.Counted(), sorted.Repeats(), sorted.Only(secret(p, stays...), len(kept))
			firsts := only.Firsts(keys)
			return share.Concat(counted, sorted.Groups(most).Sum(x.Mul(counted), 1), alike.Spread(alike.Sum(x, 1), 1),
				only.Sum(x, 1), firsts, only.Spread(firsts.Plus(1), 1))
		})
	}
}

// The sizes fill an element, overflow into a second, and take one each. The first rows have the extremes.
func TestPackedSumsAreExact(t *testing.T) {
	const rows, width = 200, 2
	for _, sizes := range [][]int{{1}, {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, {28, 29}, {20, 31, 7, 52}, {62, 3}, {100}} {
		var terms [][]float64
		var want []float64
		for i, bits := range sizes {
			most := int64(1)<<min(bits, 52) - 1
			sums := append([]float64{float64(most), float64(-most), 0, -1}, drawn(uint64(i), rows*width-4, -most, most+1)...)
			others := drawn(99, len(sums), -1<<20, 1<<20)
			terms = append(terms, slices.Concat(tabulate(len(sums), func(k int) float64 { return sums[k] - others[k] }), others))
			want = append(want, sums...)
		}
		expect(t, want, func(p *share.Party) share.Numbers {
			summands := make([]share.Summand, len(sizes))
			for i, bits := range sizes {
				summands[i] = share.Summand{Rows: secret(p, terms[i]...), Width: width, Bits: bits}
			}
			sums := share.PackedSums(summands, func(column share.Numbers) share.Numbers {
				return column.Slice(0, rows).Add(column.Slice(rows, 2*rows))
			})
			return share.Concat(sums[0], sums[1:]...)
		})
	}
}

func TestTasksThatWaitForEachOtherEndTheAttempt(t *testing.T) {
	cost := share.DryRun(func(p *share.Party) share.Numbers {
		var first, second *share.Task
		first, second = p.Go(func() { p.Wait(second) }), p.Go(func() { p.Wait(first) })
		p.Wait(first)
		return p.Zeros(0)
	})
	if cost.Risk != 1 {
		t.Errorf("a dry run of them counts %+v", cost)
	}
}

func TestABugEndsTheAttemptAndNotTheProcess(t *testing.T) {
	for _, err := range sharetest.Locally(func(server int, links sharetest.Links) error {
		_, _, err := share.Run(sharetest.Config(server, links, 1), func(p *share.Party) share.Numbers {
			share.Fault()
			return p.Zeros(0)
		})
		return err
	}) {
		if err == nil || !strings.Contains(err.Error(), "has a bug: out of order") {
			t.Errorf("it ends with %v", err)
		}
	}
}

func TestAnAttemptThatStopsLeavesNoWorkBehind(t *testing.T) {
	var parties [share.Servers]*share.Party
	failures := sharetest.Locally(func(server int, links sharetest.Links) error {
		_, _, err := share.Run(sharetest.Config(server, links, 1), func(p *share.Party) share.Numbers {
			parties[server] = p
			if x := p.Zeros(10_000); x.Mul(x).Len() > 0 && p.IsVerifying() {
				p.Stop(errors.ErrUnsupported)
			}
			return p.Zeros(0)
		})
		return err
	})
	for server, p := range parties {
		if !errors.Is(failures[server], errors.ErrUnsupported) || p.IsVerifying() {
			t.Errorf("server %d ends with %v; still verifying: %t", server, failures[server], p.IsVerifying())
		}
	}
}

func TestADryRunCountsWhatARunDoes(t *testing.T) {
	program := func(p *share.Party) share.Numbers {
		x := secret(p, drawn(1, 200, 0, 64)...)
		groups := share.Sort(x, 50, share.Even(2, 100)).Groups(50)
		return groups.Sum(x.Mul(x).Round(3, 12).Negative(9).Number(), 1)
	}
	_, cost := sharetest.Honestly(t, program)
	// A run also tosses keys, and opens a result.
	if dry := share.DryRun(program); dry.Risk != cost.Risk || dry.Trips+5 != cost.Trips || dry.Bytes > cost.Bytes || dry.Bytes+200 < cost.Bytes {
		t.Errorf("a dry run counts %+v, and a run %+v", dry, cost)
	}
}
