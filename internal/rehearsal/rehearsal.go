// Package rehearsal lets the testnet steer the roles that it plays. It is internal,
// so that no other program can fix a user's dither.
package rehearsal

import (
	"errors"
	"fmt"

	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
)

// ErrVanished is how a user that was told to leave ends.
var ErrVanished = errors.New("left the run, as the testnet asked")

// Script is one peer's part. The zero value is real life.
type Script struct {
	Seed    *rounds.Seed
	LeaveAt int // the first round that a user misses
	Haste   int // divides a user's random wait before a window
	// Crowds has a cloud run a recurring task without waiting for the clock. It has how many users each run gets, by [RunKey].
	Crowds map[string]int
	// OnEvent, if set, is given every event, in place of its line of progress.
	OnEvent func(event.Event)
}

// RunKey names one run of a recurring task.
func RunKey(run *task.Task) string {
	start, _ := run.Period()
	return fmt.Sprint(start.UnixNano(), run.IsSummary)
}

// Holder is a field of the roles' options. Its script can be set only from inside this module.
type Holder struct{ script Script }

// Give gives a role its script.
func Give(to *Holder, s Script) { to.script = s }

// Of reverses [Give].
func Of(h Holder) Script { return h.script }

// BeforeUpload ends a user's part when its round has come.
func (s Script) BeforeUpload(round int) error {
	if s.LeaveAt > 0 && round >= s.LeaveAt {
		return ErrVanished
	}
	return nil
}
