package testnet

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/task"
)

// visitsInAll is about the most places that a made-up user reads in a whole series, unless it has more buckets.
const visitsInAll = 2000

// A visit is a row that lacks only its value.
type visit struct {
	task.Row
	user int
	air  float64
}

// makeUpLogs invents a crowd for a recurring task. Each user keeps its sensor, and any fault, from window to window.
func (s *Scenario) makeUpLogs(users int) error {
	first := s.Task.Window(time.Time{})
	common, err := plan.New(first)
	if err != nil {
		return err
	}
	if err := checkSize(users, common.Objects()); err != nil {
		return err
	}
	var buckets []time.Time
	for window := range windowsOf(s.Task) {
		layout := window.Layout()
		for bucket := range layout.Buckets {
			buckets = append(buckets, layout.BucketStart(bucket))
		}
	}
	if users*len(buckets) > maxCells/10 {
		return fmt.Errorf("%d users in %d buckets of time are too many to make up: the limit is %d for their product", users, len(buckets), maxCells/10)
	}
	s.Logs = make([]readings.Log, users)
	random := s.random("city")
	for q, setup := range common.Quantities {
		block := &first.Layout().Blocks[q]
		visits := s.visits(random, block, buckets)
		air := make([]float64, len(visits))
		for i, v := range visits {
			air[i] = v.air
		}
		f := airField(random, setup, air)
		if setup.Labels > 0 {
			f = sceneryField(random, setup.Labels, labelsOf(air, setup.Labels))
		}
		var sensors []func(int) float64
		for _, rank := range random.Perm(users) {
			sensors = append(sensors, f.sensor(faultOf(rank, users)))
		}
		for i, v := range visits {
			v.Quantity, v.Value = block.Name, sensors[v.user](i)
			if setup.Labels > 0 {
				v.Label = block.Labels[int(v.Value)]
			}
			s.Logs[v.user].Rows = append(s.Logs[v.user].Rows, v.Row)
		}
	}
	for k := range s.Logs {
		s.Logs[k].Name = fmt.Sprintf("user-%d", k+1)
		slices.SortStableFunc(s.Logs[k].Rows, func(a, b task.Row) int { return a.Time.Compare(b.Time) })
	}
	return nil
}

// visits has each user walk in each bucket, through the finest cells that the task has, or along its listed objects.
func (s *Scenario) visits(random *rand.Rand, block *task.Block, buckets []time.Time) (visits []visit) {
	finest, bucketsInRun := s.Task.Window(time.Time{}), 0
	if s.Task.Summary == nil {
		bucketsInRun = finest.Layout().Buckets
	} else {
		finest, bucketsInRun = s.Task.SummaryFrom(buckets[0]), len(buckets)
	}
	columns, rows := max(len(block.Objects), 1), 1
	if s.Task.Map != nil {
		columns, rows = finest.Layout().Columns, finest.Layout().Rows
	}
	// A user's upload must hold all the places that it has been to in a run.
	allowed := cmp.Or(s.Task.MaxReadings, task.UsualMaxReadings)
	walk := max(1, min(longestWalk, visitsInAll/len(buckets), allowed/bucketsInRun))
	pollution := newPollution(random)
	for k := range s.Logs {
		places := route(random, columns, rows, min(allowed, walk*bucketsInRun, visitsInAll/4))
		for _, at := range buckets {
			for _, i := range random.Perm(len(places))[:min(walk, len(places))] {
				x, y := (float64(places[i]%columns)+0.5)/float64(columns), (float64(places[i]/columns)+0.5)/float64(rows)
				v := visit{Row: task.Row{Time: at}, user: k, air: pollution(x, y, at)}
				if m := s.Task.Map; m != nil {
					v.Lat, v.Lon = m.South+y*(m.North-m.South), m.West+x*(m.East-m.West)
				} else if len(block.Objects) > 0 {
					v.Object = block.Objects[places[i]]
				}
				visits = append(visits, v)
			}
		}
	}
	return visits
}
