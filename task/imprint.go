package task

import (
	"encoding/binary"
	"hash/fnv"
	"math"
	"time"
)

// Imprint is how a user knows a reading again. It depends on the row, and not on
// which parts of it a task asks for. It is as private as the reading.
type Imprint struct {
	Hash uint64
	Time time.Time // zero if the row has none
}

// imprint hashes a value with its object, and its time or else its place.
func imprint(o object, row *Row, value float64) Imprint {
	var space [64]byte
	text := binary.BigEndian.AppendUint64(space[:0], math.Float64bits(value))
	if o.Kind == Label {
		text = append(text[:0], loosen(o.Labels[int(value)])...)
	}
	text = append(append(append(text, 0), row.Object...), 0)
	if _, offset := row.Time.Zone(); !row.Time.IsZero() { // as it was written, whatever zone the task put it in
		text = binary.AppendVarint(text, row.Time.UnixNano()+int64(offset)*int64(time.Second))
	} else if onEarth(row.Lat, row.Lon) {
		text = binary.AppendVarint(binary.AppendVarint(text, ticks(row.Lat)), ticks(row.Lon))
	}
	hash := fnv.New64a()
	hash.Write(text)
	return Imprint{hash.Sum64(), row.Time}
}
