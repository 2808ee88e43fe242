// Package volunteer is what stands between the volunteer's page and roles/user: it keeps
// the readings that are picked or typed, and says what the page should show. The
// package wasm builds it for a browser, and the package site has the page itself.
package volunteer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/internal/readings"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/roles/event"
	"github.com/soothsum/soothsum/roles/mpc"
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// patience allows for three handshakes, one inside another, on a slow mobile network.
const patience = 15 * time.Second

// Volunteer is the holder of one link.
type Volunteer struct {
	invites wire.Invites
	dial    func(ctx context.Context, url string) (net.Conn, error)
	// parsed saves reading a large task again for each request.
	parsed map[wire.RunID]*roles.Run
	// Most refreshes change nothing, and should not cost a phone another pass over its files. So it
	// remembers the last view, and the digest that it was of.
	shown   View
	shownAt digest
}

// New reads a link. dial opens a WebSocket.
func New(link string, dial func(ctx context.Context, url string) (net.Conn, error)) (*Volunteer, error) {
	invites, err := wire.ParseInvites(link)
	switch {
	case err != nil:
		return nil, errors.New("this link is not whole: open it again from the message or the QR code that you were given")
	case invites[0].Token.Role() != wire.User || invites[0].Gateway == "":
		return nil, errors.New("this invite is for the peer command, and not for a browser: ask the organiser for a link")
	}
	return &Volunteer{invites: invites, dial: dial, parsed: map[wire.RunID]*roles.Run{}}, nil
}

// Folder names the volunteer's store, as the command would name its folder.
func (v *Volunteer) Folder() string { return v.invites.Folders()[0] }

// Request is one thing that the page asks for. With no Action it asks only for the view.
type Request struct {
	// Action is refresh, send, withdraw, choose, home, add-file, format, type, answer, unanswer, remove or clear.
	Action string
	// Task is the one to choose.
	Task string
	// Run is the one whose terms were on the screen when the volunteer asked to send.
	Run string
	// Home is an answer, as in [Home].
	Home string
	// ID is a file's or a typed reading's.
	ID      int
	Name    string
	Format  task.Format
	Typed   []Typed
	Content []byte `json:"-"`
}

// visit is one request's work, during which nothing else has the store.
type visit struct {
	*Volunteer
	store user.Store
	notes
}

// Do carries out a request. If that fails, the view says why, and what was saved stays so.
func (v *Volunteer) Do(ctx context.Context, store user.Store, request Request) (*View, error) {
	w := &visit{Volunteer: v, store: store}
	if err := w.load(); err != nil {
		return nil, err
	}
	failure := w.do(ctx, request)
	if err := w.load(); err != nil { // so that the view shows nothing that could not be saved
		return nil, err
	}
	now, err := w.digest()
	if err != nil {
		return nil, err
	}
	if now != v.shownAt {
		fresh, err := w.view(ctx)
		if err != nil {
			return nil, err
		}
		v.shown, v.shownAt = *fresh, now
	}
	view := v.shown
	if ctx.Err() == nil {
		view.Failure = explain(failure)
	}
	return &view, nil
}

func (w *visit) do(ctx context.Context, r Request) error {
	switch r.Action {
	case "":
		return nil
	case "refresh":
		return w.look(ctx)
	case "send":
		return w.send(ctx, r.Run)
	case "withdraw":
		return w.withdraw(ctx)
	case "home":
		return w.setHome(r.Home)
	case "choose":
		w.Chosen = r.Task
		return w.save()
	}
	return w.edit(r)
}

var quiet = log.New(io.Discard, "", 0)

// config is that of `peer --role user --no-wait`.
func (w *visit) config(name string) user.Config {
	setting, _ := parseHome(w.Home) // setHome has checked it
	return user.Config{
		Protocols: roles.ByProtocol[user.Protocol]{task.MPC: mpc.UserSide},
		Invites:   w.invites, Join: name, Floors: task.DefaultFloors, NoWait: true, Home: setting,
		Wait: patience, TaskWait: patience, Store: w.keepOutcome, Progress: quiet, Emit: w.hear,
	}
}

