package literal

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/bench/crowd"
)

func TestAgreesWithPlainCRH(t *testing.T) {
	for seed, size := range [][2]int{{5, 1}, {12, 7}, {200, 1}} {
		input := crowd.New(size[0], size[1], uint64(seed))
		if got := Run(input); !input.Agrees(got) {
			t.Errorf("%v: got %+v, want %+v", size, got, crowd.Plain(input))
		}
	}
}

func TestTheCloudRecoversAUsersVector(t *testing.T) {
	const users, words, route = 100, 1000, 100
	random := rand.New(rand.NewPCG(1, 1))
	all, subsets := Deal(users)
	for _, start := range []int{0, 333, words - route} {
		message := make([]uint64, words)
		for i := range route {
			message[start+i] = 1 + random.Uint64N(crowd.Top*crowd.Rounding)
		}
		ciphertext := Encrypt(message, Key(subsets[random.IntN(users)], words))
		if got, ok := Recover(all, ciphertext); !ok || !slices.Equal(got, message) {
			t.Errorf("the route from %d was not recovered", start)
		}
		others, _ := Deal(users)
		if _, ok := Recover(others, ciphertext); ok {
			t.Error("the attack does not depend on holding the secrets")
		}
	}
}

// In the paper's own setting of one object, two messages are enough. The cloud
// knows both truths, and d₂ − d₁ = (x − t₂)² − (x − t₁)² is linear in x.
func TestOneKeyForAllMessagesGivesTheReadingAway(t *testing.T) {
	const reading, first, second = 137, 400, 150
	_, subsets := Deal(10)
	send := func(truth float64) uint64 {
		return Encrypt([]uint64{uint64(crowd.Distance([]float64{reading}, []float64{truth}) * crowd.Rounding)}, Key(subsets[3], 1))[0]
	}
	difference := float64(int64(send(second)-send(first))) / crowd.Rounding
	if got := (second*second - first*first - difference) / (2 * (second - first)); got != reading {
		t.Errorf("recovered %g", got)
	}
}
