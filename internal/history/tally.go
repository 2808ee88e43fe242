package history

import (
	"math"
	"slices"

	"github.com/soothsum/soothsum/task"
)

const (
	// decibelsPerLog turns the natural logarithm of an energy into decibels.
	decibelsPerLog = 10 / math.Ln10
	// widestLevels keeps the squares of energies finite. It is over 1,000 dB.
	widestLevels = 300
)

// A tally is one site's truths in one period.
type tally struct {
	count, observers, disputed, references int
	unconverged                            bool
	// weight is that of the buckets with a value. The sums below are weighted too.
	weight float64
	// For numbers: the mean, the sum of squares about it, and the sum of the standard errors, unless one is unknown.
	mean, squares, errors float64
	unknownError          bool
	// spreads is the sum of the squared spreads, and spreadWeight the weight of the buckets that have one.
	spreads, spreadWeight float64
	// decibels are summed as energies, relative to the first level.
	decibels bool
	level    float64
	// For labels: how many of the buckets each is expected to have been right in. They go by name,
	// since an edit may reorder them or take one away.
	labels  []string
	support []float64
	// days is nil unless the days in each band are counted.
	days *dayCount
}

func newTally(q *task.Quantity) *tally {
	labels := slices.Clip(q.Labels) // so that adding one leaves the task's alone
	return &tally{labels: labels, support: make([]float64, len(q.Labels)), decibels: q.Scale == task.Decibel}
}

// add takes one bucket's truth, with the labels that its window had.
func (t *tally) add(found task.Truth, labels []string, weight float64, converged bool) {
	t.weight += weight
	t.count++
	t.observers = max(t.observers, found.Observers) // the same users may have come back, so counts cannot be added
	switch found.Status {
	case task.StatusDisputed:
		t.disputed++
	case task.StatusReference:
		t.references++
	default:
		t.unconverged = t.unconverged || !converged
	}
	if len(labels) > 0 {
		label := t.place(labels[int(found.Value)])
		t.support[label] += weight * (1 - found.Uncertainty)
		return
	}
	if found.Spread > 0 {
		t.spreads += weight * found.Spread * found.Spread
		t.spreadWeight += weight
	}
	if t.count == 1 {
		t.level = found.Value
	}
	if t.decibels {
		found.Value = math.Exp(min(max((found.Value-t.level)/decibelsPerLog, -widestLevels), widestLevels))
		found.Uncertainty *= found.Value / decibelsPerLog
	}
	step := found.Value - t.mean
	t.mean += step * weight / t.weight
	t.squares += weight * step * (found.Value - t.mean)
	t.errors += weight * found.Uncertainty
	t.unknownError = t.unknownError || found.Uncertainty == 0 && found.Status != task.StatusReference
}

// place finds a label, and adds it if it is new.
func (t *tally) place(label string) int {
	if !slices.Contains(t.labels, label) {
		t.labels = append(t.labels, label)
		t.support = append(t.support, 0)
	}
	return slices.Index(t.labels, label)
}

// likeliest is the place of the first label with the most support.
func (t *tally) likeliest() int { return slices.Index(t.support, slices.Max(t.support)) }

// truth is the average over a period whose buckets have this weight. For a label it
// has no value, since the task may no longer list the [tally.likeliest].
func (t *tally) truth(periodWeight float64) task.Truth {
	found, n := task.Truth{Value: t.mean, Observers: t.observers}, float64(t.count)
	if 3*t.disputed >= t.count {
		found.Status = task.StatusDisputed
	} else if t.references == t.count {
		found.Status = task.StatusReference
	}
	if len(t.support) > 0 {
		label := t.likeliest()
		found.Uncertainty = 1 - t.support[label]/t.weight
		if slices.Contains(t.support[label+1:], t.support[label]) {
			found.Status = task.StatusTie
		}
		return found
	}
	// The same sensors err alike from hour to hour, so averaging is not taken to shrink their error. The
	// buckets with no value add the error of a sample, which one value alone cannot show.
	if !t.unknownError && (t.count > 1 || t.weight == periodWeight) {
		sampling := t.squares / t.weight / max(n-1, 1) * (1 - t.weight/periodWeight)
		found.Uncertainty = math.Hypot(t.errors/t.weight, math.Sqrt(sampling))
	}
	if t.spreadWeight > 0 {
		found.Spread = math.Sqrt(t.spreads / t.spreadWeight)
	}
	if t.decibels {
		found.Value = t.level + decibelsPerLog*math.Log(t.mean)
		found.Uncertainty = decibelsPerLog * found.Uncertainty / t.mean
	}
	return found
}
