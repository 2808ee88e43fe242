package ta

import (
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/internal/wire"
)

// conversation is one caller's stream.
type conversation struct {
	*authority
	conn   network.Stream
	stream *wire.Stream
	member Member
}

func (a *authority) handle(conn network.Stream) {
	c := &conversation{authority: a, conn: conn, stream: wire.NewStream(conn)}
	c.end(c.converse())
}

func (c *conversation) end(cause error) {
	logger.Debugw("stream ended", "peer", c.conn.Conn().RemotePeer(), "cause", cause)
	if refused, ok := errors.AsType[refusal](cause); ok {
		metrics.Refusals.Inc()
		if c.member != 0 { // strangers must not be able to flood the operator
			c.progress.Printf("%s: %v", c.member, &wire.RefusedError{By: "the authority", Reason: refused.Error()})
		}
		_ = c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Refusal{Refusal: wire.NewRefusal(refused.error, wire.Refusal_REFUSED)}}, nil) // nobody is left to tell
	}
	_ = c.conn.Close()
}

// decideFor is decide, for a member that is still in good standing.
func (c *conversation) decideFor(step func(*Machine) error) error {
	return c.decide(func(m *Machine) error {
		if err := m.Standing(time.Now(), c.member); err != nil {
			return err
		}
		return step(m)
	})
}

func (c *conversation) converse() error {
	var first wire.ToAuthority
	if err := wire.ReceiveGreeting(c.conn, c.stream, &first); err != nil {
		return err
	}
	var role wire.Role
	if err := c.decide(func(m *Machine) (err error) {
		c.member, role, err = m.Enrol(time.Now(), first.GetHello())
		return err
	}); err != nil {
		return err
	}
	defer c.server.Protect(c.conn)()
	switch {
	case role == wire.Operator:
		return c.serveOperator()
	case first.GetHello().Probe:
		return c.serveProbe()
	case role == wire.Cloud:
		return c.serveCloud()
	default:
		return c.serveUser()
	}
}

func (c *conversation) serveOperator() error {
	var request wire.ToAuthority
	if _, err := c.stream.Receive(&request, wire.LargeMessage, 0); err != nil {
		return err
	}
	var roll *wire.Roll
	if err := c.decide(func(m *Machine) (err error) { roll, err = m.Operate(time.Now(), request.GetOperate()); return err }); err != nil {
		return err
	}
	if len(request.GetOperate().GetMembers()) > 0 {
		c.offersChanged() // so that a revoked user stops waiting
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Roll{}}, wire.Marshal(roll))
}

func (c *conversation) serveProbe() (err error) {
	c.mu.Lock()
	offers := &wire.Offers{Offers: c.machine.Offers(c.member), Redeemed: c.machine.Redeemed(c.member)}
	c.mu.Unlock()
	if offers.Pass, err = wire.SignPass(c.server.Identity, c.conn.Conn().RemotePeer(), false); err != nil {
		return err
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Offers{Offers: offers}}, nil)
}

func (c *conversation) serveUser() error {
	done := make(chan struct{})
	defer close(done)
	go c.sendOffers(done)

	var request wire.ToAuthority
	if _, err := c.stream.Receive(&request, wire.SmallMessage, 0); err != nil {
		return err
	}
	var grant *wire.Grant
	var run *wire.Run
	if err := c.decideFor(func(m *Machine) (err error) {
		grant, run, err = m.Grant(c.member, request.GetTicket(), mask.NewSubset())
		return err
	}); err != nil {
		return err
	}
	metrics.Tickets.Inc()
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Grant{Grant: grant}}, run.Bytes)
}

func (c *conversation) sendOffers(done <-chan struct{}) {
	for {
		var offers []*wire.Offer
		var changed <-chan struct{}
		err := c.decideFor(func(m *Machine) error { offers, changed = m.Offers(c.member), c.changed; return nil })
		if err == nil {
			err = c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Offers{Offers: &wire.Offers{Offers: offers}}}, nil)
		}
		if err != nil {
			c.end(err)
			return
		}
		select {
		case <-changed:
		case <-done:
			return
		}
	}
}

func (c *conversation) serveCloud() error {
	var request wire.ToAuthority
	encoded, err := c.stream.Receive(&request, wire.SmallMessage, wire.MaxRunBytes)
	if err != nil {
		return err
	}
	run, err := wire.ParseRun(encoded)
	if err != nil {
		return refusal{err}
	}
	if err := c.decideFor(func(m *Machine) error { return m.Admit(c.member, c.conn.Conn().RemotePeer(), run, mask.NewDeal) }); err != nil {
		return err
	}
	c.offersChanged()
	defer func() {
		c.mu.Lock()
		c.machine.Detach(run.ID)
		c.mu.Unlock()
		c.offersChanged()
	}()
	c.progress.Printf("admitted task %q as run %s", run.Task.Name, run.ID)
	pass, err := wire.SignPass(c.server.Identity, run.Cloud, true)
	if err != nil {
		return err
	}
	if err := c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Admitted{Admitted: pass}}, nil); err != nil {
		return err
	}
	for {
		if _, err := c.stream.Receive(&request, wire.LargeMessage, 0); err != nil {
			return err
		}
		if request.GetKey() == nil {
			return c.closeRun(run)
		}
		if err := c.releaseKey(run, request.GetKey()); err != nil {
			return err
		}
	}
}

func (c *conversation) closeRun(run *wire.Run) error {
	if err := c.decide(func(m *Machine) error { m.Close(run.ID); return nil }); err != nil {
		return err
	}
	if run.Task.Dealt() {
		c.progress.Printf("run %s of task %q needs this authority no more, and its secrets are forgotten", run.ID, run.Task.Name)
	} else {
		c.progress.Printf("run %s of task %q is over", run.ID, run.Task.Name)
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Done{}}, nil)
}

func (c *conversation) releaseKey(run *wire.Run, request *wire.KeyRequest) error {
	var release Release
	err := c.decide(func(m *Machine) (err error) {
		if err = m.Standing(time.Now(), c.member); err == nil {
			release, err = m.Release(run.ID, request)
		}
		if err != nil {
			m.Close(run.ID) // a cloud that keeps to the protocol cannot go on from a refusal
		}
		return err
	})
	if err != nil {
		return err
	}
	metrics.Keys.Inc()
	logger.Infow("key released", "run", run.ID.String(), "round", request.Round, "users", len(request.Seats))
	if releaseNumber(request) == tally.CountsRelease {
		c.offersChanged()
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Key{}}, release())
}
