package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// An mpc run's records, after its [uploadsKey].
const (
	passRecords   = "pass/"         // wire.Pass, by authority
	maskedRecords = "masked/"       // the uploads, by seat
	stateRecords  = "state/"        // the records below, which a Collector resumes from
	waitRecord    = "state/wait"    // state.CloudWait
	uploadRecords = "state/upload/" // state.CloudUpload, by seat
	listRecord    = "state/list"    // wire.UploadList
	shareRecord   = "state/share"   // state.Share, once all three servers have saved theirs
	outcomeRecord = "state/outcome" // wire.Outcome, in place of all the others
)

// admittedRuns holds the mpc runs themselves, of which several can be open at once.
const admittedRuns = everyRunRecord + "open/"

func admittedKey(id wire.RunID) string { return fmt.Sprintf("%s%x", admittedRuns, id[:]) }
func uploadsKey(id wire.RunID) string  { return fmt.Sprintf("%smpc/%x/", everyRunRecord, id[:]) }

// MaskedKey is where a seat's upload is saved.
func MaskedKey(id wire.RunID, seat uint32) string {
	return fmt.Sprintf("%s%s%010d", uploadsKey(id), maskedRecords, seat)
}

// Collector is the cloud's logic for one run under mpc. It stores uploads until the run closes, and
// then has its driver compute on them with the authorities.
type Collector struct {
	core
	uploads    map[uint32]*state.CloudUpload // by the seat at the first authority
	visits     map[uint32]*Visit             // the latest of each seat, until it is answered
	outcomeKey []byte
	list       *roles.List
	shares     [share.Parties][]byte
	result     *task.Result
	typical    []float64
	// savedWait is when the deadline was last saved.
	savedWait time.Time
}

// NewCollector starts a run, or resumes it from those of its records that [StateKey] begins.
func NewCollector(now time.Time, run *roles.Run, setup Setup, saved []state.Record) (m *Collector, err error) {
	m = &Collector{core: newCore(run, setup), uploads: map[uint32]*state.CloudUpload{}, visits: map[uint32]*Visit{}}
	if m.outcomeKey, err = m.derive("soothsum outcome", roles.OutcomeKeyBytes); err != nil {
		return nil, err
	}
	wait := run.Task.JoinWait().Duration
	if _, end := run.Task.Period(); run.Task.Delay() > 0 {
		wait = max(wait, end.Add(run.Task.Delay()).Sub(now))
	}
	if m.startWait(now, wait); setup.AfterOutage {
		m.putOff(now, 0)
	}
	if err := m.resume(now, saved); err != nil {
		return nil, fmt.Errorf("the saved run is damaged: %w", err)
	}
	if m.joining() {
		m.saveWait(now)
		m.emit(event.AwaitingUsers{Expected: run.Task.ExpectedUsers, Least: run.Task.MinUsers, Wait: m.deadline.Sub(now).Round(time.Second), Uploads: true})
		if len(m.uploads) > 0 {
			m.count()
		}
		m.Tick(now)
	}
	return m, nil
}

// StateKey begins the records that a [Collector] resumes from.
func StateKey(id wire.RunID) string { return uploadsKey(id) + stateRecords }

func (m *Collector) resume(now time.Time, saved []state.Record) error {
	wait, list, own, outcome := &state.CloudWait{}, &wire.UploadList{}, &state.Share{}, &wire.Outcome{}
	records := map[string]proto.Message{waitRecord: wait, listRecord: list, shareRecord: own, outcomeRecord: outcome}
	for _, record := range saved {
		upload := &state.CloudUpload{}
		if err := proto.Unmarshal(record.Value, cmp.Or[proto.Message](records[strings.TrimPrefix(record.Key, uploadsKey(m.run.ID))], upload)); err != nil {
			return err
		}
		if len(upload.Seats) > 0 && m.seating.add(upload.Seats) {
			m.uploads[upload.Seats[0]] = upload
		}
	}
	switch {
	case outcome.Failure != nil:
		return m.deliver(outcome, nil, outcome.Failure.From("the cloud"))
	case outcome.Result != nil:
		result, _, err := m.run.DecodeResult(outcome.Result)
		if err != nil {
			return err
		}
		result.Receipt = outcome.Receipt
		return m.deliver(outcome, result, nil)
	case list.Seats != nil:
		if m.submit(list); own.Attempt != nil && m.stage != over {
			m.unmask(own)
		}
	case wait.Deadline != 0:
		m.deadline = time.Unix(0, wait.Deadline)
		m.putOff(now, max(now.Sub(time.Unix(0, wait.Clear)), 0))
	}
	return nil
}

