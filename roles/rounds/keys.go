// Package rounds has the three roles' sides of the paper's protocol, in which users answer every round. Each side is a
// machine with no I/O, and the streams that drive it. Dealt keys are a second way to keep the keys.
package rounds

import (
	"errors"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/wire"
)

// Run is one under this protocol, with its arithmetic.
type Run struct {
	*roles.Run
	Plan *rounds.Plan
	// maxPayloadBytes caps a round's estimates, and the result.
	maxPayloadBytes int
}

// NewRun plans a run.
func NewRun(run *roles.Run) (*Run, error) {
	plan, err := rounds.NewPlan(run.Task, len(run.Authorities))
	if err != nil {
		return nil, err
	}
	return &Run{run, plan, plan.MaxBytes() + run.MaxResultBytes()}, nil
}

// SeatsOf are a user's, at each authority.
func SeatsOf(tickets []*wire.Ticket) (seats []uint32) {
	for _, ticket := range tickets {
		seats = append(seats, ticket.Seat)
	}
	return seats
}

// NewKeyRequest asks for a round's key; in the opening, with no kept, for its counts'.
func NewKeyRequest(a *wire.Announcement, layout mask.Layout, seats []uint32, kept []bool) *wire.KeyRequest {
	request := &wire.KeyRequest{Round: a.Round, Digest: a.Digest, Seats: seats, Kept: kept}
	for _, s := range layout {
		request.Layout = append(request.Layout, &wire.Segment{Count: uint32(s.Count), Bits: uint32(s.Bits)})
	}
	return request
}

// LayoutOf is the layout that a request names.
func LayoutOf(request *wire.KeyRequest) (layout mask.Layout) {
	for _, s := range request.Layout {
		layout = append(layout, mask.Segment{Count: int(s.GetCount()), Bits: int(s.GetBits())})
	}
	return layout
}

// Key cuts the answer to a request out of masks, which gives the sum of the
// named seats' masks over the first segments.
func (r *Run) Key(request *wire.KeyRequest, masks func(round mask.Round, segments int) mask.Words) mask.Words {
	round := mask.Round{Run: r.ID, Number: int(request.Round), Digest: [32]byte(request.Digest), Layout: LayoutOf(request)}
	switch {
	case request.Round > 0:
		return masks(round, len(round.Layout))
	case len(request.Kept) == 0:
		return masks(round, r.Plan.CountSegments())
	default:
		return r.Plan.KeptValues(round.Layout, masks(round, len(round.Layout)), request.Kept)
	}
}

// maxKeyBytes caps an authority's answer.
func (r *Run) maxKeyBytes() int { return max(r.Plan.MaxBytes(), wire.SmallMessage) }

// Masker is the secrets in a user's grants for this run, one from each authority.
func (r *Run) Masker(grants ...*wire.Grant) (mask.Masker, error) {
	secretsOf := subsetOf
	if r.Task.Dealt() {
		secretsOf = handOf
	}
	var all maskers
	for _, grant := range grants {
		if secrets, ok := secretsOf(grant); ok {
			all = append(all, secrets)
		}
	}
	if len(all) != len(r.Authorities) {
		return nil, errors.New("an authority's secrets are malformed")
	}
	return all, nil
}

func subsetOf(grant *wire.Grant) (_ mask.Masker, ok bool) {
	if len(grant.GetSubset()) != len(mask.Subset{}) {
		return nil, false
	}
	return (*mask.Subset)(grant.GetSubset()), true
}

func handOf(grant *wire.Grant) (_ mask.Masker, ok bool) {
	hand := mask.Hand{Add: grant.GetHand().GetAdd(), Subtract: grant.GetHand().GetSubtract()}
	return hand, hand.Valid()
}

type maskers []mask.Masker

func (all maskers) Mask(round mask.Round, w mask.Words) {
	for _, m := range all {
		m.Mask(round, w)
	}
}
