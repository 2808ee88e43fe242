package bootstrap

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/internal/state"
)

// ServerConfig is what every role that listens is told.
type ServerConfig struct {
	Dir                         string
	Listen, Announce, Bootstrap []multiaddr.Multiaddr
	// Wait is how long to keep trying a peer that cannot be reached.
	Wait     time.Duration
	Progress *log.Logger
	// Options are those of [Config].
	Options []libp2p.Option
}

// Server is a node with a folder, and the lasting identity in it.
type Server struct {
	*Node
	Store    *state.Store
	Identity crypto.PrivKey
}

// NewServer opens a role's folder and starts its node, not yet listening.
func NewServer(role string, config ServerConfig, meetingPoint bool) (s *Server, err error) {
	s = &Server{}
	if s.Store, err = state.Open(config.Dir, role); err != nil {
		return nil, err
	}
	if s.Identity, err = s.Store.Identity(); err == nil {
		s.Node, err = New(Config{
			Identity: s.Identity, Bootstrap: config.Bootstrap, Announce: config.Announce,
			Server: true, MeetingPoint: meetingPoint, Progress: config.Progress, Options: config.Options,
		})
	}
	if err != nil {
		return nil, errors.Join(err, s.Store.Close())
	}
	s.closers = append([]func() error{s.Store.Close}, s.closers...)
	return s, nil
}

// SayAddresses tells the operator where others can dial the server.
func (s *Server) SayAddresses(name string) {
	for _, address := range s.Addresses() {
		s.progress.Printf("%s listening on %s", name, address)
	}
}

// Serve runs a bootstrap node until ctx ends. It learns nothing of any task.
// If authority is not empty, it is also a relay for that authority's network.
func Serve(ctx context.Context, config ServerConfig, authority peer.ID) error {
	server, err := NewServer("bootstrap", config, true)
	if err != nil {
		return err
	}
	defer server.Close()
	if authority != "" {
		if err := server.ServeRelay(authority); err != nil {
			return err
		}
	}
	if err := server.Listen(config.Listen); err != nil {
		return err
	}
	server.SayAddresses("bootstrap node")
	if err := server.Join(ctx, config.Wait); err != nil {
		return err
	}
	config.Progress.Print("waiting for peers: give the authority one of these addresses with --bootstrap")
	<-ctx.Done()
	return context.Cause(ctx)
}
