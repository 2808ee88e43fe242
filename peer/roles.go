package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/metrics"
	"github.com/soothsum/soothsum/internal/rehearsal"
	"github.com/soothsum/soothsum/internal/rounds"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/internal/wording"
	cloudrole "github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/task"
)

func (f *roleFlags) run(cmd *cobra.Command) error {
	r, known := roles[f.role]
	switch {
	case cmd.Flags().NFlag() == 0:
		return cmd.Help()
	case !known:
		return errors.New("--role must be bootstrap, ta, cloud or user")
	}
	if err := r.check(f.role, cmd.Flags()); err != nil {
		return err
	}
	f.script = rehearsal.Script{LeaveAt: f.testnetLeaveAt, OnEvent: wording.To(progressOf(cmd))}
	if len(f.testnetSeed) == len(rounds.Seed{}) {
		f.script.Seed = (*rounds.Seed)(f.testnetSeed)
	}
	if f.testnetCrowds != "" {
		text, err := os.ReadFile(f.testnetCrowds)
		if err = cmp.Or(err, json.Unmarshal(text, &f.script.Crowds)); err != nil {
			return err
		}
	}
	if f.testnetEvents {
		f.script.OnEvent = testnet.SendEvents(cmd.OutOrStdout())
		f.script.Haste = math.MaxInt32 // a testnet's users have nobody to hide their order from
		cmd.SetOut(io.Discard)
	}
	if f.testnetChild {
		cmd.SetContext(testnet.Leashed(cmd.Context()))
	}
	if f.metrics != "" {
		url, stop, err := serveHTTP(cmd, "metrics", f.metrics, "", metrics.Handler())
		if err != nil {
			return err
		}
		defer stop()
		progressOf(cmd).Printf("metrics: %smetrics", url)
	}
	if f.role != "user" {
		defer runtime.KeepAlive(make([]byte, ballastBytes))
	}
	return r.run(cmd, f)
}

// ballastBytes are never touched, and only make Go collect garbage less often. A server's own heap is so small that it
// would spend a sixth of its time on that.
const ballastBytes = 32 << 20

func (f *roleFlags) options(cmd *cobra.Command) soothsum.Options {
	options := soothsum.Options{Dir: f.dir, Wait: f.wait.Duration, Progress: cmd.OutOrStdout()}
	rehearsal.Give(&options.Rehearsal, f.script)
	return options
}

func runBootstrap(cmd *cobra.Command, f *roleFlags) error {
	node := soothsum.Bootstrap{Authority: f.authority, Others: f.bootstrap, Addresses: f.Addresses, Options: f.options(cmd)}
	return node.Serve(cmd.Context())
}

func runAuthority(cmd *cobra.Command, f *roleFlags) (err error) {
	authority := soothsum.Authority{
		Bootstrap: f.bootstrap, Floors: f.floors, AllowedReruns: f.allowedReruns, AllowRevises: f.allowRevises,
		MaxMemory: int64(f.maxMemory), AdmitFrom: f.admitFrom, Partner: f.partner, PageURL: f.url, Addresses: f.Addresses, Options: f.options(cmd),
	}
	if f.http != "" {
		if authority.Page, err = listenHTTP(cmd, "http", f.http); err != nil {
			return err
		}
	}
	return authority.Serve(cmd.Context())
}

func runCloud(cmd *cobra.Command, f *roleFlags) (err error) {
	cloud := &soothsum.Cloud{Abandon: f.abandon, Recall: f.http != "", Addresses: f.Addresses, Options: f.options(cmd)}
	if cloud.Task, err = task.Load(f.task); err != nil {
		return err
	}
	switch recurs := cloud.Task.Recurs(); {
	case !recurs && len(f.outs) == 0:
		return errors.New("--role cloud needs --out")
	case cloud.Task.Summary == nil && len(f.summaries) > 0:
		return errors.New("--summary is for a task with a [summary]")
	case f.http == "" && len(pageArguments(f.page)) > 0:
		return errNoPage
	case f.http == "" && f.url != "":
		return errors.New("--url is the address of the page that --http serves, so it needs that")
	case recurs && f.report != "":
		return errors.New("--report is for a single run: for a recurring task, see --metrics and `peer results`")
	}
	if cloud.Invites, err = f.texts(); err != nil {
		return err
	}
	if err := checkOutputs(slices.Concat(f.outs, f.summaries, []string{f.report}), slices.Concat(cloud.Task.Files(), f.inviteFiles, []string{f.task})); err != nil {
		return err
	}
	progress := progressOf(cmd)
	cloud.OnResult = func(result *task.Result) error {
		outs := f.outsFor(result)
		if err := writeAll(result, outs, task.PublicFile, f.omitEmpty); err != nil {
			return fmt.Errorf("%w; the result is saved, and the same command writes it again", err)
		}
		if result.Users > 0 {
			progress.Print(result.Report())
		}
		if len(outs) > 0 {
			progress.Printf("result: %s", strings.Join(outs, ", "))
		}
		return nil
	}
	if f.http != "" {
		page, err := cloud.PageWith(f.page)
		if err != nil {
			return err
		}
		proxied, err := hostOf(f.url)
		if err != nil {
			return err
		}
		url, stop, err := serveHTTP(cmd, "http", f.http, proxied, page)
		if err != nil {
			return err
		}
		defer stop()
		f.script.OnEvent(event.PageServed{URL: url})
		if f.url != "" {
			progress.Printf("through the proxy, it is at %s", f.url)
		}
	}
	if _, err = cloud.Run(cmd.Context()); err == nil && f.report != "" && cloud.Report().Users > 0 {
		err = cloud.Report().Write(f.report)
	}
	// The page says why a run has failed. Any other error ends the process, so that it can be started again.
	if (err == nil || cloudrole.Failed(err) && !f.testnetEvents) && f.http != "" && cmd.Context().Err() == nil {
		if err != nil {
			progress.Printf("the run has no result: %s", wording.Error(err))
		}
		f.script.OnEvent(event.PageStays{})
		<-cmd.Context().Done()
	}
	return err
}

