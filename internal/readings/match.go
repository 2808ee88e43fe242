package readings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/paulmach/orb"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/readings/cells"
	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/internal/readings/units"
	"github.com/soothsum/soothsum/task"
)

// findBlock picks the one quantity that the row's name for it, and its object,
// allow. The block is absent if there is none.
func (s *selector) findBlock(r *rows.Row) (m match, err error) {
	m.block = absent
	named := absent
	for _, q := range s.blocksNamed(r.Quantity) {
		b := &s.layout.Blocks[q]
		if !couldBe(r.Kind, b.Kind) {
			continue
		}
		named = q
		site, listed := 0, len(b.Objects) == 0
		if !listed {
			site, listed = s.objects[q].find(r.Object)
		}
		if listed && m.block != absent {
			return m, cells.Refuse(fmt.Errorf("cannot tell whether the value is of %s or of %s: "+
				"pick the column that names the quantity, or add one named quantity, or name each one's column after it", s.layout.Blocks[m.block].Name, b.Name))
		} else if listed {
			m.block, m.site = q, site
		}
	}
	switch {
	case m.block != absent:
	case r.Column != "" && rows.Missing(r.Cell): // an inferred task lists nothing that has only such rows
		s.omitMissing(r)
	case named == absent:
		s.omit(r, otherQuantity, cmp.Or(r.Quantity, r.Kind), s.needs.Named())
	case names.Problem(r.Object) != "":
		return m, errors.New("the object's name " + names.Problem(r.Object))
	default:
		s.omit(r, "is of an object that the task does not list", r.Object, s.layout.Blocks[named].Objects)
	}
	return m, nil
}

// blocksNamed remembers its answers, since this runs for every row.
func (s *selector) blocksNamed(quantity string) []int {
	found, known := s.blocks[quantity]
	if known {
		return found
	}
	for q, b := range s.layout.Blocks {
		if quantity == "" || b.Name == "" || names.Fold(b.Name) == names.Fold(quantity) || names.Fold(b.Name) == units.Bare(quantity) {
			found = append(found, q)
		}
	}
	s.blocks[strings.Clone(quantity)] = found
	return found
}

// couldBe is false only if a row's kind is the other one.
func couldBe(said, kind string) bool {
	return said == "" || strings.EqualFold(said, kind) || !strings.EqualFold(said, task.Number) && !strings.EqualFold(said, task.Label)
}

// readValue reads a number, or a label's index.
func (s *selector) readValue(m *match, r *rows.Row) (usable bool, err error) {
	b := &s.layout.Blocks[m.block]
	if b.Kind == task.Label {
		return s.readLabel(m, r)
	}
	if m.written, err = r.Number(); err != nil {
		return false, err
	}
	if math.IsNaN(m.written) {
		s.Blank++
		return false, nil
	}
	if m.value, err = r.Convert(m.written, &b.Quantity); err != nil {
		return false, err
	}
	if !b.Admits(m.value) {
		s.omit(r, fmt.Sprintf("is outside %s's range, %s", cmp.Or(b.Name, "the task"), b.DescribeRange()), r.Cell, nil)
	}
	return b.Admits(m.value), nil
}

func (s *selector) readLabel(m *match, r *rows.Row) (usable bool, err error) {
	label, listed := s.labels[m.block].find(names.Canonical(r.Cell))
	if !listed {
		label, listed = s.labels[m.block].find(rows.Unwrap(r.Cell))
	}
	switch {
	case listed:
		m.value = float64(label)
	case r.Cell == "":
		s.Blank++
	case rows.Missing(r.Cell):
		s.omitMissing(r)
	case rows.LabelProblem(r.Cell) != nil:
		return false, rows.LabelProblem(r.Cell)
	default:
		s.omit(r, "has a label that the task does not list", r.Cell, s.layout.Blocks[m.block].Labels)
	}
	return listed, nil
}

func (s *selector) omitMissing(r *rows.Row) {
	if s.labelled {
		s.omit(r, "is NA or the like, which is a label only in a task that lists it", r.Cell, nil)
	} else {
		s.Blank++
	}
}

// place puts a reading in its cell and its bucket, and reports whether it has them.
func (s *selector) place(m *match, r *rows.Row) bool {
	reason, inside, bucket := "", true, 0
	if s.needs.Place {
		m.site, inside = s.layout.Cell(r.Lat, r.Lon)
	}
	switch {
	case s.needs.Time && r.Stamp.Time.IsZero():
		reason = "has no time"
	case s.needs.Time && !s.inPeriod(r):
		reason = outsidePeriod
	case s.needs.Time && r.Stamp.Twice:
		reason = "has a time that came twice, as the clocks went back; give it an offset such as +01:00"
	case s.needs.Place && !rows.HasFix(r.Lat, r.Lon):
		reason = cmp.Or(r.Unplaced, "has no GPS fix")
	case !inside:
		reason = outsideArea
	case s.device.Gaps.Hold(orb.Point{r.Lon, r.Lat}, m.site):
		reason = NearHome
	case s.needs.Time && s.divert == nil:
		bucket = s.layout.Bucket(r.Stamp.Time)
	}
	if reason != "" {
		s.omit(r, reason, "", nil)
		return false
	}
	if station, isNear := task.StationAt(s.layout.Stations, r.Lat, r.Lon); isNear && s.device.Levels.HasStation(m.block, station, r.Stamp.Time) {
		m.site = s.layout.StationSite(station)
	}
	m.object = s.layout.Blocks[m.block].Object(bucket, m.site)
	return true
}
