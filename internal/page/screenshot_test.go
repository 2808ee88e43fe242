package page

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/task"
)

var screenshots = flag.String("screenshots", "", "a directory to save pictures of the page in; page.png is the README's")

func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("give -screenshots DIR to take them")
	}
	b, city := startBrowser(t), solvedCity(t)
	joining, failed := town(0), town(0)
	joining.state = cloud.Status{Task: "Town air", Stage: "joining", Users: 12, Expected: 40, Deadline: time.Now().Add(5 * time.Minute)}
	failed.state = cloud.Status{Task: "Town air", Stage: "over", Users: 3, Failure: "only 3 users joined, and min_users is 5"}
	for _, shot := range []struct {
		name, ready string
		cloud       *fakeCloud
		width       int
		prepare     func(*tab)
	}{
		{"page", "#history svg", city, desktop, nil},
		{"dark", "#history svg", city, desktop, func(p *tab) { p.darken(); p.click("#zoom-in") }},
		{"phone", "#history svg", city, phone, nil},
		{"labels", "#history svg", town(9), desktop, func(p *tab) { p.press("#quantity", "ArrowDown"); p.see("#reading", "error") }},
		{"names", "#history svg", oneOff(madeUp(markedUp(), 0)), desktop, func(p *tab) { p.click("#everything"); p.see("#matches", "of 24") }},
		{"region", "#reading strong", oneOff(madeUp(region(), 0)), desktop, nil},
		{"streets", "td", oneOff(madeUp(streets(100_000), 0)), desktop, nil},
		{"joining", "#steps span", joining, desktop, nil},
		{"failed", "#steps span", failed, desktop, nil},
	} {
		p := b.open(t, serve(t, shot.cloud.handler()), shot.width)
		if p.see(shot.ready, ""); shot.prepare != nil {
			shot.prepare(p)
		}
		p.resize(shot.width, must(strconv.Atoi(string(p.run(`document.body.offsetHeight`)))))
		writeFile(t, filepath.Join(*screenshots, shot.name+".png"), p.call("Page.captureScreenshot", "{}").Result.Data)
	}
}

func writeFile(t *testing.T, path string, content []byte) string {
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

const (
	cityUsers = 120
	cityTask  = `name = "City air (made-up readings)"
[map]
south = 52.47
west = 13.32
north = 52.5508
east = 13.4675
cell = 250
[time]
start = %s
end = %s
bucket = "1h"
timezone = "Europe/Berlin"
[[quantity]]
name = "PM2.5"
unit = "µg/m³"
range = [0, 500]
`
)

// solvedCity is a day of made-up readings, put through the real arithmetic.
// Only its status is invented.
func solvedCity(t *testing.T) *fakeCloud {
	f, windows, dir := &fakeCloud{}, map[time.Time]*history.Window{}, t.TempDir()
	for n := 18; n < 42; n++ {
		start, end := hour(n), hour(n+1)
		scenario := must(testnet.NewScenario(t.Context(), testnet.Options{
			Task:     writeFile(t, filepath.Join(dir, "task.toml"), fmt.Appendf(nil, cityTask, start.Format(time.RFC3339), end.Format(time.RFC3339))),
			Readings: writeFile(t, filepath.Join(dir, "readings.csv"), cityReadings(start)),
		}, log.New(io.Discard, "", 0)))
		result, _, err := scenario.Solve(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		result.Task.Every = task.Duration{Duration: time.Hour}
		f.starts, windows[start] = append(f.starts, start), &history.Window{Start: start, End: end, Result: result}
		f.state.Task = result.Task.Name
	}
	f.window = func(start time.Time) *history.Window { return windows[start] }
	f.state.Stage, f.state.Users, f.state.Answered, f.state.Deadline = "collecting", cityUsers-2, 97, time.Now().Add(45*time.Second)
	for round, moved := range []float64{0, 0, 0.0094, 0.0031, 0.0012, 0.0006, 0.00037, 0.00028} {
		f.state.Rounds = append(f.state.Rounds, cloud.RoundStatus{Round: round, Asked: cityUsers, Answered: cityUsers, Moved: moved})
	}
	return f
}

// cityReadings come from users who keep mostly to the town, and off its lake.
// One sensor in eight reads far too high.
func cityReadings(at time.Time) []byte {
	random, rows := rand.New(rand.NewPCG(1, uint64(at.Unix()))), []byte("user,time,lat,lon,value\n")
	for user := range cityUsers {
		noise, bias := 2+3*random.Float64(), 0.0
		if user%8 == 0 {
			bias = 30
		}
		for range 260 {
			x, y := random.Float64(), random.Float64()
			outskirts := math.Pow(math.Hypot(x-0.5, y-0.5)/0.61, 10)
			if random.Float64() > 0.7*math.Exp(-outskirts) || bump(x, y, 0.2, 0.27, 0.075) > 0.4 {
				continue
			}
			value := max(0, cityAir(x, y, at)+bias+noise*random.NormFloat64())
			rows = fmt.Appendf(rows, "user-%d,%s,%.6f,%.6f,%.1f\n", user, at.Format(time.RFC3339), 52.47+0.0808*y, 13.32+0.1475*x, value)
		}
	}
	return rows
}

// cityAir has a centre, a works, a main road, and two rush hours.
func cityAir(x, y float64, at time.Time) float64 {
	clock := float64(at.Hour())
	traffic := 0.3 + 0.65*bump(clock, 0, 7, 0, 2.2) + 0.8*bump(clock, 0, 16.5, 0, 3)
	road := bump(y, 0, 0.82-0.6*x+0.06*math.Sin(7*x), 0, 0.055)
	return 8 + 5*x + 26*bump(x, y, 0.74, 0.74, 0.12) + traffic*(27*bump(x, y, 0.48, 0.47, 0.25)+14*road)
}

func bump(x, y, centreX, centreY, radius float64) float64 {
	return math.Exp(-math.Pow(math.Hypot(x-centreX, y-centreY)/radius, 2))
}
