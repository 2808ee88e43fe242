package testnet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/rehearsal"
)

// Launcher runs one `peer` command to its end, or until ctx ends.
type Launcher func(ctx context.Context, args []string, stdout io.Writer) error

// EnvironmentPrefix begins the name of each variable that sets a flag.
const EnvironmentPrefix = "SOOTHSUM_"

// ErrKilled means that something outside the testnet killed a peer's process.
var ErrKilled = errors.New("its process was killed")

// Processes launches each peer as a process of the given program. A child
// stops when its standard input closes, so it cannot outlive the testnet even
// if that is killed outright.
func Processes(program string, diagnostics io.Writer) Launcher {
	return func(ctx context.Context, args []string, stdout io.Writer) error {
		cmd := exec.CommandContext(ctx, program, append(args, "--testnet-child")...)
		// The testnet's own variables must not steer a peer off loopback.
		cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, EnvironmentPrefix) })
		leash, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		var failure string
		cmd.Cancel, cmd.WaitDelay = leash.Close, 5*time.Second
		cmd.Stdout, cmd.Stderr = stdout, &lineWriter{line: func(line string) {
			if message, ok := strings.CutPrefix(line, "peer: "); ok {
				failure = message
			} else {
				_, _ = io.WriteString(diagnostics, line+"\n") // losing a log line is no reason to stop
			}
		}}
		err = cmd.Run()
		switch state := cmd.ProcessState; {
		case err == nil || state == nil:
			return err
		case !state.Exited() || state.ExitCode() == ExitInterrupted:
			return ErrKilled
		case state.ExitCode() == ExitVanished:
			return rehearsal.ErrVanished
		case failure != "":
			return errors.New(failure)
		}
		return err
	}
}

// ExitInterrupted is the exit code of a peer that a signal stopped mid-run.
const ExitInterrupted = 128 + 2

// ExitVanished is that of a user that left because the testnet asked it to.
const ExitVanished = 99

// lineWriter hands on each complete line.
type lineWriter struct {
	line    func(string)
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.partial = append(w.partial, p...)
	for {
		line, rest, complete := bytes.Cut(w.partial, []byte("\n"))
		if !complete {
			return len(p), nil
		}
		w.line(string(line))
		w.partial = rest
	}
}

// Leashed ends the returned context when the testnet that launched this
// process lets go of it.
func Leashed(ctx context.Context) context.Context {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // however it ends, the testnet is gone
		stop()
	}()
	return ctx
}
