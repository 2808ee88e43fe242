// Package mpctest plays the three servers in one process, for tests and measurements.
package mpctest

import (
	"crypto/subtle"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/task"
)

// NoiseSecrets are the three servers', for a seed.
func NoiseSecrets(seed int) []noise.Secret {
	return []noise.Secret{{byte(seed), 0}, {byte(seed), 1}, {byte(seed), 2}}
}

// OnShares masks uploads and plays the three servers. prepare, if set, can change each one's input and links.
func OnShares(t testing.TB, p *mpc.Plan, uploads [][]byte, seed int, prepare func(*mpc.Input, *[share.Parties]io.ReadWriter)) (*task.Result, [share.Parties]mpc.Output) {
	t.Helper()
	var terms [share.Parties][][]byte
	masks := rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)})
	for _, upload := range uploads {
		masked := append([]byte{}, upload...)
		for _, authority := range []share.Role{share.Second, share.Dealer} {
			mask := make([]byte, len(upload))
			_, _ = masks.Read(mask) // it never fails
			subtle.XORBytes(masked, masked, mask)
			terms[authority] = append(terms[authority], mask)
		}
		terms[share.First] = append(terms[share.First], masked)
	}
	var outputs [share.Parties]mpc.Output
	var shares [share.Parties][]byte
	if err := share.Locally(func(role share.Role, links [share.Parties]io.ReadWriter) (err error) {
		in := mpc.Input{
			Role: role, Users: len(uploads), Term: func(user int) []byte { return terms[role][user] },
			Random: rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), 1 + byte(role)}), Noise: NoiseSecrets(seed)[role],
		}
		if prepare != nil {
			prepare(&in, &links)
		}
		outputs[role], err = p.Compute(in, links)
		shares[role] = outputs[role].Share
		return err
	}); err != nil {
		t.Fatal(err)
	}
	result, _, err := p.Open(shares, len(uploads))
	if err != nil {
		t.Fatal(err)
	}
	return result, outputs
}
