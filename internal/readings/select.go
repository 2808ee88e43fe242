package readings

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"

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
	remarks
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
}

// ErrNothingUsable means that a source has no reading for a task.
var ErrNothingUsable = errors.New("nothing is left")

// Select matches the rows of a crowd's file to the task's objects. A reading
// outside the range is left out, never clipped. It is an error if nothing is left.
func Select(t *task.Task, source Source) (Selection, error) {
	s := newSelector(t, source)
	s.needs.user = true
	return s.run()
}

// SelectOwn is Select for the readings of one user. see, if it is not nil, is
// shown the fingerprint of each reading that counts, which is valid until it returns.
func SelectOwn(t *task.Task, source Source, see func(*Fingerprint)) (Selection, error) {
	s := newSelector(t, source)
	if see != nil {
		prints := newFingerprinter(t)
		s.needs.fingerprints = true
		s.keep = func(m match, r *row) error { see(prints.of(m, r)); return nil }
	}
	return s.run()
}

// selector matches the rows of one source to a task's objects.
type selector struct {
	task   *task.Task
	layout *task.Layout
	source Source
	needs  needs
	// keep, if set, is shown each reading that counts.
	keep func(match, *row) error

	omissions
	Selection
	objects, labels []*index // for each block
	users           map[string]*collected
	owner           string
	// Whether any label has had a time, and why some could not be read.
	labelled, anyTimed bool
	timeFault          error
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
		task: t, layout: t.Layout(), source: source, needs: needsOf(t), omissions: omissions{file: source.name()},
		users: map[string]*collected{}, blocks: map[string][]int{},
	}
	s.labelled = s.needs.labels()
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

func (s *selector) run() (_ Selection, err error) {
	if s.remarks, err = s.source.scan(s.needs, s.take); err != nil {
		return Selection{}, err
	}
	s.addUnread(s.elsewhere)
	s.file = s.source.name()
	var crowd []User
	for _, name := range slices.SortedFunc(maps.Keys(s.users), byCounting) {
		readings, err := s.dropOverruled(s.users[name])
		if err != nil {
			return Selection{}, err
		}
		if user := (User{name, s.mergeRepeats(readings)}); len(user.Readings) > 0 {
			crowd = append(crowd, user)
		}
	}
	s.LeftOut = s.sorted()
	if err := s.checkFormat(); err != nil {
		return s.Selection, err
	}
	s.Users = crowd
	switch {
	case len(s.Users) > 0:
		return s.Selection, s.checkComplete()
	case len(s.LeftOut) > 0:
		return s.Selection, fmt.Errorf("%s; %w for task %q", s.LeftOut[0], ErrNothingUsable, s.task.Name)
	}
	return s.Selection, fmt.Errorf("%s: there are no readings, so %w for task %q", locate(s.source.name(), 0), ErrNothingUsable, s.task.Name)
}

// take adds a row, or leaves it out. It fails only for a fault of the whole file.
func (s *selector) take(r *row) error {
	s.count(r)
	err := r.flaw
	if err == nil {
		err = s.add(r)
	}
	if err != nil && !isRefusal(err) {
		s.omit(r, unreadable+err.Error(), "", nil)
		return nil
	}
	return err
}

func (s *selector) add(r *row) error {
	if r.cell == "" && r.column != "" {
		s.Blank++
		return nil
	}
	s.owner = cmp.Or(s.owner, r.user)
	if !s.needs.user && r.user != s.owner {
		return refusal{fmt.Errorf("the file holds several users, %q and %q: give each user a file of its own", s.owner, r.user)}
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
	user := s.users[r.user]
	if user == nil {
		user = &collected{}
		s.users[strings.Clone(r.user)] = user
	}
	user.readings = append(user.readings, task.Reading{Object: m.object, Value: m.value})
	if s.labelled {
		user.times = append(user.times, s.timeOf(r))
	}
	s.Used++
	return nil
}

// omit puts a row of another time down to that, whatever else is wrong with it.
func (s *selector) omit(r *row, reason, cell string, listed []string) {
	if s.needs.time && !r.stamp.Time.IsZero() && !s.inPeriod(r) {
		reason, cell, listed = outsidePeriod, "", nil
	}
	s.omissions.omit(r.line, reason, cell, listed)
}

func (s *selector) inPeriod(r *row) bool {
	return !r.stamp.Time.Before(s.needs.start) && r.stamp.Time.Before(s.needs.end)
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
