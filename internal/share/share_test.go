package share

import (
	"fmt"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func play(t testing.TB, program func(*Party)) {
	t.Helper()
	if err := Locally(func(role Role, links [Parties]io.ReadWriter) error {
		_, err := Run(role, links, rand.NewChaCha8([32]byte{byte(role)}), program)
		return err
	}); err != nil {
		t.Fatal(err)
	}
}

// secret is the first party's input.
func (p *Party) secret(values []float64, frac int, bound float64) Fixed {
	return p.reshare(Terms{frac: frac, exact: true, words: func(int, int) []word {
		if p.role == First {
			return wordsOf(values, frac)
		}
		return make([]word, len(values))
	}}, bound, frac)
}

func (x word) big() *big.Int {
	high := new(big.Int).Lsh(big.NewInt(int64(x.hi)), 64)
	return high.Add(high, new(big.Int).SetUint64(x.lo))
}

// compute returns the values of a program's result. It fails if the two holders of a component differ.
func compute(t *testing.T, program func(*Party) Fixed) []float64 {
	t.Helper()
	var held [Parties]Fixed
	play(t, func(p *Party) { held[p.role] = program(p) })
	first, second, dealer := held[First], held[Second], held[Dealer]
	if !slices.Equal(first.a, second.a) || !slices.Equal(first.b, dealer.a) || !slices.Equal(second.b, dealer.b) {
		t.Fatal("the components are not replicated")
	}
	values := make([]float64, first.Len())
	for i := range values {
		whole, _ := first.a[i].add(first.b[i]).add(second.b[i]).big().Float64()
		values[i] = math.Ldexp(whole, -first.frac)
	}
	return values
}

// sample has a format's edges, and numbers of every size within it, of at most 50 significant bits.
func sample(seed uint64, frac int, least, most float64, signed bool) []float64 {
	random, values := rand.New(rand.NewPCG(seed, 1)), []float64{least, most}
	for power := math.Ldexp(1, magnitude(least)); power < most; power *= 2 {
		values = append(values, power, power*(1-0x1p-50), power*(1+0x1p-50))
	}
	for len(values) < 700 {
		values = append(values, least*math.Pow(most/least, random.Float64()))
	}
	for i, v := range values {
		if values[i] = math.Ldexp(math.Round(math.Ldexp(v, frac)), -frac); signed {
			values = append(values, -values[i])
		}
	}
	if signed {
		values = append(values, 0)
		random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	}
	return values
}

var formats = []struct {
	frac  int
	bound float64
}{{0, 1}, {0, 1000}, {20, 1}, {32, 0.5}, {64, 1}, {64, 1e5}, {10, 1e21}}

func expect(t *testing.T, name string, got []float64, want func(i int) (value, tolerance float64)) {
	t.Helper()
	for i := range got {
		if value, tolerance := want(i); !(math.Abs(got[i]-value) <= tolerance+0x1p-51*math.Abs(value)) {
			t.Fatalf("%s: entry %d is %g, want %g ± %g", name, i, got[i], value, tolerance)
		}
	}
}

func TestWideProductsAgreeWithBigIntegers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		x, y := word{random.Uint64(), random.Uint64()}.right(1+random.UintN(127)), word{random.Uint64(), random.Uint64()}.right(1+random.UintN(127))
		n := 1 + random.UintN(200)
		want := new(big.Int).Mul(x.big(), y.big())
		want.Rsh(want.Add(want, new(big.Int).Lsh(big.NewInt(1), n-1)), n)
		if off := want.Sub(want, product(x, y).drop(n).big()); off.Sign() != 0 && off.TrailingZeroBits() < 128 {
			t.Fatalf("%v × %v ÷ 2^%d is off by %v", x, y, n, off)
		}
	}
}

