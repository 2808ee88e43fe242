package audit

import (
	"context"
	"slices"

	"github.com/soothsum/soothsum/internal/truth"
)

// playLiteral runs the paper's protocol as it is written: crh on exact sums,
// with no floors, and each round's sum taken over whoever answers it.
func (a *auditor) playLiteral(ctx context.Context, c crowd, leaveAt map[int]int) (*view, error) {
	setup := truth.Setup{
		Method: "crh", Labels: a.setup.Labels, Low: a.setup.Low, High: a.setup.High,
		Exact: true, Objects: a.setup.Objects, MinObservers: 1,
	}
	leaveAt = a.withLeavers(leaveAt)
	users, observers := make([]*truth.User, len(c)), make([]int32, setup.Objects)
	for k, readings := range c {
		users[k] = truth.NewUser(setup, readings, truth.Seed{})
		for _, r := range readings {
			observers[r.Object]++
		}
	}
	cloud, v := truth.NewCloud(setup, len(users), truth.Seed{}), newView(setup)
	for e := &cloud.Estimates; !e.Phase.Final(); {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		shape := setup.Shape(e)
		now, changes, plain := make([]float64, shape.Len()), make([]float64, shape.Len()), make([]float64, shape.Words)
		for k, user := range users {
			held := user.Contribute(e, now)
			if round, leaves := leaveAt[k]; leaves && e.Round >= round {
				clear(now)
			}
			for i := range now {
				changes[i], held[i] = changes[i]+now[i]-e.Fade*held[i], now[i]
			}
			if setup.Labels > 0 {
				addOneHot(plain, now[len(shape.ScalarBounds):], setup.Labels)
			}
		}
		var err error
		if e.Phase == truth.Opening {
			err = cloud.Open(len(users), observers, changes)
		} else {
			err = cloud.Advance(len(users), changes)
		}
		if err != nil {
			return nil, err
		}
		if v.record(cloud); setup.Labels > 0 && shape.Words > 0 {
			v.replaceTotals(plain)
		}
	}
	v.conclude(setup.Truths(&cloud.Estimates))
	return v, nil
}

// addOneHot adds votes as the paper would send them, with no mean taken off.
func addOneHot(totals, centred []float64, labels int) {
	for at := 0; at < len(centred); at += labels {
		if centred[at] == 0 {
			continue
		}
		scores := centred[at:][:labels]
		least := slices.Min(scores)
		for l, score := range scores {
			totals[at+l] += score - least
		}
	}
}
