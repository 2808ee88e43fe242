package share_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/soothsum/soothsum/internal/field"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/share/sharetest"
)

var thorough = flag.Bool("thorough", false, "alter a bit in every 16 bytes of every message")

// tour uses every kind of step, with openings in between, and gives them to show.
func tour(p *share.Party, show func(share.Numbers)) share.Numbers {
	shuffled := share.Number(uploaded(p, 3, []float64{2, 1, 3, 1}).Shuffled().Places(4, 2, func(row int) int { return 3 * row }))
	var squares, total share.Numbers
	p.Together( // two steps on one trip, whose claims are joined
		func() {
			total = share.Multiply(share.Summed(share.Even(1, 4), 1), share.Factors{X: shuffled, Y: shuffled})
		},
		func() { squares = shuffled.Mul(shuffled.Times(1 << 20)) },
	)
	show(total)
	isSmall := squares.Round(10, 24).Plus(-2 << 10).Negative(14)
	small := share.Chosen(share.Choice{Bits: isSmall, Numbers: p.Zeros(4).Plus(1)})
	show(share.PackedSums([]share.Summand{{Rows: small, Width: 1, Bits: 3}, {Rows: shuffled, Width: 1, Bits: 3}},
		func(column share.Numbers) share.Numbers { return column.Sum(share.Even(1, 4), 1) })[0])
	return share.OnesFirst(small).First(2, shuffled.PowerOfTwo(), 1)
}

var (
	dueOpenings = []int64{15, 2}
	dueResult   = []int64{2, 2}
)

// A run is one of the tour, and all that a test sees of it.
type run struct {
	seed int
	// alter can change a message. deviate is called before each of a server's trips.
	alter   func(from, to, trip int, message []byte) []byte
	deviate func(server int, p *share.Party)

	failures [share.Servers]error
	results  [share.Servers]share.Result
	// sent has each server's messages, by their receiver. Trips count from 0.
	sent [share.Servers][share.Servers][][]byte
	// opened has the values that each server has seen, and openedOn the trip of each.
	opened   [share.Servers][]int64
	openedOn [share.Servers][]int
}

type tap struct {
	io.ReadWriter
	run      *run
	from, to int
	mu       *sync.Mutex
}

func (t tap) Write(message []byte) (int, error) {
	t.mu.Lock()
	sent, altered := &t.run.sent[t.from][t.to], bytes.Clone(message)
	if t.run.alter != nil {
		altered = t.run.alter(t.from, t.to, len(*sent), altered)
	}
	*sent = append(*sent, altered)
	t.mu.Unlock()
	_, err := t.ReadWriter.Write(altered)
	return len(message), err
}

func (r run) play() *run {
	var mu sync.Mutex
	live := &r
	failures := sharetest.Locally(func(server int, links sharetest.Links) (err error) {
		for peer, link := range links {
			links[peer] = tap{link, live, server, peer, &mu}
		}
		program := func(p *share.Party) share.Numbers {
			return tour(p, func(x share.Numbers) {
				value, _ := x.Open()[0].Centred().Int64()
				r.opened[server], r.openedOn[server] = append(r.opened[server], value), append(r.openedOn[server], p.Trips()-1)
			})
		}
		r.results[server], err = share.RunDeviating(sharetest.Config(server, links, r.seed), program, func(p *share.Party) {
			if r.deviate != nil {
				r.deviate(server, p)
			}
		})
		return err
	})
	mu.Lock() // a write may still be failing
	defer mu.Unlock()
	ended := r
	ended.failures = failures
	return &ended
}

func (r *run) lastTripOf(server int) int {
	return max(len(r.sent[server][(server+1)%3]), len(r.sent[server][(server+2)%3])) - 1
}

func honestRun(t *testing.T) *run {
	t.Helper()
	r := run{}.play()
	if err := errors.Join(r.failures[:]...); err != nil || !slices.Equal(r.opened[1], dueOpenings) || !slices.Equal(r.results[0].Opening.Numbers, dueResult) {
		t.Fatalf("an honest run opened %v and %v: %v", r.opened, r.results[0].Opening, err)
	}
	return r
}

