package volunteer

import (
	"errors"
	"fmt"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/wire"
)

// Problem is an error in a volunteer's words.
type Problem struct {
	Words string
	// Detail is the program's own account, to be passed on to the organiser. The page keeps it folded away.
	Detail string `json:",omitempty"`
	// IsOffline says that no server could be reached.
	IsOffline bool `json:",omitempty"`
}

func (p *Problem) Error() string { return p.Words }

// said is an error that is in a volunteer's words already.
func said(words string) error { return &Problem{Words: words} }

func saidOf(words string, cause error) error { return &Problem{Words: words, Detail: cause.Error()} }

// explain words an error for someone who has neither a command line nor the task file. It is nil for none.
func explain(err error) *Problem {
	if err == nil {
		return nil
	}
	if worded, isWorded := errors.AsType[*Problem](err); isWorded {
		return worded
	}
	if words := knownCause(err); words != "" {
		return &Problem{Words: words}
	}
	if errors.Is(err, wire.ErrGaveUp) {
		return &Problem{Words: "The page could not reach the servers.", IsOffline: true}
	}
	// A server refuses a link in plain words, as when it is revoked or has expired.
	if refused, isRefused := errors.AsType[*wire.RefusedError](err); isRefused && wire.IsRefusal(err) && !isOwn(refused) {
		return &Problem{Words: fmt.Sprintf("A server said no: “%s”.", refused.Reason)}
	}
	return &Problem{Words: "The page could not go on. The organiser may know why.", Detail: err.Error()}
}

func isOwn(refused *wire.RefusedError) bool { return refused.By == "this user" }

// knownCause is empty for an error that the page has no sentence for.
func knownCause(err error) string {
	mend, _ := remedy.Of(err)
	_, isTooMany := errors.AsType[mpc.TooManyError](err)
	switch {
	case mend.Setting == remedy.TaskWait:
		return errClosed.Error()
	case errors.Is(err, bootstrap.ErrNotForwarded):
		return "The page could not reach one of the servers, though your own connection works."
	case errors.Is(err, wire.ErrSpent):
		return "This link has already been used, in another browser or on another device. " +
			"Open it there, or ask the organiser for a new one."
	case errors.Is(err, wire.ErrReplaced):
		return "This link has been replaced, so use your newer one. That starts with no readings. " +
			"What was sent from here counts only until you send from there."
	case mend.Setting == remedy.Invite:
		return "This link is not for the same authorities as the task. Ask the organiser for a new one."
	case mend.Setting == remedy.AllowReuse:
		return "An earlier result has had some of these readings, or others in their place, " +
			"and the two results together could reveal them."
	case mend.Setting == remedy.MinUsers, mend.Setting == remedy.MinObservers:
		return "This page will not take part. The task would publish values from so few people that yours could be worked out."
	case isTooMany:
		return "You have more readings than the task takes from one person. Remove some, or ask the organiser to allow more."
	}
	return ""
}
