package page

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/history"
)

type levels struct {
	Levels []struct {
		Start, End time.Time
		Cells      int
		Truth      struct{ Value any }
	}
}

func TestTheLevelIsTheNewestThatWasPublished(t *testing.T) {
	// The newest of these windows is withheld.
	got := get[levels](t, town(withheldHour+1).handler(), "/api/now").Levels
	if len(got) != 2 || !got[0].Start.Equal(hour(1).Add(30*time.Minute)) || !got[0].End.Equal(hour(2)) || got[0].Cells != 69 {
		t.Errorf("the levels are %+v", got)
	}
	// One cell of 10 and three of 50.
	if got := get[levels](t, pooledHours().handler(), "/api/now").Levels[0]; got.Truth.Value != 40.0 || got.Cells != 2 {
		t.Errorf("a pooled map's level is %+v", got)
	}
	if got := get[levels](t, oneOff(madeUp(streets(3), 0)).handler(), "/api/now").Levels; len(got) != 0 {
		t.Errorf("listed objects have the levels %+v", got)
	}
	silent := pooledHours()
	silent.window = func(start time.Time) *history.Window { return windowOf(pooledHours().window(start).Result.Task, nil) }
	if got := get[levels](t, silent.handler(), "/api/now").Levels[0]; got.Cells != 0 || got.Truth.Value != nil {
		t.Errorf("with nothing published, the level is %+v", got)
	}
}

func TestEveryCellsHistoryIsBounded(t *testing.T) {
	terms := region()
	terms.Every.Duration, terms.PublicPlaces = time.Hour, true
	terms.Map.North = 0.1
	got := get[mapsReply](t, recurring(terms, 6).handler(), "/api/maps")
	if len(got.Maps) != 2 || !got.Limited || !got.Earlier.Equal(hour(3)) || !got.Maps[1].Buckets[0].Time.Equal(hour(5)) {
		t.Errorf("there are %d maps, and %+v", len(got.Maps), got.lookback)
	}
}

func testFirstScreen(t *testing.T, b *browser) {
	c := summarised(2)
	lastHour := time.Now().Truncate(time.Hour).Add(-time.Hour)
	terms := c.windows.window(hour(0)).Result.Task
	terms.Time.Start, terms.Time.End = "", ""
	c.windows.starts = []time.Time{lastHour}
	c.windows.window = func(start time.Time) *history.Window { return windowOf(terms.Window(start), map[int]float64{0: 151}) }
	p := b.open(t, serve(t, c.handler()), phone)
	p.resize(phone, 664) // what a phone's browser leaves of its screen
	p.See("#now h2", "PM2.5 now")
	p.See("#now h2", "whole area")
	p.See("#now .answer", "<b>poor</b> 151.0 ± 1.0 µg/m³")
	p.See("#map-title", "average for April 2026")
	p.awaitMap()
	p.Await(`$('#map').getBoundingClientRect().bottom <= innerHeight && document.documentElement.scrollWidth <= innerWidth`)
	p.Await(`!/\bok\b/.test(document.body.innerText)`)
}

func testStaleLevel(t *testing.T, b *browser) {
	p := b.open(t, serve(t, town(withheldHour+1).handler()), phone)
	p.See("#now h2", "Latest PM2.5 14 Mar 2026, 02:30–03:00")
	p.See("#now h2", "days ago · average of 69 cells")
	p.See("#now", "traffic: jammed in about 30% of the measured area")
}

func (p *tab) text(expression string) (text string) {
	p.T.Helper()
	if err := json.Unmarshal([]byte(p.Run(expression)), &text); err != nil {
		p.T.Fatal(err)
	}
	return text
}

func (p *tab) share() (link string) {
	p.T.Helper()
	p.Click("#share")
	p.See("#shared-note", "link")
	return p.text(`$('#shared-link').value`)
}

