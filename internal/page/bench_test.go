package page

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
)

// BenchmarkRequests has 100,000 objects. A first request also builds what later ones reuse.
func BenchmarkRequests(b *testing.B) {
	listed, mapped := oneOff(madeUp(streets(100_000), 0)), oneOff(madeUp(region(), 0))
	for _, c := range []struct {
		name, target string
		cloud        *fakeCloud
	}{
		{"page", "truths?offset=50000&limit=20", listed}, {"search", "truths?search=street-777&limit=20", listed},
		{"search cells", "truths?search=0.123&limit=20", mapped}, {"sort values", "truths?sort=value&limit=20", listed},
		{"sort names", "truths?sort=object&limit=20", listed}, {"map", "map", mapped}, {"csv", "truths.csv", mapped}, {"geojson", "truths.geojson", mapped},
	} {
		for _, first := range []bool{true, false} {
			b.Run(fmt.Sprintf("%s/first=%t", c.name, first), func(b *testing.B) {
				h := c.cloud.handler()
				size := request(h, http.MethodGet, "/api/"+c.target).Body.Len()
				for b.Loop() {
					if first {
						h = c.cloud.handler()
					}
					request(h, http.MethodGet, "/api/"+c.target)
				}
				b.ReportMetric(float64(size)/1000, "kB")
			})
		}
	}
}

// cityCampaign has a month of hours and a year of summaries on disk, of a city of 20 km at 250 m, pooled up to 2 km.
// Half of a summary's cells have a value.
func cityCampaign(b *testing.B) (handler func() http.Handler) {
	t := summarised(0).windows.window(hour(0)).Result.Task
	t.Time = &task.Time{Timezone: "+01:00"}
	t.Map = &task.Map{South: 52.4, West: 13.2, North: 52.5796, East: 13.4947}
	t.Summary = &task.Summary{Every: "month", Cell: 250, MaxCell: 2000}
	folder := history.Folder(b.TempDir())
	save := func(run *task.Task, shift int) {
		result := madeUp(run, shift)
		for j := 1; j < len(result.Truths); j += 2 {
			result.Truths[j] = task.Truth{Status: task.StatusWithheld}
		}
		if err := folder.Of(run).Save(result, ""); err != nil {
			b.Fatal(err)
		}
	}
	if err := t.Check(); err != nil {
		b.Fatal(err)
	}
	for n := range 720 {
		save(t.Window(hour(n)), n)
	}
	for n := range 12 {
		save(t.SummaryFrom(time.Date(2025, time.Month(4+n), 1, 0, 0, 0, 0, t.Zone())), n)
	}
	return func() http.Handler { return must(Handler(town(0).status, folder, folder.Summaries(), t, Options{})) }
}

func BenchmarkCampaignAPI(b *testing.B) {
	h := cityCampaign(b)()
	for _, target := range []string{
		"api/status", "api/now", "api/history?id=0&windows=168", "api/values.csv",
		"summary/api/result", "summary/api/map", "summary/api/truths?sort=value&empty=omit&limit=8",
		"summary/api/history?id=0", "summary/api/maps", "summary/api/values?lat=52.5&lon=13.3", "summary/api/truths.geojson",
	} {
		b.Run(target, func(b *testing.B) {
			size := 0
			for b.Loop() {
				r, response := httptest.NewRequest(http.MethodGet, "/"+target, nil), httptest.NewRecorder()
				r.Header.Set("Accept-Encoding", "gzip")
				h.ServeHTTP(response, r)
				if response.Code != http.StatusOK {
					b.Fatal(response.Body)
				}
				size = response.Body.Len()
			}
			b.ReportMetric(float64(size)/1000, "kB")
		})
	}
}

// BenchmarkPage times Chromium by the clock, from asking for a campaign's page to the frame that has the level, the map,
// the table and a history. A second visit has the first one's cache.
func BenchmarkPage(b *testing.B) {
	browser, handler := startBrowser(b), cityCampaign(b)
	for _, link := range []struct{ name, conditions string }{
		{"loopback", `"latency":0,"downloadThroughput":-1`},
		{"150 ms and 1.6 Mbit/s", `"latency":150,"downloadThroughput":200000`},
	} {
		b.Run(link.name, func(b *testing.B) {
			totals := map[string]float64{}
			for b.Loop() {
				url, p := serve(b, handler()), &tab{browser.NewTab(b, true)}
				clock := func() float64 { return must(strconv.ParseFloat(p.Run(`performance.now()`), 64)) }
				p.resize(phone, 664)
				p.Call("Network.enable", "{}")
				p.Call("Network.emulateNetworkConditions", `{"offline":false,"uploadThroughput":-1,`+link.conditions+`}`)
				for _, visit := range []string{"ms/first-visit", "ms/second-visit"} {
					p.Visit("about:blank")
					p.Visit(url)
					p.Await(`$('#now strong') && $('#rows tr') && $('#reading strong')`)
					totals[visit] += clock()
				}
				asked := clock()
				p.find("52.5, 13.3")
				p.See("#history-title", "Your cell")
				totals["ms/my-cell"] += clock() - asked
				p.Await(`$('#history .dot')`)
				totals["ms/its-history"] += clock() - asked
				p.Close()
			}
			for unit, total := range totals {
				b.ReportMetric(total/float64(b.N), unit)
			}
		})
	}
}
