// Package vec is the arithmetic that the methods are written in. A program on these
// vectors cannot read an entry, and branches only on bits that it has its [Backend] make
// public. So the same program runs in one process, split between users and a cloud, or on
// secret shares.
package vec

// Index says what a vector has an entry for.
type Index uint8

// The indexes, from the coarsest to the finest.
const (
	// Public vectors are the program's constants. Their entries are [Floats] on every back end.
	Public Index = iota
	// Everyone has one entry, for the whole crowd.
	Everyone
	// Listed has the task's objects, and Object those with enough observers.
	Listed
	Object
	// User has the cohort.
	User
	// Answer has each user with each label that it gave. A back end may add the other labels, and must for ratings.
	Answer
	// Submitted has all the readings, and Reading those of kept objects.
	Submitted
	Reading
	// Indexes is how many there are.
	Indexes
)

// OfUsers reports whether each entry belongs to one user.
func (i Index) OfUsers() bool { return i >= User }

// Operation is a step on entries. The last four take one operand.
type Operation uint8

// The operations.
const (
	Add Operation = iota
	Subtract
	Multiply
	// Divide has a divisor above zero, and saturates at the result's bounds.
	Divide
	Min
	Max
	// Less gives 1 or 0.
	Less
	// Round allows the first operand to be off by up to half the second, so that it is cheaper to send.
	Round
	Sqrt
	Log
	Exp
	// Nearest rounds to a whole number.
	Nearest
)

// Entries are a vector's numbers, in its back end's own form.
type Entries interface{ Len() int }

// Backend holds vectors and computes on them. Where it is given the result, that
// has its index, width and bounds, and is waiting for its entries.
type Backend interface {
	// Values gives the readings, or for [Answer] the labels.
	Values(Index) Entries
	// Votes marks each [Submitted] reading's label, among so many.
	Votes(labels int) Entries
	// Numbers gives each kept object its number in the task.
	Numbers() Entries
	// Lookup gives each kept object its figure in a public table, by that number, or else zero.
	Lookup(table map[int]float64) Entries
	// Apply takes operands that are [Public] or of the result's index, and of its width or of width 1.
	Apply(op Operation, result, a, b *Vector) Entries
	// Across folds each entry's columns into one, by [Add] or [Max].
	Across(op Operation, v *Vector) Entries
	// Spread copies each entry to those of a finer index that belong to it.
	Spread(v *Vector, to Index) Entries
	// Sum adds entries up over a coarser index. A total may be off by about the step.
	// A step of 1 is for counts, which must be exact. A total over users is not
	// read before the program's next step, so its entries can be set until then.
	Sum(total, v *Vector, step float64) Entries
	// Keep settles [Object] and [Reading], from the listed objects that have at least so many observers.
	Keep(observers *Vector, least float64)
	// Decide makes a bit public.
	Decide(bit *Vector) bool
}
