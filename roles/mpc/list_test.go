package mpc_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Most of these tests play a cloud that deviates, against the authorities' machines.

func proposalOf(entries []*wire.UploadEntry, more ...*wire.UploadEntry) *wire.Proposal {
	return &wire.Proposal{Entries: slices.Concat(entries, more)}
}

func proposing(proposal *wire.Proposal) *wire.Request {
	return &wire.Request{Kind: &wire.Request_Propose{Propose: proposal}}
}

func listing(agreement *wire.Agreement) *wire.Request {
	return &wire.Request{Kind: &wire.Request_List{List: agreement}}
}

// agree gets both authorities' objections to a proposal.
func (w *world) agree(proposal *wire.Proposal) *wire.Agreement {
	w.t.Helper()
	agreement := &wire.Agreement{Proposal: proposal}
	for i := range w.authorities {
		answer, err := w.ask(i, proposing(proposal))
		objections := &wire.Objections{}
		check(w.t, errors.Join(err, proto.Unmarshal(answer, objections)))
		agreement.Objections = append(agreement.Objections, objections)
	}
	return agreement
}

// wantRefused checks that each authority refuses a request. It then undoes that, since a refusal ends the run.
func (w *world) wantRefused(request *wire.Request, reason string) {
	w.t.Helper()
	for i, a := range w.authorities {
		restore := a.backUp()
		_, err := w.ask(i, request)
		wantError(w.t, err, reason)
		restore()
	}
}

func (w *world) wantAnswered(request *wire.Request) {
	w.t.Helper()
	for i := range w.authorities {
		_, err := w.ask(i, request)
		check(w.t, err)
	}
}

const fourCount = "4 uploads count, and min_users is 5"

func TestAnUploadThatItsUserDoesNotStandByCountsTowardNoFloor(t *testing.T) {
	for name, fifth := range map[string]func(*world) parcel{
		"withdrawn at the first authority": func(w *world) parcel {
			defer w.withdraw(4, 0, 1)
			return w.deliver(4, w.crowd[4])
		},
		"withdrawn at the second authority": func(w *world) parcel {
			defer w.withdraw(4, 0, 2)
			return w.deliver(4, w.crowd[4])
		},
		"withdrawn and then shown again": func(w *world) parcel {
			p := w.deliver(4, w.crowd[4])
			w.withdraw(4, 1, 2)
			must(w.submit(4, 0, p.upload.Statement))
			must(w.submit(4, 1, p.upload.Statement))
			return p
		},
		"older": func(w *world) parcel {
			older := w.deliver(4, w.crowd[4])
			w.deliver(4, shifted(w.crowd[4], 20))
			return older
		},
		"copied": func(w *world) parcel { return w.copyOf(4, w.deliver(5, w.crowd[5])) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, newTask(2), 6)
			proposal := proposalOf(w.upload(0, 3), fifth(w).entry())
			w.wantRefused(listing(w.agree(proposal)), fourCount)
		})
	}
}

// copyOf is another user's masked bits and seals, under this one's key.
func (w *world) copyOf(k int, p parcel) parcel {
	return parcel{w.user(k), &wire.Upload{Statement: w.user(k).sign(p.upload.Statement), Seals: p.upload.Seals}, p.masked}
}

func TestAuthorityRefusesAnEntryThatIsMadeUpOrRepeated(t *testing.T) {
	w := newWorld(t, newTask(2), 6)
	four, good := w.upload(0, 3), w.deliver(4, w.crowd[4]).entry()
	newer := w.deliver(0, shifted(w.crowd[0], 1)).entry()
	w.withdraw(5)
	stranger := &device{identity: must(bootstrap.NewIdentity())}
	forStranger := func(signer int, own *wire.Ticket) *wire.Ticket {
		identity := w.identity
		if signer > 0 {
			identity = w.authorities[signer-1].Identity
		}
		return must(wire.SignTicket(identity, w.run.ID, stranger.holder(), own.Seat, 0, [wire.PseudonymBytes]byte(own.Pseudonym)))
	}
	replace := func(e, with *wire.UploadEntry) {
		e.Reset()
		proto.Merge(e, with)
	}
	for name, c := range map[string]struct {
		change func(*wire.UploadEntry)
		reason string
	}{
		"unsigned":              {func(e *wire.UploadEntry) { e.Statement.Signature = nil }, "not signed by the tickets' holder"},
		"with a higher counter": {func(e *wire.UploadEntry) { e.Statement.Counter++ }, "not signed by the tickets' holder"},
		"with other bits":       {func(e *wire.UploadEntry) { e.MaskedHash[0]++ }, "not the one that its user signed for"},
		"with other seals":      {func(e *wire.UploadEntry) { e.Seals[1] = four[1].Seals[1] }, "not the one that its user signed for"},
		"with one ticket":       {func(e *wire.UploadEntry) { e.Tickets = e.Tickets[:1] }, "a ticket from each authority"},
		"in an empty seat":      {func(e *wire.UploadEntry) { e.Tickets = w.user(5).tickets() }, "for another peer"},
		"empty":                 {func(e *wire.UploadEntry) { e.Reset() }, "a ticket from each authority"},
		"repeated":              {func(e *wire.UploadEntry) { replace(e, four[1]) }, "names a user twice"},
		"beside an older one":   {func(e *wire.UploadEntry) { replace(e, newer) }, "names a user twice"},
		"for another run": {func(e *wire.UploadEntry) {
			e.Statement.Run[0]++
			e.Statement = w.user(4).sign(e.Statement)
		}, "for this run"},
		"with two seeds": {func(e *wire.UploadEntry) {
			e.Statement.SeedHashes = e.Statement.SeedHashes[:2]
			e.Statement = w.user(4).sign(e.Statement)
		}, "malformed"},
		"a withdrawal": {func(e *wire.UploadEntry) {
			e.Tickets, e.Statement = w.user(5).tickets(), w.user(5).statement()
		}, "not the one that its user signed for"},
		"with tickets of the cloud's own": {func(e *wire.UploadEntry) {
			e.Tickets = []*wire.Ticket{forStranger(0, e.Tickets[0]), forStranger(0, e.Tickets[1])}
			e.Statement = stranger.sign(e.Statement)
		}, "not signed by this run's authority"},
		"with a member's second ticket": {func(e *wire.UploadEntry) {
			e.Tickets = []*wire.Ticket{forStranger(1, e.Tickets[0]), forStranger(2, four[0].Tickets[1])}
			e.Statement = stranger.sign(e.Statement)
		}, "names a user twice"},
	} {
		t.Run(name, func(t *testing.T) {
			w.t = t
			entry := proto.CloneOf(good)
			c.change(entry)
			w.wantRefused(proposing(proposalOf(four, entry)), c.reason)
		})
	}
}

