//go:build !js

package mpc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/noise"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/wire"
)

// compute makes an attempt, if both authorities are ready for one. The machine then says what comes next.
func (d *cloudDriver) compute() {
	ctx, hangUp := context.WithCancel(d.Context())
	defer hangUp()
	var servers links
	used, err := d.call(ctx, &servers)
	if err == nil {
		err = d.attempt(servers, used)
	} else {
		d.sayUnready(err)
	}
	servers.close()
	if err == nil || d.backoff.Wait(ctx) == nil {
		d.Step(func(time.Time) { d.machine.GoOn() })
	}
}

func (d *cloudDriver) nameOf(server int) string {
	return d.Config.Invites.Name(d.Config.Invites[server-1])
}

// call links the cloud to both authorities, and gives the most attempts that either has used up.
func (d *cloudDriver) call(ctx context.Context, servers *links) (used uint32, err error) {
	call := &wire.Compute{Run: d.run.ID[:], Call: []byte(rand.Text()), List: d.machine.List().Hash}
	// The second authority must be ready before the first calls it.
	for authority, invite := range slices.Backward(d.Config.Invites) {
		server := 1 + authority
		conn, err := d.Node.Open(ctx, d.nameOf(server), invite.Authority, wire.ComputeProtocol, d.Config.Wait)
		if err != nil {
			return 0, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Reset() })
		servers[server], call.Addresses = newLink(conn), d.Node.AddressesOf(d.run.Authorities[1])
		theirs, err := servers[server].call(call)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", d.nameOf(server), err)
		}
		used = max(used, theirs)
	}
	return used, nil
}

func (d *cloudDriver) sayUnready(cause error) {
	refusal, refused := errors.AsType[*wire.RefusedError](cause)
	switch {
	case refused && !refusal.Resumable:
		d.Step(func(time.Time) { d.machine.Fail(cause) })
	case cause.Error() != d.interrupted:
		d.interrupted = cause.Error()
		d.Step(func(time.Time) { d.Emit(event.Interrupted{Cause: event.CauseOf(cause)}) })
	}
}

func (d *cloudDriver) attempt(servers links, used uint32) error {
	var attempt *Attempt
	if saved := d.Step(func(time.Time) { attempt = d.machine.Begin(used) }); !saved || attempt == nil {
		return nil
	}
	err := d.playAttempt(servers, attempt)
	if err != nil {
		d.Step(func(time.Time) {
			d.machine.Stopped(err)
			d.Emit(noteStop(d.run, attempt, err, d.nameOf))
		})
	}
	return err
}

func (d *cloudDriver) playAttempt(servers links, attempt *Attempt) error {
	if err := LoadMasked(attempt, d.Get); err != nil {
		return err
	}
	for server := 1; server < Servers; server++ {
		if err := begin(servers[server], attempt, server); err != nil {
			return &share.LinkError{Peer: server, Err: err}
		}
	}
	attempt.Input.RehearsalNoise = (*noise.Secret)(d.Config.Seed)
	attempt.Input.Progress = func(round int, phase truth.Phase) {
		metrics.Rounds.Inc()
		d.Step(func(time.Time) {
			d.Emit(event.Computed{Round: round, Users: attempt.Input.Users, Phase: string(phase)})
		})
	}
	attempt.Input.BeforeResult = func() (err error) {
		d.Step(func(time.Time) { err = d.machine.Open(attempt) })
		return cmp.Or(context.Cause(d.Context()), err) // a step that is not saved stops the driver
	}
	out, err := servers.compute(attempt)
	if err != nil {
		return err
	}
	d.Step(func(time.Time) { d.machine.Computed(attempt, out) })
	d.Meter.Servers.Add(out.Cost.Bytes + int64(attempt.Input.Users)*int64(attempt.Plan.UploadBytes()))
	d.Meter.Rows.Add(int64(out.Rows))
	for _, l := range servers[1:] {
		_, _, _ = l.stream.ReceiveFromAuthority(0) // one that has not saved its part will refuse to sign
	}
	return nil
}

// begin also sends the masked uploads to the other holder of component 0.
func begin(to link, attempt *Attempt, server int) error {
	err := to.stream.Send(&wire.Begin{Attempt: attempt.Number}, nil)
	for user := 0; user < len(attempt.Masked) && server == 2 && err == nil; user++ {
		_, err = to.Write(attempt.Masked[user])
	}
	return err
}
