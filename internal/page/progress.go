package page

import (
	"math"
	"strings"
	"time"
)

type progressReply struct {
	Task     string       `json:"task"`
	Protocol string       `json:"protocol,omitzero"`
	Run      string       `json:"run,omitzero"`
	Start    time.Time    `json:"start,omitzero"`
	End      time.Time    `json:"end,omitzero"`
	Stage    string       `json:"stage"`
	Failure  string       `json:"failure,omitzero"`
	Deadline time.Time    `json:"deadline,omitzero"`
	Now      time.Time    `json:"now"` // a visitor's clock may be wrong
	Users    int          `json:"users"`
	Answered int          `json:"answered"`
	Expected int          `json:"expected"`
	Least    int          `json:"least"`
	Epsilon  float64      `json:"epsilon,omitzero"`
	Awaited  []string     `json:"awaited,omitzero"`
	Rounds   []roundReply `json:"rounds"`
	Started  time.Time    `json:"started"`
	stock
	Summaries *stock `json:"summaries,omitzero"`
	// HasSummaries says that the task has them, and IsSummary that the windows here are those.
	HasSummaries bool `json:"has_summaries,omitzero"`
	IsSummary    bool `json:"is_summary,omitzero"`
}

// A stock is how many windows a history has.
type stock struct {
	Windows int       `json:"windows"`
	Latest  time.Time `json:"latest,omitzero"`
	// Unreadable is why the windows cannot be counted. The run is still shown.
	Unreadable string `json:"unreadable,omitzero"`
}

func (s *shelf) stock() stock {
	starts, err := s.starts()
	switch {
	case err != nil:
		return stock{Unreadable: err.Error()}
	case len(starts) == 0:
		return stock{}
	}
	return stock{Windows: len(starts), Latest: starts[len(starts)-1]}
}

type roundReply struct {
	Round    int     `json:"round"`
	Phase    string  `json:"phase"`
	Asked    int     `json:"asked"`
	Answered int     `json:"answered"`
	Moved    float64 `json:"moved"`
}

func (s *server) progress(*query) (*progressReply, error) {
	status := s.status()
	reply := &progressReply{
		Task: status.Task, Protocol: status.Protocol, Run: status.Run, Start: status.Start, End: status.End,
		Stage: status.Stage, Failure: forVisitors(status.Failure), Deadline: status.Deadline, Now: time.Now().UTC(),
		Users: status.Users, Answered: status.Answered, Expected: status.Expected, Rounds: []roundReply{},
		Least: status.Least, Epsilon: status.Epsilon, Awaited: status.Awaited,
		HasSummaries: s.summaries != nil, IsSummary: s.shelf == s.summaries, Started: s.started, stock: s.shelf.stock(),
	}
	for _, r := range status.Rounds {
		if math.IsNaN(r.Moved) || math.IsInf(r.Moved, 0) { // JSON has neither
			r.Moved = 0
		}
		reply.Rounds = append(reply.Rounds, roundReply{r.Round, r.Phase, r.Asked, r.Answered, r.Moved})
	}
	if s.summaries != nil {
		reply.Summaries = new(s.summaries.stock())
	}
	return reply, nil
}

// forVisitors cuts off the list of seats that ends a reason, as it does in stored windows. That is for the operator, who knows whose they are.
func forVisitors(reason string) string {
	reason, _, _ = strings.Cut(reason, "; present: ")
	return reason
}

type windowsReply struct {
	Windows int         `json:"windows"`
	Offset  int         `json:"offset"`
	Starts  []time.Time `json:"starts"`
}

func (s *server) windows(q *query) (*windowsReply, error) {
	offset, limit := q.number("offset", 0, 0, math.MaxInt32), q.number("limit", usualRows, 1, mostRows)
	if q.err != nil {
		return nil, q.err
	}
	starts, err := s.shelf.starts()
	rest := starts[min(offset, len(starts)):]
	return &windowsReply{len(starts), offset, append([]time.Time{}, rest[:min(limit, len(rest))]...)}, err
}
