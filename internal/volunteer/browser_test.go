package volunteer_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/chromium"
	"github.com/soothsum/soothsum/internal/volunteer"
	"github.com/soothsum/soothsum/task"
)

func TestInChromium(t *testing.T) {
	chromium.Need(t)
	c := newCampaign(t)
	walker := c.link(t, "")
	// One volunteer meets three runs in turn.
	_ = t.Run("Walk", func(t *testing.T) { c.walk(t, walker) }) &&
		t.Run("Reuse", func(t *testing.T) { c.reuse(t, walker) }) &&
		t.Run("GivenUp", func(t *testing.T) { c.givenUp(t, walker) })
	t.Run("LabelsOnACopy", c.labelsOnACopy)
	t.Run("ManyItems", c.manyItems)
	t.Run("Numbers", c.numbers)
	t.Run("StoppedCloud", c.stoppedCloud)
	t.Run("Offline", c.offline)
	t.Run("SuspendedTab", c.suspendedTab)
	t.Run("ReplacedLink", c.replacedLink)
	t.Run("Recurring", c.recurring)
	t.Run("OpenSummary", c.openSummary)
	t.Run("ClosedSummary", c.closedSummary)
	t.Run("SensorWarnings", c.sensorWarnings)
	t.Run("Refusals", c.refusals)
	t.Run("Gateway", c.gateway)
}

const air = `
protocol = "mpc"
expected_users = 6
unit = "µg/m³"
range = [0, 500]
map = { south = 48.1, west = 11.5, north = 48.2, east = 11.6, cell = 250 }
`

// The walker's own readings. The others are near the first two, and nobody else is at the third.
var walked = task.Rows{{Lat: 48.137154, Lon: 11.576124, Value: 41.3719}, {Lat: 48.152876, Lon: 11.552319, Value: 17.8264}, {Lat: 48.190412, Lon: 11.510937, Value: 93.1457}}

