package mpc

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// The servers agree on a list of uploads in three steps. The cloud proposes one. Each authority objects to the entries
// that it has a later statement for, or whose seeds it cannot open. It names a replaced device's entry among the latter.
// Each server then works out what is left.
// The cloud takes no upload whose seeds it cannot open, so it has no objections of its own.

// checkProposal gives its hash, and the plan with its references.
func (r *Run) checkProposal(proposal *wire.Proposal) (hash []byte, plan *mpc.Plan, err error) {
	if len(proposal.GetEntries()) > r.Plan.MaxUsers {
		return nil, nil, errors.New("the list has more uploads than the run takes")
	}
	seated := seating{}
	for _, entry := range proposal.GetEntries() {
		if err := r.checkEntry(entry); err != nil {
			return nil, nil, fmt.Errorf("the list is refused: %w", err)
		}
		if !seated.take(entry.Tickets) {
			return nil, nil, errors.New("the list names a user twice")
		}
	}
	t := *r.Task
	t.Known = roles.JoinReadings(proposal.GetReferenceObjects(), proposal.GetReferenceValues())
	if plan, err = mpc.NewPlan(&t); err != nil {
		return nil, nil, err
	}
	if len(r.atKnownPlaces(t.Known)) < len(t.Known) {
		return nil, nil, errors.New("the list has a reference at a place that the run did not name when it opened")
	}
	return digest(wire.Marshal(proposal)), plan, nil
}

// atKnownPlaces leaves out references at any others. A quantity with one site has no other.
func (r *Run) atKnownPlaces(references []task.Reading) []task.Reading {
	layout := r.Task.Layout()
	return slices.DeleteFunc(slices.Clone(references), func(reference task.Reading) bool {
		block, _, _ := layout.Locate(reference.Object)
		_, known := slices.BinarySearch(r.Places, layout.Place(reference.Object))
		return !known && layout.Blocks[block].Sites > 1
	})
}

// seating has the pseudonyms that are taken.
type seating map[seat]bool

type seat struct {
	authority int
	pseudonym string
}

func (s seating) hasAny(tickets []*wire.Ticket) bool {
	for authority, ticket := range tickets {
		if s[seat{authority, string(ticket.Pseudonym)}] {
			return true
		}
	}
	return false
}

// take seats a user, unless any of its seats is taken.
func (s seating) take(tickets []*wire.Ticket) bool {
	if s.hasAny(tickets) {
		return false
	}
	for authority, ticket := range tickets {
		s[seat{authority, string(ticket.Pseudonym)}] = true
	}
	return true
}

// List is the uploads that a run computes on.
type List struct {
	// Plan has the references.
	Plan *mpc.Plan
	Hash []byte

	agreement *wire.Agreement
	// counted has the numbers of the proposal's entries that are left, ascending.
	counted []uint32
}

// Users is how many are counted.
func (l *List) Users() int { return len(l.counted) }

func (l *List) entry(user int) *wire.UploadEntry {
	return l.agreement.Proposal.Entries[l.counted[user]]
}

// settle works out the list. Nothing that a user has done makes it fail, unless too few are left.
func (r *Run) settle(agreement *wire.Agreement) (*List, error) {
	proposed, plan, err := r.checkProposal(agreement.GetProposal())
	if err != nil {
		return nil, err
	}
	later, named, err := r.readObjections(agreement.Objections, proposed)
	if err != nil {
		return nil, err
	}
	list := &List{Plan: plan, agreement: agreement}
	for number, entry := range agreement.Proposal.GetEntries() {
		isVoid := func(other *wire.UploadStatement) bool { return supersedes(other, entry.Statement) }
		// One server's word never drops an upload: the others repair its seeds.
		if !slices.ContainsFunc(later[string(entry.Statement.Holder)], isVoid) && named[uint32(number)] < 2 {
			list.counted = append(list.counted, uint32(number))
		}
	}
	if list.Users() < r.Task.MinUsers {
		return nil, fmt.Errorf("%w: %d uploads count, and min_users is %d", wire.ErrTooFewUsers, list.Users(), r.Task.MinUsers)
	}
	list.Hash = digest(proposed, fmt.Append(nil, list.counted))
	return list, nil
}

// readObjections gives the later statements by their holders, and how many authorities cannot open each entry.
func (r *Run) readObjections(all []*wire.Objections, proposed []byte) (later map[string][]*wire.UploadStatement, named map[uint32]int, err error) {
	if len(all) != len(r.Authorities) {
		return nil, nil, errors.New("the list lacks an authority's objections")
	}
	later, named = map[string][]*wire.UploadStatement{}, map[uint32]int{}
	for authority, objections := range all {
		if !bytes.Equal(objections.GetProposal(), proposed) || !wire.IsSignedBy(r.Authorities[authority], objections) {
			return nil, nil, errors.New("an authority's objections are not signed for this list")
		}
		for _, statement := range objections.Later {
			if err := r.checkStatement(statement, peer.ID(statement.GetHolder())); err != nil {
				return nil, nil, fmt.Errorf("an authority's objection is refused: %w", err)
			}
			later[string(statement.Holder)] = append(later[string(statement.Holder)], statement)
		}
		for _, entry := range unopened(objections) {
			named[entry]++
		}
	}
	return later, named, nil
}

// unopened names each entry once, however often the authority has.
func unopened(objections *wire.Objections) []uint32 {
	return slices.Compact(slices.Sorted(slices.Values(objections.Unopened)))
}

// repairs are the seeds that a server shares with an authority that could not open its own, sealed for that one.
func (s *sealer) repairs(list *List) (repairs []*wire.Repair, err error) {
	for authority, objections := range list.agreement.Objections {
		to := 1 + authority
		if to == s.server || len(objections.Unopened) == 0 {
			continue
		}
		key, err := kem.NewPublicKey(objections.SealingKey)
		if err != nil {
			return nil, err
		}
		held := componentsOf(s.server)
		shared := slices.IndexFunc(held[:], func(component int) bool { return component == to || component == (to+1)%Servers })
		for _, number := range unopened(objections) {
			if _, counted := slices.BinarySearch(list.counted, number); !counted {
				continue
			}
			entry := list.agreement.Proposal.Entries[number]
			seeds, ok := s.seeds(entry)
			if !ok {
				return nil, errors.New("an upload's seeds can no longer be opened")
			}
			repair := &wire.Repair{Entry: number, Component: uint32(held[shared])}
			if repair.Sealed, err = seal(key, binding("repair", entry.Statement, held[shared]), seeds[shared][:]); err != nil {
				return nil, err
			}
			repairs = append(repairs, repair)
		}
	}
	return repairs, nil
}

// ownSeeds has the seeds of the server's two components, for each user. It checks those that were repaired.
func (s *sealer) ownSeeds(list *List) (own [][]seed, err error) {
	repairs := map[[2]uint32][]byte{}
	for _, repair := range list.agreement.Repairs {
		repairs[[2]uint32{repair.GetEntry(), repair.GetComponent()}] = repair.GetSealed()
	}
	for user, number := range list.counted {
		entry := list.entry(user)
		seeds, opened := s.seeds(entry)
		for _, component := range componentsOf(s.server) {
			if opened {
				break
			}
			sealed := repairs[[2]uint32{number, uint32(component)}]
			repaired, ok := s.open(entry.Statement, binding("repair", entry.Statement, component), sealed, component)
			if !ok {
				return nil, errors.New("another server has sent a seed that is not its user's")
			}
			seeds = append(seeds, repaired...)
		}
		own = append(own, seeds)
	}
	return own, nil
}
