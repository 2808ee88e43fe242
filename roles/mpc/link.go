//go:build !js

package mpc

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// link is a stream to another server, for one attempt. As an [io.ReadWriter] it has no frames.
type link struct {
	conn   network.Stream
	stream *wire.Stream
}

func newLink(conn network.Stream) link { return link{conn, wire.NewStream(conn)} }

// longestSilence is how long a server that is connected can keep the others waiting. It is far above any one trip's work.
const longestSilence = 10 * time.Minute

// Read fills its buffer, so that a server cannot hold another up by sending a byte now and then.
func (l link) Read(into []byte) (int, error) {
	_ = l.conn.SetReadDeadline(deadlineFor(into)) // a stream that cannot, fails its read
	return io.ReadFull(l.stream.Raw(), into)
}

func (l link) Write(message []byte) (int, error) {
	_ = l.conn.SetWriteDeadline(deadlineFor(message)) // a stream that cannot, fails its write
	return l.stream.Raw().Write(message)
}

func deadlineFor(message []byte) time.Time {
	return time.Now().Add(longestSilence + task.TransferTime(len(message)))
}

// call waits until an authority is ready, and gives how many attempts that has used up.
func (l link) call(call *wire.Compute) (used uint32, err error) {
	err = errors.Join(l.conn.SetDeadline(time.Now().Add(wire.GreetingWait)), l.stream.Send(call, nil))
	if err != nil {
		return 0, err
	}
	answer, _, err := l.stream.ReceiveFromAuthority(0)
	if err != nil {
		return 0, err
	}
	return answer.GetAttempts(), l.conn.SetDeadline(time.Time{})
}

func (l link) sayReady(used uint32) error {
	return l.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Attempts{Attempts: used}}, nil)
}

// links has one to each other server.
type links [Servers]link

func (all links) compute(attempt *Attempt) (mpc.Output, error) {
	var raw [Servers]io.ReadWriter
	for server, l := range all {
		raw[server] = l
	}
	return attempt.Plan.Compute(attempt.Input, raw)
}

// close gives no reason, which could tell a cheat a secret. It lets what has been sent arrive, since the other
// honest server needs that to find the cheat for itself.
func (all *links) close() {
	for _, l := range all {
		if l.conn != nil {
			_ = l.conn.Close()
		}
	}
}

// noteStop counts an attempt that has stopped, and says why. nameOf names a server.
func noteStop(run *Run, attempt *Attempt, cause error, nameOf func(server int) string) event.Stopped {
	stopped := event.Stopped{Run: run.ID.String(), Attempt: int(attempt.Number), Most: mpc.Attempts, Cause: cause.Error()}
	if lost, isLost := errors.AsType[*share.LinkError](cause); isLost {
		stopped.Cause = fmt.Sprintf("the link to %s was lost", nameOf(lost.Peer))
	}
	if stopped.CheckFailed = errors.Is(cause, share.ErrCheck); stopped.CheckFailed {
		metrics.FailedChecks.Inc()
	} else {
		metrics.LostLinks.Inc()
	}
	return stopped
}
