// Package rehearsal lets the testnet steer the roles that it plays. It travels
// in a context, so that the public API has no way to fix a user's dither.
package rehearsal

import (
	"context"
	"errors"

	"github.com/soothsum/soothsum/internal/truth"
)

// ErrVanished is how a user that was told to leave ends.
var ErrVanished = errors.New("left the run, as the testnet asked")

// Script is one peer's part. The zero value is real life.
type Script struct {
	Seed    *truth.Seed
	LeaveAt int // the first round that a user misses
}

type key struct{}

// With gives a script to the role that is run in the context.
func With(ctx context.Context, s Script) context.Context { return context.WithValue(ctx, key{}, s) }

// From reverses [With].
func From(ctx context.Context) Script {
	s, _ := ctx.Value(key{}).(Script)
	return s
}

// BeforeUpload ends a user's part when its round has come.
func (s Script) BeforeUpload(round int) error {
	if s.LeaveAt > 0 && round >= s.LeaveAt {
		return ErrVanished
	}
	return nil
}
