package readings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/task"
)

// findBlock picks the one quantity that the row's name for it, and its object,
// allow. The block is absent if there is none.
func (s *selector) findBlock(r *row) (m match, err error) {
	m.block = absent
	named := absent
	for _, q := range s.blocksNamed(r.quantity) {
		b := &s.layout.Blocks[q]
		if !couldBe(r.kind, b.Kind) {
			continue
		}
		named = q
		site, listed := 0, len(b.Objects) == 0
		if !listed {
			site, listed = s.objects[q].find(r.object)
		}
		if listed && m.block != absent {
			return m, refusal{fmt.Errorf("cannot tell whether the value is of %s or of %s: add a column named quantity, or name each one's column after it", s.layout.Blocks[m.block].Name, b.Name)}
		} else if listed {
			m.block, m.site = q, site
		}
	}
	switch {
	case m.block != absent:
	case named == absent:
		s.omit(r, "is of a quantity that the task does not have", cmp.Or(r.quantity, r.kind), s.needs.named())
	case names.Problem(r.object) != "":
		return m, errors.New("the object's name " + names.Problem(r.object))
	default:
		s.omit(r, "is of an object that the task does not list", r.object, s.layout.Blocks[named].Objects)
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
		if quantity == "" || b.Name == "" || names.Fold(b.Name) == names.Fold(quantity) || names.Fold(b.Name) == bareName(quantity) {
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
func (s *selector) readValue(m *match, r *row) (usable bool, err error) {
	b := &s.layout.Blocks[m.block]
	if b.Kind == task.Label {
		return s.readLabel(m, r)
	}
	if m.written, err = r.number(); err != nil {
		return false, err
	}
	if math.IsNaN(m.written) {
		s.Blank++
		return false, nil
	}
	if m.value, err = r.convert(m.written, &b.Quantity); err != nil {
		return false, err
	}
	if !b.Admits(m.value) {
		s.omit(r, fmt.Sprintf("is outside %s's range, %s", cmp.Or(b.Name, "the task"), b.DescribeRange()), r.cell, nil)
	}
	return b.Admits(m.value), nil
}

func (s *selector) readLabel(m *match, r *row) (usable bool, err error) {
	label, listed := s.labels[m.block].find(names.Canonical(r.cell))
	if !listed {
		label, listed = s.labels[m.block].find(unwrap(r.cell))
	}
	switch {
	case listed:
		m.value = float64(label)
	case r.cell == "":
		s.Blank++
	case missing(r.cell):
		s.omit(r, "is NA or the like, which is a label only in a task that lists it", r.cell, nil)
	case labelProblem(r.cell) != nil:
		return false, labelProblem(r.cell)
	default:
		s.omit(r, "has a label that the task does not list", r.cell, s.layout.Blocks[m.block].Labels)
	}
	return listed, nil
}

var (
	listOfOne        = regexp.MustCompile(`^(?:\{"choices": *)?\[ *(?:'([^']*)'|"([^"]*)"|\{"(?:rating|number)": *([-\d.]+)\}) *\]\}?$`)
	listOfLabels     = regexp.MustCompile(`^(\{"choices": *)?\[ *['"].*\]\}?$`)
	spreadsheetError = regexp.MustCompile(`^#[A-Z/0]+[!?]$`)
)

// unwrap takes a label out of a list of one, as labelling tools export it.
func unwrap(cell string) string {
	if strings.HasPrefix(cell, "[") || strings.HasPrefix(cell, "{") {
		cell = listOfOne.ReplaceAllString(cell, "$1$2$3")
	}
	return names.Canonical(cell)
}

// labelProblem is why a cell could be no task's label.
func labelProblem(cell string) error {
	switch label := unwrap(cell); {
	case listOfLabels.MatchString(label):
		return errors.New("the cell is a list of several labels, and a reading has one")
	case spreadsheetError.MatchString(label):
		return errors.New("the cell is a spreadsheet's error")
	case names.Problem(label) != "":
		return errors.New("the label " + names.Problem(label))
	}
	return nil
}

// place puts a reading in its cell and its bucket, and reports whether it has them.
func (s *selector) place(m *match, r *row) bool {
	reason, inside, bucket := "", true, 0
	if s.needs.place {
		m.site, inside = s.layout.Cell(r.lat, r.lon)
	}
	switch {
	case s.needs.time && r.stamp.Time.IsZero():
		reason = "has no time"
	case s.needs.time && !s.inPeriod(r):
		reason = outsidePeriod
	case s.needs.time && r.stamp.Twice:
		reason = "has a time that came twice, as the clocks went back; give it an offset such as +01:00"
	case s.needs.place && !hasFix(r.lat, r.lon):
		reason = cmp.Or(r.unplaced, "has no GPS fix")
	case !inside:
		reason = outsideArea
	case s.needs.time:
		bucket = s.layout.Bucket(r.stamp.Time)
	}
	if reason != "" {
		s.omit(r, reason, "", nil)
		return false
	}
	m.object = s.layout.Blocks[m.block].Object(bucket, m.site)
	return true
}

// hasFix is false for 0, 0, which a receiver gives until it has one.
func hasFix(lat, lon float64) bool { return onEarth(lat, lon) && (lat != 0 || lon != 0) }

func onEarth(lat, lon float64) bool { return math.Abs(lat) <= 90 && math.Abs(lon) <= 180 }
