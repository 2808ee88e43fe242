package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/wire"
)

// Nothing announces that an absent peer is back, so it is redialled, at
// intervals that double between these.
const (
	firstRetry = 20 * time.Millisecond
	lastRetry  = 2 * time.Second
)

// Backoff spaces out attempts. The zero value is ready to use.
type Backoff struct{ interval time.Duration }

// Wait pauses for longer each time, or until ctx ends.
func (b *Backoff) Wait(ctx context.Context) error {
	b.interval = min(max(2*b.interval, firstRetry), lastRetry)
	select {
	case <-time.After(b.interval/2 + rand.N(b.interval/2)): // so that a crowd does not redial in step
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// retry repeats an attempt for as long as patience, and says what it is waiting for.
func (n *Node) retry(ctx context.Context, name string, patience time.Duration, attempt func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// A dial into a black hole says nothing for a long time, so say it here.
	silence := time.AfterFunc(time.Second, func() { n.progress.Printf("waiting for %s, for up to %s", name, patience) })
	defer silence.Stop()
	defer metrics.Await(name)()
	var backoff Backoff
	cause := errors.New("no answer")
	for failures := 1; ; failures++ {
		err := attempt(limited)
		if err == nil || wire.IsRefusal(err) {
			return err
		}
		logger.Debugw("not reached", "peer", name, "cause", err)
		if limited.Err() == nil || failures == 1 {
			cause = err
		}
		// One failure may be a peer that is a moment from ready.
		if failures == 2 && silence.Stop() {
			n.progress.Printf("waiting for %s, for up to %s: %v", name, patience, cause)
		}
		if backoff.Wait(limited) != nil {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fmt.Errorf("%w for %s after %s (see --wait): %w", wire.ErrGaveUp, name, patience, cause)
		}
	}
}
