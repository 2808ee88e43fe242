package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/libp2p/go-libp2p"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	tls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"golang.org/x/sync/errgroup"

	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/wire"
)

const (
	bareProtocol = "/bare/1"
	// The first rounds, which widen windows and grow buffers, are not counted.
	warmRounds, countedRounds = 2, 10
)

// star is hosts that move a round's bytes and do nothing else: no framing,
// no limits, no arithmetic and no disk.
type star struct {
	ctx                 context.Context
	hosts               []host.Host
	topic               *pubsub.Topic
	authority           link
	users               []link
	estimates, upload   []byte
	gossiped, requested []byte
}

// link is one peer's stream to the cloud.
type link struct {
	atCloud, atPeer network.Stream
	gossip          *pubsub.Subscription
	up, down        []byte // where each end reads to
}

// bareRounds returns the CPU time of a round that is announced as Soothsum's
// are, by GossipSub, and of one that uses only the streams.
func bareRounds(users, up, down int) (gossiped, streamed time.Duration, err error) {
	ctx, stop := context.WithTimeout(context.Background(), 2*time.Minute)
	s := &star{ctx: ctx, estimates: make([]byte, down), upload: make([]byte, up), requested: make([]byte, 2*users)}
	s.gossiped = wire.Marshal(wire.Announce(wire.RunID{}, 1, s.estimates))
	defer func() {
		stop()
		for _, h := range s.hosts {
			_ = h.Close() // the figures are taken
		}
	}()
	if err := s.connect(users); err != nil {
		return 0, 0, err
	}
	if gossiped, err = s.measure(true); err == nil {
		streamed, err = s.measure(false)
	}
	return gossiped, streamed, err
}

func (s *star) newHost(listen libp2p.Option) (host.Host, *pubsub.Topic, error) {
	h, err := libp2p.New(listen, libp2p.Transport(tcp.NewTCPTransport, tcp.DisableReuseport()), libp2p.Security(tls.ID, tls.New),
		libp2p.Muxer(yamux.ID, yamux.DefaultTransport), libp2p.ResourceManager(&network.NullResourceManager{}),
		libp2p.ConnectionManager(connmgr.NullConnMgr{}), libp2p.DisableRelay(), libp2p.DisableMetrics(), libp2p.Ping(false))
	if err != nil {
		return nil, nil, err
	}
	s.hosts = append(s.hosts, h)
	router, err := pubsub.NewGossipSub(s.ctx, h, pubsub.WithFloodPublish(true), pubsub.WithValidateWorkers(1))
	if err != nil {
		return nil, nil, err
	}
	topic, err := router.Join(bareProtocol)
	return h, topic, err
}

func (s *star) connect(users int) error {
	cloud, topic, err := s.newHost(libp2p.ListenAddrStrings("/ip4/127.0.0.1/tcp/0"))
	if err != nil {
		return err
	}
	s.topic = topic
	accepted := make(chan network.Stream)
	cloud.SetStreamHandler(bareProtocol, func(stream network.Stream) { accepted <- stream })
	if s.authority, _, err = s.dial(cloud, accepted, len(s.requested)); err != nil {
		return err
	}
	for range users {
		user, topic, err := s.dial(cloud, accepted, len(s.estimates))
		if err != nil {
			return err
		}
		if user.gossip, err = topic.Subscribe(); err != nil {
			return err
		}
		s.users = append(s.users, user)
	}
	for len(topic.ListPeers()) < users && s.ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return s.ctx.Err()
}

func (s *star) dial(cloud host.Host, accepted <-chan network.Stream, down int) (l link, topic *pubsub.Topic, err error) {
	h, topic, err := s.newHost(libp2p.NoListenAddrs)
	if err != nil {
		return l, nil, err
	}
	if err := h.Connect(s.ctx, peer.AddrInfo{ID: cloud.ID(), Addrs: cloud.Addrs()}); err != nil {
		return l, nil, err
	}
	if l.atPeer, err = h.NewStream(s.ctx, cloud.ID(), bareProtocol); err != nil {
		return l, nil, err
	}
	if _, err := l.atPeer.Write(nil); err != nil { // a stream opens lazily
		return l, nil, err
	}
	select {
	case l.atCloud = <-accepted:
	case <-s.ctx.Done():
		return l, nil, s.ctx.Err()
	}
	l.up, l.down = make([]byte, len(s.upload)), make([]byte, down)
	return l, topic, nil
}

func (s *star) measure(gossip bool) (time.Duration, error) {
	var start time.Duration
	for round := range warmRounds + countedRounds {
		if round == warmRounds {
			start = meter.CPU()
		}
		if err := s.round(gossip); err != nil {
			return 0, err
		}
	}
	return (meter.CPU() - start) / countedRounds, nil
}

func (s *star) round(gossip bool) error {
	var group errgroup.Group
	estimates := s.estimates
	if gossip {
		if len(s.gossiped) > len(estimates) { // they ride in the announcement
			estimates = nil
		}
		group.Go(func() error { return s.topic.Publish(s.ctx, s.gossiped) })
	}
	for _, user := range s.users {
		if !gossip {
			user.gossip = nil
		}
		s.exchange(&group, user, estimates)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s.exchange(&group, s.authority, s.requested) // a key is as long as an upload
	return group.Wait()
}

// exchange sends a peer a message, which it answers with an upload.
func (s *star) exchange(group *errgroup.Group, l link, message []byte) {
	group.Go(func() (err error) {
		if len(message) > 0 {
			_, err = l.atCloud.Write(message)
		}
		_, failure := io.ReadFull(l.atCloud, l.up)
		return errors.Join(err, failure)
	})
	group.Go(func() error {
		_, err := io.ReadFull(l.atPeer, l.down[:len(message)])
		if err == nil && l.gossip != nil {
			_, err = l.gossip.Next(s.ctx)
		}
		if err == nil {
			_, err = l.atPeer.Write(s.upload)
		}
		if err != nil {
			_ = l.atPeer.Reset() // so that the cloud stops waiting
		}
		return err
	})
}
