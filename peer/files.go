package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/soothsum/soothsum/internal/readings/follow"
	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/task"
)

const outUsage = "a `file` to write the result to, as CSV, or as .json or .geojson; repeat it for several"

const readingsUsage = "a `file` or a folder of readings, as CSV, .xlsx, JSON, JSON Lines, GeoJSON or GPX, gzipped or not; repeat it for several"

// formatFlags settle what a file of readings leaves open.
type formatFlags struct {
	task.Format
	columns, where, units []string
}

var formatFlagNames = []string{"column", "where", "unit", "quantity", "date-order", "decimal", "timezone", "position", "sheet"}

func (f *formatFlags) register(flags *pflag.FlagSet, who string) {
	flags.StringArrayVar(&f.columns, "column", nil, who+"`ROLE=NAME` picks the column, or a nested field such as data.pm25, for value, object, time, date, lat, lon, user, unit, quantity, or a quantity's name; where rows name their quantities, QUANTITY=NAME says what they call it")
	flags.StringArrayVar(&f.where, "where", nil, who+"`COLUMN=VALUE` takes only the rows that have this value; repeat it for more values or columns, or give * for any value")
	flags.StringArrayVar(&f.units, "unit", nil, who+"`QUANTITY=UNIT`, or just the unit, is the one that the file's numbers are in, whatever it says")
	flags.StringVar(&f.Quantity, "quantity", "", who+"the `name` of the one quantity to take from a file of several")
	flags.StringVar(&f.DateOrder, "date-order", "", who+"dmy or mdy, for dates such as 03/04/2026")
	flags.StringVar(&f.Decimal, "decimal", "", who+"point or comma, for numbers such as 1,234")
	flags.StringVar(&f.Timezone, "timezone", "", who+"the `zone` of times that name none, such as Europe/Berlin (default: the task's)")
	flags.StringVar(&f.Position, "position", "", who+"`LAT,LON` of a sensor that does not move")
	flags.StringVar(&f.Sheet, "sheet", "", who+"the `name` of a workbook's sheet, if several could hold the readings")
}

func (f *formatFlags) format() (task.Format, error) {
	format := f.Format
	format.Columns, format.Where, format.Units = map[string]string{}, map[string]string{}, map[string]string{}
	for _, choice := range f.columns {
		role, name, paired := strings.Cut(choice, "=")
		if role == "" || !paired {
			return format, fmt.Errorf("--column %q must be a role and a column's name, as in --column value=P2", choice)
		}
		format.Columns[role] = name
	}
	for _, choice := range f.where {
		column, value, paired := strings.Cut(choice, "=")
		if column == "" || !paired {
			return format, fmt.Errorf("--where %q must be a column and a value, as in --where status=ok", choice)
		}
		if earlier, repeated := format.Where[column]; repeated {
			value = earlier + "|" + value
		}
		format.Where[column] = value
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

// follow takes "-" for standard input, and an address for a sensor.
func (f *formatFlags) follow(paths []string, stdin io.Reader) (*task.Feed, error) {
	format, err := f.format()
	if err != nil {
		return nil, err
	}
	var feeds []*task.Feed
	for i, path := range paths {
		var feed *task.Feed
		switch {
		case path == "":
			err = errors.New("--readings is empty: name a file")
		case strings.Contains(path, "://"):
			feed, err = task.FollowSensor(path, format)
		case path != "-":
			feed, err = task.Follow(path, format)
		case slices.Contains(paths[:i], path):
			err = errors.New("--readings names standard input twice")
		default:
			feed, err = task.FollowStream("standard input", stdin, format)
		}
		if err != nil {
			return nil, err
		}
		feeds = append(feeds, feed)
	}
	feeds[0].With = feeds[1:]
	feeds[0].Spell = wording.Flag
	return feeds[0], nil
}

// namesOf lists a feed's parts as messages name them, which leaves out a sensor's password.
func namesOf(feed *task.Feed) string {
	names := []string{feed.Path}
	for _, with := range feed.With {
		names = append(names, with.Path)
	}
	return strings.Join(names, ", ")
}

// moreReadings takes the files after the first of a shell's pattern, as in --readings *.csv.
func moreReadings(cmd *cobra.Command, args []string) error {
	for _, path := range args {
		if !cmd.Flags().Changed("readings") {
			return unknownCommand(cmd, path)
		}
		if err := cmd.Flags().Set("readings", path); err != nil {
			return err
		}
	}
	return nil
}

// unknownCommand has the suggestions that cobra gives only for a command that takes no arguments.
func unknownCommand(cmd *cobra.Command, word string) error {
	err := cobra.NoArgs(cmd, []string{word})
	cmd.SuggestionsMinimumDistance = 2
	if meant := cmd.SuggestionsFor(word); meant != nil {
		return fmt.Errorf("%w: did you mean %s?", err, strings.Join(meant, " or "))
	}
	return err
}

// checkOutsideFolders refuses an output that the next run, or window, would take for readings.
func checkOutsideFolders(output string, inputs []string) error {
	folder, _ := os.Stat(filepath.Dir(output)) // one that is missing is the same as no input
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(folder, info) && follow.IsReadFromFolder(filepath.Base(output)) {
			return fmt.Errorf("cannot write %s: it would be read as readings, with the rest of %s", output, input)
		}
	}
	return nil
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
		if err := checkOutsideFolders(path, inputs); err != nil {
			return err
		}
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
		outputs, _ = cmd.Flags().GetStringArray("out")
	}
	if flag := cmd.Flag("report"); flag != nil {
		outputs = append(outputs, flag.Value.String())
	}
	if slices.ContainsFunc(outputs, results.IsStandardOutput) {
		cmd.SetOut(cmd.ErrOrStderr())
	}
}
