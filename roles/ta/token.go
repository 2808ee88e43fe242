package ta

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// tokenHead is the part of a token that its MAC covers: role and serial number.
const tokenHead = 1 + 8

// Member is a participant, known by its token's serial number.
type Member uint64

func (m Member) bytes() []byte { return binary.BigEndian.AppendUint64(nil, uint64(m)) }

// Mint makes and checks tokens. A token proves itself by its MAC, so invites
// can be made while the authority runs, without touching its store.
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
	rand.Read(token[1:tokenHead])
	return m.seal(token)
}

func (m Mint) seal(token wire.Token) wire.Token {
	mac := hmac.New(sha256.New, m.key)
	mac.Write(token[:tokenHead])
	copy(token[tokenHead:], mac.Sum(nil))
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

// ErrNeverStarted means that a folder holds no authority to invite anyone to.
var ErrNeverStarted = errors.New("no authority has run yet")

// Invites makes invites to the authority whose state is in dir. It works
// whether that authority is running or stopped.
func Invites(dir string, role wire.Role, count int) ([]wire.Invite, error) {
	addresses, err := state.ReadAddresses(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w in %s: start `peer --role ta`, so that invites can say where it is, or name its --dir", ErrNeverStarted, dir)
	}
	if err != nil {
		return nil, err
	}
	identity, err := state.ReadIdentity(dir)
	if err != nil {
		return nil, err
	}
	authority, err := peer.IDFromPrivateKey(identity)
	if err != nil {
		return nil, err
	}
	mint, err := NewMint(identity)
	if err != nil {
		return nil, err
	}
	invites := make([]wire.Invite, count)
	for i := range invites {
		invites[i] = wire.Invite{Bootstrap: addresses, Authority: authority, Token: mint.Token(role)}
	}
	return invites, nil
}
