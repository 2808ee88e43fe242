// Package pptd is the paper's baseline: CRH on threshold Paillier, after Miao
// et al. (SenSys 2015). Nobody, not even its owner, sees a weight.
package pptd

import (
	"math"
	"math/big"

	"github.com/soothsum/soothsum/bench/crowd"
	"github.com/soothsum/soothsum/bench/paillier"
)

type run struct {
	crowd.Outcome
	readings [][]float64
	key      *paillier.Key
	quorum   *paillier.Quorum
	shares   []paillier.Share // the quorum's: the cloud's first, then users'
}

// Run deals the key among the cloud and the users, half of whom it takes to
// decrypt, and iterates to the truth.
func Run(c crowd.Crowd, primes paillier.Primes) crowd.Outcome {
	users := len(c.Readings)
	threshold := max(2, (users+1)/2)
	key, shares := paillier.Deal(primes, users+1, threshold)
	r := &run{readings: c.Readings, key: key, shares: shares[:threshold]}
	r.Send(users+1, key.CiphertextBytes())   // the shares
	r.Send(users+1, key.CiphertextBytes()/2) // the modulus
	var parties []int
	for _, share := range r.shares {
		parties = append(parties, share.Party)
	}
	r.quorum = key.NewQuorum(parties)
	r.Truths, r.Iterations = c.Iterate(func(truths []float64) []float64 { return r.updateTruths(r.updateWeights(truths)) })
	return r.Outcome
}

func round(x float64) int64 { return int64(math.Round(x * crowd.Rounding)) }

// updateWeights returns each user's weight, log D − log d, encrypted.
func (r *run) updateWeights(truths []float64) (weights []*big.Int) {
	var distances, logs []*big.Int
	for _, readings := range r.readings {
		r.Send(len(truths), 8)
		d := crowd.Distance(readings, truths)
		distances, logs = append(distances, r.key.Encrypt(round(d))), append(logs, r.key.Encrypt(round(-math.Log(d))))
		r.Send(2, r.key.CiphertextBytes())
	}
	logTotal := r.key.Constant(round(math.Log(r.sum(distances) / crowd.Rounding)))
	for _, negatedLog := range logs {
		weights = append(weights, r.key.Add(logTotal, negatedLog))
	}
	return weights
}

// updateTruths has each user raise its encrypted weight to its readings.
func (r *run) updateTruths(weights []*big.Int) []float64 {
	weighted := make([][]*big.Int, len(r.readings[0]))
	for k, readings := range r.readings {
		r.Send(1+len(readings), r.key.CiphertextBytes())
		for j, x := range readings {
			// Without fresh randomness the cloud could try every x.
			weighted[j] = append(weighted[j], r.key.Add(r.key.Scale(weights[k], round(x)), r.key.Encrypt(0)))
		}
	}
	total, truths := r.sum(weights), make([]float64, len(weighted))
	for j := range truths {
		truths[j] = r.sum(weighted[j]) / total / crowd.Rounding
	}
	return truths
}

// sum adds ciphertexts, and has the quorum decrypt the total.
func (r *run) sum(ciphertexts []*big.Int) float64 {
	total := r.key.Constant(0)
	for _, c := range ciphertexts {
		total = r.key.Add(total, c)
	}
	var partials []*big.Int
	for _, share := range r.shares {
		partials = append(partials, r.key.Partial(share, total))
	}
	r.Send(2*(len(r.shares)-1), r.key.CiphertextBytes()) // to each user in the quorum, and back
	sum, _ := r.quorum.Combine(partials).Float64()
	return sum
}