func TestArithmeticIsRightToTheLastPlaces(t *testing.T) {
	for _, f := range formats {
		for _, g := range formats {
			xs, ys := sample(1, f.frac, math.Ldexp(1, -f.frac), f.bound, true), sample(2, g.frac, math.Ldexp(1, -g.frac), g.bound, true)
			xs[0], ys[0], xs[1], ys[1] = f.bound, g.bound, f.bound, -g.bound
			check := func(name string, bound float64, op func(p *Party, x, y Fixed) Fixed, want func(x, y float64) float64) {
				got := compute(t, func(p *Party) Fixed { return op(p, p.secret(xs, f.frac, f.bound), p.secret(ys, g.frac, g.bound)) })
				expect(t, name, got, func(i int) (float64, float64) { return want(xs[i], ys[i]), math.Ldexp(4, -fit(finest, bound, 0)) })
			}
			most := max(f.bound, g.bound)
			check("multiply", f.bound*g.bound, func(p *Party, x, y Fixed) Fixed { return p.Reshare(p.Multiply(x, y), f.bound*g.bound) }, func(x, y float64) float64 { return x * y })
			check("subtract", most, func(_ *Party, x, y Fixed) Fixed { return x.Sub(y) }, func(x, y float64) float64 { return x - y })
			check("scale", 3*most, func(_ *Party, x, _ Fixed) Fixed { return x.Times(-2.75) }, func(x, _ float64) float64 { return -2.75 * x })
			check("max", 2*most, func(p *Party, x, y Fixed) Fixed { return p.Reshare(p.Clamp(x, &y, nil), most) }, math.Max)
			check("min", 2*most, func(p *Party, x, y Fixed) Fixed { return p.Reshare(p.Clamp(x, nil, &y), most) }, math.Min)
		}
	}
}

func TestSignsAndRoundingAreExact(t *testing.T) {
	for _, f := range formats {
		xs := sample(1, f.frac, math.Ldexp(1, -f.frac), f.bound, true)
		signs := compute(t, func(p *Party) Fixed { return p.Negative(p.secret(xs, f.frac, f.bound)) })
		expect(t, "negative", signs, func(i int) (float64, float64) { return map[bool]float64{true: 1}[xs[i] < 0], 0 })
		wholes := compute(t, func(p *Party) Fixed { return p.Nearest(p.secret(xs, f.frac, f.bound)) })
		expect(t, "nearest", wholes, func(i int) (float64, float64) {
			below := math.Floor(xs[i])
			return below + map[bool]float64{true: 1}[xs[i] >= below+0.5], 0
		})
	}
}

func TestFunctionsKeepTheirRelativePrecision(t *testing.T) {
	for precision, tolerance := range map[Precision]float64{Rough: 0x1p-10, Fine: 0x1p-16} {
		for _, f := range formats {
			for _, least := range []float64{max(math.Ldexp(1, -f.frac), 0x1p-54*f.bound), math.Ceil(f.bound/4) / math.Ceil(1/f.bound)} {
				xs := sample(1, f.frac, least, f.bound, false)
				check := func(name string, op func(*Party, Fixed, float64, Precision) Fixed, want func(float64) float64, absolute bool) {
					got := compute(t, func(p *Party) Fixed { return op(p, p.secret(xs, f.frac, f.bound), least, precision) })
					expect(t, name, got, func(i int) (float64, float64) {
						if absolute {
							return want(xs[i]), tolerance
						}
						return want(xs[i]), tolerance*want(xs[i]) + 0x1p-62
					})
				}
				check("inverse", (*Party).Inverse, func(x float64) float64 { return 1 / x }, false)
				check("root", (*Party).Sqrt, math.Sqrt, false)
				check("log", (*Party).Log, math.Log, true)
			}
		}
		for _, span := range [][2]float64{{-16, 0}, {-38, 0}, {0, 14}, {-0.1, 0.1}, {-30, 10}} {
			xs := sample(1, 20, 0x1p-20, span[1]-span[0], false)
			for i := range xs {
				xs[i] = math.Round((xs[i]+span[0])*0x1p20) / 0x1p20
			}
			got := compute(t, func(p *Party) Fixed { return p.Exp(p.secret(xs, 20, 40), span[0], span[1], precision) })
			expect(t, "exp", got, func(i int) (float64, float64) { return math.Exp(xs[i]), tolerance*math.Exp(xs[i]) + 0x1p-61 })
		}
	}
	roots := compute(t, func(p *Party) Fixed { return p.Sqrt(p.secret([]float64{0, 1, 4}, 0, 4), 0, Fine) })
	expect(t, "root from zero", roots, func(i int) (float64, float64) { return float64(i), 1e-4 })
}

func TestLongVectorsGoInBlocks(t *testing.T) {
	xs := make([]float64, 2*blockSize+77)
	for i := range xs {
		xs[i] = float64(i + 1)
	}
	got := compute(t, func(p *Party) Fixed { return p.Inverse(p.secret(xs, 0, 1e5), 1, Rough) })
	expect(t, "inverse", got, func(i int) (float64, float64) { return 1 / xs[i], 0x1p-10 / xs[i] })
}

