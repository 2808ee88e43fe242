package rounds

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/soothsum/soothsum/task"
)

// BenchmarkAUsersRun has one user that saw a twentieth of 50,000 objects answer every round.
func BenchmarkAUsersRun(b *testing.B) {
	terms, random, crowd := task.Default(), rand.New(rand.NewPCG(1, 1)), make([]User, 100)
	terms.Name, terms.Range = "bench", []float64{0, 100}
	for j := range 50_000 {
		terms.Objects = append(terms.Objects, fmt.Sprint(j))
		for _, k := range random.Perm(len(crowd))[:5] {
			crowd[k].Readings = append(crowd[k].Readings, task.Reading{Object: j, Value: float64(30+j%20) + random.NormFloat64()})
		}
	}
	plan, err := NewPlan(&terms, 1)
	if err != nil {
		b.Fatal(err)
	}
	var announcements []*Announcement
	for users, cloud := plan.NewUsers(crowd...), plan.NewCloud(len(crowd), Seed{}); !cloud.Done() && err == nil; {
		announcements = append(announcements, cloud.Announcement())
		sum := cloud.Layout().New()
		if err = users.Hear(announcements[cloud.Round()]); err == nil {
			users.AddAnswers(sum)
			err = cloud.Settle(len(crowd), sum)
		}
	}
	upload := make([]byte, plan.MaxBytes())
	for b.Loop() {
		user := plan.NewUsers(crowd[0])
		for _, announcement := range announcements {
			if err := user.Hear(announcement); err != nil {
				b.Fatal(err)
			}
			user.AddAnswers(upload)
		}
	}
	b.ReportMetric(float64(len(announcements)), "rounds")
}
