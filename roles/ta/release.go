package ta

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/wire"
)

func releaseNumber(request *wire.KeyRequest) int {
	if request.Round == 0 && len(request.Kept) == 0 {
		return rounds.CountsRelease
	}
	return rounds.ValuesRelease + int(request.Round)
}

// Release computes a key that the authority has agreed to give out. That is
// the costly step, and needs no hold on the machine.
type Release func() []byte

// Release decides on a request for a round's key, the cloud's dealt secrets, a step of an mpc run, or a statement.
func (m *Machine) Release(id wire.RunID, request *wire.KeyRequest) (Release, error) {
	r, ok := m.runs[id]
	if !ok {
		return nil, errors.New("the run is over")
	}
	switch {
	case r.progress.Refusal != "":
		return nil, errors.New(r.progress.Refusal)
	case request.Attest:
		return m.attest(r)
	case r.MPC != nil && request.List != nil:
		return m.fixList(r, request.List)
	case r.MPC != nil:
		return m.releaseShare(r, request.Attempt)
	case request.Deal != (r.deal != nil):
		return nil, errors.New("the request is for another kind of keys than the task's")
	case request.Deal:
		return m.finishDeal(r, request)
	}
	return m.releaseRound(r, request)
}

// releaseRound decides on a round's key. Two keys for one round would differ by
// some users' masks, so a round gets one: the same request gets the same
// answer, and any other is refused.
func (m *Machine) releaseRound(r *run, request *wire.KeyRequest) (Release, error) {
	if err := r.checkForm(request); err != nil {
		return nil, err
	}
	number, hash := releaseNumber(request), sha256.Sum256(wire.Marshal(request))
	secret, err := m.noiseSecret(r, number)
	if err != nil {
		return nil, err
	}
	if number < len(r.progress.Releases) {
		if !bytes.Equal(r.progress.Releases[number], hash[:]) {
			return nil, fmt.Errorf("round %d has had its key, and a round gets only one", request.Round)
		}
	} else {
		if err := r.checkNext(number, request); err != nil {
			return nil, err
		}
		if number == rounds.CountsRelease {
			if err := m.open(r, request.Seats); err != nil {
				return nil, err
			}
			r.progress.OpeningDigest, r.progress.OpeningSeats = request.Digest, request.Seats
		}
		if number == rounds.ValuesRelease {
			r.progress.NothingKept = !slices.Contains(request.Kept, true)
		}
		r.progress.Releases, r.progress.Seats = append(r.progress.Releases, hash[:]), request.Seats
		m.saveProgress(r)
	}
	subsets := make([]*mask.Subset, len(request.Seats))
	for i, number := range request.Seats {
		subsets[i] = &r.seats[number].subset
	}
	return func() []byte {
		key := r.Key(request, func(round mask.Round, segments int) mask.Words { return mask.Key(subsets, round, segments) })
		r.Plan.AddNoise(key, roles.LayoutOf(request), number, secret)
		return key
	}, nil
}

// finishDeal gives the cloud its own secrets. Nothing can be unmasked without
// them, so holding them back until the cohort is known lets a rerun be refused.
func (m *Machine) finishDeal(r *run, request *wire.KeyRequest) (Release, error) {
	switch {
	case len(r.seats) < r.Task.ExpectedUsers:
		return nil, fmt.Errorf("only %d of the %d users have been dealt their secrets", len(r.seats), r.Task.ExpectedUsers)
	case !r.opened():
		everyone := make([]uint32, len(r.seats))
		for number := range everyone {
			everyone[number] = uint32(number)
		}
		if err := m.open(r, everyone); err != nil {
			return nil, err
		}
		r.progress.Releases = [][]byte{wire.Marshal(request)}
		m.saveProgress(r)
	}
	return func() []byte { return r.deal.Cloud().Add }, nil
}

func (r *run) checkSeats(seats []uint32) error {
	for i, number := range seats {
		// Ascending order rules out one user named five times.
		if number >= uint32(len(r.seats)) || i > 0 && number <= seats[i-1] {
			return errors.New("the request names a user twice, out of order, or with no ticket")
		}
	}
	return nil
}

func (r *run) checkForm(request *wire.KeyRequest) error {
	if err := r.checkSeats(request.Seats); err != nil {
		return err
	}
	switch {
	case len(request.Digest) != sha256.Size, request.Round > maxRounds:
		return errors.New("the request does not name an announcement")
	case !r.Plan.Fits(roles.LayoutOf(request), request.Round == 0), len(request.Kept) != 0 && len(request.Kept) != r.Plan.Objects():
		return errors.New("the request does not fit the task's objects")
	}
	return nil
}

// maxRounds is above what any method takes. It bounds a run's records.
const maxRounds = 4096

func (r *run) checkNext(number int, request *wire.KeyRequest) error {
	switch last := r.progress.Seats; {
	case r.progress.Attested:
		return errors.New("the run has had its receipt, and gets no more keys")
	case number != len(r.progress.Releases):
		return fmt.Errorf("round %d is out of turn: an earlier key has not been released", request.Round)
	case len(request.Seats) < r.Task.MinUsers:
		return fmt.Errorf("a key for %d users would unmask too few: the task's min_users is %d", len(request.Seats), r.Task.MinUsers)
	case number == rounds.ValuesRelease && (!slices.Equal(request.Seats, last) || !bytes.Equal(request.Digest, r.progress.OpeningDigest)):
		return errors.New("both parts of the opening's key must be for the same users and announcement")
	case number > rounds.ValuesRelease && shared(request.Seats, last) < len(request.Seats):
		return errors.New("the request names a user that missed an earlier round")
	case len(request.Seats) < len(last) && !r.Plan.ToleratesDropouts():
		return errors.New("the request leaves out a user that answered the opening, and two totals would then differ by that user's part")
	}
	return nil
}
