package mpc

import (
	"cmp"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/soothsum/soothsum/internal/share"
)

// Attempts is the most that a server makes at one run. Each can show a cheat the same sizes, and its own few bits.
const Attempts = 3

// MaxRisk is the highest chance that lifts stop an honest run, over all its attempts. A plan over it is refused.
const MaxRisk = 0x1p-20

// assumption is what a dry run takes a run's openings to be. It also takes as many objects to be kept as could be.
type assumption struct {
	// readings is how many each user has of each quantity.
	readings int
	// undecided is how many times a method finds that it has not settled.
	undecided int
}

func (p *Plan) dryRun(users int, assumed assumption) share.Cost {
	return share.DryRun(func(party *share.Party) share.Numbers {
		return p.program(party, Input{Users: users}, assumed, &Output{})
	})
}

// Cost adds up an attempt's steps, for users who each have so many readings of each quantity. It takes a method that
// iterates until it settles to need its most iterations, or so many if that is fewer.
func (p *Plan) Cost(users, readings, iterations int) share.Cost {
	cost, more := p.dryRun(users, assumption{readings, 0}), 0
	for _, setup := range p.Quantities {
		more = max(more, min(setup.MostIterations(), iterations)-1)
	}
	if more > 0 {
		longer := p.dryRun(users, assumption{readings, 1})
		cost.Bytes += int64(more) * (longer.Bytes - cost.Bytes)
		cost.Trips += more * (longer.Trips - cost.Trips)
		cost.Risk += float64(more) * (longer.Risk - cost.Risk)
	}
	return cost
}

// Risk is at least the chance that a lift stops any of a run's attempts, if all three servers are honest.
func (p *Plan) Risk(users, readings int) float64 {
	return Attempts * p.Cost(users, readings, math.MaxInt).Risk
}

// CheckRisk refuses a run of so many users that could be over [MaxRisk].
func (p *Plan) CheckRisk(users int) error {
	if risk := p.Risk(users, math.MaxInt32); risk > MaxRisk {
		return fmt.Errorf("with %d users, rounding would stop the run with a chance of 2^%.0f, and the limit is 2^%.0f: take fewer labels, or a lower max_readings",
			users, math.Ceil(math.Log2(risk)), math.Log2(MaxRisk))
	}
	return nil
}

// PlannedUsers are those that the task expects, or else the fewest that it takes.
func (p *Plan) PlannedUsers() int {
	return min(cmp.Or(p.Task.ExpectedUsers, p.Task.MinUsers), p.MaxUsers)
}

// Traffic is about the most bytes that a server sends in an attempt.
func (p *Plan) Traffic(users int) int64 {
	const usualIterations = 10
	return p.Cost(users, math.MaxInt32, usualIterations).Bytes/share.Servers + int64(users)*int64(p.UploadBytes())
}

// Memory is the most bytes that an attempt takes of a server.
func (p *Plan) Memory(users int) int64 {
	return p.memory(users, func(q int) int { return users * p.sections[q].rows })
}

// LeastMemory is what it takes to find out the uploads' sizes, and to go on if all are small.
func (p *Plan) LeastMemory(users int) int64 {
	if p.budget != nil {
		return p.Memory(users)
	}
	return p.memory(users, func(q int) int { return users * p.sections[q].kept(0) })
}

// The bytes that a server's heap grows to, garbage included, with room to spare. BenchmarkMemory compares them with runs.
const (
	leastBytes = 20e6
	// A long step works on a few blocks at a time, which takes so much for each entry of the longest vector, up to a limit.
	blockBytes, mostInBlocks = 1500, 1 << 18
	bytesPerUploadByte       = 20
	// A user's also cover its entry in the list. A quantity of labels takes the first figure, and the second for each label.
	rowBytes, rowBytesPerLabel       = 1700, 350
	objectBytes, objectBytesPerLabel = 5000, 1200
	userBytes, userBytesPerAnswer    = 10000, 700
	// With epsilon each row has a column for each bin of the survey, and a label's a score for each class.
	noisyRowBytes, noisyRowBytesPerLabel = 14000, 700
)

func (p *Plan) memory(users int, rowsOf func(quantity int) int) int64 {
	bytes := leastBytes + bytesPerUploadByte*float64(users)*float64(p.UploadBytes())
	for q, setup := range p.Quantities {
		rows, labels := float64(rowsOf(q)), float64(setup.Labels)
		objects, perRow := min(float64(setup.Objects), rows/float64(setup.MinObservers)), rowBytes+rowBytesPerLabel*labels
		if p.budget != nil {
			objects = float64(setup.Objects)
			bytes += objects * perRow // each has a blank row
			perRow = max(noisyRowBytes*float64(1-min(setup.Labels, 1)), rowBytes) + noisyRowBytesPerLabel*labels
		}
		bytes += (rows + float64(len(setup.References))) * perRow
		bytes += objects * (objectBytes + objectBytesPerLabel*labels)
		bytes += float64(users) * (userBytes + userBytesPerAnswer*labels*labels)
		bytes += blockBytes * min(max(rows, objects, float64(users)*labels)*max(labels, 1), mostInBlocks)
	}
	return int64(bytes)
}

// SizeAdvice says which of a task's settings would make its runs smaller.
func (p *Plan) SizeAdvice() string {
	if p.budget != nil {
		return "and with epsilon every object counts, seen or not: the organiser can take larger cells or buckets, or lower max_readings"
	}
	return "if each sends all that max_readings allows: the organiser can lower that"
}

// TooLargeError is a run that could take more memory than a server has for it.
type TooLargeError struct{ Needs, Has int64 }

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("this authority has %s of memory for it, and the run could take %s", humanize.Bytes(uint64(e.Has)), humanize.Bytes(uint64(e.Needs)))
}
