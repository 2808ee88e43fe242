package volunteer

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/wire"
)

func TestAnErrorIsExplainedByItsTypeAndNotItsText(t *testing.T) {
	cause := errors.New("min_users is 2")
	for want, err := range map[string]error{
		"This page will not take part":    remedy.With(cause, remedy.MinUsers, "2"),
		"This link is not for the same":   remedy.With(cause, remedy.Invite, ""),
		"An earlier result has had":       remedy.With(cause, remedy.AllowReuse, ""),
		"This link has already been used": fmt.Errorf("joining: %w", wire.ErrSpent),
		"The page could not go on":        errors.New(wire.ErrSpent.Error()),
		"The page could not go on.":       wire.Refused("this user", cause),
		"A server said no: “it is old”":   &wire.RefusedError{By: "the authority", Reason: "it is old"},
	} {
		if got := explain(err).Words; !strings.HasPrefix(got, want) || strings.Contains(got, cause.Error()) {
			t.Errorf("%v: got %q, want %q", err, got, want)
		}
	}
}
