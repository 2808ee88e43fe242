//go:build !js

package mpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/wire"
)

// Serve handles the streams that the servers compute on.
func (AuthoritySide) Serve(server *ta.Server) {
	c := &computer{Server: server, calls: map[wire.RunID]*call{}}
	server.Node().Host.SetStreamHandler(wire.ComputeProtocol, func(conn network.Stream) {
		caller := newLink(conn)
		if handedOver, err := c.answer(caller); !handedOver {
			ta.HangUp(conn, caller.stream, err)
		}
	})
}

// computer plays an authority's part in its runs' computations.
type computer struct {
	*ta.Server
	mu    sync.Mutex
	calls map[wire.RunID]*call
	// reserved is the memory that they may take, those that are being stopped included.
	reserved int64
}

// call is a cloud's, for as long as its stream lasts.
type call struct {
	*wire.Compute
	run   *Run
	ready Readiness
	stop  context.CancelFunc
	// fromFirst gives the second authority the first's stream.
	fromFirst chan link
}

// withKeeper takes a step on a run's, and saves it.
func (c *computer) withKeeper(run []byte, step func(*Keeper) error) error {
	id, _ := wire.ParseRunID(run) // a malformed ID is no run's
	return c.Decide(func(m *ta.Machine) error {
		keeper, known := m.Keeper(id).(*Keeper)
		if !known {
			return errNoList
		}
		return step(keeper)
	})
}

func setback(reason error) error { return ta.Refusal(&wire.SetbackError{Reason: reason}) }

func (c *computer) answer(caller link) (handedOver bool, err error) {
	own, from := &call{Compute: &wire.Compute{}, fromFirst: make(chan link, 1)}, caller.conn.Conn().RemotePeer()
	if err := wire.ReceiveGreeting(caller.conn, caller.stream, own.Compute); err != nil {
		return false, err
	}
	err = c.withKeeper(own.Run, func(k *Keeper) (err error) {
		own.run = k.run
		own.ready, err = k.Ready(time.Now(), from, own.Compute)
		return err
	})
	if err != nil {
		return false, err
	}
	c.Node().Trust(from)
	if from == own.run.Cloud {
		return false, c.serveCloud(caller, own)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if current := c.calls[own.run.ID]; current != nil && bytes.Equal(current.Call, own.Call) && len(current.fromFirst) == 0 {
		current.fromFirst <- caller
		return true, nil
	}
	return false, setback(errors.New("the cloud has given that call up"))
}

// reserve stops any earlier call for the run, and sets memory aside for this one. It returns what ends it.
func (c *computer) reserve(own *call) (end func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if earlier := c.calls[own.run.ID]; earlier != nil {
		earlier.stop()
	}
	if c.reserved+own.ready.Memory > own.ready.MaxMemory {
		return nil, setback(errors.New("its memory is taken by another computation"))
	}
	c.calls[own.run.ID] = own
	c.reserved += own.ready.Memory
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.reserved -= own.ready.Memory
		if c.calls[own.run.ID] == own {
			delete(c.calls, own.run.ID)
		}
	}, nil
}

// stopWhenOver frees a call's memory once its run has ended, or its cloud has been revoked.
func (c *computer) stopWhenOver(ctx context.Context, own *call) {
	const lookEvery = 30 * time.Second
	isLive := func(k *Keeper) error { return k.admitted.CheckLive(time.Now()) }
	for c.withKeeper(own.Run, isLive) == nil {
		select {
		case <-time.After(lookEvery):
		case <-ctx.Done():
			return
		}
	}
	own.stop()
}

