package task

import (
	"iter"
	"os"
	"slices"

	"github.com/soothsum/soothsum/internal/results"
)

// The modes of output files. A cloud's result is for publishing; a user's copy
// shows that its owner took part.
const (
	PublicFile  os.FileMode = 0o644
	PrivateFile os.FileMode = 0o600
)

// Sheet is the lines of one result, or of several windows' results.
type Sheet struct {
	Task    string
	Columns []string
	Lines   iter.Seq[Line]
}

// Sheet is the result, ready to be written.
func (r *Result) Sheet() Sheet {
	return Sheet{Task: r.Task.Name, Columns: r.Task.ResultColumns(), Lines: r.Lines()}
}

// ResultColumns are the five of every result, and then those that the task calls for.
func (t *Task) ResultColumns() []string {
	columns := slices.Clone(results.BasicColumns)
	if len(t.Quantities) > 0 {
		columns = append(columns, "quantity")
	}
	if t.Time != nil || t.Recurs() {
		columns = append(columns, "time")
	}
	if t.Map != nil {
		columns = append(columns, "lat", "lon")
	}
	if t.Map != nil && t.Map.MaxCell > 0 {
		columns = append(columns, "size")
	}
	if slices.ContainsFunc(t.Measured(), func(q Quantity) bool { return q.Kind == Number }) {
		columns = append(columns, "spread")
	}
	if slices.ContainsFunc(t.Measured(), func(q Quantity) bool { return q.Bands != nil }) {
		columns = append(columns, "band")
	}
	return columns
}

// Write saves the result as CSV, or as the JSON or GeoJSON that path calls for,
// and any receipt beside it. Each file is whole or absent.
func (r *Result) Write(path string, mode os.FileMode) error {
	return results.Sheet[Line](r.Sheet()).Write(path, mode, r.Receipt)
}

// CSV is the result's file in that format.
func (r *Result) CSV() []byte { return results.Sheet[Line](r.Sheet()).Bytes(results.CSV) }

// ReadSheet reads back a file that [Result.Write] wrote.
func ReadSheet(path string) (Sheet, error) {
	sheet, err := results.Read[Line](path)
	return Sheet(sheet), err
}
