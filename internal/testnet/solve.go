package testnet

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/task"
)

// batchReadings is about how many readings one worker takes at a time. Their vectors then fit the cache.
const batchReadings = 4096

// A batch is users that all stay as long.
type batch struct {
	*rounds.Users
	size, leaveAt int
}

// Solve does the run's arithmetic with no masks and no network. It also
// returns the bytes of words that the users would have uploaded in all.
func (s *Scenario) Solve(ctx context.Context) (result *task.Result, uploaded int64, err error) {
	if s.Task.Protocol == task.MPC {
		return s.solveUnderMPC(ctx)
	}
	cloud, uploaded, err := s.solveUnderRounds(ctx)
	if err != nil {
		return nil, 0, err
	}
	result, _ = cloud.Result()
	return result, uploaded, nil
}

// solveUnderRounds gives the cloud once it is done.
func (s *Scenario) solveUnderRounds(ctx context.Context) (_ *rounds.Cloud, uploaded int64, err error) {
	batches, cloud := s.batches(), s.plan.NewCloud(len(s.Users), s.cloudSeed())
	for !cloud.Done() {
		batches = slices.DeleteFunc(batches, func(b batch) bool { return b.leaveAt > 0 && cloud.Round() >= b.leaveAt })
		answered := 0
		for _, b := range batches {
			answered += b.size
		}
		if uploaded += int64(answered) * int64(cloud.Layout().Bytes()); answered < cloud.Needs() {
			cloud.Halt(answered)
			break
		}
		sum, err := sumAnswers(ctx, batches, cloud)
		if err != nil {
			return nil, 0, err
		}
		s.addNoise(sum, cloud.Layout(), cloud.Round())
		asked := cloud.View()
		if err := cloud.Settle(answered, sum); err != nil {
			return nil, 0, err
		}
		if s.Watch != nil {
			s.Watch(asked)
		}
	}
	return cloud, uploaded, nil
}

func (s *Scenario) batches() (batches []batch) {
	var users []rounds.User
	readings := 0
	for k, user := range s.Users {
		users, readings = append(users, rounds.User{Readings: user.Readings, Seed: s.userSeed(k), Standing: s.standings[user.Name]}), readings+len(user.Readings)
		// Each batch reads the whole announcement, so it needs readings enough to pay for that.
		if k == len(s.Users)-1 || s.LeaveAt[k] != s.LeaveAt[k+1] || readings >= max(batchReadings, s.plan.Objects()/8) {
			batches, users, readings = append(batches, batch{s.plan.NewUsers(users...), len(users), s.LeaveAt[k]}), nil, 0
		}
	}
	return batches
}

// sumAnswers uses every core. Words are whole numbers, so their order is no matter.
func sumAnswers(ctx context.Context, batches []batch, cloud *rounds.Cloud) (mask.Words, error) {
	announcement, sums := cloud.Announcement(), make([]mask.Words, min(runtime.GOMAXPROCS(0), len(batches)))
	var workers errgroup.Group
	for w := range sums {
		workers.Go(func() error {
			sums[w] = cloud.Layout().New()
			for b := w; b < len(batches); b += len(sums) {
				if err := cmp.Or(context.Cause(ctx), batches[b].Hear(announcement)); err != nil {
					return err
				}
				batches[b].AddAnswers(sums[w])
			}
			return nil
		})
	}
	err := workers.Wait()
	for _, sum := range sums[1:] {
		cloud.Layout().Add(sums[0], sum)
	}
	return sums[0], err
}

func (s *Scenario) solveUnderMPC(ctx context.Context) (result *task.Result, uploaded int64, err error) {
	plan, err := mpc.NewPlan(s.Task)
	if err != nil {
		return nil, 0, err
	}
	users := make([][]task.Reading, len(s.Users))
	for k, user := range s.Users {
		users[k] = user.Readings
	}
	result, err = plan.Solve(ctx, users, s.cloudSeed(), noise.Secret(s.cloudSeed()))
	return result, int64(len(users)) * int64(plan.UploadBytes()), err
}
