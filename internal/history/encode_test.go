package history

import (
	"bytes"
	"compress/gzip"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
)

// coarseRow is 5 km wide in cells of 2 km: two cells, or in format 2 two and a strip.
func coarseRow() task.Task {
	t := taskOf(levels)
	t.Map = &task.Map{South: 0, West: 0, North: 0.0179, East: 0.045, Cell: 2000}
	return t
}

// format2File is a window as it was stored before there were spreads, and before strips joined their neighbours.
func format2File(t *testing.T, run *task.Task, values ...float64) []byte {
	terms, objects, err := run.Encode()
	if err != nil {
		t.Fatal(err)
	}
	_, terms, _ = bytes.Cut(terms, []byte("\n"))
	saved := &state.Window{Format: 1, Terms: append([]byte("format = 2\n"), terms...), Objects: objects, Converged: true, Values: values}
	for range values {
		saved.Uncertainties, saved.Observers, saved.Statuses = append(saved.Uncertainties, 1), append(saved.Observers, 3), append(saved.Statuses, 0)
	}
	encoded, err := proto.Marshal(saved)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	packer := gzip.NewWriter(&file)
	_, _ = packer.Write(encoded)
	_ = packer.Close()
	return file.Bytes()
}

func TestAFormat2WindowKeepsItsStrips(t *testing.T) {
	f := Folder(t.TempDir())
	starts := saveHours(t, f, coarseRow(), 0, 2, func(_ int, truths []task.Truth) { truths[0], truths[1] = seen(30), seen(40) })
	first, err := f.Load(starts[0])
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(f.path(starts[0]), format2File(t, first.Result.Task, 10, 20, 90), 0o600); err != nil {
		t.Fatal(err)
	}
	old, err := f.Load(starts[0])
	if err != nil {
		t.Fatal(err)
	}
	if err := f.Save(old.Result, ""); err != nil { // stored again, it still has them
		t.Fatal(err)
	}
	// Only the first cell is the same in both windows.
	if got := column(t, f, Whole, "value"); got != "20 40 20 90" {
		t.Errorf("the averages are %s", got)
	}
	var values []string
	inStrip := PlaceAt(0.01, 0.044)
	for window := range Each(f, starts, func(err error) { t.Error(err) }) {
		lines, _ := inStrip.Lines(window.Result, "", func(time.Time) bool { return true })
		values = append(values, lines[0].Value)
	}
	if got := strings.Join(values, " "); got != "90 40" {
		t.Errorf("a place in the strip has %s", got)
	}
}

func TestSummariesAreExportedAsTheyWereWritten(t *testing.T) {
	f, series := Folder(t.TempDir()), coarseRow()
	series.Protocol, series.Every.Duration, series.Summary = task.MPC, time.Hour, &task.Summary{Every: "month", Cell: 1000, MaxCell: 2000}
	run := series.SummaryFrom(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))
	run.Summary.Stations = []task.Station{{Lat: 0.01, Lon: 0.01}}
	r := task.Withheld(run)
	r.Truths[0], r.Truths[len(r.Truths)-1] = spreadBy(10, 2), spreadBy(20, 3)
	if err := f.Of(run).Save(r, ""); err != nil {
		t.Fatal(err)
	}
	starts, _ := f.Summaries().Starts()
	if got := Sheet(f.Summaries(), starts, false, func(err error) { t.Error(err) }).Bytes(results.CSV); !bytes.Equal(got, r.CSV()) {
		t.Errorf("got\n%swant\n%s", got, r.CSV())
	}
	if windows, _ := f.Starts(); windows != nil {
		t.Errorf("the summary is among the windows: %v", windows)
	}
}
