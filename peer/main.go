// Command peer is every role of a Soothsum network, and its rehearsals.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	golog "github.com/ipfs/go-log/v2"
	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/testnet"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	root := newCommand()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		name := cmd.Flag("log-level").Value.String()
		level, err := golog.Parse(name)
		if err != nil {
			return fmt.Errorf("--log-level %q is not one of debug, info, warn, error", name)
		}
		bootstrap.SetLogLevel(level)
		return nil
	}
	err := root.ExecuteContext(ctx)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case err == nil:
	case interrupted:
		fmt.Fprintln(os.Stderr, "peer: interrupted")
		os.Exit(testnet.ExitInterrupted)
	default:
		fmt.Fprintln(os.Stderr, "peer:", err)
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	root := newRoleCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().String("log-level", "error", "diagnostics on standard error, from this `level` up: debug, info, warn or error")
	root.AddCommand(newInviteCommand(), newTestnetCommand(), newSolveCommand())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})
	return root
}

// inProcess runs a peer's command in this process.
func inProcess(ctx context.Context, args []string, stdout io.Writer) error {
	root := newCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	return root.ExecuteContext(ctx)
}

func progressOf(cmd *cobra.Command) *log.Logger { return log.New(cmd.OutOrStdout(), "", 0) }
