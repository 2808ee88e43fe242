package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/truth"
)

// The kinds of reading.
const (
	Number = "number"
	Label  = "label"
)

// The scales of numbers.
const (
	Linear  = "linear"
	Decibel = "decibel" // a user's readings of an object are averaged by energy
	Log     = "log"     // errors grow with the value
)

// Measure is what kind of value a reading is, and how its truth is found.
type Measure struct {
	Kind    string    `toml:"kind,omitempty"` // empty: Label if there are Labels
	Unit    string    `toml:"unit,omitempty"`
	Range   []float64 `toml:"range,omitempty"` // the lowest and the highest number
	Labels  []string  `toml:"labels,omitempty"`
	Scale   string    `toml:"scale,omitempty"`   // empty: Decibel if that is the unit, or else Linear
	Ordered bool      `toml:"ordered,omitempty"` // the labels are ratings
	Method  string    `toml:"method,omitempty"`  // empty: the best for the kind
	// Spellings has other ways in which a file may write a label.
	Spellings map[string][]string `toml:"spellings,inline,omitempty"`
	// Bands name stretches of the numbers, from the lowest up.
	Bands []Band `toml:"bands,inline,omitempty"`
}

// Quantity is one of several things that a task measures.
type Quantity struct {
	Name string `toml:"name"`
	Measure
	// Its own objects, if they are not the task's.
	Listing
}

// Measured lists the task's quantities with every default filled in. A task
// with only a Measure has one, with no name.
func (t *Task) Measured() []Quantity {
	quantities := slices.Clone(t.Quantities)
	if len(quantities) == 0 {
		quantities = []Quantity{{Measure: t.Measure}}
	}
	for i := range quantities {
		q := &quantities[i]
		if q.Kind == "" && len(q.Labels) > 0 {
			q.Kind = Label
		}
		q.Kind = cmp.Or(q.Kind, Number)
		if q.Method == "" && slices.Contains(methods(q.Kind), t.Method) {
			q.Method = t.Method
		}
		usual := map[string]string{Number: truth.Robust, Label: truth.Confusion}[q.Kind]
		q.Method = cmp.Or(q.Method, usual)
		if q.Method == usual && t.Private() { // naming the usual method asks for the best there is
			q.Method = truth.Clipped
		}
		if q.Scale == "" && strings.HasPrefix(strings.ToLower(q.Unit), "db") {
			q.Scale = Decibel
		}
		if q.Objects == nil {
			q.Objects = t.Objects
		}
	}
	return quantities
}

func methods(kind string) []string { return truth.Methods(kind == Label) }

// UseMethod has every quantity that can use a method use it.
func (t *Task) UseMethod(name string) {
	for i, q := range t.Measured()[:len(t.Quantities)] {
		if slices.Contains(methods(q.Kind), name) {
			t.Quantities[i].Method = ""
		}
	}
	t.Method = name
}

// Admits reports whether a value is in the range, or is a label's index.
func (m *Measure) Admits(value float64) bool {
	if m.Kind == Label {
		return value >= 0 && value < float64(len(m.Labels)) && value == float64(int(value))
	}
	return value >= m.Range[0] && value <= m.Range[1]
}

// DescribeRange is as in "0 to 500 µg/m³".
func (m *Measure) DescribeRange() string {
	return strings.TrimSpace(fmt.Sprintf("%.12g to %.12g %s", m.Range[0], m.Range[1], m.Unit))
}
