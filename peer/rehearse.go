package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
)

// processesUpTo is the largest crowd that gets a process for each user by default.
const processesUpTo = 100

// maxGuests is more than anyone would open by hand.
const maxGuests = 100

// rehearsalFlags are those that testnet, solve and audit share.
type rehearsalFlags struct {
	testnet.Options
	format          formatFlags
	outs, summaries []string
	home            string
	report          string
}

// A player runs a scenario, and writes its result to outs or, if the task recurs, its results to the scenario's history.
type player func(cmd *cobra.Command, s *testnet.Scenario, outs []string, progress *log.Logger) (task.Report, error)

func newTestnetCommand() *cobra.Command {
	var oneProcess bool
	var page string
	var look soothsum.PageOptions
	var guests int
	var linger func()
	cmd := newRehearsal("testnet", "Run a whole network on this machine, on made-up or given readings",
		func(cmd *cobra.Command, s *testnet.Scenario, outs []string, progress *log.Logger) (task.Report, error) {
			if s.CloudFlags = pageArguments(look); page == "" && len(s.CloudFlags) > 0 {
				return task.Report{}, errNoPage
			}
			if s.OmitEmpty {
				s.CloudFlags = append(s.CloudFlags, "--omit-empty")
			}
			if !cmd.Flags().Changed("in-process") {
				oneProcess = len(s.Users) > processesUpTo
			}
			launch, where := testnet.Launcher(inProcess), "in one process"
			if !oneProcess {
				program, err := os.Executable()
				if err != nil {
					return task.Report{}, err
				}
				processes := testnet.Processes(program, cmd.ErrOrStderr())
				launch, where = func(ctx context.Context, args []string, stdout io.Writer) error {
					return processes(ctx, append(args, "--log-level", cmd.Flag("log-level").Value.String()), stdout)
				}, "as separate processes"
			}
			authorities := "an authority"
			if s.Authorities > 1 {
				authorities = fmt.Sprintf("%d authorities", s.Authorities)
			}
			switch joinable := page != "" && s.Task.Protocol == task.MPC && !s.Task.Recurs(); {
			case guests < 0 || guests > maxGuests:
				return task.Report{}, fmt.Errorf("--guests must be from 0 to %d", maxGuests)
			case joinable:
				s.Guests = guests
				defer func() { linger = s.Linger }()
			case guests > 0 && cmd.Flags().Changed("guests"):
				return task.Report{}, errors.New("--guests needs --http, and --protocol mpc, and a task that does not recur")
			}
			progress.Printf("starting a bootstrap node, %s, a cloud and %d users on 127.0.0.1, %s", authorities, len(s.Users), where)
			s.Page = page
			return s.Play(cmd.Context(), launch, outs, progress)
		})
	cmd.Flags().BoolVar(&oneProcess, "in-process", false, fmt.Sprintf("run the peers in one process (the default above %d users)", processesUpTo))
	cmd.Flags().StringVar(&page, "http", "", httpUsage)
	registerPage(cmd.Flags(), &look, "")
	cmd.Flags().IntVar(&guests, "guests", 1, "with --http under mpc, how many browsers the run waits for, each with a link of its own")
	cmd.PostRun = func(cmd *cobra.Command, _ []string) {
		if page != "" {
			progressOf(cmd).Print(wording.Of(event.PageStays{}))
			<-cmd.Context().Done()
		}
		if linger != nil {
			linger()
		}
	}
	return cmd
}

func newSolveCommand() *cobra.Command {
	return newRehearsal("solve", "Do a testnet's arithmetic with no masks and no network",
		func(cmd *cobra.Command, s *testnet.Scenario, outs []string, progress *log.Logger) (task.Report, error) {
			if s.Task.Recurs() {
				return task.Report{}, solveSeries(cmd.Context(), s, progress)
			}
			result, uploaded, err := s.Solve(cmd.Context())
			if err != nil {
				return task.Report{}, err
			}
			for _, e := range event.OfReferences(result) {
				progress.Print(wording.Of(e))
			}
			report := result.Report()
			report.UploadBytesPerUser = uploaded / int64(report.Users)
			return report, writeAll(result, outs, task.PublicFile, s.OmitEmpty)
		})
}

func newRehearsal(name, summary string, play player) *cobra.Command {
	r := rehearsalFlags{Options: testnet.Options{MayRecur: true}}
	cmd := &cobra.Command{
		Use: name, Short: summary, Args: moreReadings,
		RunE: func(cmd *cobra.Command, _ []string) error { return r.run(cmd, play) },
	}
	r.register(cmd.Flags())
	cmd.Flags().StringArrayVar(&r.outs, "out", nil, outUsage+" (default: in a new temporary folder)")
	cmd.Flags().StringArrayVar(&r.summaries, "summary", nil, "as --out, for the summaries of a task that has them")
	cmd.Flags().StringVar(&r.home, "home", "", "none has a recurring task's users keep their readings near home (default: each guesses its home, as a device does)")
	cmd.Flags().BoolVar(&r.OmitEmpty, "omit-empty", false, omitEmptyUsage)
	return cmd
}

