package main

import (
	"context"
	"log"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/internal/wire"
)

// city is the testnet's made-up crowd, a quarter of it faulty, ready to answer rounds.
type city struct {
	*testnet.Scenario
	run       *wire.Run
	users     []*tally.User
	subsets   []*mask.Subset
	authority crypto.PrivKey
}

// newCity has each user see a twentieth of the objects, if there are 100 users or more.
func newCity(o testnet.Options) (c *city, err error) {
	c, o.Seed = &city{}, 1
	if c.Scenario, err = testnet.NewScenario(context.Background(), o, log.Default()); err != nil {
		return nil, err
	}
	if c.authority, err = state.NewIdentity(); err != nil {
		return nil, err
	}
	authority, _ := peer.IDFromPrivateKey(c.authority) // a key of our own making has one
	if c.run, err = wire.NewRun(c.Task, [16]byte{}, "", authority); err != nil {
		return nil, err
	}
	for k := range c.Users {
		user := &c.Users[k]
		if walked := len(user.Readings); o.Users >= 100 {
			// The testnet's walks are longer, to give an object eight observers.
			user.Readings = slices.DeleteFunc(user.Readings, func(r truth.Reading) bool { return (r.Object+k)%8*20*walked >= 8*o.Objects })
		}
		c.users, c.subsets = append(c.users, c.run.Plan.NewUser(user.Readings, truth.Seed{}.Derive(k))), append(c.subsets, new(mask.NewSubset()))
	}
	return c, nil
}

// round is one that has been announced.
type round struct {
	estimates tally.Estimates
	encoded   []byte
	form      *tally.Round
	masking   mask.Round
}

// read does what a user does with an announcement. It reuses the memory of before.
func (c *city) read(encoded []byte, before tally.Estimates) (r round, err error) {
	if r.estimates, err = wire.DecodeEstimates(c.run.Plan, encoded, before); err != nil {
		return r, err
	}
	r.encoded, r.form = encoded, c.run.Plan.Round(r.estimates)
	digest := wire.Announce(c.run.ID, r.estimates.Round(), encoded).Digest
	r.masking = mask.Round{Run: c.run.ID, Number: r.estimates.Round(), Digest: [32]byte(digest), Layout: r.form.Layout}
	return r, nil
}

// traffic is one user's, over some rounds.
type traffic struct{ rounds, words, up, down int }

func (t *traffic) add(r round) {
	*t = traffic{t.rounds + 1, t.words + r.form.Layout.Count(), t.up + r.form.Layout.Bytes(), t.down + len(r.encoded)}
}

// rehearsal is a run with no masks and no network.
type rehearsal struct {
	whole, weighing traffic
	// The last weighing round, and its uploads if they were asked for.
	last    round
	uploads []mask.Words
	// work is the CPU time of all users in weighing rounds, up to their masks.
	work time.Duration
}

func (c *city) rehearse(keepUploads bool) (*rehearsal, error) {
	h, cloud := &rehearsal{uploads: make([]mask.Words, 1)}, c.run.Plan.NewCloud(len(c.users), truth.Seed{})
	if keepUploads {
		h.uploads = make([]mask.Words, len(c.users))
	}
	var announced, known tally.Estimates
	for e := cloud.Estimates(); !e.Phase().Final(); e = cloud.Estimates() {
		var r round
		var err error
		var reading, answering time.Duration
		encoded := wire.EncodeEstimates(e, announced, salt)
		if meter.Add(&reading, func() { r, err = c.read(encoded, known) }); err != nil {
			return nil, err
		}
		announced, known = e.Clone(), r.estimates
		sum := r.form.Layout.New()
		for k, user := range c.users {
			upload := &h.uploads[k%len(h.uploads)]
			meter.Add(&answering, func() { *upload = user.Answer(*upload, r.estimates, r.form) })
			r.form.Layout.Add(sum, *upload)
		}
		if h.whole.add(r); e.Phase() == truth.Weigh {
			h.weighing.add(r)
			h.last, h.work = r, h.work+reading*time.Duration(len(c.users))+answering
		}
		if err := cloud.Settle(r.form, len(c.users), sum); err != nil {
			return nil, err
		}
	}
	h.whole.down += len(wire.EncodeResult(wire.EncodeEstimates(cloud.Estimates(), nil, salt), c.run.Plan.Truths(cloud.Estimates())))
	return h, nil
}

var salt = make([]byte, wire.SaltBytes)
