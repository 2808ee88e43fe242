package cloud

import (
	"context"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/wire"
)

// LeaveOutcome has every authority forget the run, and hold its sealed outcome. It waits for as long as it takes,
// even if the driver has stopped, since users can get the outcome nowhere else.
func (d *Driver) LeaveOutcome(sealed []byte) error {
	if err := d.store.Erase(); err != nil { // the uploads must not wait for the authorities
		return err
	}
	finish := &wire.Finish{Run: d.Run.ID[:], IsLast: d.isLast()}
	for _, invite := range d.Config.Invites {
		if err := d.leaveWith(invite, finish, sealed); err != nil {
			return err
		}
	}
	return nil
}

// isLast reports whether the run is the last of a recurring task, as that now stands.
func (d *Driver) isLast() bool {
	select {
	case <-d.over:
	default: // it is being given up, for a new run of its period
		return false
	}
	series, run := d.Config.Task, d.Run.Task
	if !series.Recurs() || series.Time == nil || series.Time.End == "" {
		return false
	}
	end, _ := series.Time.End.In(series.Zone()) // the task has been checked
	awaitsSummary := series.Summary != nil && !run.IsSummary && !d.skipsLastSummary.Load()
	return !endOf(run).Before(end) && !awaitsSummary && len(d.openRuns()) == 1
}

func (h *Host) leaveWith(invite wire.Invite, finish *wire.Finish, sealed []byte) error {
	name := h.Config.Invites.Name(invite)
	defer h.Config.awaited.add(name)()
	for backoff := (bootstrap.Backoff{}); ; {
		_, err := h.Call(h.ctx, invite, &wire.ToAuthority{Kind: &wire.ToAuthority_Finish{Finish: finish}}, sealed)
		if err == nil || wire.IsRefusal(err) {
			return err
		}
		if err := backoff.Wait(h.ctx); err != nil {
			return err
		}
	}
}

// Call makes one request of an authority, on a stream of its own, and gives the answer's payload.
func (h *Host) Call(ctx context.Context, invite wire.Invite, request *wire.ToAuthority, payload []byte) ([]byte, error) {
	credential, err := h.store.Credential()
	if err != nil {
		h.stop(err)
		return nil, err
	}
	conn, err := h.Node.Open(ctx, h.Config.Invites.Name(invite), invite.Authority, wire.AuthorityProtocol, h.Config.Wait)
	if err != nil {
		return nil, err
	}
	hangUp := func() { _ = conn.Reset() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	stream := wire.NewStream(conn)
	ask(stream, &wire.ToAuthority{Kind: &wire.ToAuthority_Hello{Hello: invite.Hello(credential)}}, nil)
	ask(stream, request, payload)
	_, answer, err := stream.ReceiveFromAuthority(wire.SmallMessage)
	return answer, err
}
