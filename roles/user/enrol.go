package user

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/truth"
	"github.com/soothsum/soothsum/wire"
)

// enrol redeems the invite, waits for a task, and gets a ticket and a subset.
func (d *driver) enrol(ctx context.Context) error {
	credential, err := d.ledger.store.Credential()
	if err != nil {
		return err
	}
	conn, err := d.node.Open(ctx, "the authority", d.config.Invite.Authority, wire.AuthorityProtocol, d.config.Wait)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Reset() })()
	stream := wire.NewStream(conn)
	hello := &wire.Hello{Token: d.config.Invite.Token[:], Credential: credential}
	if err := stream.Greet(hello); err != nil {
		return lostError{err}
	}

	var chosen *wire.Offer
	deadline, awaited := time.Now().Add(d.config.Wait), "the authority, which is connected and silent"
	for said := ""; ; {
		_ = conn.SetReadDeadline(deadline) // a stream that cannot, fails its read
		message, payload, err := stream.ReceiveFromAuthority(wire.MaxRunBytes)
		switch {
		case wire.IsRefusal(err):
			return err
		case err != nil && !time.Now().Before(deadline):
			return fmt.Errorf("%w for %s", wire.ErrGaveUp, awaited)
		case err != nil:
			return lostError{err}
		case chosen != nil && message.GetGrant() != nil:
			return d.accept(chosen.Run, message.GetGrant(), payload)
		case chosen != nil:
			continue
		}
		offers := message.GetOffers().GetOffers()
		unfinished, err := d.ledger.prune(offers)
		if err != nil {
			return err
		}
		// Its owner meant to resume, not to give the readings to whatever comes next.
		if len(unfinished) > 0 && (d.config.Join == "" || slices.Contains(unfinished, d.config.Join)) {
			return fmt.Errorf("the run of task %q that this user had begun is over, and its result is with the cloud; run the command again to wait for a new task", unfinished[0])
		}
		var waiting string
		if chosen, waiting, err = choose(offers, d.config.Join, d.ledger.record); err != nil {
			return err
		}
		if chosen != nil {
			if err := d.requestTicket(stream, chosen); err != nil {
				return err
			}
			deadline, awaited = time.Now().Add(d.config.Wait+task.TransferTime(wire.MaxRunBytes)), "a ticket from the authority"
			continue
		}
		deadline, awaited = d.taskDeadline, fmt.Sprintf("a task after %s (see --task-wait)", d.config.TaskWait)
		if waiting != said {
			d.config.Progress.Print(waiting)
			said = waiting
		}
	}
}

// requestTicket saves the run's peer ID first: a user gets only one ticket.
func (d *driver) requestTicket(stream *wire.Stream, offer *wire.Offer) error {
	id, err := wire.ParseRunID(offer.Run)
	if err != nil {
		return err
	}
	if d.record = d.ledger.record(offer); d.record == nil {
		var seed truth.Seed
		if rand.Read(seed[:]); d.config.DitherSeed != nil {
			seed = *d.config.DitherSeed
		}
		d.record = &state.UserRun{DitherSeed: seed[:], Task: offer.Name}
		if d.record.Identity, err = crypto.MarshalPrivateKey(d.identity); err != nil {
			return err
		}
		if err := d.ledger.save(id, d.record, nil); err != nil {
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

func (d *driver) accept(id []byte, grant *wire.Grant, encodedRun []byte) (err error) {
	if d.run, err = wire.ParseRun(encodedRun); err != nil {
		return err
	}
	if !bytes.Equal(d.run.ID[:], id) {
		return errors.New("the authority's answer is not for the run that was asked for")
	}
	d.grant = grant
	return nil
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
		grant, encodedRun, err := d.ledger.deal(id)
		if err == nil && grant != nil {
			err = d.accept(id[:], grant, encodedRun)
		}
		if err != nil {
			return false, err
		}
		if grant != nil && (d.config.Join == "" || d.config.Join == d.run.Task.Name) {
			d.record = record
			return true, nil
		}
	}
	return false, nil
}
