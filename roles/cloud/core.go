// Package cloud is what a cloud does under either protocol: its host, its links to the authorities, and one loop over
// a task's windows. A single run is a series of one.
package cloud

import (
	"crypto/hkdf"
	"crypto/sha256"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// A Machine is a cloud's logic for one run. It embeds a [Core], and has no I/O or clock: after each call, take its
// work, and call Tick again at its Deadline.
type Machine interface {
	// Deadline is zero if time changes nothing.
	Deadline() time.Time
	Tick(now time.Time)
	// Answer takes an authority's. One to any but an open request is ignored.
	Answer(now time.Time, request *wire.Request, answer []byte)
	// Reachable answers a probe. broken says that a server has been away since the last one.
	Reachable(now time.Time, broken bool)
	// MakeDo lets the deadline pass though no more users can join. It is false if the run should stop waiting for them.
	MakeDo(now time.Time) bool
	// Fail ends the run with no result.
	Fail(reason error)
	Status() Status
	TakeWork() Work
}

// Work is what a machine asks of its driver, to be done in this order.
type Work struct {
	// Save has the run's own records, by their names.
	Save []state.Record
	// Begun says that the run now holds something of its users', which giving it up would lose.
	Begun bool
	// Drifted says that [Setup.Drift] must be saved with them.
	Drifted bool
	// Biases, if there are any, replace those that later runs are given.
	Biases map[string]plan.Bias
	Events []event.Event
	// Result must be stored before it is sent.
	Result *task.Result
	// Requests has one for each authority.
	Requests []*wire.Request
	// Probe asks whether users can reach the cloud. Answer with [Machine.Reachable], once they can.
	Probe bool
	// Relieved says that the authorities are needed no more.
	Relieved bool
	// Over says that nothing more will come, and Failure why there is no result.
	Over    bool
	Failure error
}

// Setup is what a machine needs beside its run.
type Setup struct {
	Identity crypto.PrivKey // signs the receipt
	// Seed picks a random start.
	Seed [32]byte
	// Rehearsal says that the readings are made up, so that there is no period to wait for.
	Rehearsal bool
	// AfterOutage says that users may still be finding their way back.
	AfterOutage bool
	// Drift is a recurring task's. The run adds its window's checks.
	Drift plan.Drift
}

// Core is what the machines of both protocols have.
type Core struct {
	Setup
	Wait
	// Due is the work so far.
	Due     Work
	Receipt *wire.Receipt

	run   *roles.Run
	stage Stage
	// requests are the last made, one of each authority. An answered one is nil.
	requests []*wire.Request
	about    Status // the part that does not change
	failure  error
}

// NewCore is that of a run which users may join.
func NewCore(run *roles.Run, setup Setup, receiptFormat int) Core {
	if setup.Drift == nil {
		setup.Drift = plan.Drift{}
	}
	m := Core{run: run, Setup: setup, stage: Joining, Receipt: run.NewReceipt(receiptFormat), about: StatusOf(run.Task)}
	m.about.Run = run.ID.String()
	return m
}

// TakeWork hands over what has become due since the last call.
func (m *Core) TakeWork() Work {
	work := m.Due
	m.Due = Work{}
	return work
}

// Stage is where the run stands.
func (m *Core) Stage() Stage { return m.stage }

// Enter moves the run on, and ends any wait for users.
func (m *Core) Enter(stage Stage) {
	m.stage = stage
	m.Ends = time.Time{}
}

// Emit reports an event.
func (m *Core) Emit(e event.Event) { m.Due.Events = append(m.Due.Events, e) }

// Save keeps one of the run's records. A nil value deletes all whose names begin so.
func (m *Core) Save(name string, value []byte) {
	m.Due.Save = append(m.Due.Save, state.Record{Key: name, Value: value})
}

// Derive gives a secret for a run that is the same after a restart.
func Derive(identity crypto.PrivKey, run wire.RunID, purpose string, bytes int) ([]byte, error) {
	secret, err := identity.Raw()
	if err != nil {
		return nil, err
	}
	return hkdf.Key(sha256.New, secret, run[:], purpose, bytes)
}

// Ask enters a stage that ends when every authority has answered a request.
func (m *Core) Ask(next Stage, request func(authority int) *wire.Request) {
	m.Enter(next)
	m.requests = nil
	for authority := range m.run.Authorities {
		m.requests = append(m.requests, request(authority))
	}
	m.Due.Requests = slices.Clone(m.requests)
}

// Attestation asks an authority to sign for the run.
func Attestation(int) *wire.Request {
	return &wire.Request{Kind: &wire.Request_Attest{Attest: &wire.Empty{}}}
}

// Answered notes an authority's answer, unless it is to no open request.
func (m *Core) Answered(request *wire.Request) (authority int, last, open bool) {
	if authority = slices.Index(m.requests, request); authority < 0 || request == nil || m.stage == Over {
		return 0, false, false
	}
	m.requests[authority] = nil
	return authority, !slices.ContainsFunc(m.requests, func(open *wire.Request) bool { return open != nil }), true
}

// Sign gives a result its receipt, once the authorities have signed. Only a checked receipt has a commitment.
func (m *Core) Sign(result *task.Result, commitment []byte) (err error) {
	m.Due.Drifted = len(m.Drift) > 0
	statement := history.WithDigests(wire.Statement{Cohort: result.Users, Rounds: result.Rounds, Commitment: commitment}, result)
	if m.Receipt.Cloud, err = m.Receipt.Sign(m.Identity, statement); err != nil {
		return err
	}
	result.Receipt = m.Receipt.JSON()
	for _, e := range event.OfReferences(result) {
		m.Emit(e)
	}
	_, err = wire.ParseReceipt(result.Receipt) // the authorities may have signed for something else
	return err
}

// Finish ends the run, with the reason if it has no result.
func (m *Core) Finish(failure error) {
	m.Enter(Over)
	m.failure = failure
	m.Due.Requests = nil
	m.Due.Over, m.Due.Failure = true, failure
}
