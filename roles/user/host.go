//go:build !js

package user

import (
	"context"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
)

type hostOptions = []libp2p.Option

// Run takes part in one run: the one that the user has begun, or a new one. If
// that is a window of a recurring task, it goes on with every later window.
func Run(ctx context.Context, config Config) error {
	source, err := readings.Open(config.Readings)
	if err != nil {
		return err
	}
	defer source.Close()
	store, err := state.Open(config.Dir, "user")
	if err != nil {
		return err
	}
	defer store.Close()
	return RunOn(ctx, config, Device{Store: store, NewNode: func(identity crypto.PrivKey) (Node, error) {
		node, err := bootstrap.New(bootstrap.Config{Identity: identity, Bootstrap: config.Invites.Bootstrap(), Progress: config.Progress, Options: config.Options})
		return host{node}, err
	}}, source)
}

// host is a whole libp2p host, which rounds needs for its gossip.
type host struct{ *bootstrap.Node }

func (h host) Open(ctx context.Context, name string, id peer.ID, p protocol.ID, patience time.Duration) (network.MuxedStream, error) {
	return h.Node.Open(ctx, name, id, p, patience)
}

func (d *driver) host() *bootstrap.Node { return d.node.(host).Node }
