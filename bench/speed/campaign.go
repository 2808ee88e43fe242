package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/task"
)

// A campaign is played by the clock, in three short windows that each stand for an hour. A month's walks are squeezed
// into them, so the summary is as large as a real one. Every volunteer is in every window, which is the worst case.
const (
	campaignWindows = 3
	campaignEvery   = 3 * time.Minute
	campaignJoin    = time.Minute
	// After a window's end, its run is over by runOver. Then nothing happens until the walkers send, at walkersSend.
	runOver, walkersSend = 95 * time.Second, 125 * time.Second
	// resultsFetched is how long the sensors take to fetch a result.
	resultsFetched = 10 * time.Second
	hoursInMonth   = 720
)

// The peers that are processes of their own. The other volunteers share this one.
const (
	theCloud = iota
	firstAuthority
	secondAuthority
	aSensor
	aPhone
	measuredPeers
)

// costs has one for each measured peer.
type costs [measuredPeers]usage

func (c costs) plus(other costs, times float64) costs {
	for i := range c {
		c[i] = c[i].plus(other[i].times(times))
	}
	return c
}

func (c costs) print(what string) {
	cells := []string{what}
	for _, u := range c {
		cells = append(cells, u.String())
	}
	meter.Row(cells...)
}

type campaign struct {
	volunteers
	ctx       context.Context
	peer, dir string
	task      *task.Task
	windows   int
	start     time.Time
	accounts  []*account
	// invites are by volunteer, the sensors first.
	invites [][]string
}

// aCampaign measures the parts of a month, and adds them up. folder has a file for each volunteer, or is empty.
func aCampaign(peer, folder string) (err error) {
	c := &campaign{volunteers: makeUpVolunteers(), peer: peer, task: campaignTask(campaignEvery), windows: campaignWindows}
	c.task.JoinDeadline.Duration = campaignJoin
	if folder != "" {
		if c.volunteers, err = readVolunteers(folder); err != nil {
			return err
		}
	}
	return c.withServers(c.play)
}

