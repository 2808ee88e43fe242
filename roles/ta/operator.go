package ta

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// maxRollBytes is room for a few million members.
const maxRollBytes = 256 << 20

// Operator works on the authority whose folder it can read: through its store
// if it is stopped, and by calling it if it is running.
type Operator struct {
	dir           string
	identity      crypto.PrivKey
	mint          Mint
	meetingPoints []multiaddr.Multiaddr
	partner       []multiaddr.Multiaddr
	// Gateway is the URL of the volunteer's page, if the authority serves one.
	Gateway string
}

// NewOperator waits, until ctx ends, for an authority that has never run.
func NewOperator(ctx context.Context, dir string, progress *log.Logger) (o *Operator, err error) {
	o = &Operator{dir: dir}
	advice := fmt.Sprintf("an authority to run in %s: start one there, so that invites can say where it is, or name its folder", dir)
	var backoff bootstrap.Backoff
	for attempt := 0; ; attempt++ {
		if o.meetingPoints, err = state.ReadAddresses(dir, state.MeetingPoints); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if backoff.Wait(ctx) != nil {
			return nil, remedy.With(fmt.Errorf("%w for %s", wire.ErrGaveUp, advice), remedy.Dir, "")
		}
		if attempt == 0 {
			progress.Print("waiting for ", advice)
		}
	}
	if err != nil {
		return nil, err
	}
	// An authority that last ran an earlier release has neither file.
	if o.partner, err = state.ReadAddresses(dir, state.Partner); err == nil {
		o.Gateway, err = state.ReadGateway(dir)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if o.identity, err = state.ReadIdentity(dir); err != nil {
		return nil, err
	}
	o.mint, err = NewMint(o.identity)
	return o, err
}

// Identity is the key of the authority in dir, which it makes if there is none.
func Identity(ctx context.Context, dir string) (crypto.PrivKey, error) {
	for backoff := (bootstrap.Backoff{}); ; {
		if identity, err := state.ReadIdentity(dir); !errors.Is(err, fs.ErrNotExist) {
			return identity, err
		}
		store, err := state.TryOpen(dir, "ta")
		if err == nil {
			identity, err := store.Identity()
			return identity, errors.Join(err, store.Close())
		}
		// An authority that is starting has the lock, and is about to make it.
		if !errors.Is(err, state.ErrLocked) || backoff.Wait(ctx) != nil {
			return nil, err
		}
	}
}

// Operate lends the operator of the authority in dir, or in the default folder,
// for as long as patience.
func Operate(ctx context.Context, dir string, patience time.Duration, progress *log.Logger, use func(context.Context, *Operator) error) error {
	dir, err := state.Folder(dir, "ta")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	operator, err := NewOperator(ctx, dir, progress)
	if err != nil {
		return err
	}
	return use(ctx, operator)
}

// Invite issues invites. op may give them an expiry, and one name or a name each.
func (o *Operator) Invite(ctx context.Context, role wire.Role, count int, op *wire.Operation) ([]wire.Invite, error) {
	var invites []wire.Invite
	for range count {
		invite, err := o.inviteWith(o.mint.Token(role), 0)
		if err != nil {
			return nil, err
		}
		invites = append(invites, invite)
		op.Issue = append(op.Issue, invite.Token[:])
	}
	_, err := o.Do(ctx, op)
	return invites, err
}

// Replace gives a user a new invite as the same member, and shuts out its earlier ones. op may give it a new expiry.
func (o *Operator) Replace(ctx context.Context, who string, op *wire.Operation) (wire.Invite, error) {
	op.Replace, op.Members = true, []string{who}
	roll, err := o.Do(ctx, op)
	if err != nil {
		return wire.Invite{}, err
	}
	if len(roll.Entries) != 1 || roll.Entries[0].Generation == 0 {
		return wire.Invite{}, errors.New("the running authority is too old to replace an invite: restart it with this release")
	}
	entry := roll.Entries[0]
	user, err := parseMember(entry.Id)
	if err != nil {
		return wire.Invite{}, err
	}
	return o.inviteWith(o.mint.Replacement(user, entry.Generation), entry.Generation)
}

func (o *Operator) inviteWith(token wire.Token, generation uint32) (wire.Invite, error) {
	authority, err := peer.IDFromPrivateKey(o.identity)
	if err != nil {
		return wire.Invite{}, err
	}
	invite := wire.Invite{Bootstrap: o.meetingPoints, Authority: authority, Token: token, Generation: generation}
	if token.Role() == wire.User && o.partner != nil {
		invite.Gateway = o.Gateway
		err = invite.Vouch(o.identity, o.partner)
	}
	return invite, err
}

// Do keeps trying until ctx ends, since the authority may be starting or stopping.
// A member can also be named by its invite.
func (o *Operator) Do(ctx context.Context, op *wire.Operation) (*wire.Roll, error) {
	op.Members = slices.Clone(op.Members)
	for i, member := range op.Members {
		if invite, err := wire.ParseInvite(member); err == nil {
			op.Members[i] = invite.Token.Member()
		}
	}
	for backoff := (bootstrap.Backoff{}); ; {
		roll, err := o.doOnDisk(op)
		if !errors.Is(err, state.ErrLocked) {
			return roll, err
		}
		if roll, err = o.call(ctx, op); err == nil || wire.IsRefusal(err) {
			return roll, err
		}
		if backoff.Wait(ctx) != nil {
			return nil, fmt.Errorf("%w for the authority in %s: %w", wire.ErrGaveUp, o.dir, err)
		}
	}
}

func (o *Operator) doOnDisk(op *wire.Operation) (*wire.Roll, error) {
	store, err := state.TryOpen(o.dir, "ta")
	if err != nil {
		return nil, err
	}
	defer store.Close()
	machine, err := loadMachine(store, o.identity, Config{})
	if err != nil {
		return nil, err
	}
	roll, err := machine.Operate(time.Now(), op)
	if err != nil {
		return nil, &wire.RefusedError{By: "the authority", Reason: err.Error()}
	}
	return roll, store.Save(machine.Unsaved()...)
}

func (o *Operator) call(ctx context.Context, op *wire.Operation) (*wire.Roll, error) {
	addresses, err := state.ReadAddresses(o.dir, state.Listening)
	if err != nil {
		return nil, err
	}
	if local := slices.DeleteFunc(slices.Clone(addresses), func(a multiaddr.Multiaddr) bool { return !manet.IsIPLoopback(a) }); len(local) > 0 {
		addresses = local
	}
	authority, err := peer.AddrInfosFromP2pAddrs(addresses...)
	if err != nil || len(authority) != 1 {
		return nil, errors.New("its list of addresses is damaged")
	}
	node, err := bootstrap.NewVisitor(nil, log.New(io.Discard, "", 0))
	if err != nil {
		return nil, err
	}
	defer node.Close()
	if err := node.Dial(ctx, authority[0]); err != nil {
		return nil, err
	}
	conn, err := node.Speak(ctx, "the authority", authority[0].ID, wire.AuthorityProtocol)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Reset() })()
	stream, token := wire.NewStream(conn), o.mint.Token(wire.Operator)
	if err := errors.Join(stream.Greet(&wire.Hello{Token: token[:]}), stream.Send(&wire.ToAuthority{Kind: &wire.ToAuthority_Operate{Operate: op}}, nil)); err != nil {
		return nil, err
	}
	_, payload, err := stream.ReceiveFromAuthority(maxRollBytes)
	if err != nil {
		return nil, err
	}
	roll := &wire.Roll{}
	return roll, proto.Unmarshal(payload, roll)
}
