package testnet

import (
	"context"
	"runtime"
	"sync"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/task"
)

// Solve does the run's arithmetic with no masks and no network. It also
// returns the bytes of words that the users would have uploaded in all.
func (s *Scenario) Solve(ctx context.Context) (result *task.Result, uploaded int64, err error) {
	users := make([]*tally.User, len(s.Users))
	for k, user := range s.Users {
		users[k] = s.plan.NewUser(user.Readings, s.userSeed(k))
	}
	cloud := s.plan.NewCloud(len(users), s.cloudSeed())
	for e := cloud.Estimates(); !e.Phase().Final(); e = cloud.Estimates() {
		var answering []*tally.User
		for k, user := range users {
			if leaves, leaver := s.LeaveAt[k]; !leaver || e.Round() < leaves {
				answering = append(answering, user)
			}
		}
		round := s.plan.Round(e)
		sum := sumAnswers(ctx, answering, e, round)
		if ctx.Err() != nil {
			return nil, 0, context.Cause(ctx)
		}
		s.addNoise(sum, round, e.Round())
		uploaded += int64(len(answering)) * int64(len(sum))
		if quorum, _ := s.Task.Quorum(); len(answering) < quorum {
			cloud.Halt(len(answering))
		} else if err := cloud.Settle(round, len(answering), sum); err != nil {
			return nil, 0, err
		} else if s.Watch != nil {
			s.Watch(cloud, round.NoisySums(len(answering), sum))
		}
	}
	return task.NewResult(s.Task, s.plan, cloud.Estimates()), uploaded, nil
}

// sumAnswers uses every core. Words are whole numbers, so their order is no matter.
func sumAnswers(ctx context.Context, users []*tally.User, e tally.Estimates, round *tally.Round) mask.Words {
	sums := make([]mask.Words, runtime.GOMAXPROCS(0))
	var workers sync.WaitGroup
	for w := range sums {
		workers.Go(func() {
			var upload mask.Words
			sums[w] = round.Layout.New()
			for k := w; k < len(users) && ctx.Err() == nil; k += len(sums) {
				upload = users[k].Answer(upload, e, round)
				round.Layout.Add(sums[w], upload)
			}
		})
	}
	workers.Wait()
	for _, sum := range sums[1:] {
		round.Layout.Add(sums[0], sum)
	}
	return sums[0]
}
