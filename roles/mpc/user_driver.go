package mpc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// UserSide is the protocol as a user has it. It is a [user.Protocol].
func UserSide(part *user.Part) (user.Participant, error) { return newUploader(part) }

// uploader takes a user's machine through its calls to the three servers.
type uploader struct {
	*user.Part
	run    *Run
	record state.UserUpload
	// version is that of the readings when they were last looked at, with no failure that a second look could mend.
	version readings.Version
	looked  bool
	// isGrowing says that this process has sent a single run some readings while its period was under way.
	isGrowing bool
}

var _ user.Uploader = (*uploader)(nil)

func newUploader(part *user.Part) (d *uploader, err error) {
	d = &uploader{Part: part}
	if d.run, err = NewRun(part.Run); err != nil {
		return nil, err
	}
	_, err = d.Load(&d.record)
	return d, err
}

func (d *uploader) machine() (*User, error) {
	identity, err := d.Identity()
	if err != nil {
		return nil, err
	}
	return NewUser(d.run, identity, d.Grants, &d.record)
}

func (d *uploader) selectReadings(progress *log.Logger) (*user.Selection, error) {
	return d.ifFits(d.Select(progress))
}

// ifFits passes a selection on, unless it has failed or is too large for an upload.
func (d *uploader) ifFits(own *user.Selection, err error) (*user.Selection, error) {
	if err == nil {
		err = d.checkSize(own)
	}
	if err != nil {
		return nil, err
	}
	return own, nil
}

// Attend brings the servers into line with the user's readings.
func (d *uploader) Attend(ctx context.Context, offer *wire.Offer, provisional bool) error {
	version := d.Version()
	// A summary's levels change though its readings do not.
	if version.Same(d.version) && (!d.run.Task.IsSummary || !d.record.Provisional) {
		return d.resend(ctx, offer, provisional)
	}
	progress := d.Config.Progress
	if d.looked {
		progress = user.Quiet
	}
	d.looked = true
	own, err := d.selectReadings(progress)
	// The authorities may yet free some readings, so only a lack of them is final here.
	if d.Grants == nil && (err == nil || user.IsDeclined(err)) {
		own, err = d.join(ctx)
	}
	if err == nil && d.run.Task.IsSummary {
		own, err = d.adjust(ctx, provisional)
	}
	if err == nil && d.isGrowing {
		err = d.addEarlier(own)
	}
	if err == nil {
		d.isGrowing = provisional && !d.run.Task.Recurs()
		err = d.send(ctx, offer, own, provisional)
	} else if d.Record.GetAwaiting() {
		err = cmp.Or(d.resend(ctx, offer, provisional), fmt.Errorf("%w; the earlier upload stands", err))
	}
	if err == nil || errors.Is(err, readings.ErrNothingUsable) {
		d.version = version
	}
	return err
}

// adjust selects a summary's readings again, with the latest levels.
func (d *uploader) adjust(ctx context.Context, provisional bool) (*user.Selection, error) {
	if err := d.fetchLevels(ctx); err != nil {
		return nil, err
	}
	if provisional { // it goes changed or not, or the cloud would see on which days the user walks
		d.record.ReadingsHash = nil
	}
	own, err := d.selectReadings(user.Quiet)
	if err != nil {
		return nil, err
	}
	return own, d.warnOfLostCells(own)
}

// warnOfLostCells is for a volunteer who gives each walk's file alone, or whose log has been rotated away.
// The earlier cells are not kept, since they may have been left out on purpose.
func (d *uploader) warnOfLostCells(own *user.Selection) error {
	if !d.Record.GetAwaiting() {
		return nil
	}
	earlier, err := d.Selected()
	if err != nil {
		return err
	}
	isKept := func(r task.Reading) bool {
		_, found := slices.BinarySearchFunc(own.Readings, r, byObject)
		return found
	}
	if lost := slices.DeleteFunc(slices.Clone(earlier.Readings), isKept); len(lost) > 0 {
		d.Config.Progress.Printf("warning: this upload to the summary lacks %d of the %d values in the one that it replaces. "+
			"To keep them, give all the period's readings together, such as their folder", len(lost), len(earlier.Readings))
	}
	return nil
}

func byObject(a, b task.Reading) int { return cmp.Compare(a.Object, b.Object) }

// addEarlier keeps what was sent of the objects that the readings now lack. A single run's files are read afresh, and a
// log may have been rotated since.
func (d *uploader) addEarlier(own *user.Selection) error {
	if !d.Record.GetAwaiting() {
		return nil
	}
	earlier, err := d.Selected()
	if err != nil {
		return err
	}
	all := slices.Concat(own.Readings, earlier.Readings)
	slices.SortStableFunc(all, byObject)
	own.Readings = slices.CompactFunc(all, func(a, b task.Reading) bool { return a.Object == b.Object })
	return d.checkSize(own)
}

