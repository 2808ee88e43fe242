package task

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"

	"github.com/soothsum/soothsum/internal/results"
)

const (
	area  = "[map]\nsouth = 48.1\nwest = 11.5\nnorth = 48.12\neast = 11.53\ncell = 500\n"
	hours = "[time]\nstart = 2026-03-14T08:00:00\nend = 2026-03-14T10:00:00\nbucket = '1h'\n"
	air   = "name = 'air'\nrange = [0, 500]\n"
)

const twoQuantities = "name = 'air'\n" + area + hours + "[[quantity]]\nname = 'PM2.5'\nrange = [0, 500]\n[[quantity]]\nname = 'smell'\nlabels = ['=1+1', '\"a\", b']\n"

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line that says %q", err, want)
	}
}

func load(t *testing.T, text string) *Task {
	t.Helper()
	terms, err := Load(write(t, "task.toml", text))
	if err != nil {
		t.Fatal(err)
	}
	return terms
}

func TestEveryPointFallsInTheCellThatHoldsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		m := Map{South: 160*random.Float64() - 80, West: 350*random.Float64() - 180, Cell: 5 + 1000*random.Float64()}
		m.North, m.East = m.South+0.05, m.West+0.2
		g, point := m.grid(), orb.Point{m.West + 0.2*random.Float64(), m.South + 0.05*random.Float64()}
		cell, inside := g.Cell(point.Lat(), point.Lon())
		if !inside || cell >= g.Levels()[0] || !g.Bound(cell).Pad(1/1e7).Contains(point) {
			t.Fatalf("%+v: %v is put in %v", m, point, g.Bound(cell))
		}
		if first := g.Bound(0); math.Abs(geo.BoundHeight(first)/m.Cell-1) > 0.01 || math.Abs(geo.BoundWidth(first)/m.Cell-1) > 0.01 {
			t.Fatalf("%+v: a cell is %g by %g m", m, geo.BoundWidth(first), geo.BoundHeight(first))
		}
		if _, inside := g.Cell(m.South-1e-6, point.Lon()); inside {
			t.Fatalf("%+v: a point to the south is inside", m)
		}
	}
}

func TestOwnReadingsDoNotHideAPooledCell(t *testing.T) {
	result := Withheld(load(t, `name = "air"
protocol = "mpc"
range = [0, 500]
map = { south = 48.10, west = 11.50, north = 48.14, east = 11.56, cell = 500, max_cell = 2000 }`))
	layout := result.Task.Layout()
	pooled, _ := layout.Cell(48.101, 11.501)
	alone, _ := layout.Cell(48.139, 11.559)
	middle, _ := layout.Parent(pooled)
	largest, _ := layout.Parent(middle)
	result.Truths[largest] = Truth{Value: 20, Observers: 3}
	result.FillOwn([]Reading{{Object: pooled, Value: 9}, {Object: alone, Value: 7}})
	if got := result.Truths[pooled]; got.Status != StatusWithheld {
		t.Errorf("the pooled cell is %+v", got)
	}
	if got := result.Truths[alone]; got.Status != StatusOwn || got.Value != 7 {
		t.Errorf("the cell with nothing published around it is %+v", got)
	}
	if got, _ := layout.Covering(result.Truths, pooled); got != largest {
		t.Errorf("cell %d covers the pooled one, want %d", got, largest)
	}
	if _, published := layout.Covering(result.Truths, alone); published {
		t.Error("a user's own reading counts as published")
	}
}

func TestEveryFormatHasTheSameLines(t *testing.T) {
	result := &Result{Task: load(t, twoQuantities), Truths: make([]Truth, 100), Converged: true}
	result.Truths[0], result.Truths[1].Status, result.Truths[51] = Truth{Value: 12.5, Uncertainty: 1, Observers: 3}, StatusWithheld, Truth{Value: 1, Status: StatusTie}
	result.Truths[2].Status = StatusWithheld
	result.FillOwn([]Reading{{Object: 0, Value: 9}, {Object: 2, Value: 7}})
	want := slices.Collect(result.Lines())
	if want[0].Value != "12.5" || want[1].Value != "" || want[2].Value != "7" || want[2].Status != "own" || want[51].Status != "tie" || !strings.Contains(string(result.CSV()), ",'=1+1,") {
		t.Errorf("got\n%s", result.CSV())
	}
	for _, name := range []string{"r.csv", "r.JSON", "r.geojson"} {
		path := filepath.Join(t.TempDir(), name)
		if err := result.Write(path, PrivateFile); err != nil {
			t.Fatal(err)
		}
		sheet, err := ReadSheet(path)
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.Collect(sheet.Lines); !slices.EqualFunc(got, want, func(a, b Line) bool {
			if b.IsLabel = a.IsLabel; name != "r.geojson" {
				b.Cell = orb.Bound{}
			}
			return a == b
		}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	for name, forged := range map[string]string{
		"twice.csv":    "object,value,uncertainty,observers,status,value\na,999,,3,ok,1\n",
		"wide.csv":     "object,value,uncertainty,observers,status\n" + strings.Repeat(",", 1<<20),
		"cased.json":   strings.Replace(string(results.Sheet[Line](result.Sheet()).Bytes(results.JSON)), `"truths":`, `"truths":[],"Truths":`, 1),
		"bare.geojson": regexp.MustCompile(`\{"type":"Polygon".*?\}`).ReplaceAllString(string(results.Sheet[Line](result.Sheet()).Bytes(results.GeoJSON)), "null"),
	} {
		_, err := ReadSheet(write(t, name, forged))
		wantError(t, err, "is not a result as peer writes it")
	}
	var collection struct {
		Type     string
		Features []struct {
			Geometry struct{ Coordinates orb.Polygon }
		}
	}
	err := json.Unmarshal(results.Sheet[Line](result.Sheet()).Bytes(results.GeoJSON), &collection)
	if ring := collection.Features[0].Geometry.Coordinates[0]; err != nil || collection.Type != "FeatureCollection" || ring[0] != (orb.Point{11.5, 48.1}) || !ring.Closed() || ring.Orientation() != orb.CCW {
		t.Errorf("got %+v, %v", ring, err)
	}
}

func FuzzTaskFile(f *testing.F) {
	f.Add(minimal + "method = 'crh'\nround_deadline = '1d2h'\nexpected_users = 7\nkeys = 'dealt'")
	f.Add("name = 'walk'\nevery = '1h'\n" + area + hours + "[[quantity]]\nname = 'q'\nlabels = ['x', 'y']")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "file") || strings.Contains(text, `\`) {
			return // it would read whatever file the fuzzer named
		}
		if loaded, err := Load(write(t, "task.toml", text)); err == nil {
			if err := loaded.Check(); err != nil || loaded.RoundWait(0) <= 0 {
				t.Errorf("loaded %+v: %v", loaded, err)
			}
		}
	})
}
