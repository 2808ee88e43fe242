package user

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Two results that share a reading reveal more than either does. So a folder
// remembers what it has given to all its runs, whichever invites they were under.
// A recurring task's readings are remembered by their times, and windows in a row
// share a record, which takes no more room as they pass.
const givenPrefix = "given/" // by run: state.UserGiven

func givenKey(id []byte) string { return fmt.Sprintf("%s%x", givenPrefix, id) }

// guard finds the earlier runs that have had any of a run's readings.
type guard struct {
	earlier map[string]*state.UserGiven // by key
	hashes  []hashIn                    // ascending
	spans   []*state.UserGiven
	series  []*state.UserSeries
	shared  map[*state.UserGiven]bool
	// given is the record of the run itself.
	given *state.UserGiven
}

type hashIn struct {
	hash uint64
	run  *state.UserGiven
}

func (l *ledger) newGuard(run *roles.Run) (*guard, error) {
	g := &guard{earlier: map[string]*state.UserGiven{}, shared: map[*state.UserGiven]bool{}, given: &state.UserGiven{Epsilon: run.Task.Epsilon, Part: roles.PartOf(run.Task)}}
	var own *state.UserGiven
	records, err := l.store.Load(givenPrefix)
	for _, record := range records {
		given := &state.UserGiven{}
		if proto.Unmarshal(record.Value, given) != nil {
			return nil, damaged(record.Key)
		}
		if record.Key == givenKey(run.ID[:]) { // an upload that is being replaced may yet be the one that counts
			own = given
			continue
		}
		if given.Series == run.Task.Name && roles.AreBothParts(given.Part, g.given.Part) {
			continue
		}
		g.earlier[record.Key] = given
		for _, hash := range given.Hashes {
			g.hashes = append(g.hashes, hashIn{hash, given})
		}
		if given.Series != "" {
			g.spans = append(g.spans, given)
		}
	}
	slices.SortFunc(g.hashes, func(a, b hashIn) int { return cmp.Compare(a.hash, b.hash) })
	slices.SortFunc(g.spans, func(a, b *state.UserGiven) int { return cmp.Compare(a.Last, b.Last) })
	g.series = slices.Collect(maps.Values(l.series))
	for _, id := range run.Authorities {
		g.given.Authorities = append(g.given.Authorities, []byte(id))
	}
	if name := run.Task.Name; run.Task.Recurs() {
		g.given.Series, g.given.First, g.given.Last, g.given.AfterGap = name, math.MaxInt64, math.MinInt64, l.series[name].GetGap()
		// Where a window that was given up began is not known. This one takes its place if it ends as late, give or take a clock change.
		start, end := run.Task.Period()
		if series := l.series[name]; series.GetUnfinished() && series.End <= end.Add(time.Hour).UnixNano() {
			series.End, series.Unfinished = min(series.End, start.UnixNano()), false
		}
	}
	if own != nil {
		g.given.Hashes, g.given.First, g.given.Last, g.given.AfterGap = own.Hashes, own.First, own.Last, own.AfterGap
	}
	return g, err
}

// unknownRun stands for the windows of which only the time is known.
var unknownRun = &state.UserGiven{}

func (g *guard) see(f *readings.Fingerprint) {
	for _, hash := range f.Akin {
		at, _ := slices.BinarySearchFunc(g.hashes, hash, func(h hashIn, hash uint64) int { return cmp.Compare(h.hash, hash) })
		for ; at < len(g.hashes) && g.hashes[at].hash == hash; at++ {
			g.shared[g.hashes[at].run] = true
		}
	}
	if g.given.Series == "" {
		g.given.Hashes = append(g.given.Hashes, f.Own...)
	}
	if f.Time.IsZero() {
		return
	}
	written, instant := f.Written.UnixNano(), f.Time.UnixNano()
	for _, span := range slices.Backward(g.spans) {
		if span.Last < written {
			break
		} else if span.First <= written {
			g.shared[span] = true
		}
	}
	if slices.ContainsFunc(g.series, func(s *state.UserSeries) bool { return instant >= s.Start && instant < s.End }) {
		g.shared[unknownRun] = true
	}
	if g.given.Series != "" {
		g.given.First, g.given.Last = min(g.given.First, written), max(g.given.Last, written)
	}
}

// hasSummary reports whether an earlier summary of a task has had any readings.
func (g *guard) hasSummary(name string) bool {
	return slices.ContainsFunc(g.spans, func(given *state.UserGiven) bool {
		return given.Series == name && given.Part == state.Part_SUMMARY
	})
}

