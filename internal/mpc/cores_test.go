package mpc_test

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"testing"
	"time"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/mpc/mpctest"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/share/sharetest"
)

type halfLinks struct {
	io.Reader
	io.Writer
}

// BenchmarkCores gives how many times sooner a server is done on all cores than on one. The server has the machine to
// itself, since the others' messages are played back from a recording.
func BenchmarkCores(b *testing.B) {
	for _, s := range []shape{{200, 200, 4000, 0, ""}, {200, 200, 4000, 10, ""}} {
		b.Run(fmt.Sprint(s), func(b *testing.B) {
			p := s.plan(b)
			uploads := uploadsOf(p, crowd(p, 1, s.users, s.each, s.objects))
			var heard [share.Servers]bytes.Buffer
			mpctest.OnShares(b, p, uploads, 1, func(in *mpc.Input, links *sharetest.Links) {
				for peer := 1; peer < share.Servers && in.Server == 0; peer++ {
					links[peer] = halfLinks{io.TeeReader(links[peer], &heard[peer]), links[peer]}
				}
			})
			replayOn := func(cores int) time.Duration {
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
				var links sharetest.Links
				for peer := range links {
					links[peer] = halfLinks{bytes.NewReader(heard[peer].Bytes()), io.Discard}
				}
				in, start := mpctest.Inputs(uploads, 1)[0], time.Now()
				if _, err := p.Compute(in, links); err != nil {
					b.Fatal(err)
				}
				return time.Since(start)
			}
			var onOne, onAll time.Duration
			for b.Loop() {
				onOne += replayOn(1)
				onAll += replayOn(runtime.NumCPU())
			}
			b.ReportMetric(float64(onOne)/float64(onAll), "times-sooner")
		})
	}
}