func (r *rehearsalFlags) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringArrayVar(&r.Readings, "readings", nil, readingsUsage+"; with a user column, a column for each user, or a file for each (default: a made-up city)")
	r.format.register(flags, "")
	flags.StringVar(&r.References, "references", "", "a CSV `file` of known answers for the run to use, in place of the task's")
	flags.StringVar(&r.Truth, "truth", "", "a CSV `file` with the columns object and value, to measure the error against")
	flags.IntVar(&r.Users, "users", 0, "users in the made-up city (default 20)")
	flags.IntVar(&r.Objects, "objects", 0, "give the made-up city this many named streets, in place of its map")
	flags.StringVar(&r.Task, "task", "", "the task `file` (default: inferred from the readings)")
	flags.StringVar(&r.Protocol, "protocol", "", "rounds, the paper's, or mpc, in which users upload once (default: the task's, or rounds)")
	flags.StringVar(&r.Kind, "kind", "", "what the readings are: number or label (default: what the file shows)")
	flags.StringVar(&r.Scale, "scale", "", "how the numbers in --readings are averaged: linear, decibel or log (default: decibel if that is their unit, or linear)")
	flags.BoolVar(&r.Ordered, "ordered", false, "the values in --readings are ratings, so a near miss counts for more than a far one")
	flags.StringVar(&r.Method, "method", "", "robust or crh for numbers, confusion or crh for labels (default: the task's, or the first of each)")
	flags.IntVar(&r.Authorities, "authorities", 0, "how many authorities deal keys (default: as many as the task names, or 1; mpc takes 2)")
	flags.IntVar(&r.MinObservers, "min-observers", 0, "withhold objects with fewer observers (default: the task's floor, or 3)")
	flags.BoolVar(&r.Exact, "exact", false, "turn the dither off")
	flags.Float64Var(&r.Epsilon, "epsilon", 0, "make the run differentially private, with this budget (default: the task's)")
	flags.Float64Var(&r.Delta, "delta", 0, "the delta that goes with epsilon (default: the task's, or 1e-6)")
	flags.Float64Var(&r.Leave, "leave", 0, "the `share` of users that vanish in the middle of the run, which ends it unless there is an epsilon")
	flags.Uint64Var(&r.Seed, "seed", 0, "fixes the made-up data, the dither and the noise, never a mask (default: random)")
	flags.StringVar(&r.report, "report", "", "a `file` to write the run's figures to, as JSON")
}

func (r *rehearsalFlags) check(given func(flag string) bool) error {
	switch {
	case slices.Contains(r.Readings, ""):
		return errors.New("--readings is empty: name a file")
	case r.Readings != nil && (given("users") || given("objects")):
		return errors.New("--users and --objects size the made-up city, which --readings replaces")
	case r.Readings == nil && r.Truth != "":
		return errors.New("--truth needs --readings")
	case (r.Task != "" || len(r.Readings) == 0) && (r.Scale != "" || r.Ordered):
		return errors.New("--scale and --ordered are for --readings with no --task: a task file has keys of those names")
	case r.Task != "" && given("objects"):
		return errors.New("--task lists the objects, so --objects cannot be given too")
	case given("users") && r.Users < 1, given("objects") && r.Objects < 1:
		return errors.New("--users and --objects must be at least 1")
	case given("authorities") && (r.Authorities < 1 || r.Authorities > task.MaxAuthorities):
		return fmt.Errorf("--authorities must be from 1 to %d", task.MaxAuthorities)
	case given("epsilon") && r.Epsilon == 0, given("delta") && r.Delta == 0:
		return errors.New("--epsilon and --delta must be above 0")
	case given("min-observers") && r.MinObservers < 1:
		return errors.New("--min-observers must be at least 1")
	case r.home != "" && r.home != home.None:
		return errors.New("in a rehearsal --home can only be none: each user has a home of its own")
	case !(r.Leave >= 0 && r.Leave <= 1):
		return errors.New("--leave is a share from 0 to 1, as in --leave 0.3")
	}
	return nil
}

