package page

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
)

// sortColumns are what the table can be sorted by.
var sortColumns = []string{"object", "value", "uncertainty", "observers", "status", "quantity", "time", "spread", "band"}

// A view is a window with what makes it quick to search and sort, each part
// built when it is first needed. It keeps no lines, which would take 250 bytes
// for each object: only those of one page are ever made.
type view struct {
	*history.Window
	key    time.Time // as the history lists it
	layout *task.Layout
	zone   *time.Location

	// sites has each block's names, and times each bucket's start, as [fold] gives them.
	sites  []func() []string
	times  func() []string
	orders map[string]func() order
	// places has a digest of each block's sites.
	places   []func() string
	coverage func() (places, covered int)
}

func newView(key time.Time, window *history.Window) *view {
	t := window.Result.Task
	v := &view{Window: window, key: key, layout: t.Layout(), zone: t.Zone(), orders: map[string]func() order{}}
	for i, b := range v.layout.Blocks {
		v.places = append(v.places, sync.OnceValue(func() string { return placesOf(t, b.Objects) }))
		if i > 0 && t.Map != nil {
			v.sites = append(v.sites, v.sites[0])
		} else {
			v.sites = append(v.sites, folded(b.Sites, func(site int) string { return v.layout.SiteName(i, site) }))
		}
	}
	v.times = folded(v.layout.Buckets, func(bucket int) string {
		if t.Time == nil {
			return ""
		}
		return v.layout.BucketStart(bucket).Format(time.RFC3339)
	})
	v.coverage = sync.OnceValues(v.countCovered)
	for _, column := range sortColumns {
		v.orders[column] = sync.OnceValue(func() order { return v.sortBy(column) })
	}
	return v
}

func placesOf(t *task.Task, names []string) string {
	var places task.Task
	places.Map, places.Summary, places.IsSummary, places.Objects = t.Map, t.Summary, t.IsSummary, names
	return history.Fingerprint(&places)
}

func folded(count int, name func(int) string) func() []string {
	return sync.OnceValue(func() []string {
		names := make([]string, count)
		for i := range names {
			names[i] = fold(name(i))
		}
		return names
	})
}

// local is a time in the task's zone. Zero stays zero.
func (v *view) local(at time.Time) time.Time {
	if at.IsZero() {
		return at
	}
	return at.In(v.zone)
}

// uncertainty is NaN where a result's line has none.
func uncertainty(b *task.Block, t task.Truth) float64 {
	voted := b.Kind == task.Label && t.Status != task.StatusWithheld && t.Status != task.StatusReference
	if voted || b.Kind == task.Number && t.Status != task.StatusWithheld && t.Uncertainty > 0 {
		return t.Uncertainty
	}
	return math.NaN()
}

// spread is NaN where a result's line has none.
func spread(t task.Truth) float64 {
	if t.Status == task.StatusWithheld || t.Spread == 0 {
		return math.NaN()
	}
	return t.Spread
}

// band is the index of a truth's, or NaN.
func band(b *task.Block, t task.Truth) float64 {
	if t.Status == task.StatusWithheld || b.Bands == nil {
		return math.NaN()
	}
	name := b.BandShown(t)
	return float64(slices.IndexFunc(b.Bands, func(band task.Band) bool { return band.Name == name }))
}

// An order has the objects by a column, ascending. Those with nothing in that
// column are apart, since they come last in either direction.
type order struct{ sorted, blank []int32 }

func (v *view) sortBy(column string) (o order) {
	type keyed struct {
		key    float64
		object int32
	}
	keys := make([]keyed, 0, len(v.Result.Truths))
	for i, b := range v.layout.Blocks {
		keyOf := v.sortKey(column, i)
		for j := b.First; j < b.Object(v.layout.Buckets, 0); j++ {
			if key := keyOf(j-b.First, v.Result.Truths[j]); math.IsNaN(key) {
				o.blank = append(o.blank, int32(j))
			} else {
				keys = append(keys, keyed{key, int32(j)})
			}
		}
	}
	slices.SortFunc(keys, func(a, b keyed) int { return cmp.Or(cmp.Compare(a.key, b.key), int(a.object-b.object)) })
	o.sorted = make([]int32, len(keys))
	for i, k := range keys {
		o.sorted[i] = k.object
	}
	return o
}

// sortKey gives the key of a block's nth object, or NaN.
func (v *view) sortKey(column string, block int) func(n int, t task.Truth) float64 {
	b := &v.layout.Blocks[block]
	switch column {
	case "object":
		rank := ranks(v.sites[block]())
		return func(n int, _ task.Truth) float64 { return float64(rank[n%b.Sites]) }
	case "value":
		rank := ranks(b.Labels)
		return func(_ int, t task.Truth) float64 {
			if t.Status == task.StatusWithheld {
				return math.NaN()
			} else if b.Kind == task.Label {
				return float64(rank[int(t.Value)])
			}
			return t.Value
		}
	case "uncertainty":
		return func(_ int, t task.Truth) float64 { return uncertainty(b, t) }
	case "spread":
		return func(_ int, t task.Truth) float64 { return spread(t) }
	case "band":
		return func(_ int, t task.Truth) float64 { return band(b, t) }
	case "observers":
		return func(_ int, t task.Truth) float64 { return float64(t.Observers) }
	case "status":
		return func(_ int, t task.Truth) float64 { return float64(t.Status) }
	case "time":
		return func(n int, _ task.Truth) float64 { return float64(n / b.Sites) }
	}
	return func(int, task.Truth) float64 { return float64(block) }
}

// ranks gives each name's place among the others.
func ranks(names []string) []int32 {
	byName, rank := make([]int32, len(names)), make([]int32, len(names))
	for i := range byName {
		byName[i] = int32(i)
	}
	slices.SortFunc(byName, func(a, b int32) int { return compareNames(names[a], names[b]) })
	for place, i := range byName {
		rank[i] = int32(place)
	}
	return rank
}

// compareNames puts street-9 before street-10.
func compareNames(a, b string) int {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	a, b = a[same:], b[same:]
	if digitsA, digitsB := leadingDigits(a), leadingDigits(b); digitsA != digitsB {
		return digitsA - digitsB
	}
	return strings.Compare(a, b)
}

func leadingDigits(text string) (n int) {
	for n < len(text) && text[n] >= '0' && text[n] <= '9' {
		n++
	}
	return n
}
