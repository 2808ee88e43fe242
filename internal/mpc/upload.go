package mpc

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

const (
	// numberBits resolves a reading well even if the range is a million times too wide.
	numberBits = 32
	// leastRowsBits keeps small uploads alike: each counts as at least 16 rows.
	leastRowsBits = 4
	// A head's other bits are ignored.
	headBits, mostHead = 5, 1<<headBits - 1
)

// section is one quantity's part of an upload: a head, and then rows, all of one size in bytes.
//
// The head is the logarithm of the number of readings, rounded up. A row is an object, from its lowest
// bit, and then a value. Any bits will do: an object that the task lacks is padding, and a label that it lacks is the first.
type section struct{ offset, rows, keyBits, valueBits int }

func (s section) rowBytes() int { return (s.keyBits + s.valueBits + 7) / 8 }
func (s section) bytes() int    { return s.bytesFor(s.rows) }

// bytesFor are those of the head and so many rows.
func (s section) bytesFor(rows int) int { return (1 + rows) * s.rowBytes() }

// kept is how many rows an upload with this head is taken to have.
func (s section) kept(head int) int { return min(1<<min(max(head, leastRowsBits), 30), s.rows) }

func headFor(readings int) int { return max(bits.Len(uint(max(readings, 1)-1)), leastRowsBits) }

// inUpload is a number as a whole fraction of its range.
func inUpload(setup *truth.Setup, value float64) float64 {
	return min(math.Round((setup.Scale(value)+0.5)*(1<<numberBits)), 1<<numberBits-1)
}

// CheckReadings refuses more than an upload holds.
func (p *Plan) CheckReadings(readings []task.Reading) error {
	for q, own := range p.Split(readings) {
		if most := p.sections[q].rows; len(own) > most {
			return fmt.Errorf("there are %d readings%s, and the task's max_readings is %d: leave some out, or ask its organiser to raise that",
				len(own), map[bool]string{true: " of " + p.Task.Measured()[q].Name}[len(p.sections) > 1], most)
		}
	}
	return nil
}

// Upload packs readings that [Plan.CheckReadings] has passed. It is not yet masked.
func (p *Plan) Upload(readings []task.Reading) []byte {
	upload := make([]byte, p.UploadBytes()+8) // each row is written as 8 bytes
	for q, own := range p.Split(readings) {
		s, setup := p.sections[q], &p.Quantities[q]
		binary.LittleEndian.PutUint64(upload[s.offset:], uint64(headFor(len(own))))
		for i := range s.rows {
			object, value := uint64(1)<<s.keyBits-1, 0.0
			if i < len(own) {
				if object, value = uint64(p.poolings[q].inUpload(own[i].Object)), own[i].Value; setup.Labels == 0 {
					value = inUpload(setup, value)
				}
			}
			binary.LittleEndian.PutUint64(upload[s.offset+(1+i)*s.rowBytes():], uint64(value)<<s.keyBits|object)
		}
	}
	return upload[:p.UploadBytes()]
}
