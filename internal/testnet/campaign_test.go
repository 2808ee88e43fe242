package testnet

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/task"
)

// The valley is 8 by 8 cells of 250 m. Its air gets worse to the east, and changes a lot from day to day.
const (
	valleySide, valleyDays, valleyWalkers = 8, 56, 16
	cellNorth, cellEast                   = 250 / 111319.49, 250 / 111319.49 // degrees, at the equator
	sharedGain                            = 1.25
	stationRow, stationColumn             = 4, 4
)

var valleyStart = time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC)

var valleyTask = fmt.Sprintf(`name = "valley"
protocol = "mpc"
every = "24h"
range = [0, 500]
scale = "log"
[time]
start = "2026-02-01"
[map]
south = 0
west = 0
north = %f
east = %f
[summary]
every = "month"
cell = 250
`, (valleySide-0.01)*cellNorth, (valleySide-0.01)*cellEast)

func eastward(column int) float64 { return 0.7 + 0.6*float64(column)/(valleySide-1) }

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// valley has each walker cross it on some days, from west to east, and a fixed sensor at each corner. All read too high.
func valley(t *testing.T, seed uint64) (o Options, weather []float64) {
	random := rand.New(rand.NewPCG(seed, 0))
	crowd, station := &strings.Builder{}, &strings.Builder{}
	crowd.WriteString("user,time,lat,lon,value\n")
	station.WriteString("time,lat,lon,value\n")
	write := func(to *strings.Builder, at time.Time, row, column int, value float64) {
		fmt.Fprintf(to, "%s,%f,%f,%.2f\n", at.Format(time.RFC3339), (float64(row)+0.5)*cellNorth, (float64(column)+0.5)*cellEast, value)
	}
	gains := make([]float64, valleyWalkers+4)
	for k := range gains {
		gains[k] = sharedGain * math.Exp(0.05*random.NormFloat64())
	}
	for day := range valleyDays {
		noon := valleyStart.AddDate(0, 0, day).Add(12 * time.Hour)
		weather = append(weather, 20*math.Exp(0.6*random.NormFloat64()))
		read := func(k, minute, row, column int) {
			fmt.Fprintf(crowd, "u%d,", k)
			write(crowd, noon.Add(time.Duration(minute)*time.Minute), row, column, weather[day]*eastward(column)*gains[k]*math.Exp(0.1*random.NormFloat64()))
		}
		write(station, noon, stationRow, stationColumn, weather[day]*eastward(stationColumn))
		for k := range valleyWalkers {
			row := random.IntN(valleySide)
			for column := 0; column < valleySide && (day+k)%2 == 0; column++ {
				read(k, column, row, column)
			}
		}
		for corner := range 4 {
			read(valleyWalkers+corner, 0, corner/2*(valleySide-1), corner%2*(valleySide-1))
		}
	}
	return Options{
		Task: writeFile(t, "task.toml", valleyTask), Readings: []string{writeFile(t, "crowd.csv", crowd.String())},
		References: writeFile(t, "station.csv", station.String()), MayRecur: true, Seed: seed,
	}, weather
}

