// Package event is what the roles report as they go. No event holds a reading, a weight or a secret.
//
// It may change in any release. The stable API is the root package, soothsum.
package event

import (
	"time"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/task"
)

// Cause is an error as an event holds it. Its remedy is empty if it has none.
type Cause struct {
	Text   string
	Remedy remedy.Remedy
}

// CauseOf is an error's.
func CauseOf(err error) Cause {
	mend, _ := remedy.Of(err)
	return Cause{err.Error(), mend}
}

// Event is one of this package's types.
type Event interface{ event() }

type (
	// Listening is an address at which a server can be dialled.
	Listening struct{ Role, Address string }
	// AwaitingPeers says that a bootstrap node is ready.
	AwaitingPeers struct{}
	// AwaitingMembers says that an authority is ready, and which folder makes its invites.
	AwaitingMembers struct{ Dir string }
	// Refused is an authority's no to one of its members.
	Refused struct {
		Member string
		Cause  Cause
	}

	// Edited says when an edit to a recurring task takes effect, and how many open windows keep their terms.
	Edited struct {
		From time.Time
		Open int
	}
	// Withheld is a window that has no result.
	Withheld struct {
		Window    time.Time
		IsSummary bool
		Cause     Cause
	}
	// AwaitingOperator says that a run keeps its uploads until an authority's operator overrules a refusal.
	AwaitingOperator struct {
		Window time.Time
		Cause  Cause
	}
	// AwaitingUsers says that a cloud's run can be joined. Expected is zero if it goes by the deadline alone.
	AwaitingUsers struct {
		Expected, Least int
		Wait            time.Duration
		// Uploads says that the run is under mpc, where a user takes part by uploading.
		Uploads bool
	}
	// Joined counts a run's users so far.
	Joined struct{ Users, Expected int }
	// Uploaded counts the uploads that an mpc run holds. Window is its start, if its task recurs.
	Uploaded struct {
		Users, Expected int
		IsSummary       bool
		Window          time.Time
	}
	// Dealt says that the run needs its authorities no more.
	Dealt struct{}
	// Resumed says that a cloud has taken up a saved run.
	Resumed struct{ Round, Users int }
	// Stalled names the seats that a round is still waiting for.
	Stalled struct {
		Round int
		Seats []uint32
		More  time.Duration
	}
	// Outage is a time in which users could not reach the cloud, which now waits for more.
	Outage struct{ Lasted, More time.Duration }
	// RoundClosed is a round that takes no more uploads.
	RoundClosed struct {
		Round           int
		Phase           string
		Asked, Answered int
		Missing         []uint32
	}
	// Settled is a round whose sum has been read. Moved is the root mean square of the change in
	// numbers, as a share of the range, or the share of labels that changed. It is that of the quantity that moved most.
	Settled struct {
		Round int
		Moved float64
	}
	// Halted ends a run with its last estimates, since a round needs more users than answered it.
	Halted struct {
		Round, Needs int
		Missing      []uint32
	}
	// Listed says how many uploads the servers of an mpc run have agreed on, and how many they have left out.
	Listed struct {
		Users, LeftOut int
		IsSummary      bool
		Window         time.Time
	}
	// Computed is a round that the servers of an mpc run have done.
	Computed struct {
		Round, Users int
		Phase        string
	}
	// Interrupted says why an mpc run's computation cannot begin yet.
	Interrupted struct{ Cause Cause }
	// Stopped is an attempt at that computation, of so many, that has not got to its end.
	Stopped struct {
		Run           string
		Attempt, Most int
		// CheckFailed says that a check failed at this server. Otherwise it has lost a link.
		CheckFailed bool
		Cause       string
	}
	// ReferencesUnused says that the references had no part in a result's other values.
	ReferencesUnused struct{ MinObservers int }
	// ReferencesMisfit says that the references disagree with the crowd, and that no correction mends that.
	ReferencesMisfit struct{}
	// ReferencesMoved counts those that are left out, since their places had none when the run opened.
	ReferencesMoved struct{ References int }
	// Unconfirmed names the seats that did not say that they have the result.
	Unconfirmed struct{ Seats []uint32 }

	// Seated says that a user is in a run that has yet to start.
	Seated struct {
		Seat    uint32
		Relayed bool
	}
	// Stored says that two servers have saved a user's upload, and how long its run has left at most.
	Stored struct {
		Replaced  bool
		ClosesIn  time.Duration
		Window    time.Time
		IsSummary bool
	}
	// Counted says that an authority has counted a user's upload in a result.
	Counted struct {
		Window    time.Time
		IsSummary bool
	}
	// Scheduled says when a device that stays up sends a window's readings.
	Scheduled struct{ Window, At time.Time }
	// Retrying is a wait that has run out, and that begins again.
	Retrying struct{ Cause Cause }
	// SittingOut is why a user sends nothing, or nothing new, to a window.
	SittingOut struct{ Cause Cause }
	// Withdrawn says that a user's upload can no longer count.
	Withdrawn struct {
		Window    time.Time
		IsSummary bool
	}
	// NoResult is a run that a user uploaded to, and that ended without a result.
	NoResult struct {
		Task      string
		Window    time.Time
		IsSummary bool
		Cause     Cause
		// TooFew says that the cause is a lack of users.
		TooFew bool
	}
	// Answered says that a user has sent its upload for a round.
	Answered struct{ Round int }
	// Missed says that a user was too late for a round, and can only wait for the result.
	Missed struct{}

	// Outdated is a run that an earlier release left unfinished, and that is given up.
	Outdated struct{ Task string }

	// PageServed is where the command serves a cloud's page.
	PageServed struct{ URL string }
	// VolunteerPageServed is where browsers find an authority's page, and the address that it listens on for them.
	VolunteerPageServed struct{ URL, Address string }
	// PageStays says that only the page is left to serve.
	PageStays struct{}
)

