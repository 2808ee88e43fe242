package wire

import (
	"errors"
	"strings"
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
)

type tooLate struct{}

func (tooLate) Error() string { return "the run has started without this user" }
func (tooLate) Unwrap() error { return ErrAnotherRun }

// RefusedError is a peer's considered no. Asking again would not change it.
type RefusedError struct {
	By, Reason string
	Kind       Refusal_Kind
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
	return &Refusal{Reason: reason.Error(), Kind: kind}
}
