// Command peer is every role of a Soothsum network, and its rehearsals.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	golog "github.com/ipfs/go-log/v2"
	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/wire"
)

// The exit codes. Go itself uses 2, for a crash.
const (
	exitFailed      = 1
	exitWaiting     = 3
	exitTooFewUsers = 4
	exitRefused     = 5
)

// stopWait is how long a signal waits for an orderly stop, which a blocked
// read of a pipe would put off for ever.
const stopWait = 8 * time.Second

func main() {
	ctx := interruptible()
	root := newCommand()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := applyEnvironment(cmd.Flags()); err != nil {
			return err
		}
		name := cmd.Flag("log-level").Value.String()
		level, err := golog.Parse(name)
		if err != nil {
			return fmt.Errorf("--log-level %q is not one of debug, info, warn, error", name)
		}
		bootstrap.SetLogLevel(level)
		return nil
	}
	if err := root.ExecuteContext(ctx); err != nil && ctx.Err() != nil {
		exitInterrupted()
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "peer:", err)
		os.Exit(exitCode(err))
	}
}

func interruptible() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	// A reader that goes away, such as head, is no reason to die untidily.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() {
		stop() // a second signal ends it at once
		time.AfterFunc(stopWait, exitInterrupted)
	})
	return ctx
}

func exitInterrupted() {
	fmt.Fprintln(os.Stderr, "peer: interrupted")
	os.Exit(testnet.ExitInterrupted)
}

func exitCode(err error) int {
	switch {
	case errors.Is(err, wire.ErrTooFewUsers):
		return exitTooFewUsers
	case wire.IsRefusal(err):
		return exitRefused
	case errors.Is(err, wire.ErrGaveUp):
		return exitWaiting
	}
	return exitFailed
}

func newCommand() *cobra.Command {
	root := newRoleCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().String("log-level", "error", "diagnostics on standard error, from this `level` up: debug, info, warn or error")
	root.AddCommand(
		newInviteCommand(), newMembersCommand(), newRevokeCommand(), newExpireCommand(), newIDCommand(),
		newInitCommand(), newCheckCommand(), newDoctorCommand(), newTestnetCommand(), newSolveCommand(),
	)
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

func progressOf(cmd *cobra.Command) *log.Logger { return log.New(cmd.OutOrStdout(), "", 0) }
