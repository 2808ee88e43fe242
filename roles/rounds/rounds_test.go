package rounds_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/roles/rounds"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

func (w *world) elapsed() time.Duration { return w.now.Sub(epoch) }

func TestJoining(t *testing.T) {
	expecting := func(n int) func(*task.Task) { return func(t *task.Task) { t.ExpectedUsers = n } }

	w := newWorld(t, newAuthority(), newTask(3), newCrowd(6, 3, seesAll)).play()
	if w.elapsed() != 0 || !w.result.Converged {
		t.Errorf("with everyone there, nothing should wait: took %s", w.elapsed())
	}

	w = newWorld(t, newAuthority(), newTask(3, expecting(9)), newCrowd(5, 3, seesAll)).play()
	if w.elapsed() != 10*time.Minute || w.result.Users != 5 {
		t.Errorf("five of nine should start at the deadline: took %s", w.elapsed())
	}

	w = newWorld(t, newAuthority(), newTask(3, expecting(9)), newCrowd(4, 3, seesAll)).play()
	if !errors.Is(w.failure, wire.ErrTooFewUsers) || w.result != nil {
		t.Errorf("four users should not start: %v", w.failure)
	}

	w = newWorld(t, newAuthority(), newTask(3, expecting(5)), newCrowd(6, 3, seesAll)).play()
	wantError(t, w.players[5].failure, "started without this user")
}

func TestDeadlines(t *testing.T) {
	crowd := newCrowd(7, 3, seesAll)
	gone := newWorld(t, newAuthority(), newTask(3), crowd).leaveAt(2, 0, 1).play()
	if gone.elapsed() != 10*time.Second {
		t.Errorf("users whose connections are gone cost %s, want 10s", gone.elapsed())
	}

	silent := newWorld(t, newAuthority(), newTask(3), crowd)
	silent.beforeUpload = func(p *player, round int) bool { return p.seat > 1 || round < 2 }
	if took := silent.play().elapsed(); took < 30*time.Second || took > 31*time.Second {
		t.Errorf("silent users cost %s, want one round's deadline", took)
	}
	if !bytes.Equal(silent.result.CSV(), gone.result.CSV()) || silent.players[0].outcome == nil {
		t.Error("a silent user should count as one that left, and still get the result")
	}
	if !slices.Contains(silent.progress, "round 2 (weights): 5 of 7 users answered; missing: seats 0, 1") {
		t.Errorf("the cloud did not say who was missing: %q", silent.progress)
	}

	days := func(t *task.Task) {
		t.RoundDeadline.Duration, t.ReconnectDeadline.Duration = 72*time.Hour, 48*time.Hour
	}
	if took := newWorld(t, newAuthority(), newTask(3, days), crowd).leaveAt(2, 0).play().elapsed(); took != 48*time.Hour {
		t.Errorf("a deadline of two days took %s", took)
	}
}

func TestADropoutEndsTheRunAndNoTotalIsWithoutIt(t *testing.T) {
	crowd := newCrowd(9, 20, seesAll)
	for _, terms := range []*task.Task{newTask(20), newTask(20, useCRH)} {
		for at := 1; at < newWorld(t, newAuthority(), terms, crowd).play().result.Rounds; at++ {
			w := newWorld(t, newAuthority(), terms, crowd).leaveAt(at, 3)
			refused, ask := false, w.ask
			w.ask = func(request *wire.Request) {
				if last := w.view.requests; request.GetAttest() != nil { // a curious cloud first asks for the key to the others' sum
					_, err := w.authority.key(w.run.ID, rounds.NewKeyRequest(&wire.Announcement{Round: uint32(at), Digest: last[0].Digest}, w.layout(at), []uint32{0, 1, 2, 4, 5, 6, 7, 8}, nil))
					refused = err != nil && strings.Contains(err.Error(), "leaves out a user")
				}
				ask(request)
			}
			w.play()
			partial := slices.ContainsFunc(w.view.requests, func(r *wire.KeyRequest) bool { return len(r.Seats) != 9 })
			if partial || !refused || w.result.Converged || w.result.Rounds != at || w.result.Stayed != 8 || math.Abs(w.result.Truths[0].Value-30) > 3 || w.players[0].outcome == nil {
				t.Fatalf("%s, round %d: %s", terms.Method, at, w.result.Report())
			}
			if said := strings.Join(w.progress, "\n"); !regexp.MustCompile(`missed by seat 3, .*mpc`).MatchString(said) {
				t.Errorf("the cloud said %s", said)
			}
		}
	}
}

