package ta

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/wire"
)

// A run's releases are numbered: the opening's two parts, then one a round.
const (
	countsRelease = iota
	valuesRelease
)

func releaseNumber(request *wire.KeyRequest) int {
	if request.Round == 0 && len(request.Kept) == 0 {
		return countsRelease
	}
	return valuesRelease + int(request.Round)
}

// Release is a key that the authority has agreed to give out.
type Release struct {
	plan    tally.Plan
	subsets []*mask.Subset
	round   mask.Round
	request *wire.KeyRequest
}

// Key computes the key. It is the costly step, and needs no hold on the machine.
func (r *Release) Key() mask.Words {
	switch releaseNumber(r.request) {
	case countsRelease:
		return mask.Key(r.subsets, r.round, r.plan.CountWords())
	case valuesRelease:
		return r.plan.KeptValues(mask.Key(r.subsets, r.round, r.plan.OpeningWords()), r.request.Kept)
	default:
		return mask.Key(r.subsets, r.round, int(r.request.Words))
	}
}

// Release decides on a key request. Two keys for one round would differ by
// some users' masks, so a round gets one: the same request gets the same
// answer, and any other is refused.
func (m *Machine) Release(id wire.RunID, request *wire.KeyRequest) (*Release, error) {
	r, ok := m.runs[id]
	if !ok {
		return nil, errors.New("the run is over")
	}
	if err := r.checkForm(request); err != nil {
		return nil, err
	}
	number, hash := releaseNumber(request), sha256.Sum256(wire.Marshal(request))
	if number < len(r.progress.Releases) {
		if !bytes.Equal(r.progress.Releases[number], hash[:]) {
			return nil, fmt.Errorf("round %d has had its key, and a round gets only one", request.Round)
		}
	} else {
		if err := r.checkNext(number, request); err != nil {
			return nil, err
		}
		if number == countsRelease {
			if err := m.open(r, request.Seats); err != nil {
				return nil, err
			}
			r.progress.OpeningDigest = request.Digest
		}
		r.progress.Releases, r.progress.Seats = append(r.progress.Releases, hash[:]), request.Seats
		m.saveProgress(r)
	}
	release := &Release{plan: r.Plan, round: mask.Round{Run: id, Number: int(request.Round), Digest: [32]byte(request.Digest)}, request: request}
	for _, number := range request.Seats {
		release.subsets = append(release.subsets, &r.seats[number].subset)
	}
	return release, nil
}

func (r *run) checkForm(request *wire.KeyRequest) error {
	for i, number := range request.Seats {
		// Ascending order rules out one user named five times.
		if number >= uint32(len(r.seats)) || i > 0 && number <= request.Seats[i-1] {
			return errors.New("the request names a user twice, out of order, or with no ticket")
		}
	}
	switch {
	case len(request.Digest) != sha256.Size, request.Round > maxRounds:
		return errors.New("the request does not name an announcement")
	case request.Words > uint32(r.Plan.MaxWords()), len(request.Kept) != 0 && len(request.Kept) != r.Plan.Objects:
		return errors.New("the request does not fit the task's objects")
	}
	return nil
}

// maxRounds is above what any method takes. It bounds a run's records.
const maxRounds = 4096

func (r *run) checkNext(number int, request *wire.KeyRequest) error {
	switch last := r.progress.Seats; {
	case number != len(r.progress.Releases):
		return fmt.Errorf("round %d is out of turn: an earlier key has not been released", request.Round)
	case len(request.Seats) < r.Task.MinUsers:
		return fmt.Errorf("a key for %d users would unmask too few: the task's min_users is %d", len(request.Seats), r.Task.MinUsers)
	case number == valuesRelease && (!slices.Equal(request.Seats, last) || !bytes.Equal(request.Digest, r.progress.OpeningDigest)):
		return errors.New("both parts of the opening's key must be for the same users and announcement")
	case number > valuesRelease && shared(request.Seats, last) < len(request.Seats):
		return errors.New("the request names a user that missed an earlier round")
	}
	return nil
}
