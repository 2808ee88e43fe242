package user

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

var quiet = log.New(io.Discard, "", 0)

// contribute brings the cloud's copy of the user's upload into line with its readings. again says
// that this process has looked at the run before, and so has told of its terms and of what is left out.
func (d *driver) contribute(ctx context.Context, follower *driver, encodedRun []byte, again bool) error {
	id, progress := sha256.Sum256(encodedRun), d.config.Progress
	if again {
		progress = quiet
	}
	invites, err := d.accept(id[:], encodedRun, progress)
	if err != nil {
		return err
	}
	if d.grants, _, err = d.ledger.deal(id); err != nil {
		return err
	}
	d.record = d.ledger.runs[id]
	if d.config.Withdraw {
		return d.connect(ctx, d.upload)
	}
	earlier, _, err := d.ledger.readings(id, d.run.Task)
	if err != nil {
		return err
	}
	// The authorities may yet free some readings, so only a lack of them is final here.
	given, err := d.selectReadings(progress)
	if _, declined := errors.AsType[declinedError](err); err != nil && (!declined || d.record != nil) {
		return err
	}
	if upload := d.record.GetUpload(); uploaded(d.record) && bytes.Equal(upload.Sent, upload.Stored) && slices.Equal(earlier, d.own) {
		return nil
	}
	// A single run's cloud sees the user's address anyway, and a user that does not wait keeps no connection to it open.
	if d.record == nil && d.config.NoWait && !d.run.Task.Recurs() {
		d.identity, d.node = follower.identity, follower.node
	}
	return d.connect(ctx, func(ctx context.Context) error {
		settle := func() error { return d.ledger.store.Save(given()...) }
		if d.record == nil {
			settle = func() error { return d.submit(quiet) }
		}
		if d.grants != nil {
			err = settle()
		} else if err = d.register(ctx, invites, settle); err == nil {
			err = d.ledger.saveDeal(d.run, d.grants)
		}
		if err != nil {
			return err
		}
		return d.upload(ctx)
	})
}

func (d *driver) upload(ctx context.Context) error {
	if err := d.takeIdentity(); err != nil {
		return err
	}
	conn, err := d.node.Open(ctx, "the cloud", d.run.Cloud, wire.UploadProtocol, d.config.Wait)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Reset() })()
	_ = conn.SetDeadline(time.Now().Add(d.config.Wait + task.TransferTime(d.run.MPC.UploadBytes()))) // a stream that cannot, fails its read
	if d.config.Withdraw {
		return d.takeBack(wire.NewStream(conn))
	}
	return d.send(wire.NewStream(conn))
}

// exchange sends the cloud a message, and reads the state of the user's upload.
func exchange(stream *wire.Stream, message proto.Message, payload []byte) (*wire.UploadState, error) {
	answer := &wire.UploadState{}
	_ = stream.Send(message, payload) // the read says why it failed, which may be a refusal
	if _, err := stream.Receive(answer, wire.SmallMessage, 0); err != nil {
		return nil, lostError{err}
	}
	if answer.Refusal != nil {
		return nil, declinedError{answer.Refusal.From("the cloud")}
	}
	return answer, nil
}

var errNotTaken = lostError{errors.New("the cloud did not take the request")}

// send uploads the readings. Each upload has a fresh nonce, so no mask ever covers two.
func (d *driver) send(stream *wire.Stream) error {
	before, err := exchange(stream, &wire.Join{Tickets: d.tickets()}, nil)
	if err != nil {
		return err
	}
	// The cloud may have stored the last one, and its answer been lost.
	upload := d.record.Upload
	upload.OutcomeKey, upload.Stored, upload.Withdrawn = before.OutcomeKey, before.Nonce, before.Nonce == nil
	if before.Closed {
		return cmp.Or(d.ledger.save(d.run.ID, d.record), wire.ErrTooLate)
	}
	var nonce [mask.NonceBytes]byte
	rand.Read(nonce[:])
	masked, err := d.run.MaskUpload(d.own, nonce, d.grants...)
	if err != nil {
		return err
	}
	upload.Sent, upload.Withdrawn = nonce[:], false
	if err := d.ledger.save(d.run.ID, d.record); err != nil {
		return err
	}
	after, err := exchange(stream, &wire.Upload{Nonce: nonce[:]}, masked)
	if _, lost := errors.AsType[lostError](err); lost {
		return err
	}
	if err != nil || !bytes.Equal(after.Nonce, nonce[:]) {
		if upload.Withdrawn = before.Nonce == nil; after.GetClosed() {
			err = wire.ErrTooLate
		}
		return cmp.Or(d.ledger.save(d.run.ID, d.record), err, error(errNotTaken))
	}
	upload.Stored = nonce[:]
	if err := d.ledger.save(d.run.ID, d.record, d.ledger.readingsRecord(d.run.ID, d.own, d.leftOut)); err != nil {
		return err
	}
	metrics.Uploads.Inc()
	d.config.Emit(event.Stored{Replaced: before.Nonce != nil, ClosesIn: time.Duration(after.ClosesIn), Window: d.run.Window()})
	return nil
}

