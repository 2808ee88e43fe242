package ta

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/soothsum/soothsum/internal/state"
	"github.com/soothsum/soothsum/wire"
)

// Operate does what the operator asks, to all of the members that it names or
// to none, and returns them. It is safe to repeat, though each replacement voids the one before.
func (m *Machine) Operate(now time.Time, op *wire.Operation) (*wire.Roll, error) {
	members, err := m.subjects(now, op)
	if err != nil {
		return nil, err
	}
	if op.GetReplace() {
		if err := m.replace(now, members, op); err != nil {
			return nil, err
		}
	}
	roll := &wire.Roll{}
	for _, member := range members {
		record := m.members[member]
		if op.ExpiresIn != nil {
			record.Expires = now.Add(time.Duration(*op.ExpiresIn)).Unix()
		}
		if op.Revoke {
			record.Revoked = true
			m.closeRunsOf(member)
		}
		if op.Revoke || op.ExpiresIn != nil || len(op.Issue) > 0 {
			m.saveMember(member)
		}
		roll.Entries = append(roll.Entries, m.entry(now, member))
	}
	slices.SortFunc(roll.Entries, func(a, b *wire.RollEntry) int {
		return cmp.Or(cmp.Compare(a.Issued, b.Issued), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Id, b.Id))
	})
	return roll, nil
}

// replace moves one user on to its next invite.
func (m *Machine) replace(now time.Time, members []Member, op *wire.Operation) error {
	if len(members) != 1 {
		return fmt.Errorf("%d members have that name: give the ID of the one to replace", len(members))
	}
	record := m.members[members[0]]
	switch {
	case wire.Role(record.Role) != wire.User:
		return errors.New("only a user's invite can be replaced: revoke a cloud's, and make another")
	case len(record.Sponsor) > 0:
		return errors.New("another authority invited this user: replace the invite there, and this one will accept it")
	case record.Revoked:
		return errors.New("this user has been revoked for good, so its invite cannot be replaced")
	case expired(now, record) && op.ExpiresIn == nil:
		return errors.New("this user's invite has expired, so its replacement needs a new expiry")
	}
	m.startGeneration(members[0], record.Generation+1)
	return nil
}

// issue adds a member for each of op's tokens that it does not know yet.
func (m *Machine) issue(now time.Time, op *wire.Operation) (members []Member, err error) {
	if len(op.GetNames()) > 0 && len(op.Names) != len(op.Issue) {
		return nil, errors.New("the invites and their names differ in number")
	}
	added := map[Member]*state.Member{}
	ownNames := map[string]bool{}
	for i, token := range op.GetIssue() {
		member, role, err := m.mint.check(token, 0)
		if err != nil {
			return nil, err
		}
		members = append(members, member)
		if m.members[member] != nil {
			continue
		}
		added[member] = &state.Member{Role: uint32(role), Name: op.Name, Issued: now.Unix()}
		if len(op.Names) > 0 {
			added[member].Name = op.Names[i]
			ownNames[op.Names[i]] = true
		}
	}
	if err := m.checkUnused(ownNames); err != nil {
		return nil, err
	}
	maps.Copy(m.members, added)
	return members, nil
}

// checkUnused refuses names that members have already. A list that was given twice would count each person twice.
func (m *Machine) checkUnused(names map[string]bool) error {
	if len(names) == 0 {
		return nil
	}
	var taken []string
	for _, record := range m.members {
		if names[record.Name] {
			taken = append(taken, record.Name)
		}
	}
	slices.Sort(taken)
	taken = slices.Compact(taken)
	switch len(taken) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("%q is a member already, so no invite was made: list only new people", taken[0])
	}
	return fmt.Errorf("%q and %d more are members already, so no invite was made: list only new people",
		taken[0], len(taken)-1)
}

// subjects adds the members that op issues, or finds those that it names.
func (m *Machine) subjects(now time.Time, op *wire.Operation) ([]Member, error) {
	if op.GetReplace() && len(op.Members) != 1 {
		return nil, errors.New("a replacement is for one member")
	}
	members, err := m.issue(now, op)
	if err != nil {
		return nil, err
	}
	named, err := m.named(op.GetMembers())
	if err != nil {
		return nil, err
	}
	members = append(members, named...)
	if len(members) == 0 && op != nil && !op.Revoke && op.ExpiresIn == nil {
		members = slices.Collect(maps.Keys(m.members))
	}
	slices.Sort(members)
	return slices.Compact(members), nil
}

// named finds the members with these IDs or names. It goes through the roll only once, since the authority serves nobody meanwhile.
func (m *Machine) named(wanted []string) (members []Member, err error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	found := map[string]bool{}
	for _, name := range wanted {
		found[name] = false
	}
	for member, record := range m.members {
		for _, name := range [...]string{member.String(), record.Name} {
			if _, isWanted := found[name]; isWanted && name != "" {
				members, found[name] = append(members, member), true
			}
		}
	}
	for _, name := range wanted {
		if !found[name] {
			return nil, fmt.Errorf("no invite has the ID or name %q: `peer members` lists them", name)
		}
	}
	return members, nil
}

func (m *Machine) entry(now time.Time, member Member) *wire.RollEntry {
	record := m.members[member]
	entry := &wire.RollEntry{
		Id: member.String(), Name: record.Name, Role: wire.Role(record.Role).String(),
		Status: "unused", Issued: record.Issued, Expires: record.Expires,
		Seen: record.Seen, Generation: record.Generation,
	}
	switch {
	case record.Revoked:
		entry.Status = "revoked"
	case expired(now, record):
		entry.Status = "expired"
	case m.Redeemed(member):
		entry.Status = "joined"
	}
	for _, r := range m.runs {
		if seat, seated := r.seatOf[member]; seated {
			entry.Seats = append(entry.Seats, fmt.Sprintf("seat %d of run %s", seat, r.ID))
		} else if r.ownedBy(member) {
			entry.Seats = append(entry.Seats, fmt.Sprintf("run %s", r.ID))
		}
	}
	slices.Sort(entry.Seats)
	return entry
}
