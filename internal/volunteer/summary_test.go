package volunteer_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/rehearsal"
	"github.com/soothsum/soothsum/internal/volunteer"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

const streets = `
protocol = "mpc"
every = "1h"
unit = "µg/m³"
range = [0, 500]
bands = [{ name = "good", up_to = 15 }, { name = "poor" }]
map = { south = 48.1, west = 11.5, north = 48.2, east = 11.6 }
summary = { every = "month", cell = 250 }
`

// The volunteer lives at the first. The others are kilometres away.
var doorstep, market, bridge = walked[2], walked[0], walked[1]

func csvRow(at time.Time, place task.Row, value float64) string {
	return fmt.Sprintf("%s,%v,%v,%v\n", at.Format(time.RFC3339), place.Lat, place.Lon, value)
}

// stored has a link's records in the browser, as text. The page names its database after the link's folder.
func (p *tab) stored(link string) string {
	return p.Run(fmt.Sprintf(`(async () => {
		const done = request => new Promise((keep, fail) => (request.onsuccess = () => keep(request.result), request.onerror = fail));
		const { name } = (await indexedDB.databases()).find(each => each.name.includes(%q));
		const database = await done(indexedDB.open(name)), records = database.transaction('records').objectStore('records');
		const [keys, values] = await Promise.all([done(records.getAllKeys()), done(records.getAll())]);
		database.close();
		return values.map((value, i) => keys[i] + '=' + (value.buffer ? new TextDecoder().decode(value) : value)).join();
	})()`, must(wire.ParseInvites(link)).Folders()[0]))
}

// openSummary sends one walk from an hour that has closed, and one from the hour that is under way.
func (c *campaign) openSummary(t *testing.T) {
	now := time.Now().UTC().Truncate(time.Minute)
	start := now.Add(-150 * time.Minute)
	c.post(t, fmt.Sprintf("name = 'streets'\njoin_deadline = '1s'\ntime = { start = %s }", start.Format(time.RFC3339))+streets)
	link := c.link(t, "")
	p := c.open(t, link, false)
	p.lookUntil(`/the summary of task.*the map as one area/.test($('#terms').textContent)`)
	p.See("#facts", "Every month there is a summary: a map in squares of 250 m")
	p.pick("walks.csv", "time,lat,lon,value\n"+csvRow(start, market, 40)+csvRow(now, doorstep, 10)+csvRow(now, bridge, 20))
	p.hear("#picked", "walks.csv gives 3 readings")
	p.hear("#state", "say where your home is")
	p.Click("#send")
	p.Await(`document.activeElement.id === 'home-title'`)
	p.inspect("9-home")

	answer := func(choice string) {
		p.Run(fmt.Sprintf(`($('#home-part').open = true, $('#home-%s').click())`, choice))
		p.activate("#home-save")
	}
	p.StandAt(doorstep.Lat, doorstep.Lon, 120)
	p.typeIn("#value-0", "12")
	p.Press("Enter")
	p.hear("#added", "known only to 120 m")
	p.Run(`($('#value-0').value = '', $('#entry').dispatchEvent(new Event('input')))`)
	answer("here")
	p.hear("#home-failure", "known only to 120 m")
	answer("none")
	p.seeValues("#tally", "3 values to the summary")
	answer("guess")
	p.hear("#home-state", "where most of your walks begin or end")
	p.See("#near-home", "kept off the map")
	p.StandAt(doorstep.Lat, doorstep.Lon, 10)
	answer("here")
	p.hear("#home-state", "5.3 km north-west of the middle")
	p.See("#near-home", "1 reading near your home")
	p.seeValues("#tally", "2 values to the summary")
	p.seeValues("#sending", "40 µg/m³")
	// The cloud may still be closing the hours that it has missed.
	p.lookUntil(`$('#late').textContent.includes('For 1 reading, the area’s result has closed') && $('#frequent').textContent.includes('15')`)
	p.seeValues("#frequent", "The whole area")
	p.seeValues("#frequent", "15 µg/m³") // the doorstep's reading counts here

	p.hear("#deadline", "for the area’s result, and by")
	p.inspect("9-summary-ready")
	p.activate("#send")
	p.seeFate(volunteer.Sent, "3 readings")
	if uploads := c.uploads(t); len(uploads) != 2 {
		t.Errorf("the cloud holds %d uploads", len(uploads))
	}
	p.inspect("10-summary-sent")
	p.Reload()
	p.hear("#home-state", "5.3 km north-west of the middle")
	p.hear("#state", "Sent.")

	// A home that moves changes what the summary should have.
	p.Run(fmt.Sprintf(`$('#home-place').value = '%v, %v'`, market.Lat, market.Lon))
	answer("typed")
	p.hear("#state", "changes are not sent")
	p.seeValues("#sending", "10 µg/m³")
	answer("guess")
	p.hear("#home-state", "your walks")
	p.activate("#send") // which saves where the walks end
	p.hear("#state", "Sent.")
	p.activate("#withdraw")
	p.hear("#state", "Taken back")

	answer("here")
	p.hear("#home-state", "5.3 km north-west of the middle")
	traces := []string{user.WalksKey + "=", fmt.Sprint(doorstep.Lat)}
	before := p.stored(link)
	p.Run(`window.confirm = () => true`)
	p.activate("#clear")
	p.Await(`$('#clear').hidden && !$('#home-state').textContent`)
	after := p.stored(link)
	for _, trace := range traces {
		if was, is := strings.Contains(before, trace), strings.Contains(after, trace); !was || is {
			t.Errorf("the browser held %q before: %t, and after: %t", trace, was, is)
		}
	}
}

