//go:build !js

package mpc

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/wire"
)

// AuthoritySide is the protocol as an authority has it.
type AuthoritySide struct{}

// An authority's records of a run. None is a secret of one user's.
const (
	sealingRecord     = "sealing"     // the private key
	statementRecords  = "statement/"  // wire.UploadStatement, by pseudonym
	generationRecords = "generation/" // that of the statement's ticket, in decimal, unless it is zero
	agreementRecord   = "agreement"   // wire.Agreement
	attemptsRecord    = "attempts"    // state.Attempts
)

// Keeper is an authority's machine for one run. A run has one list of uploads, and at most one result.
type Keeper struct {
	admitted *ta.Run
	run      *Run
	sealer   *sealer
	// held has each user's latest statement, by its pseudonym in hex.
	held map[string]*wire.UploadStatement
	// generations has those of the statements' tickets, likewise.
	generations map[string]uint32
	list        *List
	seeds       [][]seed
	attempts    attempts
}

// CheckSize implements [ta.Protocol]. It goes by the users that the task expects, or else by the fewest that it takes.
func (AuthoritySide) CheckSize(proposed *roles.Run, maxMemory int64) error {
	run, err := NewRun(proposed)
	if err != nil {
		return err
	}
	users := run.Plan.PlannedUsers()
	if needs := run.Plan.Memory(users); needs > maxMemory {
		return withRemedy(&mpc.TooLargeError{Needs: needs, Has: maxMemory}, fmt.Sprintf("with %d users, %s", users, run.Plan.SizeAdvice()))
	}
	return run.Plan.CheckRisk(users)
}

func withRemedy(err *mpc.TooLargeError, context string) error {
	const megabyte = 1_000_000
	return remedy.With(fmt.Errorf("%w %s", err, context), remedy.MaxMemory, fmt.Sprintf("%dMB", (err.Needs+megabyte-1)/megabyte))
}

// NewKeeper implements [ta.Protocol].
func (AuthoritySide) NewKeeper(admitted *ta.Run, saved []state.Record) (_ ta.Keeper, err error) {
	k := &Keeper{admitted: admitted, held: map[string]*wire.UploadStatement{}, generations: map[string]uint32{}}
	if k.run, err = NewRun(admitted.Run); err != nil {
		return nil, err
	}
	records := map[string][]byte{}
	for _, record := range saved {
		records[record.Key] = record.Value
		if pseudonym, isStatement := strings.CutPrefix(record.Key, statementRecords); isStatement {
			k.held[pseudonym] = &wire.UploadStatement{}
			err = errors.Join(err, proto.Unmarshal(record.Value, k.held[pseudonym]))
		}
		if pseudonym, isGeneration := strings.CutPrefix(record.Key, generationRecords); isGeneration {
			generation, malformed := strconv.ParseUint(string(record.Value), 10, 32)
			k.generations[pseudonym] = uint32(generation)
			err = errors.Join(err, malformed)
		}
	}
	var agreement wire.Agreement
	if err := errors.Join(err, proto.Unmarshal(records[agreementRecord], &agreement), proto.Unmarshal(records[attemptsRecord], &k.attempts)); err != nil {
		return nil, err
	}
	saveKey := func(key []byte) { admitted.Save(sealingRecord, key) }
	k.sealer, err = newSealer(k.run, 1+admitted.Place(), admitted.Identity(), records[sealingRecord], saveKey)
	if err == nil && agreement.Proposal != nil {
		k.list, k.seeds, err = k.open(&agreement)
	}
	return k, err
}

// Grant implements [ta.Keeper].
func (k *Keeper) Grant(_ uint32, grant *wire.Grant) error {
	grant.Secrets = &wire.Grant_SealingKey{SealingKey: k.sealer.signed}
	return nil
}

// News has the withdrawals, or a cloud that missed one would count its upload toward the expected users.
func (k *Keeper) News() []byte {
	withdrawals := &wire.Withdrawals{}
	for _, pseudonym := range slices.Sorted(maps.Keys(k.held)) {
		if statement := k.held[pseudonym]; !isUpload(statement) {
			withdrawals.Statements = append(withdrawals.Statements, statement)
		}
	}
	return wire.Marshal(withdrawals)
}

// LeavesOutcome implements [ta.Keeper].
func (*Keeper) LeavesOutcome() bool { return true }

// MovesSeats implements [ta.Keeper]. Each upload has seeds of its own, and a list has each pseudonym once.
func (*Keeper) MovesSeats() bool { return true }

// MaxRequestBytes allows for the largest entries that a cloud takes, and for a reference at every object. No list that the
// authority has the memory to compute on comes near the second limit.
func (k *Keeper) MaxRequestBytes() int {
	most := wire.SmallMessage*(1+3*k.run.Plan.MaxUsers) + 14*k.run.Plan.Objects()
	return int(min(int64(most), k.admitted.Policy().MaxMemory/wire.MostExpansion))
}

func pseudonymOf(ticket *wire.Ticket) string { return fmt.Sprintf("%x", ticket.Pseudonym) }

// isReplaced reports whether a later device than the ticket's has made a statement.
func (k *Keeper) isReplaced(ticket *wire.Ticket) bool {
	return ticket.Generation < k.generations[pseudonymOf(ticket)]
}