// TooManyError means that a user has more readings than an upload holds.
type TooManyError struct{ error }

func (d *uploader) checkSize(own *user.Selection) error {
	if err := d.run.Plan.CheckReadings(own.Readings); err != nil {
		return user.Declined(wire.Refused("this user", TooManyError{err}))
	}
	return nil
}

func (d *uploader) join(ctx context.Context) (own *user.Selection, err error) {
	err = d.Register(ctx, func() (err error) {
		if own, err = d.selectReadings(user.Quiet); err != nil || d.Record != nil {
			return err
		}
		if err := d.Begin(); err != nil {
			return err
		}
		return d.Save(&d.record)
	})
	if err != nil {
		return nil, err
	}
	return own, d.Save(&d.record, d.GrantsRecord())
}

// Confirm implements [user.Uploader].
func (d *uploader) Confirm(ctx context.Context, offer *wire.Offer) error {
	return d.resend(ctx, offer, d.record.Provisional)
}

// resend has the readings that were last sent, or goes on with a withdrawal that was cut off.
func (d *uploader) resend(ctx context.Context, offer *wire.Offer, provisional bool) error {
	if !d.Record.GetAwaiting() {
		return nil
	}
	machine, err := d.machine()
	if err != nil {
		return err
	}
	if machine.Withdrawn() {
		return d.Withdraw(ctx, offer)
	}
	own, err := d.Selected()
	if err != nil {
		return err
	}
	return d.send(ctx, offer, own, provisional)
}

func (d *uploader) send(ctx context.Context, offer *wire.Offer, own *user.Selection, provisional bool) error {
	machine, err := d.machine()
	if err != nil {
		return err
	}
	var stored event.Stored
	// A cloud that has restarted may be a backup.
	isKnownToHold := machine.HasSaved(0) && bytes.Equal(d.record.CloudToken, offer.CloudToken)
	if !isKnownToHold || !machine.States(own.Readings, provisional) {
		if stored, err = d.upload(ctx, machine, own, provisional); err != nil {
			return err
		}
		d.record.CloudToken = offer.CloudToken
		if err := d.Save(&d.record); err != nil {
			return err
		}
	}
	if machine.Delivered() && machine.HasSaved(1) && machine.HasSaved(2) {
		return nil
	}
	wasDelivered := machine.Delivered()
	if err := d.tellAuthorities(ctx, machine); err != nil || wasDelivered {
		return err
	}
	metrics.Uploads.Inc()
	stored.Window, stored.IsSummary = d.run.Window(), d.run.Task.IsSummary
	d.Config.Emit(stored)
	return nil
}

func (d *uploader) upload(ctx context.Context, machine *User, own *user.Selection, provisional bool) (stored event.Stored, err error) {
	err = d.visitCloud(ctx, machine, func(held *wire.UploadState) (*wire.Upload, []byte, error) {
		stored = event.Stored{Replaced: isUpload(held.Held), ClosesIn: time.Duration(held.ClosesIn)}
		upload, masked, err := machine.Greet(held, own.Readings, provisional)
		if upload == nil || err != nil {
			return nil, nil, cmp.Or(d.Save(&d.record), err)
		}
		if !d.Record.Sent {
			d.Config.Progress.Print("contributing readings, masked")
		}
		d.Record.Sent, d.Record.Awaiting = true, true
		return upload, masked, d.Save(&d.record, d.Records(own)...)
	})
	return stored, err
}

// visitCloud asks what the cloud holds, and sends it what reply gives, if anything.
func (d *uploader) visitCloud(ctx context.Context, machine *User, reply func(held *wire.UploadState) (*wire.Upload, []byte, error)) error {
	node, err := d.Node()
	if err != nil {
		return err
	}
	conn, err := node.Open(ctx, "the cloud", d.run.Cloud, wire.UploadProtocol, d.Config.Wait)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Reset() })()
	_ = conn.SetDeadline(time.Now().Add(d.Config.Wait + task.TransferTime(d.run.Plan.UploadBytes()))) // a stream that cannot, fails its read
	stream := wire.NewStream(conn)
	held, err := exchange(stream, &wire.Join{Tickets: d.Tickets()}, nil)
	if err != nil {
		return err
	}
	upload, masked, err := reply(held)
	if upload == nil || err != nil {
		return err
	}
	if held, err = exchange(stream, upload, masked); err != nil {
		return err
	}
	return d.hear(machine, 0, held)
}

