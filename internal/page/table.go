package page

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

const (
	usualRows = 100
	mostRows  = 1000
)

type tableReply struct {
	Window  time.Time         `json:"window,omitzero"`
	Matches int               `json:"matches"`
	Offset  int               `json:"offset"`
	Truths  []json.RawMessage `json:"truths"`
}

func (s *server) table(q *query) (*tableReply, error) {
	p, err := s.shelf.pick(q)
	if err != nil {
		return nil, err
	}
	block, bucket := q.slice(p.layout, every)
	column, descending := q.choice("sort", every, sortColumns), q.choice("order", 0, []string{"asc", "desc"}) == 1
	offset, limit := q.number("offset", 0, 0, math.MaxInt32), q.number("limit", usualRows, 1, mostRows)
	omitEmpty := q.omitsEmpty()
	words := strings.Fields(fold(q.Get("search")))
	if len(words) > mostWords || len(q.Get("search")) > 2*task.MaxNameBytes {
		q.reject("search", fmt.Sprintf("is limited to %d words and %d bytes", mostWords, 2*task.MaxNameBytes))
	}
	if q.err != nil {
		return nil, q.err
	}
	reply, matches := &tableReply{Window: p.local(p.Start), Offset: offset}, p.filter(block, bucket, words)
	passes := [][]match{{sameName}, {sameAnswer}, {partly}}
	if column != every { // an order that is asked for is kept
		passes = [][]match{slices.Concat(passes...)}
	}
	var shown []int
	for _, wanted := range passes {
		for j := range p.inOrder(column, descending) {
			if !slices.Contains(wanted, matches[j]) || omitEmpty && p.Result.Truths[j].Status == task.StatusWithheld {
				continue
			}
			if reply.Matches >= offset && len(shown) < limit {
				shown = append(shown, j)
			}
			reply.Matches++
		}
	}
	reply.Truths = encodeLines(p.Result.LinesOf(shown), p.Result.Task.ResultColumns())
	return reply, nil
}

// encodeLines writes truths as a result's JSON file does, each with its id.
func encodeLines(lines iter.Seq2[int, task.Line], columns []string) []json.RawMessage {
	encoded := []json.RawMessage{}
	for j, line := range lines {
		encoded = append(encoded, fmt.Appendf(nil, `{"id":%d,%s`, j, results.AppendJSON(nil, line, columns)[1:]))
	}
	return encoded
}

func (v *view) inOrder(column int, descending bool) iter.Seq[int] {
	count, at := len(v.Result.Truths), func(place int) int { return place }
	var o order
	if column != every {
		o = v.orders[sortColumns[column]]()
		count, at = len(o.sorted), func(place int) int { return int(o.sorted[place]) }
	}
	return func(yield func(int) bool) {
		for place := range count {
			if descending {
				place = count - 1 - place
			}
			if !yield(at(place)) {
				return
			}
		}
		for _, j := range o.blank {
			if !yield(int(j)) {
				return
			}
		}
	}
}

// truthsOf has one for each site.
func (v *view) truthsOf(b *task.Block, bucket int) []task.Truth {
	return v.Result.Truths[b.Object(bucket, 0):b.Object(bucket+1, 0)]
}
