package user

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/soothsum/soothsum/internal/wire"
)

// application is one stream to an authority.
type application struct {
	conn     network.Stream
	stream   *wire.Stream
	deadline time.Time
	awaited  string
}

func (c *application) expect(deadline time.Time, awaited string) {
	c.deadline, c.awaited = deadline, awaited
	_ = c.conn.SetReadDeadline(deadline) // a stream that cannot, fails its read
}

func (c *application) receive() (*wire.FromAuthority, []byte, error) {
	message, payload, err := c.stream.ReceiveFromAuthority(wire.MaxRunBytes)
	if _, refused := errors.AsType[*wire.RefusedError](err); err == nil || refused {
		return message, payload, err
	}
	if !c.deadline.IsZero() && !time.Now().Before(c.deadline) {
		return nil, nil, fmt.Errorf("%w for %s", wire.ErrGaveUp, c.awaited)
	}
	return nil, nil, lostError{err}
}

func (c *application) receiveGrant(offer *wire.Offer) (*wire.Grant, []byte, error) {
	for {
		message, run, err := c.receive()
		switch grant := message.GetGrant(); {
		case err != nil:
			return nil, nil, err
		case grant != nil && !bytes.Equal(grant.Ticket.GetRun(), offer.Run):
			return nil, nil, errAnotherAnswer
		case grant != nil:
			return grant, run, nil
		}
	}
}

var errAnotherAnswer = errors.New("the authority's answer is not for the run that was asked for")
