package page

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

func (f *fakeCloud) handler() http.Handler { return must(Handler(f.status, f, nil, nil, f.options)) }

func request(h http.Handler, method, target string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequest(method, target, nil))
	return response
}

func get[Reply any](t *testing.T, h http.Handler, target string) (reply Reply) {
	t.Helper()
	response := request(h, http.MethodGet, target)
	if err := json.Unmarshal(response.Body.Bytes(), &reply); err != nil || response.Code != http.StatusOK {
		t.Fatalf("%s: status %d, %v: %.200s", target, response.Code, err, response.Body)
	}
	return reply
}

type listing struct {
	Matches, Windows int
	Limited          bool
	Earlier          time.Time
	Truths           []struct {
		ID           int
		Object, Time string
		Value        json.RawMessage
	}
}

func (l listing) ids() (ids []int) {
	for _, truth := range l.Truths {
		ids = append(ids, truth.ID)
	}
	return ids
}

func TestTableSearchesSortsAndPages(t *testing.T) {
	listed, mapped := oneOff(madeUp(streets(14), 0)).handler(), town(5).handler()
	for _, c := range []struct {
		handler http.Handler
		query   string
		matches int
		ids     []int
	}{
		{listed, "offset=12", 14, []int{12, 13}},
		{listed, "offset=99", 14, nil},
		{listed, "order=desc&limit=2", 14, []int{13, 12}},
		{listed, "sort=object&offset=8&limit=2", 14, []int{8, 9}},
		{listed, "sort=value&order=desc&limit=2", 14, []int{12, 11}},
		{listed, "sort=value&order=desc&offset=11", 14, []int{0, 6, 13}},
		{listed, "sort=value&offset=11", 14, []int{12, 6, 13}},
		{listed, "sort=uncertainty&limit=3", 14, []int{0, 5, 10}},
		{listed, "sort=observers&order=desc&limit=1", 14, []int{8}},
		{listed, "sort=status&order=desc&limit=2", 14, []int{13, 6}},
		{listed, "search=sTREET-1&limit=2", 6, []int{0, 9}},
		{listed, "search=withheld+-1", 1, []int{13}},
		{listed, "search=s+t+r+e+e+t+-+12", 1, []int{11}},
		{listed, "search=avenue", 0, nil},
		{mapped, "quantity=traffic&bucket=1&limit=1", 80, []int{240}},
		{mapped, "quantity=traffic&sort=value&limit=1", 160, []int{160}},
		{mapped, "search=jammed+05:30&limit=1", 23, []int{242}},
		{mapped, "sort=time&offset=80&limit=1", 320, []int{160}},
		{mapped, "sort=quantity&order=desc&limit=1", 320, []int{319}},
	} {
		if got := get[listing](t, c.handler, "/api/truths?"+c.query); got.Matches != c.matches || !slices.Equal(got.ids(), c.ids) {
			t.Errorf("%s: %d matches, %v; want %d, %v", c.query, got.Matches, got.ids(), c.matches, c.ids)
		}
	}
}