func TestOneWithdrawnUploadAndFourEmptySeatsDoNotPassMinUsers(t *testing.T) {
	w := newWorld(t, newTask(2), 5)
	entries := w.upload(0, 0)
	w.withdraw(0, 1, 2)
	var empty []*wire.UploadEntry
	for k := 1; k < 5; k++ {
		seat := proto.CloneOf(entries[0])
		seat.Tickets, seat.Statement.Holder = w.user(k).tickets(), []byte(w.user(k).holder())
		empty = append(empty, seat)
	}
	w.wantRefused(proposing(proposalOf(entries, empty...)), "not signed by the tickets' holder")
	w.wantRefused(listing(w.agree(proposalOf(entries))), "0 uploads count, and min_users is 5")
}

func TestAuthorityRefusesObjectionsThatAreNotTheOthersOwn(t *testing.T) {
	w := newWorld(t, newTask(2), 7)
	entries := w.upload(0, 6)
	w.withdraw(6, 0, 2)
	honest, other := w.agree(proposalOf(entries)), w.agree(proposalOf(entries[:6]))
	changed := func(change func(all []*wire.Objections) []*wire.Objections) *wire.Request {
		agreement := proto.CloneOf(honest)
		agreement.Objections = change(agreement.Objections)
		return listing(agreement)
	}
	const unsigned = "objections are not signed for this list"
	w.wantRefused(changed(func(all []*wire.Objections) []*wire.Objections { return all[:1] }), "lacks an authority's objections")
	w.wantRefused(changed(func(all []*wire.Objections) []*wire.Objections { return append(all[:1], all[0]) }), unsigned)
	w.wantRefused(changed(func([]*wire.Objections) []*wire.Objections { return other.Objections }), unsigned)
	for _, alter := range []func(*wire.Objections){
		func(o *wire.Objections) { o.Later = nil },
		func(o *wire.Objections) { o.Unopened = []uint32{0} },
		func(o *wire.Objections) { o.SealingKey = w.sealingKey(0).PublicKey().Bytes() },
	} {
		agreement := proto.CloneOf(honest)
		alter(agreement.Objections[1])
		w.wantRefused(listing(agreement), unsigned)
	}

	// Nor can an authority leave a user out on its own word.
	framed := proto.CloneOf(honest)
	framed.Objections[1].Later[0].Holder = entries[0].Statement.Holder
	framed.Objections[1].Signature = must(wire.Signature(w.authorities[1].Identity, framed.Objections[1]))
	w.wantRefused(listing(framed), "an authority's objection is refused")
	w.wantAnswered(listing(honest))
}

// The cloud has objections to an older upload, and would have the user believe that the newer is delivered.
func TestASecondProposalDeliversNoStatement(t *testing.T) {
	w := newWorld(t, newTask(2), 5)
	entries := w.upload(0, 4)
	w.agree(proposalOf(entries))
	newer := w.pack(4, shifted(w.crowd[4], 20), false)
	for i, a := range w.authorities {
		must(w.consider(a, proposing(proposalOf(entries[:4], newer.entry()))))
		if err := w.tell(4, 1+i); !errors.Is(err, wire.ErrTooLate) {
			t.Errorf("authority %d answers the newer statement with %v", i, err)
		}
	}
}