// recordsOf is the first party's input, in records of 4 bytes.
func (p *Party) recordsOf(values []int) Records {
	terms := make([]byte, 4*len(values))
	for i := 0; i < len(values) && p.role == First; i++ {
		copy(terms[4*i:], []byte{byte(values[i]), byte(values[i] >> 8), byte(values[i] >> 16), byte(values[i] >> 24)})
	}
	return NewRecords(terms, 4)
}

func TestFieldsBecomeNumbers(t *testing.T) {
	values := []int{0, 1, 5, 1<<31 - 1, 123456789, 1 << 30}
	got := compute(t, func(p *Party) Fixed { return p.Number(p.Bits(p.recordsOf(values), 1, 30)...) })
	expect(t, "number", got, func(i int) (float64, float64) { return float64(values[i] >> 1), 0 })
	got = compute(t, func(p *Party) Fixed { return p.Number(p.Equals(p.Bits(p.recordsOf(values), 0, 3), 5)) })
	expect(t, "equals", got, func(i int) (float64, float64) { return map[int]float64{5: 1}[values[i]&7], 0 })
}

func TestGroupingsSumAndSpread(t *testing.T) {
	for seed, size := range [][3]int{{1, 1, 1}, {3, 5, 1}, {4, 16, 7}, {10, 30, 8}, {2, 3, 300}, {40, 20, 33}} {
		stretches, length, groups := size[0], size[1], size[2]
		random, rows := rand.New(rand.NewPCG(uint64(seed), 1)), stretches*length
		keys, values, picked := make([]int, rows), make([]float64, 2*rows), make([]float64, groups)
		var selected []int
		for j := range picked {
			if random.IntN(3) > 0 {
				picked[j], selected = 1, append(selected, j)
			}
		}
		n := min(groups, len(selected)+1)
		sums, repeats, stays, narrowSums := make([]float64, 2*groups), make([]float64, rows), make([]float64, rows), make([]float64, 2*n)
		for i := range keys {
			keys[i], values[2*i], values[2*i+1] = random.IntN(1<<KeyBits(groups)), float64(random.IntN(100)), -1
			if slices.Contains(keys[i/length*length:i], keys[i]) {
				repeats[i] = 1
			}
			for column := 0; column < 2 && keys[i] < groups; column++ {
				sums[2*keys[i]+column] += values[2*i+column]
				if at := slices.Index(selected, keys[i]); at >= 0 && repeats[i] == 0 {
					stays[i] = 1
					narrowSums[2*at+column] += values[2*i+column]
				}
			}
		}
		check := func(name string, want []float64, op func(p *Party, g, narrow *Grouping, repeats Fixed) Terms) {
			got := compute(t, func(p *Party) Fixed {
				g, repeats := p.Group(p.recordsOf(keys), groups, Even(stretches, length))
				picked := p.secret(picked, 0, 1)
				return p.Reshare(op(p, g, g.Narrow(p.secret(stays, 0, 1), picked, p.Select(picked, n)), repeats), 1e6)
			})
			if !slices.Equal(got, want) {
				t.Fatalf("%v: %s: got %v, want %v", size, name, got, want)
			}
		}
		check("repeats", repeats, func(p *Party, _, _ *Grouping, repeats Fixed) Terms { return p.Terms(repeats) })
		check("sum", sums, func(p *Party, g, _ *Grouping, _ Fixed) Terms { return g.Sum(p.Terms(p.secret(values, 0, 100)), 2, 1e5) })
		check("narrow sum", narrowSums, func(p *Party, _, g *Grouping, _ Fixed) Terms { return g.Sum(p.Terms(p.secret(values, 0, 100)), 2, 1e5) })
		spread := make([]float64, rows)
		for i := range spread {
			spread[i] = stays[i] * float64(1+slices.Index(selected, keys[i]))
		}
		check("spread", spread, func(p *Party, _, g *Grouping, _ Fixed) Terms { return g.Spread(p.Terms(p.positions(n, 1)), 1) })
	}
}

func TestSumsAtTheirBoundsDoNotWrap(t *testing.T) {
	for _, f := range formats {
		values := sample(1, f.frac, math.Ldexp(1, -f.frac), f.bound, true)
		keys := rand.New(rand.NewPCG(1, 1)).Perm(len(values))
		got := compute(t, func(p *Party) Fixed {
			g, _ := p.Group(p.recordsOf(keys), len(keys), []int{len(keys)})
			return p.Reshare(g.Sum(p.Terms(p.secret(values, f.frac, f.bound)), 1, f.bound), f.bound)
		})
		expect(t, "sum", got, func(group int) (float64, float64) { return values[slices.Index(keys, group)], 0 })
	}
}

