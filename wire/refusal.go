package wire

import (
	"errors"
	"strings"
	"time"
	"unicode"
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
	ErrSpent = errors.New("this invite has already been used: run with the --dir that redeemed it, or ask for a new invite")
)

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
}

// SetbackError is an authority's reason for a refusal that is resumable.
type SetbackError struct {
	Reason        error
	FinishedUntil time.Time
}

func (e *SetbackError) Error() string { return e.Reason.Error() }

// From is the error for a refusal that a peer has sent.
func (r *Refusal) From(peer string) *RefusedError {
	refused := &RefusedError{By: peer, Reason: r.GetReason(), Kind: r.GetKind(), Resumable: r.GetResumable()}
	if r.GetFinishedUntil() != 0 {
		refused.FinishedUntil = time.Unix(0, r.FinishedUntil)
	}
	return refused
}

// Error prints the reason without anything that could drive a terminal.
func (r *RefusedError) Error() string {
	verb := " refused: "
	if r.Kind == Refusal_FAILED || r.Kind == Refusal_TOO_FEW {
		verb = " ended the run: "
	}
	return r.By + verb + strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, r.Reason)
}

// Unwrap gives the cause that the other peer reported, if it has a name here.
func (r *RefusedError) Unwrap() error {
	return map[Refusal_Kind]error{Refusal_TOO_FEW: ErrTooFewUsers, Refusal_SUPERSEDED: ErrAnotherRun}[r.Kind]
}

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
	setback, resumable := errors.AsType[*SetbackError](reason)
	if refusal.Resumable = resumable; resumable && !setback.FinishedUntil.IsZero() {
		refusal.FinishedUntil = setback.FinishedUntil.UnixNano()
	}
	return refusal
}
