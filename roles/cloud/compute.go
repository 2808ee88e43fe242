package cloud

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/wire"
)

// compute makes attempts until all three servers have saved their shares of one.
func (d *uploadsDriver) compute(list *roles.List) {
	for backoff, said := (bootstrap.Backoff{}), ""; ; {
		attempt := []byte(rand.Text())
		out, err := d.attempt(list, attempt)
		refusal, refused := errors.AsType[*wire.RefusedError](err)
		switch {
		case d.ctx.Err() != nil:
			return
		case err == nil:
			d.step(func(time.Time) { d.machine.Computed(attempt, out.Share) })
			return
		case refused && !refusal.Resumable, errors.Is(err, share.ErrInconsistent):
			d.step(func(time.Time) { d.machine.Fail(err) })
			return
		case err.Error() != said:
			said = err.Error()
			d.step(func(time.Time) { d.emit(event.Interrupted{Cause: said}) })
		}
		if backoff.Wait(d.ctx) != nil {
			return
		}
	}
}

func (d *uploadsDriver) attempt(list *roles.List, id []byte) (out mpc.Output, err error) {
	ctx, hangUp := context.WithCancel(d.ctx)
	defer hangUp()
	var links [share.Parties]io.ReadWriter
	streams := make([]*wire.Stream, len(d.links))
	// The second authority must be ready before the first calls it.
	for authority, a := range slices.Backward(d.links) {
		var conn network.Stream
		if conn, err = d.node.Open(ctx, a.name, a.invite.Authority, wire.ComputeProtocol, d.config.Wait); err != nil {
			return out, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Reset() })
		streams[authority] = wire.NewStream(conn)
		links[roles.PartyOf(authority)] = streams[authority].Raw()
		call := &wire.Compute{Run: d.run.ID[:], Attempt: id, List: list.Hash[:], Addresses: d.node.AddressesOf(d.run.Authorities[1])}
		if err := wire.Call(conn, streams[authority], call); err != nil {
			return out, fmt.Errorf("%s: %w", a.name, err)
		}
	}
	in, err := d.input(list)
	if err != nil {
		d.stop(err)
		return out, err
	}
	if out, err = list.Plan.Compute(in, links); err != nil {
		if lost, ok := errors.AsType[*share.LinkError](err); ok {
			err = fmt.Errorf("the link to %s broke", d.links[lost.Peer-share.Second].name)
		}
		return out, err
	}
	sent := out.Traffic.Bytes
	for authority, stream := range streams {
		answer, _, err := stream.ReceiveFromAuthority(0)
		if err != nil {
			return out, fmt.Errorf("%s has not said that it has saved its share", d.links[authority].name)
		}
		sent += answer.GetComputed()
	}
	d.meter.servers.Add(sent)
	d.meter.rows.Add(int64(out.Rows))
	return out, nil
}

func (d *uploadsDriver) input(list *roles.List) (mpc.Input, error) {
	uploads, err := d.store.Load(uploadsKey(d.run.ID) + maskedRecords)
	if err == nil && (len(uploads) != list.Users || slices.ContainsFunc(uploads, func(r state.Record) bool { return len(r.Value) != list.Plan.UploadBytes() })) {
		err = errors.New("the saved uploads are damaged")
	}
	// Fresh noise in each attempt could be averaged away.
	secret, secretErr := d.machine.derive("soothsum noise", len(noise.Secret{}))
	if err := cmp.Or(err, secretErr); err != nil {
		return mpc.Input{}, err
	}
	return mpc.Input{
		Role: share.First, Users: list.Users, Seed: d.run.ID, Random: rand.Reader, Noise: *cmp.Or((*noise.Secret)(d.config.Seed), (*noise.Secret)(secret)),
		Term: func(user int) []byte { return uploads[user].Value }, // both are in the order of their seats
		Progress: func(round int, phase truth.Phase) {
			metrics.Rounds.Inc()
			d.step(func(time.Time) { d.emit(event.Computed{Round: round, Users: list.Users, Phase: string(phase)}) })
		},
	}, nil
}
