package user

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// WalksKey has [home.Walks], as JSON.
const WalksKey = "walks"

// firstFineRunKey has [home.Resident.First], as JSON.
const firstFineRunKey = "first-fine-run"

const levelsRecord = "levels"

// device has what the run's selection goes by, and the records that remember what it has learnt of its home.
func (p *Part) device() (device readings.Device, records []state.Record, err error) {
	if device.Levels, _, err = p.Levels(); err != nil || !p.Run.Task.HidesHomes() {
		return device, nil, err
	}
	resident, err := p.resident()
	if err != nil {
		return device, nil, err
	}
	if device.Gaps, err = readings.Gaps(p.Run.Task, p.source, resident); err != nil {
		return device, nil, err
	}
	first, _ := json.Marshal(resident.First) // a run's times have years of four digits
	walks, _ := json.Marshal(resident.Walks) // its numbers are finite
	return device, []state.Record{{Key: firstFineRunKey, Value: first}, {Key: WalksKey, Value: walks}}, nil
}

func (p *Part) resident() (*home.Resident, error) {
	secret, err := p.ledger.store.Credential()
	if err != nil {
		return nil, err
	}
	if p.Config.HomeSecret != nil {
		secret = p.Config.HomeSecret
	}
	resident := &home.Resident{Setting: p.Config.Home, Offset: home.OffsetOf(secret)}
	return resident, errors.Join(loadJSON(p.ledger, WalksKey, &resident.Walks), loadJSON(p.ledger, firstFineRunKey, &resident.First))
}

// loadJSON leaves its value alone if there is no such record.
func loadJSON[T home.Walks | time.Time](l *ledger, key string, value *T) error {
	saved, err := l.store.Get(key)
	if saved != nil && json.Unmarshal(saved, value) != nil {
		return damaged(key)
	}
	return err
}

// Levels are those that the user has fetched for a summary. after has, for each authority, where its last one ended.
func (p *Part) Levels() (levels plan.Levels, after []int64, err error) {
	key, saved := privateKey(p.Run.ID)+levelsRecord, &state.UserLevels{}
	found, err := p.ledger.load(key, saved)
	if !found {
		return levels, make([]int64, len(p.Run.Authorities)), err
	}
	if json.Unmarshal(saved.Levels, &levels) != nil || len(saved.After) != len(p.Run.Authorities) {
		return levels, nil, damaged(key)
	}
	return levels, saved.After, nil
}

// SaveLevels keeps them until the run is over.
func (p *Part) SaveLevels(levels plan.Levels, after []int64) error {
	encoded, err := json.Marshal(levels)
	if err != nil {
		return err
	}
	saved := &state.UserLevels{Levels: encoded, After: after}
	return p.ledger.store.Save(state.Record{Key: privateKey(p.Run.ID) + levelsRecord, Value: wire.Marshal(saved)})
}

// Store completes an outcome with how the user has compared with its area in recent windows, and hands it over.
func (s *session) Store(o *Outcome) error {
	t := o.Result.Task
	if !t.Recurs() || t.IsSummary || t.Map == nil {
		return s.Config.Store(o)
	}
	arithmetic := plan.OfChecked(t)
	var recent []plan.Pair
	if saved := s.ledger.series[t.Name].GetPairs(); saved != nil && json.Unmarshal(saved, &recent) != nil {
		return damaged(seriesPrefix + t.Name)
	}
	recent = arithmetic.WithPairs(recent, o.Own, o.Result)
	o.Comparisons = arithmetic.Comparisons(recent)
	o.pairs, _ = json.Marshal(recent) // its numbers are finite
	return s.Config.Store(o)
}
