// Package task is what people write and read: the task file, the readings
// that go in, and the results that come out.
package task

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/truth"
)

// The limits of one task.
const (
	MaxUsers     = 100_000
	MaxObjects   = 2_000_000
	MaxNameBytes = 200
	// MaxDuration keeps sums of deadlines far from overflowing.
	MaxDuration = 10 * 366 * 24 * time.Hour
	// MaxObjectsBytes limits all the objects' names together.
	MaxObjectsBytes = 64 << 20
)

// Task says what a run finds out, and on what terms.
type Task struct {
	Name        string    `toml:"name"`
	Objects     []string  `toml:"objects,omitempty"`
	ObjectsFile string    `toml:"objects_file,omitempty"` // where Objects came from, if not the task file
	Kind        string    `toml:"kind"`
	Unit        string    `toml:"unit,omitempty"`
	Range       []float64 `toml:"range"` // the lowest and the highest reading
	Method      string    `toml:"method"`
	Start       string    `toml:"start"`
	Exact       bool      `toml:"exact"`
	Keys        string    `toml:"keys"`

	ExpectedUsers int `toml:"expected_users,omitempty"` // zero: wait for the join deadline
	MinUsers      int `toml:"min_users"`
	MinObservers  int `toml:"min_observers"`

	JoinDeadline      Duration `toml:"join_deadline"`
	RoundDeadline     Duration `toml:"round_deadline,omitempty"` // zero: see RoundWait
	ReconnectDeadline Duration `toml:"reconnect_deadline"`
}

// Default is a task with every optional field at its default.
func Default() Task {
	return Task{
		Kind: "number", Method: "robust", Start: "mean", Keys: "per-round",
		MinUsers: DefaultFloors.MinUsers, MinObservers: DefaultFloors.MinObservers,
		JoinDeadline: Duration{10 * time.Minute}, ReconnectDeadline: Duration{10 * time.Second},
	}
}

// Dealt reports whether the authority deals the keys and leaves.
func (t *Task) Dealt() bool { return t.Keys == "dealt" }

// Quorum is how many users a round needs, and the rule that says so.
func (t *Task) Quorum() (users int, rule string) {
	if t.Dealt() {
		return t.ExpectedUsers, fmt.Sprintf("with dealt keys all %d users must answer every round", t.ExpectedUsers)
	}
	return t.MinUsers, fmt.Sprintf("min_users is %d", t.MinUsers)
}

// Duration is written as in "90s", "1h30m" or "2d".
type Duration struct{ time.Duration }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	days, rest, hasDays := strings.Cut(string(text), "d")
	if !hasDays {
		days, rest = "0", days
	}
	inDays, daysErr := time.ParseDuration(days + "h")
	d.Duration, err = time.ParseDuration(cmp.Or(rest, "0"))
	if d.Duration += 24 * min(inDays, MaxDuration); err != nil || daysErr != nil || inDays < 0 || d.Duration <= 0 || d.Duration > MaxDuration {
		return durationError(text)
	}
	return nil
}

// Set lets a Duration be a command's flag.
func (d *Duration) Set(text string) error { return d.UnmarshalText([]byte(text)) }

// Type names a Duration in a command's help.
func (*Duration) Type() string { return "duration" }

// durationError is text that is not a duration.
type durationError string

func (e durationError) Error() string {
	return fmt.Sprintf(`%q is not a length of time such as "30s", "10m" or "2d", of up to 10 years`, string(e))
}

// RoundWait is how long a round that moves this many bytes for each user
// waits. By default that is 30 s, plus what the bytes take at 0.5 Mbit/s.
func (t *Task) RoundWait(bytes int) time.Duration {
	if t.RoundDeadline.Duration > 0 {
		return t.RoundDeadline.Duration
	}
	return 30*time.Second + TransferTime(bytes)
}

// TransferTime is what the bytes take on the slowest link provided for.
func TransferTime(bytes int) time.Duration { return time.Duration(bytes) * (8 * time.Second / 500_000) }

// A fieldError is a fault in one field, which a file can give a line for.
type fieldError struct{ field, problem string }

func (e *fieldError) Error() string { return e.field + ": " + e.problem }

