package user

import (
	"context"
	"errors"
	"io"
	"log"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/gologshim"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/migrate"
	"github.com/soothsum/soothsum/internal/readings"
)

var logger = gologshim.Logger("soothsum/user")

// Quiet is for what has been said already.
var Quiet = log.New(io.Discard, "", 0)

// session is what a user has from its start until it stops.
type session struct {
	Config  Config
	ledger  *ledger
	source  readings.Source
	newNode func(crypto.PrivKey) (Node, error)

	identity crypto.PrivKey
	node     Node
	// spent says that the node's identity is some run's. A new one for each keeps the cloud from linking a user's runs.
	spent bool
	// taskIsOver says that no run is left that could use the readings.
	taskIsOver bool
}

func newSession(config Config, device Device, source readings.Source) (*session, error) {
	if err := migrate.User(device.Store, config.Emit); err != nil {
		return nil, err
	}
	ledger, err := openLedger(device.Store, config.Invites)
	return &session{Config: config, ledger: ledger, source: source, newNode: device.NewNode}, err
}

// HangUp ends the node and all its connections. The next call makes a new one.
func (s *session) HangUp() {
	if s.node != nil {
		_ = s.node.Close() // it has done its job
	}
	s.node = nil
}

// become replaces the node with one under another identity.
func (s *session) become(identity crypto.PrivKey) error {
	node, err := s.newNode(identity)
	if err != nil {
		return err
	}
	s.HangUp()
	s.identity, s.node = identity, node
	return nil
}

// renew gives the session a node that no cloud has seen. That also ends any connection to one.
func (s *session) renew() error {
	if s.node != nil && !s.spent {
		return nil
	}
	identity, err := bootstrap.NewIdentity()
	if err != nil {
		return err
	}
	s.spent = false
	return s.become(identity)
}

type lostError struct{ error }

// Lost marks the error of a broken stream, which is worth a new one.
func Lost(err error) error { return lostError{err} }

// Persist repeats a conversation for as long as its stream is [Lost].
func (s *session) Persist(ctx context.Context, with string, converse func(context.Context) error) error {
	for backoff := (bootstrap.Backoff{}); ; {
		err := converse(ctx)
		if _, lost := errors.AsType[lostError](err); !lost {
			return err
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
		logger.Debug("stream ended", "peer", with, "cause", err)
		metrics.Reconnects.Inc()
		s.Config.Progress.Printf("lost %s; reconnecting", with)
	}
}
