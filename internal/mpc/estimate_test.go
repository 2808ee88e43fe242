package mpc_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/mpc/mpctest"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/share/sharetest"
	"github.com/soothsum/soothsum/task"
)

// A shape is a task and a crowd, in which each user has as many readings as max_readings.
type shape struct {
	users, each, objects, labels int
	method                       string
}

func (s shape) plan(t testing.TB) *mpc.Plan {
	return newPlan(t, s.objects, func(t *task.Task) {
		t.MaxReadings, t.ExpectedUsers = s.each, s.users
		for label := range s.labels {
			t.Range, t.Labels = nil, append(t.Labels, fmt.Sprint(label))
		}
		switch s.method {
		case "ordered":
			t.Ordered = true
		case "epsilon":
			t.Epsilon, t.Delta = 4, 1e-6
		default:
			t.Method = s.method
		}
	})
}

func TestThePlanAddsUpWhatARunCosts(t *testing.T) {
	if testing.Short() {
		t.Skip("whole runs on shares take seconds")
	}
	for _, s := range []shape{{9, 40, 40, 0, ""}, {9, 20, 20, 3, ""}, {9, 5, 30, 0, "epsilon"}, {9, 20, 20, 0, "crh"}} {
		p := s.plan(t)
		_, out := mpctest.OnShares(t, p, uploadsOf(p, crowd(p, 1, s.users, s.each, s.objects)), 1, nil)
		planned := p.Cost(s.users, s.each, out.Rounds/2-2) // crh asks whether it has settled in every second round
		if math.Abs(planned.Risk/out.Cost.Risk-1) > 0.01 || math.Abs(float64(planned.Bytes)/float64(out.Cost.Bytes)-1) > 0.01 {
			t.Errorf("%v: the plan has %+v, and the run %+v", s, planned, out.Cost)
		}
	}
}

// methods has each one's labels.
var methods = []shape{{method: "robust"}, {method: "epsilon"}, {labels: 2}, {labels: 10}, {labels: 5, method: "ordered"}, {labels: 10, method: "epsilon"}, {labels: 10, method: "crh"}, {method: "crh"}}

func TestLiftsSeldomStopARun(t *testing.T) {
	if testing.Short() {
		t.Skip("whole runs on shares take seconds")
	}
	for _, s := range methods {
		worst := math.Inf(-1)
		// A user with one reading has 16 rows. Each crowd has as many objects as it could keep.
		for _, size := range [][2]int{{100, 1000}, {500, 200}, {6250, 16}, {100_000, 1}} {
			s.users, s.each, s.objects = size[0], max(size[1], 16), 33_333
			worst = max(worst, math.Log2(s.plan(t).Risk(s.users, size[1])))
		}
		s.users, s.each, s.objects = 10_000, 1000, 200_000
		atTheLimit := s.plan(t)
		t.Logf("%v: 2^%.1f for 100,000 readings, and 2^%.1f at the limit", s, worst, math.Log2(atTheLimit.Risk(s.users, s.each)))
		if worst > -30 || atTheLimit.CheckRisk(s.users) != nil {
			t.Errorf("%v is over its limit", s)
		}
	}
}

func TestAnAttemptStopsOnceTheUploadsTurnOutTooLarge(t *testing.T) {
	p := shape{5, 1000, 1000, 0, "crh"}.plan(t)
	for each, fits := range map[int]bool{10: true, 600: false} {
		_, failures := mpctest.Attempt(p, uploadsOf(p, crowd(p, 1, 5, each, each)), 1, func(in *mpc.Input, _ *sharetest.Links) {
			if in.Server == 1 {
				in.MaxMemory = p.LeastMemory(5)
			}
		})
		tooLarge, isTooLarge := errors.AsType[*mpc.TooLargeError](failures[1])
		if isTooLarge == fits || isTooLarge && tooLarge.Needs != p.Memory(5) {
			t.Errorf("with %d readings each: %v", each, failures)
		}
	}
}

// BenchmarkMemory gives the most that the heap holds, over what the plan allows for the three servers.
func BenchmarkMemory(b *testing.B) {
	for _, s := range []shape{
		{5, 10, 10, 0, ""}, {200, 256, 256, 0, ""}, {2000, 256, 256, 0, "crh"}, {400, 256, 25_000, 0, ""}, {60_000, 1, 1, 0, ""},
		{1000, 256, 256, 2, ""}, {500, 128, 128, 10, ""}, {300, 128, 10_000, 10, ""}, {400, 16, 16, 20, "ordered"},
		{20, 16, 60_000, 0, "epsilon"}, {300, 256, 256, 0, "epsilon"}, {300, 128, 128, 10, "epsilon"}, {20, 16, 5000, 10, "epsilon"},
	} {
		b.Run(fmt.Sprint(s), func(b *testing.B) {
			p := s.plan(b)
			uploads := uploadsOf(p, crowd(p, 1, s.users, s.each, s.objects))
			for b.Loop() {
				peak := peakHeap(func() { mpctest.OnShares(b, p, uploads, 1, nil) })
				b.ReportMetric(peak/share.Servers/1e6, "MB/server")
				b.ReportMetric(peak/share.Servers/float64(p.Memory(s.users)), "of-estimate")
			}
		})
	}
}

func peakHeap(work func()) (peak float64) {
	runtime.GC()
	runtime.GC() // which empties the pools
	done, ticker := make(chan struct{}), time.NewTicker(5*time.Millisecond)
	defer ticker.Stop()
	go func() {
		work()
		close(done)
	}()
	for heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}; ; {
		select {
		case <-done:
			return peak
		case <-ticker.C:
			metrics.Read(heap)
			peak = max(peak, float64(heap[0].Value.Uint64()))
		}
	}
}
