package testnet

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

// longestWalk is the most cells that a user crosses in one bucket of time.
const longestWalk = 160

// madeUpStart is a Monday morning.
var madeUpStart = time.Date(2026, 3, 16, 6, 0, 0, 0, time.UTC)

// mapOut gives the city 24 by 18 cells and a day. A large crowd has fewer hours, so that it stays quick.
func mapOut(t *task.Task, users int) {
	const bucket = 2 * time.Hour
	start := madeUpStart
	end := start.Add(time.Duration(min(max(600/users, 1), 6)) * bucket)
	t.Map = &task.Map{South: 52.51, West: 13.38, North: 52.52616, East: 13.41542, Cell: 100}
	t.Time = &task.Time{Start: task.MomentOf(start), End: task.MomentOf(end), Bucket: task.Duration{Duration: bucket}}
}

// walkMap is as [Walks], for a quantity on a map. In each bucket, each user walks through so many of the smallest cells.
// The larger cells have no readings, and their true values are NaN.
func walkMap(random *rand.Rand, setup truth.Setup, layout *task.Layout, users, walk int) (walks [][]task.Reading, truths []float64) {
	sites := setup.Objects / layout.Buckets
	air, pollution := slices.Repeat([]float64{math.NaN()}, setup.Objects), newPollution(random)
	for bucket := range layout.Buckets {
		for cell := range layout.Levels[0] {
			x, y := (float64(cell%layout.Columns)+0.5)/float64(layout.Columns), (float64(cell/layout.Columns)+0.5)/float64(layout.Rows)
			air[bucket*sites+cell] = pollution(x, y, layout.BucketStart(bucket))
		}
	}
	f := airField(random, setup, air)
	if setup.Labels > 0 {
		f = sceneryField(random, setup.Labels, labelsOf(air, setup.Labels))
	}
	f.agreeWith(setup.References)
	for _, rank := range random.Perm(users) {
		var readings []task.Reading
		read := f.sensor(faultOf(rank, users))
		for bucket := range layout.Buckets {
			for _, cell := range route(random, layout.Columns, layout.Rows, walk) {
				readings = append(readings, task.Reading{Object: bucket*sites + cell, Value: read(bucket*sites + cell)})
			}
		}
		walks = append(walks, readings)
	}
	return walks, f.truths
}

// labelsOf gives worse air a later label.
func labelsOf(air []float64, count int) []float64 {
	labels := make([]float64, len(air))
	for j, level := range air {
		labels[j] = min(math.Floor(max(level-10, 0)/45*float64(count)), float64(count-1))
	}
	return labels
}

// newPollution gives the air at shares of the map's width and height. There is a centre, a works, a main road, and two rush hours.
func newPollution(random *rand.Rand) func(x, y float64, at time.Time) float64 {
	worksX, worksY, roadY, slope := 0.65+0.2*random.Float64(), 0.65+0.2*random.Float64(), 0.65+0.2*random.Float64(), 0.4+0.3*random.Float64()
	bump := func(distance, radius float64) float64 { return math.Exp(-distance * distance / (radius * radius)) }
	return func(x, y float64, at time.Time) float64 {
		traffic := 0.8
		if hour := float64(at.Hour()); !at.IsZero() {
			traffic = 0.35 + 0.65*bump(hour-7, 2.2) + 0.7*bump(hour-16, 3)
		}
		road := bump(y-roadY+slope*x-0.06*math.Sin(7*x), 0.07)
		return 12 + 5*x + 26*bump(math.Hypot(x-worksX, y-worksY), 0.12) + traffic*(22*bump(math.Hypot(x-0.48, y-0.47), 0.27)+16*road)
	}
}

// route lists, in their order, the cells of a walk that starts near the centre, and prefers to go straight on and to see new cells.
func route(random *rand.Rand, columns, rows, length int) []int {
	near := func(cells int) int { return int((random.Float64() + random.Float64()) / 2 * float64(cells)) }
	steps := [4][2]int{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}
	column, row, heading := near(columns), near(rows), random.IntN(4)
	seen := map[int]bool{row*columns + column: true}
	if length >= columns*rows {
		for cell := range columns * rows {
			seen[cell] = true
		}
	}
	for len(seen) < min(length, columns*rows) {
		x, y := column+steps[heading][0], row+steps[heading][1]
		inside := x >= 0 && x < columns && y >= 0 && y < rows
		if !inside || random.IntN(5) == 0 || seen[y*columns+x] && random.IntN(2) == 0 {
			heading = (heading + 1 + 2*random.IntN(2)) % 4
			continue
		}
		column, row, seen[y*columns+x] = x, y, true
	}
	return slices.Sorted(maps.Keys(seen))
}