// prepare checks the flags, and says what will be rehearsed.
func (r *rehearsalFlags) prepare(cmd *cobra.Command, progress *log.Logger) (scenario *testnet.Scenario, err error) {
	if r.Format, err = r.format.format(); err != nil {
		return nil, err
	}
	if err := r.check(cmd.Flags().Changed); err != nil {
		return nil, err
	}
	r.ShowHomes = r.home == home.None
	if r.Ordered {
		r.Kind = cmp.Or(r.Kind, task.Label)
	}
	if !cmd.Flags().Changed("seed") {
		r.Seed = rand.Uint64N(1_000_000)
	}
	if scenario, err = testnet.NewScenario(cmd.Context(), r.Options, progress); err != nil {
		return nil, err
	}
	switch {
	case r.summaries != nil && scenario.Task.Summary == nil:
		return nil, errors.New("--summary needs a --task that has a [summary]")
	case r.report != "" && r.MayRecur && scenario.Task.Recurs():
		return nil, errors.New("--report is for a single run, and this task recurs")
	}
	if err := checkOutputs(slices.Concat(r.outs, r.summaries, []string{r.report}), slices.Concat(scenario.Task.Files(), r.Readings, []string{r.Truth, r.Task})); err != nil {
		return nil, err
	}
	progress.Printf("%s\nseed: %d", terms.Describe(scenario.Task), r.Seed)
	return scenario, nil
}

func (r *rehearsalFlags) run(cmd *cobra.Command, play player) error {
	start, progress := time.Now(), progressOf(cmd)
	scenario, err := r.prepare(cmd, progress)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "soothsum-result-")
	if err != nil {
		return err
	}
	defer os.Remove(dir) // succeeds only if the run left nothing in it
	if len(r.outs) == 0 {
		r.outs = []string{filepath.Join(dir, "truths.csv")}
	}
	if scenario.Task.Recurs() {
		return r.runSeries(cmd, play, scenario, dir, start)
	}
	// A stream cannot be read back, and a testnet's cloud has a standard output of its own.
	files := slices.Clone(r.outs)
	for i, out := range r.outs {
		if results.IsStream(out) {
			files[i] = filepath.Join(dir, fmt.Sprintf("%d.%s", i, results.FormatOf(out)))
			defer os.RemoveAll(dir)
		}
	}
	report, err := play(cmd, scenario, files, progress)
	if err == nil {
		err = copyToStreams(files, r.outs)
	}
	if err != nil {
		return err
	}
	if len(scenario.Known) > 0 {
		sheet, err := task.ReadSheet(files[0])
		if err != nil {
			return err
		}
		report.Scores = scenario.Score(slices.Collect(sheet.Lines))
	}
	report.Readings, report.Seconds = scenario.Readings(), time.Since(start).Seconds()
	summarise(progress, report, strings.Join(r.outs, ", "))
	if scenario.Task.Private() && report.Withheld > report.Objects/2 {
		progress.Print("most objects are withheld: to stand out from the noise they need more users, fewer objects or a larger epsilon")
	}
	if r.report == "" {
		return nil
	}
	return report.Write(r.report)
}

func copyToStreams(files, outs []string) error {
	for i, out := range outs {
		if files[i] == out {
			continue
		}
		text, err := os.ReadFile(files[i])
		if err == nil {
			err = results.WriteWhole(out, task.PublicFile, func(w io.Writer) error { _, err := w.Write(text); return err })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func inBrackets(name string) string {
	if name == "" {
		return ""
	}
	return " (" + name + ")"
}

func summarise(to *log.Logger, report task.Report, out string) {
	to.Printf("%s, in %.1f s\n\n", report, report.Seconds)
	for _, score := range report.Scores {
		if e := score.Errors; e != nil {
			to.Printf("mean absolute error over %d objects%s\n  soothsum      %.4g\n  plain mean    %.4g\n  plain median  %.4g\n  95%% intervals hold %.1f%% of the truths\n\n",
				score.Objects, inBrackets(score.Quantity), e.Soothsum, e.Mean, e.Median, 100*e.Covered)
		} else {
			to.Printf("labels right, of %d objects%s\n  soothsum      %.1f%%\n  plain vote    %.1f%%\n  the uncertainties foretell %.1f%%\n\n",
				score.Objects, inBrackets(score.Quantity), 100*score.Accuracy.Soothsum, 100*score.Accuracy.Vote, 100*score.Accuracy.Expected)
		}
	}
	if report.DownloadBytesPerUser > 0 {
		to.Printf("traffic for each user: %.1f kB up, %.1f kB down", float64(report.UploadBytesPerUser)/1000, float64(report.DownloadBytesPerUser)/1000)
	}
	if report.ServerBytes > 0 {
		to.Printf("traffic between the servers: %.1f MB, or %.1f kB a reading", float64(report.ServerBytes)/1e6, float64(report.ServerBytes)/1000/float64(report.Readings))
	}
	to.Printf("result: %s", out)
}
