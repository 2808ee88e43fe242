package main

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	mathrand "math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/bench/prio"
	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/testnet"
	protocol "github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// crowdShape is a testnet's city in which each user walks so many streets, and each street has ten observers.
type crowdShape struct {
	Users, Readings, MaxReadings, Labels int
	// Unseen is how many more objects are listed.
	Unseen int
}

func (c crowdShape) plan() (*mpc.Plan, int, error) {
	t, streets := task.Default(), c.Users*c.Readings/10
	if t.Name, t.Protocol, t.MaxReadings, t.Range = "city", task.MPC, c.MaxReadings, []float64{0, 500}; c.Labels > 0 {
		t.Range = nil
	}
	for l := range c.Labels {
		t.Labels = append(t.Labels, fmt.Sprint(l))
	}
	for j := range streets + c.Unseen {
		t.Objects = append(t.Objects, fmt.Sprint(j))
	}
	p, err := mpc.NewPlan(&t)
	return p, streets, err
}

func (c crowdShape) readings(p *mpc.Plan, streets int) [][]task.Reading {
	setup := p.Quantities[0]
	setup.Objects = streets
	users, _ := testnet.Walks(mathrand.New(mathrand.NewPCG(1, 1)), setup, c.Users, c.Readings)
	return users
}

// masked XORs a user's stream for each of these components into an upload. The keys are fixed, so that three processes
// agree on them. Each user has its own, so the cost includes setting one up.
func masked(upload []byte, user int, components ...int) []byte {
	for _, component := range components {
		key := [32]byte{byte(component)}
		binary.BigEndian.PutUint32(key[1:], uint32(user))
		block, _ := aes.NewCipher(key[:]) // the key has 32 bytes
		cipher.NewCTR(block, make([]byte, aes.BlockSize)).XORKeyStream(upload, upload)
	}
	return upload
}

func (c crowdShape) work(server int) (serverWork, error) {
	p, streets, err := c.plan()
	if err != nil {
		return nil, err
	}
	var uploads [][]byte
	for user, own := range c.readings(p, streets) {
		uploads = append(uploads, masked(p.Upload(own), user, 1, 2))
	}
	in := mpc.Input{Server: server, Users: c.Users, Random: rand.Reader, BeforeResult: func() error { return nil }}
	in.Component = func(component, user int, into []byte) {
		if component == 0 {
			copy(into, uploads[user])
		} else {
			masked(into, user, component)
		}
	}
	return func(links [share.Servers]io.ReadWriter, cost *spent) error {
		out, err := p.Compute(in, links)
		cost.Rounds, cost.Trips = out.Rounds, out.Cost.Trips
		return err
	}, nil
}

func onShares() error {
	if err := timeUpload(); err != nil {
		return err
	}
	meter.Table("Whole runs, over all three servers", "Method", "Users", "Readings a user", "Unseen objects", "Rounds", "Trips", "Bytes a reading", "CPU a reading",
		"× bare libp2p", "Cores busy", "A server's peak memory")
	usual := crowdShape{Users: 500, Readings: 200, MaxReadings: 256}
	for _, c := range []crowdShape{
		{50, 200, 256, 0, 0}, usual, {5000, 200, 256, 0, 0}, {500, 200, 256, 0, 1_000_000}, {4000, 5, 256, 0, 0}, {200, 200, 256, 2, 0}, {200, 200, 256, 10, 0}, {200, 1, 1, 0, 0},
	} {
		ours, err := job{Crowd: c}.run()
		if err != nil {
			return err
		}
		bare, err := job{Bare: &[...][share.Servers]int64{ours[0].Sent, ours[1].Sent, ours[2].Sent}}.run()
		if err != nil {
			return err
		}
		cpu, bytes, peak := ours.total()
		bareCPU, _, _ := bare.total()
		method, readings := map[bool]string{true: fmt.Sprintf("`confusion`, %d labels", c.Labels), false: "`robust`"}[c.Labels > 0], c.Users*c.Readings
		meter.Row(method, meter.Count(c.Users), meter.Count(c.Readings), meter.Count(c.Unseen), meter.Count(ours[0].Rounds), meter.Count(ours[0].Trips),
			meter.Bytes(bytes/readings), meter.Time(cpu/time.Duration(readings)), meter.Ratio(cpu, bareCPU), meter.Ratio(cpu, ours[0].Wall), meter.Bytes(peak))
	}
	return onePlainSum(usual)
}

// newPreparer returns what a user does to its packed readings before it sends them.
func newPreparer() (func(bits []byte) error, error) {
	identity, err := bootstrap.NewIdentity()
	if err != nil {
		return nil, err
	}
	holder, _ := peer.IDFromPrivateKey(identity) // a key of our own making has one
	var keys [protocol.Servers]hpke.PublicKey
	for server := range keys {
		key, err := hpke.DHKEM(ecdh.X25519()).GenerateKey()
		if err != nil {
			return nil, err
		}
		keys[server] = key.PublicKey()
	}
	var run wire.RunID
	return func(bits []byte) error {
		statement := &wire.UploadStatement{Run: run[:], Holder: []byte(holder), Counter: 1}
		if _, err := protocol.NewUpload(statement, bits, keys); err != nil {
			return err
		}
		_, err := wire.Signature(identity, statement)
		return err
	}, nil
}

func timeUpload() error {
	const repeats = 1000
	prepare, err := newPreparer()
	if err != nil {
		return err
	}
	meter.Table("A user with 1,024 readings", "Objects", "Upload", "CPU to pack, mask, seal and sign it")
	for _, objects := range []int{1024, task.MaxObjects} {
		c := crowdShape{Users: 10, Readings: 1024, Unseen: objects - 1024}
		p, streets, err := c.plan()
		if err != nil {
			return err
		}
		own := c.readings(p, streets)[0]
		var cpu time.Duration
		runtime.GC()
		meter.Add(&cpu, func() {
			for range repeats {
				err = cmp.Or(err, prepare(p.Upload(own)))
			}
		})
		if err != nil {
			return err
		}
		meter.Row(meter.Count(objects), meter.Bytes(p.UploadBytes()), meter.Time(cpu/repeats))
	}
	return nil
}

// onePlainSum has Prio3 add up a count and a 16-bit reading for each street, which gives only their unweighted means.
func onePlainSum(c crowdShape) error {
	const sample = 4
	p, streets, err := c.plan()
	if err != nil {
		return err
	}
	var vectors [][]int64
	for _, own := range c.readings(p, streets)[:sample] {
		vector := make([]int64, 2*streets)
		for _, r := range own {
			vector[2*r.Object], vector[2*r.Object+1] = 1, int64(r.Value/500*math.MaxUint16)
		}
		vectors = append(vectors, vector)
	}
	r, err := prio.Sum(vectors)
	if err != nil || !slices.Equal(r.Sum, meter.PlainSum(vectors)) {
		return cmp.Or(err, errors.New("Prio3's sum is wrong"))
	}
	meter.Table(fmt.Sprintf("One plain sum of the city of %d users, by Prio3, scaled from %d", c.Users, sample), "A user's upload", "A user's CPU", "Both servers' CPU a reading")
	meter.Row(meter.Bytes(r.Upload), meter.Time(r.Users/sample), meter.Time(r.Servers/time.Duration(sample*c.Readings)))
	return nil
}