func forEachCheat(t *testing.T, test func(t *testing.T, cheat int, honest [2]int)) {
	for cheat := range share.Servers {
		t.Run(fmt.Sprint("server ", cheat), func(t *testing.T) {
			t.Parallel()
			test(t, cheat, [2]int{(cheat + 1) % 3, (cheat + 2) % 3})
		})
	}
}

// checkStopped takes the trip of the deviation. Nobody, not even the cheat, may get a later opening.
func (r *run) checkStopped(trip int, honest [2]int) error {
	if !errors.Is(r.failures[honest[0]], share.ErrCheck) && !errors.Is(r.failures[honest[1]], share.ErrCheck) {
		return fmt.Errorf("no honest server's check failed: %v", r.failures)
	}
	for server, trips := range r.openedOn {
		if len(trips) > 0 && trips[len(trips)-1] > trip {
			return fmt.Errorf("server %d got an opening on trip %d", server, trips[len(trips)-1])
		}
	}
	for _, server := range honest {
		if !slices.Equal(r.opened[server], dueOpenings[:len(r.opened[server])]) {
			return fmt.Errorf("server %d took the wrong values %v", server, r.opened[server])
		}
		if opening := r.results[server].Opening; r.failures[server] == nil && opening != nil && !slices.Equal(opening.Numbers, dueResult) {
			return fmt.Errorf("the result is %v", opening.Numbers)
		}
	}
	return nil
}

// alterations has ways to spoil a message of a size.
func alterations(random *rand.Rand, size int) (all []func([]byte) []byte) {
	flip := func(at int) {
		bit := byte(1) << random.IntN(8)
		all = append(all, func(message []byte) []byte { message[at] ^= bit; return message })
	}
	flip(random.IntN(size))
	if testing.Short() {
		return all
	}
	flip(0) // its length
	flip(size - 1)
	step := 16
	if !*thorough { // the checks are at the start
		size = min(size, 8+64+16)
	}
	for at := 8; at < size; at += step {
		flip(at + random.IntN(step))
	}
	return all
}

// Each alteration is on one link, so the cheat also tells the other two different things.
func TestCheatByAlteringAnyMessage(t *testing.T) {
	messages := honestRun(t).sent
	forEachCheat(t, func(t *testing.T, cheat int, honest [2]int) {
		random, runs := rand.New(rand.NewPCG(1, uint64(cheat))), 0
		for _, victim := range honest {
			for trip, message := range messages[cheat][victim] {
				for _, change := range alterations(random, len(message)) {
					r := run{alter: func(from, to, at int, message []byte) []byte {
						if from == cheat && to == victim && at == trip {
							return change(message)
						}
						return message
					}}.play()
					if err := r.checkStopped(trip, honest); err != nil || r.failures[victim] == nil || r.lastTripOf(victim) > trip+1 {
						t.Fatalf("to server %d on trip %d: %v; its last trip is %d", victim, trip, err, r.lastTripOf(victim))
					}
					runs++
				}
			}
		}
		t.Log(runs, "altered runs")
	})
}

// Both honest servers must find a lie for themselves, on the very next trip: a check that is put off can show a secret.
func TestCheatByAWrongValueWithAProofToMatch(t *testing.T) {
	trips := honestRun(t).lastTripOf(0)
	lies := map[string]share.Lie{
		"a wrong pad": share.WrongPad, "one more": share.OneMore, "far off": share.FarOff,
		"errors that cancel": share.Cancelling, "errors that suit the weights": share.Foreseen,
	}
	forEachCheat(t, func(t *testing.T, cheat int, honest [2]int) {
		for name, lie := range lies {
			told := 0
			for trip := range trips {
				hasLied := false
				r := run{deviate: func(server int, p *share.Party) {
					if server == cheat && p.Trips() == trip && !p.IsChecking() {
						hasLied = lie(p)
					}
				}}.play()
				if !hasLied {
					continue
				}
				told++
				for _, server := range honest {
					if err := r.checkStopped(trip, honest); err != nil || !errors.Is(r.failures[server], share.ErrCheck) || r.lastTripOf(server) != trip+1 {
						t.Fatalf("%s on trip %d: %v; server %d stopped on trip %d with %v", name, trip, err, server, r.lastTripOf(server), r.failures[server])
					}
				}
			}
			if told < 9 { // each server has so many steps on numbers
				t.Errorf("%s was told only %d times", name, told)
			}
		}
	})
}

