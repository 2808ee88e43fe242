package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/testnet"
)

func againstTheWire(peer string) error {
	meter.Table("CPU of one weighing round, all peers together",
		"Users", "Objects", "Up", "Down", "Soothsum", "Its cheapest round", "Bare libp2p", "Ratio", "Bare, with no gossip", "Ratio")
	for _, o := range []testnet.Options{{Users: 100, Objects: 100_000}, {Users: 1000, Objects: 1000}} {
		c, err := newCity(o)
		if err != nil {
			return err
		}
		ours, cheapest, err := c.playRounds(peer)
		if err != nil {
			return err
		}
		h, err := c.rehearse(false)
		if err != nil {
			return err
		}
		up, down := h.weighing.up/h.weighing.rounds, h.weighing.down/h.weighing.rounds
		debug.FreeOSMemory() // the bare hosts must not pay for collecting the city
		gossiped, streamed, err := bareRounds(o.Users, up, down)
		if err != nil {
			return err
		}
		meter.Row(meter.Count(o.Users), meter.Count(o.Objects), meter.Bytes(up), meter.Bytes(down), meter.Time(ours), meter.Time(cheapest),
			meter.Time(gossiped), meter.Ratio(ours, gossiped), meter.Time(streamed), meter.Ratio(ours, streamed))
	}
	return nil
}

// playRounds times weighing rounds on the testnet. They differ because one
// collection of every peer's memory can cost more than a round.
func (c *city) playRounds(peer string) (mean, cheapest time.Duration, err error) {
	dir, err := os.MkdirTemp("", "soothsum-bench-")
	if err != nil {
		return 0, 0, err
	}
	defer os.RemoveAll(dir)
	rows := []byte("user,object,value\n")
	for _, user := range c.Users {
		for _, r := range user.Readings {
			rows = fmt.Appendf(rows, "%s,%s,%g\n", user.Name, c.Task.Objects[r.Object], r.Value)
		}
	}
	file, terms := filepath.Join(dir, "readings.csv"), filepath.Join(dir, "task.toml")
	if err := errors.Join(os.WriteFile(file, rows, 0o600), readings.SaveTask(c.Task, terms)); err != nil {
		return 0, 0, err
	}
	p, err := playTestnet(peer, "--task", terms, "--readings", file)
	rounds := len(p.weighed) - 1
	if err != nil || rounds < 1 {
		return 0, 0, cmp.Or(err, errors.New("the testnet printed fewer than two weighing rounds"))
	}
	cheapest = p.weighed[rounds]
	for i, closed := range p.weighed[1:] {
		cheapest = min(cheapest, closed-p.weighed[i])
	}
	return (p.weighed[rounds] - p.weighed[0]) / time.Duration(rounds), cheapest, nil
}