func (m *Collector) saveOwn(record string, value []byte) { m.save(uploadsKey(m.run.ID)+record, value) }

func (m *Collector) saveWait(now time.Time) {
	m.savedWait = now
	m.saveOwn(waitRecord, wire.Marshal(&state.CloudWait{Deadline: m.deadline.UnixNano(), Clear: now.UnixNano()}))
}

// A Visit is one stream of a user whose tickets have been checked.
type Visit struct{ seats []uint32 }

// Arrive begins a visit, and voids the user's earlier ones: a request that is held up on the way must not undo a later one.
func (m *Collector) Arrive(seats []uint32) *Visit {
	m.visits[seats[0]] = &Visit{seats}
	return m.visits[seats[0]]
}

// State is what a user is told of its upload.
func (m *Collector) State(now time.Time, visit *Visit) *wire.UploadState {
	upload := &wire.UploadState{Nonce: m.uploads[visit.seats[0]].GetNonce(), OutcomeKey: m.outcomeKey, Closed: !m.joining()}
	if m.joining() {
		upload.ClosesIn = int64(max(m.deadline.Sub(now), 0))
	}
	return upload
}

// Upload stores, replaces or withdraws a user's upload, unless the run has closed or the visit is void.
// Once its work is saved, [Collector.State] tells the user which. An error is a reason to give the user.
func (m *Collector) Upload(now time.Time, visit *Visit, request *wire.Upload, masked []byte) error {
	seats, seat, withdrawn := visit.seats, visit.seats[0], len(request.Nonce) == 0
	if !m.joining() || m.visits[seat] != visit {
		return nil
	}
	delete(m.visits, seat)
	earlier, record := m.uploads[seat], fmt.Sprintf("%s%010d", uploadRecords, seat)
	switch {
	case !m.seating.add(seats):
		return errors.New("one of the tickets has already been shown with others")
	case withdrawn:
		delete(m.uploads, seat)
		m.saveOwn(record, nil)
		m.save(MaskedKey(m.run.ID, seat), nil)
	case len(request.Nonce) != mask.NonceBytes || len(masked) != m.run.MPC.UploadBytes():
		return fmt.Errorf("the upload is malformed: this run's have %d bytes", m.run.MPC.UploadBytes())
	case earlier == nil && len(m.uploads) == m.run.MPC.MaxUsers:
		return fmt.Errorf("the run is full, with %d users: one more would pass the limit of %d users, or of %d for users times max_readings", len(m.uploads), task.MaxUsers, task.MaxRows)
	default:
		m.uploads[seat] = &state.CloudUpload{Seats: seats, Nonce: request.Nonce}
		m.saveOwn(record, wire.Marshal(m.uploads[seat]))
		m.save(MaskedKey(m.run.ID, seat), masked)
	}
	if withdrawn != (earlier == nil) {
		m.count()
	}
	m.Tick(now)
	return nil
}

func (m *Collector) count() {
	m.emit(event.Uploaded{Users: len(m.uploads), Expected: m.run.Task.ExpectedUsers, Window: m.run.Window()})
}

// Deadline is when Tick is next needed. It is zero if time changes nothing.
func (m *Collector) Deadline() time.Time {
	if !m.joining() {
		return time.Time{}
	}
	return m.watch.next(m.deadline)
}

// Tick closes the run if all the expected users have uploaded, or else probes when that is due.
func (m *Collector) Tick(now time.Time) {
	switch {
	case !m.joining():
	case len(m.uploads) == m.run.Task.ExpectedUsers && len(m.uploads) > 0:
		m.close()
	default:
		m.probeIfDue(now, m.deadline)
	}
}

func (m *Collector) close() { m.stage, m.work.Closed = closed, true }

// Reachable answers a probe. broken says that a server has been away since the last one.
func (m *Collector) Reachable(now time.Time, broken bool) {
	// After a crash, the time since the last save counts as an outage.
	const saveEvery = 10 * time.Second
	switch verdict := m.judge(now, broken, m.deadline); {
	case verdict == expired:
		m.close()
	case verdict == outage, verdict == goesOn && now.Sub(m.savedWait) >= saveEvery:
		m.saveWait(now)
	}
	m.Tick(now)
}

