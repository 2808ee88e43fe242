package readings

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"strconv"

	"github.com/pelletier/go-toml/v2"

	"github.com/soothsum/soothsum/task"
)

// CSV is a file that [SelectOwn] reads these same readings from.
func CSV(t *task.Task, readings []task.Reading) []byte {
	var file bytes.Buffer
	rows, i := csv.NewWriter(&file), 0
	_ = rows.Write([]string{"object", "value", "quantity", "time", "lat", "lon"}) // a buffer cannot fail
	for line := range t.Own(readings) {
		if !line.IsLabel { // a line's number is rounded
			line.Value = strconv.FormatFloat(readings[i].Value, 'g', -1, 64)
		}
		_ = rows.Write([]string{line.Object, line.Value, line.Quantity, line.Time, line.Lat, line.Lon})
		i++
	}
	rows.Flush()
	return file.Bytes()
}

// SaveTask writes a file that [task.Load] reads back, and any references beside it. A recurring task's stay where they are.
func SaveTask(t *task.Task, path string) error {
	whole := t.SelfContained()
	if len(t.Known) > 0 {
		whole.References = &task.References{File: filepath.Base(path) + ".references.csv"}
		if err := os.WriteFile(path+".references.csv", CSV(t, t.Known), 0o600); err != nil {
			return err
		}
	}
	if t.Recurs() && t.References != nil { // each window reads them afresh
		file, err := filepath.Abs(t.References.File)
		if err != nil {
			return err
		}
		whole.References = &task.References{File: file, Format: t.References.Format}
	}
	text, err := toml.Marshal(whole)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
