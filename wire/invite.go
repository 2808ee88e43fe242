package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/proto"
)

const (
	invitePrefix   = "soothsum1"
	maxInviteBytes = 16 << 10
)

// Letters and digits only, so that a double click selects a whole invite.
var inviteEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// Role is the part that a token lets its holder play.
type Role byte

// The roles that need a token.
const (
	User  Role = 'u'
	Cloud Role = 'c'
	// Operator is whoever can read the authority's folder. It has no invite.
	Operator Role = 'o'
)

// String is the role as --role spells it.
func (r Role) String() string {
	if r == Cloud {
		return "cloud"
	}
	return "user"
}

// Token is a role, a serial number, and the authority's MAC of the two and of the invite's generation.
type Token [1 + 8 + 16]byte

// Role is what the token is good for.
func (t Token) Role() Role { return Role(t[0]) }

// Member is the ID under which the authority lists the token's holder.
func (t Token) Member() string { return hex.EncodeToString(t[1:9]) }

// Invite is all that a cloud or a user needs to join a network. It is a secret
// until it is redeemed.
type Invite struct {
	Bootstrap []multiaddr.Multiaddr // each ends in /p2p/ID
	Authority peer.ID
	Token     Token
	// Generation is how many times its member's invite has been replaced.
	Generation uint32
	// Partner, if set, is the addresses of a second authority, which Voucher asks to admit the holder too.
	Partner []multiaddr.Multiaddr
	Voucher []byte
	// Gateway, if set, is the URL at which a browser reaches the authority.
	Gateway string
}

// Text is the invite as people paste it. It is not called String, so that
// printing a value that holds an invite does not spell it out.
func (i Invite) Text() string {
	fields := &InviteFields{
		Authority: []byte(i.Authority), Token: i.Token[:], Generation: i.Generation,
		Voucher: i.Voucher, Gateway: i.Gateway,
	}
	for _, address := range i.Partner {
		fields.Partner = append(fields.Partner, address.Bytes())
	}
	for _, address := range i.Bootstrap {
		fields.Bootstrap = append(fields.Bootstrap, address.Bytes())
	}
	body := Marshal(fields)
	return invitePrefix + inviteEncoding.EncodeToString(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
}

// Link leads to a page, or by default to the gateway's. The invite is its fragment, which a browser sends to no server.
func (i Invite) Link(page string) string { return cmp.Or(page, i.Gateway) + "#" + i.Text() }

// Fingerprint names the invite without giving it away.
func (i Invite) Fingerprint() string {
	sum := sha256.Sum256(i.Token[:])
	return hex.EncodeToString(sum[:6])
}

// linkStart is what comes before the invite in a link.
var linkStart = regexp.MustCompile(`(?i)https?://[^#\s]*#`)

// ParseInvite reads an invite or a link, even one that an email has wrapped.
func ParseInvite(text string) (Invite, error) {
	encoded, ok := strings.CutPrefix(strings.ToLower(strings.Join(strings.Fields(linkStart.ReplaceAllString(text, "")), "")), invitePrefix)
	if !ok || len(encoded) > maxInviteBytes {
		return Invite{}, fmt.Errorf("this is not an invite: one begins with %q, and comes from `peer invite`", invitePrefix)
	}
	damaged := errors.New("the invite is mistyped or cut short: copy the whole of it again")
	raw, err := inviteEncoding.DecodeString(encoded)
	if err != nil || len(raw) < 4 || inviteEncoding.EncodeToString(raw) != encoded {
		return Invite{}, damaged
	}
	body, checksum := raw[:len(raw)-4], raw[len(raw)-4:]
	var fields InviteFields
	if crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(checksum) || proto.Unmarshal(body, &fields) != nil ||
		len(fields.Token) != len(Token{}) || len(fields.Bootstrap) == 0 {
		return Invite{}, damaged
	}
	invite := Invite{Token: Token(fields.Token), Generation: fields.Generation, Voucher: fields.Voucher, Gateway: fields.Gateway}
	var failures [4]error
	invite.Authority, failures[0] = peer.IDFromBytes(fields.Authority)
	invite.Bootstrap, failures[1] = decodeAddresses(fields.Bootstrap)
	if invite.Partner, failures[2] = decodeAddresses(fields.Partner); invite.Partner != nil {
		_, failures[3] = invite.atPartner()
	}
	if errors.Join(failures[:]...) != nil {
		return Invite{}, damaged
	}
	return invite, nil
}

func decodeAddresses(encoded [][]byte) (addresses []multiaddr.Multiaddr, err error) {
	for _, raw := range encoded {
		address, err := multiaddr.NewMultiaddrBytes(raw)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// Marshal encodes a message that this program built, which cannot fail.
func Marshal(message proto.Message) []byte {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	if err != nil {
		panic(err)
	}
	return encoded
}
