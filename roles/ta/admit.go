package ta

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Admit takes a cloud's run, or takes it up again, and offers it to users
// until the matching [Machine.Detach]. deal supplies dealt keys, if it needs them.
func (m *Machine) Admit(cloud Member, from peer.ID, proposed *roles.Run, request *wire.Admit, deal func(users int) *mask.Deal) error {
	if err := cmp.Or(m.checkTerms(from, proposed), m.checkCopy(proposed, request)); err != nil {
		return err
	}
	r := m.runs[proposed.ID]
	// At most the opening's two keys can have been asked for and not released.
	if r == nil && request.GetResumed() || r != nil && r.deal == nil && len(r.progress.Releases)+2 < int(request.GetKeys()) {
		m.forget(proposed.ID) // and vouch for nothing about it
		return fmt.Errorf("%w: the authority has closed it, or has been restored from a backup", wire.ErrAnotherRun)
	}
	m.markAdmitted(proposed, request)
	if r != nil {
		r.links++
		return nil
	}
	if len(request.GetOpen()) > 2*task.MaxOpenWindows {
		return errors.New("the cloud has too many runs open")
	}
	m.closeRunsOf(cloud, request.GetOpen()...) // it runs one task at a time, so any other is abandoned
	r = &run{Run: proposed, progress: &state.AuthorityRun{CloudMember: cloud.bytes()}, seatOf: map[Member]int{}, links: 1}
	if r.Task.Dealt() {
		r.deal = deal(r.Task.ExpectedUsers)
	}
	m.runs[r.ID] = r
	m.saveRun(r)
	return nil
}

func (m *Machine) checkTerms(from peer.ID, proposed *roles.Run) error {
	if proposed.Outdated || proposed.Cloud != from || !slices.ContainsFunc(proposed.Authorities, func(id peer.ID) bool { return id.MatchesPrivateKey(m.identity) }) {
		return errors.New("the run names another cloud, another authority or another version")
	}
	if err := terms.Accept(m.policy.Floors, proposed.Task); err != nil {
		return fmt.Errorf("%w, on the authority and on every user", err)
	}
	if proposed.Task.Revises && !m.policy.AllowRevises {
		return fmt.Errorf("task %q revises earlier results, and one user's edit can show in the difference: --allow-revises would accept that, on every authority", proposed.Task.Name)
	}
	known := m.runs[proposed.ID]
	for _, other := range m.runs {
		if (known == nil || !known.opened()) && other.Cloud != from && other.links > 0 && !other.opened() && other.Task.Name == proposed.Task.Name {
			return fmt.Errorf("another cloud's task named %q is open, and users could not tell the two apart", other.Task.Name)
		}
	}
	return nil
}

// Detach notes that a stream on which the run was admitted has ended.
func (m *Machine) Detach(id wire.RunID) {
	if r, ok := m.runs[id]; ok {
		r.links--
	}
}

// Close forgets a run that is over and its secrets, so that no more of it can be unmasked.
func (m *Machine) Close(id wire.RunID) {
	r, ok := m.runs[id]
	if !ok {
		return
	}
	if r.Task.LastWindow {
		m.mark(r.Cloud, func(mark *state.CloudMark) { mark.Task, mark.Ended = r.Task.Name, true })
	}
	m.abandon(r)
}

// Refuse ends a run whose cloud has been refused: one that keeps to the protocol cannot go on from there.
// An mpc run stays until [Machine.Finish], so that its users can fetch the reason.
func (m *Machine) Refuse(id wire.RunID, reason error) {
	r := m.runs[id]
	if r == nil || r.MPC == nil {
		m.Close(id)
		return
	}
	r.progress.Refusal = reason.Error()
	m.saveProgress(r)
}

func (m *Machine) closeRunsOf(cloud Member, except ...[]byte) {
	for id, r := range m.runs {
		if r.ownedBy(cloud) && !slices.ContainsFunc(except, func(open []byte) bool { return bytes.Equal(open, id[:]) }) {
			m.abandon(r)
		}
	}
}

// recentUnopened is how many runs the authority can vouch for to one user. A user
// hears of each before it joins the next, unless both are open at once, so few are needed.
const recentUnopened = 16 + task.MaxOpenWindows

// abandon notes, for each user whose readings stayed masked, that it can give them again.
func (m *Machine) abandon(r *run) {
	for number, s := range r.seats {
		if member := m.members[s.member]; !r.unmasked(uint32(number)) {
			member.Unopened = append(slices.Clone(member.Unopened[max(0, len(member.Unopened)+1-recentUnopened):]), r.ID[:])
			m.saveMember(s.member)
		}
	}
	m.forget(r.ID)
}

// unmasked reports whether any key has covered a seat's readings. The first covers
// only the counts, but in a private run it spends some of the budget.
func (r *run) unmasked(seat uint32) bool {
	releases, seats := len(r.progress.Releases), r.progress.OpeningSeats
	if releases == 0 || len(seats) == 0 { // a deal is for every seat
		return releases > 0
	}
	_, counted := slices.BinarySearch(seats, seat)
	return counted && (r.Task.Private() || releases > rounds.ValuesRelease+1 || releases > rounds.ValuesRelease && !r.progress.NothingKept)
}

func (m *Machine) forget(id wire.RunID) {
	delete(m.runs, id)
	m.deleteRun(id)
}

// GiveUpOutdated forgets the runs that an earlier release left unfinished.
func (m *Machine) GiveUpOutdated() (events []event.Event) {
	for id, r := range m.runs {
		if !r.Outdated {
			continue
		}
		// Users did not save where the window began, and take the next one's word for it.
		// One that began earlier would get the readings of finished windows again.
		if start, _ := r.Task.Period(); r.Task.Recurs() {
			m.mark(r.Cloud, func(mark *state.CloudMark) { mark.Task, mark.FinishedUntil = r.Task.Name, start.UnixNano() })
		}
		events = append(events, event.Outdated{Task: r.Task.Name})
		m.forget(id)
	}
	return events
}
