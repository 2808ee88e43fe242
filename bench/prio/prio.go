// Package prio sums vectors with CIRCL's Prio3 SumVec, on two servers. Unlike
// the other schemes here, it also proves that every word is in range.
package prio

import (
	"crypto/rand"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/cloudflare/circl/vdaf/prio3/sumvec"

	"github.com/soothsum/soothsum/bench/meter"
)

const servers = 2

// Sum gives words the fewest bits that these very vectors need, and proofs the
// chunk length that Prio3's specification recommends. Servers are not charged
// for parsing.
func Sum(vectors [][]int64) (r meter.Round, err error) {
	var low, high int64
	for _, vector := range vectors {
		low, high = min(low, slices.Min(vector)), max(high, slices.Max(vector))
	}
	words, width := len(vectors[0]), max(1, bits.Len64(uint64(high-low)))
	scheme, err := sumvec.New(servers, uint(words), uint(width), uint(math.Sqrt(float64(words*width))), nil)
	if err != nil {
		return r, err
	}
	var key sumvec.VerifyKey
	rand.Read(key[:])
	totals := []sumvec.AggShare{scheme.AggregateInit(), scheme.AggregateInit()}
	for _, vector := range vectors {
		var sent report
		if meter.Add(&r.Users, func() { sent, err = shard(scheme, vector, low) }); err != nil {
			return r, err
		}
		if meter.Add(&r.Servers, func() { err = sent.verifyAndAdd(scheme, &key, totals) }); err != nil {
			return r, err
		}
		r.Upload = sent.bytes
	}
	var sum *[]uint64
	if meter.Add(&r.Servers, func() { sum, err = scheme.Unshard(totals, uint(len(vectors))) }); err != nil {
		return r, err
	}
	for _, word := range *sum {
		r.Sum = append(r.Sum, int64(word)+low*int64(len(vectors)))
	}
	return r, nil
}

// report is what one user sends to the two servers.
type report struct {
	nonce  sumvec.Nonce
	public sumvec.PublicShare
	shares []sumvec.InputShare
	bytes  int
}

func shard(scheme *sumvec.SumVec, vector []int64, low int64) (r report, err error) {
	unsigned := make([]uint64, len(vector))
	for i, word := range vector {
		unsigned[i] = uint64(word - low)
	}
	params := scheme.Params()
	seeds := make([]byte, params.RandSize())
	rand.Read(seeds)
	rand.Read(r.nonce[:])
	r.public, r.shares, err = scheme.Shard(unsigned, &r.nonce, seeds)
	for _, share := range r.shares {
		encoded, failure := share.MarshalBinary()
		r.bytes, err = r.bytes+len(r.nonce)+len(r.public)+len(encoded), errors.Join(err, failure)
	}
	return r, err
}

func (r report) verifyAndAdd(scheme *sumvec.SumVec, key *sumvec.VerifyKey, totals []sumvec.AggShare) error {
	var states [servers]*sumvec.PrepState
	var checks [servers]sumvec.PrepShare
	for server, share := range r.shares {
		state, check, err := scheme.PrepInit(key, &r.nonce, uint8(server), r.public, share)
		if err != nil {
			return err
		}
		states[server], checks[server] = state, *check
	}
	verdict, err := scheme.PrepSharesToPrep(checks[:])
	if err != nil {
		return err
	}
	for server, state := range states {
		share, err := scheme.PrepNext(state, verdict)
		if err != nil {
			return err
		}
		scheme.AggregateUpdate(&totals[server], share)
	}
	return nil
}
