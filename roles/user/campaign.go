package user

import (
	"encoding/json"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// WalkEndsKey has where the user's latest walks began and ended, as JSON, if its home must be guessed.
const WalkEndsKey = "walk-ends"

const levelsRecord = "levels"

// Device has what the run's selection goes by, besides the readings. It calls nobody.
func (p *Part) Device() (readings.Device, error) {
	device, _, err := p.device()
	return device, err
}

// device also gives the records that remember the walks which the home was guessed from.
func (p *Part) device() (device readings.Device, records []state.Record, err error) {
	if device.Levels, _, err = p.Levels(); err != nil || !p.Run.Task.HidesHomes() {
		return device, nil, err
	}
	var ends []home.Fix
	if p.Config.Home.IsGuessed() {
		if ends, err = p.walkEnds(); err != nil {
			return device, nil, err
		}
		encoded, _ := json.Marshal(ends) // its numbers are finite
		records = []state.Record{{Key: WalkEndsKey, Value: encoded}}
	}
	secret, err := p.ledger.store.Credential()
	if p.Config.HomeSecret != nil {
		secret = p.Config.HomeSecret
	}
	device.Gaps = home.GapsAround(p.Config.Home.Homes(ends), secret)
	return device, records, err
}

func (p *Part) walkEnds() ([]home.Fix, error) {
	var known []home.Fix
	saved, err := p.ledger.store.Get(WalkEndsKey)
	if err != nil {
		return nil, err
	}
	if saved != nil && json.Unmarshal(saved, &known) != nil {
		return nil, damaged(WalkEndsKey)
	}
	ends, err := readings.WalkEnds(p.Run.Task, p.source)
	start, end := p.Run.Task.Period()
	return home.Renewed(known, ends, start, end), err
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
	arithmetic, err := plan.New(t)
	if err != nil {
		return err
	}
	var recent []plan.Pair
	if saved := s.ledger.series[t.Name].GetPairs(); saved != nil && json.Unmarshal(saved, &recent) != nil {
		return damaged(seriesPrefix + t.Name)
	}
	recent = arithmetic.WithPairs(recent, o.Own, o.Result)
	o.Comparisons = arithmetic.Comparisons(recent)
	o.pairs, _ = json.Marshal(recent) // its numbers are finite
	return s.Config.Store(o)
}
