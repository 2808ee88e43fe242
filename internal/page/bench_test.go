package page

import (
	"fmt"
	"net/http"
	"testing"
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
