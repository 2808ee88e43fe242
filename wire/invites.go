package wire

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"
)

// Invites are one participant's: one from each authority.
type Invites []Invite

// ParseInvites reads texts that each hold one invite or link, or more. An invite that names a partner counts as two.
func ParseInvites(texts ...string) (invites Invites, err error) {
	for _, text := range texts {
		text = strings.ToLower(linkStart.ReplaceAllString(text, " "))
		// No invite holds a 1 but in its prefix.
		for i, part := range strings.Split(text, invitePrefix) {
			if i == 0 && strings.TrimSpace(part) == "" && part != text {
				continue
			} else if i > 0 {
				part = invitePrefix + part
			}
			invite, err := ParseInvite(part)
			if err != nil {
				return nil, err
			}
			invites = append(invites, invite)
			if invite.Partner != nil {
				second, _ := invite.atPartner() // ParseInvite has checked it
				invites = append(invites, second)
			}
		}
	}
	switch {
	case len(invites) == 0:
		return nil, errors.New("an invite is needed")
	case len(slices.Compact(slices.Sorted(slices.Values(invites.Authorities())))) < len(invites):
		return nil, errors.New("two of the invites are from the same authority: each participant takes one from each")
	}
	return invites, nil
}

// Authorities issued them.
func (all Invites) Authorities() (ids []peer.ID) {
	for _, invite := range all {
		ids = append(ids, invite.Authority)
	}
	return ids
}

// Bootstrap joins the networks of all the authorities.
func (all Invites) Bootstrap() (addresses []multiaddr.Multiaddr) {
	for _, invite := range all {
		addresses = append(addresses, invite.Bootstrap...)
	}
	return multiaddr.Unique(addresses)
}

// Hello shows the invite with a credential for its authority alone, so that no
// authority can pose as the participant to another.
func (i Invite) Hello(secret []byte) *Hello {
	credential := hmac.New(sha256.New, secret)
	credential.Write([]byte(i.Authority))
	hello := &Hello{Token: i.Token[:], Generation: i.Generation, Credential: credential.Sum(nil)}
	if i.Partner == nil { // or else the voucher is for the partner
		hello.Voucher = i.Voucher
	}
	return hello
}

// Name is what to call an invite's authority in messages.
func (all Invites) Name(invite Invite) string {
	if len(all) == 1 {
		return "the authority"
	}
	return "the authority " + invite.Authority.String()
}

// Folders names the default folder of each invite.
func (all Invites) Folders() (names []string) {
	for _, invite := range all {
		names = append(names, invite.Token.Role().String()+"-"+invite.Fingerprint())
	}
	return names
}