func (w *visit) device() user.Device {
	first := w.invites[0]
	dial := func(ctx context.Context) (net.Conn, error) { return w.dial(ctx, first.Gateway+bootstrap.GatewayPath) }
	return user.Device{Store: w.store, NewNode: func(identity crypto.PrivKey) (user.Node, error) {
		return &bootstrap.Guest{Identity: identity, Gateway: first.Authority, Dial: dial, Progress: quiet}, nil
	}}
}

func (w *visit) hear(e event.Event) {
	switch e := e.(type) {
	case event.Stored:
		if e.Window.IsZero() {
			w.ClosesBy = time.Now().Add(e.ClosesIn)
		}
	case event.NoResult:
		w.Results = append(w.Results, Result{Task: e.Task, Start: e.Window, IsSummary: e.IsSummary, Failure: e.Cause.Text})
	default:
		return
	}
	_ = w.save() // the request saves again as it ends, and reports a failure then
}

// look fetches any results, and what is open.
func (w *visit) look(ctx context.Context) error {
	known := map[wire.RunID][]byte{}
	for _, r := range w.Runs {
		known[r.ID] = r.run.Bytes
	}
	found, err := user.Look(ctx, w.config(""), w.device(), known)
	if err != nil {
		return err
	}
	var runs []listed
	for _, f := range found.Runs {
		r := listed{Closed: f.Closed}
		if r.run, err = w.parse(f.Run); err != nil {
			return fmt.Errorf("this page cannot read a task, and may be older than its cloud: %w", err)
		}
		r.ID = r.run.ID
		runs = append(runs, r)
	}
	// Between windows, the last one stands for its task, so that readings can still be taken.
	for _, r := range slices.Backward(w.Runs) {
		t := r.run.Task
		if t.Recurs() && !t.LastWindow && !slices.Contains(found.Ended, t.Name) && !slices.ContainsFunc(runs, func(other listed) bool { return other.run.Task.Name == t.Name }) {
			r.Closed = true
			runs = append(runs, r)
		}
	}
	slices.SortStableFunc(runs, summariesLast)
	w.Runs, w.Looked = runs, true
	return w.save()
}

var (
	errClosed  = errors.New("the task has closed or changed since this page showed it, so nothing more was sent")
	errNotOpen = errors.New("the task is not open for readings just now, so send them again later")
)

// send uploads to all of a task's open runs.
func (w *visit) send(ctx context.Context, shown string) error {
	at := slices.IndexFunc(w.Runs, func(r listed) bool { return r.ID.String() == shown })
	if at < 0 {
		return errClosed
	}
	run := w.Runs[at].run
	name := run.Task.Name
	if err := w.look(ctx); err != nil {
		return err
	}
	open := w.open(name)
	isShown := func(r *roles.Run) bool { return r.ID == run.ID || run.Task.Recurs() && r.Task.Recurs() }
	switch {
	case len(open) == 0 && run.Task.Recurs():
		return errNotOpen
	case len(open) == 0 || !isShown(open[0]):
		return errClosed
	case hidesHomes(open) && w.Home == "":
		return errNoHome
	}
	source, _, err := w.gather(ctx, w.span(name), w.Drafts[name])
	if err != nil {
		return err
	}
	err = user.RunOn(ctx, w.config(name), w.device(), source)
	return errors.Join(err, w.save())
}

func (w *visit) withdraw(ctx context.Context) error {
	name := w.chosen()
	var none readings.Together
	forecasts, err := w.foresee(w.open(name), none)
	if err != nil || !slices.ContainsFunc(forecasts, func(f forecast) bool { return f.Uploaded }) {
		return err
	}
	config := w.config(name)
	config.Withdraw = true
	return user.RunOn(ctx, config, w.device(), none)
}
