package terms

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/soothsum/soothsum/internal/remedy"
	"github.com/soothsum/soothsum/task"
)

// Trust says in plain words whom the task asks a user to trust, and with what.
func Trust(t *task.Task) (lines []string) {
	if lines = trustInRounds(t); t.Protocol == task.MPC {
		lines = trustUnderMPC(t)
	}
	if t.Recurs() {
		lines = append(lines, "You trust the relay not to work with the cloud. It knows your address, and the hours in which you take part.")
	} else {
		lines = append(lines, "The cloud sees your IP address, and when you are connected.")
	}
	if t.ShowsPlaces() {
		lines = append(lines, "It publishes small places often, so its results can show where you regularly are. Its organiser says that these places are public.")
	}
	if t.HidesHomes() || t.Summary != nil {
		lines = append(lines, "Your device leaves its readings near your home out of the fine map. After its first map, it leaves out your usual ways home too.")
	}
	if t.Revises {
		lines = append(lines, "It revises earlier results, so you give again the readings that they had. If few users have changed theirs, the difference between the results can show how.")
	}
	if t.Exact {
		lines = append(lines, "The sums are exact, so the cloud can link the objects that one user saw.")
	}
	return lines
}

func trustInRounds(t *task.Task) (lines []string) {
	switch named := strings.Join(t.Authorities, ", "); len(t.Authorities) {
	case 0:
		lines = append(lines, "The task names no authority, so you trust whoever gives you your invites: at least one of them must not work with the cloud. If they all do, the cloud can read your readings.")
	case 1:
		lines = append(lines, fmt.Sprintf("You trust one authority, %s, not to work with the cloud. Together they could read your readings.", named))
	default:
		lines = append(lines, fmt.Sprintf("You trust any one of %d authorities not to work with the cloud: %s. Only the cloud and all of them together could read your readings.", len(t.Authorities), named))
	}
	users, _ := t.Quorum()
	lines = append(lines, fmt.Sprintf("The cloud sees sums of at least %d users. You trust an honest authority to invite real, separate people: users who work with the cloud can take themselves out of a sum.", users))
	if t.Private() {
		lines = append(lines, fmt.Sprintf("Each authority adds noise to every sum. If one is honest, a run reveals no more of your readings than epsilon %g and delta %g allow, whatever the cloud and other users do.", t.Epsilon, t.Delta))
	} else if !t.Dealt() {
		lines = append(lines, fmt.Sprintf("You trust the cloud to leave masked an object that fewer than %d users saw. No authority can check that.", t.MinObservers))
	}
	return lines
}

func trustUnderMPC(t *task.Task) []string {
	authorities := "the two authorities that give you your invites"
	if len(t.Authorities) > 0 {
		authorities = "the authorities " + strings.Join(t.Authorities, " and ")
	}
	lines := []string{
		fmt.Sprintf("Three servers compute on your upload: the cloud, and %s. You trust that no two of them work together. Any two could read your readings.", authorities),
		"They check each other's every step, so one that cheats is caught before it learns anything more. Parts of that check are Soothsum's own, and the whole has no written proof.",
		"One server that cheats can still stop a run, or leave users out. If it hands out the invites it can make up users, and if it serves the page it can read what is typed there.",
		fmt.Sprintf("The cloud learns only the result, of at least %d users. All three learn roughly how many readings each upload has, but not whose it is. You trust the authorities to invite real, separate people.", t.MinUsers),
	}
	if t.Private() {
		lines[len(lines)-1] = fmt.Sprintf("The cloud learns only the result, with noise from all three servers. It reveals no more of your readings than epsilon %g and delta %g allow.", t.Epsilon, t.Delta)
	}
	return lines
}

// Accept refuses a task that is weaker than the floors. The error's remedy is the floor that would consent to it.
func Accept(f task.Floors, t *task.Task) error {
	switch {
	case t.MinUsers < f.MinUsers:
		err := fmt.Errorf("task %q unmasks sums of as few as %d users, and the floor is %d",
			t.Name, t.MinUsers, f.MinUsers)
		return remedy.With(err, remedy.MinUsers, strconv.Itoa(t.MinUsers))
	case t.MinObservers < f.MinObservers:
		err := fmt.Errorf("task %q unmasks objects with as few as %d observers, and the floor is %d",
			t.Name, t.MinObservers, f.MinObservers)
		return remedy.With(err, remedy.MinObservers, strconv.Itoa(t.MinObservers))
	case t.Exact && !f.AllowExact:
		err := fmt.Errorf("task %q is exact, and without dither the cloud can link a user's objects", t.Name)
		return remedy.With(err, remedy.AllowExact, "")
	}
	return t.CheckHomes()
}

// CheckProtocol refuses a task that must say which protocol it wants, and does not.
func CheckProtocol(t *task.Task) error {
	if t.Protocol == "" && t.Map != nil && !t.Private() {
		return errors.New(`protocol: a task with a [map] must name one. With protocol = "rounds" the cloud sees which cells had one observer, ` +
			`and so a lone walker's route. With protocol = "mpc" it does not, and users upload only once, but it takes two authorities`)
	}
	return nil
}
