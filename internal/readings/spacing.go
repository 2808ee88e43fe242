package readings

import (
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/task"
)

// A bucket's rows are very unevenly spaced if gaps of over longGap times the usual one take up most of its time.
// Rows that come at random have a seventh of their time in such gaps.
const longGap = 5

// A series is one user's times, in Unix microseconds, for one quantity at one site.
type series struct{ block, site int }

// hasUnevenBucket reports whether, in some bucket, the mean of a user's rows may be far from the mean over time.
// Someone who moves about a map is in each cell at uneven times anyway.
func (s *selector) hasUnevenBucket(c *collected) bool {
	if !s.needs.Time || s.task.IsSummary { // the levels make up for a summary's uneven times
		return false
	}
	times := map[series][]int64{}
	_, _, firstSite := s.layout.Locate(c.readings[0].Object)
	for i, r := range c.readings {
		block, _, site := s.layout.Locate(r.Object)
		if s.needs.Place && site != firstSite {
			return false
		}
		if s.layout.Blocks[block].Kind == task.Number {
			times[series{block, site}] = append(times[series{block, site}], c.times[i])
		}
	}
	for _, all := range times {
		slices.Sort(all)
		if s.isUnevenAnywhere(slices.Compact(all)) {
			return true
		}
	}
	return false
}

// isUnevenAnywhere also counts the time to a bucket's edge as a gap, if the logger has a row beyond that edge.
func (s *selector) isUnevenAnywhere(times []int64) bool {
	for from := 0; from < len(times); {
		bucket := s.layout.Bucket(time.UnixMicro(times[from]))
		start, end := s.layout.BucketStart(bucket).UnixMicro(), s.layout.BucketStart(bucket+1).UnixMicro()
		count, _ := slices.BinarySearch(times[from:], end)
		to := from + max(count, 1)
		var gaps, edges []int64
		for i := from + 1; i < to; i++ {
			gaps = append(gaps, times[i]-times[i-1])
		}
		if from > 0 || s.anyEarlier {
			edges = append(edges, times[from]-start)
		}
		if to < len(times) || s.anyLater {
			edges = append(edges, end-times[to-1])
		}
		if isUneven(gaps, edges) {
			return true
		}
		from = to
	}
	return false
}

func isUneven(gaps, edges []int64) bool {
	if len(gaps) < 2 {
		return false
	}
	slices.Sort(gaps)
	usual := gaps[(len(gaps)-1)/2]
	var all, long int64
	for _, gap := range slices.Concat(gaps, edges) {
		all += gap
		if gap > longGap*usual {
			long += gap
		}
	}
	return 2*long > all
}

// checkSpacing warns of a user's uneven rows, in the summary of the last file that they came from.
func (s *selector) checkSpacing(c *collected) {
	const warning = "the rows are very unevenly spaced, as from a logger that writes only on change or was off for a " +
		"while. The plain mean of the rows counts, and it may be far from the mean over time: " +
		"export the rows at even times if you can"
	file := slices.IndexFunc(s.Files, func(f rows.Summary) bool { return f.Path == c.file })
	if file >= 0 && !slices.Contains(s.Files[file].Warnings, warning) && s.hasUnevenBucket(c) {
		s.Files[file].Warnings = append(s.Files[file].Warnings, warning)
	}
}