// The proofs of a long step are verified on other cores, while the program goes on.
func TestCheatInALongStep(t *testing.T) {
	const n = 10_000
	steps := map[string]func(x share.Numbers){
		"a product": func(x share.Numbers) { x.Mul(x) },
		"ANDs":      func(x share.Numbers) { x.Negative(40) },
	}
	forEachCheat(t, func(t *testing.T, cheat int, honest [2]int) {
		for name, step := range steps {
			var liedOn, lastTrip [share.Servers]int
			var inBackground [share.Servers]bool
			failures := sharetest.Locally(func(server int, links sharetest.Links) error {
				_, err := share.RunDeviating(sharetest.Config(server, links, 1), func(p *share.Party) share.Numbers {
					step(p.Zeros(n))
					return p.Zeros(1).Mul(p.Zeros(1))
				}, func(p *share.Party) {
					lastTrip[server], inBackground[server] = p.Trips(), p.IsVerifying()
					if server == cheat && liedOn[server] == 0 && share.WrongPad(p) {
						liedOn[server] = p.Trips()
					}
				})
				return err
			})
			for _, server := range honest {
				if !errors.Is(failures[server], share.ErrCheck) || lastTrip[server] != liedOn[cheat]+1 || !inBackground[server] {
					t.Errorf("%s, wrong on trip %d: server %d stopped on trip %d with %v; in the background: %t",
						name, liedOn[cheat], server, lastTrip[server], failures[server], inBackground[server])
				}
			}
		}
	})
}

func TestCheatByAWrongOrderInAShuffle(t *testing.T) {
	x := tabulate(50, func(i int) float64 { return float64(i) })
	shuffles := map[string]func(*share.Party) share.Numbers{
		"of uploads": func(p *share.Party) share.Numbers {
			return share.Number(uploaded(p, 1, x).Shuffled().Places(len(x), 8, func(row int) int { return row }))
		},
		"of numbers": func(p *share.Party) share.Numbers { return share.Placed(secret(p, x...), secret(p, x...)) },
	}
	forEachCheat(t, func(t *testing.T, cheat int, honest [2]int) {
		for name, shuffle := range shuffles {
			for side := range 2 {
				failures := sharetest.Locally(func(server int, links sharetest.Links) error {
					_, _, err := share.Run(sharetest.Config(server, links, 1), func(p *share.Party) share.Numbers {
						if server == cheat {
							p.WrongOrder(side)
						}
						return shuffle(p)
					})
					return err
				})
				for _, server := range honest {
					if !errors.Is(failures[server], share.ErrCheck) || failures[server].Error() != "a check failed: a server's proof is wrong" {
						t.Errorf("a shuffle %s: server %d ends with %v", name, server, failures[server])
					}
				}
			}
		}
	})
}

// The cheat passes each neighbour's messages on to the other, which would make its two keys equal.
func TestCheatByRelayingTheKeyToss(t *testing.T) {
	forEachCheat(t, func(t *testing.T, cheat int, honest [2]int) {
		failures := sharetest.Locally(func(server int, links sharetest.Links) error {
			if server != cheat {
				_, _, err := share.Run(sharetest.Config(server, links, 1), func(p *share.Party) share.Numbers {
					t.Error("the program has started")
					return p.Zeros(0)
				})
				return err
			}
			var relays sync.WaitGroup
			for i, from := range honest {
				relays.Go(func() { _, _ = io.CopyN(links[honest[1-i]], links[from], 3*(8+32)) })
			}
			relays.Wait()
			return nil
		})
		for _, server := range honest {
			if !errors.Is(failures[server], share.ErrCheck) {
				t.Errorf("server %d ends with %v", server, failures[server])
			}
		}
	})
}

