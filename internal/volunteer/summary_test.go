package volunteer_test

import (
	"encoding/json"
	"fmt"
	"math"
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
		return values.map((value, i) => keys[i] + '=' + new TextDecoder().decode(value)).join();
	})()`, must(wire.ParseInvites(link)).Folders()[0]))
}

// openSummary sends one walk from an hour that has closed, and one from the hour that is under way.
func (c *campaign) openSummary(t *testing.T) {
	now := time.Now().UTC().Truncate(time.Minute)
	start := now.Add(-150 * time.Minute)
	c.post(t, fmt.Sprintf("name = 'streets'\njoin_deadline = '1s'\ntime = { start = %s }", start.Format(time.RFC3339))+streets)
	link := c.link(t, "")
	p := c.open(t, link, false)
	p.Run(`window.looking = setInterval(() => dispatchEvent(new Event('online')), 500)`)
	p.Await(`$('#terms').textContent.includes('the summary of task')`)
	p.Await(`$('#terms').textContent.includes('the map as one area')`)
	p.Run(`clearInterval(looking)`)
	p.See("#facts", "Every month there is a summary: a map in squares of 250 m")
	p.pick("walks.csv", "time,lat,lon,value\n"+csvRow(start, market, 40)+csvRow(now, doorstep, 10)+csvRow(now, bridge, 20))
	p.hear("#picked", "walks.csv gives 3 readings")
	p.hear("#state", "say above where your home is")
	p.Await(`$('#send').ariaDisabled === 'true'`)
	p.inspect("9-home")

	p.Call("Browser.grantPermissions", `{"permissions":["geolocation"]}`)
	standAtHome := func(accuracy int) {
		p.Call("Emulation.setGeolocationOverride", fmt.Sprintf(`{"latitude":%v,"longitude":%v,"accuracy":%d}`, doorstep.Lat, doorstep.Lon, accuracy))
	}
	answer := func(choice string) {
		p.Run(fmt.Sprintf(`$('#home-%s').click()`, choice))
		p.activate("#home-save")
	}
	standAtHome(120)
	p.typeIn("#value-0", "12")
	p.Press("Enter")
	p.hear("#added", "known only to 120 m")
	answer("here")
	p.hear("#home-failure", "known only to 120 m")
	answer("none")
	p.See("#tally", "3 values to the summary")
	answer("guess")
	p.hear("#home-state", "where most of your walks begin or end")
	p.See("#near-home", "of walks.csv")
	standAtHome(10)
	answer("here")
	p.hear("#home-state", "48.1904, 11.5109")
	p.See("#near-home", "1 reading of walks.csv")
	p.See("#tally", "2 values to the summary")
	p.See("#sending", "40 µg/m³")
	p.See("#late", "For 1 reading, the area’s result has closed")
	p.See("#frequent", "The whole area")
	p.See("#frequent", "15 µg/m³") // the doorstep's reading counts here

	p.activate("#send")
	p.hear("#state", "2 values for the summary, and 1 value for the area’s result")
	if uploads := c.uploads(t); len(uploads) != 2 {
		t.Errorf("the cloud holds %d uploads", len(uploads))
	}
	p.inspect("10-summary-sent")
	p.Reload()
	p.hear("#home-state", "48.1904, 11.5109")
	p.See("#standing", "2 values for the summary")

	// A home that moves changes what the summary should have.
	p.Run(fmt.Sprintf(`($('#home-lat').value = %v, $('#home-lon').value = %v)`, market.Lat, market.Lon))
	answer("typed")
	p.hear("#state", "changes that are not sent")
	p.See("#sending", "10 µg/m³")
	answer("guess")
	p.hear("#home-state", "your walks")
	p.activate("#send") // which saves where the walks end
	p.hear("#state", "Sent, scrambled")
	p.activate("#withdraw")
	p.hear("#state", "Taken back")

	answer("here")
	p.hear("#home-state", "48.1904, 11.5109")
	traces := []string{user.WalkEndsKey, fmt.Sprint(doorstep.Lat)}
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

// closedSummary has a period that is over, and a summary that closes with its fifth upload.
func (c *campaign) closedSummary(t *testing.T) {
	start := time.Now().UTC().Truncate(time.Hour).Add(-48 * time.Hour)
	period := fmt.Sprintf("time = { start = %s, end = %s }", start.Format(time.RFC3339), start.Add(time.Hour).Format(time.RFC3339))
	summary := &task.Task{IsSummary: true, Time: &task.Time{Start: task.MomentOf(start), End: task.MomentOf(start.Add(time.Hour))}}
	summary.Time.Bucket.Duration = time.Hour
	results := c.postFor(t, "name = 'festival'\n"+period+streets, map[string]int{rehearsal.RunKey(summary): 5})
	p := c.open(t, c.link(t, ""), false)
	p.Run(`window.looking = setInterval(() => dispatchEvent(new Event('online')), 500)`)
	p.Await(`$('#terms').textContent.includes('the summary of task')`)
	p.Run(`clearInterval(looking)`)
	p.pick("walk.csv", "time,lat,lon,value\n"+csvRow(start, market, 42))
	p.hear("#picked", "gives 1 reading")
	p.Run(`($('#home-none').click(), $('#home-save').click())`)
	p.See("#tally", "1 value to the summary")
	p.Run(`$('#send').click()`)
	p.hear("#state", "1 value for the summary")
	c.crowd(t, 4, func(k int) task.Rows {
		return task.Rows{{Time: start, Lat: market.Lat, Lon: market.Lon, Value: []float64{40, 41, 43, 44}[k]}}
	})
	for range results { // until the cloud has gone
	}
	p.Run(`setInterval(() => dispatchEvent(new Event('online')), 500)`)
	p.Await(`(() => {
		const list = $('#which-result'), at = [...list.options].findIndex(option => option.text.includes('the summary'));
		return at >= 0 && (list.selectedIndex = at, list.dispatchEvent(new Event('change')));
	})()`)
	p.See("#result", "The summary of")
	p.See("#result", "5 people took part")
	p.See("#result .band", "poor")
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
	p := c.open(t, c.first.PageURL, false)
	result := volunteer.Result{
		Task: "streets", Units: map[string]string{"PM2.5": "µg/m³"},
		Scores:  []volunteer.Score{{Quantity: "PM2.5", Reliability: 0.05, Faulty: true}},
		Sensors: []volunteer.Sensor{{Quantity: "PM2.5", Own: 7, Area: 18.26, Values: 48, Stuck: true}},
	}
	view := must(json.Marshal(volunteer.View{Results: []volunteer.Result{result}}))
	p.Await(`$('#alert').textContent.includes('your own link')`)
	p.Run(fmt.Sprintf(`import('./result.js').then(module => module.showResults(%s))`, view))
	p.See(".score", "may be faulty")
	p.See(".sensor", "yours averaged 7 µg/m³, and the area’s 18.3 µg/m³")
	p.See(".sensor", "seems stuck")
}