func (c *campaign) walk(t *testing.T, link string) {
	results := c.post(t, `name = "air in our streets"`+air)
	// A link that is only looked at, as by a phone's QR reader, is not spent.
	glance := c.open(t, link, true)
	glance.See("#trust", "any two could")
	glance.See("#title", "air in our streets")
	if glance.Run(`$('#loading').hidden && $('#send').ariaDisabled`) != `"true"` {
		t.Error("the page is not ready, or offers to send nothing")
	}
	glance.inspect("1-opened")
	glance.Await(`navigator.serviceWorker.controller`) // which has then kept every file
	glance.Close()
	firstLoad := c.downloaded.Swap(0)
	if t.Logf("the first load is %d bytes", firstLoad); firstLoad > 5e6 || firstLoad < 1e6 {
		t.Errorf("the first load is %d bytes", firstLoad)
	}

	p := c.open(t, link, false)
	p.See("#facts", "squares of 250 m")
	p.Await(`navigator.serviceWorker.controller`)
	p.Call("Browser.grantPermissions", `{"permissions":["geolocation"]}`)
	p.Call("Emulation.setGeolocationOverride", fmt.Sprintf(`{"latitude":%v,"longitude":%v,"accuracy":499}`, walked[0].Lat, walked[0].Lon))
	p.typeIn("#value-0", fmt.Sprint(walked[0].Value))
	p.Press("Enter")
	p.hear("#added", "known only to 499 m")
	p.Call("Emulation.setGeolocationOverride", fmt.Sprintf(`{"latitude":%v,"longitude":%v,"accuracy":10}`, walked[0].Lat, walked[0].Lon))
	p.Press("Enter")
	p.hear("#added", "Added")
	p.pick("walk.csv", fmt.Sprintf("lat,lon,value\n%v,%v,%v\n48.15,11.55,900\n52.5,13.4,20\n", walked[1].Lat, walked[1].Lon, walked[1].Value))
	p.hear("#picked", "walk.csv gives 1 reading")
	p.seeValues("#tally", "2 values")
	p.seeValues("#sending", "41.3719 µg/m³")
	p.See("#file-list", "outside the task's map (line 4)")
	p.seeFate(volunteer.NotSent, "2 readings")

	c.cutUpload.Store(true)
	p.activate("#send")
	p.hear("#state", "Sending")
	p.hear("#send-failure", "still on this device")
	p.inspect("2-failed")
	p.seeFate(volunteer.Unsure, "2 readings")
	// An upload that was cut off is not completed behind the volunteer's back once a reading has gone from it.
	p.activate("#typed button")
	p.seeValues("#tally", "1 value")
	c.down.Store(false)
	c.downloaded.Store(0)
	p.Reload()
	p.hear("#state", "not certain what arrived")
	p.awaitLook(link)
	if uploads := c.uploads(t); len(uploads) > 0 {
		t.Error("the page has uploaded a reading that was removed")
	}
	p.typeIn("#value-0", strings.Replace(fmt.Sprint(walked[0].Value), ".", ",", 1))
	if again := c.downloaded.Load(); again > 0 {
		t.Errorf("a second load took %d bytes", again)
	}
	p.tap("#send") // which adds what stands in the form
	p.hear("#state", "Sent.")
	p.seeValues("#sending", "41.3719 µg/m³")
	p.seeFate(volunteer.Sent, "2 readings")
	checkMasked(t, c.uploads(t))

	// Four others leave the run one short, with the walker or without.
	others := func(k int) task.Rows {
		return task.Rows{{Lat: walked[0].Lat, Lon: walked[0].Lon, Value: 40 + float64(k)}, {Lat: walked[1].Lat, Lon: walked[1].Lon, Value: 20 - float64(k)}}
	}
	c.crowd(t, 4, others)
	p.activate("#withdraw")
	p.hear("#state", "Taken back")
	p.seeFate(volunteer.TakenBack, "2 readings")
	c.crowd(t, 1, others) // which would close the run, had the walker's upload stayed
	p.pick("huge.csv", strings.Repeat("1,2,3\n", 1<<20))
	p.hear("#picked", "larger than the 5 MB")
	p.pick("book.xlsx", "PK\x03\x04")
	p.See("#file-list", "as CSV")
	timed := fmt.Sprintf("time,value\n2026-03-14T08:00:00Z,%v\n", walked[2].Value)
	p.pick("log.csv", timed)
	p.hear("#picked", "log.csv cannot be used")
	p.activate(`[aria-label="log.csv"] .row button`)
	p.Await(`!$('[aria-label="log.csv"]')`)
	track := fmt.Sprintf(`<gpx><trk><trkseg><trkpt lat="%v" lon="%v"><time>2026-03-14T08:00:01Z</time></trkpt></trkseg></trk></gpx>`, walked[2].Lat, walked[2].Lon)
	// Picked together, the log is judged with the track that comes after it.
	p.Run(fmt.Sprintf(`{
		const both = new DataTransfer();
		both.items.add(new File([%q], 'log.csv'));
		both.items.add(new File([%q], 'track.gpx'));
		$('#files').files = both.files;
		$('#files').dispatchEvent(new Event('change'));
	}`, timed, track))
	p.hear("#picked", "log.csv gives 1 reading. track.gpx gives positions")
	p.seeValues("#tally", "3 values")
	p.activate("#send")
	p.seeFate(volunteer.Sent, "3 readings")
	p.inspect("3-sent")
	checkTraffic(t, p, link)
	p.Close()

	result := <-results
	<-results // the cloud has gone
	if result.Users != 6 {
		t.Errorf("the result is of %d users", result.Users)
	}
	p = c.open(t, link, false)
	p.See("#result", "6 people took part")
	p.See("#result", "2 published values")
	p.seeFate(volunteer.Counted, "3 readings")
	p.hear("#stage", "has closed")
	p.See(".glossary", "± says how sure")
	p.tap(".map .square")
	p.hear(".readout", "of the middle: ")
	p.See("#result tbody tr:last-child", "93.1457 µg/m³too few people")
	site, _ := result.Task.Layout().Cell(walked[0].Lat, walked[0].Lon)
	shown := must(strconv.ParseFloat(p.Run(`parseFloat($('#result td:last-child').textContent)`), 64))
	if truth := result.Truths[site].Value; math.Abs(truth-41.5) > 1.5 || math.Abs(shown-truth) > 0.06 {
		t.Errorf("the first cell's value is %v, and is shown as %v", truth, shown)
	}
	// The walker's readings lie in the middle of the others'.
	if score := must(strconv.ParseFloat(p.Run(`Number($('.score b').textContent)`), 64)); score <= 0.5 || score > 1 {
		t.Errorf("the walker's reliability is %v", score)
	}
	p.inspect("4-result")
	p.Reload()
	p.See("#result", "Your reliability")

	stranger := c.open(t, link, true)
	stranger.hear("#refusal", "already been used")
}

