package mpc_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/history"
	onshares "github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/share/sharetest"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// These tests have the roles' machines. Those of package peer have whole processes, of which one is built to cheat.

func withEachServer(t *testing.T, test func(t *testing.T, server int)) {
	for server := range mpc.Servers {
		t.Run(fmt.Sprint("server ", server), func(t *testing.T) {
			t.Parallel()
			test(t, server)
		})
	}
}

// altering flips the last bit of one message.
type altering struct {
	io.ReadWriter
	left *int
}

func (a altering) Write(message []byte) (int, error) {
	if *a.left--; *a.left == 0 {
		message = bytes.Clone(message)
		message[len(message)-1] ^= 1
	}
	return a.ReadWriter.Write(message)
}

// alteringAMessage has a server cheat in its first few attempts.
func alteringAMessage(cheat int, attempts uint32) mishap {
	return mishap{deviate: func(attempt *mpc.Attempt, links *sharetest.Links) {
		if victim := (cheat + 2) % mpc.Servers; attempt.Input.Server == cheat && attempt.Number <= attempts {
			links[victim] = altering{links[victim], new(200)}
		}
	}}
}

// wantCaught checks that an honest server's check failed in each of so many attempts.
func (w *world) wantCaught(cheat, attempts int) {
	w.t.Helper()
	for attempt := range attempts {
		stops := w.stops[attempt]
		if !errors.Is(errors.Join(stops[(cheat+1)%mpc.Servers], stops[(cheat+2)%mpc.Servers]), share.ErrCheck) {
			w.t.Errorf("attempt %d ends with %v", attempt+1, stops)
		}
	}
}

// areFree reports whether both authorities tell a user that the run opened nothing of its readings.
func (w *world) areFree(user int) bool {
	return !slices.ContainsFunc(w.authorities[:], func(a *authority) bool {
		return !slices.ContainsFunc(a.Offers(w.now, a.users[user]).Unopened, func(run []byte) bool { return bytes.Equal(run, w.run.ID[:]) })
	})
}

func TestCheatInEveryAttemptEndsTheRunAndSpendsTheReadings(t *testing.T) {
	withEachServer(t, func(t *testing.T, cheat int) {
		w := newWorld(t, newTask(2, useCRH), 5)
		w.upload(0, 4)
		w.mishap = alteringAMessage(cheat, 100)
		err := w.play()
		w.wantCaught(cheat, 3)
		// The cloud tells only what it has seen itself.
		due := wire.ErrLinkLost
		if errors.Is(w.stops[0][0], share.ErrCheck) {
			due = wire.ErrCheckFailed
		}
		if len(w.stops) != 3 || w.results != 0 || !errors.Is(err, due) || w.areFree(0) {
			t.Errorf("after %d attempts and %d results: %v", len(w.stops), w.results, err)
		}
	})
}

func TestCheatInTwoAttemptsLeavesTheThirdRight(t *testing.T) {
	withEachServer(t, func(t *testing.T, cheat int) {
		w := newWorld(t, newTask(2, useCRH), 5)
		w.upload(0, 4)
		agendas := map[share.Digest]bool{}
		altering := alteringAMessage(cheat, 2)
		w.mishap.deviate = func(attempt *mpc.Attempt, links *sharetest.Links) {
			if altering.deviate(attempt, links); attempt.Input.Server == 0 {
				agendas[attempt.Input.Agenda] = true
			}
		}
		w.wantSolved(w.crowd...)
		if w.wantCaught(cheat, 2); len(agendas) != 3 {
			t.Errorf("three attempts have %d agendas", len(agendas))
		}
	})
}

// This was the way to publish a chosen user's route.
func TestCheatByAlteringItsOwnShareOfAnUpload(t *testing.T) {
	withEachServer(t, func(t *testing.T, cheat int) {
		for side := range 2 {
			w := newWorld(t, newTask(2, useCRH), 5)
			w.upload(0, 4)
			w.mishap.deviate = func(attempt *mpc.Attempt, _ *sharetest.Links) {
				honest := attempt.Input.Component
				attempt.Input.Component = func(component, user int, into []byte) {
					if honest(component, user, into); attempt.Input.Server == cheat && component == (cheat+side)%mpc.Servers && user == 3 {
						into[len(into)-2] ^= 4
					}
				}
			}
			if err := w.play(); err == nil || w.results != 0 {
				t.Errorf("there is a result, or %v", err)
			}
			w.wantCaught(cheat, 3)
		}
	})
}

