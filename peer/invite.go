package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/soothsum/soothsum/internal/doctor"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// inviteFlags are how a participant names its invite, and its folder.
type inviteFlags struct{ invite, inviteFile, dir string }

func (f *inviteFlags) register(flags *pflag.FlagSet, who string) {
	flags.StringVar(&f.invite, "invite", "", who+"the `invite` from the authority")
	flags.StringVar(&f.inviteFile, "invite-file", "", who+"a `file` that holds the invite, which keeps it out of ps")
	flags.StringVar(&f.dir, "dir", "", "this peer's state `folder` (default: one for each role and invite, in your configuration folder)")
}

// read parses the invite, and names the folder that goes with it.
func (f *inviteFlags) read() (invite wire.Invite, dir string, err error) {
	switch {
	case (f.invite == "") == (f.inviteFile == ""):
		return invite, "", errors.New("give the invite with either --invite or --invite-file")
	case f.invite != "":
		invite, err = wire.ParseInvite(f.invite)
	default:
		var text []byte
		if text, err = task.ReadText(f.inviteFile); err != nil {
			return invite, "", err
		}
		if invite, err = wire.ParseInvite(string(text)); err != nil {
			err = fmt.Errorf("%s: %w", f.inviteFile, err)
		}
	}
	if err != nil {
		return invite, "", err
	}
	dir, err = stateDir(f.dir, invite.Token.Role().String()+"-"+invite.Fingerprint())
	return invite, dir, err
}

func newDoctorCommand() *cobra.Command {
	var f inviteFlags
	cmd := &cobra.Command{
		Use:   "doctor --invite INVITE",
		Short: "Try each hop from this machine to the network, and say which fails",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			invite, dir, err := f.read()
			if err != nil {
				return err
			}
			credential, err := state.ReadCredential(dir)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return doctor.Examine(cmd.Context(), invite, credential, progressOf(cmd))
		},
	}
	f.register(cmd.Flags(), "")
	return cmd
}
