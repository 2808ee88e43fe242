package testnet

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/home"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/internal/rehearsal"
	"github.com/soothsum/soothsum/internal/volunteer/site"
	"github.com/soothsum/soothsum/internal/wording"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

const (
	loopback = "/ip4/127.0.0.1/tcp/0"
	// maxPeers is about what the usual limits on ports and open files allow.
	maxPeers = 10_000
	// joiningAtOnce keeps a large crowd's handshakes from all timing out together.
	joiningAtOnce = 32
)

// network is a scenario being played by peers that a user could have started
// by hand, with the same commands.
type network struct {
	*Scenario
	outer, ctx context.Context // Play's caller's, and one that ends with Play
	stop       context.CancelCauseFunc
	dir        string
	launch     Launcher
	progress   *log.Logger
	servers    sync.WaitGroup
	users      sync.WaitGroup
}

// Play runs the scenario on a bootstrap node, the authorities, a cloud and the
// users, all on loopback, and has the cloud write the result to outs, or a
// recurring task's results to the scenario's History. Every
// peer has stopped, and its state is gone, when Play returns, but for a cloud
// that serves a page, and the servers that guests fetch their results from.
// Those last as long as ctx.
func (s *Scenario) Play(ctx context.Context, launch Launcher, outs []string, progress *log.Logger) (report task.Report, err error) {
	if len(s.Users) > maxPeers {
		return report, fmt.Errorf("%d users are more than the testnet's limit of %d: `peer solve` takes more", len(s.Users), maxPeers)
	}
	n := &network{Scenario: s, outer: ctx, launch: launch, progress: progress}
	if n.dir, err = os.MkdirTemp("", "soothsum-testnet-"); err != nil {
		return report, err
	}
	n.ctx, n.stop = context.WithCancelCause(ctx)
	authority, dismissAuthority := context.WithCancel(n.ctx)
	tearDown := func() {
		dismissAuthority()
		n.stop(nil)
		n.users.Wait()
		n.servers.Wait()
		os.RemoveAll(n.dir)
	}
	defer func() {
		if err == nil && s.Guests > 0 {
			s.Linger = sync.OnceFunc(tearDown)
			context.AfterFunc(n.ctx, s.Linger)
		} else {
			tearDown()
		}
	}()

	meetingPoint, err := n.startBootstrap()
	if err != nil {
		return report, err
	}
	if err := n.startAuthorities(authority, meetingPoint); err != nil {
		return report, err
	}
	if err := n.runCloud(outs, dismissAuthority); err != nil {
		return report, err
	}
	if s.Task.Recurs() { // its users stay up, and are stopped with the rest
		return report, nil
	}
	n.users.Wait()
	if err := context.Cause(n.ctx); err != nil {
		return report, err
	}
	figures, err := os.ReadFile(n.path("report.json"))
	if err != nil {
		return report, err
	}
	return report, json.Unmarshal(figures, &report)
}

// startBootstrap also makes it the relay that a recurring task needs.
func (n *network) startBootstrap() (address string, err error) {
	if !n.Task.Recurs() {
		return n.serve(n.ctx, "bootstrap", "bootstrap")
	}
	first, err := n.firstAuthority(n.ctx)
	if err != nil {
		return "", err
	}
	return n.serve(n.ctx, "bootstrap", "bootstrap", "--authority", first.String())
}

// firstAuthority makes its identity, if it has not started yet.
func (n *network) firstAuthority(ctx context.Context) (peer.ID, error) {
	key, err := ta.Identity(ctx, n.path(authorityName(0)))
	if err != nil {
		return "", err
	}
	return peer.IDFromPrivateKey(key)
}

// startAuthorities starts the first last: to take guests, it must be told where the second is.
func (n *network) startAuthorities(ctx context.Context, meetingPoint string) (err error) {
	var partner string
	for a := n.Authorities - 1; a >= 0 && err == nil; a-- {
		flags := append(n.consent(), "--bootstrap", meetingPoint, "--allow-revises", n.noiseFlag(a))
		// A rehearsal's uploads are what they are, and seldom all that max_readings allows.
		flags = append(flags, "--max-memory", "1PB")
		if n.Guests > 0 && a == 0 {
			n.progress.Print(site.Building)
			flags = append(flags, "--partner", partner, "--http", "0")
		} else if n.Guests > 0 {
			first, err := n.firstAuthority(ctx)
			if err != nil {
				return err
			}
			flags = append(flags, "--admit-from", first.String())
		}
		partner, err = n.serve(ctx, "ta", authorityName(a), flags...)
	}
	return err
}