func TestAUserThatMissesTheOpeningIsNotInTheCohort(t *testing.T) {
	if r := newWorld(t, newAuthority(), newTask(3), newCrowd(7, 3, seesAll)).leaveAt(0, 3).play().result; !r.Converged || r.Users != 6 || r.Truths[0].Observers != 6 {
		t.Errorf("got %s", r.Report())
	}
}

// scattered has each user see each object with the given chance.
func scattered(seed uint64, chance float64) func(user, object int) bool {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(int, int) bool { return random.Float64() < chance }
}

func TestTooFewUsersEndWithTheLastEstimates(t *testing.T) {
	randomStart := func(t *task.Task) { t.Method, t.Start = "crh", "random" }
	for _, terms := range []*task.Task{newTask(3), newTask(3, randomStart)} {
		w := newWorld(t, newAuthority(), terms, newCrowd(6, 3, seesAll)).leaveAt(2, 0, 1).play()
		if w.failure != nil || w.result.Converged || math.Abs(w.result.Truths[0].Value-30) > 4 || !bytes.Contains(w.result.CSV(), []byte(",unconverged,\n")) {
			t.Errorf("%s: %v, %s", terms.Method, w.failure, w.result.CSV())
		}
		if last := w.view.requests[len(w.view.requests)-1]; last.Round != 1 {
			t.Errorf("%s: round %d got a key for %d users", terms.Method, last.Round, len(last.Seats))
		}
	}
	w := newWorld(t, newAuthority(), newTask(3), newCrowd(6, 3, seesAll)).leaveAt(0, 0, 1).play()
	wantError(t, w.failure, "4 answered the opening round")
}

func TestOnlyWholeTimelyUploadsCountOnce(t *testing.T) {
	crowd := newCrowd(6, 3, seesAll)
	want := newWorld(t, newAuthority(), newTask(3), crowd).play().result.CSV()
	w := newWorld(t, newAuthority(), newTask(3), crowd)
	w.beforeUpload = func(p *player, round int) bool {
		upload := w.view.uploads[round][p.seat]
		wantError(t, w.cloud.Upload(w.now, p.seat, round, upload[8:]), "bytes")
		if err := errors.Join(w.cloud.Upload(w.now, p.seat, round-1, upload), w.cloud.Upload(w.now, 99, round, upload), w.cloud.Upload(w.now, p.seat, round, upload)); err != nil {
			t.Error(err)
		}
		return true // and so once more
	}
	if got := w.play().result.CSV(); !bytes.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// The world also fails any user that sends two different uploads in a round.
func TestARestartAtAnyStepChangesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	t.Parallel()
	restarts := map[string]func(w *world){
		"cloud":     func(w *world) { w.inFlight = nil; w.bootCloud(); w.connectAll() },
		"authority": func(w *world) { w.authority.restart() },
		"user":      func(w *world) { p := w.players[2]; w.disconnect(p); w.boot(p); w.connect(p) },
		"stream":    func(w *world) { p := w.players[2]; w.disconnect(p); w.connect(p) },
	}
	// The larger task's estimates travel apart from its announcements.
	for _, terms := range []*task.Task{newTask(4), newTask(300, useCRH), newTask(3, dealt(5))} {
		crowd := newCrowd(5, len(terms.Objects), seesAll)
		moments, want := restartMoments(newWorld(t, newAuthority(), terms, crowd))
		for who, restart := range restarts {
			t.Run(fmt.Sprint(terms.Method, " ", terms.Keys, " ", who), func(t *testing.T) {
				for _, steps := range moments {
					w := newWorld(t, newAuthority(), terms, crowd)
					w.connectAll()
					for range steps {
						w.step()
					}
					w.perform(w.work())
					for restart(w); !w.over; {
						w.step()
					}
					if w.failure != nil || !bytes.Equal(w.result.CSV(), want) || w.result.Stayed != 5 || w.players[2].outcome == nil {
						t.Fatalf("after a restart at step %d: %v, %v, %q", steps, w.failure, w.players[2].failure, w.progress)
					}
				}
			})
		}
	}
}

// restartMoments plays a run, and picks the steps to restart after. The middle rounds
// exchange the same kinds of message, so each tries another share of its steps.
func restartMoments(w *world) (moments []int, result []byte) {
	const firstRounds, lastRounds, share = 3, 2, 5
	var roundAt []int
	w.connectAll()
	for w.perform(w.work()); !w.over; w.perform(w.work()) {
		roundAt = append(roundAt, len(w.view.estimates)-1)
		w.step()
	}
	for steps, round := range roundAt {
		inRound := steps - slices.Index(roundAt, round)
		if round < firstRounds || round >= len(w.view.estimates)-lastRounds || (inRound+round)%share == 0 {
			moments = append(moments, steps)
		}
	}
	return moments, w.result.CSV()
}

