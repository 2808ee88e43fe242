package rounds

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/wire"
)

// AuthoritySide is the protocol as an authority has it.
type AuthoritySide struct{}

// Serve has no streams of its own to handle.
func (AuthoritySide) Serve(*ta.Server) {}

// CheckSize takes any run. The task's own limits bound a key, which is all that an authority computes.
func (AuthoritySide) CheckSize(*roles.Run, int64) error { return nil }

// NewKeeper implements [ta.Protocol].
func (AuthoritySide) NewKeeper(admitted *ta.Run, saved []state.Record) (ta.Keeper, error) {
	run, err := NewRun(admitted.Run)
	if err != nil {
		return nil, err
	}
	if run.Task.Dealt() {
		return newDealer(admitted, saved)
	}
	k := &keeper{admitted: admitted, run: run}
	for _, record := range saved {
		switch {
		case record.Key == releasedRecord:
			err = errors.Join(err, proto.Unmarshal(record.Value, &k.released))
		case len(record.Value) == len(mask.Subset{}):
			k.seat((*mask.Subset)(record.Value))
		default:
			err = errors.New("a subset is malformed")
		}
	}
	return k, err
}

// releasedRecord is a state.AuthorityRounds. A keeper's other records are its subsets.
const releasedRecord = "released"

// online is what both keepers have, since their users stay with the cloud to the end.
type online struct{}

func (online) MaxRequestBytes() int { return wire.LargeMessage }
func (online) News() []byte         { return nil }
func (online) LeavesOutcome() bool  { return false }

// MovesSeats is false, since two devices in one seat would share its masks.
func (online) MovesSeats() bool { return false }

func (online) Submit(*wire.Submission) (*wire.UploadState, error) {
	return nil, errors.New("the run takes no statements")
}

// keeper gives each user a secret subset, and releases one key a round.
type keeper struct {
	online
	admitted *ta.Run
	run      *Run
	// These are by seat.
	subsets   []*mask.Subset
	extracted []mask.Extracted
	released  state.AuthorityRounds
}

func (k *keeper) seat(subset *mask.Subset) {
	k.subsets = append(k.subsets, subset)
	k.extracted = append(k.extracted, mask.Extract(k.run.ID, subset)...)
}

func (k *keeper) Grant(seat uint32, grant *wire.Grant) error {
	if seat == k.admitted.Seats() {
		k.seat(new(mask.NewSubset()))
		k.admitted.Save(fmt.Sprintf("subset/%08d", seat), k.subsets[seat][:])
	}
	grant.Secrets = &wire.Grant_Subset{Subset: k.subsets[seat][:]}
	return nil
}

func (k *keeper) Consider(request *wire.Request) ta.Decision {
	return func() (ta.Release, error) {
		switch kind := request.Kind.(type) {
		case *wire.Request_Attest:
			return k.admitted.Attest(wire.PlainReceipt, wire.Statement{Rounds: len(k.released.Releases) - 1}) // the opening takes two releases
		case *wire.Request_Key:
			return k.release(kind.Key)
		default:
			return nil, errOtherKeys
		}
	}
}

var errOtherKeys = errors.New("the request is for another kind of keys than the task's")

func releaseNumber(request *wire.KeyRequest) int {
	if request.Round == 0 && len(request.Kept) == 0 {
		return rounds.CountsRelease
	}
	return rounds.ValuesRelease + int(request.Round)
}

// release decides on a round's key. Two keys for one round would differ by some users' masks, so a round gets one: the
// same request gets the same answer, and any other is refused.
func (k *keeper) release(request *wire.KeyRequest) (ta.Release, error) {
	if err := k.checkForm(request); err != nil {
		return nil, err
	}
	number, hash := releaseNumber(request), sha256.Sum256(wire.Marshal(request))
	if _, affordable := k.run.Plan.Sigma(number); !affordable {
		return nil, fmt.Errorf("the run's privacy budget, epsilon %g, is spent", k.run.Task.Epsilon)
	}
	secret, err := k.admitted.NoiseSecret()
	if err != nil {
		return nil, err
	}
	if number >= len(k.released.Releases) {
		err = k.takeNext(number, request, hash[:])
	} else if !bytes.Equal(k.released.Releases[number], hash[:]) {
		err = fmt.Errorf("round %d has had its key, and a round gets only one", request.Round)
	}
	if err != nil {
		return nil, err
	}
	subsets := make([]mask.Extracted, len(request.Seats))
	for i, seat := range request.Seats {
		subsets[i] = k.extracted[seat]
	}
	return func() []byte {
		key := k.run.Key(request, func(round mask.Round, segments int) mask.Words { return mask.Key(subsets, round, segments) })
		k.run.Plan.AddNoise(key, LayoutOf(request), number, secret)
		return key
	}, nil
}

func (k *keeper) takeNext(number int, request *wire.KeyRequest, hash []byte) error {
	if err := k.checkNext(number, request); err != nil {
		return err
	}
	if number == rounds.CountsRelease {
		if err := k.admitted.Open(request.Seats); err != nil {
			return err
		}
		k.released.OpeningDigest = request.Digest
	}
	// The first key covers only the counts, but in a private run it spends some of the budget.
	if k.run.Task.Private() || number > rounds.ValuesRelease || slices.Contains(request.Kept, true) {
		k.admitted.Spend()
	}
	k.released.Releases, k.released.Seats = append(k.released.Releases, hash), request.Seats
	k.admitted.Save(releasedRecord, wire.Marshal(&k.released))
	k.admitted.Step()
	return nil
}

// maxRounds is above what any method takes. It bounds a run's records.
const maxRounds = 4096

func (k *keeper) checkForm(request *wire.KeyRequest) error {
	if err := k.admitted.CheckSeats(request.Seats); err != nil {
		return err
	}
	switch plan := k.run.Plan; {
	case len(request.Digest) != sha256.Size, request.Round > maxRounds:
		return errors.New("the request does not name an announcement")
	case !plan.Fits(LayoutOf(request), request.Round == 0), len(request.Kept) != 0 && len(request.Kept) != plan.Objects():
		return errors.New("the request does not fit the task's objects")
	}
	return nil
}

func (k *keeper) checkNext(number int, request *wire.KeyRequest) error {
	last := k.released.Seats
	isNew := func(seat uint32) bool {
		_, found := slices.BinarySearch(last, seat)
		return !found
	}
	switch {
	case k.admitted.Attested(): // or the count of its rounds would not be true
		return errors.New("the run has had its receipt, and gets no more keys")
	case number != len(k.released.Releases):
		return fmt.Errorf("round %d is out of turn: an earlier key has not been released", request.Round)
	case len(request.Seats) < k.run.Task.MinUsers:
		return fmt.Errorf("a key for %d users would unmask too few: the task's min_users is %d", len(request.Seats), k.run.Task.MinUsers)
	case number == rounds.ValuesRelease && (!slices.Equal(request.Seats, last) || !bytes.Equal(request.Digest, k.released.OpeningDigest)):
		return errors.New("both parts of the opening's key must be for the same users and announcement")
	case number > rounds.ValuesRelease && slices.ContainsFunc(request.Seats, isNew):
		return errors.New("the request names a user that missed an earlier round")
	case len(request.Seats) < len(last) && !k.run.Plan.ToleratesDropouts():
		return errors.New("the request leaves out a user that answered the opening, and two totals would then differ by that user's part")
	}
	return nil
}
