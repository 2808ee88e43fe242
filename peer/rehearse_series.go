package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum/internal/history"
	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
)

// runSeries plays a recurring task into a history, and exports that as `peer results` would. dir takes the files that have no name.
func (r *rehearsalFlags) runSeries(cmd *cobra.Command, play player, s *testnet.Scenario, dir string, start time.Time) error {
	folder, err := os.MkdirTemp("", "soothsum-history-")
	if err != nil {
		return err
	}
	s.History = history.Folder(folder)
	if page := cmd.Flag("http"); page != nil && page.Changed { // the page stays up, and reads the history
		stayUp := cmd.PostRun
		cmd.PostRun = func(cmd *cobra.Command, args []string) {
			stayUp(cmd, args)
			os.RemoveAll(folder)
		}
	} else {
		defer os.RemoveAll(folder)
	}
	progress := progressOf(cmd)
	if _, err := play(cmd, s, nil, progress); err != nil {
		os.RemoveAll(folder)
		return err
	}
	progress.Printf("rehearsed %s, in %.1f s", names.Counted(len(s.Users), "user"), time.Since(start).Seconds())
	if err := r.export(cmd, s.History, "windows", r.outs); err != nil || s.Task.Summary == nil {
		return err
	}
	if r.summaries == nil {
		r.summaries = []string{filepath.Join(dir, "summary.csv")}
	}
	return r.export(cmd, s.History.Summaries(), "summaries", r.summaries)
}

// export writes all of a history's runs, and says how many have values.
func (r *rehearsalFlags) export(cmd *cobra.Command, folder history.Folder, what string, outs []string) error {
	starts, err := folder.Starts()
	if err != nil {
		return err
	}
	withheld, values := 0, 0
	for _, start := range starts {
		window, err := folder.Load(start)
		if err != nil {
			return err
		}
		report := window.Result.Report()
		values += report.Objects - report.Withheld
		if report.Withheld == report.Objects {
			withheld++
		}
	}
	warn := func(err error) { cmd.PrintErrf("warning: left out: %v\n", err) }
	if err := exportHistory(folder, starts, outs, r.OmitEmpty, warn); err != nil {
		return err
	}
	progressOf(cmd).Printf("%s: %d (%d withheld), with %s: %s", what, len(starts), withheld, names.Counted(values, "value"), strings.Join(outs, ", "))
	return nil
}

// solveSeries saves each run in the scenario's history. It says each thing about the references once.
func solveSeries(ctx context.Context, s *testnet.Scenario, progress *log.Logger) error {
	told := map[event.Event]bool{}
	return s.SolveSeries(ctx, func(run testnet.Run) error {
		t := run.Result.Task
		for _, e := range event.OfReferences(run.Result) {
			if !told[e] {
				progress.Printf("first in the run from %s: %s", t.Time.Start, wording.Of(e))
			}
			told[e] = true
		}
		if t.IsSummary {
			progress.Printf("the summary from %s %s", t.Time.Start, outcomeOf(run.Result, run.Withheld))
		}
		return s.History.Of(t).Save(run.Result, run.Withheld)
	})
}

func outcomeOf(result *task.Result, withheld string) string {
	if withheld != "" {
		return "is withheld: " + withheld
	}
	return result.Report().String()
}