// The last upload closes the run before its user has reached the authorities.
func TestAStatementInTheFirstProposalIsSaved(t *testing.T) {
	w := newWorld(t, newTask(2), 5)
	older, newer := w.upload(0, 4), w.pack(4, shifted(w.crowd[4], 20), false)
	w.agree(proposalOf(older[:4], newer.entry()))
	check(t, errors.Join(w.tell(4, 1), w.tell(4, 2)))
	w.wantRefused(listing(w.agree(proposalOf(older))), fourCount)
}

func TestAuthorityTakesOneList(t *testing.T) {
	w := newWorld(t, newTask(2), 6, 0)
	entries := w.upload(0, 5)
	withReference := proposalOf(entries[:5])
	withReference.ReferenceObjects, withReference.ReferenceValues = []uint32{0}, []float64{50}
	good, others := w.agree(proposalOf(entries[:5])), []*wire.Agreement{w.agree(proposalOf(entries)), w.agree(withReference)}
	list := must(w.run.Settle(good))
	for i := range w.authorities {
		_, err := w.call(i, w.run.Cloud, list)
		wantError(t, err, "has no list")
	}
	w.wantRefused(listing(w.agree(proposalOf(entries[:4]))), fourCount)
	w.wantAnswered(listing(good))
	w.wantAnswered(listing(good))
	for _, other := range others {
		w.wantRefused(listing(other), "gets only one")
	}
	for i := range w.authorities {
		_, err := w.call(i, w.user(0).holder(), list)
		wantError(t, err, "has no list")
		must(w.call(i, w.run.Cloud, list))
	}
}

func TestAuthoritiesComputeOnlyOnTheSameList(t *testing.T) {
	w := newWorld(t, newTask(2), 6)
	entries := w.upload(0, 5)
	agreements := []*wire.Agreement{w.agree(proposalOf(entries[:5])), w.agree(proposalOf(entries[1:]))}
	for i, agreement := range agreements {
		must(w.ask(i, listing(agreement)))
	}
	_, err := w.call(1, w.run.Authorities[0], must(w.run.Settle(agreements[0])))
	wantError(t, err, "different lists")
	must(w.call(1, w.run.Authorities[0], must(w.run.Settle(agreements[1]))))
}

func TestAuthorityTakesNothingAfterARefusal(t *testing.T) {
	w := newWorld(t, newTask(2), 5)
	entries := w.upload(0, 4)
	good := w.agree(proposalOf(entries))
	_, err := w.ask(0, listing(w.agree(proposalOf(entries[:4]))))
	wantError(t, err, fourCount)
	_, err = w.ask(0, listing(good))
	wantError(t, err, fourCount)
}

// rerunWorld has had a run of six users, and opened another.
func rerunWorld(t *testing.T) *world {
	w := newWorld(t, newTask(2, useCRH, expecting(6)), 6)
	w.upload(0, 5)
	check(t, w.play())
	w.open(newTask(2, useCRH))
	return w
}

func TestARefusedRerunKeepsItsUploadsUntilItIsAllowed(t *testing.T) {
	t.Parallel()
	w := rerunWorld(t)
	w.upload(0, 4)
	w.playUntil(w.isListing)
	for i, a := range w.authorities {
		_, refusal := w.ask(i, w.requests[i])
		if !errors.Is(refusal, wire.ErrRerun) || !isSetback(refusal) {
			t.Fatalf("authority %d answers a rerun with %v", i, refusal)
		}
		_, err := w.call(i, w.run.Cloud, w.cloud.List())
		wantError(t, err, "has no list")
		mend, _ := remedy.Of(refusal)
		a.Policy.AllowedReruns = []string{mend.Value}
		a.Crash()
	}
	w.bootCloud()
	w.wantSolved(w.crowd[:5]...)
}

// Trying list after list would tell a cloud which users were in an earlier run.
func TestARefusedRerunGetsNoOtherList(t *testing.T) {
	t.Parallel()
	w := rerunWorld(t)
	entries := w.upload(0, 5)
	refused, other := w.agree(proposalOf(entries[:5])), w.agree(proposalOf(entries))
	for i := range w.authorities {
		_, err := w.ask(i, listing(refused))
		wantError(t, err, "this is a rerun")
	}
	w.wantRefused(listing(other), "gets only one")
}

func TestAReferenceCountsOnlyAtAPlaceThatTheRunNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newTask(3, useCRH), 5, 1)
	proposal := proposalOf(w.upload(0, 4))
	for reason, reference := range map[string]task.Reading{
		"a place that the run did not name": {Object: 2, Value: 25},
		"do not fit the task's objects":     {Object: 3, Value: 25},
		"objects and values":                {Object: 1, Value: math.NaN()},
	} {
		proposal.ReferenceObjects, proposal.ReferenceValues = []uint32{uint32(reference.Object)}, []float64{reference.Value}
		w.wantRefused(proposing(proposal), reason)
	}

	w.references = []task.Reading{{Object: 1, Value: 25}, {Object: 2, Value: 26}}
	check(t, w.play())
	w.references = w.references[:1]
	w.wantResult(w.ended.Result, w.crowd)
	if !slices.Contains(w.events, event.Event(event.ReferencesMoved{References: 1})) {
		t.Errorf("the cloud does not say that it left one out: %v", w.events)
	}
}
