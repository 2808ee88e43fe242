package readings

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/soothsum/soothsum/task"
)

// Fingerprint is how a user knows a reading again. It does not depend on the value,
// on which parts of the row a task asks for, or on the task's name, labels or zone.
// It is as private as the reading.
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
	// labels has each block's, as format 1 hashed them.
	labels [][]string
	tags   map[subject]tags
	last   Fingerprint
	text   []byte
}

// subject is all that a task and a row say of what a value measures.
type subject struct {
	block                  int
	column, quantity, unit string
}

// tags turn the hash of a row into a fingerprint's Own and Akin.
type tags struct{ own, akin []uint64 }

func newFingerprinter(t *task.Task) *fingerprinter {
	f := &fingerprinter{blocks: t.Layout().Blocks, tags: map[subject]tags{}}
	f.labels = make([][]string, len(f.blocks))
	for q, b := range f.blocks {
		for _, label := range b.Labels {
			f.labels[q] = append(f.labels[q], loosen(label))
		}
	}
	return f
}

func (f *fingerprinter) of(m match, r *row) *Fingerprint {
	p := &f.last
	p.Own, p.Akin, p.Time, p.Written = p.Own[:0], p.Akin[:0], r.stamp.Time, r.stamp.Time
	if r.stamp.Local {
		p.Written = r.stamp.Clock
	}
	tags, hash := f.tagsOf(subject{m.block, r.column, r.quantity, r.unit}), f.hash("", r)
	for _, tag := range tags.own {
		p.Own = append(p.Own, hash^tag)
	}
	for _, tag := range tags.akin {
		p.Akin = append(p.Akin, hash^tag)
	}
	// Format 1 remembered a reading only by its value.
	if f.blocks[m.block].Kind == task.Number {
		p.Akin = append(p.Akin, f.hash(string(binary.BigEndian.AppendUint64(nil, math.Float64bits(m.written))), r))
	}
	for _, label := range f.labels[m.block] {
		p.Akin = append(p.Akin, f.hash(label, r))
	}
	return p
}

// tagsOf makes two values of one kind akin, unless both have names and share none,
// or both have units and those measure different things.
func (f *fingerprinter) tagsOf(s subject) tags {
	found, known := f.tags[s]
	if known {
		return found
	}
	b := &f.blocks[s.block]
	called := slices.DeleteFunc([]string{bareName(s.column), bareName(s.quantity), bareName(b.Name)}, func(name string) bool {
		return slices.Contains([]string{"", "value", task.Label, task.Number}, name)
	})
	var dimensions []string
	if u, known := parseUnit(cmp.Or(unitOf(&b.Quantity), s.unit)); known {
		dimensions = []string{u.dimension}
	}
	cross := func(list func([]string) []string) (hashes []uint64) {
		for _, name := range list(called) {
			for _, dimension := range list(dimensions) {
				hashes = append(hashes, f.hash(b.Kind+"\x00"+name+"\x00"+dimension, &row{}))
			}
		}
		slices.Sort(hashes)
		return slices.Compact(hashes)
	}
	const unsaid, whatever = "", "\x01"
	found.own = cross(func(said []string) []string {
		if len(said) == 0 {
			said = []string{unsaid}
		}
		return append(said, whatever)
	})
	found.akin = cross(func(said []string) []string {
		if len(said) == 0 {
			return []string{whatever}
		}
		return append(said, unsaid)
	})
	f.tags[subject{s.block, s.column, strings.Clone(s.quantity), strings.Clone(s.unit)}] = found
	return found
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
