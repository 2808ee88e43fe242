package history

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

var berlinMidnight = time.Date(2026, 3, 14, 23, 0, 0, 0, time.UTC)

// saveHours saves a window for each hour, and lets fill give its truths.
func saveHours(t testing.TB, folder Folder, series task.Task, from, to int, fill func(hour int, truths []task.Truth)) []time.Time {
	t.Helper()
	series.Every.Duration, series.Time = time.Hour, &task.Time{Timezone: "Europe/Berlin"}
	for hour := from; hour < to; hour++ {
		r := task.Withheld(series.Window(berlinMidnight.Add(time.Duration(hour) * time.Hour)))
		r.Converged = true
		fill(hour, r.Truths)
		if err := folder.Save(r, ""); err != nil {
			t.Fatal(err)
		}
	}
	starts, err := folder.Starts()
	if err != nil {
		t.Fatal(err)
	}
	return starts
}

func taskOf(measure task.Measure, objects ...string) task.Task {
	t := task.Default()
	t.Name, t.Objects, t.Measure = "test", objects, measure
	return t
}

var levels = task.Measure{Range: []float64{0, 10_000}}

func TestASheetKeepsItsOrderAndPassesOverDamage(t *testing.T) {
	folder := Folder(t.TempDir())
	starts := saveHours(t, folder, taskOf(levels, "seen", "unseen"), 0, 12, func(hour int, truths []task.Truth) { truths[0] = task.Truth{Value: float64(hour), Observers: 3} })
	if err := os.WriteFile(folder.path(starts[5]), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	var values []string
	var damage []error
	for line := range Sheet(folder, starts, true, func(err error) { damage = append(damage, err) }).Lines {
		values = append(values, line.Value)
	}
	if got := strings.Join(values, " "); got != "0 1 2 3 4 6 7 8 9 10 11" || len(damage) != 1 {
		t.Errorf("got %s, and %v", got, errors.Join(damage...))
	}
}

func TestASheetHasTheColumnsOfEveryWindow(t *testing.T) {
	folder, nothing := Folder(t.TempDir()), func(int, []task.Truth) {}
	saveHours(t, folder, taskOf(levels, "a"), 0, 3, nothing)
	starts := saveHours(t, folder, squareCity(1), 1, 2, nothing)
	got := strings.Join(Sheet(folder, starts, false, nil).Columns, ",")
	if got != "object,value,uncertainty,observers,status,time,lat,lon,unit,spread" {
		t.Errorf("the columns are %s", got)
	}
}

// squareCity has so many cells of 100 m each way.
func squareCity(side int) task.Task {
	t := taskOf(task.Measure{Unit: "µg/m³", Range: []float64{0, 500}})
	t.Protocol, t.Map = task.MPC, &task.Map{South: 52.4, West: 13.2, North: 52.4 + 0.000898*float64(side), East: 13.2 + 0.001472*float64(side), Cell: 100}
	return t
}

func fillAtRandom(hour int, truths []task.Truth) {
	random := rand.New(rand.NewPCG(1, uint64(hour)))
	for j := range truths {
		truths[j] = task.Truth{Value: 30 * math.Exp(random.NormFloat64()/2), Uncertainty: 0.5 + random.Float64(), Observers: 3 + random.IntN(20)}
	}
}

// BenchmarkResults is `peer results` on two weeks of hours, with 1,024 cells that all have values.
func BenchmarkResults(b *testing.B) {
	const hours, side = 14 * 24, 32
	folder := Folder(b.TempDir())
	starts := saveHours(b, folder, squareCity(side), 0, hours, fillAtRandom)
	for _, format := range []string{results.CSV, results.GeoJSON} {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if err := Sheet(folder, starts, false, func(err error) { b.Error(err) }).Encode(io.Discard, format); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*hours*side*side), "ns/row")
		})
	}
}

// BenchmarkVerify is the reading and the digest of `peer verify`, on 160,000 cells.
func BenchmarkVerify(b *testing.B) {
	r := task.Withheld(new(squareCity(400)))
	fillAtRandom(0, r.Truths)
	for _, format := range []string{results.CSV, results.JSON, results.GeoJSON} {
		path := filepath.Join(b.TempDir(), fmt.Sprint("truths.", format))
		if err := r.Write(path, task.PublicFile); err != nil {
			b.Fatal(err)
		}
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				sheet, err := task.ReadSheet(path)
				if err != nil {
					b.Fatal(err)
				}
				results.Digest(sheet.Lines)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(r.Truths)), "ns/row")
		})
	}
}
