// Package wording puts events into the lines that the command prints.
package wording

import (
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
)

// To prints each event that has a line.
func To(progress *log.Logger) func(event.Event) {
	return func(e event.Event) {
		if line := Of(e); line != "" {
			progress.Print(line)
		}
	}
}

// Of is an event's line. It is empty for one that is too frequent to print.
func Of(e event.Event) string {
	switch e := e.(type) {
	case event.Listening:
		return e.Role + " listening on " + e.Address
	case event.AwaitingPeers:
		return "waiting for peers: give the authority one of these addresses with --bootstrap"
	case event.AwaitingMembers:
		return fmt.Sprintf("waiting for clouds and users: make their invites with `peer invite --dir %s`", e.Dir)
	case event.AwaitingUsers:
		return awaitingUsers(e)
	case event.Joined:
		return counted(e.Users, e.Expected, "joined")
	case event.Uploaded:
		return counted(e.Users, e.Expected, "uploaded"+forRun(e.Window, e.IsSummary))
	case event.Dealt:
		return "the keys are dealt, and the authority can leave"
	case event.Resumed:
		return fmt.Sprintf("resuming at round %d, and waiting for its %d users to reconnect", e.Round, e.Users)
	case event.Stalled:
		return fmt.Sprintf("round %d is waiting for %s, for up to %s more", e.Round, Seats(e.Seats), e.More.Round(time.Second))
	case event.Outage:
		return fmt.Sprintf("users could not reach the cloud for about %s, so it waits up to %s more", e.Lasted.Round(time.Second), e.More.Round(time.Second))
	case event.RoundClosed:
		line := fmt.Sprintf("round %d (%s): %d of %d users answered", e.Round, e.Phase, e.Answered, e.Asked)
		if len(e.Missing) > 0 {
			line += "; missing: " + Seats(e.Missing)
		}
		return line
	case event.Halted:
		return fmt.Sprintf("round %d needs %d users, and was missed by %s, so the run ends with the last estimates. "+
			`A crowd that comes and goes is better served by protocol = "mpc"`, e.Round, e.Needs, Seats(e.Missing))
	case event.Listed:
		return listed(e)
	case event.Computed:
		return fmt.Sprintf("round %d (%s): computed on shares", e.Round, e.Phase)
	case event.Interrupted:
		return "the computation waits: " + cause(e.Cause)
	case event.Stopped:
		return stopped(e)
	case event.Stored:
		return stored(e)
	case event.NoResult:
		if e.Window.IsZero() {
			return cause(e.Cause) + "; waiting for another"
		}
		return fmt.Sprintf("%s has no result: %s", runFrom(e.Window, e.IsSummary), cause(e.Cause))
	case event.Counted:
		return "the authority says that the upload" + forRun(e.Window, e.IsSummary) + " was counted"
	case event.Scheduled:
		return fmt.Sprintf("the readings%s go at %s: once it has ended, at a time picked at random", forWindow(e.Window), e.At.Format(time.RFC3339))
	case event.SittingOut:
		return cause(e.Cause)
	case event.Retrying:
		return cause(e.Cause) + "; trying again"
	case event.Refused:
		return e.Member + ": " + cause(e.Cause)
	case event.Withheld:
		return fmt.Sprintf("%s is withheld: %s", runFrom(e.Window, e.IsSummary), cause(e.Cause))
	case event.AwaitingOperator:
		return fmt.Sprintf("%s. The uploads%s are kept, and the run waits for that", cause(e.Cause), forWindow(e.Window))
	case event.Edited:
		return edited(e)
	case event.ReferencesMoved:
		return fmt.Sprintf("warning: %d references are left out, since their places had none when the run opened", e.References)
	case event.Withdrawn:
		return "the upload" + forRun(e.Window, e.IsSummary) + " is withdrawn"
	case event.ReferencesUnused:
		return fmt.Sprintf("warning: the references were not used to correct the other values: a reference counts only at an object that at least %d users saw", e.MinObservers)
	case event.ReferencesMisfit:
		return "warning: the references do not fit the crowd's readings, and the uncertainties are wider for it: check their values and their unit. Correcting a gain takes at least 4 references at published objects"
	case event.Unconfirmed:
		return "the result was not confirmed by " + Seats(e.Seats)
	case event.Seated:
		return fmt.Sprintf("joined in seat %d%s; waiting for the cloud to start the run", e.Seat, map[bool]string{true: ", through a relay"}[e.Relayed])
	case event.Answered:
		return fmt.Sprintf("round %d: answered", e.Round)
	case event.Missed:
		return "missed a round, and is out of this run; waiting for the result"
	case event.Outdated:
		return fmt.Sprintf("giving up the run of task %q that an older version left unfinished; it uses up no reading", e.Task)
	case event.PageServed:
		return "the page: " + e.URL
	case event.VolunteerPageServed:
		return fmt.Sprintf("the volunteer's page: %s, served on %s; `peer invite --link` makes links to it", e.URL, e.Address)
	case event.PageStays:
		return "the page stays up until you interrupt this"
	}
	return ""
}

