package soothsum_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/rehearsal"
	"github.com/soothsum/soothsum/internal/transcript"
	"github.com/soothsum/soothsum/task"
)

var soakWindows = flag.Int("windows", 60, "how many windows TestSoak runs")

const every = time.Minute

// The windows are in the past, so the cloud runs them one after another.
var newYear = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func windowAt(start time.Time) int { return int(start.Sub(newYear) / every) }

// service is a role that can be stopped, and started again.
type service struct {
	transcript.Transcript
	t      *testing.T
	run    func(context.Context) error
	cancel context.CancelFunc
	ended  chan struct{}
	err    error
}

func (s *service) start() *service {
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(s.t.Context())
	s.ended = make(chan struct{})
	go func() {
		defer close(s.ended)
		s.err = s.run(ctx)
	}()
	return s
}

func (s *service) stop() {
	s.cancel()
	<-s.ended
}

// group is a relay, an authority, a cloud and users, with a recurring task.
type group struct {
	t         *testing.T
	dir       string
	authority *soothsum.Authority
	services  map[string]*service
	results   chan *task.Result
	haste     int
}

var floors = task.Floors{MinUsers: 4}

func (g *group) add(name string, run func(context.Context, soothsum.Options) error) *service {
	s := &service{t: g.t}
	s.run = func(ctx context.Context) error {
		return run(ctx, soothsum.Options{Dir: filepath.Join(g.dir, name), Progress: s})
	}
	g.services[name] = s
	g.t.Cleanup(s.stop)
	return s.start()
}

func newGroup(t *testing.T, windows int, joinDeadline time.Duration) *group {
	if testing.Short() {
		t.Skip("it runs whole peers")
	}
	g := &group{t: t, dir: t.TempDir(), services: map[string]*service{}, results: make(chan *task.Result, 2*windows)}
	g.authority = &soothsum.Authority{Options: soothsum.Options{Dir: filepath.Join(g.dir, "authority")}}
	relay := soothsum.Bootstrap{Authority: must(g.authority.ID(t.Context()))}
	listen := "/ip4/127.0.0.1/tcp/0"
	address := g.add("relay", func(ctx context.Context, o soothsum.Options) error {
		relay.Listen, relay.Options = []string{listen}, o
		return relay.Serve(ctx)
	}).Await(t, `listening on (\S+)\n`)
	anyPort := soothsum.Addresses{Listen: []string{listen}}
	listen, _, _ = strings.Cut(address, "/p2p/")
	g.add("authority", func(ctx context.Context, o soothsum.Options) error {
		return (&soothsum.Authority{Bootstrap: []string{address}, Floors: floors, Addresses: anyPort, Options: o}).Serve(ctx)
	})

	series := task.Default()
	series.Name, series.Objects, series.Range, series.MinUsers, series.ExpectedUsers = "air", []string{"square"}, []float64{0, 1e4}, 4, 4
	series.Method, series.Every.Duration, series.JoinDeadline.Duration, series.ReconnectDeadline.Duration = "crh", every, joinDeadline, 30*time.Second
	series.PublicPlaces = true
	series.Time = &task.Time{Start: "2026-01-01", End: task.Moment(newYear.Add(time.Duration(windows) * every).Format(time.RFC3339Nano))}
	invites := must(g.authority.Invite(t.Context(), soothsum.Invitation{Cloud: true}))
	g.add("cloud", func(ctx context.Context, o soothsum.Options) error {
		_, err := (&soothsum.Cloud{Invites: invites, Task: &series, Options: o, OnResult: func(r *task.Result) error { g.results <- r; return nil }}).Run(ctx)
		return err
	})
	return g
}

// addUser reads the window's number, in the windows that it is present for.
func (g *group) addUser(name string, present func(window int) bool) *service {
	invites := must(g.authority.Invite(g.t.Context(), soothsum.Invitation{Name: name}))
	readings := task.Window(func(start, end time.Time) (task.Rows, error) {
		rows := task.Rows{{Object: "square", Time: end, Value: 9999}} // the next window's
		if w := windowAt(start); present(w) {
			rows = append(rows, task.Row{Object: "square", Time: start, Value: float64(10+w) + 0.01*rand.NormFloat64()})
		}
		return rows, nil
	})
	return g.add(name, func(ctx context.Context, o soothsum.Options) error {
		rehearsal.Give(&o.Rehearsal, rehearsal.Script{Haste: g.haste})
		_, err := (&soothsum.User{Invites: invites, Readings: readings, Floors: floors, Options: o}).Run(ctx)
		return err
	})
}

