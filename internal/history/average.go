package history

import (
	"fmt"
	"iter"
	"maps"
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

// longestBucket is what each period can hold, and periodName is how its time is written.
var (
	longestBucket = map[string]time.Duration{ByDay: 24 * time.Hour, ByHour: time.Hour}
	periodName    = map[string]string{ByDay: time.DateOnly, ByHour: "15:00"}
)

// A period gathers the buckets that are averaged together.
type period struct {
	weight   float64 // of its buckets, with a value or not
	editions map[*numbered]bool
	tallies  map[int]*tally // by the number in the catalogue
}

// An averager takes windows from the newest to the oldest, so that the newest terms describe each line.
type averager struct {
	by        string
	newest    *Window
	catalogue catalogue
	periods   map[string]*period
}

// Average has a line for each quantity at each site, in each period whose windows had it.
// A window that cannot be read is left out, and told to skipped.
func Average(windows Reader, starts []time.Time, by string, skipped func(error)) (results.Sheet[task.Line], error) {
	var sheet results.Sheet[task.Line]
	var oldest *Window
	a := &averager{by: by, periods: map[string]*period{}}
	newestFirst := slices.Clone(starts)
	slices.Reverse(newestFirst)
	for window := range Each(windows, newestFirst, skipped) {
		if err := a.add(window); err != nil {
			return sheet, err
		}
		oldest = window
	}
	if oldest == nil {
		return sheet, nil
	}
	if by == Whole {
		from := oldest.Start.In(a.newest.Result.Task.Zone())
		span := from.Format(time.RFC3339) + "/" + a.newest.End.Format(time.RFC3339)
		a.periods = map[string]*period{span: a.periods[""]}
	}
	sheet.Task = a.newest.Result.Task.Name
	sheet.Columns = jointColumns(a.catalogue.tasks(), "averaged")
	if a.by != ByDay { // a day's line has its band
		sheet.Columns = append(sheet.Columns, daysColumns(a.catalogue.tasks())...)
	}
	sheet.Lines = a.lines()
	return sheet, nil
}

func (a *averager) add(window *Window) error {
	if a.newest == nil {
		a.newest = window
	}
	t, newest := window.Result.Task, a.newest.Result.Task
	if a.by != Whole && t.Time.Bucket.Duration > longestBucket[a.by] {
		return fmt.Errorf("the task's buckets of %s, in the windows until %s, are too long to average by %s",
			t.Time.Bucket, window.End.Format(time.RFC3339), a.by)
	}
	edition, layout, zone := a.catalogue.enter(t), t.Layout(), newest.Zone()
	// An edit that cuts time finer must not make that time count for more.
	weight := float64(t.Time.Bucket.Duration) / float64(newest.Time.Bucket.Duration)
	for bucket := layout.Buckets - 1; bucket >= 0; bucket-- {
		start := layout.BucketStart(bucket).In(zone)
		p := a.period(start.Format(periodName[a.by]))
		p.weight += weight
		p.editions[edition] = true
		for block, b := range layout.Blocks {
			for site, number := range edition.numbers[block] {
				found := window.Result.Truths[b.Object(bucket, site)]
				if found.Status == task.StatusWithheld {
					continue
				}
				if p.tallies[number] == nil {
					p.tallies[number] = newTally(a.catalogue.quantities[number])
				}
				p.tallies[number].add(found, b.Labels, weight, window.Result.Converged)
				if q := a.catalogue.quantities[number]; q.Bands != nil && a.by != ByDay {
					p.tallies[number].addToDay(q, start, t.Time.Bucket.Duration, found, weight)
				}
			}
		}
	}
	return nil
}

func (a *averager) period(name string) *period {
	if a.periods[name] == nil {
		a.periods[name] = &period{editions: map[*numbered]bool{}, tallies: map[int]*tally{}}
	}
	return a.periods[name]
}

func (a *averager) lines() iter.Seq[task.Line] {
	return func(yield func(task.Line) bool) {
		for _, name := range slices.Sorted(maps.Keys(a.periods)) {
			p := a.periods[name]
			present := a.catalogue.among(p.editions)
			for _, edition := range a.catalogue.editions {
				for line := range p.lines(name, edition, present) {
					if !yield(line) {
						return
					}
				}
			}
		}
	}
}

// lines has the averages that an edition describes. Each is written as its site's line in the first bucket would be.
func (p *period) lines(name string, edition *numbered, present []bool) iter.Seq[task.Line] {
	r := task.Withheld(edition.task)
	r.Converged = true
	var objects []int
	tallies := map[int]*tally{}
	for block, b := range edition.Blocks {
		for site, number := range edition.numbers[block] {
			if number < edition.first || !present[number] {
				continue
			}
			object := b.Object(0, site)
			objects = append(objects, object)
			if sum := p.tallies[number]; sum != nil {
				tallies[object] = sum
				r.Truths[object] = sum.truth(p.weight)
			}
		}
	}
	complete := completer(edition.task)
	return func(yield func(task.Line) bool) {
		for object, line := range r.LinesOf(objects) {
			if site, timed := strings.CutSuffix(line.Object, line.Time); timed {
				line.Object = site + name
			}
			line.Time, line.Averaged = name, "0"
			if sum := tallies[object]; sum != nil {
				line.Averaged, line.Days = strconv.Itoa(sum.count), sum.days.byBand()
				if line.IsLabel {
					line.Value = sum.labels[sum.likeliest()]
				}
				if sum.unconverged && r.Truths[object].Status == task.StatusOK {
					line.Status = "unconverged"
				}
			}
			if !yield(complete(line)) {
				return
			}
		}
	}
}
