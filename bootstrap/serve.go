package bootstrap

import (
	"context"
	"log"
	"time"

	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
)

// ServerConfig is what a bootstrap node and an authority have in common.
type ServerConfig struct {
	Dir       string
	Listen    []multiaddr.Multiaddr
	Bootstrap []multiaddr.Multiaddr
	Wait      time.Duration // for a bootstrap node
	Progress  *log.Logger
}

// Serve runs a bootstrap node until ctx ends. It learns nothing of any task.
func Serve(ctx context.Context, config ServerConfig) error {
	store, err := state.Open(config.Dir, "bootstrap")
	if err != nil {
		return err
	}
	defer store.Close()
	identity, err := store.Identity()
	if err != nil {
		return err
	}
	node, err := New(Config{Identity: identity, Bootstrap: config.Bootstrap, MeetingPoint: true, Crowd: task.MaxUsers, Progress: config.Progress})
	if err != nil {
		return err
	}
	defer node.Close()
	if err := node.Listen(config.Listen); err != nil {
		return err
	}
	for _, address := range node.Addresses() {
		config.Progress.Printf("bootstrap node listening on %s", address)
	}
	if err := node.Join(ctx, config.Wait); err != nil {
		return err
	}
	config.Progress.Print("waiting for peers: give the authority one of these addresses with --bootstrap")
	<-ctx.Done()
	return context.Cause(ctx)
}
