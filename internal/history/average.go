package history

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

// The periods that windows can be averaged over.
const (
	ByDay  = "day"  // each day of the calendar
	ByHour = "hour" // each hour of the day, over all the days
	Whole  = "all"
)

// A period gathers the buckets that are averaged together.
type period struct {
	buckets int            // with a value or not
	tallies map[int]*tally // by the site's object in a window's first bucket
}

// Average has a line for each site in each period. The windows must all have the same sites
// and quantities. One that cannot be read is left out, and told to skipped.
func Average(windows Reader, starts []time.Time, by string, skipped func(error)) (sheet results.Sheet[task.Line], err error) {
	var first, last *Window
	var like *task.Layout
	periods := map[string]*period{}
	for window := range each(windows, starts, skipped) {
		t, layout := window.Result.Task, window.Result.Task.Layout()
		if last = window; first == nil {
			first, like = window, layout
		}
		if !sameSites(first.Result.Task, t) {
			return sheet, fmt.Errorf("the task's places or quantities change at %s: average the windows before and after that apart, with --from and --to", window.Start.Format(time.RFC3339))
		}
		if longest := map[string]time.Duration{ByDay: 24 * time.Hour, ByHour: time.Hour}[by]; by != Whole && t.Time.Bucket.Duration > longest {
			return sheet, fmt.Errorf("the task's buckets of %s are too long to average by %s", t.Time.Bucket, by)
		}
		for bucket := range layout.Buckets {
			name := layout.BucketStart(bucket).Format(map[string]string{ByDay: time.DateOnly, ByHour: "15:00"}[by])
			if periods[name] == nil {
				periods[name] = &period{tallies: map[int]*tally{}}
			}
			periods[name].add(window.Result, layout, like, bucket)
		}
	}
	if first == nil {
		return sheet, nil
	}
	if by == Whole {
		periods = map[string]*period{first.Start.Format(time.RFC3339) + "/" + last.End.Format(time.RFC3339): periods[""]}
	}
	t := first.Result.Task
	return results.Sheet[task.Line]{Task: t.Name, Columns: append(t.ResultColumns(), "averaged"), Lines: linesOf(t, periods)}, nil
}

func sameSites(a, b *task.Task) bool {
	return reflect.DeepEqual(a.Map, b.Map) && slices.EqualFunc(a.Measured(), b.Measured(), func(p, q task.Quantity) bool {
		return p.Name == q.Name && p.Unit == q.Unit && p.Scale == q.Scale && slices.Equal(p.Labels, q.Labels) && slices.Equal(p.Objects, q.Objects)
	})
}

// add takes one bucket of a result. Windows differ in their buckets, so like is the layout that numbers the sites.
func (p *period) add(r *task.Result, layout, like *task.Layout, bucket int) {
	p.buckets++
	for i, b := range layout.Blocks {
		for site := range b.Sites {
			found, key := r.Truths[b.Object(bucket, site)], like.Blocks[i].Object(0, site)
			if found.Status == task.StatusWithheld {
				continue
			}
			sum := p.tallies[key]
			if sum == nil {
				sum = &tally{support: make([]float64, len(b.Labels)), decibels: b.Scale == task.Decibel}
				p.tallies[key] = sum
			}
			sum.add(found, r.Converged)
		}
	}
}

// linesOf writes each average as its site's line in the first bucket of t would be, under the period's name.
func linesOf(t *task.Task, periods map[string]*period) iter.Seq[task.Line] {
	var objects []int
	for _, b := range t.Layout().Blocks {
		for site := range b.Sites {
			objects = append(objects, b.Object(0, site))
		}
	}
	return func(yield func(task.Line) bool) {
		for _, name := range slices.Sorted(maps.Keys(periods)) {
			p, r := periods[name], task.Withheld(t)
			r.Converged = true
			for j, tally := range p.tallies {
				r.Truths[j] = tally.truth(p.buckets)
			}
			for j, line := range r.LinesOf(objects) {
				if site, timed := strings.CutSuffix(line.Object, line.Time); timed {
					line.Object = site + name
				}
				line.Time, line.Averaged = name, "0"
				if tally := p.tallies[j]; tally != nil {
					if line.Averaged = strconv.Itoa(tally.count); tally.unconverged && r.Truths[j].Status == task.StatusOK {
						line.Status = "unconverged"
					}
				}
				if !yield(line) {
					return
				}
			}
		}
	}
}

const (
	// decibelsPerLog turns the natural logarithm of an energy into decibels.
	decibelsPerLog = 10 / math.Ln10
	// widestLevels keeps the squares of energies finite. It is over 1,000 dB.
	widestLevels = 300
)

// A tally is one site's truths in one period.
type tally struct {
	count, observers, disputed, references int
	unconverged                            bool
	// For numbers: the mean, the sum of squares about it, and the sum of the standard errors, unless one is unknown.
	mean, squares, errors float64
	unknownError          bool
	// decibels are summed as energies, relative to the first level.
	decibels bool
	level    float64
	// For labels: how many of the buckets each is expected to have been right in.
	support []float64
}

func (t *tally) add(found task.Truth, converged bool) {
	t.count++
	t.observers = max(t.observers, found.Observers) // the same users may have come back, so counts cannot be added
	switch found.Status {
	case task.StatusDisputed:
		t.disputed++
	case task.StatusReference:
		t.references++
	default:
		t.unconverged = t.unconverged || !converged
	}
	if len(t.support) > 0 {
		t.support[int(found.Value)] += 1 - found.Uncertainty
		return
	}
	if t.count == 1 {
		t.level = found.Value
	}
	if t.decibels {
		found.Value = math.Exp(min(max((found.Value-t.level)/decibelsPerLog, -widestLevels), widestLevels))
		found.Uncertainty *= found.Value / decibelsPerLog
	}
	step := found.Value - t.mean
	t.mean += step / float64(t.count)
	t.squares += step * (found.Value - t.mean)
	t.errors += found.Uncertainty
	t.unknownError = t.unknownError || found.Uncertainty == 0 && found.Status != task.StatusReference
}

// truth is the average over a period of so many buckets.
func (t *tally) truth(buckets int) task.Truth {
	found, n := task.Truth{Value: t.mean, Observers: t.observers}, float64(t.count)
	if 3*t.disputed >= t.count {
		found.Status = task.StatusDisputed
	} else if t.references == t.count {
		found.Status = task.StatusReference
	}
	if len(t.support) > 0 {
		most := slices.Max(t.support)
		label := slices.Index(t.support, most)
		if found.Value, found.Uncertainty = float64(label), 1-most/n; slices.Contains(t.support[label+1:], most) {
			found.Status = task.StatusTie
		}
		return found
	}
	// The same sensors err alike from hour to hour, so averaging is not taken to shrink their error. The
	// buckets with no value add the error of a sample, which one value alone cannot show.
	if !t.unknownError && (t.count > 1 || buckets == 1) {
		sampling := t.squares / max(n-1, 1) / n * (1 - n/float64(buckets))
		found.Uncertainty = math.Hypot(t.errors/n, math.Sqrt(sampling))
	}
	if t.decibels {
		found.Value, found.Uncertainty = t.level+decibelsPerLog*math.Log(t.mean), decibelsPerLog*found.Uncertainty/t.mean
	}
	return found
}
