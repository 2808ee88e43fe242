// Command peer is every role of a Soothsum network, and its rehearsals.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/rehearsal"
	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/task"
)

// The exit codes. Go itself uses 2, for a crash.
const (
	exitFailed      = 1
	exitWaiting     = 3
	exitTooFewUsers = 4
	exitRefused     = 5
	exitCheckFailed = 6
	exitLinkLost    = 7
)

// stopWait is how long a signal waits for an orderly stop, which a blocked
// read of a pipe would put off for ever.
const stopWait = 8 * time.Second

func main() {
	root := newCommand()
	exitInterrupted := func() {
		root.PrintErrln("peer: interrupted")
		os.Exit(testnet.ExitInterrupted)
	}
	ctx := interruptible(exitInterrupted)
	completeChoices(root)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := applyEnvironment(cmd.Flags()); err != nil {
			return err
		}
		clearStandardOutput(cmd)
		return setUpLogging(cmd)
	}
	if err := root.ExecuteContext(ctx); err != nil && ctx.Err() != nil {
		exitInterrupted()
	} else if err != nil {
		root.PrintErrln("peer:", wording.Error(err))
		os.Exit(exitCode(err))
	}
}

func interruptible(giveUp func()) context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	// A reader that goes away, such as head, is no reason to die untidily.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() {
		stop() // a second signal ends it at once
		time.AfterFunc(stopWait, giveUp)
	})
	return ctx
}

func exitCode(err error) int {
	switch {
	case errors.Is(err, soothsum.ErrTooFewUsers):
		return exitTooFewUsers
	case errors.Is(err, soothsum.ErrCheckFailed):
		return exitCheckFailed
	case errors.Is(err, soothsum.ErrLinkLost):
		return exitLinkLost
	case soothsum.IsRefusal(err):
		return exitRefused
	case errors.Is(err, soothsum.ErrGaveUp):
		return exitWaiting
	case errors.Is(err, rehearsal.ErrVanished):
		return testnet.ExitVanished
	}
	return exitFailed
}

func newCommand() *cobra.Command {
	root := newRoleCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().String("log-level", "error", "diagnostics on standard error, from this `level` up: debug, info, warn or error")
	root.AddCommand(
		newInviteCommand(), newMembersCommand(), newRevokeCommand(), newExpireCommand(), newIDCommand(), newPageCommand(),
		newInitCommand(), newCheckCommand(), newVerifyCommand(), newResultsCommand(), newDoctorCommand(), newTestnetCommand(), newSolveCommand(), newAuditCommand(),
	)
	root.Version = version()
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})
	return root
}

// inProcess runs a peer's command in this process, deaf to the environment.
func inProcess(ctx context.Context, args []string, stdout io.Writer) error {
	root := newCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	return root.ExecuteContext(ctx)
}

// release is set when an archive is built. Otherwise Go knows the version, or the commit.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

// completeChoices tells the shell which words a flag takes.
func completeChoices(root *cobra.Command) {
	choices := map[string][]string{
		"role": slices.Sorted(maps.Keys(roles)), "kind": {task.Number, task.Label}, "protocol": {task.Rounds, task.MPC}, "method": {"robust", "confusion", "crh", "clipped"},
		"date-order": {task.DayFirst, task.MonthFirst}, "decimal": {"point", "comma"},
		"log-level": {"debug", "info", "warn", "error"}, "log-format": {"text", jsonLogs},
	}
	for _, cmd := range append(root.Commands(), root) {
		for flag, words := range choices {
			// It fails where there is no such flag, or one with words of its own.
			_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

func progressOf(cmd *cobra.Command) *log.Logger { return log.New(cmd.OutOrStdout(), "", 0) }