func TestAnExactMatchComesFirst(t *testing.T) {
	terms := task.Default()
	terms.Name, terms.Labels = "Pets", []string{"bobcat", "cat"}
	terms.Objects = []string{"a", "b", "big cat", "c", "Cat"}
	h := oneOff(madeUp(&terms, 0)).handler()
	for query, want := range map[string][]int{
		"search=cat":                  {4, 1, 3, 0, 2}, // the name, then the label, then the rest
		"search=cat&offset=2&limit=2": {3, 0},
		"search=cat&sort=object":      {0, 1, 2, 3, 4},
	} {
		if got := get[listing](t, h, "/api/truths?"+query); got.Matches != 5 || !slices.Equal(got.ids(), want) {
			t.Errorf("%s: %d matches, %v; want %v", query, got.Matches, got.ids(), want)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	mapped, listed := town(5).handler(), oneOff(madeUp(streets(3), 0)).handler()
	unreadable, unlisted := town(5), town(5)
	unreadable.unreadable, unlisted.unlisted = errors.New("it is cut short"), errors.New("the disk is gone")
	for _, c := range []struct {
		handler       http.Handler
		target, cause string
		status        int
	}{
		{mapped, "truths?limit=1001", "limit must be a whole number from 1 to 1000", 400},
		{mapped, "truths?offset=-1", "offset must", 400},
		{mapped, "truths?offset=99999999999999999999", "offset must", 400},
		{mapped, "truths?sort=weight", "sort must be one of", 400},
		{mapped, "truths?order=up", "order must be one of", 400},
		{mapped, "truths?search=" + strings.Repeat("a+", 9), "search is limited", 400},
		{mapped, "truths?serach=a", "is not a parameter of /api/truths", 400},
		{mapped, "truths?limit=1&limit=2", "limit is given more than once", 400},
		{mapped, "truths?search=%zz", "the query cannot be read", 400},
		{mapped, "map?quantity=ozone", "quantity must be one of", 400},
		{mapped, "map?bucket=2", "bucket must be a whole number from 0 to 1", 400},
		{mapped, "history", "id is needed", 400},
		{mapped, "history?id=320", "id must", 400},
		{mapped, "history?id=0&windows=201", "windows must", 400},
		{mapped, "windows?limit=0", "limit must", 400},
		{mapped, "truths.csv?window=noon", "window must be a time", 400},
		{listed, "truths?quantity=a", "has none", 400},
		{mapped, "result?window=2020-01-01", "the first starts at 2026-03-14", 404},
		{mapped, "truths.xml", "there is nothing at", 404},
		{listed, "map", "no map", 404},
		{town(0).handler(), "truths.csv", "no result yet", 404},
		{unreadable.handler(), "truths", "it is cut short", 500},
		{unlisted.handler(), "windows", "the disk is gone", 500},
	} {
		if got := request(c.handler, http.MethodGet, "/api/"+c.target); got.Code != c.status || !strings.Contains(got.Body.String(), c.cause) {
			t.Errorf("%s: %d %s; want %d, %q", c.target, got.Code, got.Body, c.status, c.cause)
		}
	}
	if got := get[progressReply](t, unlisted.handler(), "/api/status"); got.Stage != "waiting" || got.Unreadable == "" {
		t.Errorf("with no history, the status is %+v", got)
	}
}

func TestEverythingIsReadOnlyAndGuarded(t *testing.T) {
	h := town(1).handler()
	for _, target := range []string{"/", "/main.js", "/page.css", "/icon.svg", "/api/status", "/api/truths.csv"} {
		got := request(h, http.MethodHead, target)
		if header := got.Header(); got.Code != http.StatusOK || header.Get("Content-Type") == "" ||
			header.Get("X-Content-Type-Options") != "nosniff" || !strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("HEAD %s: %d %v", target, got.Code, header)
		}
		if got := request(h, http.MethodPost, target); got.Code != http.StatusMethodNotAllowed {
			t.Errorf("POST %s: %d", target, got.Code)
		}
	}
}

func TestAnyTimeFindsItsWindow(t *testing.T) {
	h := town(5).handler()
	for text, want := range map[string]int{"": 4, "2026-03-14T01:00:00Z": 1, "2026-03-14T04:59:00%2B01:00": 3, "2026-03-14T01:30": 0, "2030-01-01": 4} {
		got := get[overviewReply](t, h, "/api/result?window="+text)
		if !got.Window.Equal(hour(want)) || got.Previous.IsZero() != (want == 0) || got.Next.IsZero() != (want == 4) {
			t.Errorf("window=%s: %v, between %v and %v", text, got.Window, got.Previous, got.Next)
		}
	}
	if got := get[windowsReply](t, h, "/api/windows?offset=3&limit=1"); got.Windows != 5 || !slices.Equal(got.Starts, []time.Time{hour(3)}) {
		t.Errorf("the list is %+v", got)
	}
}

func TestMapAgreesWithTheTable(t *testing.T) {
	h := town(5).handler()
	cells := get[struct {
		First  int
		Scale  []float64
		Values []*float64
	}](t, h, "/api/map?bucket=1")
	if grid := get[overviewReply](t, h, "/api/result").Map; grid.Columns != 10 || grid.Rows != 8 || len(cells.Values) != 80 || len(cells.Scale) != 2 {
		t.Fatalf("the grid is %+v, with %d values on the scale %v", grid, len(cells.Values), cells.Scale)
	}
	for site, row := range get[listing](t, h, "/api/truths?quantity=PM2.5&bucket=1").Truths {
		var want *float64
		if err := json.Unmarshal(row.Value, &want); err != nil {
			t.Fatal(err)
		}
		if got := cells.Values[site]; row.ID != cells.First+site || (got == nil) != (want == nil) || got != nil && math.Abs(*got-*want) > 0.006 {
			t.Errorf("cell %d differs from %+v", site, row)
		}
	}
}

func TestHistoryCrossesBucketsAndWindows(t *testing.T) {
	got := get[listing](t, town(5).handler(), "/api/history?id=81&windows=3&window=2026-03-14T03:00:00Z")
	if !slices.Equal(got.ids(), []int{1, 81, 1, 81, 1, 81}) || got.Truths[0].Time != "2026-03-14T02:00:00+01:00" ||
		string(got.Truths[2].Value) != "null" || !got.Earlier.Equal(hour(0)) || got.Limited {
		t.Errorf("the history is %+v", got)
	}
}

func TestHistoryFollowsANameThroughEdits(t *testing.T) {
	lists := [][]string{{"b", "a"}, {"c"}, {"a", "b"}}
	f := town(3)
	f.window = func(start time.Time) *history.Window {
		edited := streets(0)
		edited.Objects, edited.Every.Duration = lists[start.Hour()], time.Hour
		return &history.Window{Start: start, Result: madeUp(edited.Window(start), 0)}
	}
	if got := get[listing](t, f.handler(), "/api/history?id=0"); !slices.Equal(got.ids(), []int{1, 0}) {
		t.Errorf("the history is %+v", got)
	}
}

func TestHistoryPassesOverUnreadableWindows(t *testing.T) {
	f := town(3)
	h := f.handler()
	get[overviewReply](t, h, "/api/result")
	f.unreadable = errors.New("it is cut short")
	if got := get[seriesReply](t, h, "/api/history?id=0"); got.Unreadable != 2 || len(got.Truths) != 2 {
		t.Errorf("the history is %+v", got)
	}
}

func TestHistoryIsBounded(t *testing.T) {
	minutes := streets(0)
	minutes.Time = &task.Time{Start: "2026-03-14", End: "2026-03-24", Bucket: task.Duration{Duration: time.Minute}}
	got := get[listing](t, oneOff(madeUp(minutes, 0)).handler(), "/api/history?id=5000")
	if !got.Limited || len(got.Truths) != mostPoints || !slices.Contains(got.ids(), 5000) {
		t.Errorf("of many buckets there are %d", len(got.Truths))
	}
	long, large := town(30_000), &history.Window{Result: madeUp(region(), 0)}
	long.window = func(time.Time) *history.Window { return large }
	if got := get[listing](t, long.handler(), "/api/history?id=0&windows=200"); !got.Limited || long.loads > 1+mostLoaded/100_000 {
		t.Errorf("%d large windows were loaded", long.loads)
	}
}

func TestALongHistoryStillGrows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := town(longHistory)
		h := f.handler()
		get[progressReply](t, h, "/api/status")
		f.starts = append(f.starts, hour(longHistory))
		<-time.After(2 * listingLife) // of the bubble's time
		if got := get[progressReply](t, h, "/api/status"); !got.Latest.Equal(hour(longHistory)) {
			t.Errorf("the latest window is %v", got.Latest)
		}
	})
}

