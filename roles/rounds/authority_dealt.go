package rounds

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/wire"
)

// dealer deals all of a run's secrets before the opening, and can then leave. Its one record is a state.Deal.
type dealer struct {
	online
	admitted *ta.Run
	deal     *mask.Deal
}

func newDealer(admitted *ta.Run, saved []state.Record) (*dealer, error) {
	if len(saved) == 0 {
		deal := mask.NewDeal(admitted.Task.ExpectedUsers)
		admitted.Save("deal", wire.Marshal(&state.Deal{Positions: deal.Positions, Secrets: deal.Secrets}))
		return &dealer{admitted: admitted, deal: deal}, nil
	}
	var deal state.Deal
	err := proto.Unmarshal(saved[0].Value, &deal)
	return &dealer{admitted: admitted, deal: &mask.Deal{Positions: deal.Positions, Secrets: deal.Secrets}}, err
}

func (d *dealer) Grant(seat uint32, grant *wire.Grant) error {
	if int(seat) == d.admitted.Task.ExpectedUsers {
		return fmt.Errorf("the run's keys are for exactly %d users, and have all been dealt", seat)
	}
	hand := d.deal.User(int(seat))
	grant.Secrets = &wire.Grant_Hand{Hand: &wire.Hand{Add: hand.Add, Subtract: hand.Subtract}}
	return nil
}

func (d *dealer) Consider(request *wire.Request) ta.Decision {
	return func() (ta.Release, error) {
		switch request.Kind.(type) {
		case *wire.Request_Attest:
			return d.admitted.Attest(wire.PlainReceipt, wire.Statement{})
		case *wire.Request_Deal:
			return d.dealToCloud()
		default:
			return nil, errOtherKeys
		}
	}
}

// dealToCloud gives the cloud its own secrets. Nothing can be unmasked without them, so holding them back until the
// cohort is known lets a rerun be refused.
func (d *dealer) dealToCloud() (ta.Release, error) {
	seats, expected := d.admitted.Seats(), d.admitted.Task.ExpectedUsers
	if int(seats) < expected {
		return nil, fmt.Errorf("only %d of the %d users have been dealt their secrets", seats, expected)
	}
	if !d.admitted.Opened() {
		var everyone []uint32
		for seat := range seats {
			everyone = append(everyone, seat)
		}
		if err := d.admitted.Open(everyone); err != nil {
			return nil, err
		}
		d.admitted.Spend()
	}
	return func() []byte { return d.deal.Cloud().Add }, nil
}
