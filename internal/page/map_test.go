package page

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
)

// pooledTown has 7 by 7 cells of 100 m, and larger ones up to 400 m. In its south-west corner, one cell of each size has a value.
func pooledTown() *task.Result {
	t := streets(0)
	t.Protocol, t.Map = task.MPC, &task.Map{South: 0, West: 0, North: 0.0062, East: 0.0062, Cell: 100, MaxCell: 400}
	result := task.Withheld(t)
	result.Converged, result.Users, result.Stayed, result.Rounds = true, 9, 9, 4
	for site, value := range map[int]float64{0: 10, 49: 50, 65: 90, 68: 70} {
		result.Truths[site] = task.Truth{Value: value, Uncertainty: 1, Observers: 3}
	}
	return result
}

// paintAt is the canvas's colour at shares of the chosen cell's width and height.
func (p *tab) paintAt(across, down float64) string {
	p.T.Helper()
	return p.Run(fmt.Sprintf(`{
		const {offsetLeft, offsetTop, offsetWidth, offsetHeight} = $('#chosen-cell');
		return $('#cells').getContext('2d').getImageData(offsetLeft + %g * offsetWidth, offsetTop + %g * offsetHeight, 1, 1).data.join();
	}`, across, down))
}

func (p *tab) find(position string) {
	p.T.Helper()
	p.Run(`$('#position').select()`)
	p.Type(position)
	p.press("#position", "Enter")
}

func testPooledCells(t *testing.T, b *browser) {
	p := b.open(t, serve(t, oneOff(pooledTown()).handler()), desktop)
	p.See("#about", "49 cells of 100 m, pooled up to 400 m")
	p.awaitMap()
	colours := map[string]string{}
	for _, c := range [][3]string{{"0.0004, 0.0004", "10.0", "100 m"}, {"0,0013 0,0013", "50.0", "200 m"}, {"0.006N 0.006E", "70.0", "400 m"}, {"0.003 0.0004", "90.0", "400 m"}} {
		p.find(c[0])
		p.See("#reading", c[1])
		p.See("#reading", "a cell of "+c[2])
		p.See("#tip", c[2])
		colours[c[1]] = p.paintAt(0.8, 0.2)
	}
	// The largest cell is now chosen, and the smaller ones lie on top of it.
	if small, middle := p.paintAt(0.1, 0.9), p.paintAt(0.4, 0.6); small != colours["10.0"] || middle != colours["50.0"] || small == middle || middle == colours["90.0"] {
		t.Errorf("inside the largest cell there are %s and %s, of %v", small, middle, colours)
	}
	p.find("0.006, 0.0004")
	p.See("#reading", "Withheld")
	p.find("48, 11")
	p.See("#map-note", "outside the map")
	p.find("the town hall")
	p.See("#map-note", "Give a latitude")
}

// pooledHours has the cells of a pooledTown for three hours. The south-west cell of 200 m is first published whole,
// then as two small cells beside a remainder from elsewhere, and then not at all.
func pooledHours() *fakeCloud {
	t := pooledTown().Task
	t.Scale, t.Unit, t.Every.Duration, t.PublicPlaces = task.Linear, "µg/m³", time.Hour, true
	f := recurring(t, 4)
	hours := []map[int]float64{{49: 50}, {0: 66, 1: 70, 65: 32}, {65: 40}, {0: 10, 49: 50}}
	f.window = func(start time.Time) *history.Window { return windowOf(t.Window(start), hours[start.Hour()]) }
	return f
}

func TestALargeCellsHistoryIsOfItsWholeArea(t *testing.T) {
	h := pooledHours().handler()
	type point struct{ Value, Size, Averaged float64 }
	// In the last hour, one quarter of the cell has 10 and the rest has 50.
	want := []point{{50, 200, 0}, {68, 200, 2}, {40, 400, 0}, {40, 200, 2}}
	series := get[struct {
		Site   string
		Truths []point
	}](t, h, "/api/history?id=49")
	if !slices.Equal(series.Truths, want) {
		t.Errorf("the history is %v, want %v", series.Truths, want)
	}
	records := get[[]point](t, h, "/api/values?name="+url.QueryEscape(series.Site))
	if !slices.EqualFunc(records, want, func(a, b point) bool { return a.Value == b.Value && a.Size == b.Size }) {
		t.Errorf("the place's values are %v, want %v", records, want)
	}
}

