package task

import "fmt"

// Floors are the weakest terms that an authority or a user accepts.
type Floors struct {
	MinUsers     int
	MinObservers int
	AllowExact   bool
}

// DefaultFloors accepts a task that has the default terms.
var DefaultFloors = Floors{MinUsers: 5, MinObservers: 3}

// Accept refuses a task that is weaker than the floors, and names the flag
// that would consent to it.
func (f Floors) Accept(t *Task) error {
	switch {
	case t.MinUsers < f.MinUsers:
		return fmt.Errorf("task %q unmasks sums of as few as %d users, and the floor is %d: --min-users %[2]d would accept that", t.Name, t.MinUsers, f.MinUsers)
	case t.MinObservers < f.MinObservers:
		return fmt.Errorf("task %q unmasks objects with as few as %d observers, and the floor is %d: --min-observers %[2]d would accept that", t.Name, t.MinObservers, f.MinObservers)
	case t.Exact && !f.AllowExact:
		return fmt.Errorf("task %q is exact, and without dither the cloud can link a user's objects: --allow-exact would accept that", t.Name)
	}
	return nil
}
