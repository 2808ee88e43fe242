// Package soothsum is private truth discovery for crowd sensing. Many users hold
// noisy readings of the same objects. A cloud finds each object's true value,
// weighing users by how reliable they prove, and sees only masked sums. One or
// more authorities deal the keys, and any honest one is enough.
//
// Each role is a struct with one blocking method: [User.Run], [Cloud.Run],
// [Authority.Serve] and [Bootstrap.Serve]. A field that is left zero takes a safe
// default. A role saves its state as it goes, so after a crash the same call
// resumes. Tasks, readings and results are in the package task.
//
// The command peer is a thin layer over this package.
package soothsum

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/internal/rehearsal"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/server"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// The ways to stop short that a caller may want to tell apart, with [errors.Is].
var (
	// ErrGaveUp means that a wait ran out. Nothing is lost, and trying again may work.
	ErrGaveUp = wire.ErrGaveUp
	// ErrTooFewUsers means that a run could not open.
	ErrTooFewUsers = wire.ErrTooFewUsers
	// ErrCheckFailed means that an mpc run has no result, since a server broke the protocol or its data was damaged.
	// For a user, it also means a result that is not the one which all three servers signed.
	ErrCheckFailed = wire.ErrCheckFailed
	// ErrLinkLost means that an mpc run has used up its attempts, and that no check failed at the cloud.
	ErrLinkLost = wire.ErrLinkLost
)

// IsRefusal reports whether err is a considered no: from another peer, or from
// a user's own floors. Asking again would not change it.
func IsRefusal(err error) bool { return wire.IsRefusal(err) }

// The defaults of [Options.Wait] and [User.TaskWait].
const (
	DefaultWait     = time.Minute
	DefaultTaskWait = time.Hour
)

// Options are what every role takes.
type Options struct {
	// Dir is the role's state folder, which holds secrets and serves one peer at a
	// time. The default is one for each role and invite, under [os.UserConfigDir].
	Dir string
	// Wait is how long to keep trying a peer that cannot be reached.
	Wait time.Duration
	// Progress is told, a line at a time, what the role does and waits for. No
	// line holds a reading, a weight or a secret.
	Progress io.Writer
	// Rehearsal is for this module's own testnet. Other programs cannot set it.
	Rehearsal rehearsal.Holder
}

func (o Options) wait() time.Duration { return cmp.Or(o.Wait, DefaultWait) }

func (o Options) progress() *log.Logger {
	if o.Progress == nil {
		return log.New(io.Discard, "", 0)
	}
	return log.New(o.Progress, "", 0)
}

func (o Options) script() rehearsal.Script { return rehearsal.Of(o.Rehearsal) }

func (o Options) emit() func(event.Event) {
	if onEvent := o.script().OnEvent; onEvent != nil {
		return onEvent
	}
	return wording.To(o.progress())
}

// participant reads a cloud's or a user's invites, and finds its folder.
func (o Options) participant(role wire.Role, texts []string) (invites wire.Invites, dir string, err error) {
	if invites, err = wire.ParseInvites(texts...); err != nil {
		return nil, "", err
	}
	if len(invites) > task.MaxAuthorities {
		return nil, "", fmt.Errorf("there are more invites than the limit of %d authorities", task.MaxAuthorities)
	}
	for _, invite := range invites {
		if given := invite.Token.Role(); given != role {
			return nil, "", remedy.With(fmt.Errorf("this is a %s's invite", given), remedy.InviteRole, role.String())
		}
	}
	dir, err = state.Folder(o.Dir, invites.Folders()...)
	return invites, dir, err
}

// Addresses are a server's, as multiaddrs such as /ip4/0.0.0.0/tcp/4711.
type Addresses struct {
	// Listen is by default every IPv4 interface, on TCP port 4710 for a bootstrap
	// node, 4711 for an authority, and 4712 or any other for a cloud.
	Listen []string
	// Announce is what others are told, if not where it listens.
	Announce []string
}

func (o Options) server(a Addresses, port int, meetingPoints []string) (config server.Config, err error) {
	config = server.Config{Dir: o.Dir, Wait: o.wait(), Progress: o.progress(), Emit: o.emit()}
	if len(a.Listen) == 0 {
		a.Listen = []string{everyInterface(port)}
	}
	if config.Listen, err = parseAddresses("listen", a.Listen); err != nil {
		return config, err
	}
	if config.Announce, err = parseAddresses("announce", a.Announce); err != nil {
		return config, err
	}
	for i, address := range config.Announce {
		config.Announce[i], _ = peer.SplitAddr(address) // the ID is added again where it is needed
	}
	config.Bootstrap, err = parseAddresses("bootstrap", meetingPoints)
	return config, err
}

func everyInterface(port int) string { return fmt.Sprintf("/ip4/0.0.0.0/tcp/%d", port) }

func parseAddresses(purpose string, texts []string) (addresses []multiaddr.Multiaddr, err error) {
	for _, text := range texts {
		address, err := multiaddr.NewMultiaddr(text)
		if err != nil {
			return nil, fmt.Errorf("the %s address %q is not a multiaddr such as /ip4/127.0.0.1/tcp/4711", purpose, text)
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

func floorsOr(f task.Floors) task.Floors {
	f.MinUsers, f.MinObservers = cmp.Or(f.MinUsers, task.DefaultFloors.MinUsers), cmp.Or(f.MinObservers, task.DefaultFloors.MinObservers)
	return f
}

// untilStopped is how a server ends: being told to stop is no error.
func untilStopped(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
	}
	return nil
}
