package mpc

import (
	"errors"

	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// A summary's users set their readings against the task's frequent results. A level that was the cloud's word would
// let it mark one user's cells. So each comes as its window's receipt, and from the authorities, who give everyone the same.

var errAnotherLevel = errors.New("a level is not a result of the summary's task")

// levelOf works out a window's result from its receipt, with no correction.
func (r *Run) levelOf(receipt []byte) (*task.Result, error) {
	parsed, err := wire.ParseReceipt(receipt)
	if err != nil {
		return nil, err
	}
	if parsed.Format != wire.CheckedReceipt || !sameSigners(parsed, r.NewReceipt(parsed.Format)) {
		return nil, errAnotherLevel
	}
	signed, err := openReceipt(parsed)
	if err != nil {
		return nil, err
	}
	if t := signed.plan.Task; t.Name != r.Task.Name || t.Summary == nil || t.IsSummary {
		return nil, errAnotherLevel
	}
	result, _, err := signed.plan.ResultOf(signed.computation.Numbers, signed.users)
	return result, err
}
