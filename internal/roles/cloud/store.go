package cloud

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/wire"
)

// The cloud's records. Those of rounds exist once the run has started.
const (
	runKey         = "run/admitted"             // the run
	roundsPrefix   = "run/rounds/"              // the records below
	announcedKey   = roundsPrefix + "latest"    // state.CloudRound
	sumKey         = roundsPrefix + "sum"       // state.CloudSum, while the key is awaited
	handKey        = roundsPrefix + "hand"      // with dealt keys, the cloud's secrets
	seatingKey     = roundsPrefix + "seating"   // state.CloudSeats
	receiptKey     = roundsPrefix + "receipt"   // wire.Receipt, with the authorities' statements
	deliveredKey   = roundsPrefix + "delivered" // users have the result
	passPrefix     = "run/pass/"                // wire.Pass, by authority
	everyRunRecord = "run/"
	serialKey      = "serial" // state.CloudSerial
)

// estimatesKey holds what a round announced, for users that must catch up.
func estimatesKey(round int) string { return fmt.Sprintf("%sestimates/%04d", roundsPrefix, round) }

func (m *Machine) save(key string, value []byte) {
	m.work.Save = append(m.work.Save, state.Record{Key: key, Value: value})
}

func (m *Machine) saveRound() {
	round := &state.CloudRound{Round: uint32(m.announced.Round()), Seats: m.roster.seats(), Out: m.roster.list(func(p *presence) bool { return !p.member })}
	for _, half := range m.method {
		round.Quantities = append(round.Quantities, &state.CloudQuantity{Totals: half.Totals, Votes: half.Votes})
	}
	m.save(estimatesKey(m.announced.Round()), m.estimates)
	m.save(announcedKey, wire.Marshal(round))
	m.save(sumKey, nil)
}

func (m *Machine) saveSeating() {
	m.save(seatingKey, wire.Marshal(&state.CloudSeats{Seats: m.seating.all()}))
}

func (m *Machine) saveSum() {
	m.save(sumKey, wire.Marshal(&state.CloudSum{Seats: m.counted, Sum: m.sum}))
}

// resume goes back to the last announcement. Uploads to an open round are
// lost with the running sum, and users send the same bytes again.
func (m *Machine) resume(now time.Time, saved []state.Record) error {
	records := map[string][]byte{}
	for _, record := range saved {
		records[record.Key] = record.Value
	}
	var round state.CloudRound
	var closed state.CloudSum
	var seating state.CloudSeats
	err := errors.Join(proto.Unmarshal(records[announcedKey], &round), proto.Unmarshal(records[sumKey], &closed), proto.Unmarshal(records[seatingKey], &seating))
	if records[receiptKey] != nil {
		err = errors.Join(err, json.Unmarshal(records[receiptKey], m.receipt))
	}
	for number := 0; err == nil && number <= int(round.Round); number++ {
		m.estimates = records[estimatesKey(number)]
		m.announced, err = wire.DecodeEstimates(m.run.Plan, m.estimates, m.announced)
	}
	if err != nil {
		return fmt.Errorf("the saved run is damaged: %w", err)
	}
	for seats := range slices.Chunk(seating.Seats, len(m.run.Authorities)) {
		m.seating.add(seats)
	}
	m.hand.Add = records[handKey]
	m.method = m.run.Plan.NewCloud(0, m.Seed)
	for q, saved := range round.Quantities {
		m.method[q].Estimates, m.method[q].Totals, m.method[q].Votes = m.announced[q].Clone(), saved.Totals, saved.Votes
	}
	if records[deliveredKey] != nil {
		m.signResult()
		m.finish(nil)
		return nil
	}
	for _, seat := range round.Out {
		m.roster.disconnect(seat, now, false)
	}
	// The users did not leave: the cloud did. They get a whole round's time,
	// unless they may have left with the result.
	wait := max(m.run.Task.RoundWait(0), m.run.Task.ReconnectDeadline.Duration)
	if m.announced.Phase().Final() {
		wait = m.run.Task.ReconnectDeadline.Duration
	}
	for _, seat := range round.Seats {
		m.roster.expect(seat, now.Add(wait))
	}
	m.say("resuming at round %d, and waiting for its %d users to reconnect", round.Round, len(round.Seats))
	if m.announced.Phase().Final() {
		m.conclude(now)
	} else {
		m.await(now)
	}
	if len(closed.Seats) > 0 {
		m.sum = closed.Sum
		for _, seat := range closed.Seats {
			m.roster.answer(seat)
		}
		m.closeRound(now)
	}
	m.Tick(now)
	return nil
}
