package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	manet "github.com/multiformats/go-multiaddr/net"
	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

func newInviteCommand() *cobra.Command {
	var dir string
	var forCloud bool
	var count int
	var wait time.Duration
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print invites to the authority on this machine, one to a line",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if count < 1 || count > task.MaxUsers {
				return fmt.Errorf("--count must be from 1 to %d", task.MaxUsers)
			}
			dir, err := stateDir(dir, "ta")
			if err != nil {
				return err
			}
			role := wire.User
			if forCloud {
				role = wire.Cloud
			}
			invites, err := awaitInvites(cmd, wait, func() ([]wire.Invite, error) { return ta.Invites(dir, role, count) })
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(invites[0].Bootstrap, manet.IsPublicAddr) {
				cmd.PrintErrln("warning: the addresses in this invite are all private, so it works only on this machine or its local network")
			}
			for _, invite := range invites {
				if _, err := fmt.Fprintln(cmd.OutOrStdout(), invite.Text()); err != nil {
					return err
				}
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "the authority's state `folder`, if it was given one")
	cmd.Flags().BoolVar(&forCloud, "cloud", false, "invite a cloud, not a user")
	cmd.Flags().IntVar(&count, "count", 1, "how many invites; each is good for one participant")
	cmd.Flags().DurationVar(&wait, "wait", defaultWait, "how long to wait for an authority that has never run")
	return cmd
}

// awaitInvites lets the authority be the last thing that is started.
func awaitInvites(cmd *cobra.Command, wait time.Duration, invite func() ([]wire.Invite, error)) ([]wire.Invite, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), wait)
	defer cancel()
	var backoff bootstrap.Backoff
	for first := true; ; first = false {
		invites, err := invite()
		if !errors.Is(err, ta.ErrNeverStarted) || backoff.Wait(ctx) != nil {
			return invites, err
		}
		if first {
			cmd.PrintErrf("waiting for up to %s: %v\n", wait, err)
		}
	}
}
