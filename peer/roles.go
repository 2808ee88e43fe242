package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/roles/cloud"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/truth"
	"github.com/soothsum/soothsum/wire"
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
	if len(f.listen) == 0 {
		f.listen = []string{everyInterface(r.port)}
	}
	if f.testnetChild {
		cmd.SetContext(testnet.Leashed(cmd.Context()))
	}
	return r.run(cmd, f)
}

func (f *roleFlags) serverConfig(cmd *cobra.Command, dir string) (config bootstrap.ServerConfig, err error) {
	config = bootstrap.ServerConfig{Dir: dir, Wait: f.wait.Duration, Progress: progressOf(cmd)}
	if config.Listen, err = parseAddresses("listen", f.listen); err != nil {
		return config, err
	}
	if config.Announce, err = parseAddresses("announce", f.announce); err != nil {
		return config, err
	}
	for i, address := range config.Announce {
		config.Announce[i], _ = peer.SplitAddr(address) // the ID is added again where it is needed
	}
	config.Bootstrap, err = parseAddresses("bootstrap", f.bootstrap)
	return config, err
}

// serve runs a server, for which being told to stop is the normal end.
func (f *roleFlags) serve(cmd *cobra.Command, run func(context.Context, bootstrap.ServerConfig) error) error {
	dir, err := stateDir(f.dir, f.role)
	if err != nil {
		return err
	}
	config, err := f.serverConfig(cmd, dir)
	if err != nil {
		return err
	}
	if err := run(cmd.Context(), config); cmd.Context().Err() == nil {
		return err
	}
	return nil
}

func runBootstrap(cmd *cobra.Command, f *roleFlags) error {
	authority, err := peer.Decode(f.authority)
	if err != nil && f.authority != "" {
		return fmt.Errorf("--authority %q is not a peer ID: `peer id` prints the authority's", f.authority)
	}
	return f.serve(cmd, func(ctx context.Context, config bootstrap.ServerConfig) error {
		return bootstrap.Serve(ctx, config, authority)
	})
}

func runAuthority(cmd *cobra.Command, f *roleFlags) error {
	return f.serve(cmd, func(ctx context.Context, server bootstrap.ServerConfig) error {
		return ta.Serve(ctx, ta.Config{ServerConfig: server, Policy: ta.Policy{Floors: f.floors, AllowedReruns: f.allowedReruns}})
	})
}

// participant reads an invite, which must be for the role.
func (f *roleFlags) participant(role wire.Role) (invite wire.Invite, dir string, err error) {
	if invite, dir, err = f.read(); err == nil && invite.Token.Role() != role {
		err = fmt.Errorf("this is a %s's invite: `peer invite --cloud` makes a cloud's, and `peer invite` a user's", invite.Token.Role())
	}
	return invite, dir, err
}

func (f *roleFlags) seed() *truth.Seed {
	if len(f.testnetSeed) != len(truth.Seed{}) {
		return nil
	}
	return (*truth.Seed)(f.testnetSeed)
}

func runCloud(cmd *cobra.Command, f *roleFlags) (err error) {
	config := cloud.Config{ResendAfter: cloud.DefaultResendAfter, Abandon: f.abandon, Seed: f.seed()}
	if config.Task, err = task.Load(f.task); err != nil {
		return err
	}
	if config.Invite, config.Dir, err = f.participant(wire.Cloud); err != nil {
		return err
	}
	if config.ServerConfig, err = f.serverConfig(cmd, config.Dir); err != nil {
		return err
	}
	if !cmd.Flags().Changed("listen") && len(f.announce) == 0 {
		config.Spare, _ = parseAddresses("listen", []string{everyInterface(0)}) // it is well formed
	}
	if err := checkOutputs(append(f.outs, f.report), append(config.Task.Files(), f.inviteFile, f.task)); err != nil {
		return err
	}
	var report task.Report
	start := time.Now()
	config.Store = func(result *task.Result) error {
		if err := writeAll(result.Sheet(), f.outs, task.PublicFile); err != nil {
			return fmt.Errorf("%w; the result is saved, and the same command writes it again", err)
		}
		report = result.Report()
		config.Progress.Printf("%s\nresult: %s", report, strings.Join(f.outs, ", "))
		return nil
	}
	traffic, err := cloud.Run(cmd.Context(), config)
	if err != nil || f.report == "" {
		return err
	}
	report.Seconds = time.Since(start).Seconds()
	report.UploadBytesPerUser, report.DownloadBytesPerUser = traffic.Uploaded/int64(report.Users), traffic.Downloaded/int64(report.Users)
	return report.Write(f.report)
}

func runUser(cmd *cobra.Command, f *roleFlags) (err error) {
	config := user.Config{Join: f.join, Abandon: f.abandon, Floors: f.floors, Wait: f.wait.Duration, TaskWait: f.taskWait.Duration, DitherSeed: f.seed(), Progress: progressOf(cmd)}
	if config.Readings, err = f.format.read(f.readings); err != nil {
		return err
	}
	if config.Invite, config.Dir, err = f.participant(wire.User); err != nil {
		return err
	}
	if err := checkOutputs(f.outs, []string{f.inviteFile, f.readings}); err != nil {
		return err
	}
	config.BeforeUpload = func(round int) error {
		if f.testnetLeaveAt > 0 && round >= f.testnetLeaveAt {
			return testnet.ErrVanished
		}
		return nil
	}
	config.Store = func(outcome *user.Outcome) error {
		outs := f.outs
		if len(outs) == 0 {
			outs = []string{filepath.Join(config.Dir, "truths-"+outcome.Run.String()+".csv")}
		}
		if err := writeAll(outcome.Result.Sheet(), outs, task.PrivateFile); err != nil {
			return err
		}
		config.Progress.Printf("%s\nresult: %s", outcome.Result.Report(), strings.Join(outs, ", "))
		for _, score := range outcome.Scores {
			config.Progress.Printf("your reliability%s: %.2f (0 is useless, 0.5 is average for this crowd, 1 is flawless; nobody else sees it)",
				ofQuantity(outcome.Result.Task.Measured()[score.Quantity].Name), score.Reliability)
		}
		if len(outcome.Scores) == 0 {
			config.Progress.Print("your reliability: unknown, as the run did not compare any of your readings with others")
		}
		return nil
	}
	return user.Run(cmd.Context(), config)
}
