package roles

// Each test here is one place where Soothsum departs from the paper. Where it
// can, it also runs its attack with the defence off, to show that the attack works.

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/wire"
	"github.com/soothsum/soothsum/task"
)

func TestCloudNeverHoldsASubset(t *testing.T) {
	w := newWorld(t, newAuthority(), newTask(50, exact), newCrowd(8, 50, func(k, j int) bool { return (j+k)%2 == 0 })).play()

	held := slices.Clone(w.run.Bytes)
	for _, p := range w.players {
		held = append(held, wire.Marshal(p.grant.Ticket)...)
	}
	for _, uploads := range w.view.uploads {
		for _, upload := range uploads {
			held = append(held, upload...)
		}
	}
	for _, record := range w.disk.load() {
		held = append(held, record.Value...)
	}
	held = append(held, slices.Concat(w.view.keys...)...)

	dealt := map[string]bool{}
	for _, p := range w.players {
		for secret := range slices.Chunk(p.grant.Subset, mask.SecretBytes) {
			if bytes.Contains(held, secret) {
				t.Fatalf("the cloud holds a secret of user %d", p.seat)
			}
			if dealt[string(secret)] {
				t.Fatal("one secret was dealt twice")
			}
			dealt[string(secret)] = true
		}
	}
	// A key opens the sum of all the uploads, and no single one.
	for i, request := range w.view.requests {
		for seat, upload := range w.view.uploads[request.Round] {
			if len(request.Kept) == 0 && head(upload)-head(w.view.keys[i]) == 1 {
				t.Errorf("round %d's key unmasks user %d alone", request.Round, seat)
			}
		}
	}
}

// An exact user sends zeros for what it did not see. Under a reused mask those
// words would repeat, and the rest would differ by exactly its changes.
func TestEveryMessageHasAFreshMask(t *testing.T) {
	a, crowd := newAuthority(), newCrowd(8, 50, func(k, j int) bool { return (j+k)%2 == 0 })
	seen := map[string]bool{}
	for range 2 {
		for round, uploads := range newWorld(t, a, newTask(50, exact), crowd).play().view.uploads {
			for seat, upload := range uploads {
				for word := range slices.Chunk(upload, 8) {
					if seen[string(word)] {
						t.Fatalf("a word of user %d's round %d has been sent before", seat, round)
					}
					seen[string(word)] = true
				}
			}
		}
	}
	if len(seen) < 2*8*5*100 {
		t.Fatalf("only %d words were compared", len(seen))
	}
}

func TestTellingOneUserSomethingElseGivesNoise(t *testing.T) {
	w := newWorld(t, newAuthority(), newTask(5), newCrowd(6, 5, seesAll))
	w.connectAll()
	work := w.cloud.Work()
	lie := wire.EncodeEstimates(tally.Estimates{{Cohort: 6, Answering: 5, Fade: 1}}, nil, nil)
	w.post(w.players[0], &wire.FromCloud{Kind: &wire.FromCloud_Announcement{Announcement: wire.Announce(w.run.ID, 0, lie)}}, nil)
	for w.perform(work); !w.over; {
		w.step()
	}
	wantError(t, w.failure, "does not unmask to the number of users")
}

func TestCarryOverHidesALeaver(t *testing.T) {
	const objects, leavesAt = 60, 6
	crowd := newCrowd(12, objects, func(k, j int) bool { return k > 0 || j%3 == 0 })
	w := newWorld(t, newAuthority(), newTask(objects, exact), crowd).leaveAt(leavesAt, 0).play()
	if w.result.Stayed != 11 || w.result.Rounds <= leavesAt {
		t.Fatalf("the leaver did not leave mid-run: %v", w.result.Report())
	}

	// What the leaver last contributed is what simply leaving it out would remove.
	var last []float64
	setup := w.run.Plan.Quantities[0]
	leaver := truth.NewUser(setup, crowd[0], truth.Seed{})
	for _, e := range w.view.estimates[:leavesAt] {
		last = make([]float64, setup.Shape(&e[0]).Len())
		leaver.Contribute(&e[0], last)
	}
	last = last[len(last)-2*objects:]

	recovered := func(leftOut float64) (n int) {
		for _, r := range crowd[0] {
			weight, weighted := w.change(leavesAt, r.Object)
			weight -= leftOut * last[2*r.Object]
			weighted -= leftOut * last[2*r.Object+1]
			if weight < -last[2*r.Object]/2 && math.Abs(fromUnit(weighted/weight)-r.Value) < 0.5 {
				n++
			}
		}
		return n
	}
	if n := recovered(1); n < len(crowd[0])*9/10 {
		t.Errorf("with the leaver left out, the attack should work, but it read %d of %d readings", n, len(crowd[0]))
	}
	if n := recovered(0); n > 0 {
		t.Errorf("the attack read %d of the leaver's %d readings", n, len(crowd[0]))
	}
}

