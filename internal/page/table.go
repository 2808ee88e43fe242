package page

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

const (
	usualRows = 100
	mostRows  = 1000
	mostWords = 8 // the bits of a wordSet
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
	words := strings.Fields(fold(q.Get("search")))
	if len(words) > mostWords || len(q.Get("search")) > 2*task.MaxNameBytes {
		q.reject("search", fmt.Sprintf("is limited to %d words and %d bytes", mostWords, 2*task.MaxNameBytes))
	}
	if q.err != nil {
		return nil, q.err
	}
	reply, matches := &tableReply{Window: p.local(p.Start), Offset: offset}, p.filter(block, bucket, words)
	var shown []int
	for j := range p.inOrder(column, descending) {
		if !matches[j] {
			continue
		}
		if reply.Matches >= offset && len(shown) < limit {
			shown = append(shown, j)
		}
		reply.Matches++
	}
	reply.Truths = encodeLines(p.Result, shown)
	return reply, nil
}

// encodeLines writes truths as a result's JSON file does, each with its id.
func encodeLines(result *task.Result, objects []int) []json.RawMessage {
	encoded, columns := make([]json.RawMessage, 0, len(objects)), result.Task.ResultColumns()
	for j, line := range result.LinesOf(objects) {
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

// A wordSet has a bit for each word of a search.
type wordSet uint8

func wordsIn(text string, words []string) (found wordSet) {
	for i, word := range words {
		if strings.Contains(text, word) {
			found |= 1 << i
		}
	}
	return found
}

// wordsInEach does not ask for the texts unless there is something to look for.
func wordsInEach(count int, texts func() []string, words []string) []wordSet {
	found := make([]wordSet, count)
	if len(words) > 0 {
		for i, text := range texts() {
			found[i] = wordsIn(text, words)
		}
	}
	return found
}

// filter marks the objects that have every word somewhere in their name, time,
// quantity, label, band or status. Each of those is searched once, however many
// objects share it.
func (v *view) filter(onlyBlock, onlyBucket int, words []string) []bool {
	matches, all := make([]bool, len(v.Result.Truths)), wordSet(1<<len(words)-1)
	inTime := wordsInEach(v.layout.Buckets, v.times, words)
	var inStatus [task.StatusDisputed + 1]wordSet
	for status := range inStatus {
		inStatus[status] = wordsIn(v.Result.StatusName(task.Status(status)), words)
	}
	for i, b := range v.layout.Blocks {
		if onlyBlock != every && i != onlyBlock {
			continue
		}
		inQuantity, inSite := wordsIn(fold(b.Name), words), wordsInEach(b.Sites, v.sites[i], words)
		inLabel := wordsInEach(len(b.Labels), folded(len(b.Labels), func(l int) string { return b.Labels[l] }), words)
		inBand := wordsInEach(len(b.Bands), folded(len(b.Bands), func(n int) string { return b.Bands[n].Name }), words)
		for bucket := range v.layout.Buckets {
			if onlyBucket != every && bucket != onlyBucket {
				continue
			}
			for site, t := range v.truthsOf(&b, bucket) {
				found := inQuantity | inTime[bucket] | inSite[site] | inStatus[t.Status]
				if b.Kind == task.Label && t.Status != task.StatusWithheld {
					found |= inLabel[int(t.Value)]
				}
				if b.Bands != nil && t.Status != task.StatusWithheld {
					found |= inBand[int(band(&b, t))]
				}
				matches[b.Object(bucket, site)] = found == all
			}
		}
	}
	return matches
}

// truthsOf has one for each site.
func (v *view) truthsOf(b *task.Block, bucket int) []task.Truth {
	return v.Result.Truths[b.Object(bucket, 0):b.Object(bucket+1, 0)]
}
