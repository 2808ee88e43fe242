//go:build !js

package readings

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/task"
)

const hourlyAir = `name = 'air'
every = '1h'
[[quantity]]
name = 'PM2.5'
unit = 'µg/m³'
range = [0, 500]
[[quantity]]
name = 'temperature'
unit = '°C'
range = [-40, 60]
`

// A balcony is a user's device, with a clock that the test sets. It can be restarted.
type balcony struct {
	*testing.T
	*Recording
	series *task.Task
	folder string
	minute atomic.Int64 // since midnight
	ticks  chan time.Time
	said   chan string
}

func newBalcony(t *testing.T, terms string) *balcony {
	return &balcony{
		T: t, series: load(t, terms), folder: filepath.Join(t.TempDir(), "arrived"),
		ticks: make(chan time.Time), said: make(chan string, 100),
	}
}

func (b *balcony) now() time.Time {
	return time.Date(2026, 3, 14, 0, int(b.minute.Load()), 0, 0, time.UTC)
}

func (b *balcony) Write(line []byte) (int, error) {
	b.said <- string(line)
	return len(line), nil
}

func (b *balcony) restart(feed *task.Feed, err error) {
	b.Helper()
	if b.Recording != nil {
		b.Close()
	}
	if err == nil {
		feed.Spell = wording.Flag
		b.Recording, err = openRecording(feed, b.now)
	}
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(b.Close)
	_ = b.start(b.Context(), b.folder, log.New(b, "", 0), func(time.Duration) <-chan time.Time { return b.ticks })
}

func (b *balcony) window(hour int) *task.Task {
	return b.series.Window(time.Date(2026, 3, 14, hour, 0, 0, 0, time.UTC))
}

// want checks an hour's values, with a space between each two.
func (b *balcony) want(hour int, want string) {
	b.Helper()
	selection, err := SelectOwn(b.window(hour), b.Recording, nil)
	var values []string
	for _, line := range shown(b.window(hour), selection) {
		_, value, _ := strings.Cut(line, " = ")
		values = append(values, strings.Fields(value)[0])
	}
	if got := strings.Join(values, " "); got != want || err != nil && !errors.Is(err, ErrNothingUsable) {
		b.Errorf("hour %d: got %q, %v, want %q; left out: %q", hour, got, err, want, reasons(selection))
	}
}

func (b *balcony) files() []string {
	paths, _ := filepath.Glob(filepath.Join(b.folder, "*"))
	return paths
}

// mockSensor gives its answers in turn, and then the last for ever. An empty one hangs up.
func mockSensor(t *testing.T, answers ...string) string {
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		answer := answers[min(int(asked.Add(1)), len(answers))-1]
		if answer == "" {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSensorsOwnAnswers(t *testing.T) {
	for name, answer := range map[string]string{
		"sensor.community": `{"software_version": "NRZ-2024-135", "age":"4%[2]d", "sensordatavalues":[` +
			`{"value_type":"SDS_P1","value":"40.10"},{"value_type":"SDS_P2","value":"%[1]d.00"},` +
			`{"value_type":"BME280_temperature","value":"20.00"},{"value_type":"BME280_pressure","value":"96021.31"},` +
			`{"value_type":"samples","value":"5035212"},{"value_type":"signal","value":"-7%[2]d"}]}`,
		"AirGradient": "{\n\"wifi\":-4%[2]d,\n\"serialno\":\"0cb815080001\",\"rco2\":431,\"pm01\":2,\"pm02\":%[1]d," +
			`"pm10Count":1,"pm10":40,"pm02Compensated":5.5,"atmp":20,"atmpCompensated":18.2,"rhum":61,"boot":%[2]d,` +
			`"model":"O-1PST","channels":{"1":{"pm02":77,"atmp":1}}}`,
		"PurpleAir": `{"SensorId":"2:0:0:0:0:1","DateTime":"2026/03/14T00:0%[2]d:56z","Id":%[2]d,"lat":48.1,"lon":11.5,` +
			`"place":"outside","current_temp_f":68,"current_humidity":35,"current_dewpoint_f":40,"pressure":961.2,` +
			`"current_temp_f_680":70,"pm2.5_aqi":50,"pm2_5_atm_b":77,"pm2_5_cf_1":88,"pm1_0_atm":2,"pm2_5_atm":%[1]d,` +
			`"pm10_0_atm":40,"response":201,"response_date":1773446400,"status_0":2,"status_4":%[2]d}`,
		"a list": `[{"pm25":%[1]d,"temperature":20,"n":%[2]d,"spare":NaN}]`,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBalcony(t, hourlyAir)
			address := mockSensor(t, fmt.Sprintf(answer, 8, 1), fmt.Sprintf(answer, 8, 1), fmt.Sprintf(answer, 14, 2))
			for range 3 {
				b.minute.Add(1)
				b.restart(task.FollowSensor(address, task.Format{}))
			}
			b.want(0, "10 20")
		})
	}
}

