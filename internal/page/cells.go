package page

import (
	"encoding/json"
	"math"
	"strconv"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
)

// cellsReply has arrays with an entry for each cell, and no names.
type cellsReply struct {
	Window        time.Time       `json:"window,omitzero"`
	Time          time.Time       `json:"time,omitzero"`
	First         int             `json:"first"`
	Scale         []float64       `json:"scale,omitzero"`
	Fixed         bool            `json:"fixed,omitzero"` // the scale is the operator's
	Values        json.RawMessage `json:"values"`
	Uncertainties json.RawMessage `json:"uncertainties"`
	// Spreads and Bands are absent if no cell has one. A band is its index.
	Spreads json.RawMessage `json:"spreads,omitzero"`
	Bands   json.RawMessage `json:"bands,omitzero"`
}

func (s *server) cells(q *query) (*cellsReply, error) {
	p, err := s.shelf.pickMap(q)
	if err != nil {
		return nil, err
	}
	block, bucket := q.slice(p.layout, 0)
	if q.err != nil {
		return nil, q.err
	}
	b := &p.layout.Blocks[block]
	truths := p.truthsOf(b, bucket)
	reply := &cellsReply{
		Window: p.local(p.Start), Time: p.layout.BucketStart(bucket), First: b.Object(bucket, 0),
		Scale: s.scales.of(b, p, s.shelf.reader), Fixed: s.scales.fixed[history.QuantityOf(b.Quantity)] != nil,
	}
	reply.Values, _ = arrayOf(shownValue, b, truths)
	reply.Uncertainties, _ = arrayOf(shownUncertainty, b, truths)
	if spreads, filled := arrayOf(shownSpread, b, truths); filled {
		reply.Spreads = spreads
	}
	if bands, filled := arrayOf(shownBand, b, truths); filled {
		reply.Bands = bands
	}
	return reply, nil
}

// A figure is one of a truth's numbers, or NaN, with the decimals that are worth sending.
type figure func(*task.Block, task.Truth) (number float64, decimals int)

func shownValue(b *task.Block, t task.Truth) (float64, int) {
	if t.Status == task.StatusWithheld {
		return math.NaN(), 0
	}
	if b.Kind == task.Label {
		return t.Value, 0
	}
	_, decimals := shownUncertainty(b, t)
	return t.Value, decimals
}

func shownUncertainty(b *task.Block, t task.Truth) (float64, int) {
	sigma := uncertainty(b, t)
	switch {
	case b.Kind == task.Label:
		return sigma, 3
	case sigma > 0: // digits past its second say nothing
		return sigma, twoDigits(sigma)
	}
	return sigma, -1
}

func shownSpread(_ *task.Block, t task.Truth) (float64, int) { return spread(t), twoDigits(t.Spread) }

func shownBand(b *task.Block, t task.Truth) (float64, int) { return band(b, t), 0 }

// twoDigits is how many decimals show that many of a positive number.
func twoDigits(number float64) int { return max(0, 1-int(math.Floor(math.Log10(number)))) }

// arrayOf has an entry for each truth. filled says that they are not all null.
func arrayOf(entry figure, b *task.Block, truths []task.Truth) (array json.RawMessage, filled bool) {
	array = []byte{'['}
	for _, t := range truths {
		number, decimals := entry(b, t)
		array = appendEntry(array, number, decimals)
		filled = filled || !math.IsNaN(number)
	}
	array[len(array)-1] = ']'
	return array, filled
}

func appendEntry(array []byte, number float64, decimals int) []byte {
	if math.IsNaN(number) {
		return append(array, "null,"...)
	}
	return append(strconv.AppendFloat(array, number, 'f', decimals, 64), ',')
}
