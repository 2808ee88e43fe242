package page

import (
	"encoding/json"
	"math"
	"net/http"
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
	p, err := s.shelf.pick(q)
	if err != nil {
		return nil, err
	}
	if p.Result.Task.Map == nil {
		return nil, refuse(http.StatusNotFound, "the task has no map")
	}
	block, bucket := q.slice(p.layout, 0)
	if q.err != nil {
		return nil, q.err
	}
	b := &p.layout.Blocks[block]
	values, uncertainties := []byte{'['}, []byte{'['}
	for _, t := range p.truthsOf(b, bucket) {
		value, sigma, decimals := t.Value, uncertainty(b, t), -1
		if t.Status == task.StatusWithheld {
			value = math.NaN()
		}
		if b.Kind == task.Label {
			values, decimals = appendEntry(values, value, 0), 3
		} else {
			if sigma > 0 { // digits past its second say nothing
				decimals = twoDigits(sigma)
			}
			values = appendEntry(values, value, decimals)
		}
		uncertainties = appendEntry(uncertainties, sigma, decimals)
	}
	values[len(values)-1], uncertainties[len(uncertainties)-1] = ']', ']'
	return &cellsReply{
		Window: p.local(p.Start), Time: p.layout.BucketStart(bucket), First: b.Object(bucket, 0),
		Scale: s.scales.of(b, p, s.shelf.reader), Fixed: s.scales.fixed[history.QuantityOf(b.Quantity)] != nil,
		Values: values, Uncertainties: uncertainties,
		Spreads: arrayOf(p.truthsOf(b, bucket), func(t task.Truth) (float64, int) { return spread(t), twoDigits(t.Spread) }),
		Bands:   arrayOf(p.truthsOf(b, bucket), func(t task.Truth) (float64, int) { return band(b, t), 0 }),
	}, nil
}

// twoDigits is how many decimals show that many of a positive number.
func twoDigits(number float64) int { return max(0, 1-int(math.Floor(math.Log10(number)))) }

// arrayOf has an entry for each truth. It is nil if they would all be null.
func arrayOf(truths []task.Truth, entry func(task.Truth) (number float64, decimals int)) json.RawMessage {
	array, filled := []byte{'['}, false
	for _, t := range truths {
		number, decimals := entry(t)
		array, filled = appendEntry(array, number, decimals), filled || !math.IsNaN(number)
	}
	if !filled {
		return nil
	}
	array[len(array)-1] = ']'
	return array
}

func appendEntry(array []byte, number float64, decimals int) []byte {
	if math.IsNaN(number) {
		return append(array, "null,"...)
	}
	return append(strconv.AppendFloat(array, number, 'f', decimals, 64), ',')
}