// checkMasked looks inside the encryption, which would hide even a bare upload from checkTraffic.
// A bare one is mostly padding, and packs to almost nothing. A masked one does not pack at all.
func checkMasked(t *testing.T, uploads [][]byte) {
	if len(uploads) != 1 || len(uploads[0]) < 3000 {
		t.Fatalf("the cloud holds %d uploads, and should have just the walker's, whole", len(uploads))
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	must(packer.Write(uploads[0]))
	if check(packer.Close()); packed.Len() < len(uploads[0]) {
		t.Errorf("the upload is not masked: its %d bytes pack to %d", len(uploads[0]), packed.Len())
	}
}

// checkTraffic looks through all that the page has sent for the walker's readings, positions and invite.
func checkTraffic(t *testing.T, p *tab, link string) {
	page, invite, _ := strings.Cut(link, "#")
	files := []string{"", "wasm_exec.js", "user.wasm.gz"}
	for _, asset := range must(os.ReadDir("site/assets")) {
		files = append(files, asset.Name())
	}
	for _, r := range p.requests {
		if name, own := strings.CutPrefix(r.URL, page); !strings.HasPrefix(r.URL, "data:") && (!own || r.Method != "GET" || r.PostData != "" || !slices.Contains(files, name)) {
			t.Errorf("the page made the request %+v", r)
		}
	}
	if len(p.requests) < len(files) || len(p.frames) < 3*3000 || !bytes.Contains(p.frames, []byte("/noise")) {
		t.Fatalf("%d requests and %d bytes on sockets cannot be all of three uploads", len(p.requests), len(p.frames))
	}
	secrets := [][]byte{[]byte(invite[:40]), []byte("walk.csv")}
	for _, row := range walked {
		for _, number := range []float64{row.Lat, row.Lon, row.Value} {
			bits := math.Float64bits(number)
			secrets = append(secrets, fmt.Append(nil, number)[:6], binary.LittleEndian.AppendUint64(nil, bits), binary.BigEndian.AppendUint64(nil, bits))
		}
	}
	for _, secret := range secrets {
		if bytes.Contains(p.frames, secret) {
			t.Errorf("the page sent %q", secret)
		}
	}
}

func (c *campaign) reuse(t *testing.T, link string) {
	c.post(t, `name = "air again"`+air)
	p := c.open(t, link, false)
	p.See("#title", "air again")
	p.pick("walk.csv", fmt.Sprintf("lat,lon,value\n%v,%v,19\n", walked[1].Lat, walked[1].Lon))
	p.See("#obstacle", "n earlier result has had some of these readings")
	p.Await(`$('#send').ariaDisabled === 'true'`)
	p.activate("#file-list button")
	p.hear("#added", "Removed walk.csv")
	p.pick("new.csv", "lat,lon,value\n48.12,11.52,19\n")
	p.seeValues("#tally", "1 value")
	p.activate("#send")
	p.seeFate(volunteer.Sent, "1 reading")
}

// givenUp follows a run that was dropped with the volunteer's upload in it, which has used up no reading.
func (c *campaign) givenUp(t *testing.T, link string) {
	c.post(t, `name = "air again"`+air)
	p := c.open(t, link, false)
	p.See("#result", "There is no result")
	p.Await(`$('#send').ariaDisabled === 'false' && !$('#obstacle').textContent`)
}

// labelsOnACopy has the page hosted as plain files, in a folder of another site.
func (c *campaign) labelsOnACopy(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "join")
	check(os.Mkdir(dir, 0o700))
	for _, name := range append(must(filepath.Glob("site/assets/*")), "user.wasm.gz", "wasm_exec.js") {
		response := must(http.Get(fmt.Sprintf("http://%s/%s", c.first.Page.Addr(), filepath.Base(name))))
		check(os.WriteFile(filepath.Join(dir, filepath.Base(name)), must(io.ReadAll(response.Body)), 0o600))
		response.Body.Close()
	}
	// The host holds the second half of the program back, until the page has shown its progress.
	program, shown, files := must(os.ReadFile(filepath.Join(dir, "user.wasm.gz"))), make(chan struct{}), http.NewServeMux()
	files.Handle("/", http.FileServer(http.Dir(filepath.Dir(dir))))
	files.HandleFunc("/join/user.wasm.gz", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(program)))
		_, _ = w.Write(program[:len(program)/2])
		select {
		case <-shown:
			_, _ = w.Write(program[len(program)/2:])
		case <-r.Context().Done():
		}
	})
	link := c.link(t, c.host(t, "copy.test", files)+"join/")
	results := c.post(t, `
name = "birds"
protocol = "mpc"
expected_users = 5
labels = ["robin", "wren", "blackbird"]
objects = ["<b>photo 1</b>", "photo 2", "photo 3", "photo 4", "photo 5", "photo 6", "photo 7", "photo 8", "photo 9", "photo 10", "Café terrace"]`)
	p := c.open(t, link, false)
	p.Await(`Math.abs($('#progress').value - 0.5) < 0.02`)
	p.inspect("0-loading")
	close(shown)
	p.See("#item-list", "<b>photo 1</b>")
	p.See("#trust", "comes from copy.test")
	p.tap("#item-0-0")
	p.seeValues("#sending", "robin")
	p.activate("#send")
	p.seeFate(volunteer.Sent, "1 answer")

	p.tabTo("[name=item-0]")
	p.Press("ArrowRight")
	p.typeIn("#search", "cafe")
	p.hear("#page", "1 to 1 of 1")
	p.tabTo("[name=item-0]")
	p.Press("ArrowLeft")
	p.seeValues("#sending", "Café terraceblackbird")
	p.hear("#state", "2 changes are not sent")
	p.Reload()
	p.Await(`$('#item-0-1')?.checked`)
	p.hear("#state", "2 changes are not sent")
	p.inspect("5-labels")
	p.activate("#send")
	p.seeFate(volunteer.Sent, "2 answers")

	// Two others saw each item, so it is published only if the second upload has replaced the first.
	c.crowd(t, 4, func(k int) task.Rows {
		return [2]task.Rows{{{Object: "<b>photo 1</b>", Label: "wren"}}, {{Object: "Café terrace", Label: "blackbird"}}}[k%2]
	})
	if result := <-results; result.Line(0).Value != "wren" || result.Line(10).Value != "blackbird" {
		t.Errorf("the result is %s", result.CSV())
	}
	<-results
	p.Run(`dispatchEvent(new Event('online'))`)
	p.hear("#spoken", "new result")
	p.See("#result tbody tr:last-child", "Café terraceblackbirdblackbird")

	// The browser keeps the page, and must still take a new version.
	worker := filepath.Join(dir, "offline.js")
	check(os.WriteFile(worker, bytes.Replace(must(os.ReadFile(worker)), []byte(`version = "`), []byte(`version = "new`), 1), 0o600))
	check(os.WriteFile(filepath.Join(dir, "index.html"), []byte("<h1>The new version</h1>"), 0o600))
	p.Run(`navigator.serviceWorker.ready.then(registration => registration.update()).then(() => true)`)
	p.See("#update", "newer version")
	p.Navigate(func() { p.tap("#update") })
	p.See("h1", "The new version")
}

