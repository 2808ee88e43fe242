package readings

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/plan"
	"github.com/soothsum/soothsum/internal/readings/cells"
	"github.com/soothsum/soothsum/internal/readings/rows"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/task"
)

// Selection is what a source contributes to a task.
type Selection struct {
	// Users are in the order of their names. One with no usable row is absent.
	Users []User
	// Used counts the readings that went into theirs, and Blank the missing values.
	Used, Blank int
	// LeftOut tells the owner which readings do not count, and why.
	LeftOut []*Omission
	// Notes say how the files were read. Warnings are about what they lack or leave in doubt, and can go in a log.
	Notes, Warnings []string
	// Files has the same for each file, and UsedOf how many of its readings count, by its path.
	Files  []rows.Summary
	UsedOf map[string]int
}

// Tell logs the warnings and what is left out, with or without the readings of other times and places.
func (s Selection) Tell(progress *log.Logger, elsewhere bool) {
	for _, warning := range s.Warnings {
		progress.Print(warning)
	}
	for _, omission := range s.LeftOut {
		if elsewhere || !omission.Elsewhere() {
			progress.Print(omission)
		}
	}
}

// User has one reading for each object that a user saw, in the task's order. Of
// repeated readings it has the mean, or the latest label, or else the most frequent.
type User struct {
	Name     string
	Readings []task.Reading
	// Plain has the same readings before a summary's are set against the levels.
	Plain []task.Reading
}

// ErrNothingUsable means that a source has no reading for a task.
var ErrNothingUsable = errors.New("nothing is left")

// Select matches the rows of a crowd's file to the task's objects. A reading
// outside the range is left out, never clipped. It is an error if nothing is left.
func Select(t *task.Task, source Source) (Selection, error) {
	s := newSelector(t, source)
	s.needs.User = true
	return s.run()
}

// SelectOwn is Select for the readings of one user. see, if it is not nil, is
// shown the fingerprint of each reading that counts, which is valid until it returns.
func SelectOwn(t *task.Task, source Source, see func(*Fingerprint)) (Selection, error) {
	return Device{See: see}.Select(t, source)
}

// Device is what a user brings to a selection, besides its readings.
type Device struct {
	// See is as in [SelectOwn].
	See func(*Fingerprint)
	// List, if it is set beside See, is shown each of those readings.
	List func(Entry)
	// Gaps are around its home, if the task hides that.
	Gaps home.Gaps
	// Levels are for a summary.
	Levels plan.Levels
}

// Select is [SelectOwn] for the device.
func (d Device) Select(t *task.Task, source Source) (Selection, error) {
	s := newSelector(t, source)
	s.device = d
	if d.See != nil {
		prints := newFingerprinter(t)
		s.needs.Fingerprints = true
		s.keep = func(m match, r *rows.Row) error {
			d.See(prints.of(m, r))
			if d.List != nil {
				d.List(s.asEntry(m, r))
			}
			return nil
		}
	}
	return s.run()
}

// selector matches the rows of one source to a task's objects.
type selector struct {
	task   *task.Task
	layout *task.Layout
	source Source
	needs  rows.Needs
	device Device
	// keep, if set, is shown each reading that counts.
	keep func(match, *rows.Row) error
	// divert, if set, takes each in place of the selection. Its time is then not put in a bucket.
	divert func(match, *rows.Row)

	omissions
	Selection
	objects, labels []*index // for each block
	users           map[string]*collected
	// Whether the task has labels, whether any reading has had a time, and why some could not be read.
	labelled, anyTimed bool
	timeFault          error
	// Whether any row is from before the period, or from after it.
	anyEarlier, anyLater bool
	// blocks has those that each name of a quantity could mean.
	blocks map[string][]int
}

// match is a reading that fits the task.
type match struct {
	block, site, object int
	// value is in the task's unit, and written as the source has it.
	value, written float64
}

func newSelector(t *task.Task, source Source) *selector {
	s := &selector{
		task: t, layout: t.Layout(), source: source, needs: rows.NeedsOf(t), omissions: omissions{file: source.name()},
		Selection: Selection{UsedOf: map[string]int{}},
		users:     map[string]*collected{}, blocks: map[string][]int{},
	}
	s.labelled = s.needs.Has(task.Label)
	for q, b := range s.layout.Blocks {
		s.labels = append(s.labels, newIndex(b.Labels).withSpellings(b.Spellings))
		if q > 0 && slices.Equal(b.Objects, s.layout.Blocks[0].Objects) {
			s.objects = append(s.objects, s.objects[0])
		} else {
			s.objects = append(s.objects, newIndex(b.Objects))
		}
	}
	return s
}

// mergeRemarks says once what several files have in common.
func (s *selector) mergeRemarks() {
	told := map[string]bool{}
	for _, file := range s.Files {
		for _, note := range file.Notes {
			if !told[note] {
				s.Notes = append(s.Notes, note)
			}
			told[note] = true
		}
		for _, warning := range file.Warnings {
			if !told[warning] {
				s.Warnings = append(s.Warnings, file.Path+": "+warning)
			}
			told[warning] = true
		}
	}
}

