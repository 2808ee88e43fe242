// Package mpc is the back end in which users upload once. The cloud and two authorities run each
// method on shares of the readings, and only its rounded result is opened, to the cloud.
package mpc

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

// Plan is what every party knows of a run's arithmetic.
type Plan struct {
	*plan.Plan
	sections []section
	poolings []*pooling
	budget   *budget // nil without epsilon
}

// NewPlan checks a task, or one window of it.
func NewPlan(t *task.Task) (*Plan, error) {
	common, err := plan.New(t)
	if err != nil {
		return nil, err
	}
	p, rows, offset := &Plan{Plan: common}, 0, 0
	for q := range p.Quantities {
		setup, pool := &p.Quantities[q], newPooling(t.Layout(), q, p.Quantities[q].Margin)
		if pool.pools() && pool.decibels > plan.MostPooledDecibels {
			return nil, fmt.Errorf("range: with max_cell, decibels can span at most %d", plan.MostPooledDecibels)
		}
		p.poolings = append(p.poolings, pool)
		setup.SecretSums, setup.Readings = true, min(cmp.Or(t.MaxReadings, task.UsualMaxReadings), pool.mostRows())
		s := section{offset: offset, rows: setup.Readings, keyBits: pool.keyBits(), valueBits: numberBits}
		if setup.Labels > 0 {
			s.valueBits = bits.Len(uint(setup.Labels - 1))
		}
		p.sections, rows, offset = append(p.sections, s), rows+s.rows, offset+s.bytes()
	}
	if p.MaxUsers = min(p.MaxUsers, task.MaxRows/rows); t.Private() {
		p.divideBudget()
	}
	return p, nil
}

// setup is a quantity's, once the number of users is known.
func (p *Plan) setup(quantity, users int, seed [32]byte) truth.Setup {
	setup := p.Quantities[quantity]
	if setup.Users = users; p.Task.Start == "random" {
		seed[0] ^= byte(quantity)
		setup.Start = plan.RandomStart(seed)
	}
	return setup
}

// UploadBytes is the size of every upload.
func (p *Plan) UploadBytes() int {
	last := p.sections[len(p.sections)-1]
	return last.offset + last.bytes()
}
