package volunteer_test

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// gateway checks whom the first authority forwards to, and for whom.
func (c *campaign) gateway(t *testing.T) {
	first, second := must(peer.AddrInfoFromString(c.firstAddress)), must(peer.AddrInfoFromString(c.first.Partner[0]))
	guest := &bootstrap.Guest{
		Identity: must(bootstrap.NewIdentity()), Gateway: first.ID, Progress: log.New(io.Discard, "", 0),
		Dial: func(context.Context) (net.Conn, error) { return manet.Dial(first.Addrs[0]) },
	}
	defer func() { check(guest.Close()) }()
	own, other := must(peer.IDFromPrivateKey(guest.Identity)), must(peer.IDFromPrivateKey(must(bootstrap.NewIdentity())))
	pass := func(dir string, holder peer.ID) []*wire.Pass {
		return []*wire.Pass{must(wire.SignPass(must(state.ReadIdentity(dir)), holder, false))}
	}
	for i, try := range []struct {
		to      peer.ID
		passes  []*wire.Pass
		refusal string
	}{
		{second.ID, nil, ""},
		{other, nil, "only for this authority's users"},
		{other, pass(c.first.Dir, other), "only for this authority's users"},
		{other, pass(c.second.Dir, own), "only for this authority's users"},
		{other, pass(c.first.Dir, own), "the cloud is not connected"},
	} {
		stream := wire.NewStream(must(guest.Open(t.Context(), "the gateway", first.ID, wire.GatewayProtocol, time.Minute)))
		check(stream.Send(&wire.Forward{Peer: []byte(try.to), Passes: try.passes}, nil))
		_, _, err := stream.ReceiveFromAuthority(0)
		if _, refused := errors.AsType[*wire.RefusedError](err); try.refusal == "" && err != nil || try.refusal != "" && (!refused || !strings.Contains(err.Error(), try.refusal)) {
			t.Errorf("request %d got %v", i, err)
		}
	}
	if guest.HideFrom(first.ID) == nil {
		t.Error("the guest thinks that it can hide from its own gateway")
	}
}
