package page

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
)

type record struct {
	Time, Object, Quantity, Unit, Band, Status string
	Value                                      any
	Spread, Size                               float64
}

func clocks(records []record) string {
	var times []string
	for _, r := range records {
		times = append(times, r.Time[11:16])
	}
	return strings.Join(times, " ")
}

// inSite11 is in the second cell of a town's second row.
const inSite11 = "lat=52.503&lon=13.405"

func TestValuesAreThoseOfTheBucketsThatStartInThePeriod(t *testing.T) {
	h := town(4).handler()
	for query, want := range map[string]string{
		"":           "00:00 00:30 01:00 01:30 02:00 02:30 03:00 03:30",
		"empty=omit": "00:00 00:30 01:00 01:30 03:00 03:30",
		"from=2026-03-14T00:10:00Z&to=2026-03-14T01:30:00.000Z":                "00:30 01:00",
		"from=2026-03-14T04:00":                                                "03:00 03:30", // in the task's zone
		"to=2026-03-14T03:00:00%2B02:00":                                       "00:00 00:30",
		fmt.Sprintf("from=%d&to=%d", hour(1).UnixMilli(), hour(2).UnixMilli()): "01:00 01:30",
		"from=0&to=2026-03-01":                                                 "",
		"from=2027-01-01":                                                      "",
	} {
		got := get[[]record](t, h, "/api/values?quantity=traffic&lat=52.5001&lon=13.4001&"+query)
		if got == nil || clocks(got) != want {
			t.Errorf("%s: got %q, want %q", query, clocks(got), want)
		}
	}
}

func TestValuesAsCSVAndJSON(t *testing.T) {
	h := summarised(1).handler()
	const query = "?from=2026-03-14T01:00:00Z&to=2026-03-14T02:00:00Z" // one area needs no place
	for path, want := range map[string]string{
		"/api/values.csv": `time,object,quantity,value,unit,uncertainty,spread,band,observers,status,lat,lon,size
2026-03-14T01:00:00Z,whole area,PM2.5,11,µg/m³,1,4,good,6,ok,52.5085,13.418,
`,
		"/api/values": `[
{"time":"2026-03-14T01:00:00Z","object":"whole area","quantity":"PM2.5","value":11,"unit":"µg/m³","uncertainty":1,"spread":4,` +
			`"band":"good","observers":6,"status":"ok","lat":52.5085,"lon":13.418,"size":null}
]
`,
	} {
		if got := request(h, http.MethodGet, path+query).Body.String(); got != want {
			t.Errorf("%s:\n%swant\n%s", path, got, want)
		}
	}
}

func TestValuesOfAListedObjectStayText(t *testing.T) {
	h := oneOff(madeUp(markedUp(), 0)).handler()
	if got := get[[]record](t, h, "/api/values?name="+url.QueryEscape(markup)); len(got) != 6 || got[5].Object != markup {
		t.Errorf("got %v", got)
	}
	if got := request(h, http.MethodGet, "/api/values.csv?quantity=size&name=%3D1%2B1").Body.String(); strings.Count(got, "Z,'=1+1,size,") != 3 {
		t.Errorf("got %s", got)
	}
}

func TestValuesFollowAPlaceThroughEdits(t *testing.T) {
	// Moving the north edge far changes the cells' width a little, and so their names.
	f, now := editedTown(func(t *task.Task) { t.Map.North = 52.8 })
	before, after := f.window(hour(0)).Result.Task.Layout().SiteName(0, 11), now.Layout().SiteName(0, 11)
	if before == after {
		t.Fatal("the edit keeps the cell's name")
	}
	for _, place := range []string{inSite11, "name=" + url.QueryEscape(after), "name=" + url.QueryEscape(before)} {
		got := get[[]record](t, f.handler(), "/api/values?quantity=PM2.5&"+place)
		if len(got) != 8 || got[0].Object != before || got[7].Object != after {
			t.Errorf("%s: %v", place, got)
		}
	}
	f, _ = editedTown(func(t *task.Task) { t.Map.Cell, t.Quantities[0].Unit = 500, "mg/m³" })
	got := get[[]record](t, f.handler(), "/api/values?quantity=PM2.5&"+inSite11)
	if len(got) != 8 || got[0].Size != 250 || got[0].Unit != "µg/m³" || got[7].Size != 500 || got[7].Unit != "mg/m³" {
		t.Errorf("with other cells and another unit: %v", got)
	}
	f, _ = editedTown(func(t *task.Task) { t.Quantities = t.Quantities[:1] })
	if got := get[[]record](t, f.handler(), "/api/values?quantity=traffic&"+inSite11); len(got) != 4 {
		t.Errorf("a quantity that was removed: %v", got)
	}
}

