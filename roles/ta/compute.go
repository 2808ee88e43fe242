package ta

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/wire"
)

// attempt is a run's computation that is under way.
type attempt struct {
	id   []byte
	stop context.CancelFunc
	// called gives the second authority the first's stream.
	called chan *conversation
}

func (a *authority) handleCompute(conn network.Stream) {
	c := &conversation{authority: a, conn: conn, stream: wire.NewStream(conn)}
	if handedOver, err := c.answerCompute(); !handedOver {
		c.end(err)
	}
}

func (c *conversation) answerCompute() (handedOver bool, err error) {
	call, from := &wire.Compute{}, c.conn.Conn().RemotePeer()
	if err := wire.ReceiveGreeting(c.conn, c.stream, call); err != nil {
		return false, err
	}
	var job *Computation
	if err := c.decide(func(m *Machine) (err error) { job, err = m.Compute(time.Now(), from, call); return err }); err != nil {
		return false, err
	}
	if c.server.Trust(from); from == job.Run.Cloud {
		return false, c.compute(job, call)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if current := c.attempts[job.Run.ID]; current != nil && bytes.Equal(current.id, call.Attempt) && len(current.called) == 0 {
		current.called <- c
		return true, nil
	}
	return false, refusal{&wire.SetbackError{Reason: errors.New("the cloud has given that attempt up")}}
}

func (c *conversation) ready() error {
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Done{}}, nil)
}

// compute plays the authority's part, on the cloud's stream. A later attempt stops it.
func (c *conversation) compute(job *Computation, call *wire.Compute) error {
	ctx, stop := context.WithCancel(c.ctx)
	defer stop()
	defer context.AfterFunc(ctx, func() { _ = c.conn.Reset() })()
	own, id := &attempt{call.Attempt, stop, make(chan *conversation, 1)}, job.Run.ID
	c.mu.Lock()
	if earlier := c.attempts[id]; earlier != nil {
		earlier.stop()
	}
	c.attempts[id] = own
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.attempts[id] == own {
			delete(c.attempts, id)
		}
	}()

	meet, otherRole := c.callSecond, share.Dealer
	if job.Input.Role == share.Dealer {
		meet, otherRole = func(ctx context.Context, _ *roles.Run, _ *wire.Compute) (*conversation, error) {
			return c.awaitFirst(ctx, own)
		}, share.Second
	}
	other, err := meet(ctx, job.Run, call)
	if err != nil {
		return err
	}
	defer other.conn.Close()
	defer context.AfterFunc(ctx, func() { _ = other.conn.Reset() })()
	var links [share.Parties]io.ReadWriter
	links[share.First], links[otherRole], job.Input.Random = c.stream.Raw(), other.stream.Raw(), rand.Reader
	c.progress.Printf("computing run %s, on %d uploads", id, job.Input.Users)
	out, err := job.Plan.Compute(job.Input, links)
	if err == nil {
		err = c.decide(func(m *Machine) error {
			if ctx.Err() != nil { // or it could replace a later attempt's share
				return ctx.Err()
			}
			return m.Computed(id, call.Attempt, out)
		})
	}
	if err != nil { // the cloud is not reading frames, so it can be told nothing
		_, _ = c.conn.Reset(), other.conn.Reset()
		c.progress.Printf("the computation of run %s was cut off", id)
		return nil
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Computed{Computed: out.Traffic.Bytes}}, nil)
}

// callSecond also has the other authority compare its list with this one's.
func (c *conversation) callSecond(ctx context.Context, run *roles.Run, call *wire.Compute) (*conversation, error) {
	ctx, cancel := context.WithTimeout(ctx, wire.GreetingWait/2)
	defer cancel()
	second, other := run.Authorities[1], &conversation{}
	c.server.Trust(second)
	err := c.server.Reach(ctx, second, call.Addresses)
	if err == nil {
		other.conn, err = c.server.Speak(ctx, "the other authority", second, wire.ComputeProtocol)
	}
	if err == nil {
		other.stream = wire.NewStream(other.conn)
		err = wire.Call(other.conn, other.stream, &wire.Compute{Run: call.Run, Attempt: call.Attempt, List: call.List})
	}
	if err != nil {
		return nil, refusal{&wire.SetbackError{Reason: fmt.Errorf("it cannot compute with the authority %s: %w", second, err)}}
	}
	return other, c.ready()
}

func (c *conversation) awaitFirst(ctx context.Context, own *attempt) (*conversation, error) {
	if err := c.ready(); err != nil {
		return nil, err
	}
	select {
	case first := <-own.called:
		return first, first.ready()
	case <-time.After(2 * wire.GreetingWait):
		return nil, errors.New("the first authority has not called")
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *conversation) finishRun(request *wire.Finish, sealed []byte) error {
	if err := c.decide(func(m *Machine) error { return m.Finish(time.Now(), c.member, request, sealed) }); err != nil {
		return err
	}
	c.offersChanged()
	if err := c.server.Store.Erase(); err != nil {
		c.stop(err)
		return err
	}
	c.progress.Printf("run %.4x is over, and its secrets are forgotten", request.Run)
	return c.ready()
}

func (c *conversation) sendOutcome(run []byte) error {
	if err := c.decideFor(func(*Machine) error { return nil }); err != nil { // which also waits for it to be saved
		return err
	}
	sealed, err := c.server.Store.Get(outcomeKey(run))
	if err != nil {
		return err
	} else if sealed == nil {
		return refusal{wire.ErrAnotherRun}
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Outcome{}}, sealed)
}