// recurring has a cloud that listens nowhere, so only the gateway can reach it.
func (c *campaign) recurring(t *testing.T) {
	start := time.Now().UTC().Truncate(time.Minute).Add(-90 * time.Minute)
	results := c.post(t, fmt.Sprintf(`
name = "hourly noise"
protocol = "mpc"
every = "1h"
public_places = true
expected_users = 5
join_deadline = "1s"
objects = ["Market Square", "Station"]
time = { start = %s, delay = "6h" }
[[quantity]]
name = "noise"
unit = "dB"
range = [20, 130]
[[quantity]]
name = "traffic"
labels = ["light", "heavy"]`, start.Format(time.RFC3339)))
	p := c.open(t, c.link(t, ""), false)
	p.See("#facts", "a new result every hour")
	p.See("#trust", "Results can show where you regularly are")
	p.typeIn("#object", "Station")
	p.typeIn("#value-0", "71")
	p.Reload() // before it is added
	p.hear("#added", "You typed this earlier")
	p.activate("#add")
	p.hear("#added", "Added")
	p.pick("meter.csv", fmt.Sprintf("time;object;noise;meter\n%s;Station;64,000;mine\n%[1]s;Station;99,000;other\n", start.Add(time.Minute).Format(time.RFC3339)))
	p.hear("#picked", "cannot be used")
	p.See("#file-list", "decimal mark or a thousands separator")
	p.hear("#state", "meter.csv is left out")
	p.inspect("6-recurring")
	p.set(".picked > label > [id^=decimal-]", "comma")
	p.hear("#picked", "meter.csv gives 2 readings")
	p.set("select[id^=where-]", "meter")
	p.set("[id^=where-meter-]", "mine")
	p.hear("#picked", "meter.csv gives 1 reading")
	p.activate("#send")
	p.seeFate(volunteer.Sent, "2 readings") // one of them to the window that is under way
	p.hear("#deadline", "Come back for the result after")
	p.inspect("7-recurring-sent")
	c.crowd(t, 4, func(k int) task.Rows {
		return task.Rows{{Time: start, Object: "Station", Quantity: "noise", Value: 62 + float64(k)}}
	})
	if result := <-results; result.Users != 5 || math.Abs(result.Truths[1].Value-63.6) > 1 {
		t.Errorf("the result is %s", result.CSV())
	}
	// The authority has it a moment after the cloud.
	p.lookUntil(`!$('#results').hidden`)
	p.See("#result", "64 dB")
	p.See("#result", "Over recent results")
	p.Await(`Number($('.score b').textContent) >= 0.5`)
	p.seeValues("#sending", "71 dB")
	p.Reload()
	p.See(`[aria-label="meter.csv"] .badge`, "Counted")
	p.See("#typed .badge", "Sent")
	p.pick("old.csv", fmt.Sprintf("time,object,noise\n%s,Market Square,50\n", start.Format(time.RFC3339)))
	p.See(`[aria-label="old.csv"] .badge`, "Missed")

	// Once a window's only reading is removed, Send takes it back, and leaves what was counted.
	p.activate("#typed button")
	p.See("#dropped", "1 value that you sent is no longer among")
	p.hear("#state", "1 change is not sent")
	p.inspect("7-recurring-later")
	p.activate("#send")
	p.hear("#state", "nothing to send")
	p.seeFate(volunteer.Counted, "1 reading")
	if uploads := c.uploads(t); len(uploads) > 0 {
		t.Errorf("the cloud holds %d uploads", len(uploads))
	}
}

func (c *campaign) refusals(t *testing.T) {
	link := c.link(t, "")
	c.post(t, "name = 'a'\nobjects = ['x']\nrange = [0, 1]\nprotocol = 'mpc'\nmin_observers = 2")
	c.post(t, "name = 'b'\nobjects = ['x']\nrange = [0, 1]")
	p := c.open(t, link, false)
	p.hear("#refusal", "from so few people")
	p.tabTo("#which-task")
	p.Press("ArrowRight")
	p.hear("#refusal", "a browser cannot do")
	p.Await(`!$('#send').checkVisibility()`)
	p.inspect("8-refused")

	check(c.first.Revoke(t.Context(), link))
	p.Reload()
	p.hear("#refusal", "revoked")
	p.Visit(link[:len(link)-9])
	p.hear("#alert", "this link is not whole")
}
