package ta

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/wire"
)

func (noSecrets) MovesSeats() bool { return false }

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, and wanted %q", err, text)
	}
}

// replacement makes a user's next invite, and reads it back as the user would.
func (p party) replacement(t *testing.T, user Member, partner party) wire.Invites {
	t.Helper()
	entry := must(p.Operate(noon, &wire.Operation{Replace: true, Members: []string{user.String()}})).Entries[0]
	operator := &Operator{identity: p.key, meetingPoints: p.address, partner: partner.address}
	invite := must(operator.inviteWith(p.mint.Replacement(user, entry.Generation), entry.Generation))
	return must(wire.ParseInvites(invite.Text()))
}

func TestAReplacementIsTheSameMemberAtBothAuthorities(t *testing.T) {
	first := newParty(t)
	second := newParty(t, first.id)
	lost, found := []byte("the lost device"), []byte("the new one")
	old := first.link(t, first.mint.Token(wire.User), second)
	user := first.redeem(old[0].Hello(lost))
	second.redeem(old[1].Hello(lost))
	fresh := first.replacement(t, user, second)
	if _, _, err := first.Enrol(noon, old[0].Hello(lost)); !errors.Is(err, wire.ErrReplaced) {
		t.Errorf("before the new device has called, the lost one got %v", err)
	}
	for i, a := range []party{first, second} {
		for _, invite := range []wire.Invite{old[i], fresh[i]} {
			invite.Generation++
			if _, _, err := a.Enrol(noon, invite.Hello(lost)); err == nil {
				t.Errorf("authority %d takes a generation that nobody issued", i)
			}
		}
		if member := a.redeem(fresh[i].Hello(found)); member != user || len(a.members) != 1 {
			t.Errorf("authority %d has the new device as %s, among %d members", i, member, len(a.members))
		}
		if _, _, err := a.Enrol(noon, old[i].Hello(lost)); !errors.Is(err, wire.ErrReplaced) {
			t.Errorf("authority %d tells the lost device %v", i, err)
		}
		if _, _, err := a.Enrol(noon, fresh[i].Hello(lost)); !errors.Is(err, wire.ErrSpent) {
			t.Errorf("authority %d tells a second holder of the new invite %v", i, err)
		}
	}
	_, err := second.Operate(noon, &wire.Operation{Replace: true, Members: []string{user.String()}})
	wantRefusal(t, err, "another authority invited")
}

func TestOnlyOneLiveUserIsReplaced(t *testing.T) {
	a := newParty(t)
	for range 2 {
		token := a.mint.Token(wire.User)
		must(a.Operate(noon, &wire.Operation{Issue: [][]byte{token[:]}, Name: "twin"}))
	}
	cloud, revoked, user := a.redeem(a.invite(wire.Cloud)), a.redeem(a.invite(wire.User)), a.redeem(a.invite(wire.User))
	must(a.Operate(noon, &wire.Operation{Revoke: true, Members: []string{revoked.String()}}))
	later := noon.Add(2 * time.Hour)
	a.Unsaved()
	for who, refusal := range map[string]string{
		"twin": "2 members have that name", "nobody": "no invite has", cloud.String(): "only a user's",
		revoked.String(): "revoked", user.String(): "needs a new expiry",
	} {
		_, err := a.Operate(later, &wire.Operation{Replace: true, Members: []string{who}})
		wantRefusal(t, err, refusal)
	}
	_, err := a.Operate(later, &wire.Operation{Replace: true})
	wantRefusal(t, err, "for one member")
	if changed := a.Unsaved(); len(changed) > 0 {
		t.Errorf("refusals have changed %v", changed)
	}
	renewal := &wire.Operation{Replace: true, Members: []string{user.String()}, ExpiresIn: new(int64(time.Hour))}
	if entry := must(a.Operate(later, renewal)).Entries[0]; entry.Status != "unused" || entry.Generation != 1 {
		t.Errorf("with a new expiry, the member is %v", entry)
	}
}

func TestASeatWithMasksStaysWithTheLostDevice(t *testing.T) {
	a := newParty(t)
	joined, next := a.propose("joined", time.Time{}), a.propose("next", time.Time{})
	check(t, a.admit(a.redeem(a.invite(wire.Cloud)), joined, 0))
	user := a.redeem(a.invite(wire.User))
	must(a.Grant(noon, user, &wire.TicketRequest{Run: joined.ID[:], Peer: []byte(newPeerID())}))
	a.redeem(a.replacement(t, user, newParty(t))[0].Hello([]byte("the new device")))

	if offers := a.Offers(noon, user).Offers; len(offers) != 1 || !offers[0].Closed {
		t.Errorf("the new device is offered %v", offers)
	}
	_, err := a.Grant(noon, user, &wire.TicketRequest{Run: joined.ID[:], Peer: []byte(newPeerID())})
	if !errors.Is(err, wire.ErrTooLate) {
		t.Errorf("its request for the seat got %v", err)
	}
	check(t, a.admit(a.redeem(a.invite(wire.Cloud)), next, 0))
	must(a.Grant(noon, user, &wire.TicketRequest{Run: next.ID[:], Peer: []byte(newPeerID())}))
}

func TestNamesAreIssuedAllOrNone(t *testing.T) {
	a := newParty(t)
	listing := func(names ...string) *wire.Operation {
		op := &wire.Operation{Names: names}
		for range names {
			token := a.mint.Token(wire.User)
			op.Issue = append(op.Issue, token[:])
		}
		return op
	}
	first := listing("bob", "ann")
	for range 2 { // an operator that missed the answer asks again
		roll := must(a.Operate(noon, first)).Entries
		if len(roll) != 2 || roll[0].Name != "ann" || roll[0].Id != wire.Token(first.Issue[1]).Member() {
			t.Fatalf("the roll is %v", roll)
		}
	}
	_, err := a.Operate(noon, listing("cy", "bob"))
	wantRefusal(t, err, `"bob" is a member already`)
	_, err = a.Operate(noon, listing("cy", "bob", "ann"))
	wantRefusal(t, err, `"ann" and 1 more`)
	if len(a.members) != 2 {
		t.Errorf("refused lists have left %d members", len(a.members))
	}
}

func TestOnlyTheDayOfACallIsKept(t *testing.T) {
	a := newParty(t)
	token := a.mint.Token(wire.User)
	must(a.Operate(noon, &wire.Operation{Issue: [][]byte{token[:]}}))
	midnight := noon.Add(-12 * time.Hour)
	for _, call := range []struct {
		what, credential string
		after            time.Duration
		probe            bool
		seen             int64
		saves            int
	}{
		{"a probe", "own", 0, true, 0, 0},
		{"the first call", "own", 0, false, midnight.Unix(), 1},
		{"a later one that day", "own", 11 * time.Hour, false, midnight.Unix(), 0},
		{"another device's", "other", 13 * time.Hour, false, midnight.Unix(), 0},
		{"the next day's", "own", 13 * time.Hour, false, midnight.AddDate(0, 0, 1).Unix(), 1},
	} {
		a.Unsaved()
		_, _, err := a.Enrol(noon.Add(call.after), &wire.Hello{Token: token[:], Credential: []byte(call.credential), Probe: call.probe})
		saves, seen := len(a.Unsaved()), must(a.Operate(noon, &wire.Operation{})).Entries[0].Seen
		if saves != call.saves || seen != call.seen {
			t.Errorf("%s made %d saves, and left it seen at %d: %v", call.what, saves, seen, err)
		}
	}
}
