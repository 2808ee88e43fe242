package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/task"
)

// campaignTask is on 8 km by 8 km.
func campaignTask(every time.Duration) *task.Task {
	t := task.Default()
	t.Name, t.Protocol, t.Every.Duration = "city", task.MPC, every
	t.Map = &task.Map{South: 48.10, West: 11.52, North: 48.171865, East: 11.627685}
	t.Summary = &task.Summary{Every: "month", Cell: 250}
	t.Quantities = []task.Quantity{
		{Name: "PM2.5", Measure: task.Measure{Unit: "µg/m³", Range: []float64{0, 500}, Scale: task.Log}},
		{Name: "noise", Measure: task.Measure{Unit: "dB", Range: []float64{20, 130}, Scale: task.Decibel}},
	}
	return &t
}

// volunteers have a month's rows each.
type volunteers struct{ sensors, walkers []task.Rows }

// readVolunteers takes a folder with a file for each.
func readVolunteers(folder string) (v volunteers, err error) {
	source, err := readings.Read(task.Format{}, wording.Flag, folder)
	if err != nil {
		return v, err
	}
	logs, _, err := readings.LoadCrowd(campaignTask(time.Hour), source)
	if err != nil {
		return v, err
	}
	for _, own := range logs {
		hasMoved := func(r task.Row) bool { return r.Lat != own.Rows[0].Lat || r.Lon != own.Rows[0].Lon }
		if slices.ContainsFunc(own.Rows, hasMoved) {
			v.walkers = append(v.walkers, own.Rows)
		} else {
			v.sensors = append(v.sensors, own.Rows)
		}
	}
	if v.sensors == nil || v.walkers == nil {
		return v, fmt.Errorf("%s needs both fixed sensors and walkers", folder)
	}
	return v, nil
}

// makeUpVolunteers has 140 fixed sensors, and 60 walkers who go out for half an hour on each of 20 days.
func makeUpVolunteers() (v volunteers) {
	random := rand.New(rand.NewPCG(1, 1))
	read := func(at time.Time, lat, lon float64) task.Rows {
		return task.Rows{
			{Quantity: "PM2.5", Time: at, Lat: lat, Lon: lon, Value: 15 + 10*random.Float64()},
			{Quantity: "noise", Time: at, Lat: lat, Lon: lon, Value: 50 + 15*random.Float64()},
		}
	}
	home := func() (lat, lon float64) { return 48.115 + 0.04*random.Float64(), 11.545 + 0.06*random.Float64() }
	start := time.Date(2026, 6, 1, 8, 0, 0, 0, time.UTC)
	for range 140 {
		lat, lon := home()
		v.sensors = append(v.sensors, slices.Repeat(read(start, lat, lon), campaignWindows))
	}
	for range 60 {
		lat, lon := home()
		var rows task.Rows
		for day := range 20 {
			north, east := 0.0004*random.NormFloat64(), 0.0006*random.NormFloat64() // in degrees a minute
			for minute := range 30 {
				at := start.AddDate(0, 0, day).Add(time.Duration(minute) * time.Minute)
				rows = append(rows, read(at, lat+float64(minute)*north, lon+float64(minute)*east)...)
			}
		}
		v.walkers = append(v.walkers, rows)
	}
	return v
}

// walks counts those of all the walkers.
func (v volunteers) walks() (count int) {
	for _, rows := range v.walkers {
		for i, r := range rows {
			if i == 0 || r.Time.Sub(rows[i-1].Time) > 30*time.Minute {
				count++
			}
		}
	}
	return count
}

// squeezed spreads rows evenly over a period, as a file.
func squeezed(rows task.Rows, start time.Time, period time.Duration) []byte {
	file := []byte("time,lat,lon,quantity,value\n")
	for i, r := range rows {
		at := start.Add(period * time.Duration(i) / time.Duration(len(rows)))
		file = fmt.Appendf(file, "%s,%f,%f,%s,%g\n", at.UTC().Format(time.RFC3339), r.Lat, r.Lon, r.Quantity, r.Value)
	}
	return file
}
