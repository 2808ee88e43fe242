package volunteer_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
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
	p.Click("#item-0-0")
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
	p.Navigate(func() { p.Click("#update") })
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