func (Listening) event()           {}
func (AwaitingPeers) event()       {}
func (AwaitingMembers) event()     {}
func (AwaitingUsers) event()       {}
func (Joined) event()              {}
func (Dealt) event()               {}
func (Resumed) event()             {}
func (Stalled) event()             {}
func (Outage) event()              {}
func (RoundClosed) event()         {}
func (Halted) event()              {}
func (ReferencesUnused) event()    {}
func (ReferencesMisfit) event()    {}
func (Unconfirmed) event()         {}
func (Seated) event()              {}
func (Answered) event()            {}
func (Missed) event()              {}
func (PageServed) event()          {}
func (VolunteerPageServed) event() {}
func (NoResult) event()            {}
func (PageStays) event()           {}
func (Settled) event()             {}
func (Outdated) event()            {}
func (Uploaded) event()            {}
func (Listed) event()              {}
func (Computed) event()            {}
func (Interrupted) event()         {}
func (Stopped) event()             {}
func (Stored) event()              {}
func (Scheduled) event()           {}
func (Retrying) event()            {}
func (ReferencesMoved) event()     {}
func (Withdrawn) event()           {}
func (Refused) event()             {}
func (Edited) event()              {}
func (Withheld) event()            {}
func (AwaitingOperator) event()    {}
func (Counted) event()             {}
func (SittingOut) event()          {}

// All has one of each, for an encoder to register.
var All = []Event{
	Listening{}, AwaitingPeers{}, AwaitingMembers{}, AwaitingUsers{}, Joined{}, Dealt{}, Resumed{}, Stalled{}, Outage{}, RoundClosed{},
	Halted{}, ReferencesUnused{}, Unconfirmed{}, Seated{}, Answered{}, Missed{}, PageServed{}, PageStays{}, Settled{}, Outdated{},
	Uploaded{}, Listed{}, Computed{}, Interrupted{}, Stopped{}, Stored{}, Withdrawn{}, NoResult{}, VolunteerPageServed{},
	ReferencesMisfit{}, Refused{}, Edited{}, Withheld{}, AwaitingOperator{}, Counted{}, SittingOut{},
	Scheduled{}, Retrying{}, ReferencesMoved{},
}

// OfReferences lists what is to be said of a result's.
func OfReferences(result *task.Result) (events []Event) {
	if result.UnusedReferences {
		events = append(events, ReferencesUnused{MinObservers: result.Task.MinObservers})
	}
	if result.MisfitReferences {
		events = append(events, ReferencesMisfit{})
	}
	return events
}
