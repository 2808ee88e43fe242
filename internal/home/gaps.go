package home

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"

	"github.com/soothsum/soothsum/task"
)

const (
	// Radius is that of the circle in which readings are left out, in metres.
	Radius = 400
	// MostOffset is how far its centre is from home. Otherwise the middle of the circle would be the home.
	MostOffset = 150
)

// Offset leads from a home to the centre of its circle.
type Offset struct{ bearing, metres float64 }

// OffsetOf needs a secret that lasts, since a new offset each month could be averaged away.
func OffsetOf(secret []byte) Offset {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte("soothsum home"))
	random := mac.Sum(nil)
	fraction := func(random []byte) float64 { return float64(binary.BigEndian.Uint32(random)) * 0x1p-32 }
	return Offset{bearing: 360 * fraction(random), metres: MostOffset * math.Sqrt(fraction(random[4:]))}
}

// Walks are what a device remembers of where it has been.
type Walks struct {
	// Ends are those of its latest walks, if its home is guessed.
	Ends []Fix
	Ways []Way
}

// Resident is what a device knows of its home, from one run to the next.
type Resident struct {
	Setting Setting
	Offset  Offset
	Walks
	// First is the start of the first run that it has had readings for.
	First time.Time
}

// Homes are the one that was given, or else those that the ends of its walks suggest.
func (r *Resident) Homes() []orb.Point {
	switch {
	case r.Setting.IsNone:
		return nil
	case r.Setting.Place != nil:
		return []orb.Point{*r.Setting.Place}
	}
	return guess(r.Ends)
}

// Gaps takes the fixes of a run's period, in order of time. It first learns from them where the walks end, and which
// ways are usual.
func (r *Resident) Gaps(run *task.Task, fixes []Fix) (gaps Gaps) {
	start, end := run.Period()
	if r.Setting.IsGuessed() {
		r.Ends = renewed(r.Ends, ends(fixes), start, end)
	}
	if r.First.IsZero() && len(fixes) > 0 {
		r.First = start
	}
	for _, home := range r.Homes() {
		gaps.centres = append(gaps.centres, geo.PointAtBearingAndDistance(home, r.Offset.bearing, r.Offset.metres))
	}
	ways := learnWays(run, r.Ways, fixes, gaps.centres)
	r.Ways = slices.Collect(maps.Values(ways))
	// Only the results of different times tie a way to its walker, so those of one period may have it.
	if !start.Equal(r.First) || run.Layout().Buckets > 1 {
		gaps.ways = ways
	}
	return gaps
}

// Gaps are where a device leaves its readings out of one run: a circle around each home, and the cells of its usual
// ways there. The zero value leaves nothing out.
type Gaps struct {
	centres []orb.Point
	ways    map[int]Way
}

// Hold reports whether they cover a place, which is in the given cell.
func (g Gaps) Hold(place orb.Point, cell int) bool {
	return g.ways[cell].IsUsual || slices.ContainsFunc(g.centres, func(centre orb.Point) bool { return geo.Distance(centre, place) <= Radius })
}
