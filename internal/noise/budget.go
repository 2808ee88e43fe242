package noise

import "math"

// The search for the best Rényi order α runs over log(α − 1).
const (
	leastLogOrder, mostLogOrder = -10.0, 20.0
	searchSteps                 = 100
)

// Rho is the largest zCDP budget that gives (ε, δ)-differential privacy. Budgets
// add up over releases, even if each depends on those before. The bound holds
// at every order, so a search that stops short of the best errs on the safe side.
func Rho(epsilon, delta float64) float64 {
	at := func(logOrder float64) float64 {
		order := 1 + math.Exp(logOrder)
		return (epsilon + math.Log(delta*order)/(order-1) - math.Log1p(-1/order)) / order
	}
	low, high := leastLogOrder, mostLogOrder
	for range searchSteps {
		if third := (high - low) / 3; at(low+third) < at(high-third) {
			low += third
		} else {
			high -= third
		}
	}
	return at(low)
}

// Sigma is the least whole σ that spends at most rho on a vector of whole
// numbers, which one user can move by at most the sensitivity in L2.
func Sigma(sensitivity, rho float64) int64 {
	return int64(math.Ceil(sensitivity / math.Sqrt(2*rho)))
}
