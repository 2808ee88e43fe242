package page

import (
	"cmp"
	"time"

	"github.com/soothsum/soothsum/task"
)

type overviewReply struct {
	Task         string    `json:"task"`
	Recurs       bool      `json:"recurs"`
	Timezone     string    `json:"timezone,omitzero"`
	Window       time.Time `json:"window,omitzero"`
	End          time.Time `json:"end,omitzero"`
	Previous     time.Time `json:"previous,omitzero"`
	Next         time.Time `json:"next,omitzero"`
	Withheld     string    `json:"withheld,omitzero"`
	Converged    bool      `json:"converged"`
	Rounds       int       `json:"rounds"`
	Users        int       `json:"users"`
	Stayed       int       `json:"stayed"`
	MinObservers int       `json:"min_observers"`
	Epsilon      float64   `json:"epsilon,omitzero"`
	Delta        float64   `json:"delta,omitzero"`
	Objects      int       `json:"objects"`
	Published    int       `json:"published"`
	// Places counts the objects but for a pooled map's larger cells, and Covered those of them that have a value to show.
	Places     int             `json:"places"`
	Covered    int             `json:"covered"`
	Protocol   string          `json:"protocol"`
	Buckets    int             `json:"buckets"`
	Quantities []quantityReply `json:"quantities"`
	Map        *gridReply      `json:"map,omitzero"`
	Streets    *basemap        `json:"streets,omitzero"`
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
	Places string `json:"places,omitzero"`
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
	reply.Protocol = cmp.Or(t.Protocol, task.Rounds)
	reply.Places, reply.Covered = p.coverage()
	for i, b := range l.Blocks {
		reply.Published += countPublished(result, &b, l.Buckets)
		quantity := quantityOf(&b)
		quantity.Places = p.places[i]()
		reply.Quantities = append(reply.Quantities, quantity)
	}
	if t.Map != nil {
		reply.Map, reply.Streets = gridOf(t.Map, l), s.streets
	}
	return reply, nil
}

func (v *view) countCovered() (places, covered int) {
	l := v.layout
	for object := range v.Result.Truths {
		_, _, site := l.Locate(object)
		if isLarger := len(l.Levels) > 1 && site >= l.Levels[0] && site < l.StationSite(0); isLarger {
			continue
		}
		places++
		if _, published := l.Covering(v.Result.Truths, object); published {
			covered++
		}
	}
	return places, covered
}

func quantityOf(b *task.Block) quantityReply {
	reply := quantityReply{
		Name: b.Name, Kind: b.Kind, Method: b.Method, Unit: b.Unit, Range: b.Range, Labels: b.Labels, First: b.First, Sites: b.Sites,
	}
	for _, band := range b.Bands {
		reply.Bands = append(reply.Bands, bandReply(band))
	}
	return reply
}

func gridOf(m *task.Map, l *task.Layout) *gridReply {
	reply := &gridReply{m.South, m.West, m.North, m.East, m.Cell, l.Columns, l.Rows, l.CellWidth, l.CellHeight, l.Levels, nil}
	for _, station := range l.Stations {
		reply.Stations = append(reply.Stations, stationReply(station))
	}
	return reply
}
