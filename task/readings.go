package task

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/soothsum/soothsum/truth"
)

// ReadOwn reads one user's file.
func ReadOwn(path string) (*Table, error) {
	table, err := ReadTable(path)
	if err != nil {
		return nil, err
	}
	for _, row := range table.Rows {
		if first := table.Rows[0]; row.User != first.User {
			return nil, fmt.Errorf("%s:%d: the file holds several users, %q and %q: give each user a file of its own", path, row.Line, first.User, row.User)
		}
	}
	return table, nil
}

// Selection is what a table contributes to a task.
type Selection struct {
	// Users are in the order of the file. One with no usable row is absent.
	Users []UserReadings
	// LeftOut tells the file's owner which rows do not count, and why.
	LeftOut []string
}

// UserReadings has one reading for each object that a user saw, in the task's
// order. Repeated readings of an object are averaged.
type UserReadings struct {
	Name     string
	Readings []truth.Reading
}

// Index numbers the task's objects by name.
func (t *Task) Index() map[string]int {
	objects := make(map[string]int, len(t.Objects))
	for j, name := range t.Objects {
		objects[name] = j
	}
	return objects
}

// Select matches a table's rows to the task's objects. A reading outside the
// range is left out, never clipped. It is an error if nothing is left.
func (t *Task) Select(table *Table) (Selection, error) {
	objects := t.Index()
	var s Selection
	var unknown, outside omission
	users := map[string]int{}
	for _, row := range table.Rows {
		j, known := objects[row.Object]
		switch {
		case !known:
			unknown.add(row)
		case row.Value < t.Range[0] || row.Value > t.Range[1]:
			outside.add(row)
		default:
			k, seen := users[row.User]
			if !seen {
				k = len(s.Users)
				users[row.User] = k
				s.Users = append(s.Users, UserReadings{Name: row.User})
			}
			s.Users[k].Readings = append(s.Users[k].Readings, truth.Reading{Object: j, Value: row.Value})
		}
	}
	s.LeftOut = slices.Concat(
		outside.describe(table.Path, "is outside the task's range, "+t.describeRange()),
		unknown.describe(table.Path, "is of an object that the task does not list"))
	if len(s.Users) == 0 {
		return s, fmt.Errorf("%s; nothing is left for task %q", s.LeftOut[0], t.Name)
	}
	for k := range s.Users {
		s.Users[k].Readings = averageRepeats(s.Users[k].Readings)
		if err := t.checkComplete(s.Users[k]); err != nil {
			return s, fmt.Errorf("%s: %w", table.Path, err)
		}
	}
	return s, nil
}

// checkComplete holds users to every object if the keys are dealt: the cloud
// can then unmask any word of the sum, so nothing could be withheld.
func (t *Task) checkComplete(user UserReadings) error {
	if !t.Dealt() || len(user.Readings) == len(t.Objects) {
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
		whose, t.Objects[missing], len(t.Objects)-len(user.Readings), len(t.Objects))
}

func averageRepeats(readings []truth.Reading) []truth.Reading {
	slices.SortStableFunc(readings, func(a, b truth.Reading) int { return cmp.Compare(a.Object, b.Object) })
	merged, repeats := readings[:0], 0.0
	for _, r := range readings {
		if len(merged) == 0 || merged[len(merged)-1].Object != r.Object {
			merged, repeats = append(merged, r), 1
			continue
		}
		repeats++
		mean := &merged[len(merged)-1].Value
		*mean += (r.Value - *mean) / repeats
	}
	return merged
}

// omission counts the rows left out for one reason, and keeps the first.
type omission struct {
	first Row
	count int
}

func (o *omission) add(row Row) {
	if o.count++; o.count == 1 {
		o.first = row
	}
}

func (o *omission) describe(path, reason string) []string {
	if o.count == 0 {
		return nil
	}
	line := fmt.Sprintf("%s:%d: left out: the reading of %q %s", path, o.first.Line, o.first.Object, reason)
	if o.count > 1 {
		line += fmt.Sprintf(" (and %d more like it)", o.count-1)
	}
	return []string{line}
}