// Plan checks the task, and returns the layout of its rounds.
func (t *Task) Plan() (tally.Plan, error) {
	if err := t.checkFields(); err != nil {
		return tally.Plan{}, err
	}
	if j, problem := checkObjects(t.Objects); problem != "" {
		return tally.Plan{}, &fieldError{"objects", fmt.Sprintf("object %d: %s", j+1, problem)}
	}
	setup := truth.Setup{
		Method: t.Method, Low: t.Range[0], High: t.Range[1], RandomStart: t.Start == "random", Exact: t.Exact,
		Objects: len(t.Objects), MaxUsers: t.ExpectedUsers, MinObservers: t.MinObservers,
	}
	if t.ExpectedUsers == 0 {
		setup.MaxUsers = MaxUsers
	}
	return tally.NewPlan(setup)
}

func (t *Task) checkFields() error {
	for _, rule := range []struct {
		broken bool
		fieldError
	}{
		{nameProblem(t.Name) != "", fieldError{"name", nameProblem(t.Name)}},
		{t.Unit != "" && nameProblem(t.Unit) != "", fieldError{"unit", nameProblem(t.Unit)}},
		{len(t.Objects) == 0, fieldError{"objects", "there are none: list them, or name an objects_file"}},
		{len(t.Objects) > MaxObjects, fieldError{"objects", fmt.Sprintf("there are more than the limit of %d", MaxObjects)}},
		{t.Kind != "number", fieldError{"kind", fmt.Sprintf(`%q is not supported: use "number"`, t.Kind)}},
		{!validRange(t.Range), fieldError{"range", "give the lowest and then the highest possible reading, as in range = [0, 500]"}},
		{!slices.Contains(truth.Methods(), t.Method), fieldError{"method", fmt.Sprintf("%q is not one of %s", t.Method, strings.Join(truth.Methods(), ", "))}},
		{t.Start != "mean" && t.Start != "random", fieldError{"start", fmt.Sprintf(`%q is neither "mean" nor "random"`, t.Start)}},
		{t.Start == "random" && t.Method != "crh", fieldError{"start", `only method = "crh" has a random start`}},
		{t.Keys != "per-round" && !t.Dealt(), fieldError{"keys", fmt.Sprintf(`%q is neither "per-round" nor "dealt"`, t.Keys)}},
		{t.Dealt() && (t.ExpectedUsers == 0 || t.ExpectedUsers > mask.MaxDealtUsers),
			fieldError{"keys", fmt.Sprintf("dealt keys are for an exact number of users: set expected_users, to at most %d", mask.MaxDealtUsers)}},
		{t.MinUsers < 2 || t.MinUsers > MaxUsers, fieldError{"min_users", fmt.Sprintf("must be from 2 to %d", MaxUsers)}},
		{t.MinObservers < 1, fieldError{"min_observers", "must be at least 1"}},
		{t.ExpectedUsers != 0 && (t.ExpectedUsers < t.MinUsers || t.ExpectedUsers > MaxUsers),
			fieldError{"expected_users", fmt.Sprintf("must be from min_users (%d) to %d", t.MinUsers, MaxUsers)}},
		{t.ExpectedUsers != 0 && t.ExpectedUsers < t.MinObservers,
			fieldError{"min_observers", fmt.Sprintf("is more than the %d users, so every object would be withheld", t.ExpectedUsers)}},
	} {
		if rule.broken {
			return &rule.fieldError
		}
	}
	return nil
}

// validRange also keeps the squares of values within a float64.
func validRange(r []float64) bool {
	return len(r) == 2 && r[1]-r[0] > 1e-100 && max(math.Abs(r[0]), math.Abs(r[1])) < 1e100
}

// Describe is what a user is shown before it contributes.
func (t *Task) Describe() string {
	dither := "dithered"
	if t.Exact {
		dither = "EXACT (no dither)"
	}
	floors := fmt.Sprintf("sums of at least %d users, objects with at least %d observers", t.MinUsers, t.MinObservers)
	if t.Dealt() {
		floors = fmt.Sprintf("dealt keys, sums of all %d users", t.ExpectedUsers)
	}
	return fmt.Sprintf("task %q: %d objects, readings from %s, method %s, %s; %s", t.Name, len(t.Objects), t.describeRange(), t.Method, dither, floors)
}

func (t *Task) describeRange() string {
	return strings.TrimSpace(fmt.Sprintf("%.12g to %.12g %s", t.Range[0], t.Range[1], t.Unit))
}
