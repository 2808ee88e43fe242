package readings

import (
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/soothsum/soothsum/task"
)

func TestAStationsFileIsFollowedAsItGrowsAndIsReplaced(t *testing.T) {
	series := task.Default()
	series.Name, series.Protocol, series.Range = "air", task.MPC, []float64{0, 100}
	series.Every.Duration = time.Hour
	series.Map = &task.Map{South: 48.10, West: 11.50, North: 48.11, East: 11.54}
	series.Summary = &task.Summary{Every: "month", Cell: 250}
	series.References = &task.References{File: filepath.Join(t.TempDir(), "station.csv")}
	summary := series.SummaryFrom(time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC))
	const start = "time,lat,lon,value\n2026-05-31T23:00Z,48.105,11.52,99\n2026-06-01T00:00Z,48.105,11.52,10\n"
	write := func(text string) {
		if err := os.WriteFile(series.References.File, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(start)
	found, err := FindStations(series.References, summary, log.New(io.Discard, "", 0))
	if err != nil || len(found) != 1 {
		t.Fatal(found, err)
	}
	summary.Summary.Stations = found
	stations := FollowStations(&series, summary)
	for _, step := range []struct {
		text string
		want []float64
	}{
		{start, []float64{10}},
		{start + "2026-06-01T01:00Z,48.105,11.52,2", []float64{10}},
		{start + "2026-06-01T01:00Z,48.105,11.52,20\n", []float64{10, 20}},
		{"time,lat,lon,value\n2026-06-01T00:00Z,48.105,11.52,11\n", []float64{11}},
	} {
		write(step.text)
		levels, err := stations.Levels()
		if err != nil {
			t.Fatal(err)
		}
		var got []float64
		for _, level := range levels[0][0] {
			got = append(got, level.Value)
		}
		if !slices.Equal(got, step.want) {
			t.Errorf("got %v, want %v, from:\n%s", got, step.want, step.text)
		}
	}
}
