package task

import (
	"encoding/binary"
	"hash/fnv"
	"math"
	"time"
)

// Imprint is how a user knows a reading again, in a task that may cut places and
// times in another way. It is as private as the reading.
type Imprint struct {
	Hash uint64
	Time time.Time // zero if the task has no time
}

// imprint hashes a value with its time or, failing that, its place or its object.
func (c *catalogue) imprint(o object, row *Row, value float64) Imprint {
	var space [64]byte
	var imprint Imprint
	text := binary.BigEndian.AppendUint64(space[:0], math.Float64bits(value))
	if o.Kind == Label {
		text = append(text[:0], loosen(o.Labels[int(value)])...)
	}
	switch {
	case c.span != nil:
		imprint.Time, text = row.Time, binary.AppendVarint(text, row.Time.UnixNano())
	case c.grid != nil:
		text = binary.AppendVarint(binary.AppendVarint(text, ticks(row.Lat)), ticks(row.Lon))
	default:
		text = append(append(text, 0), o.Objects[o.site]...)
	}
	hash := fnv.New64a()
	hash.Write(text)
	imprint.Hash = hash.Sum64()
	return imprint
}
