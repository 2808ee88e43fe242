package ta

import (
	"cmp"
	"context"
	"log"
	"sync"

	golog "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/internal/server"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/wire"
)

var logger = golog.Logger("soothsum/ta")

// Config describes an authority. With no Bootstrap address it serves as the
// network's bootstrap node and relay too.
type Config struct {
	server.Config
	Policy
	// Partner, if set, is the addresses of a second authority that admits this one's users.
	Partner []multiaddr.Multiaddr
	// Web, if set, lets volunteers take part from a browser.
	Web *Web
}

// authority drives a Machine from libp2p streams.
type authority struct {
	server   *server.Server
	progress *log.Logger
	ctx      context.Context
	stop     context.CancelCauseFunc

	mu       sync.Mutex
	machine  *Machine
	clouds   map[peer.ID]*conversation // the latest that each has had admitted, while it lasts
	attempts map[wire.RunID]*attempt
	changed  chan struct{} // closed and replaced when the offers may have changed

	saving  sync.Mutex
	failure error // once a save has failed, memory is ahead of the disk for good
}

// Serve runs an authority until ctx ends.
func Serve(ctx context.Context, config Config) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	alone := len(config.Bootstrap) == 0
	node, err := server.New("ta", config.Config, alone)
	if err != nil {
		return err
	}
	defer node.Close()
	partner, err := partnerOf(config, node.Host.ID())
	if err != nil {
		return err
	}
	a := &authority{server: node, progress: config.Progress, ctx: ctx, stop: stop, attempts: map[wire.RunID]*attempt{}, changed: make(chan struct{}), clouds: map[peer.ID]*conversation{}}
	if a.machine, err = loadMachine(node.Store, node.Identity, config.Policy); err != nil {
		return err
	}
	for _, e := range a.machine.GiveUpOutdated() {
		config.Emit(e)
	}
	if err := node.Store.Save(a.machine.Unsaved()...); err != nil {
		return err
	}
	node.Host.SetStreamHandler(wire.AuthorityProtocol, a.handle)
	node.Host.SetStreamHandler(wire.ComputeProtocol, a.handleCompute)
	if alone {
		if err := node.ServeRelay(node.Host.ID()); err != nil {
			return err
		}
	}
	if err := node.Listen(config.Listen); err != nil {
		return err
	}
	for _, sponsor := range config.Sponsors { // whose gateway has a stream for every browser
		node.Trust(sponsor)
	}
	gateway, err := a.serveWeb(config, partner)
	if err != nil {
		return err
	}
	meetingPoints := config.Bootstrap
	if alone {
		meetingPoints = node.Addresses()
	}
	listening, err := node.LocalAddresses()
	// The meeting points go last, since `peer invite` waits for those.
	if err := cmp.Or(err, node.Store.SaveAddresses(state.Partner, config.Partner), node.Store.SaveGateway(gateway),
		node.Store.SaveAddresses(state.Listening, listening), node.Store.SaveAddresses(state.MeetingPoints, meetingPoints)); err != nil {
		return err
	}
	node.SayAddresses("authority")
	if err := node.Join(ctx, config.Wait); err != nil {
		return err
	}
	config.Emit(event.AwaitingMembers{Dir: config.Dir})
	<-ctx.Done()
	return context.Cause(ctx)
}

// refusal is an error that the caller should be told.
type refusal struct{ error }

// decide runs one step of the machine, and returns once all that the machine
// knows is on disk. Callers that arrive during a write share the next one.
func (a *authority) decide(step func(*Machine) error) error {
	a.mu.Lock()
	reason := step(a.machine)
	a.mu.Unlock()

	a.saving.Lock()
	defer a.saving.Unlock()
	a.mu.Lock()
	records := a.machine.Unsaved()
	a.mu.Unlock()
	if a.failure == nil {
		a.failure = a.server.Store.Save(records...)
	}
	if a.failure != nil {
		a.stop(a.failure)
		return a.failure
	}
	if reason != nil {
		return refusal{reason}
	}
	return nil
}

func (a *authority) offersChanged() {
	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.changed)
	a.changed = make(chan struct{})
}