// awaitWindow returns once that window has its result.
func (g *group) awaitWindow(w int) {
	for {
		select {
		case result := <-g.results:
			if start, _ := result.Task.Period(); windowAt(start) >= w {
				return
			}
		case <-time.After(50 * time.Second):
			for name, s := range g.services {
				said := s.String()
				g.t.Logf("%s: %v\n%s", name, s.err, said[max(0, len(said)-1500):])
			}
			g.t.Fatalf("stuck before window %d", w)
		}
	}
}

func (g *group) history() (windows []*history.Window) {
	cloud := g.services["cloud"]
	if <-cloud.ended; cloud.err != nil {
		g.t.Fatal(cloud.err)
	}
	folder := history.Folder(filepath.Join(g.dir, "cloud"))
	for _, start := range must(folder.Starts()) {
		windows = append(windows, must(folder.Load(start)))
	}
	return windows
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestUsersComeAndGoBetweenWindows(t *testing.T) {
	g := newGroup(t, 4, 3*time.Second)
	var users []*service
	for k := range 4 {
		users = append(users, g.addUser(fmt.Sprint("user-", k), func(w int) bool { return k > 0 || w != 1 }))
	}
	g.awaitWindow(0)
	if err := g.authority.Revoke(t.Context(), "user-3"); err != nil { // while the thin window waits
		t.Fatal(err)
	}
	g.awaitWindow(1)
	g.addUser("newcomer", func(int) bool { return true })

	for w, window := range g.history() {
		line := window.Result.Line(0)
		if thin := w == 1; thin != strings.HasPrefix(window.Withheld, "too few users") || thin != (line.Status == "withheld") {
			t.Errorf("window %d is %+v: %s", w, line, window.Withheld)
		}
	}
	for k, user := range users {
		if <-user.ended; (k == 3) != soothsum.IsRefusal(user.err) || k < 3 && user.err != nil {
			t.Errorf("user %d ended with %v", k, user.err)
		}
	}
}

// footprint is what all the roles use together.
type footprint struct{ heap, goroutines, files, state float64 }

func (g *group) footprint() (f footprint) {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	files, _ := os.ReadDir("/proc/self/fd") // none but on Linux
	f = footprint{heap: float64(memory.HeapAlloc), goroutines: float64(runtime.NumGoroutine()), files: float64(len(files))}
	for _, s := range g.services {
		f.heap -= float64(len(s.String())) // the test's own
	}
	_ = filepath.WalkDir(g.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "state.db" {
			f.state += float64(must(os.Stat(path)).Size())
		}
		return nil
	})
	return f
}

// A fifth of the users are absent from each window. In the first half, every role
// is restarted in turn. In the second none is, so that a leak would build up.
func TestSoak(t *testing.T) {
	windows := *soakWindows
	g, roles := newGroup(t, windows, 40*time.Second), []string{"relay", "authority", "cloud"}
	g.haste = 100 // users spread over a quarter of the join deadline, which must be long if no restart is to cost a window a user
	for k := range 5 {
		roles = append(roles, fmt.Sprint("user-", k))
		g.addUser(roles[3+k], func(w int) bool { return w%5 != k })
	}
	var samples []footprint
	for w := range windows {
		if g.awaitWindow(w); w >= windows/2 {
			samples = append(samples, g.footprint())
		} else if w%3 == 0 {
			<-time.After(rand.N(100 * time.Millisecond)) // so that it falls anywhere in a window
			role := g.services[roles[w/3%len(roles)]]
			role.stop()
			role.start()
		}
	}
	got := g.history()
	for w, window := range got {
		if found := window.Result.Truths[0]; windowAt(window.Start) != w || found.Observers != 4 || math.Abs(found.Value-float64(10+w)) > 0.1 {
			t.Errorf("window %d is %+v: %s", w, found, window.Withheld)
		}
		if _, err := soothsum.Verify(window.Result.Lines(), window.Result.Receipt); err != nil {
			t.Errorf("window %d: %v", w, err)
		}
	}
	early, late := mean(samples[len(samples)/3:2*len(samples)/3]), mean(samples[2*len(samples)/3:])
	t.Logf("%d windows; the last sixth but one used %.0f, and the last %.0f (heap, goroutines, files, state)", len(got), early, late)
	if len(got) != windows || late.heap > 1.2*early.heap+2e6 || late.goroutines > early.goroutines+80 || late.files > early.files+15 || late.state > 1.2*early.state {
		t.Error("a window was lost, or something grows")
	}
}

func mean(samples []footprint) (m footprint) {
	for _, s := range samples {
		n := float64(len(samples))
		m = footprint{m.heap + s.heap/n, m.goroutines + s.goroutines/n, m.files + s.files/n, m.state + s.state/n}
	}
	return m
}
