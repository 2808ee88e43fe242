package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

const outUsage = "a `file` to write the result to, as CSV, or as .json or .geojson; repeat it for several"

// formatFlags settle what a file of readings leaves open.
type formatFlags struct {
	task.Format
	columns, units []string
}

var formatFlagNames = []string{"column", "unit", "quantity", "date-order", "decimal", "timezone", "position"}

func (f *formatFlags) register(flags *pflag.FlagSet, who string) {
	flags.StringArrayVar(&f.columns, "column", nil, who+"`ROLE=NAME` picks the column for value, object, time, date, lat, lon, user, unit, quantity, or a quantity's name")
	flags.StringArrayVar(&f.units, "unit", nil, who+"`QUANTITY=UNIT`, or just the unit, is the one that the file's numbers are in, whatever it says")
	flags.StringVar(&f.Quantity, "quantity", "", who+"the `name` of the one quantity to take from a file of several")
	flags.StringVar(&f.DateOrder, "date-order", "", who+"dmy or mdy, for dates such as 03/04/2026")
	flags.StringVar(&f.Decimal, "decimal", "", who+"point or comma, for numbers such as 1,234")
	flags.StringVar(&f.Timezone, "timezone", "", who+"the `zone` of times that name none, such as Europe/Berlin (default: the task's)")
	flags.StringVar(&f.Position, "position", "", who+"`LAT,LON` of a sensor that does not move")
}

func (f *formatFlags) format() (task.Format, error) {
	format := f.Format
	format.Columns, format.Units = map[string]string{}, map[string]string{}
	for _, choice := range f.columns {
		role, name, paired := strings.Cut(choice, "=")
		if role == "" || !paired {
			return format, fmt.Errorf("--column %q must be a role and a column's name, as in --column value=P2", choice)
		}
		format.Columns[role] = name
	}
	for _, choice := range f.units {
		role, unit, paired := strings.Cut(choice, "=")
		if !paired {
			role, unit = "value", choice
		}
		if role == "" || unit == "" {
			return format, fmt.Errorf("--unit %q must be a unit, or a quantity and its unit, as in --unit temperature=°F", choice)
		}
		format.Units[role] = unit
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
		if err := results.CheckOutput(path, inputs...); err != nil {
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

// clearStandardOutput moves progress to standard error if a file is to be written there.
func clearStandardOutput(cmd *cobra.Command) {
	var outputs []string
	if flag := cmd.Flag("out"); flag != nil {
		outputs, _ = cmd.Flags().GetStringArray("out") // `peer results` has only one, and no progress
	}
	if flag := cmd.Flag("report"); flag != nil {
		outputs = append(outputs, flag.Value.String())
	}
	if slices.ContainsFunc(outputs, results.IsStandardOutput) {
		cmd.SetOut(cmd.ErrOrStderr())
	}
}