func TestCheatByAlteringAStoredUpload(t *testing.T) {
	w := newWorld(t, newTask(2, useCRH), 5)
	w.upload(0, 4)
	w.playUntil(w.isListed)
	stored := w.disk.Load(mpc.MaskedRecords)[2]
	altered := bytes.Clone(stored.Value)
	altered[0] ^= 1
	w.disk[stored.Key] = altered
	// The second authority holds the same component, and so is sent the same bits.
	attempt := must(w.keeper(1).Begin(1))
	for _, record := range w.disk.Load(mpc.MaskedRecords) {
		if err := attempt.TakeMasked(record.Value); err != nil {
			wantError(t, err, "not the one that its user signed for")
			break
		}
	}
	if !attempt.NeedsMasked() {
		t.Error("an authority takes an altered upload")
	}
	w.authorities[1].Crash()
	if err := w.play(); !errors.Is(err, wire.ErrCheckFailed) {
		t.Errorf("an honest cloud with a damaged disk ends with %v", err)
	}
}

func TestCheatingCloudGetsThreeAttemptsAndOneResult(t *testing.T) {
	listed := func() *world {
		w := newWorld(t, newTask(2), 5)
		w.wantAnswered(listing(w.agree(proposalOf(w.upload(0, 4)))))
		return w
	}
	// An authority restarts after each step.
	step := func(w *world, step func(*mpc.Keeper) error) error {
		defer w.authorities[0].Crash()
		defer w.authorities[0].Save()
		return step(w.keeper(0))
	}
	begin := func(w *world, number uint32) (attempt *mpc.Attempt, err error) {
		err = step(w, func(k *mpc.Keeper) error { attempt, err = k.Begin(number); return err })
		return attempt, err
	}
	open := func(w *world, attempt *mpc.Attempt) error {
		return step(w, func(k *mpc.Keeper) error { return k.Open(attempt) })
	}

	w := listed()
	for i, number := range []uint32{0, 1, 1, 3, 2, 3, 4} {
		if _, err := begin(w, number); (err == nil) != (i == 1 || i == 3) {
			t.Errorf("call %d, for attempt %d: %v", i, number, err)
		}
	}

	w = listed()
	first, second := must(begin(w, 1)), must(begin(w, 2))
	wantError(t, open(w, first), "a later attempt")
	check(t, open(w, second))
	wantError(t, open(w, second), "a later attempt")
	_, err := begin(w, 3)
	wantError(t, err, "used up")
	_, err = w.ask(0, &wire.Request{Kind: &wire.Request_Attest{}})
	wantError(t, err, "cannot sign")
}

// An authority that took a run anew would have all its attempts again, and would vouch that it opened nothing.
func TestCheatingCloudCannotHaveARunAdmittedAgain(t *testing.T) {
	w := newWorld(t, newTask(2, useCRH), 5)
	w.upload(0, 4)
	w.playUntil(w.isListing)
	agreement := w.requests[0].GetList()
	w.playUntil(func() bool { return w.results == 1 })

	a := w.authorities[0]
	a.End(w.run.ID)
	a.Save()
	a.Crash()
	if err := a.Admit(w.now, a.cloud, w.run.Cloud, w.run.Run, &wire.Admit{Now: w.now.UnixNano(), Takeover: true}); !errors.Is(err, wire.ErrAnotherRun) {
		t.Errorf("it is admitted again, or %v", err)
	}
	// Nor would the other give its seeds to one that had lost all record of the run.
	_, err := w.ask(1, &wire.Request{Kind: &wire.Request_Repair{Repair: agreement}})
	wantError(t, err, "needs no repairs")
}

func TestCheatWhoStopsAtTheOpeningGetsNoSecondResult(t *testing.T) {
	withEachServer(t, func(t *testing.T, server int) {
		w := newWorld(t, newTask(2, useCRH), 5)
		w.upload(0, 4)
		w.playUntil(w.isListed)
		var withheld mishap
		withheld.crashes[server] = afterSavingTheOpening
		backup := w.disk.Load("")
		w.attempt(withheld)
		// A cloud that has forgotten all this asks again.
		clear(w.disk)
		w.disk.Save(backup)
		w.bootCloud()
		if err := w.play(); !errors.Is(err, wire.ErrLinkLost) || len(w.stops) != 1 {
			t.Errorf("after %d attempts: %v", len(w.stops), err)
		}
	})
}

