package user

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// enrol waits for a task at the first invite's authority, and registers for it.
func (d *driver) enrol(ctx context.Context) error {
	id, encodedRun, err := d.awaitTask(ctx, d.config.Invites[0])
	if err != nil {
		return err
	}
	invites, err := d.accept(id, encodedRun, d.config.Progress)
	if err != nil {
		return err
	}
	if d.config.NoWait {
		return &wire.RefusedError{By: "this user", Reason: `--no-wait is for protocol = "mpc": in this task, users answer every round`}
	}
	return d.register(ctx, invites, d.settleReadings)
}

// register has the readings settled, and then gets a ticket and a subset from every authority.
func (d *driver) register(ctx context.Context, invites wire.Invites, settle func() error) (err error) {
	// The others too may know of earlier runs that used up no reading.
	for _, invite := range d.config.Invites[1:] {
		err := d.call(ctx, invite, func(c *application) error {
			_, err := d.awaitOffer(ctx, c, time.Now().Add(d.config.Wait), c.name+" to offer the run", d.pickSame)
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := settle(); err != nil {
		return err
	}
	// The first invite's goes first, since a run that it does not list is forgotten.
	d.grants = make([]*wire.Grant, len(invites))
	for _, invite := range d.config.Invites {
		if d.grants[slices.Index(invites.Authorities(), invite.Authority)], err = d.requestTicket(ctx, invite); err != nil {
			return err
		}
	}
	return nil
}

func (d *driver) awaitTask(ctx context.Context, invite wire.Invite) (id, run []byte, err error) {
	deadline := time.Now().Add(d.config.TaskWait)
	if d.inSeries() {
		deadline = time.Time{}
	}
	err = d.call(ctx, invite, func(c *application) error {
		offer, err := d.awaitOffer(ctx, c, deadline, fmt.Sprintf("a task after %s (see --task-wait)", d.config.TaskWait), d.pick)
		if err != nil {
			return err
		}
		id = offer.Run
		run, err = d.download(c, &wire.ToAuthority{Kind: &wire.ToAuthority_Describe{Describe: id}})
		return err
	})
	return id, run, err
}

// download asks for a run, or for its outcome.
func (d *driver) download(c *application, request *wire.ToAuthority) ([]byte, error) {
	c.expect(time.Now().Add(d.config.Wait+task.TransferTime(roles.MaxRunBytes)), "an answer from "+c.name)
	_, payload, err := c.ask(request)
	return payload, err
}

// A picker chooses among an authority's offers, or says what it is waiting for.
type picker func(context.Context, *wire.Offers) (chosen *wire.Offer, waiting string, err error)

// awaitOffer waits until the deadline, if that is not zero.
func (d *driver) awaitOffer(ctx context.Context, c *application, deadline time.Time, awaited string, pick picker) (chosen *wire.Offer, err error) {
	for said, waiting := "", ""; chosen == nil; said = waiting {
		message, _, err := c.receive()
		if err == nil {
			err = d.ledger.hearUnopened(c.authority, message.GetOffers().GetUnopened())
		}
		if err == nil {
			chosen, waiting, err = pick(ctx, message.GetOffers())
		}
		if err != nil {
			return nil, err
		}
		c.expect(deadline, awaited)
		if waiting != said && waiting != "" {
			d.config.Progress.Print(waiting)
		}
	}
	return chosen, nil
}

func (d *driver) requestTicket(ctx context.Context, invite wire.Invite) (grant *wire.Grant, err error) {
	identity, err := crypto.UnmarshalPrivateKey(d.record.Identity)
	if err != nil {
		return nil, err
	}
	holder, err := peer.IDFromPrivateKey(identity)
	if err != nil {
		return nil, err
	}
	err = d.call(ctx, invite, func(c *application) error {
		answer, _, err := c.ask(&wire.ToAuthority{Kind: &wire.ToAuthority_Ticket{Ticket: &wire.TicketRequest{Run: d.run.ID[:], Peer: []byte(holder)}}})
		grant = answer.GetGrant()
		return err
	})
	if err == nil && !bytes.Equal(grant.GetTicket().GetRun(), d.run.ID[:]) {
		err = errAnotherAnswer
	}
	return grant, err
}

func (d *driver) pick(ctx context.Context, offers *wire.Offers) (*wire.Offer, string, error) {
	unfinished, err := d.ledger.prune(d.config.Invites[0], offers.GetOffers())
	if err == nil {
		err = d.endSeries(offers.GetEnded())
	}
	if err != nil {
		return nil, "", err
	}
	// Its owner meant to resume, not to give the readings to whatever comes next.
	if len(unfinished) > 0 && (d.config.Join == "" || slices.Contains(unfinished, d.config.Join)) {
		return nil, "", fmt.Errorf("the run of task %q that this user had begun is over, and its result is with the cloud; run the command again to wait for a new task", unfinished[0])
	}
	chosen, waiting, err := choose(offers.GetOffers(), d.config.Join, d.ledger.record)
	switch {
	case chosen.GetMpc():
		err = mpcTask(chosen.Name)
	case chosen != nil && d.ledger.record(chosen) == nil:
		err = d.scatter(ctx, chosen)
	case chosen == nil && err == nil && d.config.NoWait && d.inSeries():
		err = errNoWindow
	}
	return chosen, waiting, err
}

// scatter waits before a window, so that the order of arrivals does not say who is who.
func (d *driver) scatter(ctx context.Context, window *wire.Offer) error {
	select {
	case <-time.After(mathrand.N(time.Duration(window.Scatter)+1) / time.Duration(max(d.config.Haste, 1))):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (d *driver) pickSame(_ context.Context, offers *wire.Offers) (*wire.Offer, string, error) {
	if at := slices.IndexFunc(offers.GetOffers(), func(o *wire.Offer) bool { return bytes.Equal(o.Run, d.run.ID[:]) }); at >= 0 {
		return offers.Offers[at], "", nil
	}
	return nil, "", nil
}

// accept shows a run and checks its terms. It returns the invites in its authorities' order.
func (d *driver) accept(id, encodedRun []byte, progress *log.Logger) (invites wire.Invites, err error) {
	if d.run, err = roles.ParseRun(encodedRun); err != nil {
		return nil, err
	}
	if !bytes.Equal(d.run.ID[:], id) {
		return nil, errAnotherAnswer
	}
	progress.Printf("run %s of %s", d.run.ID, terms.Describe(d.run.Task))
	if invites, err = d.checkTerms(); err != nil {
		return nil, err
	}
	if d.run.Task.Recurs() && !d.ledger.follows(d.run.Task.Name) {
		err = d.ledger.store.Save(d.ledger.updateSeries(d.run.Task.Name, func(series *state.UserSeries) { series.Ended = false }))
	}
	return invites, err
}

func (d *driver) checkTerms() (wire.Invites, error) {
	invites, err := roles.InvitesFor(d.run.Task, d.config.Invites)
	if err = cmp.Or(err, terms.Accept(d.config.Floors, d.run.Task)); err != nil {
		return nil, &wire.RefusedError{By: "this user", Reason: err.Error()}
	}
	return invites, nil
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
		if grants != nil && record.Upload == nil && (d.config.Join == "" || d.config.Join == record.Task) {
			d.grants = grants
			if _, err := d.accept(id[:], encodedRun, d.config.Progress); err != nil {
				return true, err
			}
			return true, d.settleReadings()
		}
	}
	return false, nil
}
