package ta

import (
	"cmp"
	"context"
	"errors"
	"log"
	"sync"

	golog "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/internal/metrics"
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
	Protocols Protocols
	// Partner, if set, is the addresses of a second authority that admits this one's users.
	Partner []multiaddr.Multiaddr
	// Web, if set, lets volunteers take part from a browser.
	Web *Web
}

// Server drives a Machine from libp2p streams.
type Server struct {
	server   *server.Server
	progress *log.Logger
	emit     func(event.Event)
	ctx      context.Context
	stop     context.CancelCauseFunc
	building sync.WaitGroup // the volunteer's page

	mu      sync.Mutex
	machine *Machine
	clouds  map[peer.ID]*conversation // the latest that each has had admitted, while it lasts
	changed chan struct{}             // closed and replaced when the offers may have changed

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
	a := &Server{server: node, progress: config.Progress, emit: config.Emit, ctx: ctx, stop: stop, changed: make(chan struct{}), clouds: map[peer.ID]*conversation{}}
	if a.machine, err = loadMachine(node.Store, node.Identity, config); err != nil {
		return err
	}
	if err := a.sweep(); err != nil {
		return err
	}
	go a.keepSweeping()
	node.Host.SetStreamHandler(wire.AuthorityProtocol, a.handle)
	for _, protocol := range config.Protocols {
		protocol.Serve(a)
	}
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
	defer func() { // so that a build removes its temporary files
		stop(nil)
		a.building.Wait()
	}()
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

// Node is the authority's own.
func (a *Server) Node() *server.Server { return a.server }

// Progress is where its operator is told what it does.
func (a *Server) Progress() *log.Logger { return a.progress }

// Emit reports an event.
func (a *Server) Emit(e event.Event) { a.emit(e) }

// Context ends when it stops.
func (a *Server) Context() context.Context { return a.ctx }

// refusal is an error that the caller should be told.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refusal marks a reason as one that [HangUp] tells the caller.
func Refusal(reason error) error { return refusal{reason} }

// HangUp ends a caller's stream, and first tells it of a refusal.
func HangUp(conn network.Stream, stream *wire.Stream, cause error) {
	logger.Debugw("stream ended", "peer", conn.Conn().RemotePeer(), "cause", cause)
	if refused, ok := errors.AsType[refusal](cause); ok {
		_ = sendRefusal(stream, refused.error) // nobody is left to tell
	}
	_ = conn.Close()
}

func sendRefusal(stream *wire.Stream, reason error) error {
	metrics.Refusals.Inc()
	return stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Refusal{Refusal: wire.NewRefusal(reason, wire.Refusal_REFUSED)}}, nil)
}

// Decide runs one step of the machine, and returns once all that the machine
// knows is on disk. The step's error is a [Refusal]. Callers that arrive during a write share the next one.
func (a *Server) Decide(step func(*Machine) error) error {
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

func (a *Server) offersChanged() {
	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.changed)
	a.changed = make(chan struct{})
}