func (s *selector) run() (Selection, error) {
	said, err := s.source.scan(s.needs, s.take)
	if err != nil {
		return Selection{}, err
	}
	s.Files, s.Warnings = said.Files, said.Warnings
	s.addUnread(said.Unread)
	s.file = s.source.name()
	var crowd []User
	for _, name := range slices.SortedFunc(maps.Keys(s.users), byCounting) {
		s.checkSpacing(s.users[name])
		times := s.timesByObject(s.users[name])
		readings, err := s.dropOverruled(s.users[name])
		if err != nil {
			return Selection{}, err
		}
		if plain := s.mergeRepeats(readings); len(plain) > 0 {
			crowd = append(crowd, User{name, s.adjusted(plain, times), plain})
		}
	}
	s.mergeRemarks()
	s.LeftOut = s.sorted()
	if err := s.checkFormat(); err != nil {
		return s.Selection, err
	}
	s.Users = crowd
	switch {
	case len(s.Users) > 0:
		return s.Selection, s.checkComplete()
	case len(s.LeftOut) > 0:
		err := fmt.Errorf("%s; %w for task %q", s.LeftOut[0], ErrNothingUsable, s.task.Name)
		return s.Selection, remedy.WithAll(err, remedy.All(s.LeftOut[0].fault))
	}
	return s.Selection, fmt.Errorf("%s: there are no readings, so %w for task %q", locate(s.source.name(), 0), ErrNothingUsable, s.task.Name)
}

// take adds a row, or leaves it out. It fails only for a fault of the whole file.
func (s *selector) take(r *rows.Row) error {
	s.count(r)
	err := r.Flaw
	if err == nil {
		err = s.add(r)
	}
	if err != nil && !cells.IsRefusal(err) {
		s.omitFor(r, faulty(err), "", nil)
		return nil
	}
	return err
}

func (s *selector) add(r *rows.Row) error {
	if r.Excluded != "" {
		s.omit(r, r.Excluded, r.Cell, nil)
		return nil
	}
	if r.Cell == "" && r.Column != "" {
		s.Blank++
		return nil
	}
	m, err := s.findBlock(r)
	if m.block == absent || err != nil {
		return err
	}
	usable, err := s.readValue(&m, r)
	if !usable || !s.place(&m, r) {
		return err
	}
	if s.keep != nil {
		if err := s.keep(m, r); err != nil {
			return err
		}
	}
	s.Used++
	s.UsedOf[r.File]++
	if s.divert != nil {
		s.divert(m, r)
		return nil
	}
	user := s.users[r.User]
	if user == nil {
		user = &collected{}
		s.users[strings.Clone(r.User)] = user
	}
	user.readings = append(user.readings, task.Reading{Object: m.object, Value: m.value})
	if s.labelled || s.needs.Time {
		user.times = append(user.times, s.timeOf(r))
	}
	user.file = cmp.Or(r.File, user.file)
	return nil
}

// omit leaves out a row that is sound.
func (s *selector) omit(r *rows.Row, reason, cell string, listed []string) {
	s.omitFor(r, cause{reason: reason}, cell, listed)
}

// omitFor puts a row of another time down to that, whatever else is wrong with it.
func (s *selector) omitFor(r *rows.Row, why cause, cell string, listed []string) {
	if s.needs.Time && !r.Stamp.Time.IsZero() && !s.inPeriod(r) {
		why, cell, listed = cause{reason: outsidePeriod}, "", nil
		s.anyEarlier = s.anyEarlier || r.Stamp.Time.Before(s.needs.Start)
		s.anyLater = s.anyLater || !r.Stamp.Time.Before(s.needs.End)
	}
	s.omissions.omit(r.Line, why, cell, listed)
}

func (s *selector) inPeriod(r *rows.Row) bool {
	return !r.Stamp.Time.Before(s.needs.Start) && r.Stamp.Time.Before(s.needs.End)
}

// checkComplete holds users to every object if the keys are dealt: the cloud
// can then unmask any word of the sum, so nothing could be withheld.
func (s *selector) checkComplete() error {
	for _, user := range s.Users {
		if !s.task.Dealt() || len(user.Readings) == s.layout.Objects {
			continue
		}
		missing := 0
		for missing < len(user.Readings) && user.Readings[missing].Object == missing {
			missing++
		}
		whose := "there is"
		if user.Name != "" {
			whose = fmt.Sprintf("user %q has", user.Name)
		}
		return fmt.Errorf("%s: with dealt keys every user must report every object, and %s no reading of %q within the range (%d of %d are missing)",
			locate(s.source.name(), 0), whose, s.layout.ObjectName(missing), s.layout.Objects-len(user.Readings), s.layout.Objects)
	}
	return nil
}
