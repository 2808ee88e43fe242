package main

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"
	"golang.org/x/sync/errgroup"

	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/wire"
)

// serverCommand is how this program runs as one of mpc's three servers.
const serverCommand = "server"

// job is what the three do together. It has a crowd, or traffic to imitate.
type job struct {
	Crowd crowdShape
	// Bare has how many bytes each server sends each other, with no arithmetic.
	Bare *[share.Servers][share.Servers]int64
}

// spent is what a job cost one server.
type spent struct {
	CPU, Wall                time.Duration
	Sent                     [share.Servers]int64
	Rounds, Trips, PeakBytes int
}

// bill is what it cost all three.
type bill [share.Servers]spent

func (b bill) total() (cpu time.Duration, bytes, peakBytes int) {
	for _, s := range b {
		cpu, bytes, peakBytes = cpu+s.CPU, bytes+int(s.Sent[0]+s.Sent[1]+s.Sent[2]), max(peakBytes, s.PeakBytes)
	}
	return cpu, bytes, peakBytes
}

type assignment struct {
	Job     job
	Role    int
	Earlier []string // the addresses of the servers before it
}

// run gives each server a process, and joins them by the product's own hosts, on loopback.
func (j job) run() (b bill, err error) {
	program, err := os.Executable()
	if err != nil {
		return b, err
	}
	var addresses []string
	var replies [share.Servers]*gob.Decoder
	for role := range share.Servers {
		cmd := exec.Command(program, serverCommand)
		cmd.Stderr = os.Stderr
		in, inErr := cmd.StdinPipe()
		out, outErr := cmd.StdoutPipe()
		if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
			return b, err
		}
		defer func() { err = errors.Join(err, in.Close(), cmd.Wait()) }()
		var address string
		replies[role] = gob.NewDecoder(out)
		if err := errors.Join(gob.NewEncoder(in).Encode(assignment{j, role, addresses}), replies[role].Decode(&address)); err != nil {
			return b, err
		}
		addresses = append(addresses, address)
	}
	for role, reply := range replies {
		err = errors.Join(err, reply.Decode(&b[role]))
	}
	return b, err
}

type counted struct {
	io.ReadWriter
	sent *int64
}

func (c counted) Write(p []byte) (int, error) {
	*c.sent += int64(len(p))
	return c.ReadWriter.Write(p)
}

func playServer() error {
	var a assignment
	if err := gob.NewDecoder(os.Stdin).Decode(&a); err != nil {
		return err
	}
	identity, err := bootstrap.NewIdentity()
	if err != nil {
		return err
	}
	node, err := bootstrap.New(bootstrap.Config{Identity: identity, Server: true, Progress: log.Default()})
	if err != nil {
		return err
	}
	defer node.Close()
	work, err := a.Job.prepare(a.Role)
	if err != nil {
		return err
	}
	replies, cost := gob.NewEncoder(os.Stdout), spent{}
	links, err := meet(node, a, replies)
	if err != nil {
		return err
	}
	for other, link := range links {
		links[other] = counted{link, &cost.Sent[other]}
	}
	start := time.Now()
	if meter.Add(&cost.CPU, func() { err = work(links, &cost) }); err != nil {
		return err
	}
	cost.Wall = time.Since(start)
	cost.PeakBytes, err = peakBytes()
	err = errors.Join(err, replies.Encode(cost))
	_, _ = io.Copy(io.Discard, os.Stdin) // the others may still be reading, until the parent lets go
	return err
}

// meet dials the earlier servers, and is dialled by the later ones. Each stream begins with its caller's role.
func meet(node *bootstrap.Node, a assignment, replies *gob.Encoder) (links [share.Servers]io.ReadWriter, err error) {
	calls := make(chan network.Stream)
	node.Host.SetStreamHandler(bareProtocol, func(s network.Stream) { calls <- s })
	if err := node.Listen([]multiaddr.Multiaddr{multiaddr.StringCast("/ip4/127.0.0.1/tcp/0")}); err != nil {
		return links, err
	}
	for role, address := range a.Earlier {
		target, err := peer.AddrInfoFromString(address)
		if err == nil {
			err = node.Dial(context.Background(), *target)
		}
		if err != nil {
			return links, err
		}
		s, err := node.Speak(context.Background(), "a server", target.ID, bareProtocol)
		if err != nil {
			return links, err
		}
		if _, err := s.Write([]byte{byte(a.Role)}); err != nil {
			return links, err
		}
		links[role] = wire.NewStream(s).Raw()
	}
	err = replies.Encode(node.Addresses()[0].String())
	for range share.Servers - 1 - a.Role {
		s, role := <-calls, []byte{0}
		_, failure := io.ReadFull(s, role)
		links[role[0]], err = wire.NewStream(s).Raw(), errors.Join(err, failure)
	}
	return links, err
}

type serverWork func(links [share.Servers]io.ReadWriter, cost *spent) error

func (j job) prepare(role int) (serverWork, error) {
	if j.Bare == nil {
		return j.Crowd.work(role)
	}
	return func(links [share.Servers]io.ReadWriter, _ *spent) error {
		var copies errgroup.Group
		for other, link := range links {
			copies.Go(func() error { return pump(j.Bare[role][other], link.Write) })
			copies.Go(func() error {
				return pump(j.Bare[other][role], func(p []byte) (int, error) { return io.ReadFull(link, p) })
			})
		}
		return copies.Wait()
	}, nil
}

func pump(bytes int64, move func([]byte) (int, error)) error {
	for buffer := make([]byte, 1<<20); bytes > 0; bytes -= int64(len(buffer)) {
		if _, err := move(buffer[:min(int64(len(buffer)), bytes)]); err != nil {
			return err
		}
	}
	return nil
}
