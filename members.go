package soothsum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/roles/ta"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// MaxNames is the most names in one [Invitation].
const MaxNames = 10_000

// Invitation says what [Authority.Invite] makes. The zero value is one user's invite.
type Invitation struct {
	Cloud bool // for a cloud, and not for a user
	Count int
	// Name is what to list and revoke them by. Only the authority has it.
	Name string
	// Names makes one user's invite for each, in order. If any is a member's name already, none is made.
	Names []string
	// Replace is the ID, name or invite of one user who has lost its device. It gets a new invite as the same member,
	// and its earlier ones stop working. Under mpc, the new device's upload supersedes the lost one's.
	Replace string
	// Expires is how long they last, used or not. Zero is for ever, or for a replacement as long as before.
	Expires time.Duration
	// Link makes links to the volunteer's page, which work as invites too. Names and Replace make links without it, if
	// the authority serves a page.
	Link bool
	// PageURL is where the links lead, if to a copy of the page and not to the authority's own.
	PageURL string
}

// isPersonal reports whether each invite is for a person whom the operator knows.
func (i Invitation) isPersonal() bool { return i.Names != nil || i.Replace != "" }

func (i Invitation) check() error {
	switch {
	case i.Count < 0 || i.Count > task.MaxUsers:
		return fmt.Errorf("the count must be from 1 to %d", task.MaxUsers)
	case i.Link && i.Cloud:
		return errors.New("a link is for a volunteer, and not for a cloud")
	case i.Names != nil && i.Replace != "":
		return errors.New("an invitation is either for new names or a replacement")
	case i.isPersonal() && (i.Cloud || i.Count > 1 || i.Name != ""):
		return errors.New("a list of names or a replacement is for users, and takes no count and no other name")
	case i.Names != nil && len(i.Names) == 0:
		return errors.New("the list of names is empty")
	case len(i.Names) > MaxNames:
		return fmt.Errorf("the list has %d names, and the limit is %d at a time", len(i.Names), MaxNames)
	}
	if at, problem := names.CheckList(i.Names); problem != "" {
		return fmt.Errorf("entry %d of the list of names: %s", at+1, problem)
	}
	return task.CheckName(cmp.Or(i.Name, "-"))
}

func (i Invitation) issue(ctx context.Context, operator *ta.Operator) ([]wire.Invite, error) {
	op := &wire.Operation{Name: i.Name, Names: i.Names}
	if i.Expires > 0 {
		op.ExpiresIn = new(int64(i.Expires))
	}
	if i.Replace != "" {
		invite, err := operator.Replace(ctx, i.Replace, op)
		return []wire.Invite{invite}, err
	}
	role := wire.User
	if i.Cloud {
		role = wire.Cloud
	}
	return operator.Invite(ctx, role, max(i.Count, len(i.Names), 1), op)
}

// Invite makes invites. Each admits one participant, and is a secret until it is
// used. The authority may be running or stopped, but must have run once, so that
// it has an address. Invite waits for that.
func (a *Authority) Invite(ctx context.Context, i Invitation) (texts []string, err error) {
	if err := i.check(); err != nil {
		return nil, err
	}
	if i.PageURL != "" {
		if i.PageURL, err = pageURL(i.PageURL); err != nil {
			return nil, err
		}
	}
	err = a.operate(ctx, func(ctx context.Context, operator *ta.Operator) error {
		servesPage := operator.Gateway != ""
		if i.Link && !servesPage {
			return remedy.With(errors.New("a link needs an authority that serves browsers"), remedy.Page, "")
		}
		asLinks := i.Link || i.isPersonal() && servesPage
		invites, err := i.issue(ctx, operator)
		if err != nil {
			return err
		}
		if private := !slices.ContainsFunc(invites[0].Bootstrap, manet.IsPublicAddr); private && asLinks {
			a.progress().Print("note: the authority's own addresses are all private, so the `peer` command can use this link only on this machine or its local network")
		} else if private {
			a.progress().Print("warning: the addresses in this invite are all private, so it works only on this machine or its local network")
		}
		for _, invite := range invites {
			if asLinks {
				texts = append(texts, invite.Link(i.PageURL))
			} else {
				texts = append(texts, invite.Text())
			}
		}
		return nil
	})
	return texts, err
}

// Member is the holder of an invite, as its authority knows it.
type Member struct {
	ID, Name string
	Cloud    bool
	// Status is "unused", "joined", "expired" or "revoked". A replacement is unused until the new device calls.
	Status string
	Issued time.Time
	// Expires is zero for never.
	Expires time.Time
	// Seen is the start of the last day, in UTC, on which it called. It is zero if no call is on record.
	Seen time.Time
}

// Members lists those with these IDs, names or invites, or else all of them, the oldest first.
func (a *Authority) Members(ctx context.Context, who ...string) (members []Member, err error) {
	moment := func(unix int64) time.Time {
		if unix == 0 {
			return time.Time{}
		}
		return time.Unix(unix, 0).UTC()
	}
	err = a.operate(ctx, func(ctx context.Context, operator *ta.Operator) error {
		roll, err := operator.Do(ctx, &wire.Operation{Members: who})
		if err != nil {
			return err
		}
		for _, e := range roll.Entries {
			members = append(members, Member{
				ID: e.Id, Name: e.Name, Cloud: e.Role == wire.Cloud.String(), Status: e.Status,
				Issued: moment(e.Issued), Expires: moment(e.Expires), Seen: moment(e.Seen),
			})
		}
		return nil
	})
	return members, err
}

// Revoke shuts out for good the participants with these IDs, names or invites.
func (a *Authority) Revoke(ctx context.Context, who ...string) error {
	return a.operate(ctx, func(ctx context.Context, operator *ta.Operator) error {
		_, err := operator.Do(ctx, &wire.Operation{Revoke: true, Members: who})
		return err
	})
}

func (a *Authority) operate(ctx context.Context, use func(context.Context, *ta.Operator) error) error {
	return ta.Operate(ctx, a.Dir, a.wait(), a.progress(), use)
}