// guestWait is the time to open a link, and to type some readings.
const guestWait = 15 * time.Minute

// inviteGuests prints their links.
func (n *network) inviteGuests() error {
	operator, err := ta.NewOperator(n.ctx, n.path(authorityName(0)), n.progress)
	if err != nil {
		return err
	}
	invites, err := operator.Invite(n.ctx, wire.User, n.Guests, &wire.Operation{})
	if err != nil {
		return err
	}
	n.progress.Printf("the run waits up to %s for you (--guests 0 does not); to join it, open in a browser on this machine:", task.Duration{Duration: guestWait})
	for _, invite := range invites {
		n.progress.Print(invite.Link(""))
	}
	return nil
}

func (n *network) path(name string) string { return filepath.Join(n.dir, name) }

func authorityName(a int) string { return fmt.Sprint("ta-", a+1) }

// consent is the flags with which a peer accepts this task, however weak.
func (n *network) consent() []string {
	return []string{
		"--min-users", strconv.Itoa(n.Task.MinUsers), "--min-observers", strconv.Itoa(n.Task.MinObservers),
		"--allow-exact=" + strconv.FormatBool(n.Task.Exact),
	}
}

// serve starts a server, and returns its address once it is ready for callers.
func (n *network) serve(ctx context.Context, role, name string, flags ...string) (address string, err error) {
	ready := make(chan struct{})
	follow := func(e event.Event) {
		switch e := e.(type) {
		case event.Listening:
			address = e.Address
		case event.AwaitingPeers, event.AwaitingMembers:
			close(ready)
		}
	}
	n.servers.Go(func() {
		err := n.launch.follow(ctx, append([]string{"--role", role, "--dir", n.path(name), "--listen", loopback}, flags...), follow)
		if ctx.Err() == nil {
			n.stop(fmt.Errorf("the %s stopped: %w", role, cmp.Or(err, ErrKilled)))
		}
	})
	select {
	case <-ready:
		return address, nil
	case <-n.ctx.Done():
		return "", context.Cause(n.ctx)
	}
}

// invite returns a file for each participant, with its invite from every authority.
func (n *network) invite(role wire.Role, count int) (files []string, err error) {
	texts := make([]string, count)
	issuers := n.Authorities
	if n.Guests > 0 && role == wire.User { // the first's are good at both
		issuers = 1
	}
	for a := range issuers {
		operator, err := ta.NewOperator(n.ctx, n.path(authorityName(a)), n.progress)
		if err != nil {
			return nil, err
		}
		invites, err := operator.Invite(n.ctx, role, count, &wire.Operation{})
		if err != nil {
			return nil, err
		}
		for i, invite := range invites {
			texts[i] += invite.Text() + "\n"
		}
	}
	for i := 0; err == nil && i < count; i++ {
		files = append(files, n.path(fmt.Sprintf("%s-%d.invite", role, i+1)))
		err = os.WriteFile(files[i], []byte(texts[i]), 0o600)
	}
	return files, err
}

