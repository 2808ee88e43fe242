package volunteer_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/task"
)

// BenchmarkAFile times the page from when a volunteer picks a log until it says what that gives. The task is a
// campaign's, so the log goes to an hour and to a summary, and is kept away from home.
func BenchmarkAFile(b *testing.B) {
	c, now := newCampaign(b), time.Now().UTC().Truncate(time.Minute)
	start := now.Add(-150 * time.Minute)
	c.post(b, fmt.Sprintf("name = 'streets'\njoin_deadline = '1s'\ntime = { start = %s }", start.Format(time.RFC3339))+streets)
	for _, rows := range []int{2000, 100_000} {
		b.Run(fmt.Sprint(rows, " rows"), func(b *testing.B) {
			var log strings.Builder
			for i := range rows {
				along := float64(i) / float64(rows)
				place := task.Row{Lat: math.Round(48.11e5+8e3*along) / 1e5, Lon: math.Round(11.55e5+4e3*math.Sin(9*along)) / 1e5}
				log.WriteString(csvRow(start.Add(time.Duration(along*float64(now.Sub(start)))), place, float64(i%400)/10))
			}
			for b.Loop() {
				b.StopTimer()
				p := c.open(b, c.link(b, ""), true)
				p.lookUntil(`/the summary of task/.test($('#terms').textContent)`)
				p.Run(`($('#home-part').open = true, $('#home-guess').click(), $('#home-save').click())`)
				p.hear("#home-state", "where most of your walks begin or end")
				b.StartTimer()
				p.pick("walks.csv", "time,lat,lon,value\n"+log.String())
				p.hear("#picked", "walks.csv gives")
			}
		})
	}
}
