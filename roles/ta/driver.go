package ta

import (
	"context"
	"errors"
	"log"
	"sync"
	"time"

	golog "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

var logger = golog.Logger("soothsum/ta")

// Config describes an authority. With no Bootstrap address it serves as the
// network's bootstrap node too.
type Config struct {
	bootstrap.ServerConfig
	Policy
}

// authority drives a Machine from libp2p streams.
type authority struct {
	progress *log.Logger
	stop     context.CancelCauseFunc

	mu      sync.Mutex
	machine *Machine
	changed chan struct{} // closed and replaced when the offers may have changed

	saving  sync.Mutex
	store   *state.Store
	failure error // once a save has failed, memory is ahead of the disk for good
}

// Serve runs an authority until ctx ends.
func Serve(ctx context.Context, config Config) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	store, err := state.Open(config.Dir, "ta")
	if err != nil {
		return err
	}
	defer store.Close()
	identity, err := store.Identity()
	if err != nil {
		return err
	}
	saved, err := store.Load("")
	if err != nil {
		return err
	}
	a := &authority{progress: config.Progress, stop: stop, store: store, changed: make(chan struct{})}
	if a.machine, err = NewMachine(identity, config.Policy, saved); err != nil {
		return err
	}

	alone := len(config.Bootstrap) == 0
	node, err := bootstrap.New(bootstrap.Config{Identity: identity, Bootstrap: config.Bootstrap, MeetingPoint: alone, Crowd: task.MaxUsers, Progress: config.Progress})
	if err != nil {
		return err
	}
	defer node.Close()
	node.Host.SetStreamHandler(wire.AuthorityProtocol, a.handle)
	if err := node.Listen(config.Listen); err != nil {
		return err
	}
	meetingPoints := config.Bootstrap
	if alone {
		meetingPoints = node.Addresses()
	}
	if err := store.SaveAddresses(meetingPoints); err != nil {
		return err
	}
	for _, address := range node.Addresses() {
		config.Progress.Printf("authority listening on %s", address)
	}
	if err := node.Join(ctx, config.Wait); err != nil {
		return err
	}
	config.Progress.Printf("waiting for clouds and users: make their invites with `peer invite --dir %s`", config.Dir)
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
		a.failure = a.store.Save(records...)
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

func (a *authority) handle(conn network.Stream) {
	stream := wire.NewStream(conn)
	err := a.converse(conn, stream)
	logger.Debugw("stream ended", "peer", conn.Conn().RemotePeer(), "cause", err)
	if refused, ok := errors.AsType[refusal](err); ok {
		a.progress.Print(&wire.RefusedError{By: "the authority", Reason: refused.Error()})
		_ = stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Refusal{Refusal: refused.Error()}}, nil) // nobody is left to tell
	}
	_ = conn.Close()
}

func (a *authority) converse(conn network.Stream, stream *wire.Stream) error {
	var hello wire.ToAuthority
	_ = conn.SetReadDeadline(time.Now().Add(wire.GreetingWait)) // a stream that cannot, fails its read
	if _, err := stream.Receive(&hello, wire.SmallMessage, 0); err != nil {
		return err
	}
	_ = conn.SetReadDeadline(time.Time{})
	var member Member
	var role wire.Role
	if err := a.decide(func(m *Machine) (err error) { member, role, err = m.Enrol(hello.GetHello()); return err }); err != nil {
		return err
	}
	if role == wire.Cloud {
		return a.serveCloud(stream, member, conn.Conn().RemotePeer())
	}
	return a.serveUser(stream, member)
}

func (a *authority) serveUser(stream *wire.Stream, user Member) error {
	done := make(chan struct{})
	defer close(done)
	go a.sendOffers(stream, user, done)

	var request wire.ToAuthority
	if _, err := stream.Receive(&request, wire.SmallMessage, 0); err != nil {
		return err
	}
	var grant *wire.Grant
	var run *wire.Run
	if err := a.decide(func(m *Machine) (err error) {
		grant, run, err = m.Grant(user, request.GetTicket(), mask.NewSubset())
		return err
	}); err != nil {
		return err
	}
	return stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Grant{Grant: grant}}, run.Bytes)
}

func (a *authority) sendOffers(stream *wire.Stream, user Member, done <-chan struct{}) {
	for {
		a.mu.Lock()
		offers, changed := a.machine.Offers(user), a.changed
		a.mu.Unlock()
		if stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Offers{Offers: &wire.Offers{Offers: offers}}}, nil) != nil {
			return
		}
		select {
		case <-changed:
		case <-done:
			return
		}
	}
}

func (a *authority) serveCloud(stream *wire.Stream, cloud Member, from peer.ID) error {
	var request wire.ToAuthority
	encoded, err := stream.Receive(&request, wire.SmallMessage, wire.MaxRunBytes)
	if err != nil {
		return err
	}
	run, err := wire.ParseRun(encoded)
	if err != nil {
		return refusal{err}
	}
	if err := a.decide(func(m *Machine) error { return m.Admit(cloud, from, run, mask.NewDeal) }); err != nil {
		return err
	}
	a.offersChanged()
	defer func() {
		a.mu.Lock()
		a.machine.Detach(run.ID)
		a.mu.Unlock()
		a.offersChanged()
	}()
	a.progress.Printf("admitted task %q as run %s", run.Task.Name, run.ID)
	done := &wire.FromAuthority{Kind: &wire.FromAuthority_Done{}}
	if err := stream.Send(done, nil); err != nil {
		return err
	}
	for {
		if _, err := stream.Receive(&request, wire.LargeMessage, 0); err != nil {
			return err
		}
		if request.GetKey() == nil {
			break
		}
		if err := a.releaseKey(stream, run, request.GetKey()); err != nil {
			return err
		}
	}
	if err := a.decide(func(m *Machine) error { m.Close(run.ID); return nil }); err != nil {
		return err
	}
	if run.Task.Dealt() {
		a.progress.Printf("run %s of task %q needs this authority no more, and its secrets are forgotten", run.ID, run.Task.Name)
	} else {
		a.progress.Printf("run %s of task %q is over", run.ID, run.Task.Name)
	}
	return stream.Send(done, nil)
}

func (a *authority) releaseKey(stream *wire.Stream, run *wire.Run, request *wire.KeyRequest) error {
	var release Release
	err := a.decide(func(m *Machine) (err error) {
		if release, err = m.Release(run.ID, request); err != nil {
			m.Close(run.ID) // a cloud that keeps to the protocol cannot go on from a refusal
		}
		return err
	})
	if err != nil {
		return err
	}
	logger.Infow("key released", "run", run.ID.String(), "round", request.Round, "users", len(request.Seats))
	if releaseNumber(request) == countsRelease {
		a.offersChanged()
	}
	return stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Key{}}, release())
}