// Submit keeps a user's statement if it is the latest, unless the run has closed.
func (k *Keeper) Submit(submission *wire.Submission) (*wire.UploadState, error) {
	statement, pseudonym := submission.Statement, pseudonymOf(submission.Ticket)
	if err := k.run.checkStatement(statement, peer.ID(submission.Ticket.Peer)); err != nil {
		return nil, err
	}
	if k.isReplaced(submission.Ticket) {
		return nil, wire.ErrReplaced
	}
	if !k.admitted.Closed() && !supersedes(k.held[pseudonym], statement) {
		// A backup may not have the seat, and must still list the run for its user.
		if _, err := k.admitted.SeatsOf(submission.Ticket); err != nil {
			return nil, err
		}
		k.hold(submission.Ticket, statement)
	}
	return &wire.UploadState{Held: k.held[pseudonym], Closed: k.admitted.Closed()}, nil
}

func (k *Keeper) hold(ticket *wire.Ticket, statement *wire.UploadStatement) {
	pseudonym := pseudonymOf(ticket)
	if ticket.Generation > k.generations[pseudonym] {
		k.generations[pseudonym] = ticket.Generation
		k.admitted.Save(generationRecords+pseudonym, fmt.Append(nil, ticket.Generation))
	}
	k.held[pseudonym] = statement
	k.admitted.Save(statementRecords+pseudonym, wire.Marshal(statement))
}

// Consider implements [ta.Keeper].
func (k *Keeper) Consider(request *wire.Request) ta.Decision {
	switch kind := request.Kind.(type) {
	case *wire.Request_Propose:
		return k.considerProposal(kind.Propose)
	case *wire.Request_Repair:
		return k.considerRepair(kind.Repair)
	case *wire.Request_List:
		return k.considerList(kind.List)
	case *wire.Request_Attest:
		return k.attest
	default:
		return refuse(errors.New("the request is not one of the run's protocol"))
	}
}

func refuse(reason error) ta.Decision { return func() (ta.Release, error) { return nil, reason } }

func answer(payload []byte) ta.Release { return func() []byte { return payload } }

func (k *Keeper) considerProposal(proposal *wire.Proposal) ta.Decision {
	hash, _, err := k.run.checkProposal(proposal)
	if err != nil {
		return refuse(err)
	}
	objections := &wire.Objections{Proposal: hash, SealingKey: k.sealer.signed.Key}
	for number, entry := range proposal.GetEntries() {
		if _, opens := k.sealer.seeds(entry); !opens {
			objections.Unopened = append(objections.Unopened, uint32(number))
		}
	}
	return func() (_ ta.Release, err error) {
		// Only the first proposal can add to what is held. A user who heard that a later one's statement is held
		// would take it as delivered, while the cloud still had objections that let the older upload pass.
		isFirst := !k.admitted.Closed()
		k.admitted.Close() // so that the objections stay true
		for number, entry := range proposal.GetEntries() {
			ticket := entry.Tickets[k.sealer.server-1]
			switch held := k.held[pseudonymOf(ticket)]; {
			case k.isReplaced(ticket): // if both authorities name it, it is dropped
				objections.Unopened = append(objections.Unopened, uint32(number))
			case supersedes(held, entry.Statement):
				objections.Later = append(objections.Later, held)
			case isFirst && !proto.Equal(held, entry.Statement): // its user may be on its way here with it
				k.hold(ticket, entry.Statement)
			}
		}
		objections.Signature, err = wire.Signature(k.admitted.Identity(), objections)
		return answer(wire.Marshal(objections)), err
	}
}

func (k *Keeper) considerRepair(agreement *wire.Agreement) ta.Decision {
	list, err := k.run.settle(agreement)
	if err != nil {
		return refuse(err)
	}
	repairs, err := k.sealer.repairs(list)
	return func() (ta.Release, error) {
		if k.attempts.Made > 0 { // every server has had its seeds
			return nil, errors.New("the run's computation has begun, so it needs no repairs")
		}
		return answer(wire.Marshal(&wire.Repairs{Repairs: repairs})), err
	}
}

func (k *Keeper) open(agreement *wire.Agreement) (list *List, seeds [][]seed, err error) {
	if list, err = k.run.settle(agreement); err == nil {
		seeds, err = k.sealer.ownSeeds(list)
	}
	return list, seeds, err
}

// considerList needs nothing from the earlier steps, so that a backup of the authority can take it.
func (k *Keeper) considerList(agreement *wire.Agreement) ta.Decision {
	list, seeds, err := k.open(agreement)
	if err == nil {
		err = list.Plan.CheckRisk(list.Users())
	}
	if err != nil {
		return refuse(err)
	}
	return func() (ta.Release, error) {
		// The list is kept even if it is refused as a rerun. Trying list after list would tell a cloud which users
		// were in an earlier run.
		if k.list == nil {
			k.list, k.seeds = list, seeds
			k.admitted.Close()
			k.admitted.Save(agreementRecord, wire.Marshal(agreement))
		}
		if !bytes.Equal(k.list.Hash, list.Hash) {
			return nil, errors.New("the run has had its list of uploads, and gets only one")
		}
		if k.admitted.Opened() {
			return answer(nil), nil
		}
		return answer(nil), k.fixCohort(list)
	}
}

func (k *Keeper) fixCohort(list *List) error {
	var tickets []*wire.Ticket
	for user := range list.Users() {
		tickets = append(tickets, list.entry(user).Tickets[k.sealer.server-1])
	}
	seats, err := k.admitted.SeatsOf(tickets...)
	if err != nil {
		return err
	}
	slices.Sort(seats)
	if err := k.admitted.Open(seats); errors.Is(err, wire.ErrRerun) {
		return &wire.SetbackError{Reason: err} // its users have left, so the uploads wait for the operator
	} else if err != nil {
		return err
	}
	k.admitted.Step()
	return nil
}
