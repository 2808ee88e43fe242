package cloud

import "time"

// Status is how far a cloud has come. It holds counts, and nothing of any one user.
type Status struct {
	Task string
	// Run is empty while a recurring task waits for a window to end.
	Run string
	// Start and End are the time that the objects cover, or zero.
	Start, End time.Time
	// Stage is waiting, joining, dealing, collecting, unmasking, delivering or over.
	Stage string
	// Failure is why a run that is over has no result.
	Failure string
	// Deadline is when the stage ends at the latest, or zero.
	Deadline time.Time
	// Users are in the run, and Answered have answered its open round. Expected
	// is the task's number, or zero.
	Users, Answered, Expected int
	// Rounds are those that have closed since the cloud last started.
	Rounds []RoundStatus
}

// RoundStatus is a closed round.
type RoundStatus struct {
	Round           int
	Phase           string
	Asked, Answered int
	// Moved is the root mean square of the change in the estimates: a share of
	// the range, or of a probability. It is zero in a round that changes none.
	Moved float64
}
