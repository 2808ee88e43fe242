package task

import (
	"math"
	"strings"
	"testing"
)

func FuzzTaskFile(f *testing.F) {
	f.Add(minimal + "method = 'crh'\nround_deadline = '1d2h'\nexpected_users = 7\nkeys = 'dealt'")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "objects_file") || strings.Contains(text, `\`) {
			return // it would read whatever file the fuzzer named
		}
		if loaded, err := Load(write(t, "task.toml", text)); err == nil {
			if _, err := loaded.Plan(); err != nil || loaded.RoundWait(0) <= 0 {
				t.Errorf("loaded %+v: %v", loaded, err)
			}
		}
	})
}

func FuzzReadings(f *testing.F) {
	f.Add("title\nuser;object;value\nu;a;1,5\nv;\"b\";-2\n")
	f.Fuzz(func(t *testing.T, text string) {
		table, err := ReadTable(write(t, "readings.csv", text))
		if err != nil {
			return
		}
		for _, row := range table.Rows {
			if math.IsNaN(row.Value-row.Value) || nameProblem(row.Object) != "" {
				t.Errorf("read %+v", row)
			}
		}
	})
}
