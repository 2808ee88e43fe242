package page

import (
	"time"

	"github.com/soothsum/soothsum/internal/history"
)

// One history stops at whichever of these it meets first.
const (
	usualWindows = 24
	mostWindows  = 200
	mostPoints   = 2000
	mostLoaded   = 5_000_000 // objects, which is about half a second of reading
)

// A lookback says how far back a history reaches.
type lookback struct {
	Windows int `json:"windows"`
	// Limited says that the limits, and not the request, cut it short.
	Limited bool `json:"limited"`
	// Unreadable counts the windows that were passed over.
	Unreadable int `json:"unreadable,omitzero"`
	// Absent counts the windows whose task did not have this quantity, in this unit, at this site.
	Absent int `json:"absent,omitzero"`
	// Earlier is the window to ask for to go on.
	Earlier time.Time `json:"earlier,omitzero"`
}

// lookBack offers the windows before the picked one, newest first, until the history has as many as are wanted, or
// has no room for one. The picked window counts as the first.
func (s *server) lookBack(q *query, p pick, wanted int, l *lookback, take func(*history.Window) (fits bool)) error {
	earlier, loaded := p.index-1, 0
	for l.Windows = 1; earlier >= 0 && l.Windows < wanted; earlier-- {
		if err := q.ctx.Err(); err != nil {
			return err
		}
		l.Limited = l.Limited || loaded >= mostLoaded
		if l.Limited {
			break
		}
		window, err := s.shelf.reader.Load(p.starts[earlier]) // past the shelf, which it would empty
		if err != nil {
			l.Unreadable++
			window = p.Window // for its size
		} else if !take(window) {
			l.Limited = true
			break
		}
		l.Windows++
		loaded += len(window.Result.Truths)
	}
	if earlier >= 0 {
		l.Earlier = p.local(p.starts[earlier])
	}
	return nil
}

// firstAround is the first of a number of buckets that have one in their middle, as far as the window allows.
func (v *view) firstAround(bucket, buckets int) int {
	return min(max(0, bucket-buckets/2), v.layout.Buckets-buckets)
}
