// Package server is what the roles that listen share: a node with a folder. It also runs the bootstrap node.
package server

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles/event"
)

// Config is what every role that listens is told.
type Config struct {
	Dir                         string
	Listen, Announce, Bootstrap []multiaddr.Multiaddr
	// Wait is how long to keep trying a peer that cannot be reached.
	Wait     time.Duration
	Progress *log.Logger
	Emit     func(event.Event)
	// Options are those of [bootstrap.Config].
	Options []libp2p.Option
}

// Server is a node with a folder, and the lasting identity in it.
type Server struct {
	*bootstrap.Node
	Store    *state.Store
	Identity crypto.PrivKey
	emit     func(event.Event)
}

// New opens a role's folder and starts its node, not yet listening.
func New(role string, config Config, meetingPoint bool) (s *Server, err error) {
	s = &Server{emit: config.Emit}
	if s.Store, err = state.Open(config.Dir, role); err != nil {
		return nil, err
	}
	if s.Identity, err = s.Store.Identity(); err == nil {
		s.Node, err = bootstrap.New(bootstrap.Config{
			Identity: s.Identity, Bootstrap: config.Bootstrap, Announce: config.Announce,
			Server: true, MeetingPoint: meetingPoint, Progress: config.Progress, Options: config.Options,
		})
	}
	if err != nil {
		return nil, errors.Join(err, s.Store.Close())
	}
	return s, nil
}

// Close stops the node, and then lets go of the folder.
func (s *Server) Close() error { return errors.Join(s.Node.Close(), s.Store.Close()) }

// SayAddresses tells the operator where others can dial the server.
func (s *Server) SayAddresses(name string) {
	for _, address := range s.Addresses() {
		s.emit(event.Listening{Role: name, Address: address.String()})
	}
}

// ServeBootstrap runs a bootstrap node until ctx ends. It learns nothing of any task.
// If authority is not empty, it is also a relay for that authority's network.
func ServeBootstrap(ctx context.Context, config Config, authority peer.ID) error {
	s, err := New("bootstrap", config, true)
	if err != nil {
		return err
	}
	defer s.Close()
	if authority != "" {
		if err := s.ServeRelay(authority); err != nil {
			return err
		}
	}
	if err := s.Listen(config.Listen); err != nil {
		return err
	}
	s.SayAddresses("bootstrap node")
	if err := s.Join(ctx, config.Wait); err != nil {
		return err
	}
	config.Emit(event.AwaitingPeers{})
	<-ctx.Done()
	return context.Cause(ctx)
}
