//go:build !js

package mpc

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/wire"
)

// postBytes is about the most that one post to an authority has.
const postBytes = 4 << 20

// levelWindows are the history's that are in a summary's period, have a result, and end after a time.
func (d *cloudDriver) levelWindows(after time.Time) iter.Seq[*history.Window] {
	return func(yield func(*history.Window) bool) {
		folder := history.Folder(d.Config.Dir)
		from, to := d.run.Task.Period()
		starts, err := folder.Starts()
		if err != nil {
			d.Config.Progress.Printf("the summary has no levels: %v", err)
		}
		if from.After(after) {
			after = from
		}
		for i, start := range starts {
			if endsEarlier := i+1 < len(starts) && !starts[i+1].After(after); endsEarlier || !start.Before(to) {
				continue
			}
			window, err := folder.Load(start)
			if err != nil {
				d.Config.Progress.Printf("the summary goes without a level: %v", err)
			} else if window.End.After(after) && window.Result.Receipt != nil && window.Result.Task.Summary != nil && !yield(window) {
				return
			}
		}
	}
}

// reportStations tells of a fault in their file, which must not stop the summary.
func (d *cloudDriver) reportStations(fault error) {
	d.Config.Progress.Printf("the summary's stations cannot be read: %v", fault)
}

// campaign is what the run takes from its task's other runs, once those before it are over.
func (d *cloudDriver) campaign() (c plan.Campaign) {
	if d.run.Task.Summary == nil {
		return c
	}
	if c.Biases = d.Biases(); !d.run.Task.IsSummary {
		return c
	}
	stations, err := readings.StationLevels(d.Config.Task, d.run.Task)
	if err != nil {
		d.reportStations(err)
	}
	levels := plan.Levels{Stations: stations}
	for window := range d.levelWindows(time.Time{}) {
		if result, err := d.run.levelOf(window.Result.Receipt); err == nil {
			levels.Add(d.run.Task, result)
		}
	}
	c.Periods = levels.Periods(d.run.Task)
	return c
}

// keepPosting gives the authorities a summary's levels whenever a window has ended, until the run is over.
func (d *cloudDriver) keepPosting(posted func()) {
	stations := readings.FollowStations(d.Config.Task, d.run.Task)
	for backoff := (bootstrap.Backoff{}); ; {
		ended := d.WindowEnded()
		err := d.postNews(stations)
		if posted(); err != nil {
			logger.Debugw("levels not posted", "cause", err)
			if backoff.Wait(d.Context()) != nil {
				return
			}
			continue
		}
		if d.Await(ended) != nil {
			return
		}
	}
}

// postNews sends the stations first. The answers to each post say which levels the authorities lack.
// One that fails does not keep the other from getting them.
func (d *cloudDriver) postNews(stations *readings.Stations) (failure error) {
	key, err := outcomeKey(d.run, d.Node.Identity)
	if err != nil {
		return err
	}
	post := &wire.Levels{}
	post.Stations, err = d.sealStations(stations, key)
	if err != nil {
		return err
	}
	for invites := d.Config.Invites; ; {
		var answered wire.Invites
		var ends []int64
		for _, invite := range invites {
			end, err := d.postTo(invite, post)
			failure = cmp.Or(failure, err)
			if err == nil {
				answered, ends = append(answered, invite), append(ends, end)
			}
		}
		if answered == nil {
			return failure
		}
		levels, err := d.sealLevels(time.Unix(0, slices.Min(ends)), key)
		if err != nil || levels == nil {
			return cmp.Or(failure, err)
		}
		invites, post = answered, &wire.Levels{Levels: levels}
	}
}

// postTo gives where the last level that the authority holds ends.
func (d *cloudDriver) postTo(invite wire.Invite, post *wire.Levels) (end int64, err error) {
	request := &wire.ToAuthority{Kind: &wire.ToAuthority_Post{Post: d.run.ID[:]}}
	answer, err := d.Call(d.Context(), invite, request, wire.Marshal(post))
	if err != nil {
		return 0, err
	}
	var held wire.LevelsRequest
	if err := proto.Unmarshal(answer, &held); err != nil {
		return 0, err
	}
	if sent := len(post.Levels); sent > 0 && held.After < post.Levels[sent-1].End {
		return 0, errors.New("the authority has not kept the levels")
	}
	return held.After, nil
}

// sealStations gives nothing if their file cannot be read, as while it is being replaced. The authorities then keep what they have.
func (d *cloudDriver) sealStations(stations *readings.Stations, key []byte) ([]byte, error) {
	levels, err := stations.Levels()
	if err != nil {
		d.reportStations(err)
		return nil, nil
	}
	encoded, _ := json.Marshal(levels) // its numbers are finite
	return d.run.seal(encoded, key, forStations)
}

// sealLevels gives the next that end after a time, as many as one post has.
func (d *cloudDriver) sealLevels(after time.Time, key []byte) (levels []*wire.Level, err error) {
	size := 0
	for window := range d.levelWindows(after) {
		if _, err := d.run.levelOf(window.Result.Receipt); err != nil { // it is another task's, and users would refuse it
			continue
		}
		sealed, err := d.run.seal(window.Result.Receipt, key, forLevel)
		if err != nil {
			return nil, err
		}
		levels = append(levels, &wire.Level{End: window.End.UnixNano(), Sealed: sealed})
		size += len(sealed)
		if size > postBytes {
			break
		}
	}
	return levels, nil
}
