package page

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
)

// twoResults is a cloud whose task has a summary.
type twoResults struct{ windows, summaries *fakeCloud }

func (c twoResults) handler() http.Handler {
	return must(Handler(c.windows.status, c.windows, c.summaries, nil, Options{}))
}

// summarised has three hours of a whole area, and some months of 10 by 8 cells, pooled up to 500 m.
// In a month, the first cell, the last large one and two stations have values. The stations swap their numbers each month.
func summarised(months int) twoResults {
	t := task.Default()
	t.Name, t.Protocol, t.Every.Duration, t.Time = "Town air", task.MPC, time.Hour, &task.Time{Timezone: "+01:00"}
	t.Map = &task.Map{South: 52.5, West: 13.4, North: 52.517, East: 13.436}
	t.Summary = &task.Summary{Every: "month", Cell: 250, MaxCell: 500}
	bands := []task.Band{{Name: "good", UpTo: new(15.0)}, {Name: "<b>poor</b>"}}
	t.Quantities = []task.Quantity{{Name: "PM2.5", Measure: task.Measure{Unit: "µg/m³", Range: []float64{0, 500}, Bands: bands}}}
	if err := t.Check(); err != nil {
		panic(err)
	}
	c := twoResults{recurring(&t, 3), &fakeCloud{}}
	c.windows.window = func(start time.Time) *history.Window {
		return windowOf(t.Window(start), map[int]float64{0: 10 + start.Sub(firstStart).Hours()})
	}
	for n := range months {
		c.summaries.starts = append(c.summaries.starts, time.Date(2026, time.Month(3+n), 1, 0, 0, 0, 0, t.Zone()))
	}
	c.summaries.window = func(start time.Time) *history.Window {
		run, north := t.SummaryFrom(start), int(start.Month())%2
		run.Summary.Stations = make([]task.Station, 2)
		run.Summary.Stations[north], run.Summary.Stations[1-north] = task.Station{Lat: 52.51, Lon: 13.41}, task.Station{Lat: 52.505, Lon: 13.42}
		return windowOf(run, map[int]float64{0: 12, 99: 30, 100 + north: 77, 101 - north: 55})
	}
	return c
}

func windowOf(run *task.Task, values map[int]float64) *history.Window {
	result := task.Withheld(run)
	result.Converged, result.Users, result.Stayed, result.Rounds = true, 9, 9, 4
	for object, value := range values {
		result.Truths[object] = task.Truth{Value: value, Uncertainty: 1, Spread: 4, Observers: 6}
	}
	start, end := run.Period()
	return &history.Window{Start: start, End: end, Result: result}
}

func TestSummariesHaveTheSameAPI(t *testing.T) {
	h := summarised(2).handler()
	hourly, monthly := get[progressReply](t, h, "/api/status"), get[progressReply](t, h, "/summary/api/status")
	if !hourly.HasSummaries || hourly.IsSummary || hourly.Windows != 3 || !monthly.IsSummary || monthly.Windows != 2 {
		t.Errorf("the statuses are %+v and %+v", hourly, monthly)
	}
	april, march := get[overviewReply](t, h, "/summary/api/result"), get[overviewReply](t, h, "/summary/api/result?window=2026-03-20")
	if len(april.Map.Stations) != 2 || len(april.Quantities[0].Bands) != 2 || april.Quantities[0].Places == march.Quantities[0].Places {
		t.Errorf("April is %+v, and March %+v", april, march)
	}
	cells := get[struct{ Spreads, Bands []*float64 }](t, h, "/summary/api/map")
	if len(cells.Bands) != 102 || *cells.Bands[0] != 0 || cells.Bands[1] != nil || *cells.Bands[99] != 1 || *cells.Spreads[0] != 4 {
		t.Errorf("the map has %v", cells)
	}
	if got := get[listing](t, h, "/summary/api/truths?search=poor&sort=band"); got.Matches != 3 {
		t.Errorf("%d are poor", got.Matches)
	}
	got := get[[]record](t, h, "/summary/api/values?name=station+1")
	if len(got) != 2 || got[0].Object != "station 2" || got[0].Value != 77.0 || got[1].Value != 77.0 || got[0].Size != 0 {
		t.Errorf("a station that changed its number has %v", got)
	}
	download := request(h, http.MethodGet, "/summary/api/truths.csv")
	if name := download.Header().Get("Content-Disposition"); !strings.Contains(name, "town-air-summary-20260331T230000Z.csv") {
		t.Errorf("the download is %s", name)
	}
	if to := request(h, http.MethodGet, "/summary").Header().Get("Location"); to != "./#results=summary" {
		t.Errorf("/summary leads to %q", to)
	}
	if code := request(town(1).handler(), http.MethodGet, "/summary/").Code; code != http.StatusNotFound {
		t.Errorf("with no summary, the status is %d", code)
	}
}

func testSummaries(t *testing.T, b *browser) {
	p := b.open(t, serve(t, summarised(2).handler())+"/summary/", desktop)
	p.See("#about", "Summary for April 2026 · 80 cells of 250 m")
	p.See("#legend", "good up to 15, <b>poor</b> over 15")
	p.See("#reading", "30.0 ± 1.0 µg/m³, <b>poor</b>") // the highest cell, though the stations are higher
	p.See("#history-title", "Highest value")
	p.See("#rows td.band", "<b>poor</b>")
	p.Click("#rows tr button")
	p.See("#history-title", "station 1")
	p.See("#reading", "77.0")
	p.Await(`!$('#chosen-cell').hidden && $('#chosen-cell').offsetWidth < $('#map').offsetWidth / 10`)
	p.press("#map", "ArrowRight")
	p.Await(`location.hash.includes('site=43') && $('#csv').href.includes('/summary/api/')`)

	p.Click("#show-frequent")
	p.See("#about", "The whole area as one cell")
	p.See("#reading", "12.0 ± 1.0 µg/m³, good")
	p.See("#reading", "spread 4 µg/m³")
	p.Await(`$('#map-card').hidden && location.hash === '#results=frequent'`)

	p = b.open(t, serve(t, summarised(0).handler()), phone)
	p.See("#now", "good")
	p.See("#history-title", "Whole area")
	p.Click("#show-summary")
	p.See("#empty", "The first summary will appear")
}

func testWideLastCell(t *testing.T, b *browser) {
	terms := streets(0)
	terms.Map = &task.Map{South: 0, West: 0, North: 0.05, East: 0.05, Cell: 2000} // 2 km and 3.6 km each way
	p := b.open(t, serve(t, oneOff(madeUp(terms, 0)).handler())+"#site=0", desktop)
	p.See("#about", "4 cells of 2 km")
	p.awaitMap()
	first := p.Run(`$('#chosen-cell').offsetWidth`)
	p.find("0.049, 0.049")
	p.See("#history-title", "0.03398N 0.03398E")
	p.Await(`Math.abs($('#chosen-cell').offsetWidth / ` + first + ` - 1.78) < 0.03`)
}