func TestValuesComeFromTheSmallestPublishedCell(t *testing.T) {
	h := oneOff(pooledTown()).handler()
	for position, want := range map[string][2]float64{"0.0004&lon=0.0004": {10, 100}, "0.0013&lon=0.0013": {50, 200}, "0.003&lon=0.0004": {90, 400}} {
		if got := get[[]record](t, h, "/api/values?lat="+position); len(got) != 1 || got[0].Value != want[0] || got[0].Size != want[1] {
			t.Errorf("%s: got %v, want %v", position, got, want)
		}
	}
}

func TestValuesSayWhatIsWrong(t *testing.T) {
	mapped, listed := town(3).handler(), oneOff(madeUp(streets(3), 0)).handler()
	for _, c := range []struct {
		handler http.Handler
		query   string
		status  int
		says    string
	}{
		{mapped, "", 400, "a place is needed"},
		{mapped, "lat=52.5", 400, "lon must be degrees"},
		{mapped, "lat=NaN&lon=1", 400, "lat must be degrees"},
		{mapped, inSite11 + "&name=a", 400, "cannot go with"},
		{mapped, inSite11 + "&from=1773446400", 400, "Unix milliseconds"},
		{mapped, inSite11 + "&to=soon", 400, "to must be"},
		{mapped, inSite11 + "&from=2026-03-15&to=2026-03-14", 400, "to is before from"},
		{mapped, inSite11 + "&quantity=ozone", 404, "no quantity"},
		{mapped, "lat=13.405&lon=52.503", 404, "outside the map"},
		{listed, inSite11, 404, "has no map"},
		{listed, "name=Avenue", 404, "no place named"},
		{listed, "name=Street-1&quantity=noise", 404, "this has none"},
		{listed, "name=Street-1&from=2026-03-14", 400, "a task with times"},
		{town(0).handler(), inSite11, 404, "no result yet"},
		{town(yearOfHours + 1).handler(), inSite11 + "&from=0", 400, "up to 9000"},
	} {
		if got := request(c.handler, http.MethodGet, "/api/values?"+c.query); got.Code != c.status || !strings.Contains(got.Body.String(), c.says) {
			t.Errorf("%s: status %d, %.200s", c.query, got.Code, got.Body)
		}
	}
}

func TestAMonthOfHoursIsOneRequest(t *testing.T) {
	h := town(800).handler()
	if got := get[[]record](t, h, "/api/values?from=2026-03-15&to=2026-04-15&"+inSite11); len(got) != 31*24*2*2 {
		t.Errorf("a month has %d records", len(got))
	}
	got := get[[]record](t, h, "/api/values?quantity=traffic&"+inSite11)
	if len(got) != 2*monthOfHours || got[0].Time != hour(800-monthOfHours).Format(time.RFC3339) {
		t.Errorf("with no period there are %d records, from %s", len(got), got[0].Time)
	}
}

func TestTooManyRecordsAreRefused(t *testing.T) {
	terms := streets(1)
	terms.Every.Duration, terms.Time = time.Hour, &task.Time{Bucket: task.Duration{Duration: time.Second}}
	got := request(recurring(terms, mostRecords/3600+1).handler(), http.MethodGet, "/api/values")
	if got.Code != http.StatusBadRequest || !strings.Contains(got.Body.String(), "limit of 100000 records") {
		t.Errorf("status %d, %.200s", got.Code, got.Body)
	}
}

// damaged is a history in which one window cannot be read.
type damaged struct {
	history.Reader
	start time.Time
}

func (d damaged) Load(start time.Time) (*history.Window, error) {
	if start.Equal(d.start) {
		return nil, errors.New("damaged")
	}
	return d.Reader.Load(start)
}

func TestValuesPassOverADamagedWindow(t *testing.T) {
	f := town(2)
	h := must(Handler(f.status, damaged{f, hour(1)}, nil, nil, Options{}))
	target := "/api/values?quantity=traffic&" + inSite11
	counted := request(h, http.MethodGet, target).Header().Values(unreadableHeader)
	if got := clocks(get[[]record](t, h, target)); got != "00:00 00:30" || !slices.Equal(counted, []string{"1"}) {
		t.Errorf("got %q, with %v unreadable", got, counted)
	}
}
