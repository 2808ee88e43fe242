package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
)

type resultsFlags struct {
	inviteFlags
	from, to, average string
	outs, summaries   []string
	omitEmpty         bool
}

func newResultsCommand() *cobra.Command {
	var f resultsFlags
	cmd := &cobra.Command{
		Use:   "results [--from TIME] [--to TIME] [--average day|hour|all] [--out FILE] [--summary FILE]",
		Short: "Export the windows of a recurring task, from its cloud's folder", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.from, "from", "", "take the windows that start at this `time` or later, such as 2026-03-14 or \"2026-03-14 08:00\"")
	flags.StringVar(&f.to, "to", "", "and before this `time`; both are in the task's zone, unless they name one")
	flags.StringArrayVar(&f.outs, "out", nil, outUsage+" (default: CSV on standard output)")
	flags.StringArrayVar(&f.summaries, "summary", nil, "a `file` to write the task's summaries to, as --out does the windows; repeat it for several")
	flags.StringVar(&f.average, "average", "", "give each place's average for each day, for each hour of the day, or over all the windows: day, hour or all")
	flags.BoolVar(&f.omitEmpty, "omit-empty", false, omitEmptyUsage)
	f.register(flags, "the cloud's, if this machine has several: ")
	return cmd
}

func (f *resultsFlags) folder() (history.Folder, error) {
	if f.given() {
		_, dir, err := f.read()
		return history.Folder(dir), err
	}
	if f.dir != "" {
		return history.Folder(f.dir), nil
	}
	base, err := state.Folder("", "")
	found, _ := filepath.Glob(filepath.Join(base, "cloud-*", "history"))
	if err != nil || len(found) != 1 {
		return "", fmt.Errorf("%d clouds have a history in %s: name one's folder with --dir, or give its --invite-file", len(found), base)
	}
	return history.Folder(filepath.Dir(found[0])), nil
}

func (f *resultsFlags) run(cmd *cobra.Command) error {
	if !slices.Contains([]string{"", history.ByDay, history.ByHour, history.Whole}, f.average) {
		return fmt.Errorf("--average %q is not one of day, hour, all", f.average)
	}
	if len(f.summaries) > 0 && f.average != "" && f.average != history.Whole {
		return fmt.Errorf("a summary is too long to average by %s: with --summary, --average can only be all", f.average)
	}
	folder, err := f.folder()
	if err != nil {
		return err
	}
	// Both are chosen first, so that a wrong range writes neither.
	var windows, summaries []time.Time
	if len(f.outs) > 0 || len(f.summaries) == 0 {
		none := fmt.Errorf("%s has no history: only the cloud of a recurring task keeps one, once a window has ended", folder)
		if windows, err = f.choose(folder, "window", none); err != nil {
			return err
		}
	}
	if len(f.summaries) > 0 {
		none := fmt.Errorf("%s has no summary: only the cloud of a task with a [summary] keeps them, once a period has ended", folder)
		if summaries, err = f.choose(folder.Summaries(), "summary", none); err != nil {
			return err
		}
	}
	if err := checkOutputs(slices.Concat(f.outs, f.summaries), nil); err != nil {
		return err
	}
	if err := f.export(cmd, folder, windows, f.outs); err != nil {
		return err
	}
	return f.export(cmd, folder.Summaries(), summaries, f.summaries)
}

// export writes some windows, or their average. With no outs it prints CSV.
func (f *resultsFlags) export(cmd *cobra.Command, folder history.Folder, starts []time.Time, outs []string) error {
	if len(starts) == 0 {
		return nil
	}
	warn := func(err error) { cmd.PrintErrf("warning: %v\n", err) }
	if f.average == "" && len(outs) > 0 {
		return exportHistory(folder, starts, outs, f.omitEmpty, warn)
	}
	sheet, err := historySheet(folder, starts, f.average, f.omitEmpty, warn)
	if err != nil {
		return err
	}
	if len(outs) == 0 {
		return sheet.Encode(cmd.OutOrStdout(), results.CSV)
	}
	return writeSheet(sheet, outs, task.PublicFile, nil)
}

// exportHistory writes some of a folder's windows to each of outs, with the receipt if there is just one window.
// A window that cannot be read is left out, and told to warn. With no windows it writes nothing.
func exportHistory(folder history.Folder, starts []time.Time, outs []string, omitEmpty bool, warn func(error)) error {
	if len(starts) == 0 || len(outs) == 0 {
		return nil
	}
	if len(starts) == 1 {
		result, err := folder.Export(starts[0], omitEmpty)
		if err != nil {
			return err
		}
		return writeAll(result, outs, task.PublicFile, omitEmpty)
	}
	sheet, err := historySheet(folder, starts, "", omitEmpty, warn)
	if err != nil {
		return err
	}
	return writeSheet(sheet, outs, task.PublicFile, nil)
}

// historySheet joins some windows, or averages them by a period. It fails if none can be read.
func historySheet(
	folder history.Folder, starts []time.Time, average string, omitEmpty bool, warn func(error),
) (sheet results.Sheet[task.Line], err error) {
	var damage error
	skipped := func(err error) {
		damage = err
		warn(fmt.Errorf("left out: %w", err))
	}
	if average == "" {
		sheet = history.Sheet(folder, starts, omitEmpty, skipped)
	} else if sheet, err = history.Average(folder, starts, average, skipped); err != nil {
		return sheet, err
	} else if omitEmpty {
		sheet = sheet.WithoutEmpty()
	}
	if sheet.Columns == nil {
		return sheet, damage
	}
	if slices.Contains(sheet.Columns, "unit") {
		warn(errors.New("a quantity's unit changes within these windows, so each line gives its unit"))
	}
	return sheet, nil
}

// choose lists the windows or summaries that start in the range. It returns none if the folder is empty.
func (f *resultsFlags) choose(folder history.Folder, kind string, none error) ([]time.Time, error) {
	all, err := folder.Starts()
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, none
	}
	last, err := history.Latest(folder, all)
	if err != nil {
		return nil, err
	}
	zone := last.Result.Task.Zone()
	bounds := [2]time.Time{all[0], all[len(all)-1].Add(1)}
	for i, text := range []string{f.from, f.to} {
		if text == "" {
			continue
		}
		if bounds[i], err = task.Moment(text).In(zone); err != nil {
			return nil, err
		}
	}
	span := fmt.Sprintf("%s to %s", all[0].In(zone).Format(time.RFC3339), last.End.Format(time.RFC3339))
	if all = slices.DeleteFunc(all, func(start time.Time) bool { return start.Before(bounds[0]) || !start.Before(bounds[1]) }); len(all) == 0 {
		return nil, fmt.Errorf("no %s starts in that range: the history runs from %s", kind, span)
	}
	return all, nil
}

const omitEmptyUsage = "leave the lines with no value out of the result; it still verifies"

func writeAll(result *task.Result, paths []string, mode os.FileMode, omitEmpty bool) error {
	return writeSheet(history.SheetOf(result, omitEmpty), paths, mode, result.Receipt)
}

func writeSheet(sheet results.Sheet[task.Line], paths []string, mode os.FileMode, receipt []byte) error {
	for _, path := range paths {
		if err := sheet.Write(path, mode, receipt); err != nil {
			return err
		}
	}
	return nil
}