// serveCloud links the authority to both other servers, and makes the attempt that the cloud then begins.
func (c *computer) serveCloud(cloud link, own *call) error {
	ctx, stop := context.WithCancel(c.Context())
	defer stop()
	own.stop = stop
	end, err := c.reserve(own)
	if err != nil {
		return err
	}
	defer end()
	defer context.AfterFunc(ctx, func() { _ = cloud.conn.Reset() })()
	go c.stopWhenOver(ctx, own)

	var other link
	otherServer := 2
	if own.run.Authorities[1] == c.Node().Host.ID() {
		otherServer = 1
		other, err = awaitFirst(ctx, cloud, own)
	} else {
		other, err = c.callSecond(ctx, cloud, own)
	}
	if other.conn != nil {
		defer other.conn.Close()
		defer context.AfterFunc(ctx, func() { _ = other.conn.Reset() })()
	}
	if err != nil {
		return err
	}
	servers := links{0: cloud}
	servers[otherServer] = other

	var begin wire.Begin
	var attempt *Attempt
	if err := wire.ReceiveGreeting(cloud.conn, cloud.stream, &begin); err != nil {
		return err
	}
	// From here on the cloud reads no frames, and is given no reason.
	err = c.withKeeper(own.Run, func(k *Keeper) (err error) {
		attempt, err = k.Begin(begin.Attempt)
		return err
	})
	if err != nil {
		c.Progress().Printf("run %s is not computed: %v", own.run.ID, err)
		return nil
	}
	c.Progress().Printf("computing run %s, on %d uploads", own.run.ID, attempt.Input.Users)
	if err := c.play(servers, own, attempt); err != nil {
		c.sayStopped(own, attempt, err)
		return nil
	}
	return cloud.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Done{}}, nil)
}

func (c *computer) play(servers links, own *call, attempt *Attempt) error {
	for attempt.NeedsMasked() {
		masked := make([]byte, attempt.Plan.UploadBytes())
		if _, err := io.ReadFull(servers[0], masked); err != nil {
			return &share.LinkError{Peer: 0, Err: err}
		}
		if err := attempt.TakeMasked(masked); err != nil {
			return err
		}
	}
	attempt.Input.BeforeResult = func() error { return c.withKeeper(own.Run, func(k *Keeper) error { return k.Open(attempt) }) }
	out, err := servers.compute(attempt)
	if err != nil {
		return err
	}
	return c.withKeeper(own.Run, func(k *Keeper) error {
		k.Computed(attempt, out)
		return nil
	})
}

func (c *computer) sayStopped(own *call, attempt *Attempt, cause error) {
	if tooLarge, isTooLarge := errors.AsType[*mpc.TooLargeError](cause); isTooLarge {
		_ = c.withKeeper(own.Run, func(k *Keeper) error { // a failure stops the authority
			k.NeedsMemory(tooLarge.Needs)
			return nil
		})
		c.Emit(event.Interrupted{Cause: event.CauseOf(withRemedy(tooLarge, "with the uploads that it has"))})
		return
	}
	c.Emit(noteStop(own.run, attempt, cause, func(server int) string {
		if server == 0 {
			return "the cloud"
		}
		return "the other authority"
	}))
}

// callSecond also has the other authority compare its list with this one's.
func (c *computer) callSecond(ctx context.Context, cloud link, own *call) (other link, err error) {
	ctx, cancel := context.WithTimeout(ctx, wire.GreetingWait/2)
	defer cancel()
	node, second := c.Node(), own.run.Authorities[1]
	node.Trust(second)
	var conn network.Stream
	if err = node.Reach(ctx, second, own.Addresses); err == nil {
		conn, err = node.Speak(ctx, "the other authority", second, wire.ComputeProtocol)
	}
	if err == nil {
		other = newLink(conn)
		_, err = other.call(&wire.Compute{Run: own.Run, Call: own.Call, List: own.List})
	}
	if err != nil {
		return other, setback(fmt.Errorf("it cannot compute with the authority %s: %s", second, err.Error()))
	}
	return other, cloud.sayReady(own.ready.Used)
}

func awaitFirst(ctx context.Context, cloud link, own *call) (first link, err error) {
	if err := cloud.sayReady(own.ready.Used); err != nil {
		return first, err
	}
	select {
	case first = <-own.fromFirst:
		return first, first.sayReady(own.ready.Used)
	case <-time.After(2 * wire.GreetingWait):
		return first, errors.New("the first authority has not called")
	case <-ctx.Done():
		return first, context.Cause(ctx)
	}
}