// testMyCell has a task whose cells were renumbered by an edit.
func testMyCell(t *testing.T, b *browser) {
	f, now := editedTown(widen)
	url := serve(t, f.handler())
	site, _ := now.Layout().Cell(52.509876, 13.421234)
	const history = `[$('#reading').textContent, ...[...document.querySelectorAll('#history .dot')].map(dot => Math.round(dot.cy.baseVal.value))].join()`
	p := b.open(t, fmt.Sprint(url, "#site=", site), desktop)
	p.awaitMap()
	asTheCloudHasIt := p.Run(history)

	p = b.open(t, url, desktop)
	p.awaitMap()
	p.StandAt(52.509876, 13.421234, 5)
	p.Run(`{ const real = fetch; window.asked = []; window.fetch = (url, options) => (asked.push(url), real(url, options)); }`)
	p.Click("#locate")
	p.See("#history-title", "Your cell "+now.Layout().SiteName(0, site))
	p.Await(history + " === " + asTheCloudHasIt)

	// It stays the resident's through other windows, and a look at a neighbour tells nobody either.
	for _, time := range []string{"03:30", "02:30"} {
		p.press("#previous", "Enter")
		p.See("#reading", time)
	}
	p.See("#history-title", "Your cell 52.51011N")
	p.Click("#zoom-in")
	p.press("#map", "ArrowRight")
	p.See("#history-title", "13.42398E")
	p.Await(`asked.filter(url => url.includes('maps')).length === 3`) // one for each window, and none for the neighbour
	link := p.share()
	p.See("#shared-note", "It leaves out your cell")
	p.Await(`location.hash.includes('T02:00')`)
	sent := []string{link, p.text(`location.href`), p.text(`asked.join()`)}
	for _, secret := range []string{"site=", "map=", "id=", "52.5", "13.4"} {
		if slices.ContainsFunc(sent, func(text string) bool { return strings.Contains(text, secret) }) {
			t.Errorf("%q is in %q", secret, sent)
		}
	}
}

func testLinks(t *testing.T, b *browser) {
	f := town(5)
	url := serve(t, f.handler())
	p := b.open(t, url, desktop)
	p.awaitMap()
	if link, address := p.share(), p.text(`location.href`); !strings.Contains(link, "#window=2026-03-14T05:00") || address != url+"/" {
		t.Errorf("the plain page is shared as %s, and is at %s", link, address)
	}
	p.ClickAt("#map", 0.55, 0.45)
	p.Await(`$('#shared').hidden`)
	p.Click("#zoom-in")
	p.press("#bucket", "ArrowLeft")
	p.press("#depth", "ArrowDown")
	p.search("13.42")
	p.Click("#sort-uncertainty")
	p.Click("#everything")
	p.See("#columns", "Quantity")
	p.Click("#forward")
	p.See("#matches", "9–16")
	p.See("#reading", "05:00")
	p.Await(`location.hash.includes('offset=8') && $('#scale-length').textContent === '200 m'`)
	const view = `[...['#map-title', '#history-title', '#reading', '#rows', '#scale-length', 'th[aria-sort]'].map(part => $(part)?.textContent),
		$('#search').value, $('#depth').value, Math.round($('#chosen-cell').offsetWidth / 8)].join()`
	sent, links := p.Run(view), []string{p.share(), p.text(`location.href`)}

	f.change(func() { f.starts = append(f.starts, hour(5)) })
	p.Reload()
	p.See("#map-title", "06:00") // its sender still follows the latest
	f.change(func() { f.starts = append(f.starts, hour(6)) })
	for _, link := range links {
		p = b.open(t, link, desktop)
		p.Await(view + " === " + sent)
	}
	p.Run(`location.hash = 'window=2001-01-01&site=99999&bucket=7&map=x/y&quantity=ozone&sort=weight&offset=999'`)
	p.See("#problem", "No window is that early")
	p.See("#map-title", "PM2.5 14 Mar 2026, 07:30")
}
