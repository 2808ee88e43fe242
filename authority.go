package soothsum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/internal/server"
	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/internal/volunteer/site"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/task"
)

// Authority admits users and tasks, deals the secrets, and releases one key a round or,
// under mpc, computes on shares. It sees no upload and no result. It must not be run by a cloud's operator.
type Authority struct {
	// Bootstrap has the bootstrap nodes' addresses, which invites then name. With
	// none, the authority serves as the bootstrap node and the relay too.
	Bootstrap []string
	// Floors are the weakest terms that it admits.
	Floors task.Floors
	// AllowedReruns has the codes of refusals that its operator overrules.
	AllowedReruns []string
	// AllowRevises admits tasks that revise earlier results. One user's edit can show in the difference.
	AllowRevises bool
	// MaxMemory is the most bytes that mpc computations may take at once. It refuses a task that could need more.
	// The default is [DefaultMaxMemory].
	MaxMemory int64
	// AdmitFrom has the peer IDs of authorities whose users this one admits too, with no invites of
	// its own. It then trusts those to invite real, separate people.
	AdmitFrom []string
	// Partner has the addresses of a second authority that admits this one's users. A user then needs just one invite.
	Partner []string
	// Page, if set, takes the connections of volunteers' browsers, and is closed with the authority. It needs a Partner.
	Page net.Listener
	// PageURL is where browsers find that: the https address of a proxy in front of it. On loopback it can be left out.
	PageURL string
	Addresses
	Options
}

// Serve serves any number of tasks until ctx ends, and then returns nil.
func (a *Authority) Serve(ctx context.Context) error {
	if a.Page != nil {
		defer a.Page.Close()
	}
	config, err := a.server(a.Addresses, 4711, a.Bootstrap)
	if err != nil {
		return err
	}
	policy := ta.Policy{Floors: floorsOr(a.Floors), AllowedReruns: a.AllowedReruns, AllowRevises: a.AllowRevises}
	policy.MaxMemory = cmp.Or(a.MaxMemory, DefaultMaxMemory())
	if policy.RehearsalNoise, err = rehearsalNoise(a.script().Seed, config); err != nil {
		return err
	}
	if config.Dir, err = state.Folder(a.Dir, "ta"); err != nil {
		return err
	}
	for _, text := range a.AdmitFrom {
		sponsor, err := peer.Decode(text)
		if err != nil {
			return fmt.Errorf("the authority %q to admit users from is not a peer ID: `peer id` prints one", text)
		}
		policy.Sponsors = append(policy.Sponsors, sponsor)
	}
	whole := ta.Config{Config: config, Policy: policy, Protocols: authorityProtocols}
	if whole.Partner, err = parseAddresses("partner", a.Partner); err != nil {
		return err
	}
	if whole.Web, err = a.web(); err != nil {
		return err
	}
	return untilStopped(ctx, ta.Serve(ctx, whole))
}

// DefaultMaxMemory is three quarters of the container's limit, or else of the machine's memory.
func DefaultMaxMemory() int64 {
	all, _ := memlimit.FromSystem() // it is known on every system that peer is built for
	if limit, err := memlimit.FromCgroup(); err == nil {
		all = min(all, limit)
	}
	return int64(all / 4 * 3)
}

func (a *Authority) web() (*ta.Web, error) {
	switch {
	case a.Page == nil && a.PageURL != "":
		err := errors.New("the volunteer's page has a URL, but nothing serves it")
		return nil, remedy.WithAll(err, []Remedy{{Setting: remedy.Page}, {Setting: remedy.PageURL}})
	case a.Page == nil:
		return nil, nil
	case len(a.Partner) == 0:
		err := errors.New("the volunteer's page needs a partner: it is for mpc tasks, " +
			"and must reach their second authority")
		return nil, remedy.With(err, remedy.Partner, "")
	}
	address, err := pageURL(cmp.Or(a.PageURL, "http://"+a.Page.Addr().String()))
	if err != nil {
		err = fmt.Errorf("%w; put a proxy with a certificate in front of the page", err)
		return nil, remedy.With(err, remedy.PageURL, "")
	}
	if !strings.HasSuffix(address, "/") {
		address += "/"
	}
	build := func(ctx context.Context) (http.Handler, error) {
		files, err := site.Get(ctx, func() { a.progress().Print(site.Building) })
		return files.Handler(), err
	}
	return &ta.Web{Listener: a.Page, URL: address, Build: build}, nil
}

// pageURL refuses an address at which the page could be changed on its way, to one that gives the readings away.
func pageURL(text string) (string, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(text, "?# ") {
		return "", fmt.Errorf("%q is not a page's address, such as https://join.example.org/", text)
	}
	local := parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback()
	if parsed.Scheme != "https" && (parsed.Scheme != "http" || !local) {
		return "", fmt.Errorf("the page's address, %s, must begin with https:// unless it is on loopback", text)
	}
	return parsed.String(), nil
}

// ID is the peer ID that tasks and relays name the authority by. The authority
// need not have run yet.
func (a *Authority) ID(ctx context.Context) (string, error) {
	dir, err := state.Folder(a.Dir, "ta")
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, a.wait())
	defer cancel()
	identity, err := ta.Identity(ctx, dir)
	if err != nil {
		return "", err
	}
	id, err := peer.IDFromPrivateKey(identity)
	return id.String(), err
}

// Bootstrap is a meeting point, through which peers find the authority and the
// cloud. It learns nothing of any task.
type Bootstrap struct {
	// Authority is a peer ID. If it is set, the node is also a relay for that
	// authority's network. A recurring task needs one that its cloud does not run.
	Authority string
	// Others are more bootstrap nodes' addresses, to refer look-ups to.
	Others []string
	Addresses
	Options
}

// Serve serves until ctx ends, and then returns nil.
func (b *Bootstrap) Serve(ctx context.Context) error {
	authority, err := peer.Decode(b.Authority)
	if err != nil && b.Authority != "" {
		return fmt.Errorf("the authority %q is not a peer ID: `peer id` prints the authority's", b.Authority)
	}
	config, err := b.server(b.Addresses, 4710, b.Others)
	if err != nil {
		return err
	}
	if config.Dir, err = state.Folder(b.Dir, "bootstrap"); err != nil {
		return err
	}
	return untilStopped(ctx, server.ServeBootstrap(ctx, config, authority))
}
