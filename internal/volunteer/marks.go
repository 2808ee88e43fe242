package volunteer

import (
	"encoding/binary"
	"hash/fnv"
	"math"
	"slices"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
)

// A mark is the hash by which the page knows a reading again, whichever file or line it is now in. Unlike a
// [readings.Fingerprint], it changes with the value. It is as private as the reading.
type mark uint64

// marks are in ascending order, with none twice.
type marks []mark

func markOf(t *task.Task, r task.Row) mark {
	text := []byte(r.Object + "\x00" + r.Quantity + "\x00")
	text = binary.BigEndian.AppendUint64(text, math.Float64bits(r.Value)) // a label's is its index
	if t.Time != nil {
		text = binary.AppendVarint(text, r.Time.UnixMicro())
	}
	if t.Map != nil {
		text = binary.BigEndian.AppendUint64(text, math.Float64bits(r.Lat))
		text = binary.BigEndian.AppendUint64(text, math.Float64bits(r.Lon))
	}
	hash := fnv.New64a()
	hash.Write(text)
	return mark(hash.Sum64())
}

func marksOf(t *task.Task, entries []readings.Entry) (all marks) {
	for _, entry := range entries {
		all = append(all, markOf(t, entry.Row))
	}
	return all.with(nil)
}

func (m marks) has(one mark) bool {
	_, found := slices.BinarySearch(m, one)
	return found
}

func (m marks) with(others marks) marks {
	all := slices.Concat(m, others)
	slices.Sort(all)
	return slices.Compact(all)
}

func (m marks) without(others marks) marks { return slices.DeleteFunc(slices.Clone(m), others.has) }

func (m marks) blob() state.Record {
	var encoded []byte
	for _, one := range m {
		encoded = binary.BigEndian.AppendUint64(encoded, uint64(one))
	}
	return blob(encoded)
}

func (w *visit) loadMarks(key string) (m marks, err error) {
	encoded, err := w.store.Get(key)
	for ; len(encoded) >= 8; encoded = encoded[8:] {
		m = append(m, mark(binary.BigEndian.Uint64(encoded)))
	}
	return m, err
}
