package ta

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// mostClockLead is how far a cloud's clock may be ahead. Users go by the cloud's, so a small lead loses nothing.
const mostClockLead = 10 * time.Minute

// Admit takes a cloud's run, or takes it up again, and offers it to users until the matching [Machine.Detach].
func (m *Machine) Admit(now time.Time, cloud Member, from peer.ID, proposed *roles.Run, request *wire.Admit) error {
	lead := time.Unix(0, request.GetNow()).Sub(now)
	if err := cmp.Or(m.checkTerms(from, proposed), checkClock(now, lead, proposed.Task), m.checkCopy(proposed, request)); err != nil {
		return err
	}
	r := m.runs[proposed.ID]
	// At most two steps can have been asked for and not taken.
	if r == nil && (request.GetResumed() || m.spent[proposed.ID]) || r != nil && r.progress.Steps+2 < request.GetSteps() {
		m.forget(proposed.ID) // and vouch for nothing about it
		return fmt.Errorf("%w: the authority has closed it, or has been restored from a backup", wire.ErrAnotherRun)
	}
	if r == nil {
		if len(request.GetOpen()) > task.MaxOpenRuns {
			return errors.New("the cloud has too many runs open")
		}
		err := cmp.Or(m.checkLaterSummary(proposed.Task), m.protocols.For(proposed.Task).CheckSize(proposed, m.policy.MaxMemory))
		if err != nil {
			return err
		}
		if r, err = m.newRun(now, cloud, proposed); err != nil {
			return err
		}
		m.closeRunsOf(cloud, request.GetOpen()...) // it runs one task at a time, so any other is abandoned
		m.runs[r.ID] = r
	}
	m.markAdmitted(proposed, request)
	r.periodEnds = 0
	if _, end := r.Task.Period(); !end.IsZero() && !request.GetRehearsal() {
		r.periodEnds = end.Add(-lead).UnixNano()
	}
	r.links++
	return nil
}

// checkClock keeps a cloud from running windows whose readings are yet to be taken. Nothing could run them again.
func checkClock(now time.Time, lead time.Duration, t *task.Task) error {
	if _, end := t.Period(); lead > mostClockLead && end.After(now) {
		return &wire.SetbackError{Reason: fmt.Errorf("%w, by %s", wire.ErrClockAhead, task.Duration{Duration: lead.Round(time.Minute)})}
	}
	return nil
}

func (m *Machine) checkTerms(from peer.ID, proposed *roles.Run) error {
	if proposed.Format != roles.RunFormat || proposed.Cloud != from || !slices.ContainsFunc(proposed.Authorities, func(id peer.ID) bool { return id.MatchesPrivateKey(m.identity) }) {
		return errors.New("the run names another cloud, another authority or another version")
	}
	if err := terms.Accept(m.policy.Floors, proposed.Task); err != nil {
		if _, isFloor := remedy.Of(err); !isFloor {
			return err
		}
		return fmt.Errorf("%w, on the authority and on every user", err)
	}
	if proposed.Task.Revises && !m.policy.AllowRevises {
		return remedy.With(fmt.Errorf("task %q revises earlier results, and one user's edit can show in the difference", proposed.Task.Name), remedy.AllowRevises, "")
	}
	known := m.runs[proposed.ID]
	for _, other := range m.runs {
		if (known == nil || !known.Closed()) && other.Cloud != from && other.links > 0 && !other.Closed() && other.Task.Name == proposed.Task.Name {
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

// End forgets a run that is over and its secrets, so that no more of it can be unmasked.
func (m *Machine) End(id wire.RunID) {
	if r := m.runs[id]; r != nil {
		m.end(r, r.Task.LastWindow)
	}
}

// end also tells the task's users to leave, if the run is its last.
func (m *Machine) end(r *Run, isLast bool) {
	if isLast {
		m.mark(r.Cloud, func(mark *state.CloudMark) { mark.Task, mark.Ended = r.Task.Name, true })
	}
	m.abandon(r)
}

// refuse ends a run whose cloud has been refused: one that keeps to the protocol cannot go on from there.
// A run that leaves an outcome stays until [Machine.Finish], so that its users can fetch the reason.
func (m *Machine) refuse(r *Run, reason error) {
	if !r.keeper.LeavesOutcome() {
		m.End(r.ID)
		return
	}
	r.progress.Refusal = reason.Error()
	r.saveProgress()
}

func (m *Machine) closeRunsOf(cloud Member, except ...[]byte) {
	for id, r := range m.runs {
		if r.ownedBy(cloud) && !slices.ContainsFunc(except, func(open []byte) bool { return bytes.Equal(open, id[:]) }) {
			m.abandon(r)
		}
	}
}

// recentRuns is how many the authority can vouch for to one user. A user hears of each before it joins the next,
// unless both are open at once, so few are needed.
const recentRuns = 16 + task.MaxOpenRuns

func withRecent(runs [][]byte, latest wire.RunID) [][]byte {
	return append(slices.Clone(runs[max(0, len(runs)+1-recentRuns):]), latest[:])
}

// abandon notes, for each user whose readings stayed masked, that it can give them again, and if it was not counted.
func (m *Machine) abandon(r *Run) {
	for number, s := range r.seats {
		member := m.members[s.member]
		_, counted := slices.BinarySearch(r.progress.Cohort, uint32(number))
		if member == nil || counted && r.progress.Spent { // a restored authority may not know the member
			continue
		}
		member.Unopened = withRecent(member.Unopened, r.ID)
		if !counted && r.Opened() {
			member.Uncounted = withRecent(member.Uncounted, r.ID)
		}
		m.saveMember(s.member)
	}
	m.forget(r.ID)
}

// forget keeps only the ID of a run that has spent its readings. Admitted again, it would start with all its attempts,
// and the other servers would repair its seeds.
func (m *Machine) forget(id wire.RunID) {
	if r := m.runs[id]; r != nil && r.progress.Spent {
		m.spent[id] = true
		m.save(fmt.Sprintf("spent/%x", id[:]), []byte{1})
	}
	delete(m.runs, id)
	m.save(runKey(id), nil)
	m.save(levelsKey(id), nil)
}