// closedSummary has a period of two hours that is over. The area reads 20 in the first and 40 in the second. Everyone
// walks in the second, with a sensor that reads 10 too high, and stands beside a station for a while.
func (c *campaign) closedSummary(t *testing.T) {
	start := time.Now().UTC().Truncate(time.Hour).Add(-48 * time.Hour)
	second, end, station := start.Add(time.Hour), start.Add(2*time.Hour), bridge
	references := filepath.Join(t.TempDir(), "station.csv")
	check(os.WriteFile(references, []byte("time,lat,lon,value\n"+csvRow(start, station, 10)+csvRow(second, station, 30)), 0o600))
	terms := fmt.Sprintf("name = 'festival'\ntime = { start = %s, end = %s }\nreferences = { file = %q }",
		start.Format(time.RFC3339), end.Format(time.RFC3339), references)
	runKey := func(from time.Time, isSummary bool) string {
		period := &task.Time{Start: task.MomentOf(from), End: task.MomentOf(end), Bucket: task.Duration{Duration: time.Hour}}
		return rehearsal.RunKey(&task.Task{IsSummary: isSummary, Time: period})
	}
	results := c.postFor(t, terms+streets, map[string]int{runKey(start, false): 5, runKey(second, false): 5, runKey(start, true): 5})
	// Fixed sensors give the levels. Being at home, they give the summary nothing.
	for hour, at := range []time.Time{start, second} {
		c.crowdAt(t, fmt.Sprint(doorstep.Lat, ",", doorstep.Lon), 5, func(int) task.Rows {
			return task.Rows{{Time: at, Lat: doorstep.Lat, Lon: doorstep.Lon, Value: float64(20 + 20*hour)}}
		})
		<-results
	}
	p := c.open(t, c.link(t, ""), false)
	p.lookUntil(`$('#terms').textContent.includes('the summary of task')`)
	p.pick("walk.csv", "time,lat,lon,value\n"+csvRow(second, market, 62)+csvRow(second, station, 40))
	p.hear("#picked", "gives 2 readings")
	p.Run(`$('#home-typed').click()`)
	p.typeIn("#home-place", fmt.Sprintf("(%v, %v)", doorstep.Lat, doorstep.Lon))
	p.Press("Enter")
	p.seeValues("#tally", "2 values to the summary")
	p.Click("#send")
	p.hear("#state", "Sent.")
	p.seeValues("#sending", "The station, 5.2 km south-east of home")
	c.crowd(t, 4, func(k int) task.Rows {
		return task.Rows{
			{Time: second, Lat: market.Lat, Lon: market.Lon, Value: []float64{60, 61, 63, 64}[k]},
			{Time: second, Lat: station.Lat, Lon: station.Lon, Value: []float64{39, 39.5, 40.5, 41}[k]},
		}
	})
	for range results { // until the cloud has gone
	}
	p.lookUntil(`$('#result').textContent.includes('The summary of')`)
	p.See("#result", "5 people took part")
	p.See("#result .band", "poor")
	p.See(".readout", "km south-east of home")
	p.Await(`$('.map .square').getBoundingClientRect().width > 30`) // the map is of the squares, however far home is
	p.Click(".map .square + .square")
	p.hear(".readout", "The station, 5.2 km south-east of home: 20 µg/m³")
	p.seeFate(volunteer.Counted, "2 readings")
	// The market's 62 was 22 above its hour's level, and the mean level is 30. The station then takes 10 off.
	for _, cell := range []string{"td:nth-child(2)", "td:last-child"} {
		shown := must(strconv.ParseFloat(p.Run(fmt.Sprintf(`parseFloat($('#result %s').textContent)`, cell)), 64))
		if math.Abs(shown-42) > 1 {
			t.Errorf("%s shows %v", cell, shown)
		}
	}
	p.inspect("11-summary")
}

// sensorWarnings draws a result that would take two days of windows to come by.
func (c *campaign) sensorWarnings(t *testing.T) {
	p := c.open(t, c.first.PageURL, true)
	result := volunteer.Result{
		Task: "streets", Units: map[string]string{"PM2.5": "µg/m³"},
		Scores:  []volunteer.Score{{Quantity: "PM2.5", Reliability: 0.05, Faulty: true}},
		Own:     []volunteer.Comparison{{Own: task.Line{Object: "Park", Value: "7"}, Crowd: &task.Line{Value: "9", Status: "disputed"}}},
		Sensors: []volunteer.Sensor{{Quantity: "PM2.5", Own: 7, Area: 18.26, Values: 48, Stuck: true}},
	}
	view := must(json.Marshal(volunteer.View{Results: []volunteer.Result{result}}))
	p.Await(`$('#alert').textContent.includes('your own link')`)
	p.Run(fmt.Sprintf(`import('./result.js').then(module => module.showResults(%s))`, view))
	p.See(".glossary", "Disputed means that a third")
	p.See(".score", "may be faulty")
	p.See(".sensor", "yours averaged 7 µg/m³, and the area’s 18.3 µg/m³")
	p.See(".sensor", "seems stuck")
}
