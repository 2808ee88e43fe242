//go:build !js

package mpc

import (
	"cmp"
	"encoding/json"
	"iter"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/roles/user"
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

// stationLevels are read anew each time, since a station's values can come late. Its fault must not stop the summary.
func (d *cloudDriver) stationLevels() [][]plan.Series {
	levels, err := readings.StationLevels(d.Config.Task, d.run.Task, user.Quiet)
	if err != nil {
		d.Config.Progress.Printf("the summary's stations cannot be read: %v", err)
	}
	return levels
}

// campaign is what the run takes from its task's other runs, once those before it are over.
func (d *cloudDriver) campaign() (c plan.Campaign) {
	if d.run.Task.Summary == nil {
		return c
	}
	if c.Biases = d.Biases(); !d.run.Task.IsSummary {
		return c
	}
	levels := plan.Levels{Stations: d.stationLevels()}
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
	for backoff := (bootstrap.Backoff{}); ; {
		ended := d.WindowEnded()
		err := d.postToAll()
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

func (d *cloudDriver) postToAll() error {
	key, err := outcomeKey(d.run, d.Node.Identity)
	if err != nil {
		return err
	}
	stations, _ := json.Marshal(d.stationLevels()) // its numbers are finite
	if stations, err = d.run.seal(stations, key, forStations); err != nil {
		return err
	}
	for _, invite := range d.Config.Invites {
		err = cmp.Or(d.postTo(invite, key, stations), err)
	}
	return err
}

// postTo sends the stations first. The answer to each post says which levels the authority lacks.
func (d *cloudDriver) postTo(invite wire.Invite, key, stations []byte) error {
	for post := (&wire.Levels{Stations: stations}); post.Stations != nil || post.Levels != nil; {
		var held wire.LevelsRequest
		answer, err := d.Call(d.Context(), invite, &wire.ToAuthority{Kind: &wire.ToAuthority_Post{Post: d.run.ID[:]}}, wire.Marshal(post))
		if err = cmp.Or(err, proto.Unmarshal(answer, &held)); err != nil {
			return err
		}
		if sent := len(post.Levels); sent > 0 && held.After < post.Levels[sent-1].End {
			return errAnotherLevel
		}
		post = &wire.Levels{}
		size := 0
		for window := range d.levelWindows(time.Unix(0, held.After)) {
			if _, err := d.run.levelOf(window.Result.Receipt); err != nil { // it is another task's, and users would refuse it
				continue
			}
			sealed, err := d.run.seal(window.Result.Receipt, key, forLevel)
			if err != nil {
				return err
			}
			post.Levels = append(post.Levels, &wire.Level{End: window.End.UnixNano(), Sealed: sealed})
			if size += len(sealed); size > postBytes {
				break
			}
		}
	}
	return nil
}
