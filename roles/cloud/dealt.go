package cloud

import (
	"errors"
	"time"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/wire"
)

// dealtKeys come from the cloud's own secrets, which the authorities deal before the opening.
type dealtKeys struct{}

func (dealtKeys) prepare(m *Machine, _ time.Time) {
	m.ask(dealing, func(int) *wire.KeyRequest { return &wire.KeyRequest{Deal: true} })
}

func (dealtKeys) request(m *Machine, now time.Time, kept []bool) {
	request := roles.NewKeyRequest(m.announcement, m.method.Layout(), m.counted, kept)
	m.stage, m.requests = unmasking, []*wire.KeyRequest{request}
	m.Key(now, request, m.run.Key(request, m.hand.Key))
}

func (m *Machine) takeHand(secrets []byte, last bool) error {
	if !(mask.Hand{Add: secrets}).Valid() {
		return errors.New("an authority's secrets are malformed")
	}
	m.hand.Add = append(m.hand.Add, secrets...)
	if last {
		m.ask(dealing, attestation) // now, since they are about to leave
	}
	return nil
}

// finishDeal lets the authorities go, once the cloud has their secrets and their statements.
func (m *Machine) finishDeal(now time.Time) {
	m.save(handKey, m.hand.Add)
	m.emit(event.Dealt{})
	m.work.Dealt = true
	m.open(now)
}
