package cloud

import (
	"errors"
	"fmt"
	"time"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/wire"
)

// A keySource gives the keys that unmask a run's sums. [NewMachine] picks one for the run.
type keySource interface {
	// prepare does what must come between the users' joining and the opening, and then calls [Machine.open].
	prepare(m *Machine, now time.Time)
	// request asks for the key to the closed round's sum: in the opening, with no kept, for its counts'.
	request(m *Machine, now time.Time, kept []bool)
}

// roundKeys come from the authorities, one for each round.
type roundKeys struct{}

func (roundKeys) prepare(m *Machine, now time.Time) { m.open(now) }

func (roundKeys) request(m *Machine, _ time.Time, kept []bool) {
	// An authority answers for one set of users, so a restart must not pick another.
	if kept == nil {
		m.saveSum(sumKey)
	}
	m.ask(unmasking, func(authority int) *wire.KeyRequest {
		return roles.NewKeyRequest(m.announcement, m.method.Layout(), m.seating.at(authority, m.counted), kept)
	})
}

// Key takes an authority's answer. One to any but an open request is ignored.
func (m *Machine) Key(now time.Time, request *wire.KeyRequest, key []byte) {
	authority, last, open := m.answered(request)
	if !open {
		return
	}
	var err error
	switch {
	case request.Deal:
		err = m.takeHand(key, last)
	case request.Attest:
		if err = m.receipt.Add(authority, key); err == nil && last {
			m.takeStatements(now)
		}
	default:
		if err = m.unmask(now, request, key, last); err != nil {
			err = fmt.Errorf("round %d: %w", m.method.Round(), err)
		}
	}
	if err != nil {
		m.Fail(err)
	}
	m.Tick(now)
}

func (m *Machine) takeStatements(now time.Time) {
	m.save(receiptKey, m.receipt.JSON())
	if m.stage == dealing {
		m.finishDeal(now)
	} else {
		m.conclude(now)
	}
}

// unmask takes one key off the sum, and reads the sum after the last.
func (m *Machine) unmask(now time.Time, request *wire.KeyRequest, key mask.Words, last bool) error {
	layout, sum := m.method.Layout(), m.sum
	countsOnly := request.Round == 0 && request.Kept == nil
	if countsOnly {
		layout = layout[:m.run.Plan.CountSegments()]
	} else if request.Kept != nil {
		layout, sum = layout[m.run.Plan.CountSegments():], sum[layout[:m.run.Plan.CountSegments()].Bytes():]
	}
	if len(key) != layout.Bytes() {
		return errors.New("an authority's key has the wrong length")
	}
	if layout.Subtract(sum, key); !last {
		return nil
	}
	if countsOnly {
		kept, err := m.method.Count(len(m.counted), m.sum)
		if err == nil {
			m.keys.request(m, now, kept)
		}
		return err
	}
	if err := m.method.Settle(len(m.counted), m.sum); err != nil {
		return err
	}
	m.saveSum(totalsKey(int(request.Round)))
	m.emit(event.Settled{Round: int(request.Round), Moved: m.method.Moved()})
	m.announce(now)
	return nil
}