func (f *roleFlags) outsFor(result *task.Result) []string {
	if result.Task.IsSummary {
		return f.summaries
	}
	return f.outs
}

func runUser(cmd *cobra.Command, f *roleFlags) (err error) {
	user := soothsum.User{Task: f.join, Home: f.home, TaskWait: f.taskWait.Duration, Floors: f.floors, AllowReuse: f.allowReuse, Abandon: f.abandon, NoWait: f.noWait, Options: f.options(cmd)}
	if f.readings == nil && !f.withdraw {
		return errors.New("--role user needs --readings")
	}
	if f.withdraw {
		if user.Invites, err = f.texts(); err != nil {
			return err
		}
		return user.Withdraw(cmd.Context())
	}
	feed, err := f.format.follow(f.readings, cmd.InOrStdin())
	if err != nil {
		return err
	}
	if user.Invites, err = f.texts(); err != nil {
		return err
	}
	if err := checkOutputs(slices.Concat(f.outs, f.summaries), append(f.inviteFiles, f.readings...)); err != nil {
		return err
	}
	user.Readings, user.OnOutcome = feed, func(outcome *soothsum.Outcome) error { return f.keep(cmd, outcome) }
	_, err = user.Run(cmd.Context())
	return err
}

func (f *roleFlags) keep(cmd *cobra.Command, outcome *soothsum.Outcome) error {
	outs, progress, recurs := f.outsFor(outcome.Result), progressOf(cmd), outcome.Result.Task.Recurs()
	latest, scores := "truths-latest.csv", "reliability.txt"
	if outcome.Result.Task.IsSummary {
		latest, scores = "summary-latest.csv", "summary-reliability.txt"
	}
	if len(outs) == 0 && recurs {
		outs = []string{filepath.Join(outcome.Dir, latest)}
	} else if len(outs) == 0 {
		outs = []string{filepath.Join(outcome.Dir, "truths-"+outcome.Run+".csv")}
	}
	if err := writeAll(outcome.Result, outs, task.PrivateFile, f.omitEmpty); err != nil {
		return err
	}
	progress.Print(outcome.Result.Report())
	progress.Printf("result: %s", strings.Join(outs, ", "))
	if !recurs && f.logFormat != jsonLogs {
		progress.Print(describeReliability(outcome))
		return nil
	}
	// A service's output is a log, which the score must stay out of.
	path := filepath.Join(outcome.Dir, scores)
	progress.Printf("your reliability is in %s", path)
	if outcome.Faulty != nil {
		progress.Print("warning: that file has a note about your sensor")
	}
	return state.WriteFile(path, []byte(describeReliability(outcome)))
}

func describeReliability(outcome *soothsum.Outcome) (text string) {
	for _, name := range slices.Sorted(maps.Keys(outcome.Reliability)) {
		text += fmt.Sprintf("your reliability%s: %.2f (0 is useless, 0.5 is average for this crowd, 1 is flawless; nobody else sees it)\n", ofQuantity(name), outcome.Reliability[name])
	}
	for _, name := range slices.Sorted(maps.Keys(outcome.Comparisons)) {
		c := outcome.Comparisons[name]
		text += fmt.Sprintf("your recent mean%s is %.3g, and the area's %.3g. A sound sensor can differ from its area, as beside a road\n", ofQuantity(name), c.Own, c.Area)
	}
	for _, name := range outcome.Faulty {
		sign := "it is far from the others in the same places"
		if outcome.Comparisons[name].Stuck {
			sign = "it has hardly varied while the area has, so it seems to be stuck"
		}
		text += fmt.Sprintf("your sensor%s may be faulty: %s\n", ofQuantity(name), sign)
	}
	if text == "" {
		text = "your reliability: unknown, as the run did not compare any of your readings with others\n"
	}
	for _, name := range slices.Sorted(maps.Keys(outcome.Standing)) {
		text += fmt.Sprintf("over recent windows%s: %.2f\n", ofQuantity(name), outcome.Standing[name])
	}
	return text
}