func TestASensorsRowsLastUntilTheirWindowIsPassed(t *testing.T) {
	b := newBalcony(t, air+"every = '1h'")
	address := mockSensor(t, "10", "20", "40")
	b.restart(task.FollowSensor(address, task.Format{}))
	appendTo(t, b.files()[0], "2026-03-14T00:01:00.000Z;1") // a crash cut this short
	for _, minute := range []int64{59, 60} {
		b.minute.Store(minute)
		b.restart(task.FollowSensor(address, task.Format{}))
	}
	b.want(0, "15")
	info, err := os.Stat(b.files()[0])
	if err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is not private: %v, %v", info, err)
	}
	if exhausted := b.Pass(b.window(0)); exhausted || len(b.files()) != 1 {
		t.Errorf("exhausted: %t, with the files %q, want only the second hour's", exhausted, b.files())
	}
	b.want(1, "40")
	if exhausted := b.Pass(b.window(1)); exhausted || b.files() != nil {
		t.Errorf("exhausted: %t, with the files %q, want none", exhausted, b.files())
	}
}

func TestASensorThatStopsAnsweringIsReportedOnceAndTriedAgain(t *testing.T) {
	b := newBalcony(t, air+"every = '1h'")
	address := mockSensor(t, "10", "", "<html>", "", "30")
	b.restart(task.FollowSensor(strings.Replace(address, "//", "//ann:hunter2@", 1)+"/now?key=hunter2", task.Format{}))
	before := b.Version(b.window(0))
	for range 5 { // the last is taken only once the fourth's poll is over
		b.ticks <- time.Time{}
	}
	b.Close()
	if len(b.said) != 2 {
		t.Fatalf("%d messages, want 2", len(b.said))
	}
	for _, want := range []string{"/now gives no readings: its answer is cut short", "/now gives readings again"} {
		if got := <-b.said; !strings.Contains(got, address+want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want %q and no password", got, want)
		}
	}
	if b.Version(b.window(0)).Same(before) {
		t.Error("the new readings do not change the version")
	}
}

func TestWhatIsWrongWithASensor(t *testing.T) {
	answering := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.URL
	}
	for want, address := range map[string]string{
		"not JSON: give the address of its data": mockSensor(t, "<html>12.5</html>"),
		"not valid JSON":                         mockSensor(t, `{"pm25":12.5`),
		"larger than the limit of 256 KiB":       mockSensor(t, "["+strings.Repeat("1,", 200_000)),
		"404 Not Found":                          answering(http.NotFoundHandler()),
		"redirects are not followed":             answering(http.RedirectHandler("/login", http.StatusFound)),
		"must be like http://":                   "mqtt://127.0.0.1/air",
	} {
		feed, err := task.FollowSensor(address, task.Format{})
		if err == nil {
			_, err = Open(feed)
		}
		wantError(t, err, want)
	}
}