// makeDo is as a [Machine]'s.
func (m *Collector) makeDo(now time.Time) bool {
	if m.joining() && len(m.uploads) >= m.run.Task.MinUsers && !now.Before(m.deadline) {
		m.close()
	}
	return true // with uploads to lose, it waits for as long as it takes
}

// List fixes a closed run's uploads, with the references as they now stand.
func (m *Collector) List(references []task.Reading) {
	if len(m.uploads) < m.run.Task.MinUsers {
		m.Fail(fmt.Errorf("%w: %d had uploaded at the deadline, and min_users is %d", wire.ErrTooFewUsers, len(m.uploads), m.run.Task.MinUsers))
		return
	}
	list := &wire.UploadList{}
	for _, seat := range slices.Sorted(maps.Keys(m.uploads)) {
		list.Seats, list.Nonces = append(list.Seats, m.uploads[seat].Seats...), append(list.Nonces, m.uploads[seat].Nonce...)
	}
	list.ReferenceObjects, list.ReferenceValues = roles.SplitReadings(references)
	m.saveOwn(listRecord, wire.Marshal(list))
	m.submit(list)
}

func (m *Collector) submit(list *wire.UploadList) {
	var err error
	if m.list, err = m.run.ReadList(list); err != nil {
		m.Fail(err)
		return
	}
	m.list.Plan.Drift = m.Drift
	m.emit(event.Listed{Users: m.list.Users, Window: m.run.Window()})
	m.ask(listing, func(int) *wire.KeyRequest { return &wire.KeyRequest{List: list} })
}

// Computed takes the cloud's share of an attempt for which both authorities have saved theirs. No other attempt is opened.
func (m *Collector) Computed(attempt, ownShare []byte) {
	if m.stage == computing {
		own := &state.Share{Attempt: attempt, Share: ownShare}
		m.saveOwn(shareRecord, wire.Marshal(own))
		m.unmask(own)
	}
}

func (m *Collector) unmask(own *state.Share) {
	m.shares[share.First] = own.Share
	m.ask(unmasking, func(int) *wire.KeyRequest { return &wire.KeyRequest{Attempt: own.Attempt} })
}

// Key takes an authority's answer. One to any but an open request is ignored.
func (m *Collector) Key(_ time.Time, request *wire.KeyRequest, answer []byte) {
	authority, last, open := m.answered(request)
	var err error
	switch {
	case !open:
	case m.stage == listing && last:
		m.stage, m.work.Compute = computing, m.list
	case m.stage == unmasking:
		if m.shares[roles.PartyOf(authority)] = answer; last {
			m.result, m.typical, err = m.list.Plan.Open(m.shares, m.list.Users)
			m.ask(attesting, attestation)
		}
	case m.stage == attesting:
		if err = m.receipt.Add(authority, answer); err == nil && last {
			err = m.conclude()
		}
	}
	if err != nil {
		m.work.Keys = nil
		m.Fail(err)
	}
}

func (m *Collector) conclude() error {
	if err := m.sign(m.result); err != nil {
		return err
	}
	return m.deliver(&wire.Outcome{Result: roles.EncodeResult(m.result, m.typical), Receipt: m.result.Receipt}, m.result, nil)
}

// Fail ends the run with no result. Users are told why when they ask for it.
func (m *Collector) Fail(reason error) {
	if m.stage != over {
		_ = m.deliver(&wire.Outcome{Failure: wire.NewRefusal(reason, wire.Refusal_FAILED)}, nil, reason) // the key is well formed
	}
}

// deliver saves the outcome in place of the uploads.
func (m *Collector) deliver(outcome *wire.Outcome, result *task.Result, failure error) (err error) {
	m.saveOwn(maskedRecords, nil)
	m.saveOwn(stateRecords, nil)
	m.saveOwn(outcomeRecord, wire.Marshal(outcome))
	m.work.Result = result
	m.work.Outcome, err = m.run.Seal(outcome, m.outcomeKey)
	m.finish(failure)
	return err
}

// Status is the machine's, at this moment. Its driver adds the rounds.
func (m *Collector) Status() Status { return m.status(len(m.uploads), len(m.uploads)) }