func solveSeries(t *testing.T, o Options) (windows, summaries []Run) {
	t.Helper()
	s, err := NewScenario(t.Context(), o, quiet)
	if err != nil {
		t.Fatal(err)
	}
	err = s.SolveSeries(t.Context(), func(run Run) error {
		if run.Result.Task.IsSummary {
			summaries = append(summaries, run)
		} else {
			windows = append(windows, run)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return windows, summaries
}

// All of a map's cells share the error of its station's correction. So intervals are judged over several valleys.
func TestACampaignFindsTheMapAndTheCrowdsBias(t *testing.T) {
	if testing.Short() {
		t.Skip("it solves eight months")
	}
	const valleys, february = 4, 28
	var before, after, published, miss, held float64
	for seed := range uint64(valleys) {
		o, weather := valley(t, 1+seed)
		o.ShowHomes = true
		o.Task = writeFile(t, "task.toml", strings.Replace(valleyTask, "[time]", "[time]\nend = \"2026-03-29\"", 1))
		windows, summaries := solveSeries(t, o)
		if len(windows) != valleyDays || len(summaries) != 2 {
			t.Fatalf("%d windows and %d summaries", len(windows), len(summaries))
		}
		var level float64
		for day, window := range windows {
			excess := math.Log(window.Result.Truths[0].Value / weather[day])
			if day < february {
				level += weather[day] / february
				before += excess / february / valleys
			} else {
				after += math.Abs(excess) / (valleyDays - february) / valleys
			}
		}
		for cell, found := range summaries[0].Result.Truths[:valleySide*valleySide] {
			if found.Status == task.StatusWithheld {
				continue
			}
			actual := level * eastward(cell%valleySide)
			published++
			miss += math.Abs(math.Log(found.Value / actual))
			if math.Abs(found.Value-actual) <= 1.96*found.Uncertainty {
				held++
			}
		}
	}
	if math.Abs(before-math.Log(sharedGain)) > 0.05 || after > 0.08 {
		t.Errorf("the levels are %.3f too high before the first summary, and %.3f off after it", before, after)
	}
	// A flat map would be 17% off.
	if published < 60*valleys || miss/published > 0.075 || held/published < 0.83 {
		t.Errorf("%g cells are %.3f off, and %g are in their intervals", published, miss/published, held)
	}
}

func TestAFixedSensorGivesASummaryNothingUnlessHomesAreShown(t *testing.T) {
	if testing.Short() {
		t.Skip("it solves two months")
	}
	o, _ := valley(t, 2)
	for shown, want := range map[bool]int{false: valleyWalkers, true: valleyWalkers + 4} {
		o.ShowHomes = shown
		windows, summaries := solveSeries(t, o)
		if len(summaries[0].Users) != want || len(windows[0].Users) != valleyWalkers/2+4 {
			t.Errorf("homes shown %t: the summary has %d users, and a window %d", shown, len(summaries[0].Users), len(windows[0].Users))
		}
	}
}

const streetsTask = `name = "streets"
every = "1h"
objects = ["a", "b"]
range = [0, 100]
`

func TestASeriesSpansItsReadingsAndWithholdsAThinWindow(t *testing.T) {
	crowd := "user,time,object,value\nu0,2026-05-04T09:10:00Z,a,20\n"
	for k := range 5 {
		crowd += fmt.Sprintf("u%d,2026-05-04T08:30:00Z,a,%d\nu%[1]d,2026-05-04T10:00:00Z,b,%[3]d\n", k, 10+k, 50+k)
	}
	for _, protocol := range []string{task.Rounds, task.MPC} {
		windows, _ := solveSeries(t, Options{
			Task: writeFile(t, "task.toml", streetsTask), Readings: []string{writeFile(t, "crowd.csv", crowd)}, Protocol: protocol, MayRecur: true,
		})
		if len(windows) != 3 || windows[1].Withheld == "" {
			t.Fatalf("%s: %+v", protocol, windows)
		}
		if a, b := windows[0].Result.Truths[0].Value, windows[2].Result.Truths[1].Value; math.Abs(a-12) > 1 || math.Abs(b-52) > 1 {
			t.Errorf("%s: the values are %g and %g", protocol, a, b)
		}
	}
}

func TestAMadeUpCrowdKeepsUpSixWindows(t *testing.T) {
	labelled := strings.Replace(streetsTask, "range = [0, 100]", `labels = ["clear", "busy"]`, 1)
	for _, text := range []string{streetsTask, labelled, valleyTask} {
		windows, _ := solveSeries(t, Options{Task: writeFile(t, "task.toml", text), MayRecur: true})
		if len(windows) != madeUpWindows {
			t.Fatalf("%d windows of\n%s", len(windows), text)
		}
		if report := windows[madeUpWindows-1].Result.Report(); report.Users != usualUsers || report.Withheld > 0 {
			t.Errorf("%s, of\n%s", report, text)
		}
	}
}

func TestASeriesRefusesWhatItCannotRehearse(t *testing.T) {
	streets, early := writeFile(t, "task.toml", streetsTask), []string{writeFile(t, "crowd.csv", "user,time,object,value\nu,2026-05-04T09:10:00Z,a,20\n")}
	later := writeFile(t, "later.toml", streetsTask+"[time]\nstart = \"2027-01-01\"\n")
	for want, o := range map[string]Options{
		"--truth is for a single run": {Task: streets, Truth: "truth.csv"},
		"--leave is for a single run": {Task: streets, Leave: 0.5},
		"it needs mpc":                {Task: writeFile(t, "task.toml", valleyTask), Protocol: task.Rounds},
		"no reading is in the time":   {Task: later, Readings: early},
		"there are 1, and the task's": {Task: streets, Readings: early},
	} {
		o.MayRecur = true
		if _, err := NewScenario(t.Context(), o, quiet); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
