package roles

import (
	"fmt"
	"sync"
	"testing"
	"time"
)

// BenchmarkRound times robust's weighing rounds on real hosts over loopback:
// every role's work in this one process, with state saved to disk.
func BenchmarkRound(b *testing.B) {
	for _, size := range []struct{ users, objects int }{{20, 200}, {1000, 1000}, {100, 100_000}} {
		b.Run(fmt.Sprintf("%dusers_%dobjects", size.users, size.objects), func(b *testing.B) {
			crowd := newCrowd(size.users, size.objects, scattered(1, max(0.05, 8/float64(size.users))))
			for j := range crowd[0] {
				crowd[0][j].Value += 25 // a faulty sensor makes for several rounds
			}
			var spent time.Duration
			var rounds int
			for b.Loop() {
				s, terms := newSite(b), newTask(size.objects)
				configs := s.userConfigs(terms, crowd)
				// A round runs from its first upload to the next round's.
				var mu sync.Mutex
				var began []time.Time
				for k := range configs {
					configs[k].BeforeUpload = func(round int) error {
						mu.Lock()
						defer mu.Unlock()
						if round == len(began) {
							began = append(began, time.Now())
						}
						return nil
					}
				}
				c := s.startCloud(s.cloudConfig(terms, size.users))
				var users []*running
				for _, config := range configs {
					users = append(users, s.startUsers(config)...)
					users[len(users)-1].Await(b, "joined")
				}
				succeed(b, append(users, c)...)
				spent, rounds = spent+began[len(began)-1].Sub(began[2]), rounds+len(began)-3
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(spent.Seconds()*1000/float64(rounds), "ms/round")
		})
	}
}