func TestReadingsAreFreeAgainOnlyIfNothingWasOpenedOrKept(t *testing.T) {
	for name, c := range map[string]struct {
		users, floor int
		free         bool
	}{"a result": {5, 3, false}, "too few users": {4, 3, true}, "nothing kept": {5, 5, true}} {
		w := newWorld(t, newTask(2, useCRH, func(t *task.Task) { t.MinObservers = c.floor }), 5)
		for k := range c.users {
			w.deliver(k, w.crowd[k][k%4/3:][:1])
		}
		if _ = w.play(); w.areFree(0) != c.free {
			t.Errorf("%s: the readings are free: %t", name, !c.free)
		}
	}
}

// A forgery is a result that the cloud has changed and signed again, as it would reach a verifier and a user.
type forgery struct {
	result      *task.Result
	typical     []float64
	receipt     *wire.Receipt
	computation *wire.Computation
}

func TestCheatingCloudCannotAlterAResult(t *testing.T) {
	w := newWorld(t, newTask(6, useCRH), 5, 0)
	w.references = []task.Reading{{Object: 0, Value: w.crowd[0][0].Value}}
	w.upload(0, 4)
	w.wantSolved(w.crowd...)
	var honest wire.Outcome
	check(t, proto.Unmarshal(w.disk[mpc.StateRecords+"outcome"], &honest))

	// redo has the result follow from the forger's numbers and references.
	redo := func(f *forgery, references ...task.Reading) {
		terms := *w.run.Task
		terms.Known = references
		f.result, f.typical = must2(must(onshares.NewPlan(&terms)).ResultOf(f.computation.Numbers, 5))
	}
	recommit := func(f *forgery) {
		f.computation.Numbers[13] += 8
		redo(f, w.references...)
		f.receipt.Cloud.Commitment = mpc.CommitmentOf(f.computation)
	}
	for name, forge := range map[string]func(*forgery){
		"":                   func(*forgery) {},
		"a value":            func(f *forgery) { f.result.Truths[1].Value += 0.001 },
		"an uncertainty":     func(f *forgery) { f.result.Truths[1].Uncertainty /= 2 },
		"a count":            func(f *forgery) { f.result.Truths[1].Observers *= 2 },
		"a status":           func(f *forgery) { f.result.Truths[1].Status = task.StatusDisputed },
		"a line left out":    func(f *forgery) { f.result.Truths[1] = f.result.Truths[5] },
		"a line made up":     func(f *forgery) { f.result.Truths[5] = f.result.Truths[1] },
		"whether it settled": func(f *forgery) { f.result.Converged = !f.result.Converged },
		"its numbers":        func(f *forgery) { f.computation.Numbers[13] += 8; redo(f, w.references...) },
		"its references": func(f *forgery) {
			var agenda wire.Agenda
			check(t, proto.Unmarshal(f.computation.Agenda, &agenda))
			agenda.ReferenceValues[0] += 10
			f.computation.Agenda = wire.Marshal(&agenda)
			redo(f, roles.JoinReadings(agenda.ReferenceObjects, agenda.ReferenceValues)...)
		},
		"its task": func(f *forgery) {
			other := *w.run.Task
			other.Range = []float64{other.Range[0], 2 * other.Range[1]}
			f.computation.Run = must(roles.NewRun(&other, nil, [16]byte{}, w.run.Cloud)).Bytes
			other.Known = w.references
			f.result, f.typical = must2(must(onshares.NewPlan(&other)).ResultOf(f.computation.Numbers, 5))
		},
		"a plain receipt": func(f *forgery) {
			f.result.Truths[1].Value++
			f.receipt.Format = wire.PlainReceipt
		},
		"every commitment": func(f *forgery) {
			recommit(f)
			for i := range f.receipt.Authorities {
				f.receipt.Authorities[i].Commitment = f.receipt.Cloud.Commitment
			}
		},
		"its signers": func(f *forgery) {
			recommit(f)
			f.receipt.Authorities = []wire.Statement{f.receipt.Cloud}
			f.receipt.Authorities[0] = must(f.receipt.Sign(w.identity, f.receipt.Cloud))
		},
		"its own commitment": recommit,
	} {
		f := &forgery{receipt: must(wire.ParseReceipt(w.ended.Result.Receipt)), computation: &wire.Computation{}}
		f.result, f.typical = must2(w.run.DecodeResult(honest.Result))
		check(t, proto.Unmarshal(f.receipt.Computation, f.computation))
		forge(f)
		f.receipt.Computation = wire.Marshal(f.computation)
		f.receipt.Cloud = must(f.receipt.Sign(w.identity, history.WithDigests(f.receipt.Cloud, f.result)))

		attested, err := soothsum.Verify(f.result.Lines(), f.receipt.JSON())
		_, _, usersErr := w.run.CheckOutcome(&wire.Outcome{Result: roles.EncodeResult(f.result, f.typical), Receipt: f.receipt.JSON()})
		if (err == nil) != (name == "") || (usersErr == nil) != (name == "") {
			t.Errorf("with %q altered, a verifier says %v, and a user %v", name, err, usersErr)
		}
		if name == "" && (!attested.Checked || len(attested.CloudsWord) != 1 || !strings.Contains(attested.CloudsWord[0], "references are true")) {
			t.Errorf("a verifier says %+v", attested)
		}
	}

	// Only users are told the crowd's typical error, which they score themselves by.
	result, typical := must2(w.run.DecodeResult(honest.Result))
	typical[0] *= 2
	_, _, err := w.run.CheckOutcome(&wire.Outcome{Result: roles.EncodeResult(result, typical), Receipt: honest.Receipt})
	wantError(t, err, "altered")

	result, typical = must2(w.run.DecodeResult(honest.Result))
	result.MisfitReferences = !result.MisfitReferences
	_, _, err = w.run.CheckOutcome(&wire.Outcome{Result: roles.EncodeResult(result, typical), Receipt: honest.Receipt})
	wantError(t, err, "altered")

	// Nor can it pass off another run's result.
	earlier := w.ended.Result.Receipt
	w.open(newTask(6, useCRH), 0)
	_, _, err = w.run.CheckOutcome(&wire.Outcome{Result: honest.Result, Receipt: earlier})
	wantError(t, err, "not this run's")
}

