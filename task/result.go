package task

import (
	"bytes"
	"encoding/csv"
	"math"
	"strconv"
	"strings"

	"github.com/soothsum/soothsum/truth"
)

// Result is a finished run's answer.
type Result struct {
	Task      *Task
	Truths    []truth.Truth // one for each of the task's objects
	Converged bool
	Rounds    int
	Users     int // in the cohort
	Stayed    int // of those, how many answered the last round
}

// NewResult reads a result off a run's final estimates.
func NewResult(t *Task, setup truth.Setup, final *truth.Estimates) *Result {
	return &Result{
		Task: t, Truths: setup.Truths(final), Converged: final.Phase == truth.Converged,
		Rounds: final.Round, Users: final.Cohort, Stayed: final.Answering,
	}
}

// CSV is the result file.
func (r *Result) CSV() []byte {
	var file bytes.Buffer
	file.Grow(len(r.Truths) * (len(r.Task.Objects[len(r.Truths)-1]) + 32))
	writer := csv.NewWriter(&file)
	_ = writer.Write([]string{"object", "value", "uncertainty", "observers", "status"}) // a buffer cannot fail
	for j, t := range r.Truths {
		value, uncertainty, status := "", "", "withheld"
		step := 1e-8 * (r.Task.Range[1] - r.Task.Range[0])
		if t.Uncertainty > 0 {
			step = min(step, t.Uncertainty/10)
		}
		decimals := max(0, int(math.Ceil(-math.Log10(step))))
		if !t.Withheld {
			value, status = formatNumber(t.Value, decimals), "ok"
			if !r.Converged {
				status = "unconverged"
			}
		}
		if t.Uncertainty > 0 {
			uncertainty = formatNumber(t.Uncertainty, decimals)
		}
		_ = writer.Write([]string{asText(r.Task.Objects[j]), value, uncertainty, strconv.Itoa(t.Observers), status})
	}
	writer.Flush()
	return file.Bytes()
}

func formatNumber(v float64, decimals int) string {
	text := strconv.FormatFloat(v, 'f', decimals, 64)
	if decimals > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if text == "-0" {
		return "0"
	}
	return text
}

// asText stops a spreadsheet from running a name as a formula.
func asText(name string) string {
	// Looking past quotes keeps '=a apart from the escaped =a.
	if strings.IndexAny(strings.TrimLeft(name, "'"), "=+-@") != 0 {
		return name
	}
	if _, err := strconv.ParseFloat(name, 64); err == nil {
		return name
	}
	return "'" + name
}
