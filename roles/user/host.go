//go:build !js

package user

import (
	"context"
	"path/filepath"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
)

// arrivedFolder is where a user keeps the rows of sensors and live streams, within its own folder.
const arrivedFolder = "arrived"

// Run is [RunOn] for a folder, with a whole libp2p host.
func Run(ctx context.Context, config Config, dir string, from task.Source) error {
	source, err := readings.OpenRecording(from)
	if err != nil {
		return err
	}
	defer source.Close()
	store, err := state.Open(dir, "user")
	if err != nil {
		return err
	}
	defer store.Close()
	source.Start(ctx, filepath.Join(dir, arrivedFolder), config.Progress)
	isOver, deliver := false, config.Store
	config.Store = func(outcome *Outcome) error {
		isOver = !outcome.Result.Task.Recurs()
		return deliver(outcome)
	}
	err = RunOn(ctx, config, Device{Store: store, NewNode: func(identity crypto.PrivKey) (Node, error) {
		node, err := bootstrap.New(bootstrap.Config{Identity: identity, Bootstrap: config.Invites.Bootstrap(), Progress: config.Progress})
		return Host{node}, err
	}}, source)
	if err != nil || !isOver {
		return err
	}
	return source.Discard() // a recurring task lets go of its rows a window at a time
}

// Host is a whole libp2p host, as a [Node].
type Host struct{ *bootstrap.Node }

// Open implements [Node].
func (h Host) Open(ctx context.Context, name string, id peer.ID, p protocol.ID, patience time.Duration) (network.MuxedStream, error) {
	return h.Node.Open(ctx, name, id, p, patience)
}
