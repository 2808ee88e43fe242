package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/soothsum/soothsum/task"
)

const outUsage = "a `file` to write the result to, as CSV, or as .json or .geojson; repeat it for several"

// formatFlags settle what a file of readings leaves open.
type formatFlags struct {
	task.Format
	columns []string
}

var formatFlagNames = []string{"column", "date-order", "decimal", "timezone", "position"}

func (f *formatFlags) register(flags *pflag.FlagSet, who string) {
	flags.StringArrayVar(&f.columns, "column", nil, who+"`ROLE=NAME` picks the column for value, object, time, date, lat, lon, user, or a quantity")
	flags.StringVar(&f.DateOrder, "date-order", "", who+"dmy or mdy, for dates such as 03/04/2026")
	flags.StringVar(&f.Decimal, "decimal", "", who+"point or comma, for numbers such as 1,234")
	flags.StringVar(&f.Timezone, "timezone", "", who+"the `zone` of times that name none, such as Europe/Berlin (default: the task's)")
	flags.StringVar(&f.Position, "position", "", who+"`LAT,LON` of a sensor that does not move")
}

func (f *formatFlags) format() (task.Format, error) {
	format := f.Format
	format.Columns = map[string]string{}
	for _, choice := range f.columns {
		role, name, _ := strings.Cut(choice, "=")
		if role == "" || name == "" {
			return format, fmt.Errorf("--column %q must be a role and a column's name, as in --column value=P2", choice)
		}
		format.Columns[role] = name
	}
	return format, nil
}

// follow takes "-" for standard input.
func (f *formatFlags) follow(path string, stdin io.Reader) (*task.Feed, error) {
	format, err := f.format()
	if err != nil {
		return nil, err
	}
	if path == "-" {
		return task.FollowStream("standard input", stdin, format)
	}
	return task.Follow(path, format)
}

// checkOutputs checks each output that was asked for.
func checkOutputs(outputs, inputs []string) error {
	named := map[string]bool{}
	for _, path := range outputs {
		if path == "" {
			continue
		}
		absolute, _ := filepath.Abs(path) // with no working directory, the check below fails
		if named[absolute] {
			return fmt.Errorf("two outputs name the same file, %s", path)
		}
		named[absolute] = true
		if err := task.CheckOutput(path, inputs...); err != nil {
			return err
		}
	}
	return nil
}

func ofQuantity(name string) string {
	if name == "" {
		return ""
	}
	return " for " + name
}
