package page

import (
	"cmp"
	"time"

	"github.com/soothsum/soothsum/task"
)

type overviewReply struct {
	Task         string          `json:"task"`
	Recurs       bool            `json:"recurs"`
	Timezone     string          `json:"timezone,omitzero"`
	Window       time.Time       `json:"window,omitzero"`
	End          time.Time       `json:"end,omitzero"`
	Previous     time.Time       `json:"previous,omitzero"`
	Next         time.Time       `json:"next,omitzero"`
	Withheld     string          `json:"withheld,omitzero"`
	Converged    bool            `json:"converged"`
	Rounds       int             `json:"rounds"`
	Users        int             `json:"users"`
	Stayed       int             `json:"stayed"`
	MinObservers int             `json:"min_observers"`
	Epsilon      float64         `json:"epsilon,omitzero"`
	Delta        float64         `json:"delta,omitzero"`
	Objects      int             `json:"objects"`
	Published    int             `json:"published"`
	Buckets      int             `json:"buckets"`
	Quantities   []quantityReply `json:"quantities"`
	Map          *gridReply      `json:"map,omitzero"`
	Streets      *basemap        `json:"streets,omitzero"`
}

type quantityReply struct {
	Name   string      `json:"name"`
	Kind   string      `json:"kind"`
	Method string      `json:"method"`
	Unit   string      `json:"unit,omitzero"`
	Range  []float64   `json:"range,omitzero"`
	Labels []string    `json:"labels,omitzero"`
	Bands  []bandReply `json:"bands,omitzero"`
	First  int         `json:"first"`
	Sites  int         `json:"sites"`
	// Places is equal in two windows if a site's number means the same place in both.
	Places string `json:"places"`
}

type bandReply struct {
	Name string   `json:"name"`
	UpTo *float64 `json:"up_to,omitzero"`
}

type stationReply struct {
	Lat float64 `json:"lat"`
	Lon float64 `json:"lon"`
}

type gridReply struct {
	South      float64 `json:"south"`
	West       float64 `json:"west"`
	North      float64 `json:"north"`
	East       float64 `json:"east"`
	Cell       float64 `json:"cell"`
	Columns    int     `json:"columns"`
	Rows       int     `json:"rows"`
	CellWidth  float64 `json:"cell_width"`
	CellHeight float64 `json:"cell_height"`
	// Levels has where the sites of each size of cell end.
	Levels []int `json:"levels"`
	// Stations are a summary's. Their sites follow the last level.
	Stations []stationReply `json:"stations,omitzero"`
}

func (s *server) overview(q *query) (*overviewReply, error) {
	p, err := s.shelf.pick(q)
	if err != nil {
		return nil, err
	}
	result, t, l := p.Result, p.Result.Task, p.layout
	reply := &overviewReply{
		Task: t.Name, Recurs: t.Recurs(), Window: p.local(p.Start), End: p.local(p.End), Withheld: forVisitors(p.Withheld),
		Converged: result.Converged, Rounds: result.Rounds, Users: result.Users, Stayed: result.Stayed,
		Objects: len(result.Truths), Buckets: l.Buckets, MinObservers: t.MinObservers, Epsilon: t.Epsilon, Delta: t.Delta,
	}
	if t.Time != nil {
		reply.Timezone = cmp.Or(t.Time.Timezone, "UTC")
	}
	if p.index > 0 {
		reply.Previous = p.local(p.starts[p.index-1])
	}
	if p.index+1 < len(p.starts) {
		reply.Next = p.local(p.starts[p.index+1])
	}
	for _, found := range result.Truths {
		if found.Status != task.StatusWithheld {
			reply.Published++
		}
	}
	for i, b := range l.Blocks {
		var bands []bandReply
		for _, band := range b.Bands {
			bands = append(bands, bandReply(band))
		}
		reply.Quantities = append(reply.Quantities, quantityReply{
			b.Name, b.Kind, b.Method, b.Unit, b.Range, b.Labels, bands, b.First, b.Sites, p.places[i](),
		})
	}
	if m := t.Map; m != nil {
		var stations []stationReply
		for _, station := range l.Stations {
			stations = append(stations, stationReply(station))
		}
		reply.Map = &gridReply{m.South, m.West, m.North, m.East, m.Cell, l.Columns, l.Rows, l.CellWidth, l.CellHeight, l.Levels, stations}
		reply.Streets = s.streets
	}
	return reply, nil
}
