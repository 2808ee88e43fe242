package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/paulmach/orb"
	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/task"
)

// shownReadings is how many of a contribution `peer check` lists unasked.
const shownReadings = 12

// usualCrowd is the size that it also estimates for, if a task names none.
const usualCrowd = 200

type checkFlags struct {
	task     string
	readings []string
	format   formatFlags
	home     string
	all      bool
}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use: "check --task FILE [--readings FILE]", Short: "Show, offline, whom a task asks you to trust and what a file would contribute", Args: moreReadings,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.task, "task", "", "the task `file`")
	flags.StringArrayVar(&f.readings, "readings", nil, readingsUsage)
	f.format.register(flags, "")
	flags.StringVar(&f.home, "home", "", homeUsage)
	flags.BoolVar(&f.all, "all", false, "list the whole contribution, and not only its start")
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command) error {
	to := progressOf(cmd)
	if f.task == "" {
		return errors.New("check needs --task")
	}
	t, err := task.Load(f.task)
	if err != nil {
		return err
	}
	if err := cmp.Or(terms.CheckProtocol(t), t.CheckHomes()); err != nil {
		return fmt.Errorf("%s: %w", f.task, err)
	}
	var ofReferences strings.Builder
	if err := checkReferences(t, log.New(&ofReferences, "", 0)); err != nil {
		return err
	}
	to.Printf("%s\n%s\nwhom it asks you to trust:\n  %s", terms.Describe(t), &ofReferences, strings.Join(terms.Trust(t), "\n  "))
	if t.Protocol == task.MPC {
		if err := showLoad(to, t); err != nil {
			return err
		}
	}
	if f.readings == nil {
		return nil
	}
	setting, err := home.Parse(cmp.Or(f.home, f.format.Position))
	if err != nil {
		return err
	}
	feed, err := f.format.follow(f.readings, cmd.InOrStdin())
	if err != nil {
		return err
	}
	source, err := readings.Open(feed)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := source.Await(cmd.Context()); err != nil {
		return err
	}
	whole := t
	if t.Recurs() {
		if whole, err = readings.Spanning(t, source); err != nil {
			return err
		}
	}
	device, homes, err := deviceFor(whole, t.HidesHomes(), source, &home.Resident{Setting: setting})
	if err != nil {
		return err
	}
	selection, err := device.Select(whole, source)
	if err != nil && selection.Notes == nil {
		return err
	}
	to.Printf("\n%s", namesOf(feed))
	for _, note := range slices.Concat(selection.Notes, selection.Warnings) {
		to.Printf("  %s", note)
	}
	if err == nil {
		f.showContribution(to, whole, selection)
	}
	showLeftOut(to, selection)
	showHomes(to, homes, setting)
	if err != nil || t.Protocol != task.MPC {
		return err
	}
	if err := checkUploads(t, whole, selection.Users[0].Readings); err != nil || t.Summary == nil {
		return err
	}
	start, end := whole.Period()
	return f.showSummaries(to, t, start, end, source, setting)
}

// deviceFor has its gaps right around home, since the offset that a user's folder has is a secret.
func deviceFor(run *task.Task, hidesHomes bool, source readings.Source, resident *home.Resident) (_ readings.Device, homes []orb.Point, err error) {
	if !hidesHomes {
		return readings.Device{}, nil, nil
	}
	gaps, err := readings.Gaps(run, source, resident)
	return readings.Device{Gaps: gaps}, resident.Homes(), err
}

func showHomes(to *log.Logger, homes []orb.Point, setting home.Setting) {
	const most = 3
	for _, place := range homes[:min(len(homes), most)] {
		to.Printf("  near home means within %d m of %.5f,%.5f", home.Radius, place.Lat(), place.Lon())
	}
	if len(homes) > most {
		to.Printf("  and of %d more places", len(homes)-most)
	}
	if homes != nil {
		to.Printf("  your peer moves that circle by a secret offset of up to %d m", home.MostOffset)
		to.Print("  after its first map, it also leaves out the cells where you head straight to or from home on more than one day")
	}
	if homes != nil && setting.IsGuessed() {
		to.Print("  home is taken to be where most walks begin or end: if that is wrong, give --home LAT,LON")
	}
}