func (c *campaign) withServers(play func() error) (err error) {
	if c.dir, err = os.MkdirTemp("", "soothsum-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(c.dir)
	for range measuredPeers {
		c.accounts = append(c.accounts, &account{})
	}
	var stop context.CancelFunc
	c.ctx, stop = context.WithTimeout(context.Background(), 15*time.Minute)
	defer func() {
		stop()
		for _, a := range c.accounts {
			_ = a.wait() // it was killed
		}
	}()
	if err := c.startServers(); err != nil {
		return err
	}
	return play()
}

func (c *campaign) path(name ...any) string { return filepath.Join(c.dir, fmt.Sprint(name...)) }

func (c *campaign) launch(who int, invites []string, args ...string) error {
	for _, invite := range invites {
		args = append(args, "--invite", invite)
	}
	return c.accounts[who].start(exec.CommandContext(c.ctx, c.peer, args...))
}

func (c *campaign) startServers() error {
	c.invites = make([][]string, len(c.sensors)+len(c.walkers))
	var cloudInvites []string
	for _, who := range []int{firstAuthority, secondAuthority} {
		authority := soothsum.Authority{Options: soothsum.Options{Dir: c.path("authority", who)}}
		if err := c.startAuthority(who, authority.Dir); err != nil {
			return err
		}
		forCloud, err := authority.Invite(c.ctx, soothsum.Invitation{Cloud: true})
		forUsers, failure := authority.Invite(c.ctx, soothsum.Invitation{Count: len(c.invites)})
		if err := cmp.Or(err, failure); err != nil {
			return err
		}
		cloudInvites = append(cloudInvites, forCloud[0])
		for k, invite := range forUsers {
			c.invites[k] = append(c.invites[k], invite)
		}
	}
	c.start = time.Now().UTC().Truncate(time.Second)
	c.task.Time = &task.Time{Start: task.MomentOf(c.start), End: task.MomentOf(c.endOf(c.windows))}
	if err := readings.SaveTask(c.task, c.path("task.toml")); err != nil {
		return err
	}
	return c.launch(theCloud, cloudInvites, "--role", "cloud", "--dir", c.path("cloud"), "--task", c.path("task.toml"))
}

// startAuthority puts it behind a port that counts. A recurring task's cloud only dials out, so all bytes pass one.
func (c *campaign) startAuthority(who int, dir string) error {
	outer, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	context.AfterFunc(c.ctx, func() { outer.Close() })
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	inner.Close() // it has only found a free port
	go forward(outer, inner.Addr().String(), c.accounts[who], &callers{accounts: c.accounts})
	address := func(l net.Listener) string { return fmt.Sprint("/ip4/127.0.0.1/tcp/", l.Addr().(*net.TCPAddr).Port) }
	return c.launch(who, nil, "--role", "ta", "--dir", dir, "--listen", address(inner), "--announce", address(outer))
}

// endOf takes a window's number, from 1.
func (c *campaign) endOf(window int) time.Time {
	return c.start.Add(time.Duration(window) * c.task.Every.Duration)
}

// prepare writes a volunteer's file. Its home is given, since squeezed walks have no ends to guess it from.
func (c *campaign) prepare(k int, rows task.Rows) (u soothsum.User, file string, err error) {
	file = c.path("volunteer", k, ".csv")
	u = soothsum.User{Invites: c.invites[k], Readings: &task.Feed{Path: file}, Home: fmt.Sprint(rows[0].Lat, ",", rows[0].Lon)}
	u.Dir = c.path("volunteer", k)
	return u, file, os.WriteFile(file, squeezed(rows, c.start, c.endOf(c.windows).Sub(c.start)), 0o600)
}

func (c *campaign) launchUser(who int, u soothsum.User, file string) error {
	return c.launch(who, u.Invites, "--role", "user", "--dir", u.Dir, "--readings", file, "--home", u.Home, fmt.Sprint("--no-wait=", u.NoWait))
}

// startSensors has them stay up. Each has one reading of each quantity in a window.
func (c *campaign) startSensors(sensors *errgroup.Group) error {
	for k, rows := range c.sensors {
		u, file, err := c.prepare(k, rows[:min(len(rows), len(c.task.Quantities)*c.windows)])
		if err == nil && k == 0 {
			err = c.launchUser(aSensor, u, file)
		}
		if err != nil {
			return err
		}
		if k > 0 {
			sensors.Go(func() error { _, err := u.Run(c.ctx); return err })
		}
	}
	return nil
}

// visit has each walker fetch its results, send its readings and leave.
func (c *campaign) visit() error {
	var walkers errgroup.Group
	walkers.SetLimit(8)
	for k, rows := range c.walkers {
		walkers.Go(func() error {
			u, file, err := c.prepare(len(c.sensors)+k, rows)
			if err != nil {
				return err
			}
			u.NoWait = true
			if k > 0 {
				_, err := u.Run(c.ctx)
				return err
			}
			if err := c.launchUser(aPhone, u, file); err != nil {
				return err
			}
			return c.accounts[aPhone].wait()
		})
	}
	return walkers.Wait()
}

// measure gives what some work costs from a time on, beyond what it costs each minute to wait.
func (c *campaign) measure(from time.Time, waiting costs, work func() error) (spent costs, err error) {
	if time.Since(from) > time.Second {
		return spent, errors.New("the machine is too busy to keep to the campaign's clock")
	}
	time.Sleep(time.Until(from))
	for who, a := range c.accounts {
		spent[who] = a.usage()
	}
	err = work()
	for who, a := range c.accounts {
		spent[who] = a.usage().minus(spent[who])
	}
	return spent.plus(waiting, -time.Since(from).Minutes()), err
}

func until(at time.Time) func() error {
	return func() error { time.Sleep(time.Until(at)); return nil }
}

// play measures nothing in the first window, in which everyone enrols.
func (c *campaign) play() error {
	var sensors errgroup.Group
	if err := c.startSensors(&sensors); err != nil {
		return err
	}
	if err := c.visit(); err != nil {
		return err
	}
	// A run that was late would pass for the cost of waiting, and be counted for every minute of the month.
	time.Sleep(time.Until(c.endOf(1).Add(runOver - resultsFetched)))
	if _, err := c.result(history.Folder(c.path("cloud")), c.start, 0); err != nil {
		return err
	}
	quiet, err := c.measure(c.endOf(1).Add(runOver), costs{}, until(c.endOf(1).Add(walkersSend)))
	if err != nil {
		return err
	}
	minute := costs{}.plus(quiet, 1/(walkersSend-runOver).Minutes())
	visits, err := c.measure(time.Now(), minute, c.visit)
	if err != nil {
		return err
	}
	hour, err := c.measure(c.endOf(2), minute, until(c.endOf(2).Add(runOver)))
	if err != nil {
		return err
	}
	window, err := c.result(history.Folder(c.path("cloud")), c.endOf(1), len(c.invites))
	if err != nil {
		return err
	}
	if err := c.visit(); err != nil {
		return err
	}
	last, err := c.measure(c.endOf(3), minute, func() error {
		return errors.Join(c.accounts[theCloud].wait(), c.accounts[aSensor].wait(), sensors.Wait(), c.visit())
	})
	if err != nil {
		return err
	}
	summary, err := c.result(history.Folder(c.path("cloud")).Summaries(), c.start, len(c.walkers)/2)
	if err != nil {
		return err
	}
	levels, err := c.levels(window)
	if err != nil {
		return err
	}
	visit := costs{}.plus(visits, 1/float64(len(c.walkers)))
	visit[aSensor], visit[aPhone] = usage{}, visits[aPhone]
	fmt.Printf("\nA window had %d users, and the summary %d. The walkers make %d walks in a month.\n", window.Users, summary.Users, c.walks())
	c.report(minute, hour, visit, last.plus(hour, -1), levels)
	return nil
}

// result is an error unless the run has one, of enough users.
func (c *campaign) result(folder history.Folder, start time.Time, users int) (*task.Result, error) {
	run, err := folder.Load(start)
	if err != nil {
		return nil, fmt.Errorf("a run has not ended in time: %w", err)
	}
	if run.Result.Users < users {
		return nil, fmt.Errorf("a run had %d users, and should have had %d", run.Result.Users, users)
	}
	return run.Result, nil
}

// levels works out what a month's cost, from one window's receipt. Each phone fetches each from both authorities, and checks it once.
func (c *campaign) levels(window *task.Result) (month costs, err error) {
	var checking time.Duration
	meter.Add(&checking, func() {
		for i := 0; i < hoursInMonth && err == nil; i++ {
			_, err = soothsum.Verify(window.Lines(), window.Receipt)
		}
	})
	bytes := float64(hoursInMonth * len(window.Receipt))
	month[aPhone] = usage{float64(checking), 2 * bytes}
	month[firstAuthority].bytes = bytes * float64(len(c.walkers))
	month[secondAuthority] = month[firstAuthority]
	return month, err
}

func (c *campaign) report(minute, hour, visit, summary, levels costs) {
	walks := float64(c.walks())
	month := summary.plus(levels, 1).plus(minute, 60*hoursInMonth).plus(hour, hoursInMonth)
	phone := month[aPhone].plus(visit[aPhone].times(walks / float64(len(c.walkers))))
	month = month.plus(visit, walks)
	month[aPhone] = phone
	meter.Table("A campaign: CPU, and traffic both ways", "", "The cloud", "The first authority", "The second", "A fixed sensor", "A phone")
	minute.print("A minute of waiting")
	hour.print("An hourly run")
	visit.print("A walk that is sent")
	summary.print("The summary")
	levels.print("A month's levels")
	month.print("A month")
}
