package homes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/task"
)

const (
	hourly  = "every = \"1h\"\nrange = [1, 1000]\nscale = \"log\"\n"
	bigMap  = "[map]\nsouth = 48.10\nwest = 11.52\nnorth = 48.1718\neast = 11.6276\n"
	townMap = "[map]\nsouth = 48.10\nwest = 11.52\nnorth = 48.1269\neast = 11.5603\n"
	monthly = "[summary]\nevery = \"month\"\ncell = 250\n"
	pooled  = "max_cell = 1000\n"

	// mostOverGuessing is the target for a task with default terms.
	mostOverGuessing = 0.03
)

func taskOf(t *testing.T, text string) *task.Task {
	t.Helper()
	path := filepath.Join(t.TempDir(), "task.toml")
	if err := os.WriteFile(path, []byte("name = \"air\"\nprotocol = \"mpc\"\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, err := task.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func audited(t *testing.T, text string, users int) (*Report, map[string]Groups) {
	t.Helper()
	if testing.Short() {
		t.Skip("it plays a year in eight cities")
	}
	report, err := Run(t.Context(), taskOf(t, text), users, 1)
	if err != nil {
		t.Fatal(err)
	}
	t.Log(report)
	found := map[string]Groups{}
	for _, row := range report.Attacks {
		found[row.Key] = row.Found
	}
	return report, found
}

func TestTheDefaultsShowFewHomes(t *testing.T) {
	report, found := audited(t, hourly+bigMap+monthly+pooled, UsualUsers)
	if report.Windows != 720 || report.Summaries != 12 || len(found) != 6 {
		t.Fatalf("%d windows, %d summaries and %d attacks", report.Windows, report.Summaries, len(found))
	}
	for _, key := range []string{"windows", "summaries", "gap", "both"} {
		got, guessed := found[key], report.Guessing
		if max(got.All-guessed.All, got.Fixed-guessed.Fixed, got.Walkers-guessed.Walkers, got.AtFloor-guessed.AtFloor) > mostOverGuessing {
			t.Errorf("%s finds %+v, and guessing %+v", key, got, guessed)
		}
	}
	if circled := found["summaries_with_ways"]; circled.Walkers < report.Guessing.Walkers+2*mostOverGuessing {
		t.Errorf("with usual ways, the attack finds only %+v", circled)
	}
	if bare := found["summaries_without_gaps"]; bare.AtFloor < report.Guessing.AtFloor+2*mostOverGuessing || bare.All < report.Guessing.All+mostOverGuessing {
		t.Errorf("with no gaps, the attack finds only %+v", bare)
	}
}

func TestFineAndFrequentResultsShowHomes(t *testing.T) {
	report, found := audited(t, "public_places = true\n"+hourly+townMap+"cell = 250\n"+pooled, 40)
	if bare := found["windows_without_gaps"]; bare.AtFloor < 0.3 || bare.Fixed < report.Guessing.Fixed+0.15 {
		t.Errorf("the attack finds only %+v, and guessing %+v", bare, report.Guessing)
	}
}

func TestOneSeedGivesOneReport(t *testing.T) {
	const labels = "every = \"28d\"\nlabels = [\"low\", \"high\"]\n" + townMap + "cell = 500\n"
	first, _ := audited(t, labels, fewestUsers)
	second, _ := audited(t, labels, fewestUsers)
	path := filepath.Join(t.TempDir(), "audit.json")
	if err := first.Write(path); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var written Report
	if err := json.Unmarshal(text, &written); err != nil || !reflect.DeepEqual(&written, second) || written.Windows != 14 {
		t.Errorf("error %v, and\n%s\nin place of %v", err, text, second)
	}
}

func smallCity(t *testing.T) (*city, *schedule) {
	t.Helper()
	series := taskOf(t, hourly+bigMap+monthly)
	s, err := newSchedule(series)
	if err != nil {
		t.Fatal(err)
	}
	c := newCity(areaOf(series.Map), s.finest(), 40, series.MinObservers, rand.New(rand.NewPCG(1, 0)))
	return c, s
}

func TestBothKindsOfUserLiveAtTheFloor(t *testing.T) {
	c, _ := smallCity(t)
	homes := census([]*city{c})
	if homes.Fixed != 28 || homes.Walkers != 12 || homes.AtFloor != 12 || homes.WalkersAtFloor != 5 {
		t.Errorf("got %+v", homes)
	}
}

func TestOnlyADeviceWithNoGapSendsItsHomesCell(t *testing.T) {
	c, s := smallCity(t)
	logs := c.live(s)
	for leaves, hides := range map[caution]bool{noGaps: false, allGaps: true} {
		r, err := c.play(t.Context(), logs, s.summaries[:1], leaves)
		if err != nil {
			t.Fatal(err)
		}
		for k, v := range c.volunteers {
			own, _ := s.finest().Cell(c.degrees(v.home))
			if !v.walks && r.present[k][0] > 0 && slices.Contains(r.sent[k], own) == hides {
				t.Errorf("with hides %v, sensor %d in cell %d sends %v", hides, k, own, r.sent[k])
			}
		}
	}
}

func TestAPooledCellSpeaksForThoseInIt(t *testing.T) {
	run := taskOf(t, "public_places = true\n"+hourly+townMap+"cell = 250\n"+pooled).Window(time.Time{})
	parent, _ := run.Layout().Parent(0)
	r := &record{present: [][]float64{nil, nil}, sent: make([][]int, 2)}
	for hour := range 40 {
		frame := map[int]task.Truth{}
		if hour%2 == 1 {
			frame[parent] = task.Truth{Observers: 3}
		}
		r.frames = append(r.frames, frame)
		r.present[0], r.present[1] = append(r.present[0], float64(hour%2)), append(r.present[1], float64(hour/20))
	}
	d := newDossier(r, run, areaOf(run.Map))
	if len(d.cells) != 4 {
		t.Fatalf("%d cells, in place of the pooled one's four", len(d.cells))
	}
	resident, stranger := d.clues(0, 0), d.clues(1, 0)
	if resident[3*coveredFigure] < 2 || resident[clueCount-1] < 2 || slices.Max(stranger) > 1e-9 {
		t.Errorf("a resident has the clues %v, and a stranger %v", resident, stranger)
	}
}

func TestARingPointsToItsMiddle(t *testing.T) {
	a, middle := area{width: 4000, height: 4000}, complex(700, -400)
	var ring trail
	for i := range 12 {
		centre := middle + cmplx.Rect(home.Radius+100, float64(i)*math.Pi/6)
		ring = append(ring, mark{&cell{centre: centre, half: 125 + 125i}, 3})
	}
	random := rand.New(rand.NewPCG(1, 0))
	l := lineup{features([]trail{ring}, allZones, middle)}
	for range 200 {
		l = append(l, features([]trail{ring}, allZones, a.address(random)))
	}
	named := newChart(a).with([]trail{ring}, allZones, fit([]lineup{l}, allZones, 1)).best()
	if cmplx.Abs(named-middle) > NearMetres {
		t.Errorf("it names %v", named)
	}
}

func TestWhatCannotBeAudited(t *testing.T) {
	for want, c := range map[string]struct {
		text  string
		users int
	}{
		"recurring task with a map":              {hourly, UsualUsers},
		fmt.Sprintf("from %d to", fewestUsers):   {hourly + bigMap, fewestUsers - 1},
		fmt.Sprintf("to %d users", mostUsers):    {hourly + bigMap, mostUsers + 1},
		"Audit one district, with all its users": {hourly + bigMap + strings.Replace(monthly, "250", "50", 1), UsualUsers},
	} {
		if _, err := Run(t.Context(), taskOf(t, c.text), c.users, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ended, taskOf(t, hourly+townMap), fewestUsers, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("after its context has ended, got %v", err)
	}
}
