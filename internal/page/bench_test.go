package page

import (
	"fmt"
	"net/http"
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

// BenchmarkPage times Chromium from asking for the page to the frame that has the map, the table and a history, and then a zoom.
func BenchmarkPage(b *testing.B) {
	city := streets(0)
	city.Protocol, city.Every.Duration, city.Map = task.MPC, time.Hour, &task.Map{South: 52.4, West: 13.2, North: 52.5796, East: 13.4947, Cell: 100, MaxCell: 3200}
	browser := startBrowser(b)
	for _, c := range []struct {
		name string
		made *fakeCloud
	}{{"80 cells, a day", town(24)}, {"a pooled city of 20 km, a week", recurring(city, 168)}} {
		made, folder := c.made, history.Folder(b.TempDir())
		for _, start := range made.starts {
			if err := folder.Save(made.window(start).Result, ""); err != nil {
				b.Fatal(err)
			}
		}
		b.Run(c.name, func(b *testing.B) {
			var first, later, zoom float64
			for b.Loop() {
				url := serve(b, must(Handler(made.status, folder, nil, nil, Options{})))
				for _, total := range []*float64{&first, &later} {
					p := browser.open(b, url, desktop)
					p.Await(`$('#rows tr') && $('#reading strong')`)
					*total += must(strconv.ParseFloat(p.Run(`performance.now()`), 64))
					zoom += must(strconv.ParseFloat(p.Run(`{
						const start = performance.now();
						$('#zoom-in').click();
						return new Promise(end => requestAnimationFrame(() => end(performance.now() - start)));
					}`), 64)) / 2
					p.Call("Page.navigate", `{"url":"about:blank"}`)
				}
			}
			for unit, total := range map[string]float64{"ms/first-visit": first, "ms/later-visit": later, "ms/zoom": zoom} {
				b.ReportMetric(total/float64(b.N), unit)
			}
		})
	}
}
