package ta

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/wire"
)

// A cloud that is restored from a backup, or started twice, would run again what
// it has run already. Its users have spent those readings, so it would withhold good
// windows, or sign for rounds that were not the run's. Only an authority can tell.

func errCopy(sign string) error {
	return remedy.With(fmt.Errorf("this cloud's folder is a backup or a second copy: %s; use the newest copy", sign), remedy.Abandon, remedy.Takeover)
}

// errRival means that another copy of a cloud is running.
var errRival = &wire.SetbackError{Reason: errors.New("another copy of this cloud is running, and only one may")}

func (m *Machine) checkCopy(proposed *roles.Run, request *wire.Admit) error {
	mark, known := m.marks[proposed.Cloud], m.runs[proposed.ID]
	if mark == nil {
		return nil
	}
	start, _ := proposed.Task.Period()
	finished := *finishedUntil(mark, proposed)
	if until := time.Unix(0, finished); known == nil && finished != 0 && proposed.Task.Recurs() && mark.Task == proposed.Task.Name && start.Before(until) {
		text := until.In(proposed.Task.Zone()).Format(time.RFC3339)
		return &wire.SetbackError{Reason: errCopy("the task has had its windows up to " + text), FinishedUntil: until}
	}
	var sign string
	switch {
	case request.GetTakeover():
		return nil
	case request.GetSerial() < mark.Serial, request.GetSerial() == mark.Serial && !bytes.Equal(request.GetToken(), mark.Token):
		sign = "another has run since it was made"
	case known == nil && bytes.Equal(mark.FinishedRun, proposed.ID[:]):
		sign = "its run has finished"
	case known != nil && known.progress.Steps > request.GetSteps():
		sign = "its run has gone further"
	default:
		return nil
	}
	return &wire.SetbackError{Reason: errCopy(sign)}
}

// finishedUntil is the end of the last run of this one's kind.
func finishedUntil(mark *state.CloudMark, run *roles.Run) *int64 {
	if run.Task.IsSummary {
		return &mark.SummarisedUntil
	}
	return &mark.FinishedUntil
}

// Current refuses a cloud that another copy has taken over from since it was admitted.
func (m *Machine) Current(cloud peer.ID, admitted *wire.Admit) error {
	if !bytes.Equal(m.marks[cloud].GetToken(), admitted.GetToken()) {
		return errRival
	}
	return nil
}

func (m *Machine) markAdmitted(run *roles.Run, request *wire.Admit) {
	for cloud, other := range m.marks {
		if other.Ended && other.Task == run.Task.Name {
			m.mark(cloud, func(mark *state.CloudMark) { mark.Ended = false })
		}
	}
	m.mark(run.Cloud, func(mark *state.CloudMark) {
		if mark.Task != run.Task.Name {
			mark.Task, mark.FinishedUntil, mark.SummarisedUntil, mark.Ended = run.Task.Name, 0, 0, false
		}
		mark.Serial, mark.Token = request.GetSerial(), request.GetToken()
	})
}

func (m *Machine) markFinished(run *roles.Run) {
	m.mark(run.Cloud, func(mark *state.CloudMark) {
		mark.FinishedRun = run.ID[:]
		if _, end := run.Task.Period(); run.Task.Recurs() {
			*finishedUntil(mark, run) = end.UnixNano()
		}
	})
}

func (m *Machine) mark(cloud peer.ID, change func(*state.CloudMark)) {
	if m.marks[cloud] == nil {
		m.marks[cloud] = &state.CloudMark{}
	}
	change(m.marks[cloud])
	m.save("cloud/"+cloud.String(), wire.Marshal(m.marks[cloud]))
}
