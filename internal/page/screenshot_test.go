//go:build unix

package page

import (
	"flag"
	"net/http"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/soothsum/soothsum/roles/cloud"
)

var screenshots = flag.String("screenshots", "", "a directory to save pictures of the page in; page.png is the README's")

func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("give -screenshots DIR to take them")
	}
	b, pooled := startBrowser(t), oneOff(pooledTown())
	pooled.options.Streets = archiveOf(t, waterTile(), 1)
	testnet := (&campaign{t: t, program: buildPeer(t), dir: t.TempDir()}).start("testnet", "--seed=1", "--http=0")
	city := testnet.said.Await(t, `(?s)the page: (\S+)\n.*the page stays up`)
	joining, failed := town(0), town(0)
	joining.state = cloud.Status{Task: "Town air", Stage: "joining", Users: 12, Expected: 40, Least: 20, Deadline: time.Now().Add(5 * time.Minute)}
	failed.state = cloud.Status{Task: "Town air", Stage: "over", Users: 3, Least: 5, Failure: "only 3 users joined, and a result needs 5"}
	for _, shot := range []struct {
		name, ready string
		cloud       interface{ handler() http.Handler } // nil for the testnet
		width       int
		prepare     func(*tab)
	}{
		{"page", "#history svg", nil, desktop, nil},
		{"campaign", "#history svg", summarised(6), desktop, nil},
		{"campaign-phone", "#history svg", summarised(6), phone, nil},
		{"pooled", "#reading strong", pooled, desktop, nil},
		{"dark", "#history svg", nil, desktop, func(p *tab) { p.darken(); p.Click("#zoom-in") }},
		{"phone", "#history svg", nil, phone, nil},
		{"labels", "#history svg", town(9), desktop, func(p *tab) { p.press("#quantity", "ArrowDown"); p.See("#reading", "error") }},
		{"names", "#history svg", oneOff(madeUp(markedUp(), 0)), desktop, func(p *tab) { p.Click("#everything"); p.See("#matches", "of 24") }},
		{"region", "#reading strong", oneOff(madeUp(region(), 0)), desktop, nil},
		{"streets", "td", oneOff(madeUp(streets(100_000), 0)), desktop, nil},
		{"joining", "#steps span", joining, desktop, nil},
		{"failed", "#steps span", failed, desktop, nil},
	} {
		url := city
		if shot.cloud != nil {
			url = serve(t, shot.cloud.handler())
		}
		p := b.open(t, url, shot.width)
		if p.See(shot.ready, ""); shot.prepare != nil {
			shot.prepare(p)
		}
		p.resize(shot.width, must(strconv.Atoi(p.Run(`document.body.offsetHeight`))))
		p.Run(`new Promise(end => requestAnimationFrame(() => requestAnimationFrame(end)))`)
		writeFile(t, filepath.Join(*screenshots, shot.name+".png"), p.Call("Page.captureScreenshot", "{}").Result.Data)
	}
}