func TestCheatCannotStartOnAnotherAgenda(t *testing.T) {
	forEachCheat(t, func(t *testing.T, cheat int, honest [2]int) {
		failures := sharetest.Locally(func(server int, links sharetest.Links) error {
			config := sharetest.Config(server, links, 1)
			if server == cheat {
				config.Agenda[0]++
			} else {
				config.Random = bytes.NewReader(nil) // no key may be tossed
			}
			_, _, err := share.Run(config, func(p *share.Party) share.Numbers { return p.Zeros(0) })
			return err
		})
		for _, server := range honest {
			if !errors.Is(failures[server], share.ErrCheck) {
				t.Errorf("server %d ends with %v", server, failures[server])
			}
		}
	})
}

// A key that a cheat could fix, or carry over from another agenda, would let it aim a component at p/2.
func TestCheatCannotChooseAKey(t *testing.T) {
	forEachCheat(t, func(t *testing.T, cheat int, _ [2]int) {
		var seen []share.Seed
		for _, c := range []struct{ othersSeed, agenda byte }{{1, 1}, {2, 1}, {1, 2}} {
			sharetest.Locally(func(server int, links sharetest.Links) error {
				config := sharetest.Config(server, links, int(c.othersSeed))
				if config.Agenda[0] = c.agenda; server == cheat {
					config.Random = bytes.NewReader(make([]byte, 64))
				}
				_, _, err := share.Run(config, func(p *share.Party) share.Numbers {
					if starts := p.Streams(); server == cheat {
						seen = append(seen, starts...)
					}
					return p.Zeros(0)
				})
				return err
			})
		}
		slices.SortFunc(seen, func(a, b share.Seed) int { return bytes.Compare(a[:], b[:]) })
		if distinct := len(slices.Compact(seen)); distinct != 3*2*3 {
			t.Errorf("three runs have %d distinct streams", distinct)
		}
	})
}

// Where a lift fails, the holders of component 0 disagree. A cheat can adopt its neighbour's wrong value, and every proof
// then passes. Only the guard of the other honest server stops that.
func TestCheatByAPlantedFailureOfLift(t *testing.T) {
	const value, drop = -1000, 4
	forEachCheat(t, func(t *testing.T, cheat int, honest [2]int) {
		for near := 1; near <= 2; near++ {
			var result share.Result
			failures := sharetest.Locally(func(server int, links sharetest.Links) error {
				own, _, err := share.Run(sharetest.Config(server, links, 1), func(p *share.Party) (rounded share.Numbers) {
					if server == cheat {
						rounded = p.Adopt(value, near, drop)
					} else {
						rounded = p.Planted(value, near).Round(drop, 10)
					}
					return rounded.Mul(rounded)
				})
				if server == 0 {
					result = own
				}
				return err
			})
			guarded := slices.ContainsFunc(honest[:], func(server int) bool {
				return errors.Is(failures[server], share.ErrCheck) && failures[server].Error() == "a check failed: a component is too near the end of its range"
			})
			if !guarded || result.Opening != nil {
				t.Errorf("with component %d planted, the servers end with %v", near, failures)
			}
		}
	})
}

// held is a link that delivers nothing from a trip on, until it is released.
type held struct {
	io.ReadWriter
	trips   *int
	from    int
	release chan struct{}
}

func (h held) Write(message []byte) (int, error) {
	if *h.trips++; *h.trips > h.from && h.release != nil {
		<-h.release
	}
	return h.ReadWriter.Write(message)
}

