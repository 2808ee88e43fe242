package cloud

import (
	"log"
	"time"

	"github.com/multiformats/go-multiaddr"

	"github.com/soothsum/soothsum/internal/server"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// Config describes a cloud and its task.
type Config struct {
	// Its bootstrap nodes are the invites'.
	server.Config
	Protocols roles.ByProtocol[Protocol]
	Invites   wire.Invites
	Task      *task.Task
	// Fallback is where to listen if Listen is taken. Users find either.
	Fallback []multiaddr.Multiaddr
	// Abandon gives up the unfinished runs in Dir, which are otherwise resumed, and
	// takes over from any other copy of Dir.
	Abandon bool
	// Seed makes the run a rehearsal, and fixes its randomness. Leave it nil anywhere else.
	Seed *[32]byte
	// Crowd has a rehearsal of a recurring task wait for no clock. It says how many users a run gets.
	Crowd func(run *task.Task) int
	// Store is given the result before any user is. If it fails, the run stays
	// in Dir, and gives the result again when it is resumed.
	Store func(*task.Result) error
	// Watch, if set, is given a way to ask for the status, anew for each run.
	Watch func(func() Status)

	awaited *awaited
}

// A Protocol is a cloud's side of one. It must be comparable.
type Protocol interface {
	// Opens is when a window's run does.
	Opens(window *task.Task) time.Time
	// OpenAtOnce is how many of a task's runs can be. If that is 1, each has a host of its own.
	OpenAtOnce(*task.Task) int
	// Terms are those of a window's run, as [roles.NewRun] takes them. A single run's references have been read.
	Terms(window *task.Task, progress *log.Logger) (t *task.Task, places []uint32)
	// Serve readies a host. It returns what takes a run to its end there, by way of [Driver.Start].
	Serve(*Host) (play func(*Driver) error)
}

// Traffic is what users' streams and announcements carried, in bytes, before
// encryption and libp2p's own framing.
type Traffic struct {
	Uploaded, Downloaded int64
	// Under mpc, Servers is what the three sent one another, and Rows what they computed on.
	Servers, Rows int64
}
