package mpc_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/roles/rolestest"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// The town's level in each window, whose mean is 40. All its sensors read too high by townBias. Users' last uploads
// come before the last window's result, so that has the level of the one before.
var townLevels = []float64{10, 90, 30, 30}

const townMean, townBias = 40, 5

// A spot is along the town's one street, and differs from the level by so much. It is read in one window, or in all.
type spot struct {
	lon, above float64
	only       int
}

const townLat, always = 48.101, -1

var (
	station  = spot{11.501, 0, always}
	atHome   = spot{11.539, 0, always}
	townside = []spot{station, atHome, {11.505, -9, always}, {11.509, 9, always}, {11.513, 12, 1}, {11.517, -12, 1}}
)

func newTown(t *testing.T) (terms *task.Task, first time.Time) {
	terms, first = delayedSeries(0, len(townLevels), 0)
	terms.PublicPlaces, terms.Range = false, []float64{0, 200}
	terms.Map = &task.Map{South: 48.10, West: 11.50, North: 48.11, East: 11.54}
	terms.Summary = &task.Summary{Every: "month", Cell: 250, MaxCell: 500}
	rows := "time,lat,lon,value\n"
	for w, level := range townLevels {
		rows += fmt.Sprintf("%s,%v,%v,%v\n", first.Add(time.Duration(w)*every).Format(time.RFC3339), townLat, station.lon, level)
	}
	terms.References = &task.References{File: filepath.Join(t.TempDir(), "station.csv")}
	check(t, os.WriteFile(terms.References.File, []byte(rows), 0o600))
	return terms, first
}

func townRows(user int, first time.Time) (rows task.Rows) {
	for w, level := range townLevels {
		at := first.Add(time.Duration(w)*every + time.Second)
		for i, place := range townside {
			if place.only == always || place.only == w {
				noise := 0.3 * math.Sin(float64(7*user+3*i+w))
				rows = append(rows, task.Row{Time: at, Lat: townLat, Lon: place.lon, Value: level + place.above + townBias + noise})
			}
		}
	}
	return rows
}

// townspeople give only the readings that have been taken so far.
func (s *site) townspeople(terms *task.Task, first time.Time) []rolestest.UserConfig {
	configs := s.leavers(terms, make([][]task.Reading, len(s.UserInvites)))
	for k := range configs {
		configs[k].Home = must(home.Parse(fmt.Sprint(townLat, ",", atHome.lon)))
		configs[k].Readings = task.Window(func(_, _ time.Time) (task.Rows, error) {
			return slices.DeleteFunc(townRows(k, first), func(r task.Row) bool { return !r.Time.Before(time.Now()) }), nil
		})
	}
	return configs
}

func (s *site) wantTownSummary(result *task.Result) {
	s.T.Helper()
	layout := result.Task.Layout()
	for _, place := range townside[1:] {
		cell, _ := layout.Cell(townLat, place.lon)
		object, published := layout.Covering(result.Truths, cell)
		if published == (place == atHome) || published && math.Abs(result.Truths[object].Value-townMean-place.above) > 0.7 {
			s.T.Errorf("at %v the summary has %+v", place, result.Line(object))
		}
	}
	if got := result.Truths[layout.StationSite(0)]; got.Status != task.StatusReference || math.Abs(got.Value-townMean) > 0.01 || got.Observers == 0 {
		s.T.Errorf("the station has %+v", got)
	}
	s.wantReceipt(result)
}