// pipe restarts the balcony on a stream. send returns once a text has been dealt with.
func (b *balcony) pipe() (send func(minute int64, text string), end func()) {
	reader, writer := io.Pipe()
	b.Cleanup(func() { writer.Close() })
	b.restart(task.FollowStream("standard input", reader, task.Format{}))
	send = func(minute int64, text string) {
		b.minute.Store(minute)
		_, _ = writer.Write([]byte(text))
		_, _ = writer.Write(nil) // this waits for the next read
	}
	return send, func() {
		writer.Close()
		if err := b.Await(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}

func TestRowsWithNoTimeGetThatOfTheirArrival(t *testing.T) {
	for name, form := range map[string]struct{ heading, row string }{
		"bare numbers":         {"", "%d.0\n"},
		"decimal commas":       {"", "%d,0\r\n"},
		"JSON Lines":           {"", `{"value":%d,"linkquality":80}` + "\n"},
		"JSON over lines":      {"", "{\n \"value\": %d\n}"},
		"JSON among words":     {"", `{"value":%d}` + "\noffline\n"},
		"CSV":                  {"value\n", "%d\n"},
		"CSV with a title":     {"Balcony\r\nrssi;value\r\n", "-60;%d\r\n"},
		"CSV with each header": {"", "value,rssi\n%d,-60\n"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBalcony(t, air+"every = '1h'")
			send, _ := b.pipe()
			send(50, form.heading+fmt.Sprintf(form.row, 10))
			send(61, fmt.Sprintf(form.row, 30))
			if b.files() != nil {
				t.Errorf("%q is written before the task is known", b.files())
			}
			b.want(0, "10")
			b.Pass(b.window(0))

			send, _ = b.pipe()
			send(62, form.heading+fmt.Sprintf(form.row, 40)) // and it stops before it has seen a task
			send, end := b.pipe()
			b.want(1, "35")
			send(63, form.heading)
			b.want(1, "35")
			send(64, fmt.Sprintf(form.row, 50))
			b.want(1, "40")
			send(121, strings.TrimSpace(fmt.Sprintf(form.row, 70)))
			end()
			if b.Pass(b.window(1)) {
				t.Error("the stream is exhausted with a row to go")
			}
			b.want(2, "70")
			if !b.Pass(b.window(2)) || b.files() != nil {
				t.Errorf("the stream is not exhausted, or %q is left", b.files())
			}
		})
	}
}

func TestAStreamThatNeedsNoStampsIsNotKept(t *testing.T) {
	b := newBalcony(t, air+"every = '1h'")
	send, _ := b.pipe()
	b.want(0, "")
	send(200, "time,value\n2026-03-14T00:10:00Z,12\n")
	b.want(0, "12")

	// Times under an unknown header must not pass for the present.
	for _, old := range []string{"when,value\n14.03.2020 08:00,12\n", `{"ts":1584172800,"value":12}` + "\n"} {
		send, _ = b.pipe()
		send(0, old)
		_, err := SelectOwn(b.window(0), b.Recording, nil)
		wantError(t, err, "no column is named as the time")
	}

	send, end := b.pipe()
	send(0, "object,value\na,12\n")
	end()
	selection, err := SelectOwn(load(t, minimal), b.Recording, nil)
	if selection.Used != 1 || err != nil {
		t.Errorf("a task with no time uses %d readings: %v", selection.Used, err)
	}
	if _, err := os.Stat(b.folder); err == nil {
		t.Errorf("%q is kept", b.files())
	}
}

func TestALineThatCannotBeStampedIsReported(t *testing.T) {
	b := newBalcony(t, air+"every = '1h'")
	send, _ := b.pipe()
	send(0, `{"value":10}`+"\n"+`{"value":99,}`+"\n"+`{"value":"`+strings.Repeat("9", 400_000))
	send(1, `"}`+"\n"+`{"value":20}`+"\n")
	b.want(0, "15")
	selection, _ := SelectOwn(b.window(0), b.Recording, nil)
	if got := strings.Join(selection.Warnings, "\n"); !strings.Contains(got, "standard input: left out: 2 × a line") {
		t.Errorf("the warnings are %q", got)
	}
}

func TestArrivalCanOverruleAStreamsOwnTimes(t *testing.T) {
	b := newBalcony(t, air+"every = '1h'")
	stream := strings.NewReader(`{"time":"1970-01-01T00:02:11","value":12}`)
	b.restart(task.FollowStream("standard input", stream, task.Format{Columns: map[string]string{"time": ""}}))
	if err := b.Await(t.Context()); err != nil {
		t.Fatal(err)
	}
	b.want(0, "12")
	if err := b.Discard(); err != nil || b.files() != nil {
		t.Errorf("%q is left: %v", b.files(), err)
	}
}
