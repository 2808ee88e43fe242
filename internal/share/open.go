package share

import (
	"bytes"
	"crypto/sha256"

	"github.com/soothsum/soothsum/internal/field"
)

// opening shows numbers to all three. One holder of the component that a server lacks sends it, and the other sends its
// digest. A digest lets guesses be tested, so either part may show the numbers.
type opening struct {
	x      Numbers
	task   *Task
	values []field.Element
}

// Open is the only function that reveals anything. It waits until every step so far has been checked.
// In a dry run it gives nil.
func (x Numbers) Open() []field.Element {
	o := &opening{x: x, task: x.p.current}
	x.p.waiting.openings = append(x.p.waiting.openings, o)
	x.p.sleep()
	return o.values
}

// OpenInts is [Numbers.Open] for numbers that must be from least to most.
func (x Numbers) OpenInts(least, most int64) (values []int64) {
	for _, element := range x.Open() {
		value, fits := element.Centred().Int64()
		x.p.require(fits && value >= least && value <= most, "an opened number is out of its range")
		values = append(values, value)
	}
	return values
}

func (o *opening) send(bodies [sides]*cursor) {
	copy(bodies[before].next(o.x.n*field.Bytes), field.Canonical(o.x.parts[after]...))
	digest := sha256.Sum256(field.Canonical(o.x.parts[before]...))
	copy(bodies[after].next(len(digest)), digest[:])
}

func (o *opening) receive(bodies [sides]*cursor) {
	missing := bodies[after].next(o.x.n * field.Bytes)
	digest := sha256.Sum256(missing)
	o.x.p.require(bytes.Equal(bodies[before].next(len(digest)), digest[:]), "two servers differ on what is opened")
	o.values = make([]field.Element, o.x.n)
	field.Decode(o.values, missing)
	field.Add(o.values, o.values, o.x.parts[before])
	field.Add(o.values, o.values, o.x.parts[after])
}
