// Package masked runs Soothsum's own methods, encoding, masks and keys on the
// paper's experiment, with no network, as the other schemes here are run.
package masked

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/bench/crowd"
	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/truth"
	"github.com/soothsum/soothsum/wire"
)

// estimateScalars is how many single numbers each announcement holds.
const estimateScalars = 6

// Keys deals each user's secrets, and returns how the cloud comes by the key
// that a request names. Both count what they send.
type Keys func(run *wire.Run, users int, traffic *crowd.Traffic) ([]mask.Masker, func(*wire.KeyRequest) mask.Words)

// Dealt is keys = "dealt": the authority deals and leaves.
func Dealt(run *wire.Run, users int, traffic *crowd.Traffic) (secrets []mask.Masker, key func(*wire.KeyRequest) mask.Words) {
	deal := mask.NewDeal(users)
	for seat := range users {
		secrets = append(secrets, deal.User(seat))
	}
	traffic.Send(2*len(deal.Secrets)/mask.SecretBytes, mask.SecretBytes) // each has two holders
	cloud := deal.Cloud()
	return secrets, func(request *wire.KeyRequest) mask.Words { return run.Key(request, cloud.Key) }
}

// PerRound is the default: the authority releases a key for each round.
func PerRound(run *wire.Run, users int, traffic *crowd.Traffic) (secrets []mask.Masker, key func(*wire.KeyRequest) mask.Words) {
	subsets := make([]*mask.Subset, users)
	for seat := range subsets {
		subsets[seat] = new(mask.NewSubset())
		secrets = append(secrets, subsets[seat])
	}
	traffic.Send(users*mask.SubsetSecrets, mask.SecretBytes)
	return secrets, func(request *wire.KeyRequest) mask.Words {
		key := run.Key(request, func(round mask.Round, n int) mask.Words { return mask.Key(subsets, round, n) })
		traffic.Values += 3 + len(request.Seats) + len(request.Kept)
		traffic.Bytes += len(wire.Marshal(request))
		traffic.Send(key.Len(), mask.WordBytes)
		return key
	}
}

// Run deals, and iterates to the truth with exact crh.
func Run(c crowd.Crowd, keys Keys) (o crowd.Outcome, err error) {
	count, objects := len(c.Readings), len(c.Start)
	run := &wire.Run{}
	rand.Read(run.ID[:])
	run.Plan, err = tally.NewPlan(truth.Setup{Method: "crh", High: crowd.Top, RandomStart: true, Exact: true, Objects: objects, MaxUsers: count, MinObservers: 3})
	if err != nil {
		return o, err
	}
	secrets, key := keys(run, count, &o.Traffic)
	users, seats := make([]*truth.User, count), make([]uint32, count)
	for k, values := range c.Readings {
		readings := make([]truth.Reading, objects)
		for j, value := range values {
			readings[j] = truth.Reading{Object: j, Value: value}
		}
		users[k], seats[k] = truth.NewUser(run.Plan.Setup, readings, truth.Seed{}), uint32(k)
	}

	cloud := truth.NewCloud(run.Plan.Setup, count, truth.Seed{})
	var before *truth.Estimates
	var upload mask.Words
	for e := &cloud.Estimates; !e.Phase.Final(); {
		if e.Round == 1 { // the same random start as the other schemes
			for j, start := range c.Start {
				e.Values[j] = start/crowd.Top - 0.5
			}
		}
		estimates := wire.EncodeEstimates(e, before)
		before = new(e.Clone())
		var fields wire.EstimateFields
		if err := proto.Unmarshal(estimates, &fields); err != nil {
			return o, err
		}
		o.Values += count * (estimateScalars + len(fields.Observers) + len(fields.Values) + len(fields.Weights))
		o.Bytes += count * len(estimates)
		digest, sum := sha256.Sum256(estimates), mask.NewWords(run.Plan.Words(e))
		for k, user := range users {
			upload = run.Plan.Encode(upload, e, user.Contribute(e))
			secrets[k].Mask(mask.Round{Run: run.ID, Number: e.Round, Digest: digest}, upload)
			sum.Add(upload)
			o.Send(upload.Len(), mask.WordBytes)
		}
		request := &wire.KeyRequest{Round: uint32(e.Round), Digest: digest[:], Seats: seats, Words: uint32(sum.Len())}
		whole := key(request)
		if e.Phase == truth.Opening {
			request.Kept = slices.Repeat([]bool{true}, objects)
			whole = append(whole, key(request)...)
		}
		sum.Subtract(whole)
		if err := run.Plan.Settle(cloud, count, sum); err != nil {
			return o, err
		}
	}
	for _, t := range run.Plan.Truths(&cloud.Estimates) {
		o.Truths = append(o.Truths, t.Value)
	}
	o.Iterations = cloud.Estimates.Round / 2
	return o, nil
}
