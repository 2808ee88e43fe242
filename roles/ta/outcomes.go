package ta

import (
	"bytes"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// An authority holds a cloud's outcomes for this long, and at most so many.
const outcomeLife, mostOutcomes = 30 * 24 * time.Hour, 1000

// sweepEvery is the most by which an outcome outlives its time.
const sweepEvery = time.Minute

// Finish forgets a run and its secrets, and holds its sealed outcome for users. It is safe to repeat. A backup of the
// authority may not know the run, and holds the outcome all the same.
func (m *Machine) Finish(now time.Time, cloud Member, from peer.ID, request *wire.Finish, sealed []byte) error {
	id, err := wire.ParseRunID(request.Run)
	if err != nil {
		return err
	}
	if r := m.runs[id]; r != nil && !r.ownedBy(cloud) || m.holdsOutcome(id) {
		return nil
	}
	m.save(outcomeKey(id[:]), sealed)
	m.mark(from, func(mark *state.CloudMark) {
		mark.Outcomes = append(mark.Outcomes, &state.KeptOutcome{Run: id[:], Since: now.Unix()})
	})
	if r := m.runs[id]; r != nil {
		m.end(r, request.IsLast)
	}
	m.ExpireOutcomes(now)
	return nil
}

func (m *Machine) holdsOutcome(id wire.RunID) bool {
	for _, mark := range m.marks {
		if slices.ContainsFunc(mark.Outcomes, func(kept *state.KeptOutcome) bool { return bytes.Equal(kept.Run, id[:]) }) {
			return true
		}
	}
	return false
}

// ExpireOutcomes deletes those that are too old or too many, and reports whether there were any.
func (m *Machine) ExpireOutcomes(now time.Time) (some bool) {
	isOld := func(kept *state.KeptOutcome) bool { return now.Sub(time.Unix(kept.Since, 0)) > outcomeLife }
	for cloud, mark := range m.marks {
		for len(mark.Outcomes) > mostOutcomes || len(mark.Outcomes) > 0 && isOld(mark.Outcomes[0]) {
			m.save(outcomeKey(mark.Outcomes[0].Run), nil)
			m.mark(cloud, func(mark *state.CloudMark) { mark.Outcomes = mark.Outcomes[1:] })
			some = true
		}
	}
	return some
}

func (a *Server) sweep() error {
	var some bool
	if err := a.Decide(func(m *Machine) error { some = m.ExpireOutcomes(time.Now()); return nil }); err != nil || !some {
		return err
	}
	return a.erase()
}

func (a *Server) keepSweeping() {
	for {
		select {
		case <-time.After(sweepEvery):
			_ = a.sweep() // a failure stops the authority
		case <-a.ctx.Done():
			return
		}
	}
}

// erase overwrites what the machine has forgotten.
func (a *Server) erase() error {
	err := a.server.Store.Erase()
	if err != nil {
		a.stop(err)
	}
	return err
}

func (c *conversation) finishRun(request *wire.Finish, sealed []byte) error {
	from := c.conn.Conn().RemotePeer()
	if err := c.Decide(func(m *Machine) error { return m.Finish(time.Now(), c.member, from, request, sealed) }); err != nil {
		return err
	}
	c.offersChanged()
	if err := c.erase(); err != nil {
		return err
	}
	c.progress.Printf("run %.4x is over, and its secrets are forgotten", request.Run)
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Done{}}, nil)
}

func (c *conversation) sendOutcome(run []byte) error {
	var sealed []byte
	var unknown error
	// This also waits for the outcome to be saved.
	err := c.decideFor(func(m *Machine) error { _, unknown = m.runOf(run); return nil })
	if err == nil {
		sealed, err = c.server.Store.Get(outcomeKey(run))
	}
	if err != nil {
		return err
	}
	if sealed == nil && unknown != nil {
		return refusal{unknown}
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Outcome{}}, sealed)
}