// A server that sent one trip early would give a cheat a half that no check has cleared.
func TestCheatGetsNothingMoreByHoldingAMessageBack(t *testing.T) {
	trips := honestRun(t).lastTripOf(0)
	forEachCheat(t, func(t *testing.T, cheat int, honest [2]int) {
		for trip := range trips {
			synctest.Test(t, func(t *testing.T) {
				victim, release, ended := honest[trip%2], make(chan struct{}), make(chan [share.Servers]error)
				var sent [share.Servers][share.Servers]int
				go func() {
					ended <- sharetest.Locally(func(server int, links sharetest.Links) error {
						for peer, link := range links {
							own := held{link, &sent[server][peer], trip, nil}
							if server == cheat && peer == victim {
								own.release = release
							}
							links[peer] = own
						}
						_, _, err := share.Run(sharetest.Config(server, links, 1), func(p *share.Party) share.Numbers {
							return tour(p, func(x share.Numbers) { x.Open() })
						})
						return err
					})
				}()
				synctest.Wait()
				if most := slices.Max(sent[victim][:]); most != trip+1 {
					t.Errorf("while it waits for trip %d, server %d has sent %d messages", trip, victim, most)
				}
				close(release)
				if failures := <-ended; errors.Join(failures[:]...) != nil {
					t.Error(failures)
				}
			})
		}
	})
}

// Without its salt, the pad's holder could test guesses at the message against a challenge.
func TestCheatCannotTestGuessesAgainstAChallenge(t *testing.T) {
	if first := share.FirstChallenge(1, 1); first == share.FirstChallenge(2, 1) || first == share.FirstChallenge(1, 2) {
		t.Error("a challenge does not depend on both the salt and the message")
	}
}

// With vectors of zeros, only the masks keep a verifier's last entry from being zero.
func TestCheatLearnsNothingFromTheLastEntries(t *testing.T) {
	sharetest.Honestly(t, func(p *share.Party) share.Numbers {
		product := p.Zeros(5).Mul(p.Zeros(5))
		factors := p.Factors()
		if len(factors) != 2 || slices.ContainsFunc(factors, field.Element{}.Equal) {
			t.Errorf("the last entries are %v", factors)
		}
		return product
	})
}

// A step on zeros sends its pad, so a pad that is missing or used twice shows.
func TestCheatSeesNoPadTwice(t *testing.T) {
	var mu sync.Mutex
	var r run
	sharetest.Locally(func(server int, links sharetest.Links) error {
		for peer, link := range links {
			links[peer] = tap{link, &r, server, peer, &mu}
		}
		_, _, err := share.Run(sharetest.Config(server, links, 1), func(p *share.Party) share.Numbers {
			for range 2 {
				p.Zeros(20_000).Mul(p.Zeros(20_000))
				records := p.Input(4, 10_000, func(int, int, []byte) {})
				zero := records.Places(200_000, 1, func(int) int { return 0 })[0]
				zero.And(zero)
				records.Shuffled()
			}
			return p.Zeros(0)
		})
		return err
	})
	seen := map[string]bool{}
	for from := range share.Servers {
		for _, message := range r.sent[from][(from+2)%3] {
			if len(message) < 20_000 {
				continue
			}
			for block := range slices.Chunk(message[8:], field.Bytes) {
				if seen[string(block)] {
					t.Fatalf("server %d sends a block that has been sent before", from)
				}
				seen[string(block)] = true
			}
		}
	}
	if len(seen) < 6*20_000 {
		t.Errorf("only %d blocks were sent", len(seen))
	}
}

