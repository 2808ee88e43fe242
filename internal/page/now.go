package page

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

// nowWindows is how far back a level is looked for. Two days of hours bridge a night with too few users.
const nowWindows = 48

type nowReply struct {
	// HasMap says that a level is that of an area.
	HasMap bool         `json:"has_map"`
	Levels []levelReply `json:"levels"`
}

// A levelReply is a quantity's newest value for the whole area.
type levelReply struct {
	Quantity quantityReply `json:"quantity"`
	Start    time.Time     `json:"start,omitzero"`
	End      time.Time     `json:"end,omitzero"`
	// Cells is how many were averaged. If it is 0, there is no recent level.
	Cells int             `json:"cells"`
	Truth json.RawMessage `json:"truth,omitzero"`
}

// now has a level for each quantity that is on a map or has just one place. Listed objects have no common level.
func (s *server) now(q *query) (*nowReply, error) {
	p, err := s.shelf.pick(q)
	if err != nil {
		return nil, err
	}
	reply := &nowReply{HasMap: p.Result.Task.Map != nil, Levels: []levelReply{}}
	for _, b := range p.layout.Blocks {
		if !hasLevel(p.Result.Task, &b) {
			continue
		}
		level := levelReply{Quantity: quantityOf(&b)}
		lacks := func(window *history.Window) bool { return !level.findIn(window.Result, b.Quantity) }
		if lacks(p.Window) {
			if err := s.lookBack(q, p, nowWindows, &lookback{}, lacks); err != nil {
				return nil, err
			}
		}
		reply.Levels = append(reply.Levels, level)
	}
	return reply, nil
}

func hasLevel(t *task.Task, b *task.Block) bool { return t.Map != nil || b.Sites == 1 }

// findIn takes the last bucket that has a level.
func (l *levelReply) findIn(r *task.Result, quantity task.Quantity) (found bool) {
	layout := r.Task.Layout()
	block := history.BlockOf(layout, quantity)
	if block < 0 || !hasLevel(r.Task, &layout.Blocks[block]) {
		return false
	}
	b := &layout.Blocks[block]
	for bucket := layout.Buckets - 1; bucket >= 0; bucket-- {
		level, cells := history.Level(r, block, bucket)
		if cells == 0 {
			continue
		}
		shown := *r
		shown.Truths = slices.Clone(r.Truths)
		shown.Truths[b.First] = level
		l.Truth = results.AppendJSON(nil, shown.Line(b.First), []string{"value", "uncertainty", "spread", "band", "status"})
		l.Quantity, l.Cells, l.Start = quantityOf(b), cells, layout.BucketStart(bucket)
		_, l.End = r.Task.Period()
		if bucket+1 < layout.Buckets {
			l.End = layout.BucketStart(bucket + 1)
		}
		return true
	}
	return false
}
