package page

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/task"
)

const desktop, phone = 1280, 390

func serve(t testing.TB, h http.Handler) (url string) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func TestInChromium(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	t.Run("map and history", func(t *testing.T) { testMapAndHistory(t, b) })
	t.Run("pooled cells", func(t *testing.T) { testPooledCells(t, b) })
	t.Run("summaries", func(t *testing.T) { testSummaries(t, b) })
	t.Run("first screen", func(t *testing.T) { testFirstScreen(t, b) })
	t.Run("a stale level", func(t *testing.T) { testStaleLevel(t, b) })
	t.Run("my cell", func(t *testing.T) { testMyCell(t, b) })
	t.Run("scrolling", func(t *testing.T) { testScrolling(t, b) })
	t.Run("a large cell's history", func(t *testing.T) { testLargeCell(t, b) })
	t.Run("counts", func(t *testing.T) { testCounts(t, b) })
	t.Run("hidden tab", func(t *testing.T) { testHiddenTab(t, b) })
	t.Run("labels converge", func(t *testing.T) { testLabelsConverge(t, b) })
	t.Run("a wide last cell", func(t *testing.T) { testWideLastCell(t, b) })
	t.Run("links", func(t *testing.T) { testLinks(t, b) })
	t.Run("colours stay", func(t *testing.T) { testColoursStay(t, b) })
	t.Run("edited task", func(t *testing.T) { testEditedTask(t, b) })
	t.Run("streets", func(t *testing.T) { testStreets(t, b) })
	t.Run("names stay text", func(t *testing.T) { testNamesStayText(t, b) })
	t.Run("100,000 objects", func(t *testing.T) { testManyObjects(t, b) })
	t.Run("run in progress", func(t *testing.T) { testRunInProgress(t, b) })
	t.Run("run on shares", func(t *testing.T) { testRunOnShares(t, b) })
}

func (p *tab) awaitMap() {
	p.T.Helper()
	p.Await(`$('#rows tr') && $('#reading strong')`)
}

func testMapAndHistory(t *testing.T, b *browser) {
	f := town(5)
	p := b.open(t, serve(t, f.handler()), desktop)
	p.See("#legend", "µg/m³")
	p.See("#scale-length", " m")
	p.See("#map-title", "05:30") // the last window's last bucket
	p.press("#bucket", "ArrowLeft")
	p.See("#map-title", "05:00")
	p.Await(`$('#history .band') && $('#history .gap').getAttribute('d')`)
	p.awaitMap()

	// North is up: just above the middle is the fifth of the eight rows.
	p.ClickAt("#map", 0.55, 0.45)
	p.See("#history-title", "52.51011N 13.42029E")
	p.See("#tip", "52.51011N 13.42029E")
	p.See("#tip", "77.50 ± 0.50 µg/m³")
	p.See("#reading", "77.50 ± 0.50 µg/m³")
	p.press("#map", "ArrowDown")
	p.See("#history-title", "52.50786N 13.42029E")
	p.press("#history", "ArrowLeft")
	p.See("#reading", "04:30")

	p.press("#quantity", "ArrowDown")
	p.See("#legend", "jammed")
	p.Run(`$('#window').focus()`)
	p.press("#bucket", "ArrowRight")
	p.See("#map-title", "traffic 14 Mar 2026, 05:30")
	f.change(func() { f.starts = append(f.starts, hour(5)) })
	p.See("#map-title", "traffic 14 Mar 2026, 06:30")
	for _, time := range []string{"05:30", "04:30", "03:30"} {
		p.press("#previous", "Enter")
		p.See("#map-title", time)
	}
	p.See("#caveat", "only 3 users took part")
	p.Await(`$('#csv').href.endsWith('truths.csv?window=2026-03-14T03%3A00%3A00%2B01%3A00')`)
	p.Click("#omit-empty")
	p.Await(`$('#geojson').href.endsWith('&empty=omit')`)
	p.Click("#latest")
	p.See("#map-title", "06:30")

	p.resize(phone, 700)
	p.darken()
	p.Await(`document.documentElement.scrollWidth <= innerWidth && getComputedStyle(document.body).color === 'rgb(230, 236, 242)'`)

	// A wide band around a low value stops at the lowest that is possible.
	if axis := p.Run(`import(new URL('history.js', $('script[type=module]').src)).then(({HistoryChart}) => {
		const truths = ['08', '09'].map(hour => ({value: 10, uncertainty: 20, observers: 3, status: 'ok', time: '2026-03-14T' + hour + ':00:00Z'}));
		new HistoryChart().show({truths}, {range: [0, 500]}, undefined, {});
		return $('#history text').textContent;
	})`); axis != `"0"` {
		t.Errorf("the history's axis starts at %s", axis)
	}
}

func testNamesStayText(t *testing.T, b *browser) {
	f := oneOff(madeUp(markedUp(), 0))
	f.state.Failure = markup
	p := b.open(t, serve(t, f.handler()), phone)
	for _, selector := range []string{"h1", "#failure", "#quantity", "td.object", "td.value", "#history-title", "#reading"} {
		p.See(selector, markup)
	}
	p.press("#quantity", "ArrowDown")
	p.See("#sort-value", markup)
	p.search("</script>")
	p.See("#matches", "1–1 of 1")
	p.press("#rows button", "Enter")
	p.See("#history-title", "</script><b>bold</b>")
	p.Await(`!$('main img, main b, h1 img') && document.title.endsWith('Soothsum') && document.documentElement.scrollWidth <= innerWidth`)
}

