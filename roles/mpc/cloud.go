//go:build !js

package mpc

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// The cloud's records of a run.
const (
	// MaskedRecords has the uploads' bits, by holder. StateRecords has the rest, which a [Cloud] resumes from.
	MaskedRecords = "masked/"
	StateRecords  = "state/"

	cloudSealingRecord   = "state/sealing"   // the private key
	waitRecord           = "state/wait"      // state.CloudWait
	uploadRecords        = "state/upload/"   // state.CloudUpload, by holder
	proposalRecord       = "state/proposal"  // wire.Proposal
	campaignRecord       = "state/campaign"  // plan.Campaign, as JSON, beside the proposal
	cloudAgreementRecord = "state/agreement" // wire.Agreement, once it is whole
	cloudAttemptsRecord  = "state/attempts"  // state.Attempts
	outcomeRecord        = "state/outcome"   // wire.Outcome, in place of all the others
)

func holdersRecord(records string, holder []byte) string { return fmt.Sprintf("%s%x", records, holder) }

// Orders are what the cloud has for its driver, once the rest of its work is done.
type Orders struct {
	// Propose asks for [Cloud.Propose], once every earlier window is over.
	Propose bool
	// Compute asks for an attempt, or else for [Cloud.Interrupted].
	Compute bool
	// Outcome is for the authorities to hold, sealed, once the run is over.
	Outcome []byte
}

// Cloud is the cloud's machine for one run. It stores uploads until the run closes, agrees with the authorities on
// which count, and then has its driver compute on them. It moves
//
//	joining → computing → attesting → over
type Cloud struct {
	cloud.Core
	run        *Run
	orders     Orders
	sealer     *sealer
	outcomeKey []byte

	users  map[peer.ID]*upload // those that have withdrawn too, or an older upload could come back
	seated seating
	// uploads is how many there are, and final how many of them are not provisional.
	uploads, final int
	// periodEnds is when the expected users begin to close the run. savedWait is when the deadline was last saved.
	periodEnds, savedWait time.Time

	agreement *wire.Agreement
	list      *List
	attempts  attempts
	campaign  plan.Campaign
}

type upload struct {
	*wire.UploadEntry
	provisional bool
}

// NewCloud starts a run, or resumes it from its [StateRecords].
func NewCloud(now time.Time, run *Run, setup cloud.Setup, saved []state.Record) (m *Cloud, err error) {
	m = &Cloud{Core: cloud.NewCore(run.Run, setup, wire.CheckedReceipt), run: run, users: map[peer.ID]*upload{}, seated: seating{}}
	if m.outcomeKey, err = outcomeKey(run, setup.Identity); err != nil {
		return nil, err
	}
	// A window that opens late still gets its whole wait.
	m.periodEnds = now
	if _, end := run.Task.Period(); end.After(now) && !setup.Rehearsal {
		m.periodEnds = now.Add(end.Sub(now)) // which a change of the clock does not move
	}
	if m.StartWait(now, m.periodEnds, run.Task.UploadWait()); setup.AfterOutage {
		m.PutOff(now, 0)
	}
	if err := m.resume(now, saved); err != nil {
		return nil, fmt.Errorf("the saved run is damaged: %w", err)
	}
	if m.isOpen() {
		m.saveWait(now)
		m.Emit(event.AwaitingUsers{Expected: run.Task.ExpectedUsers, Least: run.Task.MinUsers, Wait: m.Ends.Sub(now).Round(time.Second), Uploads: true})
		if m.uploads > 0 {
			m.sayCount()
		}
		m.Tick(now)
	}
	return m, nil
}

func (m *Cloud) resume(now time.Time, saved []state.Record) (err error) {
	records := map[string][]byte{}
	for _, record := range saved {
		records[record.Key] = record.Value
		if strings.HasPrefix(record.Key, uploadRecords) {
			err = errors.Join(err, m.restoreUpload(record.Value))
		}
	}
	if records[outcomeRecord] != nil {
		return m.redeliver(records[outcomeRecord])
	}
	var wait state.CloudWait
	if err = errors.Join(err, proto.Unmarshal(records[waitRecord], &wait)); err != nil {
		return err
	}
	saveKey := func(key []byte) { m.Save(cloudSealingRecord, key) }
	if m.sealer, err = newSealer(m.run, 0, m.Identity, records[cloudSealingRecord], saveKey); err != nil {
		return err
	}
	if records[proposalRecord] != nil {
		return m.resumeClosed(records)
	}
	if wait.Deadline != 0 {
		_, m.Began = m.run.Task.Period()
		// One that is later than a whole new wait was saved by a clock that has been put back since.
		m.Ends = slices.MinFunc([]time.Time{m.Ends, time.Unix(0, wait.Deadline)}, time.Time.Compare)
		m.PutOff(now, now.Sub(time.Unix(0, wait.Clear)))
	}
	return nil
}

