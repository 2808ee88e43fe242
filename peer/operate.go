package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// registerAuthority adds the flags that find the authority on this machine, running or stopped.
func registerAuthority(cmd *cobra.Command) func() soothsum.Options {
	var dir string
	wait := task.Duration{Duration: soothsum.DefaultWait}
	cmd.Flags().StringVar(&dir, "dir", "", "the authority's state `folder`, if it was given one")
	cmd.Flags().Var(&wait, "wait", "how long to wait for an authority that has never run, or is starting")
	return func() soothsum.Options {
		return soothsum.Options{Dir: dir, Wait: wait.Duration, Progress: cmd.ErrOrStderr()}
	}
}

// invitationFlags are those of `peer invite`.
type invitationFlags struct {
	soothsum.Invitation
	expires             task.Duration
	namesFile, pictures string
}

func newInviteCommand() *cobra.Command {
	var f invitationFlags
	cmd := &cobra.Command{Use: "invite", Short: "Print invites to the authority on this machine, one to a line", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&f.Cloud, "cloud", false, "invite a cloud, not a user")
	cmd.Flags().IntVar(&f.Count, "count", 1, "how many invites; each is good for one participant")
	cmd.Flags().StringVar(&f.Name, "name", "", "a `name` to list and revoke them by; only the authority has it")
	cmd.Flags().StringVar(&f.namesFile, "names", "", "a `file` with one name to a line; prints CSV with a link for each, or an invite if no page is served")
	cmd.Flags().StringVar(&f.Replace, "replace", "", "give the user with this `ID, name or invite` a new link or invite as the same member, and shut out its old device")
	cmd.Flags().Var(&f.expires, "expires", "how long they last, used or not (default: for ever)")
	cmd.Flags().BoolVar(&f.Link, "link", false, "make links to the volunteer's page; a single one is also drawn as a QR code, on standard error")
	cmd.Flags().StringVar(&f.PageURL, "page", "", "for links, the `address` of a copy of the page, in place of the authority's own")
	cmd.Flags().StringVar(&f.pictures, "qr", "", "for links, a `folder` to save each QR code in, as a PNG file named by its ID")
	options := registerAuthority(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.prepare(cmd.Flags().Changed); err != nil {
			return err
		}
		invites, err := (&soothsum.Authority{Options: options()}).Invite(cmd.Context(), f.Invitation)
		if err != nil {
			return err
		}
		return f.handOver(cmd, invites)
	}
	return cmd
}

// prepare completes the invitation. It does all that can fail before any invite is made that nobody would get.
func (f *invitationFlags) prepare(given func(flag string) bool) (err error) {
	personal, needsLinks := f.namesFile+f.Replace != "", f.PageURL+f.pictures != ""
	switch {
	case given("names") && f.namesFile == "", given("replace") && f.Replace == "":
		return errors.New("--names needs a file, and --replace an ID, a name or an invite")
	case f.namesFile != "" && f.Replace != "", personal && (f.Cloud || f.Count != 1 || f.Name != ""):
		return errors.New("--names and --replace go with neither each other, nor --cloud, --count or --name")
	case needsLinks && !f.Link && !personal:
		return errors.New("--page and --qr need --link")
	case f.Count < 1:
		return fmt.Errorf("--count must be from 1 to %d", task.MaxUsers)
	}
	f.Link = f.Link || needsLinks
	f.Expires = f.expires.Duration
	if f.namesFile != "" {
		f.Names, err = names.ReadList(f.namesFile, math.MaxInt) // the invitation has the limit
		if err != nil {
			return err
		}
		if len(f.Names) == 0 {
			return fmt.Errorf("%s has no names: give one to a line", f.namesFile)
		}
	}
	if f.pictures != "" {
		return os.MkdirAll(f.pictures, 0o700)
	}
	return nil
}

// handOver prints the invites, and draws or saves their QR codes.
func (f *invitationFlags) handOver(cmd *cobra.Command, invites []string) error {
	text := []byte(strings.Join(invites, "\n") + "\n")
	if f.Names != nil {
		text = results.AppendCSV(nil, "name", "link")
		for i, name := range f.Names {
			text = results.AppendCSV(text, name, invites[i])
		}
	}
	if _, err := cmd.OutOrStdout().Write(text); err != nil {
		return err
	}
	isOneLink := len(invites) == 1 && strings.Contains(invites[0], "#")
	switch {
	case f.pictures != "":
		return saveQRCodes(f.pictures, invites, f.Names)
	case isOneLink && f.Names == nil:
		return drawQRCode(cmd.ErrOrStderr(), invites[0])
	}
	return nil
}

// newRollCommand applies an operation to the members in its arguments, and lists them.
func newRollCommand(cmd *cobra.Command, operation func() *wire.Operation) *cobra.Command {
	options := registerAuthority(cmd)
	cmd.RunE = func(cmd *cobra.Command, members []string) error {
		o, op := options(), operation()
		op.Members = members
		return ta.Operate(cmd.Context(), o.Dir, o.Wait, log.New(o.Progress, "", 0), func(ctx context.Context, operator *ta.Operator) error {
			roll, err := operator.Do(ctx, op)
			if err != nil {
				return err
			}
			return printRoll(cmd.OutOrStdout(), roll)
		})
	}
	return cmd
}

func newMembersCommand() *cobra.Command {
	return newRollCommand(&cobra.Command{Use: "members [ID|NAME|INVITE]...", Short: "List the authority's invites and participants"},
		func() *wire.Operation { return &wire.Operation{} })
}

func newRevokeCommand() *cobra.Command {
	return newRollCommand(&cobra.Command{Use: "revoke ID|NAME|INVITE...", Short: "Shut out invites or participants for good", Args: cobra.MinimumNArgs(1)},
		func() *wire.Operation { return &wire.Operation{Revoke: true} })
}

func newExpireCommand() *cobra.Command {
	var in task.Duration
	cmd := &cobra.Command{Use: "expire ID|NAME|INVITE...", Short: "Set when invites or participants expire", Args: cobra.MinimumNArgs(1)}
	cmd.Flags().Var(&in, "in", "how long from now; this also renews one that has expired (default: at once)")
	return newRollCommand(cmd, func() *wire.Operation { return &wire.Operation{ExpiresIn: new(int64(in.Duration))} })
}

func printRoll(to io.Writer, roll *wire.Roll) error {
	date := func(unix int64) string {
		if unix == 0 {
			return "never"
		}
		return time.Unix(unix, 0).UTC().Format("2006-01-02T15:04Z")
	}
	day := func(unix int64) string {
		if unix == 0 {
			return "-"
		}
		return time.Unix(unix, 0).UTC().Format(time.DateOnly)
	}
	buffered := bufio.NewWriter(to) // the table writes each cell, and its padding, apart
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "ID\tNAME\tROLE\tSTATUS\tISSUED\tEXPIRES\tSEEN\tIN") // Flush reports a failure
	for _, e := range roll.Entries {
		_, _ = fmt.Fprintln(table, strings.Join([]string{
			e.Id, cmp.Or(e.Name, "-"), e.Role, e.Status, date(e.Issued), date(e.Expires), day(e.Seen),
			cmp.Or(strings.Join(e.Seats, ", "), "-"),
		}, "\t"))
	}
	return cmp.Or(table.Flush(), buffered.Flush())
}

func newIDCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "id",
		Short: "Print the authority's peer ID, for tasks and bootstrap nodes to name it by, making it if need be",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			id, err := (&soothsum.Authority{Options: soothsum.Options{Dir: dir}}).ID(cmd.Context())
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), id)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "the authority's state `folder`, if it is given one")
	return cmd
}
