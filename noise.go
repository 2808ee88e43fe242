package soothsum

import (
	"context"
	"errors"
	"slices"

	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/soothsum/soothsum/internal/bootstrap"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/rehearsal"
)

// rehearsalNoise is the seed that a testnet gives its authority, or nil. Noise that
// can be foretold protects nobody, so only one that stays on this machine takes it.
func rehearsalNoise(ctx context.Context, server bootstrap.ServerConfig) (*noise.Secret, error) {
	seed := rehearsal.From(ctx).Seed
	for _, address := range slices.Concat(server.Listen, server.Announce, server.Bootstrap) {
		if seed != nil && !manet.IsIPLoopback(address) {
			return nil, errors.New("--testnet-seed fixes the noise, so it is only for an authority whose addresses are all on loopback")
		}
	}
	return (*noise.Secret)(seed), nil
}
