// Package masked runs Soothsum's own methods, encoding, masks and keys on the
// paper's experiment, with no network, as the other schemes here are run.
package masked

import (
	"crypto/rand"
	"slices"

	"github.com/soothsum/soothsum/bench/crowd"
	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/wire"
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
		key := run.Key(request, func(round mask.Round, segments int) mask.Words { return mask.Key(subsets, round, segments) })
		traffic.Values += 2 + 2*len(request.Layout) + len(request.Seats) + len(request.Kept)
		traffic.Bytes += len(wire.Marshal(request)) + len(key)
		if len(request.Kept) == 0 { // the opening's two parts make one key
			traffic.Values += request.MaskLayout().Count()
		}
		return key
	}
}

// Run deals, and iterates to the truth with exact crh.
func Run(c crowd.Crowd, keys Keys) (o crowd.Outcome, err error) {
	count, objects := len(c.Readings), len(c.Start)
	run := &wire.Run{}
	rand.Read(run.ID[:])
	run.Plan = tally.Plan{MaxUsers: count, Quantities: []truth.Setup{{Method: "crh", High: crowd.Top, RandomStart: true, Exact: true, Objects: objects, MinObservers: 3}}}
	secrets, key := keys(run, count, &o.Traffic)
	users, seats := make([]*tally.User, count), make([]uint32, count)
	for k, values := range c.Readings {
		readings := make([]truth.Reading, objects)
		for j, value := range values {
			readings[j] = truth.Reading{Object: j, Value: value}
		}
		users[k], seats[k] = run.Plan.NewUser(readings, truth.Seed{}), uint32(k)
	}

	cloud := run.Plan.NewCloud(count, truth.Seed{})
	var before tally.Estimates
	var upload mask.Words
	for e := cloud.Estimates(); !e.Phase().Final(); e = cloud.Estimates() {
		if e.Round() == 1 { // the same random start as the other schemes
			for j, start := range c.Start {
				e[0].Values[j] = start/crowd.Top - 0.5
			}
		}
		estimates := wire.EncodeEstimates(e, before, make([]byte, wire.SaltBytes))
		before = e.Clone()
		fields, err := wire.ParseEstimates(estimates)
		if err != nil {
			return o, err
		}
		o.Values += count * estimateScalars
		for _, vector := range fields.Vectors() {
			o.Values += count * int(vector.GetSegment().GetCount())
		}
		o.Bytes += count * len(estimates)
		announcement, round := wire.Announce(run.ID, e.Round(), estimates), run.Plan.Round(e)
		sum := round.Layout.New()
		for k, user := range users {
			upload = user.Answer(upload, e, round)
			secrets[k].Mask(mask.Round{Run: run.ID, Number: e.Round(), Digest: [32]byte(announcement.Digest), Layout: round.Layout}, upload)
			round.Layout.Add(sum, upload)
			o.Values, o.Bytes = o.Values+round.Layout.Count(), o.Bytes+len(upload)
		}
		whole := key(wire.NewKeyRequest(announcement, round.Layout, seats, nil))
		if e.Phase() == truth.Opening {
			whole = append(whole, key(wire.NewKeyRequest(announcement, round.Layout, seats, slices.Repeat([]bool{true}, objects)))...)
		}
		round.Layout.Subtract(sum, whole)
		if err := cloud.Settle(round, count, sum); err != nil {
			return o, err
		}
	}
	for _, t := range run.Plan.Truths(cloud.Estimates()) {
		o.Truths = append(o.Truths, t.Value)
	}
	o.Iterations = cloud.Estimates().Round() / 2
	return o, nil
}
