package task

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"strconv"

	"github.com/soothsum/soothsum/internal/truth"
)

// References is a file of known answers, which is read like a user's readings.
type References struct {
	File string `toml:"file"`
	Format
}

// LoadReferences sets Known from the task's references, if it has any. A
// reference station's export may cover more than the task does. Any other row
// that does not fit is a mistake that would mislead every user.
func (t *Task) LoadReferences() (err error) {
	if t.Known = nil; t.References == nil {
		return nil
	}
	var leftOut []*Omission
	t.Known, leftOut, err = t.ReadAnswers(t.References.File, t.References.Format)
	for _, omission := range leftOut {
		if !omission.Elsewhere() {
			return fmt.Errorf("%s: this reference %s", omission.Examples()[0], omission.Reason)
		}
	}
	if t.Recurs() && errors.Is(err, ErrNothingUsable) { // a station may miss a window
		return nil
	}
	return err
}

// ReadAnswers reads a file of true values, for some of the objects.
func (t *Task) ReadAnswers(path string, format Format) ([]truth.Reading, []*Omission, error) {
	table, err := ReadTable(path, format)
	if err != nil {
		return nil, nil, err
	}
	partial := *t
	partial.Keys = "" // or every object would need one
	seen := map[int]float64{}
	selection, err := partial.sift(table, true, func(o object, _ *Row, value float64) (string, error) {
		// Only readings at several times or places are there to be averaged.
		if earlier, repeated := seen[o.number()]; repeated && earlier != value && t.Time == nil && t.Map == nil {
			return "", fmt.Errorf("%q already has another true value", o.Objects[o.site])
		}
		seen[o.number()] = value
		return "", nil
	})
	if err != nil {
		return nil, selection.LeftOut, err
	}
	return selection.Users[0].Readings, selection.LeftOut, nil
}

// ReadingsFile is the CSV that [Task.Select] reads these same readings from.
func (t *Task) ReadingsFile(readings []truth.Reading) []byte {
	var file bytes.Buffer
	c, rows := t.catalogue(), csv.NewWriter(&file)
	_ = rows.Write([]string{"object", "value", "quantity", "time", "lat", "lon"}) // a buffer cannot fail
	for _, r := range readings {
		o := c.object(r.Object)
		row := []string{c.name(o), strconv.FormatFloat(r.Value, 'g', -1, 64), o.Name, c.time(o), "", ""}
		if o.Kind == Label {
			row[1] = o.Labels[int(r.Value)]
		}
		if c.grid != nil {
			centre := c.grid.bound(o.site).Center()
			row[4], row[5] = formatDegrees(centre.Lat()), formatDegrees(centre.Lon())
		}
		_ = rows.Write(row)
	}
	rows.Flush()
	return file.Bytes()
}