func TestAUserSendsTheSameBytesOrNothing(t *testing.T) {
	const opening, other = 6, 5 // users that have joined
	for _, c := range []struct {
		what    string
		between func(*world, *player)
		second  int
		reason  string
	}{
		{"a second announcement", func(*world, *player) {}, other, "twice"},
		{"a second announcement after a restart", (*world).boot, other, "twice"},
		{"other readings after a restart", func(w *world, p *player) {
			p.readings = slices.Clone(p.readings[1:])
			w.boot(p)
		}, opening, "sends nothing"},
	} {
		t.Run(c.what, func(t *testing.T) {
			w := newWorld(t, newAuthority(), newTask(3), newCrowd(6, 3, seesAll))
			p := w.players[0]
			w.receive(p, w.opening(opening), nil)
			c.between(w, p)
			p.Connect()
			work, err := p.Receive(w.opening(c.second), nil)
			if wantError(t, err, c.reason); work.Upload != nil {
				t.Error("the user uploaded")
			}
		})
	}
}

// A user saves nothing after the opening. So a cloud can show it another past, but gets no answer under the same mask.
func TestAnotherPastChangesEveryLaterMask(t *testing.T) {
	w := newWorld(t, newAuthority(), newTask(3), newCrowd(6, 3, seesAll))
	for w.connectAll(); len(w.view.estimates) < 4; {
		w.step()
	}
	p, honest := w.players[0], w.view.estimates
	encoded := func(round int) []byte { return w.disk[fmt.Sprintf("estimates/%04d", round)] }
	for _, forged := range []bool{false, true} {
		w.boot(p)
		p.Connect()
		for round := range 3 {
			estimates := encoded(round)
			if forged && round == 2 {
				estimates = honest[round].Encode([]byte("another salt"))
			}
			must(p.Receive(&wire.FromCloud{Kind: &wire.FromCloud_Past{Past: uint32(round)}}, estimates))
		}
		work, err := p.Receive(&wire.FromCloud{Kind: &wire.FromCloud_Announcement{Announcement: wire.Announce(w.run.ID, 3, encoded(3))}}, nil)
		if (err != nil) != forged || (work.Upload == nil) != forged || work.Save {
			t.Errorf("with a forged past %v, got %v and %d bytes", forged, err, len(work.Upload))
		}
	}
}

func TestImpossibleTotalsAreNeverAResult(t *testing.T) {
	for _, c := range []struct {
		what                 string
		round, segment, word int
		reason               string
	}{
		{"the head count", 1, 0, 0, "number of users"},
		{"a count", 0, 1, 0, "totals are impossible"},
		{"an opening weight", 0, 2, 0, "totals are impossible"},
		{"a scalar", 1, 1, 0, "totals are impossible"},
		{"a weight", 2, 1, 0, "totals are impossible"},
	} {
		for _, terms := range []*task.Task{newTask(3), newTask(3, useCRH, exact)} {
			w := newWorld(t, newAuthority(), terms, newCrowd(6, 3, seesAll))
			w.beforeUpload = func(p *player, round int) bool {
				if upload := w.view.uploads[round][p.seat]; p.seat == 0 && round == c.round {
					// Flipping a word's highest bit moves it by half of all that it can hold.
					layout := w.layout(round)
					bit := (c.word+1)*layout[c.segment].Bits - 1
					layout.Part(upload, c.segment)[bit/8] ^= 1 << (bit % 8)
				}
				return true
			}
			if wantError(t, w.play().failure, c.reason); w.result != nil {
				t.Errorf("%s, %s: there is a result", terms.Method, c.what)
			}
		}
	}
}

func TestReliabilityRanksUsers(t *testing.T) {
	crowd := newCrowd(8, 60, seesAll)
	for j := range crowd[7] {
		crowd[7][j].Value += 20
	}
	for _, terms := range []*task.Task{newTask(60), newTask(60, useCRH)} {
		w := newWorld(t, newAuthority(), terms, crowd).play()
		for _, p := range w.players {
			if score, faulty := p.outcome.Scores[0].Reliability, p.seat == 7; faulty != (score < 0.1) || score <= 0 || score >= 1 {
				t.Errorf("%s: user %d scored %.2f", terms.Method, p.seat, score)
			}
			if !bytes.Equal(p.outcome.Result.CSV(), w.result.CSV()) {
				t.Errorf("%s: user %d's result is not the cloud's", terms.Method, p.seat)
			}
		}
	}
}