// openingsOf runs a program, and gives the three components of each opening that has so many bytes.
func openingsOf(t *testing.T, size int, program func(*share.Party)) (openings [][share.Servers][]byte) {
	t.Helper()
	var mu sync.Mutex
	var r run
	failures := sharetest.Locally(func(server int, links sharetest.Links) error {
		for peer, link := range links {
			links[peer] = tap{link, &r, server, peer, &mu}
		}
		_, _, err := share.Run(sharetest.Config(server, links, 1), func(p *share.Party) share.Numbers {
			program(p)
			return p.Zeros(0)
		})
		return err
	})
	if err := errors.Join(failures[:]...); err != nil {
		t.Fatal(err)
	}
	// On an opening's trip, each server sends one component back.
	for trip, message := range r.sent[0][2] {
		if len(message) == 8+size {
			openings = append(openings, [...][]byte{message[8:], r.sent[1][0][trip][8:], r.sent[2][1][trip][8:]})
		}
	}
	return openings
}

// totals adds up the components of some opened low bits, with their carries.
func totals(opening [share.Servers][]byte) []int {
	sums := make([]int, len(opening[0])/4)
	for _, component := range opening {
		for i := range sums {
			sums[i] += int(binary.LittleEndian.Uint32(component[4*i:]))
		}
	}
	return sums
}

// Two openings under one shuffle could be matched row by row.
func TestCheatSeesEachOrderUnderAFreshShuffle(t *testing.T) {
	const n = 40
	x := tabulate(n, func(i int) float64 { return float64(i) })
	var orders [][]int
	for _, opening := range openingsOf(t, 4*n, func(p *share.Party) { share.Placed(secret(p, x...), share.Placed(secret(p, x...), p.Zeros(n))) }) {
		order := totals(opening)
		for i := range order {
			order[i] %= 64
		}
		orders = append(orders, order)
	}
	if len(orders) != 2 || slices.Equal(orders[0], orders[1]) || slices.IsSorted(orders[0]) || slices.IsSorted(orders[1]) {
		t.Errorf("%d orders were opened, and not each after its own shuffle", len(orders))
	}
}

// The same seeds give the same components, but for the one that takes up the secret.
func TestCheatSeesNothingOfWhatLiesAboveTheOpenedBits(t *testing.T) {
	const n, count = 50, 6
	var seen [2][][share.Servers][]byte
	for i := range seen {
		x := tabulate(n, func(row int) float64 { return float64(row + i*(7*row+1)<<count) })
		seen[i] = openingsOf(t, 4*n, func(p *share.Party) {
			low, rest := secret(p, x...).OpenLowBits(count, 20)
			for row, above := range rest.OpenInts(0, 1<<14) {
				if float64(above<<count+int64(low[row])) != x[row] {
					t.Errorf("%v is cut into %d and %d", x[row], above, low[row])
				}
			}
		})
	}
	if len(seen[0]) != 1 || !reflect.DeepEqual(seen[0], seen[1]) {
		t.Errorf("two secrets with the same low bits open as %v and %v", seen[0], seen[1])
	}
}

func TestCheatLacksOneFreshMaskOfEachLongNumber(t *testing.T) {
	const n, width, placeBytes = 200, 16, 32
	openings := openingsOf(t, width*placeBytes, func(p *share.Party) {
		zeros := uploaded(p, 2, make([]float64, n)).Places(n, width, func(row int) int { return 2 * row })
		share.LongNumber(zeros)
		share.LongNumber(zeros)
	})
	if len(openings) != 2 {
		t.Fatalf("there are %d openings", len(openings))
	}
	var sums [2][n]uint16
	for call, opening := range openings {
		for i := range opening[0] {
			place, first, sum := i/placeBytes, 8*(i%placeBytes), opening[0][i]^opening[1][i]^opening[2][i]
			if first >= n && opening[0][i]|opening[1][i]|opening[2][i] != 0 {
				t.Fatal("bits after the last row are sent")
			}
			for row := first; row < min(first+8, n); row++ {
				sums[call][row] |= uint16(sum>>(row-first)&1) << place
			}
		}
	}
	isUniform := func(value func(row int) uint16) bool {
		ones := 0
		for row := range n {
			ones += bits.OnesCount16(value(row))
		}
		return ones > 1450 && ones < 1750 // five standard deviations
	}
	if !isUniform(func(row int) uint16 { return sums[0][row] - sums[1][row] }) {
		t.Error("two numbers have the same masks")
	}
	openingsOf(t, 0, func(p *share.Party) { // the same seeds give the same masks
		own := p.DrawMasks(n, width)
		if !isUniform(func(row int) uint16 { return sums[0][row] - uint16(own[0][row]+own[1][row]) }) {
			t.Error("a server can take the masks off")
		}
	})
}

