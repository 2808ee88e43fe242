package volunteer_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/soothsum/soothsum/internal/volunteer"
	"github.com/soothsum/soothsum/task"
)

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
	p.StandAt(walked[0].Lat, walked[0].Lon, 499)
	p.typeIn("#value-0", fmt.Sprint(walked[0].Value))
	p.Press("Enter")
	p.hear("#added", "known only to 499 m")
	p.StandAt(walked[0].Lat, walked[0].Lon, 10)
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
	p.Click("#send") // which adds what stands in the form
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
	p.Click(".map .square")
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
