package rows

import (
	"slices"
	"sync"
	"time"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/task"
)

// Needs is what a task must know of each reading.
type Needs struct {
	User, Object, Place, Time bool
	// Clock says that a date alone is too coarse.
	Clock bool
	// Quantities is empty while a task is being inferred.
	Quantities []task.Quantity
	Zone       *time.Location
	Start, End time.Time
	// Live says that the files are still being written.
	Live bool
	// Fingerprints also wants a row's object, time and place where the task does
	// not, if the file has them and they can be read.
	Fingerprints bool

	objects, labels func() map[string]bool
}

// NeedsOf gives a task's, for the readings of one user.
func NeedsOf(t *task.Task) Needs {
	n := Needs{Place: t.Map != nil, Time: t.Time != nil, Quantities: t.Measured(), Zone: t.Zone(), Live: t.Recurs()}
	n.Clock = n.Time && (t.Time.Bucket.Duration < 24*time.Hour || t.IsSummary && t.Every.Duration < 24*time.Hour)
	n.Start, n.End = t.Period()
	n.Object = slices.ContainsFunc(n.Quantities, func(q task.Quantity) bool { return len(q.Objects) > 0 })
	n.objects = setOf(n.Quantities, func(q task.Quantity) []string { return q.Objects })
	n.labels = setOf(n.Quantities, func(q task.Quantity) []string {
		labels := slices.Clone(q.Labels)
		for _, spellings := range q.Spellings {
			labels = append(labels, spellings...)
		}
		return labels
	})
	return n
}

// setOf waits until it is asked, since a task can list millions of names and most files give no cause to look.
func setOf(quantities []task.Quantity, list func(task.Quantity) []string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for _, q := range quantities {
			for _, name := range list(q) {
				set[names.Loosen(name)] = true
			}
		}
		return set
	})
}

func (n *Needs) inferring() bool { return n.Quantities == nil }

func (n *Needs) listsObject(cell string) bool {
	return cell != "" && n.Object && !n.inferring() && n.objects()[names.Loosen(cell)]
}

func (n *Needs) listsLabel(cell string) bool {
	return cell != "" && !n.inferring() && n.labels()[names.Loosen(Unwrap(cell))]
}

// Has reports whether any quantity is of a kind.
func (n *Needs) Has(kind string) bool {
	return slices.ContainsFunc(n.Quantities, func(q task.Quantity) bool { return q.Kind == kind })
}

// Named lists the quantities' names, if they have any.
func (n *Needs) Named() (list []string) {
	for _, q := range n.Quantities {
		if q.Name != "" {
			list = append(list, q.Name)
		}
	}
	return list
}