// runCloud runs the cloud to its end, and starts the users once it waits for them.
func (n *network) runCloud(outs []string, dismissAuthority func()) error {
	invites, err := n.invite(wire.Cloud, 1)
	if err != nil {
		return err
	}
	posted := *n.Task
	if n.Guests > 0 {
		posted.ExpectedUsers, posted.JoinDeadline.Duration = posted.ExpectedUsers+n.Guests, guestWait
	}
	if err := readings.SaveTask(&posted, n.path("task.toml")); err != nil {
		return err
	}
	seed := n.cloudSeed()
	startUsers := sync.OnceFunc(func() { n.users.Go(n.startUsers) })
	args := []string{
		"--role", "cloud", "--listen", loopback, "--invite-file", invites[0],
		"--task", n.path("task.toml"), "--testnet-seed", hex.EncodeToString(seed[:]),
	}
	if n.Task.Recurs() {
		if err := n.writeCrowds(n.ctx, n.path("crowds.json")); err != nil {
			return err
		}
		args = append(args, "--dir", string(n.History), "--testnet-crowds", n.path("crowds.json"))
	} else {
		args = append(args, "--dir", n.path("cloud"), "--report", n.path("report.json"))
	}
	for _, out := range outs {
		args = append(args, "--out", out)
	}
	args = append(args, n.CloudFlags...)
	ctx, ended := n.ctx, make(chan error, 2)
	if n.Page != "" {
		ctx, args = n.outer, append(args, "--http", n.Page)
	}
	follow := func(e event.Event) {
		switch e.(type) {
		case event.PageStays:
			ended <- nil
		case event.AwaitingUsers:
			startUsers()
		case event.Dealt:
			n.progress.Print("the keys are dealt: stopping the authority")
			dismissAuthority()
		case event.Joined, event.Uploaded, event.RoundClosed, event.Computed:
			if !n.Task.Recurs() { // each of its windows would fill the screen
				wording.To(n.progress)(e)
			}
		case event.PageServed, event.Stalled, event.Halted, event.Listed, event.Interrupted,
			event.Withheld, event.ReferencesUnused, event.ReferencesMisfit:
			wording.To(n.progress)(e)
		}
	}
	go func() { ended <- n.launch.follow(ctx, args, follow) }()
	var failed <-chan struct{}
	if n.Page != "" { // or else the cloud stops too, and is waited for
		failed = n.ctx.Done()
	}
	select {
	case err = <-ended:
	case <-failed:
	}
	if err != nil {
		n.stop(fmt.Errorf("the cloud stopped: %w", err))
	}
	return context.Cause(n.ctx)
}

func (n *network) startUsers() {
	invites, err := n.invite(wire.User, len(n.Users))
	if err != nil {
		n.stop(err)
		return
	}
	joining := make(chan struct{}, joiningAtOnce)
	var crowd sync.WaitGroup
	defer crowd.Wait()
	for k, invite := range invites {
		select {
		case joining <- struct{}{}:
		case <-n.ctx.Done():
			return
		}
		crowd.Go(func() {
			joined := sync.OnceFunc(func() { <-joining })
			defer joined()
			seated := false
			err := n.runUser(k, invite, func(e event.Event) {
				switch e.(type) {
				case event.Seated, event.Stored:
					seated = true
					joined()
				case event.SittingOut: // it may have readings only for a later window
					joined()
				}
			})
			switch {
			case err == nil, errors.Is(err, rehearsal.ErrVanished), n.ctx.Err() != nil:
			case errors.Is(err, ErrKilled) && seated:
				n.progress.Printf("user %q: %v", n.Users[k].Name, err)
			default:
				n.stop(fmt.Errorf("user %q stopped: %w", n.Users[k].Name, err))
			}
		})
	}
	if crowd.Wait(); n.Guests > 0 && n.ctx.Err() == nil { // last, so that the links are not scrolled away
		if err := n.inviteGuests(); err != nil {
			n.stop(err)
		}
	}
}

func (n *network) runUser(k int, inviteFile string, follow func(event.Event)) error {
	dir := n.path(fmt.Sprintf("user-%d", k+1))
	var file []byte
	if n.Task.Recurs() {
		file = rowsFile(n.Task, n.Logs[k].Rows)
	} else {
		file = readings.CSV(n.Task, n.Users[k].Readings)
	}
	if err := os.WriteFile(dir+".csv", file, 0o600); err != nil {
		return err
	}
	flags := n.consent()
	if !n.hidesHomes {
		flags = append(flags, "--home", home.None)
	}
	seed := n.userSeed(k)
	return n.launch.follow(n.ctx, append([]string{
		"--role", "user", "--dir", dir, "--invite-file", inviteFile, "--readings", dir + ".csv",
		"--testnet-seed", hex.EncodeToString(seed[:]), "--testnet-leave-at", strconv.Itoa(n.LeaveAt[k]),
		"--no-wait=" + strconv.FormatBool(n.Task.Protocol == task.MPC && !n.Task.Recurs()),
	}, flags...), follow)
}
