package page

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
)

// mostCells is how many published cells one answer has, which a phone reads in about a second.
const mostCells = 100_000

type mapsReply struct {
	lookback
	Maps []windowMaps `json:"maps"`
}

// windowMaps has a window's own grid and quantity, since an edit may have changed either.
type windowMaps struct {
	Map      *gridReply    `json:"map"`
	Quantity quantityReply `json:"quantity"`
	Buckets  []bucketMap   `json:"buckets"`
}

type bucketMap struct {
	Time time.Time `json:"time,omitzero"`
	// Cells has a row for each published cell: its site, value, uncertainty, spread, band, observers and status.
	Cells json.RawMessage `json:"cells"`
}

// maps is the history of every cell at once. A browser finds its own cell's in it, and so need not say which that is.
func (s *server) maps(q *query) (*mapsReply, error) {
	p, err := s.shelf.pickMap(q)
	if err != nil {
		return nil, err
	}
	block, bucket := q.slice(p.layout, 0)
	wanted := q.number("windows", usualWindows, 1, mostWindows)
	if q.err != nil {
		return nil, q.err
	}
	b := &p.layout.Blocks[block]
	perBucket := countPublished(p.Result, b, p.layout.Buckets)/p.layout.Buckets + 1
	points := min(p.layout.Buckets, mostPoints, max(mostCells/perBucket, 1))
	cells := points * perBucket
	reply := &mapsReply{Maps: []windowMaps{mapsOf(p.Result, block, p.firstAround(bucket, points), points)}}
	reply.Limited = points < p.layout.Buckets

	err = s.lookBack(q, p, wanted, &reply.lookback, func(window *history.Window) bool {
		layout := window.Result.Task.Layout()
		same := history.BlockOf(layout, b.Quantity)
		if same < 0 || window.Result.Task.Map == nil {
			reply.Absent++
			return true
		}
		points += layout.Buckets
		cells += countPublished(window.Result, &layout.Blocks[same], layout.Buckets)
		if points > mostPoints || cells > mostCells {
			return false
		}
		reply.Maps = append(reply.Maps, mapsOf(window.Result, same, 0, layout.Buckets))
		return true
	})
	slices.Reverse(reply.Maps)
	return reply, err
}

func countPublished(r *task.Result, b *task.Block, buckets int) (published int) {
	for _, t := range r.Truths[b.First:b.Object(buckets, 0)] {
		if t.Status != task.StatusWithheld {
			published++
		}
	}
	return published
}

func mapsOf(r *task.Result, block, firstBucket, buckets int) windowMaps {
	layout := r.Task.Layout()
	b := &layout.Blocks[block]
	found := windowMaps{Map: gridOf(r.Task.Map, layout), Quantity: quantityOf(b)}
	for bucket := firstBucket; bucket < firstBucket+buckets; bucket++ {
		found.Buckets = append(found.Buckets, bucketMap{layout.BucketStart(bucket), publishedCells(r, b, bucket)})
	}
	return found
}

func publishedCells(r *task.Result, b *task.Block, bucket int) json.RawMessage {
	rows, separator := []byte("["), "["
	for site, t := range r.Truths[b.Object(bucket, 0):b.Object(bucket+1, 0)] {
		if t.Status == task.StatusWithheld {
			continue
		}
		rows = append(rows, separator...)
		rows = appendEntry(rows, float64(site), 0)
		for _, figure := range []figure{shownValue, shownUncertainty, shownSpread, shownBand} {
			number, decimals := figure(b, t)
			rows = appendEntry(rows, number, decimals)
		}
		rows = appendEntry(rows, float64(t.Observers), 0)
		rows = append(strconv.AppendQuote(rows, r.StatusName(t.Status)), ']')
		separator = ",["
	}
	return append(rows, ']')
}
