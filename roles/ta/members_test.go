package ta

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// noSecrets is a protocol that adds nothing to a ticket. It is its own keeper, which is asked for nothing else.
type noSecrets struct{ Keeper }

func (p noSecrets) NewKeeper(*Run, []state.Record) (Keeper, error) { return p, nil }
func (noSecrets) CheckSize(*roles.Run, int64) error                { return nil }

func (noSecrets) Serve(*Server)                   {}
func (noSecrets) Grant(uint32, *wire.Grant) error { return nil }

type party struct {
	*Machine
	key     crypto.PrivKey
	id      peer.ID
	address []multiaddr.Multiaddr
}

func newParty(t *testing.T, sponsors ...peer.ID) (p party) {
	key, err := bootstrap.NewIdentity()
	if err == nil {
		p.Machine, err = NewMachine(key, Policy{Floors: task.DefaultFloors, Sponsors: sponsors}, Protocols{task.Rounds: noSecrets{}}, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	p.id, _ = peer.IDFromPrivateKey(key)
	p.key, p.address = key, []multiaddr.Multiaddr{multiaddr.StringCast("/dns4/ta.example.org/tcp/4711/p2p/" + p.id.String())}
	return p
}

// link issues a token, and reads its link back as a user would.
func (p party) link(t *testing.T, token wire.Token, partner party) wire.Invites {
	invite := wire.Invite{Bootstrap: p.address, Authority: p.id, Token: token, Gateway: "https://soothsum1.example.org/"}
	_, issueErr := p.Operate(time.Now(), &wire.Operation{Issue: [][]byte{token[:]}})
	vouchErr := invite.Vouch(p.key, partner.address)
	invites, err := wire.ParseInvites(invite.Link(""))
	if err = errors.Join(issueErr, vouchErr, err); err != nil || len(invites) != 2 || invites[1].Authority != partner.id {
		t.Fatal(invites, err)
	}
	return invites
}

func TestSecondAuthorityAdmitsWhomTheFirstAdmits(t *testing.T) {
	first, stranger, secret := newParty(t), newParty(t), []byte("a user's credential")
	second, third, strict := newParty(t, first.id), newParty(t, first.id), newParty(t)
	enrol := func(at party, hello *wire.Hello, refusal string) {
		t.Helper()
		if _, _, err := at.Enrol(time.Now(), hello); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("got %v, and wanted %q", err, refusal)
		}
	}
	unsponsored := func(at party, hello *wire.Hello) {
		t.Helper()
		_, _, err := at.Enrol(time.Now(), hello)
		if got, _ := remedy.Of(err); got.Setting != remedy.AdmitFrom {
			t.Errorf("got %v, with the remedy %+v", err, got)
		}
	}
	invites := first.link(t, first.mint.Token(wire.User), second)
	// What the second is shown is of no use at the first, even before the user has been there.
	shown := invites[1].Hello(secret)
	unsponsored(first, shown)
	enrol(first, &wire.Hello{Token: shown.Token}, "not issued")
	unsponsored(third, shown)

	enrol(first, invites[0].Hello(secret), "")
	enrol(second, shown, "")
	enrol(second, invites[1].Hello([]byte("another's")), "already been used")
	unsponsored(strict, first.link(t, first.mint.Token(wire.User), strict)[1].Hello(secret))
	unsponsored(second, stranger.link(t, stranger.mint.Token(wire.User), second)[1].Hello(secret))
	unsponsored(second, first.link(t, first.mint.Token(wire.Cloud), second)[1].Hello(secret))
	unsponsored(second, first.link(t, first.mint.Token(wire.Operator), second)[1].Hello(secret))

	own := second.link(t, second.mint.Token(wire.User), first)[0]
	enrol(second, first.link(t, first.mint.seal(own.Token, 0), second)[1].Hello(secret), "another invite has this one's ID")
	enrol(second, own.Hello(secret), "")

	if _, err := second.Operate(time.Now(), &wire.Operation{Revoke: true, Members: []string{invites[0].Token.Member()}}); err != nil {
		t.Fatal(err)
	}
	enrol(second, shown, "revoked")
}

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPeerID() peer.ID { return must(peer.IDFromPrivateKey(must(bootstrap.NewIdentity()))) }

// invite issues one at noon that lasts an hour, and returns its holder's hello.
func (p party) invite(role wire.Role) *wire.Hello {
	token := p.mint.Token(role)
	must(p.Operate(noon, &wire.Operation{Issue: [][]byte{token[:]}, ExpiresIn: new(int64(time.Hour))}))
	return &wire.Hello{Token: token[:], Credential: token[:]}
}

func (p party) redeem(hello *wire.Hello) Member {
	member, _, err := p.Enrol(noon, hello)
	return must(member, err)
}

// propose makes a new cloud's run, whose period is the hour before end. With a zero end, it has no period.
func (p party) propose(name string, end time.Time) *roles.Run {
	terms := task.Default()
	terms.Name, terms.Objects, terms.Range, terms.ExpectedUsers = name, []string{"a"}, []float64{0, 1}, 5
	if !end.IsZero() {
		terms.Time = &task.Time{Start: task.MomentOf(end.Add(-time.Hour)), End: task.MomentOf(end), Bucket: task.Duration{Duration: time.Hour}}
	}
	return must(roles.NewRun(&terms, nil, [16]byte{}, newPeerID(), p.id))
}

// admit asks at noon, for a cloud whose clock is ahead by lead.
func (p party) admit(cloud Member, run *roles.Run, lead time.Duration) error {
	return p.Admit(noon, cloud, run.Cloud, run, &wire.Admit{Now: noon.Add(lead).UnixNano()})
}

func TestAnExpiredInviteSeesToItsRunsAndJoinsNoOther(t *testing.T) {
	a, later := newParty(t), noon.Add(2*time.Hour)
	joined, other := a.propose("joined", time.Time{}), a.propose("other", time.Time{})
	for _, run := range []*roles.Run{joined, other} {
		check(t, a.admit(a.redeem(a.invite(wire.Cloud)), run, 0))
	}
	hello, holder := a.invite(wire.User), []byte(newPeerID())
	user := a.redeem(hello)
	must(a.Grant(noon, user, &wire.TicketRequest{Run: joined.ID[:], Peer: holder}))
	if offers := a.Offers(noon, user).Offers; len(offers) != 2 {
		t.Fatalf("before its expiry, it is offered %v", offers)
	}

	if _, _, err := a.Enrol(later, hello); !errors.Is(err, errExpired) {
		t.Errorf("a call that awaits nothing got %v", err)
	}
	hello.Awaiting = true
	if member, _, err := a.Enrol(later, hello); err != nil || member != user {
		t.Errorf("a call that awaits a run got %v, as member %s", err, member)
	}
	if offers := a.Offers(later, user).Offers; len(offers) != 1 || !bytes.Equal(offers[0].Run, joined.ID[:]) {
		t.Errorf("it should be offered only the run that it has joined, and got %v", offers)
	}
	if _, err := a.Grant(later, user, &wire.TicketRequest{Run: other.ID[:], Peer: holder}); !errors.Is(err, errExpired) {
		t.Errorf("a request for a new ticket got %v", err)
	}

	unused := a.invite(wire.User)
	unused.Awaiting = true
	if _, _, err := a.Enrol(later, unused); !errors.Is(err, errExpired) {
		t.Errorf("an invite that expired unused got %v", err)
	}
	must(a.Operate(later, &wire.Operation{Revoke: true, Members: []string{user.String()}}))
	if _, _, err := a.Enrol(later, hello); err == nil || !strings.Contains(err.Error(), "revoked") {
		t.Errorf("a revoked invite got %v", err)
	}
}

func TestAnOutcomeIsDeletedAfter30DaysThoughNoOtherRunEnds(t *testing.T) {
	a, store := newParty(t), must(state.Open(t.TempDir(), "ta"))
	defer store.Close()
	cloud, run, sealed := a.redeem(a.invite(wire.Cloud)), a.propose("once", time.Time{}), []byte("sealed")
	check(t, a.admit(cloud, run, 0))
	check(t, a.Finish(noon, cloud, run.Cloud, &wire.Finish{Run: run.ID[:]}, sealed))
	check(t, store.Save(a.Unsaved()...))

	const month = 30 * 24 * time.Hour
	for _, step := range []struct {
		age     time.Duration
		deletes bool
		left    []byte
	}{
		{month, false, sealed},
		{month + time.Second, true, nil},
		{month + time.Hour, false, nil},
	} {
		restarted := must(NewMachine(a.key, a.policy, a.protocols, must(store.Load("cloud/"))))
		deleted := restarted.ExpireOutcomes(noon.Add(step.age))
		check(t, store.Save(restarted.Unsaved()...))
		if left := must(store.Get(outcomeKey(run.ID[:]))); deleted != step.deletes || !bytes.Equal(left, step.left) {
			t.Errorf("after %s it reports %v, and holds %q", step.age, deleted, left)
		}
	}
}

func TestAFastClockIsRefusedOnlyForAPeriodThatHasNotEnded(t *testing.T) {
	const fast = 5 * time.Hour
	for _, c := range []struct {
		what    string
		end     time.Time
		lead    time.Duration
		refused bool
	}{
		{"a period to come", noon.Add(3 * time.Hour), fast, true},
		{"a period under way", noon.Add(time.Minute), fast, true},
		{"a period that has just ended", noon, fast, false},
		{"no period", time.Time{}, fast, false},
		{"a small lead", noon.Add(time.Hour), mostClockLead, false},
		{"a slow clock", noon.Add(time.Hour), -fast, false},
	} {
		t.Run(c.what, func(t *testing.T) {
			a := newParty(t)
			cloud, run := a.redeem(a.invite(wire.Cloud)), a.propose("hourly", c.end)
			err := a.admit(cloud, run, c.lead)
			if !c.refused {
				check(t, err)
				return
			}
			if err == nil {
				t.Fatal("the run was admitted")
			}
			if heard := wire.NewRefusal(err, wire.Refusal_REFUSED).From("the authority"); !errors.Is(heard, wire.ErrClockAhead) || !heard.Resumable {
				t.Errorf("the cloud hears %v, with Resumable %v", heard, heard.Resumable)
			}
			if offers := a.Offers(noon, a.redeem(a.invite(wire.User))).Offers; len(offers) > 0 {
				t.Errorf("users are offered %v", offers)
			}
			check(t, a.admit(cloud, run, 0)) // once the clock is put right
		})
	}
}
