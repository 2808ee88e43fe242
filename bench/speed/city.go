package main

import (
	"bytes"
	"cmp"
	"context"
	"log"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/roles"
	protocol "github.com/soothsum/soothsum/roles/rounds"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// city is the testnet's made-up crowd, a quarter of it faulty, ready to answer rounds.
type city struct {
	*testnet.Scenario
	run     *protocol.Run
	users   []*rounds.Users
	subsets []*mask.Subset
	// extracted is what the authority keeps of those.
	extracted []mask.Extracted
	authority crypto.PrivKey
}

// cloudIdentity is the same in the cloud's own process.
var cloudIdentity, _, _ = crypto.GenerateEd25519Key(bytes.NewReader(make([]byte, 32)))

// newCity has each user see a twentieth of the objects, if there are 100 users or more.
func newCity(o testnet.Options) (c *city, err error) {
	c, o.Seed = &city{}, 1
	if c.Scenario, err = testnet.NewScenario(context.Background(), o, log.Default()); err != nil {
		return nil, err
	}
	if c.authority, err = bootstrap.NewIdentity(); err != nil {
		return nil, err
	}
	authority, _ := peer.IDFromPrivateKey(c.authority) // a key of our own making has one
	cloud, _ := peer.IDFromPrivateKey(cloudIdentity)
	run, err := roles.NewRun(c.Task, nil, [16]byte{}, cloud, authority)
	if err != nil {
		return nil, err
	}
	if c.run, err = protocol.NewRun(run); err != nil {
		return nil, err
	}
	for k := range c.Users {
		user := &c.Users[k]
		if walked := len(user.Readings); o.Users >= 100 {
			// The testnet's walks are longer, to give an object eight observers.
			user.Readings = slices.DeleteFunc(user.Readings, func(r task.Reading) bool { return (r.Object+k)%8*20*walked >= 8*o.Objects })
		}
		c.users, c.subsets = append(c.users, c.run.Plan.NewUsers(rounds.User{Readings: user.Readings, Seed: rounds.Seed{}.Derive(k)})), append(c.subsets, new(mask.NewSubset()))
	}
	c.extracted = mask.Extract(c.run.ID, c.subsets...)
	return c, nil
}

// round is one that has been announced.
type round struct {
	told    *rounds.Announcement
	encoded []byte
	masking mask.Round
}

// read does what a user does with an announcement, up to its method.
func (c *city) read(encoded []byte) (r round, err error) {
	if r.told, err = c.run.Plan.DecodeAnnouncement(encoded); err != nil {
		return r, err
	}
	digest := wire.Announce(c.run.ID, r.told.Round, encoded).Digest
	r.encoded, r.masking = encoded, mask.Round{Run: c.run.ID, Number: r.told.Round, Digest: [32]byte(digest)}
	return r, nil
}

// upload works out a user's, not yet masked, in the memory of an earlier one. It sets the round's layout.
func (c *city) upload(k int, r *round, upload mask.Words) (mask.Words, error) {
	if err := c.users[k].Hear(r.told); err != nil {
		return nil, err
	}
	r.masking.Layout = c.users[k].Layout()
	upload = append(upload[:0], make(mask.Words, r.masking.Layout.Bytes())...)
	c.users[k].AddAnswers(upload)
	return upload, nil
}

// traffic is one user's, over some rounds.
type traffic struct{ rounds, words, up, down int }

func (t *traffic) add(r round) {
	*t = traffic{t.rounds + 1, t.words + r.masking.Layout.Count(), t.up + r.masking.Layout.Bytes(), t.down + len(r.encoded)}
}

// rehearsal is a run with no masks and no network.
type rehearsal struct {
	whole, weighing traffic
	// The last weighing round, and each upload's weights and weighted readings, if they were asked for.
	last  round
	words [][]int64
	bits  int
	// work is the CPU time of all users in weighing rounds, with their masks if the uploads are kept.
	work time.Duration
}

func (c *city) rehearse(keepUploads bool) (*rehearsal, error) {
	h, uploads, cloud := &rehearsal{}, make([]mask.Words, 1), c.run.Plan.NewCloud(len(c.users), rounds.Seed{})
	if keepUploads {
		uploads = make([]mask.Words, len(c.users))
	}
	for !cloud.Done() {
		var r round
		var err error
		var reading, answering time.Duration
		var masked mask.Words
		encoded, sum := cloud.Announcement().Encode(salt), cloud.Layout().New()
		meter.Add(&reading, func() { r, err = c.read(encoded) })
		for k := 0; err == nil && k < len(c.users); k++ {
			upload := &uploads[k%len(uploads)]
			if meter.Add(&answering, func() { *upload, err = c.upload(k, &r, *upload) }); err == nil {
				cloud.Layout().Add(sum, *upload)
			}
			if keepUploads { // a copy is masked, so that the words can still be read
				masked = append(masked[:0], *upload...)
				meter.Add(&answering, func() { c.subsets[k].Mask(r.masking, masked) })
			}
		}
		if h.whole.add(r); cloud.Phase() == truth.Weights {
			h.weighing.add(r)
			h.last, h.work = r, h.work+reading*time.Duration(len(c.users))+answering
			if keepUploads {
				h.words, h.bits = objectWords(r.masking.Layout, uploads)
			}
		}
		if err = cmp.Or(err, cloud.Settle(len(c.users), sum)); err != nil {
			return nil, err
		}
	}
	h.whole.down += len(roles.EncodeResult(cloud.Result()))
	return h, nil
}

// objectWords takes the first two sums over objects, which are the longest segments.
func objectWords(layout mask.Layout, uploads []mask.Words) (words [][]int64, bits int) {
	at := slices.Index(layout, slices.MaxFunc(layout, func(a, b mask.Segment) int { return a.Count - b.Count }))
	for _, upload := range uploads {
		words = append(words, append(layout[at].Values(layout.Part(upload, at)), layout[at+1].Values(layout.Part(upload, at+1))...))
	}
	return words, max(layout[at].Bits, layout[at+1].Bits)
}

var salt = make([]byte, rounds.SaltBytes)