func (m *Cloud) restoreUpload(encoded []byte) error {
	saved, entry := &state.CloudUpload{}, &wire.UploadEntry{}
	if err := proto.Unmarshal(encoded, saved); err != nil {
		return err
	}
	if err := proto.Unmarshal(saved.Entry, entry); err != nil || entry.Statement == nil {
		return errors.New("an upload is malformed")
	}
	m.seated.take(entry.Tickets)
	m.put(&upload{entry, saved.Provisional})
	return nil
}

// TakeOrders hands over what has become due since the last call.
func (m *Cloud) TakeOrders() Orders {
	orders := m.orders
	m.orders = Orders{}
	return orders
}

func (m *Cloud) isOpen() bool { return m.Stage() == cloud.Joining }

func (m *Cloud) saveWait(now time.Time) {
	m.savedWait = now
	m.Save(waitRecord, wire.Marshal(&state.CloudWait{Deadline: m.Ends.UnixNano(), Clear: now.UnixNano()}))
}

// State is what a user is told of its upload.
func (m *Cloud) State(now time.Time, holder peer.ID) *wire.UploadState {
	told := &wire.UploadState{OutcomeKey: m.outcomeKey, Closed: !m.isOpen()}
	if held := m.users[holder]; held != nil {
		told.Held = held.Statement
	}
	if m.isOpen() {
		told.ClosesIn, told.SealingKey = int64(max(m.Ends.Sub(now), 0)), m.sealer.signed
	}
	return told
}

// Upload stores, replaces or withdraws the upload of a user whose tickets have been checked, unless the run has closed
// or holds a later statement. Once its work is saved, [Cloud.State] tells the user which. An error is a reason to give
// the user. A new device's statement takes the place of that of the device which it replaces.
func (m *Cloud) Upload(now time.Time, tickets []*wire.Ticket, request *wire.Upload, masked []byte) error {
	holder, statement := peer.ID(tickets[0].Peer), request.GetStatement()
	if err := m.run.checkStatement(statement, holder); err != nil {
		return err
	}
	if own := m.users[holder]; !m.isOpen() || own != nil && own.Statement.Counter >= statement.Counter {
		return nil
	}
	earlier, err := m.inSeat(tickets)
	if err != nil {
		return err
	}
	wasUpload := earlier != nil && isUpload(earlier.Statement)
	entry := &wire.UploadEntry{Tickets: tickets, Statement: statement}
	if !isUpload(statement) {
		masked = nil
	} else if err := m.checkUpload(entry, request.Seals, masked, wasUpload); err != nil {
		return err
	}
	if earlier == nil {
		m.seated.take(tickets)
	} else if peer.ID(earlier.Statement.Holder) != holder {
		m.drop(earlier)
	}
	m.put(&upload{entry, request.Provisional})
	m.Due.Begun = true
	m.Save(holdersRecord(uploadRecords, statement.Holder), wire.Marshal(&state.CloudUpload{Entry: wire.Marshal(entry), Provisional: request.Provisional}))
	m.Save(holdersRecord(MaskedRecords, statement.Holder), masked)
	if wasUpload != isUpload(statement) {
		m.sayCount()
	}
	m.Tick(now)
	return nil
}

var errSeatTaken = errors.New("one of the tickets has already been shown with others")

// inSeat is what the cloud holds under the tickets' pseudonyms, if anything. It is an error unless that is from their
// holder, or from a device that their holder replaces.
func (m *Cloud) inSeat(tickets []*wire.Ticket) (*upload, error) {
	if own := m.users[peer.ID(tickets[0].Peer)]; own != nil {
		if !samePseudonyms(own.Tickets, tickets) {
			return nil, errSeatTaken
		}
		return own, nil
	}
	if !m.seated.hasAny(tickets) {
		return nil, nil
	}
	for _, other := range m.users {
		switch {
		case !samePseudonyms(other.Tickets, tickets):
		case generationOf(tickets) > generationOf(other.Tickets):
			return other, nil
		case generationOf(tickets) < generationOf(other.Tickets):
			return nil, wire.ErrReplaced
		}
	}
	return nil, errSeatTaken
}

func samePseudonyms(a, b []*wire.Ticket) bool {
	return slices.EqualFunc(a, b, func(a, b *wire.Ticket) bool { return slices.Equal(a.Pseudonym, b.Pseudonym) })
}

// generationOf a device is its tickets' highest, since a backup of one authority may not know that the seat has moved.
func generationOf(tickets []*wire.Ticket) (highest uint32) {
	for _, ticket := range tickets {
		highest = max(highest, ticket.Generation)
	}
	return highest
}

// drop forgets a replaced device. Its pseudonyms stay taken.
func (m *Cloud) drop(replaced *upload) {
	holder := replaced.Statement.Holder
	m.count(replaced, -1)
	delete(m.users, peer.ID(holder))
	m.Save(holdersRecord(uploadRecords, holder), nil)
	m.Save(holdersRecord(MaskedRecords, holder), nil)
}

