package wire

import (
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"
)

// TokenHead is the length of a token's role and serial number.
const TokenHead = 1 + 8

// ParsePartner reads the addresses of a second authority.
func ParsePartner(addresses []multiaddr.Multiaddr) (peer.AddrInfo, error) {
	found, err := peer.AddrInfosFromP2pAddrs(addresses...)
	if err != nil || len(found) != 1 || len(found[0].Addrs) == 0 {
		return peer.AddrInfo{}, errors.New("the partner's addresses must be those of one authority, each ending in /p2p/ and its peer ID, as it prints them")
	}
	return found[0], nil
}

// Vouch makes the invite good at a partner too, if that one admits whom the issuer admits.
func (i *Invite) Vouch(issuer crypto.PrivKey, partner []multiaddr.Multiaddr) error {
	second, err := ParsePartner(partner)
	if err == nil {
		i.Partner = partner
		i.Voucher, err = issuer.Sign(vouched(second.ID, i.Token, i.Generation))
	}
	return err
}

func vouched(partner peer.ID, token Token, generation uint32) []byte {
	return slices.Concat(labelFor("voucher", generation), token[:TokenHead], []byte(partner))
}

// atPartner is the invite as the partner is shown it. Its token leaves out the
// issuer's MAC, so the partner cannot use it at the issuer.
func (i Invite) atPartner() (Invite, error) {
	partner, err := ParsePartner(i.Partner)
	second := Invite{Bootstrap: i.Partner, Authority: partner.ID, Token: i.Token, Generation: i.Generation, Voucher: i.Voucher}
	filler := sha256.Sum256(i.Voucher)
	copy(second.Token[TokenHead:], filler[:])
	return second, err
}

// VouchedBy reports whether the issuer has asked the partner to admit the token's holder.
func (h *Hello) VouchedBy(issuer, partner peer.ID) bool {
	wellFormed := len(h.Token) == len(Token{})
	return wellFormed && signedBy(issuer, vouched(partner, Token(h.Token), h.Generation), h.Voucher)
}
