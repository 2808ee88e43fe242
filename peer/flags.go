package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/soothsum/soothsum"
	"github.com/soothsum/soothsum/internal/rehearsal"
	"github.com/soothsum/soothsum/task"
)

const httpUsage = "serve a read-only page at this `address`; a bare port is on loopback"

const homeUsage = "`LAT,LON` of your home, near which readings are left out of a fine map that recurs, or none for a site that may be seen " +
	"(default: --position, or where most walks begin or end)"

// roleFlags are the flags of `peer --role …`.
type roleFlags struct {
	inviteFlags
	role, authority string
	soothsum.Addresses
	bootstrap, allowedReruns          []string
	partner, admitFrom                []string
	url                               string
	http, metrics, logFormat          string
	task, join, report, home          string
	readings, outs, summaries         []string
	testnetCrowds                     string
	format                            formatFlags
	floors                            task.Floors
	wait, taskWait                    task.Duration
	abandon, allowReuse, allowRevises bool
	maxMemory                         byteSize
	page                              soothsum.PageOptions
	omitEmpty                         bool
	noWait, withdraw                  bool
	script                            rehearsal.Script
	testnetChild, testnetEvents       bool
	testnetSeed                       []byte
	testnetLeaveAt                    int
}

// A role is the flags that it needs and takes, and its work.
type role struct {
	needs, takes []string
	run          func(*cobra.Command, *roleFlags) error
}

var (
	everyRoleTakes = []string{"role", "dir", "wait", "log-level", "log-format", "metrics", "testnet-child", "testnet-events"}
	floorFlags     = []string{"min-users", "min-observers", "allow-exact"}

	serverFlags      = []string{"listen", "announce"}
	participantFlags = []string{"invite", "invite-file", "abandon", "testnet-seed"}

	roles = map[string]role{
		"bootstrap": {takes: slices.Concat(serverFlags, []string{"bootstrap", "authority"}), run: runBootstrap},
		"ta":        {takes: slices.Concat(serverFlags, floorFlags, []string{"bootstrap", "allow-rerun", "allow-revises", "max-memory", "admit-from", "partner", "http", "url", "testnet-seed"}), run: runAuthority},
		"cloud":     {needs: []string{"task"}, takes: slices.Concat(serverFlags, participantFlags, []string{"out", "summary", "testnet-crowds", "report", "http", "url", "omit-empty", "streets", "streets-credit", "colours"}), run: runCloud},
		"user":      {takes: slices.Concat(participantFlags, floorFlags, formatFlagNames, []string{"readings", "no-wait", "withdraw", "join", "home", "out", "summary", "omit-empty", "allow-reuse", "task-wait", "testnet-leave-at"}), run: runUser},
	}
)

