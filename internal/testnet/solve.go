package testnet

import (
	"context"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/truth"
)

// Solve does the run's arithmetic with no masks and no network. It also
// returns the bytes of words that the users would have uploaded in all.
func (s *Scenario) Solve(ctx context.Context) (result *task.Result, uploaded int64, err error) {
	plan := s.plan
	users := make([]*truth.User, len(s.Users))
	for k, user := range s.Users {
		users[k] = truth.NewUser(plan.Setup, user.Readings, s.userSeed(k))
	}
	cloud := truth.NewCloud(plan.Setup, len(users), s.cloudSeed())
	var upload mask.Words
	for e := &cloud.Estimates; !e.Phase.Final() && err == nil; {
		sum, answered := mask.NewWords(plan.Words(e)), 0
		for k, user := range users {
			if ctx.Err() != nil {
				return nil, 0, context.Cause(ctx)
			}
			if leaves, leaver := s.LeaveAt[k]; leaver && e.Round >= leaves {
				continue
			}
			upload = plan.Encode(upload, e, user.Contribute(e))
			sum.Add(upload)
			answered++
		}
		uploaded += int64(answered * len(sum))
		if quorum, _ := s.Task.Quorum(); answered < quorum {
			cloud.Halt(answered)
		} else {
			err = plan.Settle(cloud, answered, sum)
		}
	}
	if err != nil {
		return nil, 0, err
	}
	return task.NewResult(s.Task, plan.Setup, &cloud.Estimates), uploaded, nil
}
