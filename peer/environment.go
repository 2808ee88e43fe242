package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/soothsum/soothsum/internal/testnet"
)

// wordLists are the repeatable flags whose values hold no space or comma, so their variables can list them on one
// line. Any other list has one value on each line, since a path or a column's name can hold either.
var wordLists = []string{"listen", "announce", "bootstrap", "partner", "admit-from", "authority", "allow-rerun", "invite"}

// applyEnvironment fills each flag that the command line left out from its
// variable: --min-users from SOOTHSUM_MIN_USERS. One environment may serve
// several roles, so a variable that this role has no use for is ignored.
func applyEnvironment(flags *pflag.FlagSet) error {
	inviteGiven := flags.Changed("invite") || flags.Changed("invite-file")
	role := flags.Lookup("role")
	var err error
	if role != nil {
		err = fill(flags, role)
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Hidden, flag.Name == "version", flag.Name == "help", inviteGiven && strings.HasPrefix(flag.Name, "invite"):
		case role != nil && role.Value.String() != "" && !roles[role.Value.String()].accepts(flag.Name):
		default:
			err = errors.Join(err, fill(flags, flag))
		}
	})
	return err
}

func fill(flags *pflag.FlagSet, flag *pflag.Flag) error {
	name := testnet.EnvironmentPrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
	values := []string{os.Getenv(name)}
	if flag.Changed || values[0] == "" {
		return nil
	}
	if _, repeatable := flag.Value.(pflag.SliceValue); repeatable {
		separators := "\r\n"
		if slices.Contains(wordLists, flag.Name) {
			separators += ", \t"
		}
		values = strings.FieldsFunc(values[0], func(r rune) bool { return strings.ContainsRune(separators, r) })
	}
	for _, value := range values {
		if err := flags.Set(flag.Name, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
