package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/task"
)

// anHour measures all that one window costs, for fixed sensors with one reading each.
func anHour(peer string) error {
	const users, every, join = 200, 100 * time.Second, time.Minute
	c := &campaign{peer: peer, task: campaignTask(every), windows: campaignWindows}
	c.task.Quantities, c.task.JoinDeadline.Duration = c.task.Quantities[:1], join
	random := rand.New(rand.NewPCG(1, 1))
	for range users {
		row := task.Row{Quantity: c.task.Quantities[0].Name, Lat: 48.13, Lon: 11.57, Value: 15 + 10*random.Float64()}
		c.sensors = append(c.sensors, slices.Repeat(task.Rows{row}, c.windows))
	}
	return c.withServers(func() error {
		var sensors errgroup.Group // which stop with the servers
		if err := c.startSensors(&sensors); err != nil {
			return err
		}
		// Everyone enrols in the first window. The second is measured from its end until just before the third's.
		time.Sleep(time.Until(c.endOf(2)))
		if _, err := c.result(history.Folder(c.path("cloud")), c.start, 0); err != nil { // or two runs would be counted
			return err
		}
		hour, err := c.measure(c.endOf(2), costs{}, until(c.endOf(3).Add(-time.Second)))
		if err != nil {
			return err
		}
		if _, err := c.result(history.Folder(c.path("cloud")), c.endOf(1), users); err != nil {
			return err
		}
		servers := hour[theCloud].plus(hour[firstAuthority]).plus(hour[secondAuthority])
		meter.Table(fmt.Sprintf("An hourly run of %d users with one reading each: CPU, and traffic both ways", users),
			"The cloud", "The first authority", "The second", "The three servers' CPU", "A fixed sensor")
		meter.Row(hour[theCloud].String(), hour[firstAuthority].String(), hour[secondAuthority].String(),
			meter.Time(time.Duration(servers.cpu)), hour[aSensor].String())
		return nil
	})
}
