// Package terms puts a task's terms in words for those who are asked to take part, and holds them to their floors.
package terms

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/task"
)

// Describe is what a user is shown before it contributes.
func Describe(t *task.Task) string {
	run := t
	if t.Recurs() && !t.IsWindow() {
		run = t.Window(time.Time{})
	}
	layout := run.Layout()
	var cuts, measures []string
	if t.Map != nil && t.Map.Cell == 0 {
		cuts = append(cuts, "the map as one area")
	} else if t.Map != nil {
		cuts = append(cuts, fmt.Sprintf("%s of %g m", names.Counted(layout.Rows*layout.Columns, "map cell"), t.Map.Cell))
	}
	if len(layout.Levels) > 1 {
		cuts = append(cuts, fmt.Sprintf("pooled up to %g m", t.Map.Cell*float64(int(1)<<(len(layout.Levels)-1))))
	}
	if run != t {
		cuts = append(cuts, fmt.Sprintf("in buckets of %s, with a run every %s", run.Time.Bucket, t.Every))
	} else if t.Time != nil {
		cuts = append(cuts, describePeriod(t, layout))
	}
	if s := t.Summary; s != nil && !t.IsSummary {
		cuts = append(cuts, fmt.Sprintf("and a summary in cells of %g m every %s", s.Cell, s.Every))
	}
	if len(layout.Stations) > 0 {
		cuts = append(cuts, names.Counted(len(layout.Stations), "station"))
	}
	if len(t.Known) > 0 {
		cuts = append(cuts, fmt.Sprintf("%d with a reference", len(t.Known)))
	}
	objects := names.Counted(layout.Objects, "object")
	if cuts != nil {
		objects += " (" + strings.Join(cuts, ", ") + ")"
	}
	for _, b := range layout.Blocks {
		measures = append(measures, describeQuantity(&b.Quantity))
	}
	what := "task"
	if t.IsSummary {
		what = "the summary of task"
	}
	protocol := strings.Join(describeProtocol(t, layout), ", ")
	return fmt.Sprintf("%s %q: %s, %s, %s; %s", what, t.Name, objects, strings.Join(measures, "; "), protocol, describeFloors(t))
}

func describePeriod(t *task.Task, layout *task.Layout) string {
	start, end := t.Period()
	period := fmt.Sprintf("from %s to %s", start.Format(time.RFC3339), end.Format(time.RFC3339))
	if t.IsSummary { // its one bucket is the whole period
		return period
	}
	return fmt.Sprintf("%s of %s %s", names.Counted(layout.Buckets, "bucket"), t.Time.Bucket, period)
}

func describeQuantity(q *task.Quantity) string {
	if q.Kind == task.Label {
		return fmt.Sprintf("%s one of %d %slabels, method %s", cmp.Or(q.Name, "each"), len(q.Labels), map[bool]string{true: "ordered "}[q.Ordered], q.Method)
	}
	scale := map[string]string{task.Decibel: ", averaged by energy", task.Log: ", on a log scale"}[q.Scale]
	return fmt.Sprintf("%s from %s%s, method %s", cmp.Or(q.Name, "readings"), q.DescribeRange(), scale, q.Method)
}

func describeProtocol(t *task.Task, layout *task.Layout) []string {
	words := []string{"protocol rounds"}
	switch {
	case t.Protocol == task.MPC:
		words = []string{"protocol mpc", describeUpload(t, layout)}
	case t.Exact:
		words = append(words, "EXACT (no dither)")
	case !t.Private():
		words = append(words, "dithered")
	}
	if t.Delay() > 0 {
		words = append(words, fmt.Sprintf("a delay of %s", t.Time.Delay))
	}
	if t.Private() {
		words = append(words, describeBudget(t))
	}
	return words
}

// describeUpload gives the limit on readings only if a user could pass it. An upload has one reading of each object.
func describeUpload(t *task.Task, layout *task.Layout) string {
	limit := cmp.Or(t.MaxReadings, task.UsualMaxReadings)
	passesLimit := func(b task.Block) bool { return b.Sites*layout.Buckets > limit }
	if !slices.ContainsFunc(layout.Blocks, passesLimit) {
		return "one upload"
	}
	upload := "one upload of up to " + names.Counted(limit, "reading")
	if len(layout.Blocks) > 1 {
		upload += " of each quantity"
	}
	return upload
}

func describeBudget(t *task.Task) string {
	total := ""
	if t.TotalEpsilon > t.Epsilon {
		total = fmt.Sprintf("; epsilon %g with the runs that revise it", t.TotalEpsilon)
	}
	return fmt.Sprintf("differentially private (epsilon %g and delta %g for the whole run, so counts of observers are noisy%s)", t.Epsilon, t.Delta, total)
}

func describeFloors(t *task.Task) string {
	floors := fmt.Sprintf("sums of at least %d users, objects with at least %d observers", t.MinUsers, t.MinObservers)
	if t.Dealt() {
		floors = fmt.Sprintf("dealt keys, sums of all %d users", t.ExpectedUsers)
	}
	if t.Revises {
		floors += "; REVISES earlier results"
	}
	return floors
}
