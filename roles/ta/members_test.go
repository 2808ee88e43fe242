package ta

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/wire"
)

type party struct {
	*Machine
	key     crypto.PrivKey
	id      peer.ID
	address []multiaddr.Multiaddr
}

func newParty(t *testing.T, sponsors ...peer.ID) (p party) {
	key, err := bootstrap.NewIdentity()
	if err == nil {
		p.Machine, err = NewMachine(key, Policy{Sponsors: sponsors}, nil)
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
	invites := first.link(t, first.mint.Token(wire.User), second)
	// What the second is shown is of no use at the first, even before the user has been there.
	shown := invites[1].Hello(secret)
	enrol(first, shown, "--admit-from")
	enrol(first, &wire.Hello{Token: shown.Token}, "not issued")
	enrol(third, shown, "--admit-from")

	enrol(first, invites[0].Hello(secret), "")
	enrol(second, shown, "")
	enrol(second, invites[1].Hello([]byte("another's")), "already been used")
	enrol(strict, first.link(t, first.mint.Token(wire.User), strict)[1].Hello(secret), "--admit-from")
	enrol(second, stranger.link(t, stranger.mint.Token(wire.User), second)[1].Hello(secret), "--admit-from")
	enrol(second, first.link(t, first.mint.Token(wire.Cloud), second)[1].Hello(secret), "--admit-from")
	enrol(second, first.link(t, first.mint.Token(wire.Operator), second)[1].Hello(secret), "--admit-from")

	own := second.link(t, second.mint.Token(wire.User), first)[0]
	enrol(second, first.link(t, first.mint.seal(own.Token), second)[1].Hello(secret), "another invite has this one's ID")
	enrol(second, own.Hello(secret), "")

	if _, err := second.Operate(time.Now(), &wire.Operation{Revoke: true, Members: []string{invites[0].Token.Member()}}); err != nil {
		t.Fatal(err)
	}
	enrol(second, shown, "revoked")
}
