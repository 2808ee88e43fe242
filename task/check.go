package task

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/truth"
)

// A fieldError is a fault in one field, which a file can give a line for.
type fieldError struct {
	field, problem string
	quantity       int // which [[quantity]] it is in, from 1; or zero
}

func (e *fieldError) Error() string { return e.field + ": " + e.problem }

// A rule is what must hold of a field.
type rule struct {
	broken         bool
	field, problem string
}

func firstBroken(rules ...rule) *fieldError {
	for _, r := range rules {
		if r.broken {
			return &fieldError{field: r.field, problem: r.problem}
		}
	}
	return nil
}

// Check reports what is wrong with a task, or with the windows of a recurring one.
func (t *Task) Check() error {
	if !t.Recurs() {
		return t.CheckRun()
	}
	if err := t.checkSeries(); err != nil {
		return err
	}
	first := t.Window(time.Time{})
	if err := first.CheckRun(); err != nil || t.Summary == nil {
		return err
	}
	if err := t.checkLevels(first); err != nil {
		return err
	}
	start, _ := first.Period()
	return t.SummaryFrom(start).CheckRun()
}

// CheckRun reports what keeps the task, as it stands, from being one run.
func (t *Task) CheckRun() error {
	for _, check := range []func() *fieldError{t.checkObjects, t.Map.check, t.Time.check, t.checkQuantities, t.checkTerms, t.checkBudget, t.checkSize, t.checkProtocol, t.checkSummary} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (t *Task) checkObjects() *fieldError {
	return firstBroken(
		rule{names.Problem(t.Name) != "", "name", names.Problem(t.Name)},
		rule{t.Map != nil && slices.ContainsFunc(t.Measured(), func(q Quantity) bool { return q.Objects != nil }), "objects", "a task with a [map] has its cells as objects, and cannot list others"},
		t.objectsRule(),
	)
}

func (l *Listing) objectsRule() rule {
	if len(l.Objects) > MaxObjects {
		return rule{true, "objects", fmt.Sprintf("there are more than the limit of %d", MaxObjects)}
	}
	j, problem := names.CheckList(l.Objects)
	return rule{problem != "", "objects", fmt.Sprintf("object %d: %s", j+1, problem)}
}

func (t *Task) checkQuantities() *fieldError {
	if err := firstBroken(
		rule{len(t.Quantities) > MaxQuantities, "quantity", fmt.Sprintf("there are more than the limit of %d", MaxQuantities)},
		rule{len(t.Quantities) > 0 && !reflect.DeepEqual(t.Measure, Measure{Method: t.Method}), "quantity", "kind, unit, range, scale, labels, ordered, spellings and bands belong in each [[quantity]], and not above them too"},
	); err != nil {
		return err
	}
	measured := t.Measured()
	for i, q := range measured {
		err := cmp.Or(q.check(), q.checkBands())
		if err == nil && len(q.Objects) == 0 && t.Map == nil && t.Time == nil {
			err = &fieldError{field: "objects", problem: "there are none: list them, name an objects_file, or give a [map] or a [time]"}
		}
		if err == nil && len(t.Quantities) > 0 {
			twice := slices.ContainsFunc(measured[:i], func(earlier Quantity) bool { return names.Fold(earlier.Name) == names.Fold(q.Name) })
			err = firstBroken(rule{names.Problem(q.Name) != "", "name", names.Problem(q.Name)}, rule{twice, "name", fmt.Sprintf("two quantities are named like %q", q.Name)}, t.Quantities[i].objectsRule())
		}
		if err != nil {
			err.quantity = min(i+1, len(t.Quantities))
			return err
		}
	}
	return firstBroken(
		rule{t.Method != "" && !slices.ContainsFunc(measured, func(q Quantity) bool { return slices.Contains(methods(q.Kind), t.Method) }), "method", measured[0].notAMethod(t.Method)},
		rule{t.Start == "random" && !slices.ContainsFunc(measured, func(q Quantity) bool { return q.Kind == Number && q.Method == "crh" }), "start", `only method = "crh" on numbers has a random start`},
	)
}

func (m *Measure) notAMethod(name string) string {
	return fmt.Sprintf("%q is not one of %s, the methods for %ss", name, strings.Join(methods(m.Kind), ", "), m.Kind)
}

func (m *Measure) check() *fieldError {
	l, labelProblem := names.CheckList(m.Labels)
	spellingProblem := names.CheckSpellings(m.Labels, m.Spellings)
	return firstBroken(
		rule{m.Kind != Number && m.Kind != Label, "kind", fmt.Sprintf(`%q is neither "number" nor "label"`, m.Kind)},
		rule{m.Unit != "" && names.Problem(m.Unit) != "", "unit", names.Problem(m.Unit)},
		rule{m.Kind == Number && m.Labels != nil, "labels", `are for kind = "label"`},
		rule{m.Kind == Number && !validRange(m.Range), "range", "give the lowest and then the highest possible reading, as in range = [0, 500]"},
		rule{m.Kind == Label && (len(m.Labels) < 2 || len(m.Labels) > MaxLabels), "labels", fmt.Sprintf(`list from 2 to %d, as in labels = ["cat", "dog"]`, MaxLabels)},
		rule{m.Kind == Label && m.Range != nil, "range", "is for numbers, and this has labels"},
		rule{labelProblem != "", "labels", fmt.Sprintf("label %d: %s", l+1, labelProblem)},
		rule{spellingProblem != "", "spellings", spellingProblem},
		rule{m.Scale != "" && (m.Kind != Number || m.Scale != Linear && m.Scale != Decibel && m.Scale != Log), "scale", `is for numbers, and is "linear", "decibel" or "log"`},
		rule{m.Scale == Log && validRange(m.Range) && m.Range[0] < 0, "scale", `"log" needs a range from zero or above`},
		rule{m.Ordered && m.Method != truth.Confusion, "ordered", "is for labels with the method confusion, and no epsilon"},
		rule{!slices.Contains(methods(m.Kind), m.Method), "method", m.notAMethod(m.Method)},
	)
}

// validRange also keeps the squares of values within a float64.
func validRange(r []float64) bool {
	return len(r) == 2 && r[1]-r[0] > 1e-100 && max(math.Abs(r[0]), math.Abs(r[1])) < 1e100
}

func (t *Task) checkTerms() *fieldError {
	return firstBroken(
		rule{t.Start != "mean" && t.Start != "random", "start", fmt.Sprintf(`%q is neither "mean" nor "random"`, t.Start)},
		rule{t.Keys != "per-round" && !t.Dealt(), "keys", fmt.Sprintf(`%q is neither "per-round" nor "dealt"`, t.Keys)},
		rule{t.Dealt() && (t.ExpectedUsers == 0 || t.ExpectedUsers > mask.MaxDealtUsers),
			"keys", fmt.Sprintf("dealt keys are for an exact number of users: set expected_users, to at most %d", mask.MaxDealtUsers)},
		rule{t.Dealt() && t.Recurs(), "keys", "a recurring task needs its authority for every window, so its keys cannot be dealt"},
		rule{len(t.Authorities) > MaxAuthorities, "authorities", fmt.Sprintf("there are more than the limit of %d", MaxAuthorities)},
		rule{len(t.AuthorityIDs()) < len(t.Authorities), "authorities", "each must be a different peer ID, as `peer id` prints it"},
		rule{t.MinUsers < 2 || t.MinUsers > MaxUsers, "min_users", fmt.Sprintf("must be from 2 to %d", MaxUsers)},
		rule{t.MinObservers < 1, "min_observers", "must be at least 1"},
		rule{t.ExpectedUsers != 0 && (t.ExpectedUsers < t.MinUsers || t.ExpectedUsers > MaxUsers),
			"expected_users", fmt.Sprintf("must be from min_users (%d) to %d", t.MinUsers, MaxUsers)},
		rule{t.ExpectedUsers != 0 && t.ExpectedUsers < t.MinObservers,
			"min_observers", fmt.Sprintf("is more than the %d users, so every object would be withheld", t.ExpectedUsers)},
	)
}

func (t *Task) checkSize() *fieldError {
	c, words, listed := t.Layout(), 0.0, names.Bytes(t.Objects)
	var objects float64 // an int could overflow
	for _, b := range c.Blocks {
		n := float64(b.Sites) * float64(c.Buckets)
		objects, words = objects+n, words+n*float64(max(len(b.Labels), 2))
	}
	for _, q := range t.Quantities {
		listed += names.Bytes(q.Objects)
	}
	if err := firstBroken(
		rule{objects > MaxObjects, "objects", fmt.Sprintf("places, times and quantities multiply to %.0f, more than the limit of %d: use larger cells or buckets, or split the task", objects, MaxObjects)},
		rule{words > MaxWords, "labels", fmt.Sprintf("objects and labels multiply to %.0f, more than the limit of %d: split the task", words, MaxWords)},
		rule{listed > MaxObjectsBytes, "objects", fmt.Sprintf("the names pass the limit of %d MiB in all", MaxObjectsBytes>>20)},
	); err != nil {
		return err
	}
	return firstBroken(rule{!t.Admits(t.Known), "references", "they do not fit the task's objects and values"})
}

func (t *Task) checkProtocol() *fieldError {
	mpc, rows, labels, layout := t.Protocol == MPC, 0, 0, t.Layout()
	for _, b := range layout.Blocks {
		rows, labels = rows+min(cmp.Or(t.MaxReadings, UsualMaxReadings), b.objects), max(labels, len(b.Labels))
	}
	return firstBroken(
		rule{!mpc && t.Protocol != "" && t.Protocol != Rounds, "protocol", fmt.Sprintf(`%q is neither "rounds" nor "mpc"`, t.Protocol)},
		rule{t.MaxReadings < 0 || !mpc && t.MaxReadings > 0, "max_readings", `must be above 0, and is for protocol = "mpc"`},
		rule{!mpc && len(layout.Levels) > 1, "max_cell", `is for protocol = "mpc"`},
		rule{mpc && t.Dealt(), "keys", `dealt keys are for protocol = "rounds"`},
		rule{mpc && t.Exact, "exact", `is for protocol = "rounds": mpc has no dither to turn off`},
		rule{mpc && len(t.Authorities) != 0 && len(t.Authorities) != 2, "authorities", `protocol = "mpc" takes exactly 2, and an invite from each`},
		rule{mpc && labels > MaxMPCLabels, "labels", fmt.Sprintf(`protocol = "mpc" takes at most %d`, MaxMPCLabels)},
		rule{mpc && rows > MaxRows/max(t.ExpectedUsers, t.MinUsers), "max_readings", fmt.Sprintf("users times %d rows each would pass the limit of %d: lower it, or split the task", rows, MaxRows)},
	)
}

// Admits reports whether readings are valid, in the objects' order, and one at
// most for each object.
func (t *Task) Admits(readings []Reading) bool {
	c, last := t.Layout(), -1
	for _, r := range readings {
		if r.Object <= last || r.Object >= c.Objects {
			return false
		}
		// A summary's numbers have been set against the area's level, and so can be outside the range.
		if o := c.object(r.Object); !o.Admits(r.Value) && (!t.IsSummary || o.Kind != Number || math.IsNaN(r.Value)) {
			return false
		}
		last = r.Object
	}
	return true
}

// CheckName refuses what would not do as a name in a task.
func CheckName(name string) error {
	if problem := names.Problem(name); problem != "" {
		return fmt.Errorf("the name %s", problem)
	}
	return nil
}