func must2[A, B any](a A, b B, err error) (A, B) { return a, must(b, err) }

func TestAnAuthorityRefusesWhatPassesItsMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("whole runs on shares take seconds")
	}
	limit := func(w *world, bytes int64) {
		w.authorities[1].Policy.MaxMemory = bytes
		w.authorities[1].Crash()
	}
	w := newWorld(t, newTask(1000, useCRH), 6)
	a, plan := w.authorities[1], w.run.Plan
	limit(w, plan.Memory(5))
	larger := must(roles.NewRun(newTask(1000, expecting(6)), nil, [16]byte{}, w.run.Cloud, w.run.Authorities...))
	err := a.Admit(w.now, a.cloud, w.run.Cloud, larger, &wire.Admit{Now: w.now.UnixNano(), Takeover: true})
	if mend, _ := remedy.Of(err); isSetback(err) || mend.Setting != remedy.MaxMemory {
		t.Errorf("a task that expects more users is admitted, or %v", err)
	}
	a.Crash()

	// A task that expects no number can outgrow the limit. That costs one attempt, and the uploads wait for the operator.
	for k := range w.crowd {
		for j := len(w.crowd[k]); j < 600; j++ {
			w.crowd[k] = append(w.crowd[k], task.Reading{Object: j, Value: float64(20 + k)})
		}
	}
	w.upload(0, 5)
	w.playUntil(func() bool { return len(w.stops) == 1 })
	for range 10 {
		w.step()
	}
	_, err = w.call(1, w.run.Cloud, w.cloud.List())
	if mend, _ := remedy.Of(err); !isSetback(err) || mend.Setting != remedy.MaxMemory || len(w.stops) != 1 {
		t.Fatalf("after %d attempts, the authority says %v", len(w.stops), err)
	}
	limit(w, plan.Memory(6))
	w.wantSolved(w.crowd...)
}
