// Package mpctest plays the three servers in one process, for tests and measurements.
package mpctest

import (
	"crypto/subtle"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/share/sharetest"
	"github.com/soothsum/soothsum/task"
)

// Noise is what the servers draw theirs from, for a seed.
func Noise(seed int) noise.Secret { return noise.Secret{byte(seed)} }

// Inputs are the three servers', for some uploads.
func Inputs(uploads [][]byte, seed int) (inputs [share.Servers]mpc.Input) {
	var components [share.Servers][][]byte
	masks := rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), share.Servers})
	for _, upload := range uploads {
		masked := slices.Clone(upload)
		for component := 1; component < share.Servers; component++ {
			mask := make([]byte, len(upload))
			_, _ = masks.Read(mask) // it never fails
			subtle.XORBytes(masked, masked, mask)
			components[component] = append(components[component], mask)
		}
		components[0] = append(components[0], masked)
	}
	for server := range inputs {
		config := sharetest.Config(server, sharetest.Links{}, seed)
		inputs[server] = mpc.Input{
			Server: server, Users: len(uploads), Random: config.Random, BeforeResult: config.BeforeResult, RehearsalNoise: new(Noise(seed)),
			Component: func(component, user int, into []byte) { copy(into, components[component][user]) },
		}
	}
	return inputs
}

// Attempt plays the three servers. prepare, if set, can change each one's input and links.
func Attempt(p *mpc.Plan, uploads [][]byte, seed int, prepare func(*mpc.Input, *sharetest.Links)) (outputs [share.Servers]mpc.Output, failures [share.Servers]error) {
	inputs := Inputs(uploads, seed)
	failures = sharetest.Locally(func(server int, links sharetest.Links) (err error) {
		if prepare != nil {
			prepare(&inputs[server], &links)
		}
		outputs[server], err = p.Compute(inputs[server], links)
		return err
	})
	return outputs, failures
}

// OnShares is an [Attempt] that must give a result. It also gives the cloud's output.
func OnShares(t testing.TB, p *mpc.Plan, uploads [][]byte, seed int, prepare func(*mpc.Input, *sharetest.Links)) (*task.Result, mpc.Output) {
	t.Helper()
	outputs, failures := Attempt(p, uploads, seed, prepare)
	if err := errors.Join(failures[:]...); err != nil {
		t.Fatal(err)
	}
	result, _, err := p.ResultOf(outputs[0].Opening.Numbers, len(uploads))
	if err != nil {
		t.Fatal(err)
	}
	return result, outputs[0]
}
