package mpc

import (
	"context"
	"math"

	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/vec"
	"github.com/soothsum/soothsum/task"
)

// clearRunner is the plain back end, with the noise that the servers would add.
type clearRunner struct {
	*plan.Plain
	releases
	secrets []noise.Secret
}

func (c *clearRunner) entries() int { return c.Sizes[vec.Object] }

func (c *clearRunner) Sum(total, v *vec.Vector, step float64) vec.Entries {
	totals := c.Plain.Sum(total, v, step).(vec.Floats)
	if c.budget != nil && overUsers(total, v) {
		for i, added := range c.draw(len(totals), c.secrets...) {
			totals[i] += math.Ldexp(float64(added), -noiseFrac)
		}
	}
	return totals
}

func overUsers(total, v *vec.Vector) bool { return v.Index.OfUsers() && !total.Index.OfUsers() }

// Solve does in the clear what the servers do on shares, given their secrets for the noise.
// It stops between two quantities if ctx has ended.
func (p *Plan) Solve(ctx context.Context, users [][]task.Reading, seed [32]byte, secrets ...noise.Secret) (*task.Result, error) {
	readings := make([][][]truth.Value, len(p.Quantities))
	for _, user := range users {
		for q, own := range p.Split(user) {
			readings[q] = append(readings[q], own)
		}
	}
	var numbers []int64
	for q := range p.Quantities {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		setup := p.setup(q, len(users), seed)
		c := &clearRunner{releases: releases{budget: p.budget, quantity: q}, secrets: secrets}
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
	result, _, err := p.result(numbers, len(users))
	return result, err
}