func newRoleCommand() *cobra.Command {
	f := roleFlags{wait: task.Duration{Duration: soothsum.DefaultWait}, taskWait: task.Duration{Duration: soothsum.DefaultTaskWait}}
	cmd := &cobra.Command{
		Use:   "peer --role bootstrap|ta|cloud|user",
		Short: "Soothsum finds the truth in a crowd's noisy readings, and nobody sees them",
		Example: `  peer testnet
  peer --role ta
  peer invite --cloud; peer invite --count 5
  peer --role cloud --invite INVITE --task task.toml --out truths.csv
  peer --role user  --invite INVITE --readings mine.csv`,
		Args: moreReadings,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.role, "role", "", "bootstrap, ta (the authority), cloud or user")
	f.register(flags, "cloud, user: ")
	flags.StringArrayVar(&f.Listen, "listen", nil, "bootstrap, ta, cloud: a `multiaddr` to listen on (default: every IPv4 interface, on TCP port 4710, 4711, 4712)")
	flags.StringArrayVar(&f.bootstrap, "bootstrap", nil, "bootstrap, ta: a bootstrap node's `multiaddr`; an authority given none serves as one")
	flags.StringArrayVar(&f.Announce, "announce", nil, "bootstrap, ta, cloud: a `multiaddr` to tell others in place of those it listens on")
	flags.StringVar(&f.authority, "authority", "", "bootstrap: also be a relay, for the network of the authority with this `peer ID`")
	flags.StringVar(&f.task, "task", "", "cloud: the task `file`")
	flags.StringArrayVar(&f.readings, "readings", nil, "user: "+readingsUsage+"; - is standard input, and http://… a sensor to poll")
	f.format.register(flags, "user: ")
	flags.StringVar(&f.join, "join", "", "user: the `name` of the task to join, when several are open")
	flags.BoolVar(&f.noWait, "no-wait", false, "user: under mpc, exit once the upload is stored; the same command later fetches the result")
	flags.BoolVar(&f.withdraw, "withdraw", false, "user: under mpc, take the upload back while the run is open")
	flags.StringArrayVar(&f.outs, "out", nil, "cloud, user: "+outUsage)
	flags.StringArrayVar(&f.summaries, "summary", nil, "cloud, user: as --out, for the latest summary of a task that has one")
	flags.StringVar(&f.home, "home", "", "user: "+homeUsage)
	flags.BoolVar(&f.omitEmpty, "omit-empty", false, "cloud, user: "+omitEmptyUsage)
	flags.StringVar(&f.report, "report", "", "cloud: a `file` to write the run's figures to, as JSON")
	flags.BoolVar(&f.abandon, "abandon", false, "cloud, user: give up an unfinished run instead of resuming it; a cloud also takes over from any other copy of its folder")
	flags.IntVar(&f.floors.MinUsers, "min-users", task.DefaultFloors.MinUsers, "ta, user: refuse a task that unmasks sums of fewer users")
	flags.IntVar(&f.floors.MinObservers, "min-observers", task.DefaultFloors.MinObservers, "ta, user: refuse a task that unmasks objects with fewer observers")
	flags.BoolVar(&f.floors.AllowExact, "allow-exact", false, "ta, user: accept a task with no dither")
	flags.StringArrayVar(&f.allowedReruns, "allow-rerun", nil, "ta: allow the rerun that was refused with this `code`")
	flags.BoolVar(&f.allowRevises, "allow-revises", false, "ta: admit a task that revises earlier results")
	flags.Var(&f.maxMemory, "max-memory", "ta: refuse an mpc task that could need more, such as 4GB (default: three quarters of the machine's)")
	flags.BoolVar(&f.allowReuse, "allow-reuse", false, "user: take part even if an earlier run has had some of the readings")
	flags.StringVar(&f.http, "http", "", "cloud: "+httpUsage+"; ta: serve the volunteer's page there")
	registerPage(flags, &f.page, "cloud: ")
	flags.StringVar(&f.url, "url", "", "ta, cloud: the https `address` at which a proxy passes --http on to browsers")
	flags.StringArrayVar(&f.partner, "partner", nil, "ta: the `multiaddr` of a second authority that admits this one's users, who then need only one invite")
	flags.StringArrayVar(&f.admitFrom, "admit-from", nil, "ta: also admit the users of the authority with this `peer ID`, on its word alone")
	flags.StringVar(&f.metrics, "metrics", "", "serve /metrics and /healthz at this `address`; a bare port is on loopback")
	flags.StringVar(&f.logFormat, "log-format", "text", "text or json")
	flags.Var(&f.taskWait, "task-wait", "user: how long to wait for a task to open")
	flags.Var(&f.wait, "wait", "how long to keep trying a peer that cannot be reached")
	flags.BoolVar(&f.testnetChild, "testnet-child", false, "stop when standard input closes")
	flags.BoolVar(&f.testnetEvents, "testnet-events", false, "write events for the testnet, in place of progress")
	flags.BytesHexVar(&f.testnetSeed, "testnet-seed", nil, "fix the dither, or the noise")
	flags.StringVar(&f.testnetCrowds, "testnet-crowds", "", "a JSON file with how many users each run gets")
	flags.IntVar(&f.testnetLeaveAt, "testnet-leave-at", 0, "vanish in this round")
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = strings.HasPrefix(flag.Name, "testnet-") })
	return cmd
}

// byteSize is a flag's, such as 500MB or 4GiB. Zero means that it is not given.
type byteSize int64

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	if *b == 0 {
		return ""
	}
	return humanize.Bytes(uint64(*b))
}

func (b *byteSize) Set(text string) error {
	const least = 1e6 // a smaller number has lost its unit
	size, err := humanize.ParseBytes(text)
	if err != nil || size < least || size > math.MaxInt64 || strings.Contains(text, ",") {
		return errors.New("it must be a size with its unit, such as 500MB or 1.5GB")
	}
	*b = byteSize(size)
	return nil
}

func (r role) accepts(flag string) bool {
	return slices.Contains(slices.Concat(everyRoleTakes, r.needs, r.takes), flag)
}

// check refuses a flag that the role would ignore, or the lack of one it needs.
func (r role) check(name string, flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if !r.accepts(flag.Name) {
			err = fmt.Errorf("--role %s does not take --%s", name, flag.Name)
		}
	})
	for _, needed := range r.needs {
		if err == nil && strings.Trim(flags.Lookup(needed).Value.String(), `[]"`) == "" {
			err = fmt.Errorf("--role %s needs --%s", name, needed)
		}
	}
	return err
}
