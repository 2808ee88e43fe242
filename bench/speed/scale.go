package main

import (
	"cmp"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/wire"
)

func scale(peer, data string) error {
	// First, while this process is small: a child's peak memory starts at its parent's.
	if err := calories(peer, data); err != nil {
		return err
	}
	runtime.GOMAXPROCS(1)
	meter.Table("Whole runs with no network", "Users", "Objects", "Rounds", "Cloud's CPU", "Authority's CPU", "All users' CPU", "Cloud's peak memory")
	var costs []runCost
	for _, o := range []testnet.Options{{Users: 10_000, Objects: 1000}, {Users: 100_000, Objects: 1000}, {Users: 100, Objects: 100_000}, {Users: 100, Objects: 1_000_000}} {
		debug.FreeOSMemory()
		c, err := newCity(o)
		if err != nil {
			return err
		}
		cost, err := c.serve()
		if err != nil {
			return err
		}
		costs = append(costs, cost)
		meter.Row(meter.Count(o.Users), meter.Count(o.Objects), meter.Count(cost.rounds),
			meter.Time(cost.cloud), meter.Time(cost.authority), meter.Time(cost.users), meter.Bytes(cost.peakBytes))
	}
	meter.Table("How many times the CPU", "Ten times the", "Cloud", "Authority", "All users", "Everyone", "Everyone, a round")
	for i, grown := range []string{"users", "objects"} {
		small, large := costs[2*i], costs[2*i+1]
		meter.Row(grown, meter.Ratio(large.cloud, small.cloud), meter.Ratio(large.authority, small.authority), meter.Ratio(large.users, small.users),
			meter.Ratio(large.total(), small.total()), meter.Ratio(large.total()*time.Duration(small.rounds), small.total()*time.Duration(large.rounds)))
	}
	return nil
}

func calories(peer, data string) error {
	if data == "" {
		fmt.Println("\nThe calories testnet is left out: set DATA to a folder of data sets.")
		return nil
	}
	p, err := playTestnet(peer, "--readings", filepath.Join(data, "numbers", "calories", "readings.csv"))
	if err == nil {
		meter.Table("A real crowd in one process", "Data", "Time", "CPU", "Peak memory")
		meter.Row("calories", meter.Time(p.wall), meter.Time(p.cpu), meter.Bytes(p.peakBytes))
	}
	return err
}

type runCost struct {
	rounds, peakBytes       int
	cloud, authority, users time.Duration
}

func (c runCost) total() time.Duration { return c.cloud + c.authority + c.users }

// serve plays the users and the authority to a lone cloud.
func (c *city) serve() (cost runCost, err error) {
	program, err := os.Executable()
	if err != nil {
		return cost, err
	}
	cmd := exec.Command(program, loneCloudCommand)
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return cost, err
	}
	defer func() { err = errors.Join(err, in.Close(), cmd.Wait()) }()
	frames, demands := wire.NewStream(pipes{Writer: in}), gob.NewDecoder(out)
	var r round
	for err = frames.Send(&wire.Empty{}, c.run.Bytes); err == nil; {
		var d demand
		switch err = demands.Decode(&d); {
		case err != nil:
		case d.Estimates != nil:
			if r, err = c.read(d.Estimates); err == nil {
				err = c.answer(r, frames, &cost)
			}
		case d.Request != nil:
			err = c.release(d.Request, frames, &cost)
		default:
			cost.cloud, cost.peakBytes = d.CPU, d.PeakBytes
			return cost, nil
		}
	}
	return cost, err
}

func (c *city) answer(r round, to *wire.Stream, cost *runCost) (err error) {
	cost.rounds++
	var upload mask.Words
	for k := 0; err == nil && k < len(c.users); k++ {
		meter.Add(&cost.users, func() {
			if upload, err = c.upload(k, &r, upload); err == nil {
				c.subsets[k].Mask(r.masking, upload)
			}
		})
		err = cmp.Or(err, to.Send(&wire.Empty{}, upload))
	}
	return err
}

func (c *city) release(encoded []byte, to *wire.Stream, cost *runCost) error {
	var request wire.Request
	if err := proto.Unmarshal(encoded, &request); err != nil {
		return err
	}
	if request.GetAttest() != nil {
		statement, err := c.run.NewReceipt(wire.PlainReceipt).Sign(c.authority, wire.Statement{Cohort: len(c.users), Rounds: cost.rounds})
		signed, failure := json.Marshal(statement)
		return errors.Join(err, failure, to.Send(&wire.Empty{}, signed))
	}
	var key mask.Words
	meter.Add(&cost.authority, func() {
		key = c.run.Key(request.GetKey(), func(round mask.Round, segments int) mask.Words { return mask.Key(c.extracted, round, segments) })
	})
	return to.Send(&wire.Empty{}, key)
}
