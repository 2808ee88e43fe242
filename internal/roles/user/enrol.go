package user

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/wire"
	"github.com/soothsum/soothsum/task"
)

// enrol waits for a task at the first invite's authority, and then gets a ticket
// and a subset from every one.
func (d *driver) enrol(ctx context.Context) error {
	lead, taskDeadline := d.config.Invites[0], time.Now().Add(d.config.TaskWait)
	if d.inSeries() {
		taskDeadline = time.Time{}
	}
	leadGrant, encodedRun, err := d.apply(ctx, lead, taskDeadline, fmt.Sprintf("a task after %s (see --task-wait)", d.config.TaskWait), d.pick)
	if err != nil {
		return err
	}
	invites, err := d.accept(leadGrant.GetTicket().GetRun(), encodedRun)
	if err != nil {
		return err
	}
	for _, invite := range invites {
		grant := leadGrant
		if invite.Authority != lead.Authority {
			grant, _, err = d.apply(ctx, invite, time.Now().Add(d.config.Wait), invites.Name(invite)+" to offer the run", d.pickSame)
		}
		if err != nil {
			return err
		}
		d.grants = append(d.grants, grant)
	}
	return nil
}

// A picker chooses among an authority's offers, or says what it is waiting for.
type picker func(context.Context, []*wire.Offer) (chosen *wire.Offer, waiting string, err error)

func (d *driver) pick(ctx context.Context, offers []*wire.Offer) (*wire.Offer, string, error) {
	unfinished, err := d.ledger.prune(d.config.Invites[0], offers)
	if err != nil {
		return nil, "", err
	}
	// Its owner meant to resume, not to give the readings to whatever comes next.
	if len(unfinished) > 0 && (d.config.Join == "" || slices.Contains(unfinished, d.config.Join)) {
		return nil, "", fmt.Errorf("the run of task %q that this user had begun is over, and its result is with the cloud; run the command again to wait for a new task", unfinished[0])
	}
	chosen, waiting, err := choose(offers, d.config.Join, d.ledger.record)
	if chosen.GetScatter() > 0 && d.ledger.record(chosen) == nil {
		select {
		case <-time.After(mathrand.N(time.Duration(chosen.Scatter))):
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return chosen, waiting, err
}

func (d *driver) pickSame(_ context.Context, offers []*wire.Offer) (*wire.Offer, string, error) {
	if at := slices.IndexFunc(offers, func(o *wire.Offer) bool { return bytes.Equal(o.Run, d.run.ID[:]) }); at >= 0 {
		return offers[at], "", nil
	}
	return nil, "", nil
}

// apply redeems an invite, and gets its authority's grant for the run that pick
// chooses. It waits for an offer until the deadline, if that is not zero.
func (d *driver) apply(ctx context.Context, invite wire.Invite, deadline time.Time, awaited string, pick picker) (grant *wire.Grant, run []byte, err error) {
	credential, err := d.ledger.store.Credential()
	if err != nil {
		return nil, nil, err
	}
	name := d.config.Invites.Name(invite)
	err = d.persist(ctx, name, func(ctx context.Context) error {
		conn, err := d.node.Open(ctx, name, invite.Authority, wire.AuthorityProtocol, d.config.Wait)
		if err != nil {
			return err
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Reset() })()
		c := &application{conn: conn, stream: wire.NewStream(conn)}
		if err := c.stream.Greet(invite.Hello(credential)); err != nil {
			return lostError{err}
		}
		c.expect(time.Now().Add(d.config.Wait), name+", which is connected and silent")
		var chosen *wire.Offer
		for said, waiting := "", ""; chosen == nil; said = waiting {
			message, _, err := c.receive()
			if err == nil {
				chosen, waiting, err = pick(ctx, message.GetOffers().GetOffers())
			}
			if err != nil {
				return err
			}
			if c.expect(deadline, awaited); waiting != said && waiting != "" {
				d.config.Progress.Print(waiting)
			}
		}
		if err := d.requestTicket(c.stream, invite, chosen); err != nil {
			return err
		}
		c.expect(time.Now().Add(d.config.Wait+task.TransferTime(wire.MaxRunBytes)), "a ticket from "+name)
		grant, run, err = c.receiveGrant(chosen)
		return err
	})
	return grant, run, err
}

// requestTicket saves the run's peer ID first: a user gets only one ticket.
func (d *driver) requestTicket(stream *wire.Stream, invite wire.Invite, offer *wire.Offer) error {
	id, err := wire.ParseRunID(offer.Run)
	if err != nil {
		return err
	}
	if d.record = d.ledger.record(offer); d.record == nil {
		var seed truth.Seed
		if rand.Read(seed[:]); d.config.DitherSeed != nil {
			seed = *d.config.DitherSeed
		}
		d.record = &state.UserRun{DitherSeed: seed[:], Task: offer.Name, Recurring: offer.Scatter > 0}
		if d.record.Identity, err = crypto.MarshalPrivateKey(d.identity); err != nil {
			return err
		}
	}
	if !slices.Contains(d.record.Invites, invite.Fingerprint()) {
		d.record.Invites = append(d.record.Invites, invite.Fingerprint())
		if err := d.ledger.save(id, d.record); err != nil {
			return err
		}
	}
	identity, err := crypto.UnmarshalPrivateKey(d.record.Identity)
	if err != nil {
		return err
	}
	holder, err := peer.IDFromPrivateKey(identity)
	if err != nil {
		return err
	}
	request := &wire.TicketRequest{Run: offer.Run, Peer: []byte(holder)}
	if err := stream.Send(&wire.ToAuthority{Kind: &wire.ToAuthority_Ticket{Ticket: request}}, nil); err != nil {
		return lostError{err}
	}
	return nil
}

// accept shows a run and checks its terms. It returns the invites in its authorities' order.
func (d *driver) accept(id, encodedRun []byte) (invites wire.Invites, err error) {
	if d.run, err = wire.ParseRun(encodedRun); err != nil {
		return nil, err
	}
	if !bytes.Equal(d.run.ID[:], id) {
		return nil, errAnotherAnswer
	}
	d.config.Progress.Printf("run %s of %s", d.run.ID, d.run.Task.Describe())
	invites, err = d.config.Invites.For(d.run.Task)
	if err = cmp.Or(err, d.config.Floors.Accept(d.run.Task)); err != nil {
		return nil, &wire.RefusedError{By: "this user", Reason: err.Error()}
	}
	if d.run.Task.Recurs() && !d.ledger.follows(d.run.Task.Name) {
		err = d.ledger.store.Save(d.ledger.updateSeries(d.run.Task.Name, func(series *state.UserSeries) { series.Ended = false }))
	}
	return invites, err
}

// recall takes up a run with dealt keys, whose authority may have left, and
// reports whether there was one. With Abandon it gives up every run instead.
func (d *driver) recall() (bool, error) {
	for id, record := range d.ledger.runs {
		if d.config.Abandon {
			if err := d.ledger.retire(id); err != nil {
				return false, err
			}
		}
		grants, encodedRun, err := d.ledger.deal(id)
		if err != nil {
			return false, err
		}
		if grants != nil && (d.config.Join == "" || d.config.Join == record.Task) {
			d.record, d.grants = record, grants
			_, err := d.accept(id[:], encodedRun)
			return true, err
		}
	}
	return false, nil
}