// known applies what a party knows of a shuffle to the numbers from zero.
func (s shuffle) known(n int) []word {
	numbers := make([]word, n)
	for i := range numbers {
		numbers[i].lo = uint64(i)
	}
	return s[Second].gather(s[First].gather(numbers))
}

// expectUniform is a chi-squared test, at about one chance in a million.
func expectUniform(t *testing.T, name string, counts map[string]int, outcomes, draws int) {
	t.Helper()
	expected, statistic := float64(draws)/float64(outcomes), 0.0
	for _, count := range counts {
		statistic += (float64(count) - expected) * (float64(count) - expected) / expected
	}
	if len(counts) != outcomes || statistic > float64(outcomes)+8*math.Sqrt(2*float64(outcomes)) {
		t.Errorf("%s is not uniform: %v", name, counts)
	}
}

// Each party undoes the parts of a shuffle that it knows. What is left must not depend on the secret order, which is fixed here.
func TestAnOpenedOrderIsUniformToEachParty(t *testing.T) {
	const draws = 4000
	var remembered, shuffled [Parties]map[string]int
	for role := range Parties {
		remembered[role], shuffled[role] = map[string]int{}, map[string]int{}
	}
	play(t, func(p *Party) {
		for range draws {
			by := p.Sort(p.recordsOf([]int{2, 0, 1}), 2)
			remembered[p.role][fmt.Sprint(by.opened, by.known(3))]++
			by = p.newOrder(3)
			r := p.recordsOf([]int{0, 1, 2})
			r.words = p.permute(by, r.words, r.group(), false)
			shuffled[p.role][fmt.Sprint(p.RevealBytes(r), by.opened, by.known(3))]++
		}
	})
	for role := range Parties {
		// Six orders, times those of the parts that the party knows.
		expectUniform(t, "a shuffle", shuffled[role], map[Role]int{First: 216, Second: 216, Dealer: 36}[role], draws)
	}
	expectUniform(t, "a sort, to the first", remembered[First], 36, draws)
	expectUniform(t, "a sort, to the second", remembered[Second], 36, draws)
}

// A sort's steps each open an order too.
func TestEveryStepOfASortOpensAUniformOrder(t *testing.T) {
	const draws = 600
	steps := [3]map[string]int{{}, {}, {}}
	play(t, func(p *Party) {
		opened := 0
		p.Opened = func(values []uint64) {
			if p.role == First {
				steps[opened%3][fmt.Sprint(values)]++
				opened++
			}
		}
		for range draws {
			p.Sort(p.recordsOf([]int{2, 0, 1}), 2)
		}
	})
	for _, counts := range steps {
		expectUniform(t, "a step", counts, 6, draws)
	}
}

// With the same secret in every entry, what a party holds must still differ in each, and so must its sum.
func TestWhatAPartyHoldsIsRandom(t *testing.T) {
	const n = 4096
	balanced := func(name string, ones int) {
		if math.Abs(float64(ones)-n/2) > 3*math.Sqrt(n) {
			t.Errorf("%s has %d ones in %d", name, ones, n)
		}
	}
	play(t, func(p *Party) {
		zero := p.Public([]float64{0}, n)
		numbers, bit := p.Reshare(p.Multiply(zero, zero), 1000), p.Bits(p.recordsOf(make([]int, n)), 0, 1)[0]
		handed, folded := make([]word, n), make([]word, n)
		p.hand(handed, group{size: 1}, Second)
		p.fold(folded, group{size: 1})
		output := p.Output(p.Terms(zero))
		var counts [6]int
		for i := range n {
			sum := numbers.a[i].add(numbers.b[i])
			for k, v := range [...]uint64{sum.lo, sum.lo >> (10 + secrecy - 1), (bit.a[i/64] ^ bit.b[i/64]) >> (i % 64), uint64(output[OutputBytes*i]), handed[i].lo, folded[i].lo} {
				counts[k] += int(v & 1)
			}
		}
		for k, name := range []string{"a number's lowest bit", "a number's highest bit", "a bit", "an output", "a handed term", "a folded term"} {
			if k < 4 || k == 4 && p.role != First || k == 5 && p.role != Dealer {
				balanced(fmt.Sprint(name, " at party ", p.role), counts[k])
			}
		}
	})
}
