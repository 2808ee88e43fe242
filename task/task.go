// Package task is the task file, and the types that programs give readings and
// take results in.
package task

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/soothsum/soothsum/internal/names"
)

// The limits of one task.
const (
	MaxUsers       = 100_000
	MaxObjects     = 2_000_000
	MaxQuantities  = 32
	MaxLabels      = 1000
	MaxAuthorities = 8
	// MaxWords limits an upload, which has two for each number and one for each label.
	MaxWords = 10_000_000
	// MaxRows limits an mpc run's users times the rows of an upload, and MaxMPCLabels its labels.
	MaxRows      = 10_000_000
	MaxMPCLabels = 32
	// UsualMaxReadings is the default of [Task.MaxReadings].
	UsualMaxReadings = 1024
	MaxNameBytes     = names.MaxBytes
	// MaxObjectsBytes limits all the objects' names together.
	MaxObjectsBytes = 64 << 20
)

// The protocols. In Rounds, users answer round after round. In MPC, each uploads once.
const (
	Rounds = "rounds"
	MPC    = "mpc"
)

// Task says what a run finds out, and on what terms.
type Task struct {
	Name string `toml:"name"`
	// The objects are listed, or are a Map's cells. Time multiplies either by its
	// buckets, and on its own has one object for each.
	Listing
	Map  *Map  `toml:"map,omitempty"`
	Time *Time `toml:"time,omitempty"`
	// Every makes the task recur: each window of this length is a run.
	Every Duration `toml:"every,omitempty"`
	// LastWindow is set by [Task.Window], for users to know that they can stop.
	LastWindow bool     `toml:"last_window,omitempty"`
	Summary    *Summary `toml:"summary,omitempty"`
	// IsSummary is set by [Task.SummaryFrom]. Map and Time are then the summary's.
	IsSummary bool `toml:"is_summary,omitempty"`
	// PublicPlaces lets a task publish fine places often. Its results can then show where a volunteer regularly is.
	PublicPlaces bool `toml:"public_places,omitempty"`

	// A task has one Measure, or else Quantities.
	Measure
	Quantities []Quantity `toml:"quantity,omitempty"`

	References *References `toml:"references,omitempty"` // where Known came from
	// Known are the reference values, in the objects' order, once a cloud has read them.
	Known []Reading `toml:"-"`

	Protocol string `toml:"protocol,omitempty"` // empty: Rounds
	// MaxReadings is the most that a user can upload of each quantity, under MPC.
	MaxReadings int `toml:"max_readings,omitempty"`

	Start string `toml:"start"`
	Exact bool   `toml:"exact"`
	Keys  string `toml:"keys"`

	// Authorities are peer IDs. None means those that the cloud has invites from.
	Authorities []string `toml:"authorities,omitempty"`

	// Epsilon and Delta, if set, make each run differentially private.
	Epsilon float64 `toml:"epsilon,omitempty"`
	Delta   float64 `toml:"delta,omitempty"`
	// TotalEpsilon is the most that this run and later ones may spend on the same readings. Zero is Epsilon.
	TotalEpsilon float64 `toml:"total_epsilon,omitempty"`
	// Revises asks users for readings that earlier runs have had.
	Revises bool `toml:"revises,omitempty"`

	ExpectedUsers int `toml:"expected_users,omitempty"` // zero: wait for the join deadline
	MinUsers      int `toml:"min_users"`
	MinObservers  int `toml:"min_observers"`

	JoinDeadline      Duration `toml:"join_deadline,omitempty"`  // zero: see JoinWait
	RoundDeadline     Duration `toml:"round_deadline,omitempty"` // zero: see RoundWait
	ReconnectDeadline Duration `toml:"reconnect_deadline"`
}

// Listing is objects that are known by name.
type Listing struct {
	Objects     []string `toml:"objects,omitempty"`
	ObjectsFile string   `toml:"objects_file,omitempty"` // where Objects came from, if not the task file
}

// Default is a task with every optional field at its default.
func Default() Task {
	return Task{
		Start: "mean", Keys: "per-round",
		MinUsers: DefaultFloors.MinUsers, MinObservers: DefaultFloors.MinObservers,
		ReconnectDeadline: Duration{10 * time.Second},
	}
}

// Dealt reports whether the authority deals the keys and leaves.
func (t *Task) Dealt() bool { return t.Keys == "dealt" }

// Quorum is how many users a round needs, and the rule that says so.
func (t *Task) Quorum() (users int, rule string) {
	if t.Dealt() {
		return t.ExpectedUsers, fmt.Sprintf("with dealt keys all %d users must answer every round", t.ExpectedUsers)
	}
	return t.MinUsers, fmt.Sprintf("a result needs %d", t.MinUsers)
}

// JoinWait is how long a run waits for users to join. By default that is ten
// minutes, or a quarter of a window if that is less, so that a cloud can catch up.
func (t *Task) JoinWait() Duration {
	usual := 10 * time.Minute
	if t.Recurs() {
		usual = min(usual, t.Every.Duration/4)
	}
	return cmp.Or(t.JoinDeadline, Duration{usual})
}

// UploadWait is how long an mpc run stays open once it has opened and its period has ended.
func (t *Task) UploadWait() time.Duration { return max(t.JoinWait().Duration, t.Delay()) }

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

// References is a file of known answers, which is read like a user's readings.
type References struct {
	File string `toml:"file"`
	Format
}

// AuthorityIDs leaves out any that is malformed or repeated.
func (t *Task) AuthorityIDs() (ids []peer.ID) {
	for _, text := range t.Authorities[:min(len(t.Authorities), MaxAuthorities)] {
		if id, err := peer.Decode(text); err == nil && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Floors are the weakest terms that an authority or a user accepts.
type Floors struct {
	MinUsers     int
	MinObservers int
	AllowExact   bool
}

// DefaultFloors accepts a task that has the default terms.
var DefaultFloors = Floors{MinUsers: 5, MinObservers: 3}