// takeBack withdraws the upload.
func (d *driver) takeBack(stream *wire.Stream) error {
	held, err := exchange(stream, &wire.Join{Tickets: d.tickets()}, nil)
	if err == nil && !held.Closed {
		// If the answer is lost, the user must not go on thinking that its upload is stored.
		d.record.Upload.Stored = nil
		if err = d.ledger.save(d.run.ID, d.record); err == nil {
			held, err = exchange(stream, &wire.Upload{}, nil)
		}
	}
	if err != nil {
		return err
	}
	d.record.Upload.Stored, d.record.Upload.Withdrawn = held.Nonce, held.Nonce == nil
	switch err := d.ledger.save(d.run.ID, d.record); {
	case err != nil:
		return err
	case held.Nonce == nil:
		d.config.Emit(event.Withdrawn{Window: d.run.Window()})
		return nil
	case held.Closed:
		return wire.ErrTooLate
	}
	return errNotTaken
}

// errGivenUp is why a run that is over has no outcome.
var errGivenUp = &wire.RefusedError{By: "the cloud", Kind: wire.Refusal_FAILED, Reason: "it was given up, or its result is older than the authorities keep"}

// collect fetches the outcome of a run that is over, and is then done with the run.
// uncounted says that the authority knows that none of the user's readings had a part in it.
func (d *driver) collect(ctx context.Context, id wire.RunID, uncounted bool) error {
	_, encodedRun, err := d.ledger.deal(id)
	if err == nil {
		d.run, err = roles.ParseRun(encodedRun)
	}
	if err != nil {
		return err
	}
	var sealed []byte
	err = d.call(ctx, d.config.Invites[0], func(c *application) (err error) {
		sealed, err = d.download(c, &wire.ToAuthority{Kind: &wire.ToAuthority_Fetch{Fetch: id[:]}})
		return err
	})
	if errors.Is(err, wire.ErrAnotherRun) {
		return cmp.Or(d.ledger.retire(id), error(errGivenUp))
	} else if err != nil {
		return err
	}
	upload := d.ledger.runs[id].Upload
	outcome, err := d.run.Unseal(sealed, upload.OutcomeKey)
	switch {
	case err != nil:
	case outcome.Failure != nil:
		err = outcome.Failure.From("the cloud")
	case uncounted && upload.Stored == nil:
		err = &wire.RefusedError{By: "the cloud", Kind: wire.Refusal_FAILED, Reason: "it closed without this user's upload"}
	default:
		return d.deliver(outcome)
	}
	return cmp.Or(d.ledger.retire(id), err)
}

func (d *driver) deliver(from *wire.Outcome) error {
	own, leftOut, err := d.ledger.readings(d.run.ID, d.run.Task)
	if err != nil {
		return err
	}
	name := d.run.Task.Name
	outcome, err := NewOutcome(d.run, own, d.ledger.series[name].GetStanding(), from.Result, from.Receipt)
	if err != nil {
		return cmp.Or(d.ledger.retire(d.run.ID), err)
	}
	outcome.Own, outcome.LeftOut = own, leftOut
	if err := d.config.Store(outcome); err != nil {
		return fmt.Errorf("%w; the same command fetches the result again", err)
	}
	if outcome.Standing == nil {
		return d.ledger.retire(d.run.ID)
	}
	// In one write, or a crash could count the window twice in the standing.
	return d.ledger.retire(d.run.ID, d.ledger.updateSeries(name, func(series *state.UserSeries) { series.Standing = outcome.Standing }))
}
