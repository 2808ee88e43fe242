// Package remedy lets an error say which setting would mend its cause. The error's own text names no flag, since the
// command, the volunteer's page and a Go program each have their own way to change a setting.
package remedy

import (
	"errors"
	"slices"
)

// Setting is something that whoever runs a peer can change. Peers send these names to each other.
type Setting string

// The settings of the roles.
const (
	// Abandon gives up a folder's unfinished runs.
	Abandon Setting = "abandon"
	// AdmitFrom, AllowRerun and AllowRevises are an authority's.
	AdmitFrom    Setting = "admit-from"
	AllowRerun   Setting = "allow-rerun"
	AllowRevises Setting = "allow-revises"
	AllowReuse   Setting = "allow-reuse"
	Dir          Setting = "dir"
	Home         Setting = "home"
	Invite       Setting = "invite"
	Join         Setting = "join"
	// MaxMemory is an authority's. Its value would be enough.
	MaxMemory Setting = "max-memory"
	NoWait    Setting = "no-wait"
	TaskWait  Setting = "task-wait"
	Wait      Setting = "wait"
)

// The values of Abandon, where there is no unfinished run to give up.
const (
	// Takeover is for an authority whose folder is an older copy.
	Takeover = "takeover"
	// Finished is for a cloud that recalls its result.
	Finished = "finished"
)

// A peer's floors. The value of the first two is the floor that would accept the task.
const (
	MinUsers     Setting = "min-users"
	MinObservers Setting = "min-observers"
	AllowExact   Setting = "allow-exact"
)

// The settings of servers.
const (
	Listen Setting = "listen"
	// Relay is a bootstrap node that serves the authority, or an authority that is its own.
	Relay Setting = "relay"
	// Page is where an authority serves the volunteer's page, and PageURL where browsers reach it.
	Page    Setting = "page"
	PageURL Setting = "page-url"
	Partner Setting = "partner"
)

// The settings of invites and rehearsals.
const (
	// InviteRole is whom an invite is made for.
	InviteRole Setting = "invite-role"
	// Task is a task file, in place of the task that a rehearsal infers. Kind is the kind that it infers.
	Task Setting = "task"
	Kind Setting = "kind"
	// Seed fixes a rehearsal's noise.
	Seed Setting = "seed"
)

// Remedy is a setting to change, and the value to give it if that is known.
type Remedy struct {
	Setting Setting
	Value   string
}

type mendableError struct {
	error
	remedy Remedy
}

func (e *mendableError) Unwrap() error { return e.error }

// With notes that a setting would mend an error. It leaves the error's text as it is.
func With(err error, setting Setting, value string) error {
	return &mendableError{err, Remedy{setting, value}}
}

// Of finds an error's remedy, however it has been wrapped since. Of several it gives the last that was noted.
func Of(err error) (r Remedy, found bool) {
	mendable, found := errors.AsType[*mendableError](err)
	if !found {
		return r, false
	}
	return mendable.remedy, true
}

// All lists an error's remedies, each once. The first is the one that [Of] gives.
func All(err error) (all []Remedy) {
	var causes []error
	switch err := err.(type) { //nolint:errorlint // this is the walk that unwraps it
	case *mendableError:
		all, causes = []Remedy{err.remedy}, []error{err.error}
	case interface{ Unwrap() error }:
		causes = []error{err.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = err.Unwrap()
	}
	for _, cause := range causes {
		for _, r := range All(cause) {
			if !slices.Contains(all, r) {
				all = append(all, r)
			}
		}
	}
	return all
}