func cause(c event.Cause) string { return Advised(c.Text, c.Remedy) }

func listed(e event.Listed) string {
	line := fmt.Sprintf("closed with %d uploads%s", e.Users, forRun(e.Window, e.IsSummary))
	if e.LeftOut > 0 {
		line += fmt.Sprintf(", and without %d that were replaced, withdrawn or malformed", e.LeftOut)
	}
	return line + "; computing with the two authorities"
}

func edited(e event.Edited) string {
	line := "the task has been edited, and the edit takes effect with the window from " + e.From.Format(time.RFC3339)
	if e.Open > 0 {
		line += "; the windows that are open keep the terms that users have seen"
	}
	return line
}

func awaitingUsers(e event.AwaitingUsers) string {
	verb := "join"
	if e.Uploads {
		verb = "upload"
	}
	switch wait := (task.Duration{Duration: e.Wait}); e.Expected {
	case 0:
		return fmt.Sprintf("waiting %s for users to %s; at least %d must", wait, verb, e.Least)
	case e.Least:
		return fmt.Sprintf("waiting for all %d users to %s, for up to %s", e.Expected, verb, wait)
	default:
		return fmt.Sprintf("waiting for %d users to %s, or for %s if at least %d have", e.Expected, verb, wait, e.Least)
	}
}

// counted reports each of a small crowd, and each fifth of a large one.
func counted(users, expected int, done string) string {
	switch {
	case expected == 0 && users == 1:
		return "1 user has " + done
	case expected == 0 && (users <= 10 || users%10 == 0):
		return fmt.Sprintf("%d users have %s", users, done)
	case expected > 0 && (users == expected || users%max(1, expected/5) == 0):
		return fmt.Sprintf("%d of %d users have %s", users, expected, done)
	}
	return ""
}

func stopped(e event.Stopped) string {
	line := fmt.Sprintf("attempt %d of %d at run %s has stopped: %s", e.Attempt, e.Most, e.Run, e.Cause)
	if e.CheckFailed {
		return line + ". One of the three servers has broken the protocol, or its data is damaged. Nothing more was opened: tell the other operators"
	}
	return line + ". No check failed here, but a server whose check fails just hangs up: see the other servers' logs"
}

func stored(e event.Stored) string {
	line := "the cloud has stored the upload" + forRun(e.Window, e.IsSummary)
	if e.Replaced {
		line += ", in place of the earlier one"
	}
	if left := e.ClosesIn.Round(time.Second); left > 0 {
		line += fmt.Sprintf("; the run closes within %s", task.Duration{Duration: left})
	}
	return line
}

// forWindow tells apart the windows that are open together.
func forWindow(start time.Time) string { return forRun(start, false) }

func forRun(start time.Time, isSummary bool) string {
	if start.IsZero() {
		return ""
	}
	return " for " + runFrom(start, isSummary)
}

func runFrom(start time.Time, isSummary bool) string {
	if isSummary {
		return "the summary from " + start.Format(time.RFC3339)
	}
	return "the window from " + start.Format(time.RFC3339)
}

// Seats names users as they, and the authority's operator, know them.
func Seats(seats []uint32) string {
	const most = 20
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(seats[:min(len(seats), most)]), "[]"), " ", ", ")
	switch {
	case len(seats) == 0:
		return "nobody"
	case len(seats) == 1:
		return "seat " + list
	case len(seats) > most:
		return fmt.Sprintf("seats %s and %d more", list, len(seats)-most)
	}
	return "seats " + list
}