func TestCheatCannotUsePositionsThatAreNoPermutation(t *testing.T) {
	for _, positions := range [][]float64{{0, 1, 1}, {0, 1, 3}, {-1, 0, 1}} {
		for server, err := range sharetest.Locally(func(server int, links sharetest.Links) error {
			_, _, err := share.Run(sharetest.Config(server, links, 1), func(p *share.Party) share.Numbers {
				return share.Placed(secret(p, positions...), p.Zeros(3))
			})
			return err
		}) {
			if !errors.Is(err, share.ErrCheck) {
				t.Errorf("with %v, server %d ends with %v", positions, server, err)
			}
		}
	}
}

// The components of a rounded number are not uniform.
func TestCheatsChanceCountsWhatARoundedNumberWasMultipliedBy(t *testing.T) {
	risk := func(of func(x share.Numbers) share.Numbers) float64 {
		return share.DryRun(func(p *share.Party) share.Numbers { return of(p.Zeros(1)).Round(1, 10) }).Risk
	}
	cancelled := func(x share.Numbers) share.Numbers { return x.Times(0x1p50).AddMultiple(-0x1p50, x) }
	stepped := func(x share.Numbers) share.Numbers { return x.Times(0x1p50).Mul(x) }
	if risk(cancelled) != share.RiskOf(50) || risk(stepped) != share.RiskOf(10) {
		t.Errorf("the risks are %g and %g", risk(cancelled), risk(stepped))
	}
}

func TestCheatingAuthoritiesLearnNothingOfTheResultAndTheCloudCannotChangeIt(t *testing.T) {
	r := honestRun(t)
	opening := *r.results[0].Opening
	for server, result := range r.results {
		if result.Commitment != opening.Commitment() || server > 0 && result.Opening != nil {
			t.Errorf("server %d has %+v", server, result)
		}
	}
	// What all three are shown is the sum of the last trip's three components.
	sum, component := make([]field.Element, len(dueResult)), make([]field.Element, len(dueResult))
	for from := range share.Servers {
		messages := r.sent[from][(from+2)%3]
		field.Decode(component, messages[len(messages)-1][8:])
		field.Add(sum, sum, component)
	}
	if _, isSmall := sum[0].Centred().Int64(); isSmall {
		t.Error("the result is opened with no mask")
	}
	for lacking := range opening.Seeds {
		guess := opening
		guess.Seeds[lacking] = share.Seed{}
		if guess.Commitment().Masked == r.results[0].Commitment.Masked {
			t.Errorf("a guess at the result can be tested without seed %d", lacking)
		}
	}
	opening.Numbers = []int64{2, 3}
	if opening.Commitment() == r.results[0].Commitment {
		t.Error("other numbers fit the commitment")
	}
}

func TestCheatGetsNoPartOfAResultThatItsServerHasNotSaved(t *testing.T) {
	forEachCheat(t, func(t *testing.T, unsaved int, others [2]int) {
		full := errors.New("the disk is full")
		failures := sharetest.Locally(func(server int, links sharetest.Links) error {
			config := sharetest.Config(server, links, 1)
			if server == unsaved {
				config.BeforeResult = func() error { return full }
			}
			_, _, err := share.Run(config, func(p *share.Party) share.Numbers { return secret(p, 1) })
			return err
		})
		for _, server := range others {
			if _, isLost := errors.AsType[*share.LinkError](failures[server]); !isLost || !errors.Is(failures[unsaved], full) {
				t.Errorf("the servers end with %v", failures)
			}
		}
	})
}
