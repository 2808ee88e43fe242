// Package masked runs Soothsum's own methods, encoding, masks and keys on the
// paper's experiment, with no network, as the other schemes here are run.
package masked

import (
	"crypto/rand"
	"slices"
	"strconv"

	"github.com/soothsum/soothsum/bench/crowd"
	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/roles"
	protocol "github.com/soothsum/soothsum/roles/rounds"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// estimateScalars is how many single numbers each announcement holds beside its vectors.
const estimateScalars = 3

// Keys deals each user's secrets, and returns how the cloud comes by the key
// that a request names. Both count what they send.
type Keys func(run *protocol.Run, users int, traffic *crowd.Traffic) ([]mask.Masker, func(*wire.KeyRequest) mask.Words)

// Dealt is keys = "dealt": the authority deals and leaves.
func Dealt(run *protocol.Run, users int, traffic *crowd.Traffic) (secrets []mask.Masker, key func(*wire.KeyRequest) mask.Words) {
	deal := mask.NewDeal(users)
	for seat := range users {
		secrets = append(secrets, deal.User(seat))
	}
	traffic.Send(2*len(deal.Secrets)/mask.SecretBytes, mask.SecretBytes) // each has two holders
	cloud := deal.Cloud()
	return secrets, func(request *wire.KeyRequest) mask.Words { return run.Key(request, cloud.Key) }
}

// PerRound is the default: the authority releases a key for each round.
func PerRound(run *protocol.Run, users int, traffic *crowd.Traffic) (secrets []mask.Masker, key func(*wire.KeyRequest) mask.Words) {
	subsets := make([]*mask.Subset, users)
	for seat := range subsets {
		subsets[seat] = new(mask.NewSubset())
		secrets = append(secrets, subsets[seat])
	}
	traffic.Send(users*mask.SubsetSecrets, mask.SecretBytes)
	extracted := mask.Extract(run.ID, subsets...)
	return secrets, func(request *wire.KeyRequest) mask.Words {
		key := run.Key(request, func(round mask.Round, segments int) mask.Words { return mask.Key(extracted, round, segments) })
		traffic.Values += 2 + 2*len(request.Layout) + len(request.Seats) + len(request.Kept)
		traffic.Bytes += len(wire.Marshal(request)) + len(key)
		if len(request.Kept) == 0 { // the opening's two parts make one key
			traffic.Values += protocol.LayoutOf(request).Count()
		}
		return key
	}
}

// Run deals, and iterates to the truth with exact crh.
func Run(c crowd.Crowd, keys Keys) (o crowd.Outcome, err error) {
	count, objects := len(c.Readings), len(c.Start)
	run := &protocol.Run{Run: &roles.Run{}}
	rand.Read(run.ID[:])
	if run.Plan, err = newPlan(c); err != nil {
		return o, err
	}
	secrets, key := keys(run, count, &o.Traffic)
	users, seats := make([]*rounds.Users, count), make([]uint32, count)
	for k, values := range c.Readings {
		readings := make([]task.Reading, objects)
		for j, value := range values {
			readings[j] = task.Reading{Object: j, Value: value}
		}
		users[k], seats[k] = run.Plan.NewUsers(rounds.User{Readings: readings}), uint32(k)
	}

	cloud := run.Plan.NewCloud(count, rounds.Seed{})
	for !cloud.Done() {
		told, layout := cloud.Announcement(), cloud.Layout()
		estimates := told.Encode(make([]byte, rounds.SaltBytes))
		o.Values, o.Bytes = o.Values+count*(estimateScalars+valuesIn(told)), o.Bytes+count*len(estimates)
		announcement, sum, upload := wire.Announce(run.ID, told.Round, estimates), layout.New(), layout.New()
		for k, user := range users {
			if err := user.Hear(told); err != nil {
				return o, err
			}
			clear(upload)
			user.AddAnswers(upload)
			secrets[k].Mask(mask.Round{Run: run.ID, Number: told.Round, Digest: [32]byte(announcement.Digest), Layout: layout}, upload)
			layout.Add(sum, upload)
			o.Values, o.Bytes = o.Values+layout.Count(), o.Bytes+len(upload)
		}
		whole := key(protocol.NewKeyRequest(announcement, layout, seats, nil))
		if told.Round == 0 {
			whole = append(whole, key(protocol.NewKeyRequest(announcement, layout, seats, slices.Repeat([]bool{true}, objects)))...)
		}
		if layout.Subtract(sum, whole); cloud.Phase() == truth.Weights {
			o.Iterations++
		}
		if err := cloud.Settle(count, sum); err != nil {
			return o, err
		}
	}
	result, _ := cloud.Result()
	for _, t := range result.Truths {
		o.Truths = append(o.Truths, t.Value)
	}
	return o, nil
}

// newPlan has the same random start as the other schemes.
func newPlan(c crowd.Crowd) (*rounds.Plan, error) {
	t := task.Default()
	t.Name, t.Method, t.Range, t.Exact = "paper", truth.CRH, []float64{0, crowd.Top}, true
	for j := range c.Start {
		t.Objects = append(t.Objects, strconv.Itoa(j))
	}
	plan, err := rounds.NewPlan(&t, 1)
	if err == nil {
		plan.Quantities[0].Start = c.Drawn
	}
	return plan, err
}

func valuesIn(told *rounds.Announcement) (n int) {
	for _, v := range told.Vectors[0] {
		n += int(v.Count)
	}
	return n
}