func TestASummaryIsSetAgainstTheLevelsAndOutlivesRestartsAndEdits(t *testing.T) {
	t.Parallel()
	const users = 6
	onTwoNetworks(t, users, func(t *testing.T, s *site) {
		terms, first := newTown(t)
		c := s.launch(terms)
		configs := s.townspeople(terms, first)
		time.Sleep(time.Until(first.Add(every / 2)))
		// The first uploads before there is any level, and is not seen again until all is over.
		s.visitAll("stored the upload for the summary", configs[0])
		crowd := s.StartUsers(s.home, waiting(configs[1:])...)

		time.Sleep(time.Until(first.Add(every + every/2)))
		crowd[0] = s.Restart(crowd[0])
		crowd[0].Await(t, "for the summary .* in place of the earlier one")
		crowd[0].Await(t, "waiting for the result")
		c.Stop()
		s.Authority = s.Restart(s.Authority)
		edited := *terms
		edited.Summary, edited.MaxReadings = &task.Summary{Every: "month", Cell: 100}, 100
		c = s.launch(&edited)
		s.Finish(append(crowd, c)...)

		s.WantWindows("cloud", c, users, users-1, users-1, users-1)
		summary := c.Result()
		if !summary.Task.IsSummary || summary.Users != users || summary.Task.Map.Cell != 250 {
			t.Fatalf("the last result is of %d users and %+v, after:\n%s", summary.Users, summary.Task, c)
		}
		s.wantTownSummary(summary)
		if starts := must(history.Folder(filepath.Join(s.Dir, "cloud")).Summaries().Starts()); len(starts) != 1 {
			t.Errorf("the history has %d summaries", len(starts))
		}
		for _, u := range append(crowd, s.visitAll("", configs[0])...) {
			at := slices.IndexFunc(u.Results, func(r *task.Result) bool { return r.Task.IsSummary })
			if at < 0 || strings.Contains(u.String(), "earlier run has had") {
				t.Fatalf("a user lacks the summary, after:\n%s", u)
			}
			s.wantReceipt(u.Results[at])
		}
		s.wantForgotten()
	})
}

func TestACloudThatCatchesUpOpensTheSummaryOnceItHasTheLevels(t *testing.T) {
	t.Parallel()
	onTwoNetworks(t, 5, func(t *testing.T, s *site) {
		terms, first := newTown(t)
		time.Sleep(time.Until(first.Add(10 * every)))
		c := s.launch(terms)
		s.Finish(append(s.StartUsers(s.home, waiting(s.townspeople(terms, first))...), c)...)
		s.wantTownSummary(c.Result())

		summary := must(wire.ParseReceipt(c.Result().Receipt))
		var computation wire.Computation
		check(t, proto.Unmarshal(summary.Computation, &computation))
		run := must(mpc.NewRun(must(roles.ParseRun(computation.Run))))
		wantOnlySignedLevels(t, run, c.Results[0].Receipt, c.Result().Receipt)

		// The station's bias corrects the windows from then on.
		terms.Time.End = task.MomentOf(first.Add(time.Duration(len(townLevels)+1) * every))
		c = s.launch(terms)
		s.Finish(append(s.StartUsers(s.home, waiting(s.townspeople(terms, first.Add(time.Duration(len(townLevels))*every)))...), c)...)
		if level := c.Results[0].Truths[0].Value; math.Abs(level-townLevels[0]) > 0.7 {
			t.Errorf("the next window has %v, after:\n%s", level, c)
		}
		if level := must(run.LevelOf(c.Results[0].Receipt)).Truths[0].Value; math.Abs(level-townLevels[0]-townBias) > 0.7 {
			t.Errorf("as a level, before its correction, it has %v", level)
		}
	})
}

func wantOnlySignedLevels(t *testing.T, summary *mpc.Run, ofWindow, ofSummary []byte) {
	t.Helper()
	altered := must(wire.ParseReceipt(ofWindow))
	var computation wire.Computation
	check(t, proto.Unmarshal(altered.Computation, &computation))
	computation.Numbers[len(computation.Numbers)-4]++ // the value
	altered.Computation = wire.Marshal(&computation)
	for name, receipt := range map[string][]byte{"an altered window": altered.JSON(), "a summary": ofSummary} {
		if _, err := summary.LevelOf(receipt); err == nil {
			t.Errorf("%s is taken for a level", name)
		}
	}
	ofAnotherCloud := mpc.Run{Run: must(roles.ParseRun(summary.Bytes)), Plan: summary.Plan}
	ofAnotherCloud.Cloud = summary.Authorities[0]
	if _, err := ofAnotherCloud.LevelOf(ofWindow); err == nil {
		t.Error("another cloud's window is taken for a level")
	}
}
