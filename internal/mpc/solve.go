package mpc

import (
	"context"
	"math"

	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// clearRunner is the plain back end, with the noise that the servers would add.
type clearRunner struct {
	*plan.Plain
	releases
	secrets [share.Servers]noise.Secret
}

func (c *clearRunner) entries() int { return c.Sizes[vec.Object] }

// Apply does not round for users, who are told nothing.
func (c *clearRunner) Apply(op vec.Operation, result, a, b *vec.Vector) vec.Entries {
	if op == vec.Round {
		return a.Entries
	}
	return c.Plain.Apply(op, result, a, b)
}

func (c *clearRunner) Sum(total, v *vec.Vector, step float64) vec.Entries {
	totals := c.Plain.Sum(total, v, step).(vec.Floats)
	if c.budget == nil || !overUsers(total, v) {
		return totals
	}
	// The servers draw noise for every listed object, kept or not.
	drawnFor, draw := min(total.Index, vec.Listed), c.nextSum()
	for _, secret := range c.secrets {
		added := draw(c.Sizes[drawnFor]*total.Width, secret)
		for i := range totals {
			row := c.Parent(total.Index, drawnFor, i/total.Width)
			totals[i] += math.Ldexp(float64(added[row*total.Width+i%total.Width]), -noiseFrac)
		}
	}
	return totals
}

func overUsers(total, v *vec.Vector) bool { return v.Index.OfUsers() && !total.Index.OfUsers() }

// Solve does in the clear what the servers do on shares, given [Input.Seed] and [Input.RehearsalNoise].
// It stops between two quantities if ctx has ended.
func (p *Plan) Solve(ctx context.Context, users [][]task.Reading, seed [32]byte, rehearsalNoise noise.Secret) (*task.Result, error) {
	numbers, err := p.SolveNumbers(ctx, users, seed, rehearsalNoise)
	if err != nil {
		return nil, err
	}
	result, _, err := p.ResultOf(numbers, len(users))
	return result, err
}

// SolveNumbers is [Plan.Solve] up to the numbers that the servers would open.
func (p *Plan) SolveNumbers(ctx context.Context, users [][]task.Reading, seed [32]byte, rehearsalNoise noise.Secret) (numbers []int64, err error) {
	readings := make([][][]truth.Value, len(p.Quantities))
	for _, user := range users {
		for q, own := range p.Split(user) {
			for i := 0; i < len(own) && p.Quantities[q].Labels == 0; i++ {
				setup := &p.Quantities[q]
				own[i].Value, _ = setup.Range().FromUnit(math.Ldexp(inUpload(setup, own[i].Value), -numberBits)-0.5, 0)
			}
			readings[q] = append(readings[q], own)
		}
	}
	for q := range p.Quantities {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		setup := p.setup(q, len(users), seed)
		c := &clearRunner{releases: releases{budget: p.budget, quantity: q}, secrets: rehearsalSecrets(rehearsalNoise)}
		if p.poolings[q].pools() {
			readings[q] = p.poolings[q].inTheClear(c, &setup, readings[q])
		}
		c.Plain = plan.NewPlain(&setup, readings[q])
		opened, outputs := drive(&setup, c, func(int, truth.Phase) {})
		for _, v := range outputs {
			opened = append(opened, c.Open(v)...)
		}
		for _, v := range opened {
			numbers = append(numbers, int64(v))
		}
	}
	return numbers, nil
}
