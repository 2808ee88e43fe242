package task

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/truth"
)

// Selection is what a source contributes to a task.
type Selection struct {
	// Users are in the order of their names. One with no usable row is absent.
	Users []UserReadings
	// Used counts the readings that went into theirs, and Blank the missing values.
	Used, Blank int
	// LeftOut tells the owner which readings do not count, and why.
	LeftOut []*Omission
	// Notes say how a file was read.
	Notes []string
}

// UserReadings has one reading for each object that a user saw, in the task's
// order. Of repeated readings it has the mean, or the most frequent label.
type UserReadings struct {
	Name     string
	Readings []truth.Reading
}

// ErrNothingUsable means that a source has no reading for a task.
var ErrNothingUsable = errors.New("nothing is left")

// These are faults of a whole file, and not of the row that shows them.
var (
	errSeveralUsers      = errors.New("the file holds several users")
	errSeveralQuantities = errors.New("the rows are of several quantities, and the task has only one: keep the rows of that one")
)

// A Veto gives a reason to leave out a reading that would otherwise count, or "".
type Veto func(Imprint) (reason string)

// selector matches the rows of one source to a task's objects.
type selector struct {
	*catalogue
	omissions
	Selection
	objects, labels []*index // for each block
	vet             vet
	users           map[string]*[]truth.Reading
	// onlyQuantity is what a file calls the quantity of a task that names none.
	onlyQuantity string
	folded       map[string]string
}

// Select matches a source's rows to the task's objects. A reading outside the
// range is left out, never clipped. It is an error if nothing is left.
func (t *Task) Select(source Source) (Selection, error) { return t.sift(source, false, nil) }

// SelectOwn is Select for the readings of one user, less those that veto has a
// reason against. veto may be nil.
func (t *Task) SelectOwn(source Source, veto Veto) (Selection, error) {
	if veto == nil {
		return t.sift(source, true, nil)
	}
	return t.sift(source, true, func(o object, row *Row, value float64) (string, error) { return veto(imprint(o, row, value)), nil })
}

// vet has the last word on a reading that fits the task.
type vet func(o object, row *Row, value float64) (reason string, err error)

func (t *Task) sift(source Source, alone bool, vet vet) (Selection, error) {
	s := &selector{catalogue: t.catalogue(), omissions: omissions{source: source}, vet: vet, folded: map[string]string{}, users: map[string]*[]truth.Reading{}}
	for q, b := range s.blocks {
		if s.labels = append(s.labels, newIndex(b.Labels)); q > 0 && slices.Equal(b.Objects, s.blocks[0].Objects) {
			s.objects = append(s.objects, s.objects[0])
		} else {
			s.objects = append(s.objects, newIndex(b.Objects))
		}
	}
	var owner string
	needs := t.needs()
	needs.curious = vet != nil
	notes, err := source.scan(needs, func(row *Row, numbers *numberReader) error {
		if row.flaw != "" {
			s.omit(row, "cannot be read: "+row.flaw, "", nil)
			return nil
		}
		if owner = cmp.Or(owner, row.user); alone && row.user != owner {
			return fmt.Errorf("%w, %q and %q: give each user a file of its own", errSeveralUsers, owner, row.user)
		}
		return s.add(row, numbers)
	})
	if err != nil {
		return Selection{}, err
	}
	for _, name := range slices.SortedFunc(maps.Keys(s.users), byCounting) {
		user := UserReadings{name, s.mergeRepeats(*s.users[name])}
		if err := t.checkComplete(s.catalogue, user); err != nil {
			return Selection{}, fmt.Errorf("%s: %w", source.locate(0), err)
		}
		if len(user.Readings) > 0 {
			s.Users = append(s.Users, user)
		}
	}
	s.Notes, s.LeftOut = notes, s.sorted()
	switch {
	case len(s.Users) > 0:
		return s.Selection, nil
	case len(s.LeftOut) > 0:
		return s.Selection, fmt.Errorf("%s; %w for task %q", s.LeftOut[0], ErrNothingUsable, t.Name)
	}
	return s.Selection, fmt.Errorf("%s: there are no readings, so %w for task %q", source.locate(0), ErrNothingUsable, t.Name)
}

func (s *selector) add(row *Row, numbers *numberReader) error {
	if row.fromFile && row.cell == "" {
		s.Blank++
		return nil
	}
	q, site, err := s.findQuantity(row)
	if q == absent || err != nil {
		return err
	}
	o := object{Block: &s.blocks[q], site: site}
	value, usable, err := s.value(q, row, numbers)
	if !usable || !s.place(&o, row) {
		return err
	}
	if s.vet != nil {
		if reason, err := s.vet(o, row, value); reason != "" || err != nil {
			s.omit(row, reason, "", nil)
			return err
		}
	}
	readings := s.users[row.user]
	if readings == nil {
		readings = new([]truth.Reading)
		s.users[strings.Clone(row.user)] = readings
	}
	*readings = append(*readings, truth.Reading{Object: o.number(), Value: value})
	s.Used++
	return nil
}

// omit puts a row of another time down to that, whatever else is wrong with it.
func (s *selector) omit(row *Row, reason, cell string, listed []string) {
	if s.span != nil && !row.Time.IsZero() && !s.span.holds(row.Time) {
		reason, cell, listed = outsidePeriod, "", nil
	}
	s.omissions.omit(row, reason, cell, listed)
}

