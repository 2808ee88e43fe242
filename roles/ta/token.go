package ta

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/libp2p/go-libp2p/core/crypto"

	"github.com/soothsum/soothsum/wire"
)

// Member is a participant, known by its token's serial number.
type Member uint64

func (m Member) String() string { return fmt.Sprintf("%016x", uint64(m)) }
func (m Member) bytes() []byte  { return binary.BigEndian.AppendUint64(nil, uint64(m)) }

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
	return m.seal(token)
}

func (m Mint) seal(token wire.Token) wire.Token {
	mac := hmac.New(sha256.New, m.key)
	mac.Write(token[:wire.TokenHead])
	copy(token[wire.TokenHead:], mac.Sum(nil))
	return token
}

func (m Mint) check(raw []byte) (Member, wire.Role, error) {
	if len(raw) == len(wire.Token{}) {
		if sealed := m.seal(wire.Token(raw)); hmac.Equal(sealed[:], raw) {
			return Member(binary.BigEndian.Uint64(raw[1:])), sealed.Role(), nil
		}
	}
	return 0, 0, errors.New("the invite was not issued by this authority")
}
