package mpc

import (
	"io"

	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
)

// Version changes whenever the servers' program, or the meaning of its result's numbers, does.
const Version = 3

// Input is what one server brings to an attempt at a run's computation.
type Input struct {
	Server int
	// Agenda must fix the plan, the seed and the uploads, and be new in each attempt.
	Agenda share.Digest
	Users  int
	// Component sets one of the server's two components of a user's upload. The three add up to it by XOR.
	Component func(component, user int, into []byte)
	// Seed is public, and picks a random start.
	Seed [32]byte
	// Random is the server's own, for its part of the keys.
	Random io.Reader
	// RehearsalNoise, if all three set it alike, fixes the noise of a task with epsilon, which then protects nobody.
	RehearsalNoise *noise.Secret
	// Progress, if set, is told of each round of the methods once it is done.
	Progress func(round int, phase truth.Phase)
	// MaxMemory, if it is set, stops the attempt with a [TooLargeError] once the uploads' sizes show that it could take more.
	MaxMemory int64
	// BeforeResult is as in [share.Config].
	BeforeResult func() error
}

// Output is what one server takes away.
type Output struct {
	share.Result
	// Rows is how many were computed on, padding and all.
	Rounds, Rows int
	// NothingKept says that every object is withheld. With epsilon that is not known.
	NothingKept bool
	Cost        share.Cost
}

// Compute plays one server's part. All three must have the same plan and the same list of users.
func (p *Plan) Compute(in Input, links [share.Servers]io.ReadWriter) (out Output, err error) {
	config := share.Config{Server: in.Server, Links: links, Agenda: in.Agenda, Random: in.Random, BeforeResult: in.BeforeResult}
	out.Result, out.Cost, err = share.Run(config, func(party *share.Party) share.Numbers {
		return p.program(party, in, assumption{}, &out)
	})
	return out, err
}

// program gives the result's numbers, and notes in out what is public of it.
func (p *Plan) program(party *share.Party, in Input, assumed assumption, out *Output) share.Numbers {
	secrets := pairSecrets(party, in)
	uploads, backends := make([]share.Records, len(p.sections)), make([]*backend, len(p.sections))
	all := party.Input(in.Users, p.UploadBytes(), in.Component)
	party.Each(len(p.sections), func(q int) {
		s := p.sections[q]
		backends[q] = &backend{party: party, setup: new(p.setup(q, in.Users, in.Seed)), noise: secrets, assumed: assumed}
		backends[q].releases = releases{budget: p.budget, quantity: q}
		uploads[q] = backends[q].openSizes(s, all.Cut(s.offset, s.bytes()))
	})
	if needs := p.memory(in.Users, func(q int) int { return backends[q].users.Rows() }); in.MaxMemory > 0 && needs > in.MaxMemory {
		party.Stop(&TooLargeError{needs, in.MaxMemory})
	}

	numbers := make([]share.Numbers, len(p.sections))
	out.NothingKept = true
	party.Each(len(p.sections), func(q int) {
		b, own := backends[q], uploads[q]
		backends[q], uploads[q] = nil, share.Records{}
		b.arrange(p.sections[q], p.poolings[q], own)
		head, findings := drive(b.setup, b, func(round int, phase truth.Phase) {
			b.endRound(func() {
				if round < out.Rounds { // another quantity has come this far
					return
				}
				out.Rounds++
				if in.Progress != nil {
					in.Progress(round, phase)
				}
			})
		})
		numbers[q] = b.output(head, findings)
		party.Wait(b.underWay)
		out.Rows += b.sizes[vec.Submitted]
		out.NothingKept = out.NothingKept && findings == nil
	})
	return share.Concat(numbers[0], numbers[1:]...)
}

// runner is a back end whose totals are in as soon as they are asked for.
type runner interface {
	vec.Backend
	nextRelease()
	// entries is how many [vec.Object] has.
	entries() int
}

// drive takes one quantity's method to its end. asked is called once each round has asked for its sums.
func drive(setup *truth.Setup, b runner, asked func(round int, phase truth.Phase)) (head []float64, outputs []*vec.Vector) {
	run, round := truth.NewRun(*setup, b), 0
	b.nextRelease()
	run.Open()
	run.Keep()
	run.Space().Objects = b.entries() // which bounds the sums over them
	for ; !run.Phase().Final(); round++ {
		asked(round, run.Phase())
		b.nextRelease()
		run.Next()
	}
	findings, some := run.Findings()
	if !some {
		return heading(round, run.Phase(), 0), nil
	}
	return heading(round, run.Phase(), b.entries()), rounded(setup, run.Space(), findings)
}
