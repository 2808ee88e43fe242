package page

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
)

const (
	// viewsKept is enough for the latest window and two that visitors browse.
	viewsKept = 3
	// A history this long is listed at most once in listingLife.
	longHistory = 1000
	listingLife = time.Second
)

// A shelf stands before a history, and keeps the windows last used.
type shelf struct {
	reader history.Reader

	listing sync.Mutex
	listed  []time.Time
	stale   time.Time

	loading sync.Mutex
	views   []*view // the last used first
}

func (s *shelf) starts() ([]time.Time, error) {
	s.listing.Lock()
	defer s.listing.Unlock()
	if len(s.listed) < longHistory || time.Now().After(s.stale) {
		listed, err := s.reader.Starts()
		if err != nil {
			return nil, fmt.Errorf("the results cannot be listed: %w", err)
		}
		s.listed, s.stale = listed, time.Now().Add(listingLife)
	}
	return s.listed, nil
}

func (s *shelf) view(start time.Time) (*view, error) {
	s.loading.Lock()
	defer s.loading.Unlock()
	var v *view
	if i := slices.IndexFunc(s.views, func(v *view) bool { return v.key.Equal(start) }); i >= 0 {
		v = s.views[i]
		s.views = slices.Delete(s.views, i, i+1)
	} else if window, err := s.reader.Load(start); err != nil {
		return nil, fmt.Errorf("the result cannot be read: %w", err)
	} else {
		v = newView(start, window)
	}
	s.views = append([]*view{v}, s.views[:min(len(s.views), viewsKept-1)]...)
	return v, nil
}

// A pick is the window that a request is about, among all the others.
type pick struct {
	*view
	starts []time.Time
	index  int
}

// pick finds the last window that starts by the time asked for, or the latest.
func (s *shelf) pick(q *query) (p pick, err error) {
	if p.starts, err = s.starts(); err != nil {
		return p, err
	}
	if len(p.starts) == 0 {
		return p, refuse(http.StatusNotFound, "there is no result yet")
	}
	p.index = len(p.starts) - 1
	if text := q.Get("window"); text != "" {
		at, err := s.readTime(text, p.starts)
		if err != nil {
			return p, err
		}
		var exact bool
		if p.index, exact = slices.BinarySearchFunc(p.starts, at, time.Time.Compare); !exact {
			p.index--
		}
		if p.index < 0 {
			return p, refuse(http.StatusNotFound, "no window is that early: the first starts at %s", p.starts[0].Format(time.RFC3339))
		}
	}
	p.view, err = s.viewOrStandIn(p.starts, p.index)
	return p, err
}

// pickMap is pick, for a request that only a map can answer.
func (s *shelf) pickMap(q *query) (pick, error) {
	p, err := s.pick(q)
	if err == nil && p.Result.Task.Map == nil {
		err = refuse(http.StatusNotFound, "the task has no map")
	}
	return p, err
}

// unreadable is why a stand-in has no values.
const unreadable = "its file in the cloud's history cannot be read"

// viewOrStandIn shows a window that cannot be read as withheld, so that visitors can step past it.
func (s *shelf) viewOrStandIn(starts []time.Time, index int) (*view, error) {
	start := starts[index]
	v, failure := s.view(start)
	if failure == nil {
		return v, nil
	}
	like, err := history.Latest(s.reader, starts)
	if err != nil || like.Result.Task.Time == nil {
		return nil, failure
	}
	t, end := *like.Result.Task, start.Add(like.End.Sub(like.Start))
	t.Time = new(*t.Time)
	t.Time.Start, t.Time.End = task.MomentOf(start), task.MomentOf(end)
	return newView(start, &history.Window{Start: start, End: end, Withheld: unreadable, Result: task.Withheld(&t)}), nil
}

// readTime takes a time with no offset to be in the latest window's zone.
func (s *shelf) readTime(text string, starts []time.Time) (time.Time, error) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, nil
	}
	v, err := s.viewOrStandIn(starts, len(starts)-1)
	if err != nil {
		return time.Time{}, err
	}
	at, err := task.Moment(text).In(v.zone)
	if err != nil {
		return at, refuse(http.StatusBadRequest, "window must be a time such as 2026-03-14T08:00:00Z, with any + written as %%2B, not %.40q", text)
	}
	return at, nil
}