// decide gives all of the readings or none, since a part could change the result.
func (g *guard) decide(t *task.Task, allowReuse bool) error {
	if err := t.CheckLaterSummary(); err != nil && g.hasSummary(t.Name) {
		return err
	}
	spent, total := t.Epsilon, math.Inf(1)
	for run := range g.shared {
		spent += run.Epsilon
		if run.TotalEpsilon > 0 {
			total = min(total, run.TotalEpsilon)
		}
	}
	const rounding = 1e-9 // so that 0.1 three times is within 0.3
	switch {
	case math.IsInf(total, 1):
		total = cmp.Or(t.TotalEpsilon, t.Epsilon)
	case !t.Private():
		return fmt.Errorf("an earlier run has had some of these readings with a total_epsilon of %g, and this task has no epsilon", total)
	case spent > total+rounding:
		return fmt.Errorf("this run would bring the epsilon spent on these readings to %.4g, and the first task that had them set a total_epsilon of %g", spent, total)
	}
	if len(g.shared) > 0 && !t.Revises && !allowReuse {
		return remedy.With(errors.New("an earlier run has had some of these readings, or others in their place, and the two results together could reveal them: "+
			"a task that is meant to revise earlier results must say revises = true"), remedy.AllowReuse, "")
	}
	g.given.TotalEpsilon = total
	return nil
}

// give is the records that remember a run's readings.
func (l *ledger) give(run *roles.Run, g *guard) []state.Record {
	slices.Sort(g.given.Hashes)
	g.given.Hashes = slices.Compact(g.given.Hashes)
	records := []state.Record{{Key: givenKey(run.ID[:]), Value: wire.Marshal(g.given)}}
	if g.given.Series == "" || run.Task.IsSummary {
		return records
	}
	records = append(records, l.updateSeries(run.Task.Name, func(series *state.UserSeries) { series.Gap = false }))
	// The authorities have had their say on the windows that are over, so the last two can be joined.
	var keys []string
	for id, open := range l.runs {
		if !open.Finished { // a withdrawn one too may yet be uploaded again
			delete(g.earlier, givenKey(id[:]))
		}
	}
	for key, given := range g.earlier {
		if given.Series == g.given.Series && given.Part == g.given.Part {
			keys = append(keys, key)
		}
	}
	if len(keys) < 2 {
		return records
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Compare(g.earlier[b].Last, g.earlier[a].Last) })
	last, before := g.earlier[keys[0]], g.earlier[keys[1]]
	if last.AfterGap || last.Epsilon != before.Epsilon || last.TotalEpsilon != before.TotalEpsilon || last.First <= before.Last {
		return records
	}
	before.Last, before.Authorities = last.Last, nil
	return append(records, state.Record{Key: keys[0]}, state.Record{Key: keys[1], Value: wire.Marshal(before)})
}

// takeBack is the records that forget the readings of a run that used none.
func (l *ledger) takeBack(id wire.RunID, name string) []state.Record {
	records := []state.Record{{Key: givenKey(id[:])}}
	if l.series[name] != nil {
		records = append(records, l.updateSeries(name, func(series *state.UserSeries) { series.Gap = true }))
	}
	return records
}

// hearUnopened notes an authority's word that some runs unmasked none of this
// user's readings. It takes every authority's, since any one may be the honest one.
func (l *ledger) hearUnopened(authority peer.ID, runs [][]byte) error {
	var records []state.Record
	for _, run := range runs {
		var given state.UserGiven
		id, err := wire.ParseRunID(run)
		if err == nil {
			_, err = l.load(givenKey(run), &given)
		}
		if err != nil {
			return err
		}
		at := slices.IndexFunc(given.Authorities, func(id []byte) bool { return peer.ID(id) == authority })
		if at >= 0 {
			given.Authorities = slices.Delete(given.Authorities, at, at+1)
			records = append(records, l.afterVouching(id, &given)...)
		}
	}
	return l.store.Save(records...)
}

// HearUnopened notes the cloud's word that the run has unmasked nothing. It is for a protocol in which no two servers
// work together, so that the word of any two will do.
func (p *Part) HearUnopened() error {
	var given state.UserGiven
	key := givenKey(p.Run.ID[:])
	if found, err := p.ledger.load(key, &given); !found || len(given.Authorities) == 0 { // with none, it stands for several windows
		return err
	}
	given.CloudVouched = true
	return p.ledger.store.Save(p.ledger.afterVouching(p.Run.ID, &given)...)
}

// afterVouching takes back a run's readings if enough servers have vouched for that.
func (l *ledger) afterVouching(id wire.RunID, given *state.UserGiven) []state.Record {
	if silent := len(given.Authorities); silent == 0 || silent == 1 && given.CloudVouched {
		return l.takeBack(id, given.Series)
	}
	return []state.Record{{Key: givenKey(id[:]), Value: wire.Marshal(given)}}
}
