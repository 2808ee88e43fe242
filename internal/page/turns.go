package page

import (
	"context"
	"net/http"
	"time"

	"github.com/soothsum/soothsum/task"
)

// Requests take turns, so that visitors cannot crowd out the run itself.
const (
	queriesAtOnce   = 4
	downloadsAtOnce = 4
	periodsAtOnce   = 2
	longestWait     = 20 * time.Second
)

// turns limits how many requests do a kind of work at once.
type turns chan struct{}

func (t turns) take(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return refuse(http.StatusServiceUnavailable, "the cloud is busy with other visitors: try again")
	}
}

func (t turns) release() { <-t }

// impatient drops a visitor who stops reading, and with it the memory held.
type impatient struct{ http.ResponseWriter }

func (w impatient) Write(p []byte) (int, error) {
	wait := longestWait + task.TransferTime(len(p))
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(wait)) // not every writer has one
	return w.ResponseWriter.Write(p)
}
