package rounds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	pool "github.com/libp2p/go-buffer-pool"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/wire"
)

// arrival is a message from the cloud, or the end of its stream.
type arrival struct {
	message *wire.FromCloud
	payload []byte
	err     error
}

// takePart answers the cloud's rounds, over as many streams as that takes.
func (d *attendee) takePart(ctx context.Context) error {
	topic, err := d.host.Gossip(ctx, d.run.ID.Topic(), func(id peer.ID) bool { return id == d.run.Cloud })
	if err != nil {
		return err
	}
	return d.Persist(ctx, "the cloud", func(ctx context.Context) error { return d.converse(ctx, topic) })
}

func (d *attendee) converse(ctx context.Context, topic *pubsub.Topic) error {
	patience := d.Config.Wait
	if d.record.Opening != nil {
		patience += d.run.Task.RoundWait(0)
	}
	conn, err := d.host.Open(ctx, "the cloud", d.run.Cloud, wire.CloudProtocol, patience)
	if err != nil && ctx.Err() == nil && d.run.Task.Dealt() {
		return remedy.With(fmt.Errorf("%w; the same command tries this run again", err), remedy.Abandon, "")
	} else if err != nil {
		return err
	}
	defer conn.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(ctx, func() { _ = conn.Reset() })()

	stream := wire.NewStream(conn)
	join := &wire.Join{FromRound: uint32(d.machine.Connect()), Tickets: d.Tickets()}
	if err := stream.Send(&wire.ToCloud{Kind: &wire.ToCloud_Join{Join: join}}, nil); err != nil {
		return user.Lost(err)
	}
	arrivals := make(chan arrival)
	go forward(ctx, arrivals, func() (a arrival) {
		a.message = &wire.FromCloud{}
		a.payload, a.err = stream.ReceiveInto(pool.Get, a.message, wire.MaxAnnouncement, d.run.maxPayloadBytes)
		return a
	})
	var subscription *pubsub.Subscription
	silence := time.NewTimer(d.longestSilence())
	defer silence.Stop()
	for {
		longest := d.longestSilence()
		silence.Reset(longest)
		var a arrival
		select {
		case a = <-arrivals:
		case <-silence.C:
			return fmt.Errorf("%w for the cloud, which has been connected and silent for %s", wire.ErrGaveUp, longest)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		_ = conn.SetWriteDeadline(time.Now().Add(longest)) // a stream that cannot, fails its write
		if a.err != nil {
			return user.Lost(a.err)
		}
		// The cloud ignores a subscription until it has seen the ticket.
		if a.message.GetWelcome() != nil && subscription == nil {
			if subscription, err = topic.Subscribe(); err != nil {
				return err
			}
			defer subscription.Cancel()
			go forward(ctx, arrivals, func() arrival { return d.nextAnnouncement(ctx, subscription) })
			d.host.KeepOnly(d.run.Cloud)
			if d.record.Opening == nil {
				d.Config.Emit(event.Seated{Seat: d.Grants[0].Ticket.GetSeat(), Relayed: d.host.Relayed(d.run.Cloud)})
			}
		}
		if finished, err := d.react(stream, a); err != nil {
			return err
		} else if finished {
			awaitHangUp(conn, arrivals)
			if d.unkept != nil {
				return fmt.Errorf("%w; the result is saved, and the same command writes it again", d.unkept)
			}
			// Last of all, so that a crash any earlier comes back to this run.
			return d.RetireWith(d.outcome)
		}
	}
}

// longestSilence outlasts a cloud that is waiting for users, and then for the
// authority. It goes by this machine's clock alone.
func (d *attendee) longestSilence() time.Duration {
	t := d.run.Task
	silence := 2 * (d.Config.Wait + t.RoundWait(d.run.maxPayloadBytes+d.run.maxKeyBytes()))
	if d.record.Opening == nil {
		silence += t.JoinWait().Duration
	}
	return silence.Round(time.Second)
}

// awaitHangUp lets the cloud close the stream. Closing the host first could
// discard the receipt, and leave the cloud waiting for this user to come back.
func awaitHangUp(conn network.Stream, arrivals <-chan arrival) {
	_ = conn.CloseWrite() // if it fails, so does the read
	for timeout := time.After(wire.FarewellWait); ; {
		select {
		case a := <-arrivals:
			if a.err != nil {
				return
			}
		case <-timeout:
			return
		}
	}
}

// forward passes arrivals on until one is an error.
func forward(ctx context.Context, arrivals chan<- arrival, next func() arrival) {
	for {
		a := next()
		select {
		case arrivals <- a:
		case <-ctx.Done():
			return
		}
		if a.err != nil {
			return
		}
	}
}

func (d *attendee) nextAnnouncement(ctx context.Context, subscription *pubsub.Subscription) arrival {
	for {
		gossip, err := subscription.Next(ctx)
		if err != nil {
			return arrival{err: err}
		}
		// GossipSub has checked the signature against the author.
		var announcement wire.Announcement
		if gossip.GetFrom() == d.run.Cloud && proto.Unmarshal(gossip.Data, &announcement) == nil {
			return arrival{message: &wire.FromCloud{Kind: &wire.FromCloud_Announcement{Announcement: &announcement}}}
		}
	}
}

var errOtherBuild = remedy.With(errors.New("this run was joined with another build of peer, or on another processor, which may round differently: finish it with that"), remedy.Abandon, "")

// react does the machine's work for one arrival.
func (d *attendee) react(stream *wire.Stream, a arrival) (finished bool, err error) {
	work, err := d.machine.Receive(a.message, a.payload)
	if err != nil {
		return true, errors.Join(err, d.Retire())
	}
	if work.Spent != nil { // fresh memory costs more than the copy into it
		pool.Put(work.Spent)
	}
	if work.Save {
		d.Record.Sent, d.Record.Attending = true, true
		if err := d.Save(&d.record); err != nil {
			return true, err
		}
	}
	for _, e := range work.Events {
		d.Config.Emit(e)
	}
	switch {
	case work.Upload != nil:
		if build, err := thisBuild(); err != nil || build != d.record.Build {
			return true, cmp.Or(err, errOtherBuild)
		}
		if d.side.BeforeUpload != nil {
			if err := d.side.BeforeUpload(work.Round); err != nil {
				return true, err
			}
		}
		if err := stream.Send(&wire.ToCloud{Kind: &wire.ToCloud_Upload{Upload: uint32(work.Round)}}, work.Upload); err != nil {
			return true, user.Lost(err)
		}
		metrics.Uploads.Inc()
		logger.Infow("uploaded", "run", d.run.ID.String(), "round", work.Round, "bytes", len(work.Upload))
		d.Config.Emit(event.Answered{Round: work.Round})
	case work.Outcome != nil:
		err := d.Store(work.Outcome)
		if err != nil && d.SaveOutcome(work.Outcome) != nil {
			return true, err
		}
		_ = stream.Send(&wire.ToCloud{Kind: &wire.ToCloud_Received{}}, nil) // it only saves the cloud a wait
		d.outcome, d.unkept = work.Outcome, err
		return true, nil
	}
	return false, nil
}
