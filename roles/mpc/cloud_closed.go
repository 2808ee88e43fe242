//go:build !js

package mpc

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// This file takes a [Cloud] from the close of its run to the outcome.

// Propose fixes a closed run's uploads, with the references as they now stand.
func (m *Cloud) Propose(references []task.Reading, campaign plan.Campaign) {
	if m.Stage() == cloud.Over { // it has failed while it waited for earlier windows
		return
	}
	if m.uploads < m.run.Task.MinUsers {
		m.Fail(fmt.Errorf("%w: %d had uploaded at the deadline, and a result needs %d", wire.ErrTooFewUsers, m.uploads, m.run.Task.MinUsers))
		return
	}
	proposal := &wire.Proposal{}
	for _, holder := range slices.Sorted(maps.Keys(m.users)) {
		if entry := m.users[holder].UploadEntry; isUpload(entry.Statement) {
			proposal.Entries = append(proposal.Entries, entry)
		}
	}
	known := m.run.atKnownPlaces(references)
	if len(known) < len(references) {
		m.Emit(event.ReferencesMoved{References: len(references) - len(known)})
	}
	proposal.ReferenceObjects, proposal.ReferenceValues = roles.SplitReadings(known)
	m.Save(proposalRecord, wire.Marshal(proposal))
	if m.campaign = campaign; m.run.Task.Summary != nil {
		m.Save(campaignRecord, encodeCampaign(campaign))
	}
	m.propose(proposal)
}

func (m *Cloud) propose(proposal *wire.Proposal) {
	m.agreement = &wire.Agreement{Proposal: proposal, Objections: make([]*wire.Objections, len(m.run.Authorities))}
	m.Ask(cloud.Computing, func(int) *wire.Request { return &wire.Request{Kind: &wire.Request_Propose{Propose: proposal}} })
}

func (m *Cloud) resumeClosed(records map[string][]byte) error {
	proposal, agreement := &wire.Proposal{}, &wire.Agreement{}
	err := errors.Join(proto.Unmarshal(records[proposalRecord], proposal), proto.Unmarshal(records[cloudAgreementRecord], agreement), proto.Unmarshal(records[cloudAttemptsRecord], &m.attempts))
	if err != nil {
		return err
	}
	if saved := records[campaignRecord]; saved != nil {
		if err := json.Unmarshal(saved, &m.campaign); err != nil {
			return err
		}
	}
	if agreement.Proposal == nil {
		m.propose(proposal)
		return nil
	}
	m.agreement = agreement
	if err := m.settle(); err != nil {
		return err
	}
	m.GoOn()
	return nil
}

// Answer implements [cloud.Machine].
func (m *Cloud) Answer(_ time.Time, request *wire.Request, answer []byte) {
	authority, last, open := m.Answered(request)
	if !open {
		return
	}
	var err error
	switch request.Kind.(type) {
	case *wire.Request_Propose:
		err = m.takeObjections(authority, answer, last)
	case *wire.Request_Repair:
		err = m.takeRepairs(answer, last)
	case *wire.Request_List:
		m.orders.Compute = last
	case *wire.Request_Attest:
		if err = m.Receipt.Add(authority, answer); err == nil && last {
			err = m.conclude()
		}
	}
	if err != nil {
		m.Fail(err)
	}
}

func (m *Cloud) takeObjections(authority int, answer []byte, last bool) (err error) {
	objections := &wire.Objections{}
	m.agreement.Objections[authority] = objections
	if err := proto.Unmarshal(answer, objections); err != nil || !last {
		return err
	}
	if err := m.settle(); err != nil {
		return err
	}
	// The requests are sent while the agreement gains its repairs, so they have a copy.
	unrepaired := &wire.Agreement{Proposal: m.agreement.Proposal, Objections: m.agreement.Objections}
	if m.agreement.Repairs, err = m.sealer.repairs(m.list); err != nil {
		return err
	}
	if len(m.agreement.Repairs) == 0 {
		return m.takeRepairs(nil, true)
	}
	m.Ask(cloud.Computing, func(int) *wire.Request { return &wire.Request{Kind: &wire.Request_Repair{Repair: unrepaired}} })
	return nil
}

