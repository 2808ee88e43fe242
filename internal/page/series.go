package page

import (
	"encoding/json"
	"slices"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
)

type seriesReply struct {
	Site     string `json:"site"`
	Quantity string `json:"quantity"`
	lookback
	Truths []json.RawMessage `json:"truths"`
}

// series follows an object's site and quantity through its window's buckets,
// and back through the windows before.
func (s *server) series(q *query) (*seriesReply, error) {
	p, err := s.shelf.pick(q)
	if err != nil {
		return nil, err
	}
	if q.Get("id") == "" {
		q.reject("id", "is needed: take one from /api/truths")
	}
	object, wanted := q.number("id", 0, 0, len(p.Result.Truths)-1), q.number("windows", usualWindows, 1, mostWindows)
	if q.err != nil {
		return nil, q.err
	}
	block, bucket, site := p.layout.Locate(object)
	b, points := &p.layout.Blocks[block], min(p.layout.Buckets, mostPoints)
	reply := &seriesReply{Site: p.layout.SiteName(block, site), Quantity: b.Name}
	reply.Limited = points < p.layout.Buckets
	reply.Truths = encodePlace(p.Result, objectsAt(b, site, p.firstAround(bucket, points), points))

	edition := history.EditionOf(p.Result.Task)
	return reply, s.lookBack(q, p, wanted, &reply.lookback, func(window *history.Window) bool {
		objects := sameObjects(history.EditionOf(window.Result.Task), edition, block, site)
		if len(reply.Truths)+len(objects) > mostPoints {
			return false
		}
		if objects == nil {
			reply.Absent++
		}
		reply.Truths = append(encodePlace(window.Result, objects), reply.Truths...)
		return true
	})
}

func encodePlace(result *task.Result, objects []int) []json.RawMessage {
	columns := result.Task.ResultColumns()
	if slices.Contains(columns, "size") {
		columns = append(columns, "averaged")
	}
	return encodeLines(history.LinesAt(result, objects), columns)
}

// sameObjects finds, in each bucket of one window, what another window has at a block and a site.
func sameObjects(in, other *history.Edition, otherBlock, otherSite int) []int {
	block, site, ok := in.Match(other, otherBlock, otherSite)
	if !ok {
		return nil
	}
	return objectsAt(&in.Blocks[block], site, 0, in.Buckets)
}

func objectsAt(b *task.Block, site, firstBucket, buckets int) []int {
	objects := make([]int, buckets)
	for i := range objects {
		objects[i] = b.Object(firstBucket+i, site)
	}
	return objects
}