// findQuantity picks the one quantity that the row's name for it, and its
// object, allow. It returns absent if there is none.
func (s *selector) findQuantity(row *Row) (q, site int, err error) {
	if s.blocks[0].Name == "" {
		if s.onlyQuantity = cmp.Or(s.onlyQuantity, row.Quantity); row.Quantity != s.onlyQuantity {
			return absent, 0, errSeveralQuantities
		}
	}
	q, named := absent, absent
	for i := range s.blocks {
		b := &s.blocks[i]
		if row.Quantity != "" && b.Name != "" && !s.sameName(row.Quantity, b.Name) || !b.couldBe(row.kind) {
			continue
		}
		j, listed := 0, len(b.Objects) == 0
		if named = i; !listed {
			j, listed = s.objects[i].find(row.Object)
		}
		if listed && q != absent {
			return absent, 0, fmt.Errorf("cannot tell whether the value is of %s or of %s: add a column named quantity, or pick each one's column as in --column %[1]s=NAME", s.blocks[q].Name, b.Name)
		} else if listed {
			q, site = i, j
		}
	}
	switch {
	case q != absent:
	case named == absent:
		s.omit(row, "is of a quantity that the task does not have", cmp.Or(row.Quantity, row.kind), nil)
	case nameProblem(row.Object) != "" && !missing(row.cell):
		return absent, 0, errors.New("the object's name " + nameProblem(row.Object))
	default:
		s.omit(row, unlisted, row.Object, s.blocks[named].Objects)
	}
	return q, site, nil
}

// sameName remembers how the last few names fold, since this runs for every row.
func (s *selector) sameName(a, b string) bool {
	for _, name := range [...]string{a, b} {
		if _, known := s.folded[name]; !known {
			if len(s.folded) > 4*MaxQuantities {
				clear(s.folded)
				return fold(a) == fold(b)
			}
			s.folded[strings.Clone(name)] = fold(name)
		}
	}
	return s.folded[a] == s.folded[b]
}

// couldBe is false only if a row's kind is the other one.
func (m *Measure) couldBe(kind string) bool {
	return kind == "" || strings.EqualFold(kind, m.Kind) || !strings.EqualFold(kind, Number) && !strings.EqualFold(kind, Label)
}

// value reads a number, or a label's index.
func (s *selector) value(q int, row *Row, numbers *numberReader) (value float64, usable bool, err error) {
	b := &s.blocks[q]
	if b.Kind == Label {
		l, listed := s.labels[q].find(canonical(row.cell))
		if !listed && missing(row.cell) {
			s.Blank++
		} else if !listed {
			s.omit(row, "has a label that the task does not list", row.cell, b.Labels)
		}
		return float64(l), listed, nil
	}
	if value = row.Value; row.fromFile {
		value, err = numbers.read(row.cell, row.line)
	}
	switch {
	case err != nil:
	case math.IsNaN(value):
		s.Blank++
	case !b.admits(value):
		s.omit(row, fmt.Sprintf("is outside %s's range, %s", cmp.Or(b.Name, "the task"), b.describeRange()), row.cell, nil)
	default:
		return value, true, nil
	}
	return 0, false, err
}

// place puts a row in its cell and its bucket, and reports whether it has them.
func (s *selector) place(o *object, row *Row) bool {
	reason, inside := "", true
	if s.grid != nil {
		o.site, inside = s.grid.cell(row.Lat, row.Lon)
	}
	switch {
	case s.span != nil && row.Time.IsZero():
		reason = "has no time"
	case s.span != nil && !s.span.holds(row.Time):
		reason = outsidePeriod
	case s.span != nil && row.twice:
		reason = "has a time that came twice, as the clocks went back; give it an offset such as +01:00"
	case s.grid != nil && (!onEarth(row.Lat, row.Lon) || row.Lat == 0 && row.Lon == 0):
		reason = "has no GPS fix"
	case !inside:
		reason = outsideArea
	case s.span != nil:
		o.bucket = s.span.index(row.Time)
	}
	if reason != "" {
		s.omit(row, reason, "", nil)
	}
	return reason == ""
}

// mergeRepeats gives the same whatever the order of the rows.
func (s *selector) mergeRepeats(readings []truth.Reading) []truth.Reading {
	slices.SortFunc(readings, func(a, b truth.Reading) int {
		if a.Object != b.Object {
			return a.Object - b.Object
		}
		return cmp.Compare(a.Value, b.Value)
	})
	merged := readings[:0]
	for len(readings) > 0 {
		n := 1
		for n < len(readings) && readings[n].Object == readings[0].Object {
			n++
		}
		r, decided := readings[0], true
		if o := s.object(r.Object); o.Kind == Label {
			if r.Value, decided = mostFrequent(readings[:n]); !decided {
				s.Used -= n
				s.omit(&Row{}, "has as many rows for one label as for another", s.name(o), nil)
			}
		} else {
			for i, repeat := range readings[:n] {
				r.Value += (repeat.Value - r.Value) / float64(i+1)
			}
		}
		if readings = readings[n:]; decided {
			merged = append(merged, r)
		}
	}
	return merged
}

func mostFrequent(sorted []truth.Reading) (value float64, alone bool) {
	most, run := 0, 0
	for i, r := range sorted {
		if run++; i > 0 && r.Value != sorted[i-1].Value {
			run = 1
		}
		if run >= most {
			value, alone, most = r.Value, run > most, run
		}
	}
	return value, alone
}

// checkComplete holds users to every object if the keys are dealt: the cloud
// can then unmask any word of the sum, so nothing could be withheld.
func (t *Task) checkComplete(c *catalogue, user UserReadings) error {
	if !t.Dealt() || len(user.Readings) == c.objects {
		return nil
	}
	missing := 0
	for missing < len(user.Readings) && user.Readings[missing].Object == missing {
		missing++
	}
	whose := "there is"
	if user.Name != "" {
		whose = fmt.Sprintf("user %q has", user.Name)
	}
	return fmt.Errorf("with dealt keys every user must report every object, and %s no reading of %q within the range (%d of %d are missing)",
		whose, c.name(c.object(missing)), c.objects-len(user.Readings), c.objects)
}