func (m *Cloud) settle() (err error) {
	if m.list, err = m.run.settle(m.agreement); err != nil {
		return err
	}
	m.Emit(event.Listed{Users: m.list.Users(), LeftOut: len(m.agreement.Proposal.Entries) - m.list.Users(), Window: m.run.Window(), IsSummary: m.run.Task.IsSummary})
	return nil
}

func (m *Cloud) takeRepairs(answer []byte, last bool) error {
	var repairs wire.Repairs
	if err := proto.Unmarshal(answer, &repairs); err != nil {
		return err
	}
	if m.agreement.Repairs = append(m.agreement.Repairs, repairs.Repairs...); last {
		m.Save(cloudAgreementRecord, wire.Marshal(m.agreement))
		m.askToList()
	}
	return nil
}

func (m *Cloud) askToList() {
	m.Ask(cloud.Computing, func(int) *wire.Request { return &wire.Request{Kind: &wire.Request_List{List: m.agreement}} })
}

// conclude works the result out, once both authorities have signed for its numbers.
func (m *Cloud) conclude() error {
	computation := &wire.Computation{}
	if err := proto.Unmarshal(m.attempts.Computation, computation); err != nil {
		return err
	}
	if m.run.Task.Summary != nil {
		computation.Campaign = encodeCampaign(m.campaign)
	} else if earlier := m.Drift.Before(m.list.Plan.Plan); len(earlier) > 0 {
		computation.Drift, _ = json.Marshal(earlier) // its numbers are finite
	}
	m.list.Plan.Drift, m.list.Plan.Campaign = m.Drift, m.campaign
	result, typical, err := m.list.Plan.ResultOf(computation.Numbers, m.list.Users())
	if err != nil {
		return err
	}
	if m.run.Task.IsSummary {
		m.Due.Biases = m.list.Plan.Biases()
	}
	m.Receipt.Computation = wire.Marshal(computation)
	if err := m.Sign(result, m.attempts.Commitment); err != nil {
		return fmt.Errorf("%w: %w", wire.ErrCheckFailed, err)
	}
	outcome := &wire.Outcome{Result: roles.EncodeResult(result, typical), Receipt: result.Receipt}
	if result.Receipt, err = m.run.receiptOf(outcome); err != nil {
		return err
	}
	return m.deliver(outcome, result, nil)
}

func encodeCampaign(c plan.Campaign) []byte {
	encoded, _ := json.Marshal(c) // its numbers are finite
	return encoded
}

// Fail ends the run with no result. Users are told why when they ask for it.
func (m *Cloud) Fail(reason error) {
	if m.Stage() != cloud.Over {
		_ = m.deliver(failure(reason, m.attempts.Made == 0), nil, reason) // the key is well formed
	}
}

func failure(reason error, unopened bool) *wire.Outcome {
	return &wire.Outcome{Failure: wire.NewRefusal(reason, wire.Refusal_FAILED), Unopened: unopened}
}

// deliver saves the outcome in place of the uploads and the sealing key.
func (m *Cloud) deliver(outcome *wire.Outcome, result *task.Result, failure error) (err error) {
	m.Save(MaskedRecords, nil)
	m.Save(StateRecords, nil)
	m.Save(outcomeRecord, wire.Marshal(outcome))
	m.Due.Result = result
	m.orders.Outcome, err = m.run.sealOutcome(outcome, m.outcomeKey)
	m.Finish(failure)
	return err
}

func (m *Cloud) redeliver(encoded []byte) error {
	outcome := &wire.Outcome{}
	if err := proto.Unmarshal(encoded, outcome); err != nil {
		return err
	}
	if outcome.Failure != nil {
		return m.deliver(outcome, nil, outcome.Failure.From("the cloud"))
	}
	result, _, err := m.run.DecodeResult(outcome.Result)
	if err != nil {
		return err
	}
	if result.Receipt, err = m.run.receiptOf(outcome); err != nil {
		return err
	}
	return m.deliver(outcome, result, nil)
}

func outcomeKey(run *Run, identity crypto.PrivKey) ([]byte, error) {
	return cloud.Derive(identity, run.ID, "soothsum outcome", outcomeKeyBytes)
}