func testLargeCell(t *testing.T, b *browser) {
	p := b.open(t, serve(t, pooledHours().handler()), desktop)
	p.See("#reading", "50.0") // a small cell's, which is marked in the large one
	p.See("#chosen-spot", "")
	p.ClickAt("#chosen-cell", 0.8, 0.2)
	p.See("#history-title", "200m")
	p.See("#reading", "40.0")
	p.press("#history", "ArrowLeft")
	p.See("#reading", "a cell of 400 m")
	p.press("#history", "ArrowLeft")
	p.See("#reading", "68.0")
	p.See("#reading", "from 2 published cells in this one")

	p.Run(`window.width = $('#chosen-cell').offsetWidth`)
	for _, time := range []string{"02:00", "01:00"} {
		p.press("#previous", "Enter")
		p.See("#map-title", time)
	}
	p.Await(`$('#reading').textContent.startsWith('68.0') && $('#chosen-cell').offsetWidth === width`)
}

func testScrolling(t *testing.T, b *browser) {
	p := b.open(t, serve(t, town(2).handler()), phone)
	p.awaitMap()
	const inPlace = `$('#whole-area').hidden && $('#chosen-cell').style.cssText === before`
	p.Run(`window.before = $('#chosen-cell').style.cssText`)
	p.Call("Input.dispatchMouseEvent", `{"type":"mouseWheel","deltaX":0,"deltaY":100,`+p.Point("#map", 0.5, 0.5)+`}`)
	p.Await(`scrollY === 100 && ` + inPlace)
	p.swipe("#map", -100)
	p.Await(`scrollY > 150 && ` + inPlace)
	p.swipe("#map", -40, 40)
	p.Await(`!$('#whole-area').hidden && location.hash.includes('map=')`)
	p.press("#whole-area", "Enter")
	p.Await(inPlace + ` && !location.hash`)
}

func testColoursStay(t *testing.T, b *browser) {
	f := town(2)
	usual := f.window
	f.window = func(start time.Time) *history.Window { // the second hour is far worse, but for its first cell
		window := usual(start)
		for j := range 160 {
			window.Result.Truths[j].Value *= float64(1 + 3*start.Hour())
		}
		window.Result.Truths[80].Value = 60 // in the second bucket
		return window
	}
	p := b.open(t, serve(t, f.handler())+"/#site=0", desktop)
	p.awaitMap()
	legend, colour := p.Run(`$('#legend').textContent`), p.paintAt(0.5, 0.5)
	p.press("#previous", "Enter")
	p.See("#map-title", "01:30")
	if earlier := p.Run(`$('#legend').textContent`); earlier != legend || p.paintAt(0.5, 0.5) != colour || !strings.HasSuffix(colour, `,255"`) {
		t.Errorf("60 is %s on %s, and an hour earlier %s on %s", colour, legend, p.paintAt(0.5, 0.5), earlier)
	}
}

func blackTile() []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 256, 256)))
	return file.Bytes()
}

// waterTile is a vector tile that is all lake.
func waterTile() []byte {
	number := func(field protowire.Number, value uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), value)
	}
	nested := func(field protowire.Number, parts ...[]byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), slices.Concat(parts...))
	}
	const polygon, moveTo, threeLines, closePath, forth, back = 3, 9, 26, 15, 2 * 64, 2*64 - 1
	var square []byte
	for _, step := range []uint64{moveTo, 0, 0, threeLines, forth, 0, 0, forth, back, 0, closePath} {
		square = binary.AppendUvarint(square, step)
	}
	return nested(3, number(15, 2), nested(1, []byte("water")), nested(2, number(3, polygon), nested(4, square)), number(5, 64))
}

