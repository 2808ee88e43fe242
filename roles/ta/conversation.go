package ta

import (
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/wire"
)

// conversation is one caller's stream.
type conversation struct {
	*Server
	conn   network.Stream
	stream *wire.Stream
	member Member
	hello  *wire.Hello
	// These are a cloud's, and its run's.
	admit  *wire.Admit
	keeper Keeper
	news   []byte
}

func (a *Server) handle(conn network.Stream) {
	c := &conversation{Server: a, conn: conn, stream: wire.NewStream(conn)}
	c.end(c.converse())
}

func (c *conversation) end(cause error) {
	if _, refused := errors.AsType[refusal](cause); refused && c.member != 0 { // strangers must not be able to flood the operator
		c.sayRefused(cause)
	}
	HangUp(c.conn, c.stream, cause)
}

func (c *conversation) sayRefused(reason error) {
	c.emit(event.Refused{Member: c.member.String(), Cause: event.CauseOf(wire.Refused("the authority", reason))})
}

// decideFor is decide, for a member that may still take part.
func (c *conversation) decideFor(step func(*Machine) error) error {
	return c.Decide(func(m *Machine) error {
		if err := m.checkCaller(time.Now(), c.member, c.hello); err != nil {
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
	if err := c.Decide(func(m *Machine) (err error) {
		c.member, role, err = m.Enrol(time.Now(), first.GetHello())
		return err
	}); err != nil {
		return err
	}
	c.hello = first.GetHello()
	defer c.server.Protect(c.conn)()
	switch {
	case role == wire.Operator:
		return c.serveOperator()
	case c.hello.Probe:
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
	if err := c.Decide(func(m *Machine) (err error) { roll, err = m.Operate(time.Now(), request.GetOperate()); return err }); err != nil {
		return err
	}
	if len(request.GetOperate().GetMembers()) > 0 {
		c.offersChanged() // so that a revoked or replaced user stops waiting
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Roll{}}, wire.Marshal(roll))
}

func (c *conversation) serveProbe() (err error) {
	c.mu.Lock()
	offers := c.machine.Offers(time.Now(), c.member)
	offers.Redeemed = c.machine.Redeemed(c.member)
	c.mu.Unlock()
	if offers.Pass, err = wire.SignPass(c.server.Identity, c.conn.Conn().RemotePeer(), false); err != nil {
		return err
	}
	if err := c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Offers{Offers: offers}}, nil); err != nil {
		return err
	}
	// A volunteer may read a task's terms before spending the invite.
	var request wire.ToAuthority
	if err := wire.ReceiveGreeting(c.conn, c.stream, &request); err != nil {
		return err
	}
	return c.describe(request.GetDescribe())
}

func (c *conversation) serveUser() error {
	done := make(chan struct{})
	defer close(done)
	go c.sendOffers(done)

	var request wire.ToAuthority
	if _, err := c.stream.Receive(&request, wire.SmallMessage, 0); err != nil {
		return err
	}
	switch kind := request.Kind.(type) {
	case *wire.ToAuthority_Fetch:
		return c.sendOutcome(kind.Fetch)
	case *wire.ToAuthority_Ticket:
		return c.grant(kind.Ticket)
	case *wire.ToAuthority_Levels:
		return c.sendLevels(kind.Levels)
	case *wire.ToAuthority_Submit:
		return c.takeSubmission(kind.Submit)
	default:
		return c.describe(request.GetDescribe())
	}
}

func (c *conversation) grant(request *wire.TicketRequest) error {
	var grant *wire.Grant
	if err := c.decideFor(func(m *Machine) (err error) { grant, err = m.Grant(time.Now(), c.member, request); return err }); err != nil {
		return err
	}
	metrics.Tickets.Inc()
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Grant{Grant: grant}}, nil)
}

func (c *conversation) takeSubmission(submission *wire.Submission) error {
	var held *wire.UploadState
	if err := c.decideFor(func(m *Machine) (err error) { held, err = m.Submit(c.member, submission); return err }); err != nil {
		return err
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Answer{}}, wire.Marshal(held))
}

func (c *conversation) describe(id []byte) error {
	var run *roles.Run
	if err := c.decideFor(func(m *Machine) (err error) { run, err = m.Describe(c.member, id); return err }); err != nil {
		return err
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Run{}}, run.Bytes)
}

func (c *conversation) sendOffers(done <-chan struct{}) {
	for {
		var offers *wire.Offers
		var changed <-chan struct{}
		err := c.decideFor(func(m *Machine) error { offers, changed = m.Offers(time.Now(), c.member), c.changed; return nil })
		if err == nil {
			err = c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Offers{Offers: offers}}, nil)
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
