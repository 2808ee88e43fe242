package plan

import (
	"math"
	"testing"
)

func TestAFewVisitorsDoNotUndoManyUnlessTheCrowdHasChanged(t *testing.T) {
	const sure, unsure = 0.01 * 0.01, 0.1 * 0.1
	earlier := Bias{0.2, sure}
	if got := (Bias{0, unsure}).after(earlier).correction(); math.Abs(got.Offset-0.2) > 0.01 {
		t.Errorf("after a vague measure of none, the correction is %v", got)
	}
	if got := (Bias{0, sure}).after(earlier).correction(); math.Abs(got.Offset) > 0.01 {
		t.Errorf("after a sure measure of none, the correction is %v", got)
	}
}