// showSummaries shows what goes to each summary that has readings between two times.
func (f *checkFlags) showSummaries(to *log.Logger, series *task.Task, start, end time.Time, source readings.Source, setting home.Setting) error {
	next, resident := start, &home.Resident{Setting: setting}
	if series.Time != nil && series.Time.Start != "" { // or else only its cloud knows when it began
		next, _ = series.Window(time.Time{}).Period()
	}
	for summary := series.SummaryFrom(next); summary != nil && next.Before(end); summary = series.SummaryFrom(next) {
		if _, next = summary.Period(); !next.After(start) {
			continue
		}
		device, homes, err := deviceFor(summary, summary.HidesHomes(), source, resident)
		if err != nil {
			return err
		}
		selection, err := device.Select(summary, source)
		to.Printf("\nthe summary until %s, whose numbers are set against the area's level before they are sent:", next.Format(time.RFC3339))
		switch {
		case errors.Is(err, readings.ErrNothingUsable):
			to.Print("\nit would contribute nothing")
		case err != nil:
			return err
		default:
			f.showContribution(to, summary, selection)
			err = checkUploads(summary, summary, selection.Users[0].Readings)
		}
		selection.Blank = 0 // these have been listed for the windows
		selection.LeftOut = slices.DeleteFunc(selection.LeftOut, func(o *readings.Omission) bool { return o.Reason != readings.NearHome })
		showLeftOut(to, selection)
		showHomes(to, homes, setting)
		if err != nil && !errors.Is(err, readings.ErrNothingUsable) {
			return err
		}
	}
	return nil
}

// showLoad estimates what a run takes of each server.
func showLoad(to *log.Logger, t *task.Task) error {
	if !t.Recurs() {
		return showLoadOf(to, "the run", t)
	}
	window := t.Window(time.Time{})
	if err := showLoadOf(to, "each window", window); err != nil || t.Summary == nil {
		return err
	}
	start, _ := window.Period()
	return showLoadOf(to, "each summary", t.SummaryFrom(start))
}

func showLoadOf(to *log.Logger, run string, t *task.Task) error {
	plan, err := mpc.NewPlan(t)
	if err != nil {
		return err
	}
	users := plan.PlannedUsers()
	to.Printf("\nwhat %s takes of each of the three servers, at most:", run)
	for _, users := range slices.Compact([]int{users, min(max(users, usualCrowd), plan.MaxUsers)}) {
		memory, traffic := humanize.Bytes(uint64(plan.Memory(users))), humanize.Bytes(uint64(plan.Traffic(users)))
		to.Printf("  with %d users who send all that max_readings allows, %s of memory and %s sent", users, memory, traffic)
	}
	return plan.CheckRisk(users)
}

// checkUploads refuses more readings than max_readings, in any window of those that whole spans.
func checkUploads(series, whole *task.Task, own []task.Reading) error {
	layout, byWindow := whole.Layout(), map[time.Time][]task.Reading{}
	for _, r := range own {
		var start time.Time
		if _, bucket, _ := layout.Locate(r.Object); series.Recurs() && !series.IsSummary {
			start, _ = cmp.Or(series.Window(layout.BucketStart(bucket)), whole).Period()
		}
		byWindow[start] = append(byWindow[start], r)
	}
	plan, err := mpc.NewPlan(whole)
	for _, readings := range byWindow {
		if err == nil {
			err = plan.CheckReadings(readings)
		}
	}
	return err
}

func (f *checkFlags) showContribution(to *log.Logger, t *task.Task, selection readings.Selection) {
	own := selection.Users[0].Readings
	to.Printf("\nit would contribute %s, masked, from %s:",
		names.Counted(len(own), "object"), names.Counted(selection.Used, "reading"))
	shown := own
	if !f.all {
		shown = own[:min(len(own), shownReadings)]
	}
	for line := range t.Own(shown) {
		to.Printf("  %s = %s", line.Title(), line.Value)
	}
	if len(shown) < len(own) {
		to.Printf("  and %d more (see --all)", len(own)-len(shown))
	}
}

func showLeftOut(to *log.Logger, selection readings.Selection) {
	if selection.Blank == 0 && len(selection.LeftOut) == 0 {
		to.Print("\nnothing is left out")
		return
	}
	to.Print("\nleft out:")
	for _, omission := range selection.LeftOut {
		to.Printf("  %d × a reading that %s", omission.Count, omission.Reason)
		for _, example := range omission.Examples() {
			to.Printf("      %s", example)
		}
	}
	if selection.Blank > 0 {
		to.Printf("  %d × a missing value", selection.Blank)
	}
}

func checkReferences(t *task.Task, to *log.Logger) error {
	if t.Recurs() {
		return readings.CheckReferences(t, to)
	}
	return readings.LoadReferences(t, to)
}