// HearWithdrawals takes an authority's as if their users had brought them.
func (m *Cloud) HearWithdrawals(now time.Time, withdrawals *wire.Withdrawals) {
	for _, statement := range withdrawals.Statements {
		if earlier := m.users[peer.ID(statement.GetHolder())]; earlier != nil && !isUpload(statement) {
			_ = m.Upload(now, earlier.Tickets, &wire.Upload{Statement: statement}, nil) // one that is not signed is ignored
		}
	}
}

// checkUpload completes an entry.
func (m *Cloud) checkUpload(entry *wire.UploadEntry, seals [][]byte, masked []byte, replaces bool) error {
	if size := m.run.Plan.UploadBytes(); len(masked) != size {
		return fmt.Errorf("the upload is malformed: this run's have %d bytes", size)
	}
	if !replaces && m.uploads == m.run.Plan.MaxUsers {
		return m.whyFull()
	}
	entry.Seals, entry.MaskedHash = seals, digest(masked)
	if err := m.run.checkEntry(entry); err != nil {
		return err
	}
	if _, opens := m.sealer.seeds(entry); !opens {
		return errors.New("the upload's seeds are not sealed for this cloud, or are not those that its user signed for")
	}
	return nil
}

func (m *Cloud) whyFull() error {
	if m.uploads == m.run.Task.ExpectedUsers {
		return fmt.Errorf("the run is full, with the %d users of its expected_users", m.uploads)
	}
	return fmt.Errorf("the run is full, with %d users: one more would pass the limit of %d users, or of %d for users times max_readings", m.uploads, task.MaxUsers, task.MaxRows)
}

func (m *Cloud) put(latest *upload) {
	holder := peer.ID(latest.Statement.Holder)
	m.count(m.users[holder], -1)
	m.count(latest, 1)
	m.users[holder] = latest
}

func (m *Cloud) count(u *upload, change int) {
	if u == nil || !isUpload(u.Statement) {
		return
	}
	if m.uploads += change; !u.provisional {
		m.final += change
	}
}

func (m *Cloud) sayCount() {
	m.Emit(event.Uploaded{Users: m.uploads, Expected: m.run.Task.ExpectedUsers, Window: m.run.Window(), IsSummary: m.run.Task.IsSummary})
}

func (m *Cloud) isFull() bool { return m.uploads > 0 && m.uploads == m.run.Task.ExpectedUsers }

// provisionalGrace is how long a full run waits for users who said that they would send again. They may have stopped.
const provisionalGrace = 2 * time.Minute

// fullCloses is when the run does, if it is full.
func (m *Cloud) fullCloses() time.Time {
	if m.final < m.uploads {
		return m.periodEnds.Add(m.run.Task.Scatter() + provisionalGrace)
	}
	return m.periodEnds
}

// Deadline implements [cloud.Machine].
func (m *Cloud) Deadline() time.Time {
	if !m.isOpen() {
		return time.Time{}
	}
	// A full run still probes, or the time without probes would pass for an outage once a user had withdrawn.
	probe := m.NextProbe(m.Ends)
	if m.isFull() && (probe.IsZero() || m.fullCloses().Before(probe)) {
		return m.fullCloses()
	}
	return probe
}

// Tick closes the run if its period has ended and all the expected users have uploaded, or else probes when that is due.
func (m *Cloud) Tick(now time.Time) {
	switch {
	case !m.isOpen():
	case m.isFull() && !now.Before(m.fullCloses()):
		m.close()
	default:
		m.ProbeIfDue(now, m.Ends)
	}
}

func (m *Cloud) close() {
	m.Enter(cloud.Computing)
	m.orders.Propose = true
}

// Reachable implements [cloud.Machine].
func (m *Cloud) Reachable(now time.Time, broken bool) {
	// After a crash, the time since the last save counts as an outage.
	const saveEvery = 10 * time.Second
	switch verdict := m.Judge(now, broken, m.Ends); {
	case verdict == cloud.Expired:
		m.close()
	case verdict == cloud.Outage, verdict == cloud.GoesOn && now.Sub(m.savedWait) >= saveEvery && now.After(m.periodEnds):
		m.saveWait(now)
	}
	m.Tick(now)
}

// MakeDo is always true: with uploads to lose, a run waits for as long as it takes.
func (m *Cloud) MakeDo(now time.Time) bool {
	if m.isOpen() && m.uploads >= m.run.Task.MinUsers && !now.Before(m.Ends) {
		m.close()
	}
	return true
}

// Status implements [cloud.Machine].
func (m *Cloud) Status() cloud.Status {
	if m.list != nil {
		return m.StatusWith(m.list.Users(), m.list.Users())
	}
	return m.StatusWith(m.uploads, m.uploads)
}