// Where a route starts, the total weight steps up by its user's weight, and
// where it ends, down by the same. Matching the steps links the two ends.
func TestDitherUnlinksRoutes(t *testing.T) {
	const users, objects, stayers = 64, 700, 4
	route := func(k int) (start, end int) { return 1 + 4*k, 303 + 4*(k*37%users) }
	crowd := newCrowd(users+stayers, objects, func(k, j int) bool {
		start, end := route(k)
		return k >= users || start <= j && j < end
	})
	linked := func(terms *task.Task) (n int) {
		w := newWorld(t, newAuthority(), terms, crowd).play()
		weights := w.totalWeights()
		for k := range users {
			start, _ := route(k)
			best, bestGap := -1, math.Inf(1)
			for other := range users {
				_, end := route(other)
				if gap := math.Abs(weights[start] - weights[start-1] + weights[end] - weights[end-1]); gap < bestGap {
					best, bestGap = other, gap
				}
			}
			if best == k {
				n++
			}
		}
		return n
	}
	if n := linked(newTask(objects, useCRH, exact)); n < users*9/10 {
		t.Errorf("without dither the attack should work, but it linked %d of %d routes", n, users)
	}
	for _, terms := range []*task.Task{newTask(objects, useCRH), newTask(objects)} {
		if n := linked(terms); n > users/10 {
			t.Errorf("%s: %d of %d routes were linked", terms.Method, n, users)
		}
	}
}

// totalWeights are the kept objects', as the cloud holds them at the end.
func (w *world) totalWeights() (weights []float64) {
	totals, kept := w.view.totals[len(w.view.totals)-1], len(w.view.estimates[1][0].Values)
	for words := range slices.Chunk(totals[len(totals)-2*kept:], 2) {
		weights = append(weights, words[0])
	}
	return weights
}

func TestLoneRemainingObserverCannotBeRead(t *testing.T) {
	const objects, thin = 80, 40
	crowd := newCrowd(10, objects, func(k, j int) bool { return j >= thin || k < 3 })
	// errors are those of reading user 0 off each change in the thin objects.
	errors := func(terms *task.Task) (errs []float64) {
		w := newWorld(t, newAuthority(), terms, crowd).leaveAt(1, 1, 2).play()
		for round, e := range w.view.estimates {
			for j := 0; e.Phase() == truth.Weigh && j < thin; j++ {
				weight, weighted := w.change(round, j)
				errs = append(errs, math.Abs(fromUnit(weighted/weight)-crowd[0][j].Value))
			}
		}
		slices.Sort(errs)
		return errs
	}
	for _, method := range truth.NumberMethods() {
		use := func(t *task.Task) { t.Method = method }
		if errs := errors(newTask(objects, use, exact)); errs[len(errs)/2] > 1e-6 {
			t.Errorf("%s: without cover noise the attack should work, but its median error is %g", method, errs[len(errs)/2])
		}
		// The sensors' own noise is 1 to 3.
		if errs := errors(newTask(objects, use)); errs[0] < 1e-5 || errs[len(errs)/2] < 0.3 {
			t.Errorf("%s: the reading shows through: the least error is %g, and the median %g", method, errs[0], errs[len(errs)/2])
		}
	}
}

func TestFloorWithholdsAThinObject(t *testing.T) {
	crowd := newCrowd(6, 4, func(k, j int) bool { return j > 1 || k <= j })
	secret := crowd[0][0].Value

	open := newWorld(t, newAuthority(), newTask(4, exact, func(t *task.Task) { t.MinObservers = 1 }), crowd).play()
	if got := open.result.Truths[0].Value; math.Abs(got-secret) > 1e-6 {
		t.Errorf("with no floor, a lone observer's reading should be the result: got %g for %g", got, secret)
	}

	w := newWorld(t, newAuthority(), newTask(4, exact), crowd).play()
	for j, want := range []bool{true, true, false, false} {
		if got := w.result.Truths[j]; (got.Status == truth.Withheld) != want || want && got.Value != 0 {
			t.Errorf("object %d with %d observers: %+v", j, got.Observers, got)
		}
	}
	// No word of any key takes the mask off the thin objects' values.
	layout, sum := w.layout(0), w.layout(0).New()
	for _, upload := range w.view.uploads[0] {
		layout.Add(sum, upload)
	}
	layout.Subtract(sum, slices.Concat(w.view.keys[:2]...))
	plain := w.run.Plan.NewUser(crowd[0], truth.Seed{}).Answer(nil, w.view.estimates[0], w.run.Plan.Round(w.view.estimates[0]))
	values := func(words mask.Words) []int64 {
		return layout[tally.CountSegments].Values(layout.Part(words, tally.CountSegments))
	}
	if got, sent := values(sum), values(plain); got[0] == sent[0] || got[1] == sent[1] || got[6] != 6*sent[6] {
		t.Errorf("the keys should open the last object and not the first: got %v, and user 0 sent %v", got, sent)
	}
	if later := w.layout(2); later[len(later)-1].Count != 2*2 {
		t.Errorf("a later upload is %v: withheld objects should be absent", later)
	}
}

func TestUploadSizeDoesNotDependOnWhatWasSeen(t *testing.T) {
	// User 0 sees everything, and user 1 only an object that is withheld.
	crowd := newCrowd(7, 30, func(k, j int) bool { return k == 0 || k == 1 && j == 0 || k > 1 && j > 0 && j <= 5*k })
	for _, terms := range []*task.Task{newTask(30), newTask(30, useCRH)} {
		w := newWorld(t, newAuthority(), terms, crowd).play()
		for round, uploads := range w.view.uploads {
			for _, p := range w.players {
				if len(uploads[p.seat]) != len(uploads[0]) {
					t.Errorf("%s round %d: user %d sent %d bytes, and user 0 sent %d", terms.Method, round, p.seat, len(uploads[p.seat]), len(uploads[0]))
				}
			}
		}
		if len(w.players[1].outcome.Scores) != 0 || len(w.players[0].outcome.Scores) != 1 {
			t.Errorf("%s: only a user with a kept reading should get a score", terms.Method)
		}
	}
}
