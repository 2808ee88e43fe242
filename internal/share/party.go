// Package share computes on secrets among three servers, and stops if one of them deviates.
//
// A secret is the sum of three components. Server i holds component i, in common with the server before it, and
// component i+1, in common with the server after it. Every message is under a one-time pad, and comes with a proof
// that it is the right one. The other two servers compare their halves of that proof on the next trip.
//
// All three run the same program. Its steps, and the lengths of its messages, depend only on public sizes and on what
// has been opened. docs/checked.md has the design, and the reasons for each rule.
package share

import (
	"errors"
	"io"
)

// Servers is how many compute.
const Servers = 3

// A server has two sides. Each is a link, and the component that it has in common with the server there.
const (
	before = iota
	after
	sides
)

// ErrCheck means that a server has deviated, or that what it sent or stored was damaged.
// Nobody can tell which server it was.
var ErrCheck = errors.New("a check failed")

// LinkError is a failure to reach another server. That is also all that a server sees of another's [ErrCheck].
type LinkError struct {
	Peer int
	Err  error
}

func (e *LinkError) Error() string { return e.Err.Error() }
func (e *LinkError) Unwrap() error { return e.Err }

// Config is what a server brings to one attempt at a computation.
type Config struct {
	Server int
	// Links has one to each other server, which must be private and authenticated. Close them after an error.
	Links [Servers]io.ReadWriter
	// Agenda is a digest of everything that anyone has chosen: the program, its public numbers and its inputs.
	Agenda Digest
	// Random is the server's own, for its part of the keys.
	Random io.Reader
	// BeforeResult is called before the server sends its part of the result. If it fails, that is not sent.
	BeforeResult func() error
}

// Cost is that of a computation, over all three servers.
type Cost struct {
	Bytes int64
	// Trips is how many times the servers have waited for each other.
	Trips int
	// Risk is at least the chance that a lift stops an honest attempt.
	Risk float64
}

// Party is one server, for the length of an attempt.
type Party struct {
	scheduler
	server int
	links  [sides]*link
	cost   Cost
	// isDry says that vectors have only their lengths, and that nothing is sent.
	isDry bool

	// waiting has what goes on the coming trips.
	waiting queue
	turns   turnstile
	// batches counts those so far, since each has its own stretch of the streams.
	batches uint64
	// unchecked says that the last trip had steps, whose proofs are still to be compared.
	unchecked bool
	// verifying, if it is set, waits for this server's halves of those proofs.
	verifying func()
}

// Run plays one server in a program, and opens the whole numbers that it returns to server 0.
func Run(config Config, program func(*Party) Numbers) (Result, Cost, error) {
	return runWith(config, program, (*Party).trip)
}

func runWith(config Config, program func(*Party) Numbers, trip func(*Party)) (result Result, cost Cost, err error) {
	p := &Party{server: config.Server}
	for side := range sides {
		p.links[side] = &link{peer: p.neighbour(side), conn: config.Links[p.neighbour(side)]}
	}
	defer p.untilStopped(p.awaitHalves) // an attempt that stops between trips must not leave work behind
	err = p.run(func() {
		p.tossKeys(config.Agenda, config.Random)
		result = p.openResult(program(p), config.BeforeResult)
	}, func() { trip(p) })
	return result, p.cost, err
}

// DryRun adds up what a program would cost. [Numbers.Open] gives it nil, so it must assume what would be opened.
func DryRun(program func(*Party) Numbers) Cost {
	p := &Party{isDry: true}
	if p.run(func() { program(p).Open() }, p.dryTrip) != nil { // only a bug can stop it, and would stop any run
		p.cost.Risk = 1
	}
	return p.cost
}

// component is the one on a side.
func (p *Party) component(side int) int { return (p.server + side) % Servers }

// neighbour is the server on a side.
func (p *Party) neighbour(side int) int { return (p.server + 2 - side) % Servers }

// sideOf is where the server holds a component, if it does.
func (p *Party) sideOf(component int) (side int, holds bool) {
	side = (component + Servers - p.server) % Servers
	return side, side < sides && !p.isDry
}

// checkError has a reason, which is for this server's operator alone.
type checkError string

func (e checkError) Error() string { return ErrCheck.Error() + ": " + string(e) }
func (checkError) Unwrap() error   { return ErrCheck }

// require stops the attempt unless a check has passed.
func (p *Party) require(passed bool, otherwise checkError) {
	if !passed {
		p.Stop(otherwise)
	}
}