func TestDownloadsAreTheResultsFiles(t *testing.T) {
	result := madeUp(markedUp(), 0)
	for _, format := range []string{results.CSV, results.JSON, results.GeoJSON} {
		got := request(oneOff(result).handler(), http.MethodGet, "/api/truths."+format)
		name := `attachment; filename="img-src-x-onerror-document-title-ran-truths.` + format + `"`
		if !bytes.Equal(got.Body.Bytes(), results.Sheet[task.Line](result.Sheet()).Bytes(format)) || got.Header().Get("Content-Disposition") != name {
			t.Errorf("%s: %v %.200s", format, got.Header(), got.Body)
		}
	}
	if got := request(town(2).handler(), http.MethodHead, "/api/truths.csv").Header().Get("Content-Disposition"); !strings.Contains(got, "town-air-truths-20260314T010000Z.csv") {
		t.Errorf("a window's file is %s", got)
	}
}

func TestVisitorsShareOneLoad(t *testing.T) {
	f := town(5)
	h := f.handler()
	var visitors sync.WaitGroup
	for i := range 30 {
		visitors.Go(func() {
			for _, target := range []string{"status", "result", "map", "truths.json", "truths?search=n&sort=" + sortColumns[i%len(sortColumns)]} {
				if got := request(h, http.MethodGet, "/api/"+target); got.Code != http.StatusOK {
					t.Errorf("%s: %s", target, got.Body)
				}
			}
		})
	}
	if visitors.Wait(); f.loads != 5 { // the colours' scale reads the other four
		t.Errorf("five windows were loaded %d times", f.loads)
	}
}

func TestLittleIsSentTwiceOrUnpacked(t *testing.T) {
	h := oneOff(madeUp(region(), 0)).handler()
	with := func(target, header, value string) *httptest.ResponseRecorder {
		r, response := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
		r.Header.Set(header, value)
		h.ServeHTTP(response, r)
		return response
	}
	if got := with("/lib/leaflet.js", "If-None-Match", request(h, http.MethodGet, "/lib/leaflet.js").Header().Get("ETag")); got.Code != http.StatusNotModified {
		t.Errorf("a file that the browser has gives %d", got.Code)
	}
	script := regexp.MustCompile(`src="(.*main.js)"`).FindStringSubmatch(request(h, http.MethodGet, "/").Body.String())[1]
	if got := with("/"+script, "Accept-Encoding", "gzip").Header(); got.Get("Content-Encoding") != "gzip" || !strings.Contains(got.Get("Cache-Control"), "immutable") {
		t.Errorf("%s is sent with %v", script, got)
	}
	plain, small := with("/api/map", "Accept-Encoding", "gzip;q=0").Body.Bytes(), with("/api/map", "Accept-Encoding", "br, gzip").Body
	if size := small.Len(); !bytes.Equal(must(io.ReadAll(must(gzip.NewReader(small)))), plain) || size > len(plain)/2 {
		t.Errorf("%d bytes are packed into %d, or into others", len(plain), size)
	}
}