// exchange sends the cloud a message, and reads the state of the user's upload.
func exchange(stream *wire.Stream, message proto.Message, payload []byte) (*wire.UploadState, error) {
	answer := &wire.UploadState{}
	_ = stream.Send(message, payload) // the read says why it failed, which may be a refusal
	if _, err := stream.Receive(answer, wire.SmallMessage, 0); err != nil {
		return nil, user.Lost(err)
	}
	if answer.Refusal != nil {
		return nil, user.Declined(answer.Refusal.From("the cloud"))
	}
	return answer, nil
}

func (d *uploader) hear(machine *User, server int, held *wire.UploadState) error {
	err := machine.Hear(server, held)
	if errors.Is(err, ErrOvertaken) {
		err = user.Lost(err) // which has it try again
	}
	return cmp.Or(d.Save(&d.record), err)
}

// tellAuthorities does without one that is away or has closed, if the statement is delivered all the same.
func (d *uploader) tellAuthorities(ctx context.Context, machine *User) (failure error) {
	for authority := range d.run.Authorities {
		if machine.HasSaved(1 + authority) {
			continue
		}
		var held wire.UploadState
		answer, err := d.Ask(ctx, authority, &wire.ToAuthority{Kind: &wire.ToAuthority_Submit{Submit: machine.Submission(authority)}})
		if err == nil {
			err = proto.Unmarshal(answer, &held)
		}
		if err == nil {
			err = d.hear(machine, 1+authority, &held)
		}
		if err != nil && !errors.Is(err, wire.ErrGaveUp) && !errors.Is(err, wire.ErrAnotherRun) {
			return err
		}
		failure = cmp.Or(failure, err)
	}
	if machine.Delivered() {
		return nil
	}
	return failure
}

// Withdraw implements [user.Uploader].
func (d *uploader) Withdraw(ctx context.Context, offer *wire.Offer) error {
	machine, err := d.machine()
	if err == nil {
		err = machine.Withdraw()
	}
	if err = cmp.Or(err, d.Save(&d.record)); err != nil {
		return err
	}
	err = d.tellAuthorities(ctx, machine)
	// The cloud is told too, so that it deletes the upload and does not count it toward the expected users.
	if offer.CloudPresent && machine.Withdrawn() {
		err = cmp.Or(err, d.visitCloud(ctx, machine, func(*wire.UploadState) (*wire.Upload, []byte, error) { return machine.Withdrawal(), nil, nil }))
	}
	if !machine.Delivered() {
		return err
	}
	d.Record.Awaiting = false
	if err := d.Save(&d.record); err != nil {
		return err
	}
	d.Config.Emit(event.Withdrawn{Window: d.run.Window(), IsSummary: d.run.Task.IsSummary})
	return nil
}

var errNotCounted = &wire.RefusedError{By: "the cloud", Kind: wire.Refusal_FAILED, Reason: "the authority says that this user's upload was not counted"}

// Collect implements [user.Uploader].
func (d *uploader) Collect(sealed []byte, counted bool) error {
	from, err := d.run.unsealOutcome(sealed, d.record.OutcomeKey)
	switch {
	case err != nil:
	case from.Failure != nil && from.Unopened && !d.run.Task.Private():
		err = cmp.Or(d.HearUnopened(), error(from.Failure.From("the cloud")))
	case from.Failure != nil:
		err = from.Failure.From("the cloud")
	case !counted:
		err = errNotCounted
	default:
		return d.deliver(from)
	}
	return cmp.Or(d.Retire(), err)
}

func (d *uploader) deliver(from *wire.Outcome) error {
	own, err := d.Selected()
	if err != nil {
		return err
	}
	receipt, cloudsWord, err := d.run.CheckOutcome(from)
	if err != nil {
		return cmp.Or(d.Retire(), fmt.Errorf("%w: %w", wire.ErrCheckFailed, err))
	}
	if d.run.Task.IsSummary {
		if own.Readings, err = asInResult(receipt, own.Readings); err != nil {
			return cmp.Or(d.Retire(), err)
		}
	}
	outcome, err := user.NewOutcome(d.Run, own, d.Standing(), from.Result, receipt)
	if err != nil {
		return cmp.Or(d.Retire(), err)
	}
	for _, part := range cloudsWord {
		d.Config.Progress.Print("the cloud's word alone: ", part)
	}
	d.Config.Emit(event.Counted{Window: d.run.Window(), IsSummary: d.run.Task.IsSummary})
	if err := d.Store(outcome); err != nil {
		return fmt.Errorf("%w; the same command fetches the result again", err)
	}
	return d.RetireWith(outcome)
}