// archiveOf writes a PMTiles file in which every tile down to zoom 12 is the same.
func archiveOf(t *testing.T, tile []byte, tileType byte) string {
	const headerBytes, depth = 127, 12
	var index []byte
	for _, n := range []uint64{1, 0, (1<<(2*depth+2) - 1) / 3, uint64(len(tile)), 1} { // one entry: its first tile, its run, its length, its offset + 1
		index = binary.AppendUvarint(index, n)
	}
	header, data := []byte("PMTiles\x03"), headerBytes+len(index)
	for _, n := range []int{headerBytes, len(index), data, 0, data, 0, data, len(tile), 0, 1, 1} {
		header = binary.LittleEndian.AppendUint64(header, uint64(n))
	}
	header = append(header, 1, 1, 1, tileType, 0, depth) // clustered, and not compressed
	return writeFile(t, filepath.Join(t.TempDir(), "town.pmtiles"), slices.Concat(header, make([]byte, headerBytes-len(header)), index, tile))
}

func testStreets(t *testing.T, b *browser) {
	tiles := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		switch path.Ext(r.URL.Path) {
		case ".png":
			_, _ = w.Write(blackTile())
		case ".mvt":
			_, _ = w.Write(waterTile())
		default:
			http.NotFound(w, r)
		}
	}))
	const painted, lake = `$('canvas.leaflet-tile-loaded')?.getContext('2d').getImageData(9, 9, 1, 1).data.join() === `, `'220,220,220,255'`
	for source, drawn := range map[string]string{
		tiles + "/{z}/{x}/{y}.png":   `$('img.leaflet-tile-loaded')?.naturalWidth === 256`,
		tiles + "/{z}/{x}/{y}.mvt":   painted + lake,
		tiles + "/{z}/{x}/{y}.none":  `$('#map-note').textContent.includes('could not be loaded')`,
		archiveOf(t, waterTile(), 1): painted + lake,
		archiveOf(t, blackTile(), 2): painted + `'0,0,0,255'`,
	} {
		f := town(1)
		f.options = Options{Streets: source, Credit: markup}
		p := b.open(t, serve(t, f.handler()), desktop)
		p.Await(drawn)
		p.See("#credit", markup)
	}
}

func TestOptionsAreChecked(t *testing.T) {
	f, terms := town(1), town(1).window(hour(0)).Result.Task
	for cause, options := range map[string]Options{
		"not a tile address":    {Streets: "http://127.0.0.1/town.pmtiles"},
		"not a tile address s":  {Streets: "http://127.0.0.1;script-src/{z}/{x}/{y}"},
		"not a tile address su": {Streets: "http://127.0.0.1/{z}/{x}/{y}?key={key}"},
		"cannot read":           {Streets: filepath.Join(t.TempDir(), "none.pmtiles")},
		"not a PMTiles file":    {Streets: "page.go"},
		"must have MVT tiles":   {Streets: archiveOf(t, nil, 0)},
		"not a low and a high":  {Colours: []string{"5,5"}},
		"none of the task's":    {Colours: []string{"traffic=0,1"}},
	} {
		if _, err := Handler(f.status, f, nil, terms, options); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%+v: %v", options, err)
		}
	}
	h := must(Handler(f.status, f, nil, terms, Options{Colours: []string{"PM2.5=0,75"}}))
	if got := get[cellsReply](t, h, "/api/map").Scale; !slices.Equal(got, []float64{0, 75}) {
		t.Errorf("the fixed scale is %v", got)
	}
}

func TestDownloadsCanLeaveOutEmptyCells(t *testing.T) {
	h := oneOff(pooledTown()).handler()
	if got := request(h, http.MethodGet, "/api/truths.csv?empty=omit").Body.String(); strings.Count(got, "\n") != 5 || strings.Contains(got, "withheld") {
		t.Errorf("the file is\n%s", got)
	}
	if got := request(h, http.MethodGet, "/api/truths.csv?empty=no"); got.Code != http.StatusBadRequest {
		t.Errorf("a wrong choice gives %d", got.Code)
	}
}
