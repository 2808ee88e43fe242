package ta

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// An authority holds an open summary's levels for its users. They are sealed, and it gives everyone the same.

// mostLevelBytes limits a summary's, so that one answer can have them all.
const mostLevelBytes = roles.MaxRunBytes / 2

const stationsRecord = "stations"

func levelsKey(id wire.RunID) string { return fmt.Sprintf("levels/%x/", id[:]) }

// Post adds the levels that come after those it has, and replaces the stations. It gives where the last level ends.
func (m *Machine) Post(cloud Member, run []byte, post *wire.Levels) (end int64, err error) {
	r, err := m.runOf(run)
	if err != nil {
		return 0, err
	}
	if !r.ownedBy(cloud) || !r.Task.IsSummary {
		return 0, errors.New("the run is not a summary of this cloud's")
	}
	if len(post.Stations) > mostLevelBytes/2 {
		return 0, errors.New("the stations' values are too large")
	}
	if post.Stations != nil {
		m.save(levelsKey(r.ID)+stationsRecord, post.Stations)
	}
	defer r.saveProgress()
	for _, level := range post.Levels {
		if level.GetEnd() <= r.progress.LevelsEnd {
			continue
		}
		if r.progress.Levels == task.MaxLevels || r.progress.LevelBytes+uint64(len(level.Sealed)) > mostLevelBytes {
			return 0, errors.New("the summary has as many levels as an authority holds")
		}
		m.save(fmt.Sprintf("%s%020d", levelsKey(r.ID), level.End), wire.Marshal(level))
		r.progress.Levels++
		r.progress.LevelBytes += uint64(len(level.Sealed))
		r.progress.LevelsEnd = level.End
	}
	return r.progress.LevelsEnd, nil
}

func (c *conversation) takePost(run, encoded []byte) error {
	post, held := &wire.Levels{}, &wire.LevelsRequest{}
	if err := wire.Unmarshal(encoded, post); err != nil {
		return refusal{err}
	}
	if err := c.decideFor(func(m *Machine) (err error) { held.After, err = m.Post(c.member, run, post); return err }); err != nil {
		return err
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Answer{}}, wire.Marshal(held))
}

func (c *conversation) sendLevels(request *wire.LevelsRequest) error {
	var run *roles.Run
	if err := c.decideFor(func(m *Machine) (err error) { run, err = m.Describe(c.member, request.GetRun()); return err }); err != nil {
		return err
	}
	records, err := c.server.Store.Load(levelsKey(run.ID))
	if err != nil {
		return err
	}
	answer := &wire.Levels{}
	for _, record := range records {
		level := &wire.Level{}
		if record.Key == levelsKey(run.ID)+stationsRecord {
			answer.Stations = record.Value
		} else if err := proto.Unmarshal(record.Value, level); err != nil {
			return err
		} else if level.End > request.After {
			answer.Levels = append(answer.Levels, level)
		}
	}
	return c.stream.Send(&wire.FromAuthority{Kind: &wire.FromAuthority_Answer{}}, wire.Marshal(answer))
}