func testManyObjects(t *testing.T, b *browser) {
	listed, mapped := serve(t, oneOff(madeUp(streets(100_000), 0)).handler()), serve(t, oneOff(madeUp(region(), 0)).handler())
	p := b.open(t, listed, desktop)
	p.See("#matches", "1–20 of 100,000")
	t.Logf("the table is shown after %s ms", p.Run(`Math.round(performance.now())`))
	p.Click("#forward")
	p.See("td.object", "Street-21")
	p.Click("#sort-object")
	p.See("#matches", "1–20")
	p.Click("#sort-object")
	p.See("td.object", "Street-100000")
	p.search("street-7777")
	p.See("#matches", "1–11 of 11")
	p.search("avenue")
	p.See("#matches", "Nothing matches")

	p = b.open(t, mapped, desktop)
	p.See("#about", "100,000 cells")
	p.See("#reading", "dB")
	t.Logf("the map is shown after %s ms", p.Run(`Math.round(performance.now())`))
	p.awaitMap()
	p.See("#scale-length", "5 km")
	t.Logf("a zoom takes %s ms", p.Run(`{ const start = performance.now(); $('#zoom-in').click(); return new Promise(end => requestAnimationFrame(() => end(Math.round(performance.now() - start)))); }`))
	p.See("#scale-length", "2 km")

	p.Run(`window.before = $('#chosen-cell').offsetLeft`)
	p.drag("#map", -50)
	p.Await(`Math.abs($('#chosen-cell').offsetLeft - before + 50) <= 1`)
}

func testRunInProgress(t *testing.T, b *browser) {
	f := oneOff(madeUp(streets(5), 0))
	f.starts = nil
	f.state = cloud.Status{Task: "Streets", Stage: "collecting", Deadline: time.Now().Add(10 * time.Minute), Users: 38, Answered: 21, Rounds: someRounds}
	var down atomic.Bool
	h := f.handler()
	p := b.open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		h.ServeHTTP(w, r)
	})), desktop)
	p.See("#stage-note", "Round 4 · up to 10 min left")
	p.See("#progress", "21 of 38")
	p.See("#empty", "when the run ends")
	p.Await(`$('#convergence polyline').points.length === 2 && $('#notes').hidden`)

	down.Store(true)
	p.See("#offline", "The server has not answered")
	f.change(func() { f.state.Stage, f.starts = "over", []time.Time{{}} })
	down.Store(false)
	p.See("#matches", "1–5 of 5")
	p.See("#stage", "Finished")
	p.Await(`$('#offline').hidden && $('#empty').hidden && $('#geojson').hidden`)
}

func testRunOnShares(t *testing.T, b *browser) {
	f := oneOff(madeUp(streets(5), 0))
	f.starts = nil
	f.state = cloud.Status{Task: "Streets", Protocol: "mpc", Stage: "joining", Users: 38, Answered: 38, Expected: 40}
	p := b.open(t, serve(t, f.handler()), desktop)
	p.See("#stage", "Users uploading")
	f.change(func() {
		f.state.Stage, f.state.Rounds = "computing", []cloud.RoundStatus{{Phase: "opening", Asked: 38, Answered: 38}}
	})
	p.See("#stage-note", "Round 1")
	p.See("#progress", "38 of 40")
	p.See("#users-note", "have uploaded")
	p.Await(`$('#convergence-card').hidden`)
	p.Await(`$('#steps .now').title === 'Computing' && document.querySelectorAll('#steps .done').length === 1`)
}

func testHiddenTab(t *testing.T, b *browser) {
	var current atomic.Pointer[http.Handler]
	current.Store(new(oneOff(madeUp(streets(5), 0)).handler()))
	p := b.open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*current.Load()).ServeHTTP(w, r) })), desktop)
	p.See("td.value", "50.00")
	b.NewTab(t, false) // which goes in front
	p.Await(`document.hidden`)
	// The page sees nothing of the restart or of the new run: there is one finished result before and after.
	current.Store(new(oneOff(madeUp(streets(5), 7)).handler()))
	p.Call("Page.bringToFront", "{}")
	p.See("td.value", "57.00")
}

func testLabelsConverge(t *testing.T, b *browser) {
	f := oneOff(madeUp(streets(5), 0))
	f.state.Rounds = []cloud.RoundStatus{{Phase: "opening"}}
	for round, moved := range []float64{0.02, 0.02, 0, 0} {
		f.state.Rounds = append(f.state.Rounds, cloud.RoundStatus{Round: round + 1, Phase: "weights", Moved: moved})
	}
	p := b.open(t, serve(t, f.handler()), desktop)
	p.See("#convergence", "none")
	p.Await(`(({points}) => points.length === 4 && points[3].y > points[1].y + 20)($('#convergence polyline'))`)
}

func testCounts(t *testing.T, b *browser) {
	terms := streets(7)
	terms.Protocol = task.MPC
	result := madeUp(terms, 0)
	result.Truths[3].Observers, result.Truths[6].Observers = 6, 0
	result.Truths[1].Status = task.StatusDisputed
	p := b.open(t, serve(t, oneOff(result).handler()), desktop)
	p.See("tr:nth-child(4) .observers", "6+")
	p.See("tr:nth-child(7) .observers", "too few")
	p.Await(`$('td.status').textContent === ''`) // and not "ok"
	p.resize(phone, 700)
	p.See("td.disputed", "disputed")
	p.Await(`$('td.disputed').getBoundingClientRect().right <= innerWidth`)

	p = b.open(t, serve(t, oneOff(pooledTown()).handler()), desktop)
	p.See("#progress", "25 of 49")
	p.See("#published-note", "24 withheld")
	p.See("#matches", "1–4 of 4")
}
