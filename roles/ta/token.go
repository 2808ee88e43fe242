package ta

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"github.com/libp2p/go-libp2p/core/crypto"

	"github.com/soothsum/soothsum/wire"
)

// Member is a participant, known by its token's serial number.
type Member uint64

func (m Member) String() string { return fmt.Sprintf("%016x", uint64(m)) }
func (m Member) bytes() []byte  { return binary.BigEndian.AppendUint64(nil, uint64(m)) }

func parseMember(id string) (Member, error) {
	serial, err := strconv.ParseUint(id, 16, 64)
	return Member(serial), err
}

// Mint makes and checks tokens. The authority stores only their serial numbers,
// so its records do not give away an unused invite.
type Mint struct{ key []byte }

// NewMint derives the mint from the authority's identity.
func NewMint(identity crypto.PrivKey) (Mint, error) {
	secret, err := identity.Raw()
	if err != nil {
		return Mint{}, err
	}
	key, err := hkdf.Key(sha256.New, secret, nil, "soothsum tokens", sha256.Size)
	return Mint{key}, err
}

// Token makes a token for one new member.
func (m Mint) Token(role wire.Role) wire.Token {
	token := wire.Token{0: byte(role)}
	rand.Read(token[1:wire.TokenHead])
	return m.seal(token, 0)
}

// Replacement makes a later generation's token for a user.
func (m Mint) Replacement(user Member, generation uint32) wire.Token {
	token := wire.Token{0: byte(wire.User)}
	copy(token[1:], user.bytes())
	return m.seal(token, generation)
}

func (m Mint) seal(token wire.Token, generation uint32) wire.Token {
	mac := hmac.New(sha256.New, m.key)
	mac.Write(token[:wire.TokenHead])
	if generation > 0 { // the first has no number, as in earlier releases
		mac.Write(binary.BigEndian.AppendUint32(nil, generation))
	}
	copy(token[wire.TokenHead:], mac.Sum(nil))
	return token
}

func (m Mint) check(raw []byte, generation uint32) (Member, wire.Role, error) {
	if len(raw) == len(wire.Token{}) {
		if sealed := m.seal(wire.Token(raw), generation); hmac.Equal(sealed[:], raw) {
			return Member(binary.BigEndian.Uint64(raw[1:])), sealed.Role(), nil
		}
	}
	return 0, 0, errors.New("the invite was not issued by this authority")
}
