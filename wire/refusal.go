package wire

import (
	"cmp"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/soothsum/soothsum/internal/remedy"
)

// The ways to stop short that an operator may want to tell apart. A refusal is
// the third: see [IsRefusal].
var (
	// ErrGaveUp means that a wait ran out. Nothing is lost, and trying again may work.
	ErrGaveUp = errors.New("gave up waiting")
	// ErrTooLate means that a run has started without a user.
	ErrTooLate error = tooLate{}
	// ErrTooFewUsers means that a run could not open.
	ErrTooFewUsers = errors.New("too few users")
	// ErrSpent is an authority's reason to refuse an invite that another folder has redeemed.
	ErrSpent = errors.New("this invite has already been used: run with the folder that redeemed it, or ask for a new invite")
	// ErrReplaced is a server's reason to refuse a device whose member has been given a new invite.
	ErrReplaced = errors.New("this invite has been replaced: only the newest one works")
	// ErrClockAhead is an authority's reason to refuse a cloud that would close runs before their time.
	ErrClockAhead = errors.New("the cloud's clock is ahead of the authority's")
	// ErrRerun is its reason to refuse a run whose result, beside an earlier one, would single out a few users.
	ErrRerun = errors.New("this is a rerun")
	// ErrCheckFailed means that a check among the servers of an mpc run failed, and that the run has no attempt left.
	ErrCheckFailed = errors.New("a server has broken the protocol, or its data is damaged")
	// ErrLinkLost means that such a run has no attempt left, though no check failed at the cloud.
	ErrLinkLost = errors.New("a link between the servers was lost")
)

// causes are the errors that keep their identity on the way to another peer.
var causes = map[Refusal_Cause]error{
	Refusal_SPENT: ErrSpent, Refusal_CLOCK_AHEAD: ErrClockAhead, Refusal_RERUN: ErrRerun,
	Refusal_CHECK_FAILED: ErrCheckFailed, Refusal_LINK_LOST: ErrLinkLost, Refusal_REPLACED: ErrReplaced,
}

type tooLate struct{}

func (tooLate) Error() string { return "the run has started without this user" }
func (tooLate) Unwrap() error { return ErrAnotherRun }

// RefusedError is a peer's considered no. Asking again would not change it.
type RefusedError struct {
	By, Reason string
	Kind       Refusal_Kind
	// Resumable says that a cloud's run is as it was.
	Resumable bool
	// FinishedUntil, if it is not zero, is the end of the last window that the cloud has finished.
	FinishedUntil time.Time

	cause error
}

// SetbackError is an authority's reason for a refusal that is resumable.
type SetbackError struct {
	Reason        error
	FinishedUntil time.Time
}

func (e *SetbackError) Error() string { return e.Reason.Error() }
func (e *SetbackError) Unwrap() error { return e.Reason }

// From is the error for a refusal that a peer has sent.
func (r *Refusal) From(peer string) *RefusedError {
	refused := &RefusedError{By: peer, Reason: r.GetReason(), Kind: r.GetKind(), Resumable: r.GetResumable()}
	if r.GetFinishedUntil() != 0 {
		refused.FinishedUntil = time.Unix(0, r.FinishedUntil)
	}
	refused.cause = cmp.Or(causes[r.GetCause()], kinds[r.GetKind()])
	if r.GetSetting() != "" {
		refused.cause = remedy.With(cmp.Or(refused.cause, errOther), remedy.Setting(r.Setting), printable(r.Value))
	}
	return refused
}

var (
	kinds    = map[Refusal_Kind]error{Refusal_TOO_FEW: ErrTooFewUsers, Refusal_SUPERSEDED: ErrAnotherRun}
	errOther = errors.New("another cause")
)

// Refused is this peer's own refusal, for a reason that keeps its remedy.
func Refused(by string, reason error) *RefusedError {
	return &RefusedError{By: by, Reason: reason.Error(), cause: reason}
}

// Error prints the reason without anything that could drive a terminal.
func (r *RefusedError) Error() string {
	verb := " refused: "
	if r.Kind == Refusal_FAILED || r.Kind == Refusal_TOO_FEW {
		verb = " ended the run: "
	}
	return r.By + verb + printable(r.Reason)
}

func printable(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, text)
}

// Unwrap gives the cause that the other peer reported, if it has a name here.
func (r *RefusedError) Unwrap() error { return cmp.Or(r.cause, kinds[r.Kind]) }

// IsRefusal reports whether err is a no to this peer, and not news of a failure.
func IsRefusal(err error) bool {
	refused, ok := errors.AsType[*RefusedError](err)
	return ok && refused.Kind == Refusal_REFUSED
}

// Refuse is the cloud's message for a reason.
func Refuse(reason error, kind Refusal_Kind) *FromCloud {
	return &FromCloud{Kind: &FromCloud_Refusal{Refusal: NewRefusal(reason, kind)}}
}

// NewRefusal is of the given kind, unless the reason has a more particular one.
func NewRefusal(reason error, kind Refusal_Kind) *Refusal {
	if errors.Is(reason, ErrTooFewUsers) {
		kind = Refusal_TOO_FEW
	} else if errors.Is(reason, ErrAnotherRun) {
		kind = Refusal_SUPERSEDED
	}
	refusal := &Refusal{Reason: reason.Error(), Kind: kind}
	for cause, err := range causes {
		if errors.Is(reason, err) {
			refusal.Cause = cause
		}
	}
	if mend, found := remedy.Of(reason); found {
		refusal.Setting, refusal.Value = string(mend.Setting), mend.Value
	}
	setback, resumable := errors.AsType[*SetbackError](reason)
	if refusal.Resumable = resumable; resumable && !setback.FinishedUntil.IsZero() {
		refusal.FinishedUntil = setback.FinishedUntil.UnixNano()
	}
	return refusal
}
