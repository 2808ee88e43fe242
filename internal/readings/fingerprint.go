package readings

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"math"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/task"
)

// Fingerprint is how a user knows a reading again. It depends on the row, and not
// on which parts of it a task asks for, nor on the task's zone. It is as private
// as the reading.
type Fingerprint struct {
	// Own are the hashes to remember the reading by.
	Own []uint64
	// Akin are those that it, or another value in its place, may be remembered by. If
	// only unchanged readings were known again, only those who changed theirs would
	// take part in a second run, and that would decide its result.
	Akin []uint64
	// Time is zero if the row has none.
	Time time.Time
	// Written is Time or, if that depends on a zone that the row does not name, the
	// date and time of day, labelled UTC.
	Written time.Time
}

type fingerprinter struct {
	blocks []task.Block
	// measures has, for each block, what it measures and then its labels, as they are hashed.
	measures [][]string
	// headings has, for each column and name of a quantity, its hash or else zero.
	headings map[[2]string]uint64
	last     Fingerprint
	text     []byte
}

func newFingerprinter(t *task.Task) *fingerprinter {
	f := &fingerprinter{blocks: t.Layout().Blocks, headings: map[[2]string]uint64{}}
	for _, b := range f.blocks {
		measure := []string{"\x00" + cmp.Or(names.Fold(b.Name)+plainUnit(b.Unit), t.Name)}
		for _, label := range b.Labels {
			measure = append(measure, loosen(label))
		}
		f.measures = append(f.measures, measure)
	}
	return f
}

func (f *fingerprinter) of(m match, r *row) *Fingerprint {
	p := &f.last
	p.Own, p.Akin, p.Time, p.Written = p.Own[:0], p.Akin[:0], r.stamp.Time, r.stamp.Time
	if r.stamp.Local {
		p.Written = r.stamp.Clock
	}
	heading, measure := f.heading(r), f.measures[m.block]
	add := func(value string, own bool) {
		hash := f.hash(value, r)
		p.Akin = append(p.Akin, hash, hash^heading) // format 1 knew no headings
		if own {
			p.Own = append(p.Own, hash^heading)
		}
	}
	if f.blocks[m.block].Kind == task.Number {
		add(string(binary.BigEndian.AppendUint64(nil, math.Float64bits(m.written))), true)
		add(measure[0], true)
	}
	for label, name := range measure[1:] {
		add(name, label == int(m.value))
	}
	return p
}

// heading tells a file's temperature from its humidity, when both are 20.
func (f *fingerprinter) heading(r *row) uint64 {
	key := [2]string{r.column, r.quantity}
	heading, known := f.headings[key]
	if known {
		return heading
	}
	name := bareName(r.column)
	if name == "" || name == "value" || name == "label" {
		name = bareName(r.quantity)
	}
	if name != "" {
		heading = f.hash(name, &row{})
	}
	f.headings[[2]string{r.column, strings.Clone(r.quantity)}] = heading
	return heading
}

// hash covers a value with its row's object, and its time or else its place.
func (f *fingerprinter) hash(value string, r *row) uint64 {
	f.text = append(append(append(append(f.text[:0], value...), 0), r.object...), 0)
	if !r.stamp.Clock.IsZero() {
		f.text = binary.AppendVarint(f.text, r.stamp.Clock.UnixNano())
	} else if onEarth(r.lat, r.lon) {
		f.text = binary.AppendVarint(binary.AppendVarint(f.text, int64(math.Round(r.lat*1e7))), int64(math.Round(r.lon*1e7)))
	}
	hash := fnv.New64a()
	hash.Write(f.text)
	return hash.Sum64()
}
