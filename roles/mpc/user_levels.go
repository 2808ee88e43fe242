package mpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/wire"
)

// fetchLevels brings a summary's up to date. It asks for all that are new, whenever the user walked, and asks both
// authorities, so that neither can hold any back.
func (d *uploader) fetchLevels(ctx context.Context) error {
	if err := d.fetchKey(ctx); err != nil {
		return err
	}
	levels, after, err := d.Levels()
	if err != nil {
		return err
	}
	var failures []error
	taken := map[string]bool{}
	for authority := range d.run.Authorities {
		request := &wire.LevelsRequest{Run: d.run.ID[:], After: after[authority]}
		answer, err := d.Ask(ctx, authority, &wire.ToAuthority{Kind: &wire.ToAuthority_Levels{Levels: request}})
		if errors.Is(err, wire.ErrGaveUp) { // an upload needs only one of them
			failures = append(failures, err)
			continue
		} else if err != nil {
			return err
		}
		if after[authority], err = d.takeLevels(&levels, answer, after[authority], taken); err != nil {
			return user.Declined(wire.Refused("this user", fmt.Errorf("the summary's levels are not as the three servers signed them: %w", err)))
		}
	}
	if len(failures) == len(d.run.Authorities) {
		return failures[0]
	}
	return d.SaveLevels(levels, after)
}

// fetchKey has the cloud give the key that the levels are sealed with.
func (d *uploader) fetchKey(ctx context.Context) error {
	if d.record.OutcomeKey != nil {
		return nil
	}
	machine, err := d.machine()
	if err != nil {
		return err
	}
	return d.visitCloud(ctx, machine, func(held *wire.UploadState) (*wire.Upload, []byte, error) {
		d.record.OutcomeKey = held.OutcomeKey
		return nil, nil, d.Save(&d.record)
	})
}

// takeLevels adds an authority's answer, and gives where its last level ends. taken has the receipts that have been checked.
func (d *uploader) takeLevels(levels *plan.Levels, answer []byte, after int64, taken map[string]bool) (int64, error) {
	var sent wire.Levels
	if err := wire.Unmarshal(answer, &sent); err != nil {
		return 0, err
	}
	for _, level := range sent.Levels {
		receipt, err := d.run.unseal(level.GetSealed(), d.record.OutcomeKey, forLevel)
		if err != nil {
			return 0, err
		}
		if after = level.End; taken[string(receipt)] {
			continue
		}
		result, err := d.run.levelOf(receipt)
		if err != nil {
			return 0, err
		}
		levels.Add(d.run.Task, result)
		taken[string(receipt)] = true
	}
	if sent.Stations == nil {
		return after, nil
	}
	stations, err := d.run.unseal(sent.Stations, d.record.OutcomeKey, forStations)
	if err != nil {
		return 0, err
	}
	levels.Stations = nil
	return after, json.Unmarshal(stations, &levels.Stations)
}
