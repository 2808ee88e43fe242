package cloud

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// authorityLink is the cloud's one stream to an authority. Its users are offered
// the run only while it is up.
type authorityLink struct {
	*driver
	invite   wire.Invite
	name     string
	keys     chan *wire.KeyRequest
	conn     network.Stream
	stream   *wire.Stream
	answers  chan answer
	attached atomic.Bool
}

type answer struct {
	key  []byte
	pass *wire.Pass
	err  error
}

// attach has the run admitted, or admitted again.
func (a *authorityLink) attach(patience time.Duration) error {
	defer a.config.awaited.add(a.name)()
	for {
		if err := a.tryAttach(patience); !a.patient || !errors.Is(err, wire.ErrGaveUp) {
			return err
		}
	}
}

func (a *authorityLink) tryAttach(patience time.Duration) error {
	credential, err := a.store.Credential()
	if err != nil {
		return err
	}
	admit, err := a.admission()
	if err != nil {
		return err
	}
	hello := &wire.ToAuthority{Kind: &wire.ToAuthority_Hello{Hello: a.invite.Hello(credential)}}
	// The run may cease to need the authority meanwhile.
	ctx, stop := context.WithCancel(a.ctx)
	defer stop()
	defer context.AfterFunc(a.relieved, stop)()
	for backoff := (bootstrap.Backoff{}); ; {
		a.hangUp()
		if a.conn, err = a.node.Open(ctx, a.name, a.invite.Authority, wire.AuthorityProtocol, patience); err != nil {
			return err
		}
		a.stream, a.answers = wire.NewStream(a.conn), make(chan answer, 2)
		go a.receive(a.stream, a.answers)
		go func(stream *wire.Stream) { // it may block on a silent authority
			ask(stream, hello, nil)
			ask(stream, &wire.ToAuthority{Kind: &wire.ToAuthority_Admit{Admit: admit}}, a.run.Bytes)
		}(a.stream)
		select {
		case admitted := <-a.answers:
			if admitted.err == nil {
				a.attached.Store(true)
				return a.store.Save(state.Record{Key: a.passKey(), Value: wire.Marshal(admitted.pass)})
			} else if wire.IsRefusal(admitted.err) || errors.Is(admitted.err, wire.ErrAnotherRun) {
				return admitted.err
			}
		case <-time.After(patience + task.TransferTime(len(a.run.Bytes))):
			return fmt.Errorf("%w for %s to admit the task: it is connected, and silent", wire.ErrGaveUp, a.name)
		case <-ctx.Done():
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

// ask sends a request. If the stream is broken, its reader says so, and why.
func ask(stream *wire.Stream, request *wire.ToAuthority, payload []byte) {
	if err := stream.Send(request, payload); err != nil {
		logger.Debugw("request not sent", "cause", err)
	}
}

func (a *authorityLink) receive(stream *wire.Stream, answers chan<- answer) {
	for {
		message, key, err := stream.ReceiveFromAuthority(a.run.MaxKeyBytes())
		select {
		case answers <- answer{key, message.GetAdmitted(), err}:
		case <-a.ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// relayKeys passes key requests and their answers along while the run needs them.
// A request is repeated on a new stream, which the authority allows.
func (a *authorityLink) relayKeys() error {
	var request *wire.KeyRequest
	var slow, overdue <-chan time.Time
	patience := a.config.Wait + a.run.Task.RoundWait(0)
	answered := func() {}
	defer func() { answered() }()
	for {
		select {
		case request = <-a.keys:
		case got := <-a.answers:
			switch refusal, _ := errors.AsType[*wire.RefusedError](got.err); {
			case got.err == nil:
				a.step(func(now time.Time) { a.machine.Key(now, request, got.key) })
				request, slow, overdue = nil, nil, nil
				answered()
			case refusal != nil && refusal.Resumable:
				return got.err
			case wire.IsRefusal(got.err):
				a.step(func(time.Time) { a.machine.Fail(got.err) })
				return nil
			default:
				if err := a.reattach(patience); err != nil || !a.attached.Load() {
					return err
				}
			}
		case <-slow:
			a.config.Progress.Printf("the run is waiting for %s to answer", a.name)
			answered()
			answered = a.config.awaited.add(a.name)
			continue
		case <-overdue:
			if a.patient {
				a.hangUp() // its reader reports that, and the request is repeated
				continue
			}
			return fmt.Errorf("%w for %s to give round %d's key; the run is saved, and the same command resumes it", wire.ErrGaveUp, a.name, request.GetRound())
		case <-a.relieved.Done():
			a.protocol.farewell(a)
			return nil
		case <-a.ctx.Done():
			return context.Cause(a.ctx)
		}
		if request != nil {
			go ask(a.stream, &wire.ToAuthority{Kind: &wire.ToAuthority_Key{Key: request}}, nil)
			slow, overdue = time.After(stallNotice), time.After(patience+task.TransferTime(a.run.MaxKeyBytes()))
		}
	}
}

func (a *authorityLink) reattach(patience time.Duration) error {
	a.attached.Store(false)
	a.config.Progress.Printf("lost %s; reconnecting", a.name)
	switch err := a.attach(patience); {
	case err == nil, a.relieved.Err() != nil:
		return nil //nolint:nilerr // the run may have ended without the authority
	case errors.Is(err, wire.ErrGaveUp):
		return fmt.Errorf("%w; the run is saved, and the same command resumes it", err)
	default:
		return err
	}
}

func (a *authorityLink) hangUp() {
	if a.conn != nil {
		_ = a.conn.Reset() // it is finished with either way
	}
}
