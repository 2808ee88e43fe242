// Package volunteer is what stands between the volunteer's page and roles/user: it keeps
// the readings that are picked or typed, and says what the page should show. The
// package wasm builds it for a browser, and the package site has the page itself.
package volunteer

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"

	"github.com/soothsum/soothsum/bootstrap"
	"github.com/soothsum/soothsum/roles"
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
		return nil, errors.New("this link is not whole. Open it again from the message or the QR code that you were given")
	case invites[0].Token.Role() != wire.User || invites[0].Gateway == "":
		return nil, errors.New("this invite is not for a browser. Ask the organiser for a link")
	}
	return &Volunteer{invites: invites, dial: dial, parsed: map[wire.RunID]*roles.Run{}}, nil
}

// Folder names the volunteer's store, as the command would name its folder.
func (v *Volunteer) Folder() string { return v.invites.Folders()[0] }

// Request is one thing that the page asks for. With no Action it asks only for the view.
type Request struct {
	// Action is refresh, send, withdraw, choose, home, add-file, set, type, answer, remove or clear.
	Action string
	// Task is the one to choose, or the one that was on the screen.
	Task string
	// Run is the one whose terms were on the screen when the volunteer asked to send.
	Run string
	// Home is an answer, as in [Home].
	Home string
	// ID is a file's or a typed reading's.
	ID      int
	Name    string
	Content []byte `json:"-"`
	// Control is the file's setting to set, with its new value.
	Control Control
	Typed   []Typing
	// Decimal is the mark of the browser's language: "point" or "comma".
	Decimal string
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
	if err := w.upgrade(); err != nil {
		return nil, err
	}
	failure := w.do(ctx, request)
	if err := w.load(); err != nil { // so that the view shows nothing that could not be saved
		return nil, err
	}
	if err := w.updateView(); err != nil {
		return nil, err
	}
	view := v.shown
	if ctx.Err() == nil {
		view.Failure = explain(failure)
	}
	return &view, nil
}

func (w *visit) updateView() error {
	now, err := w.digest()
	if err != nil || now == w.shownAt {
		return err
	}
	fresh, err := w.view()
	if err != nil {
		return err
	}
	w.shown = *fresh
	w.shownAt, err = w.digest() // the view may have noted what became of a Send
	return err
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
		return w.withdraw(ctx, r.Task, nil)
	case "home":
		return w.setHome(r.Home)
	case "choose":
		w.Chosen = r.Task
		return w.save()
	case "clear":
		return w.clear()
	}
	return w.edit(r)
}

// config is that of `peer --role user --no-wait`.
func (w *visit) config(name string) user.Config {
	setting, _ := parseHome(w.Home) // setHome has checked it
	return user.Config{
		Protocols: roles.ByProtocol[user.Protocol]{task.MPC: mpc.UserSide},
		Invites:   w.invites, Join: name, Floors: task.DefaultFloors, NoWait: true, Home: setting,
		Wait: patience, TaskWait: patience, Store: w.keepOutcome, Progress: user.Quiet, Emit: w.hear,
	}
}

func (w *visit) device() user.Device {
	first := w.invites[0]
	dial := func(ctx context.Context) (net.Conn, error) { return w.dial(ctx, first.Gateway+bootstrap.GatewayPath) }
	return user.Device{Store: w.store, NewNode: func(identity crypto.PrivKey) (user.Node, error) {
		return &bootstrap.Guest{Identity: identity, Gateway: first.Authority, Dial: dial, Progress: user.Quiet}, nil
	}}
}
