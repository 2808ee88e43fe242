package homes

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/paulmach/orb"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/task"
)

// A record is what came of some runs in one city. A frame is one bucket of one run.
type record struct {
	// frames has each one's published truths, by site.
	frames []map[int]task.Truth
	// present is 1 for each user and frame in which it read anything, sent or not. The attacker is told that.
	present [][]float64
	// sent has the site of each of a user's readings. The attacker has that only for the cities that it practises on.
	sent [][]int
}

// caution is how much the devices leave out. Less than all shows what each rule is for.
type caution int

const (
	noGaps caution = iota
	circlesOnly
	allGaps
)

// A device selects a volunteer's readings, as the command does.
type device struct {
	source   readings.Source
	resident home.Resident
}

// deviceOf tells a fixed sensor its position. A walker's device has to guess its home.
func (c *city) deviceOf(v volunteer, rows task.Rows) *device {
	d := &device{readings.Log{Rows: rows}.Source(), home.Resident{Offset: home.OffsetOf(v.secret)}}
	if !v.walks {
		lat, lon := c.degrees(v.home)
		d.resident.Setting.Place = &orb.Point{lon, lat}
	}
	return d
}

func (d *device) upload(run *task.Task, leaves caution) (_ []task.Reading, err error) {
	var gaps home.Gaps
	if leaves == circlesOnly { // it takes each run for its first
		d.resident.First = time.Time{}
	}
	if leaves != noGaps {
		if gaps, err = readings.Gaps(run, d.source, &d.resident); err != nil {
			return nil, err
		}
	}
	selection, err := readings.Device{Gaps: gaps}.Select(run, d.source)
	if errors.Is(err, readings.ErrNothingUsable) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return selection.Users[0].Readings, nil
}

// play has the city's devices take part in some runs.
func (c *city) play(ctx context.Context, logs []task.Rows, runs []*task.Task, leaves caution) (*record, error) {
	r := &record{present: make([][]float64, len(c.volunteers)), sent: make([][]int, len(c.volunteers))}
	var devices []*device
	for k, v := range c.volunteers {
		devices = append(devices, c.deviceOf(v, logs[k]))
	}
	if !runs[0].HidesHomes() {
		leaves = noGaps
	}
	for _, run := range runs {
		layout := run.Layout()
		start, end := run.Period()
		var uploads [][]task.Reading
		for k, log := range logs {
			rows := readings.Between(log, start, end)
			r.present[k] = append(r.present[k], presence(layout, rows)...)
			if len(rows) == 0 {
				continue
			}
			upload, err := devices[k].upload(run, leaves)
			if err != nil {
				return nil, err
			}
			for _, reading := range upload {
				r.sent[k] = append(r.sent[k], reading.Object%layout.Blocks[0].Sites)
			}
			if len(upload) > 0 {
				uploads = append(uploads, upload)
			}
		}
		result, err := c.solve(ctx, run, uploads)
		if err != nil {
			return nil, err
		}
		r.add(layout, result)
	}
	return r, nil
}

func presence(layout *task.Layout, rows task.Rows) []float64 {
	present := make([]float64, layout.Buckets)
	for _, row := range rows {
		present[layout.Bucket(row.Time)] = 1
	}
	return present
}

func (c *city) solve(ctx context.Context, run *task.Task, uploads [][]task.Reading) (*task.Result, error) {
	if len(uploads) < max(run.MinUsers, 1) {
		return task.Withheld(run), context.Cause(ctx)
	}
	plan, err := mpc.NewPlan(run)
	if err != nil {
		return nil, err
	}
	var seed [32]byte
	binary.BigEndian.PutUint64(seed[:], c.random.Uint64())
	return plan.Solve(ctx, uploads, seed, noise.Secret(seed))
}

func (r *record) add(layout *task.Layout, result *task.Result) {
	sites := layout.Blocks[0].Sites
	for bucket := range layout.Buckets {
		published := map[int]task.Truth{}
		for site, truth := range result.Truths[bucket*sites:][:sites] {
			if truth.Status != task.StatusWithheld {
				published[site] = truth
			}
		}
		r.frames = append(r.frames, published)
	}
}
