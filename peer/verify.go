package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/internal/textfile"
	"github.com/soothsum/soothsum/task"
)

type verifyFlags struct {
	inviteFlags
	receipt, task string
	authorities   []string
}

func newVerifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use: "verify RESULT", Short: "Check a result file against its receipt, offline", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.receipt, "receipt", "", "the receipt's `file` (default: RESULT.receipt)")
	flags.StringArrayVar(&f.authorities, "authority", nil, "the `peer ID` of an authority that must have signed")
	flags.StringVar(&f.task, "task", "", "a task `file`, whose name the receipt must have, and whose authorities must have signed")
	f.registerInvites(flags, "its authority must have signed: ")
	return cmd
}

func (f *verifyFlags) run(cmd *cobra.Command, result string) (err error) {
	expected := &task.Task{}
	if f.task != "" {
		if expected, err = task.Load(f.task); err != nil {
			return err
		}
	}
	trusted := slices.Concat(f.authorities, expected.Authorities)
	if f.given() {
		invites, _, err := f.read()
		if err != nil {
			return err
		}
		for _, id := range invites.Authorities() {
			trusted = append(trusted, id.String())
		}
	}
	sheet, err := task.ReadSheet(result)
	if err != nil {
		return err
	}
	path := cmp.Or(f.receipt, results.ReceiptPath(result))
	receipt, err := textfile.Read(path)
	if err != nil {
		return fmt.Errorf("%w (--receipt names the receipt; `peer solve` makes none, nor does `peer results` for several windows or an average)", err)
	}
	attested, err := soothsum.Verify(sheet.Lines, receipt, trusted...)
	if err != nil {
		return fmt.Errorf("%s does not verify against %s: %w", result, path, err)
	}
	for _, name := range []string{expected.Name, sheet.Task} {
		if name != "" && name != attested.Task {
			return fmt.Errorf("%s is a result of task %q, and not of %q", result, attested.Task, name)
		}
	}
	to := progressOf(cmd)
	to.Printf("ok: %s is the result of task %q, run %s\n%d users, %d rounds", result, attested.Task, attested.Run, attested.Cohort, attested.Rounds)
	to.Printf("signed by the cloud %s\nand by the authority %s", attested.Cloud, strings.Join(attested.Authorities, "\nand by the authority "))
	if attested.Checked {
		to.Print("all three computed the values, and checked each other")
	}
	for _, part := range attested.CloudsWord {
		to.Print("the cloud's word alone: ", part)
	}
	if len(attested.CloudsWord) == 0 {
		to.Print("no part of it is the cloud's word alone")
	}
	for line := range sheet.Lines {
		if line.Status == "own" {
			to.Print("the values marked own are a user's, and nobody signed for them")
			break
		}
	}
	if len(trusted) == 0 {
		to.Print("anyone can make up signers: compare these IDs with those that you trust, or pass --authority")
	}
	return nil
}
