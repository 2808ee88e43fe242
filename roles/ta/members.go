package ta

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// Enrol redeems an invite, or recognises the member that has redeemed it. A
// probe is checked alike, and redeems nothing.
func (m *Machine) Enrol(now time.Time, hello *wire.Hello) (Member, wire.Role, error) {
	member, role, err := m.identify(now, hello)
	if err != nil || role == wire.Operator {
		return 0, role, err
	}
	if err := m.checkCaller(now, member, hello); err != nil {
		return 0, 0, err
	}
	record, credential := m.members[member], sha256.Sum256(hello.Credential)
	// A partner hears of a replacement only from the new invite, and so does a backup.
	if hello.Generation > record.Generation {
		m.startGeneration(member, hello.Generation)
	}
	if m.Redeemed(member) && !hmac.Equal(record.Credential, credential[:]) {
		return 0, 0, remedy.With(wire.ErrSpent, remedy.Dir, "")
	}
	// Only the day is kept, since the hours at which a volunteer calls would tell when it is away.
	today := now.Truncate(24 * time.Hour).Unix()
	if !hello.Probe && (!m.Redeemed(member) || record.Seen != today) {
		record.Credential, record.Seen = credential[:], today
		m.saveMember(member)
	}
	return member, role, nil
}

// startGeneration shuts out the member's earlier invites, and leaves the new one unused.
func (m *Machine) startGeneration(member Member, generation uint32) {
	record := m.members[member]
	record.Generation, record.Credential = generation, nil
	m.saveMember(member)
}

// identify checks this authority's own token, or a sponsor's voucher. A sponsored user is listed
// from its first call, under the ID that its sponsor gave it.
func (m *Machine) identify(now time.Time, hello *wire.Hello) (Member, wire.Role, error) {
	if hello.GetVoucher() == nil {
		return m.mint.check(hello.GetToken(), hello.GetGeneration())
	}
	own, err := peer.IDFromPrivateKey(m.identity)
	if err != nil {
		return 0, 0, err
	}
	at := slices.IndexFunc(m.policy.Sponsors, func(sponsor peer.ID) bool { return hello.VouchedBy(sponsor, own) })
	if at < 0 || wire.Token(hello.Token).Role() != wire.User {
		return 0, 0, remedy.With(errors.New("the invite is another authority's, and this one does not admit that one's users"), remedy.AdmitFrom, "")
	}
	member, sponsor := Member(binary.BigEndian.Uint64(hello.Token[1:])), m.policy.Sponsors[at]
	if m.members[member] == nil {
		m.members[member] = &state.Member{Role: uint32(wire.User), Name: sponsor.String(), Issued: now.Unix(), Sponsor: []byte(sponsor)}
		m.saveMember(member)
	}
	// A sponsor chooses its serial numbers, and must not take over an invite that it did not issue.
	if peer.ID(m.members[member].Sponsor) != sponsor {
		return 0, 0, errors.New("another invite has this one's ID: ask for a new one")
	}
	return member, wire.User, nil
}

// Redeemed reports whether anyone has used a member's invite.
func (m *Machine) Redeemed(member Member) bool { return len(m.members[member].GetCredential()) > 0 }

// CheckMember refuses a member that may no longer take part. Ask before each
// thing that a member is given.
func (m *Machine) CheckMember(now time.Time, member Member) error {
	switch record := m.members[member]; {
	case record == nil:
		return errors.New("the authority has no record of this invite: ask for a new one")
	case record.Revoked:
		return errors.New("this invite has been revoked")
	case expired(now, record):
		return errExpired
	}
	return nil
}

var errExpired = errors.New("this invite has expired: ask the authority's operator to extend it")

// checkCaller refuses an invite that has been replaced, even since its hello. It lets a user whose invite has expired
// see to the runs that it has joined.
func (m *Machine) checkCaller(now time.Time, member Member, hello *wire.Hello) error {
	record := m.members[member]
	if hello.Generation < record.GetGeneration() {
		return wire.ErrReplaced
	}
	err := m.CheckMember(now, member)
	awaiting := hello.Awaiting && wire.Role(record.GetRole()) == wire.User && m.Redeemed(member)
	if awaiting && errors.Is(err, errExpired) {
		return nil
	}
	return err
}

func expired(now time.Time, record *state.Member) bool {
	return record.GetExpires() != 0 && now.Unix() >= record.Expires
}
