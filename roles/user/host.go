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
	newNode := func(identity crypto.PrivKey) (Node, error) {
		node, err := bootstrap.New(bootstrap.Config{Identity: identity, Bootstrap: config.Invites.Bootstrap(), Progress: config.Progress})
		return Host{node}, err
	}
	s, err := newSession(config, Device{Store: store, NewNode: newNode}, source)
	if err != nil {
		return err
	}
	s.Config.Store = func(outcome *Outcome) error {
		s.taskIsOver = !outcome.Result.Task.Recurs()
		return config.Store(outcome)
	}
	if err := s.run(ctx); err != nil || !s.taskIsOver {
		return err
	}
	return source.Discard()
}

// Host is a whole libp2p host, as a [Node].
type Host struct{ *bootstrap.Node }

// Open implements [Node].
func (h Host) Open(ctx context.Context, name string, id peer.ID, p protocol.ID, patience time.Duration) (network.MuxedStream, error) {
	return h.Node.Open(ctx, name, id, p, patience)
}
