// Package plan turns a task into its quantities' methods, and their findings into a result. Every back end goes
// through it, and [Plain] is the one that works in the clear.
//
// A task's quantities run side by side. Objects are numbered through all of them, in order.
package plan

import (
	"cmp"
	"encoding/binary"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

// Plan is what every party knows of a run, whatever its protocol.
type Plan struct {
	Task       *task.Task
	Quantities []truth.Setup
	MaxUsers   int
	// Drift corrects a window by the references of recent ones. A cloud puts its own here.
	Drift Drift
	// Campaign does that for a task with a summary.
	Campaign Campaign
	// measured has the biases that a summary's own stations have shown.
	measured map[string]Bias
}

// New checks a task, or one window of it.
func New(t *task.Task) (*Plan, error) {
	if err := t.CheckRun(); err != nil {
		return nil, err
	}
	return OfChecked(t), nil
}

// OfChecked is [New] for a task that has passed that check, which is slow if it lists many objects.
func OfChecked(t *task.Task) *Plan {
	p, layout := &Plan{Task: t, MaxUsers: cmp.Or(t.ExpectedUsers, task.MaxUsers), Drift: Drift{}}, t.Layout()
	for _, b := range layout.Blocks {
		setup := truth.Setup{Method: b.Method, Labels: len(b.Labels), Objects: b.Sites * layout.Buckets, Sites: b.Sites, MinObservers: t.MinObservers}
		if b.Kind == task.Number {
			setup.Low, setup.High = b.Range[0], b.Range[1]
		}
		if b.Kind == task.Number && t.IsSummary {
			setup.Margin = summaryRange(&b.Measure, len(layout.Levels) > 1).Margin
		}
		setup.Ordered, setup.Logarithmic = b.Ordered, b.Scale == task.Log
		p.Quantities = append(p.Quantities, setup)
	}
	for q, known := range p.Split(t.Known) {
		p.Quantities[q].References = known
	}
	return p
}

// Objects counts those of all quantities.
func (p *Plan) Objects() (n int) {
	for _, s := range p.Quantities {
		n += s.Objects
	}
	return n
}

// Split gives each quantity its readings, with its own objects numbered from zero.
func (p *Plan) Split(readings []task.Reading) [][]truth.Value {
	split, first := make([][]truth.Value, len(p.Quantities)), 0
	for q, s := range p.Quantities {
		for ; len(readings) > 0 && readings[0].Object < first+s.Objects; readings = readings[1:] {
			split[q] = append(split[q], truth.Value{Object: readings[0].Object - first, Value: readings[0].Value})
		}
		first += s.Objects
	}
	return split
}

// FirstObject is the number of a quantity's first.
func (p *Plan) FirstObject(quantity int) (first int) {
	for _, s := range p.Quantities[:quantity] {
		first += s.Objects
	}
	return first
}

// RandomStart is one that a seed picks. Any two objects' values are uniform and independent.
func RandomStart(seed [32]byte) *truth.Start {
	fraction := func(random []byte) float64 { return float64(binary.BigEndian.Uint32(random)>>8) * 0x1p-24 } // exact on shares
	return &truth.Start{First: fraction(seed[:]), Step: fraction(seed[4:])}
}
