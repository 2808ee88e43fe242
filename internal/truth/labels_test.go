package truth_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/soothsum/soothsum/internal/mask"
	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/internal/truth"
)

// labelling is a made-up crowd, with the right answers.
type labelling struct {
	setup    truth.Setup
	classes  []int
	readings [][]truth.Reading
}

// labeller gives a user's label for an object of some class.
type labeller func(r *rand.Rand, user, class int) int

// erring is right at a rate that rises from low for the first user to high for the last.
func erring(users, labels int, low, high float64) labeller {
	return func(r *rand.Rand, user, class int) int {
		if r.Float64() < low+(high-low)*float64(user)/float64(users-1) {
			return class
		}
		return (class + 1 + r.IntN(labels-1)) % labels
	}
}

type labelShape struct {
	users, objects, labels, observers int
	commonest                         float64 // an extra share of objects in class 0
}

func (s labelShape) draw(seed uint64, label labeller) labelling {
	r := rand.New(rand.NewPCG(seed, 0))
	l := labelling{
		setup:    truth.Setup{Method: "confusion", Labels: s.labels, Objects: s.objects, MinObservers: 3},
		readings: make([][]truth.Reading, s.users),
	}
	for j := range s.objects {
		class := r.IntN(s.labels)
		if r.Float64() < s.commonest {
			class = 0
		}
		l.classes = append(l.classes, class)
		for _, user := range r.Perm(s.users)[:s.observers] {
			l.readings[user] = append(l.readings[user], truth.Reading{Object: j, Value: float64(label(r, user, class))})
		}
	}
	return l
}

// tabulated has a row for each object, with a digit for each user's label or a dot for none.
func tabulated(labels int, rows ...string) labelling {
	l := labelling{
		setup:    truth.Setup{Method: "confusion", Labels: labels, Objects: len(rows), MinObservers: 3},
		readings: make([][]truth.Reading, len(rows[0])),
	}
	for j, row := range rows {
		for user, digit := range row {
			if digit != '.' {
				l.readings[user] = append(l.readings[user], truth.Reading{Object: j, Value: float64(digit - '0')})
			}
		}
	}
	return l
}

func (l labelling) by(method string) labelling {
	l.setup.Method = method
	return l
}

func (l labelling) withGold(every int) labelling {
	for j := 0; j < len(l.classes); j += every {
		l.setup.References = append(l.setup.References, truth.Reading{Object: j, Value: float64(l.classes[j])})
	}
	return l
}

// labelRun is a run with no masks and no network.
type labelRun struct {
	plan   tally.Plan
	users  []*tally.User
	cloud  tally.Cloud
	widest int // the most bits in a word about objects
}

func (l labelling) start(seed int) *labelRun {
	run := &labelRun{plan: tally.Plan{Quantities: []truth.Setup{l.setup}, MaxUsers: len(l.readings)}}
	for user, readings := range l.readings {
		run.users = append(run.users, run.plan.NewUser(readings, truth.Seed{}.Derive(seed).Derive(user)))
	}
	run.cloud = run.plan.NewCloud(len(run.users), truth.Seed{})
	return run
}

func (run *labelRun) round(t *testing.T) {
	t.Helper()
	e := run.cloud.Estimates()
	r := run.plan.Round(e)
	sum, upload := r.Layout.New(), mask.Words(nil)
	for _, u := range run.users {
		upload = u.Answer(upload, e, r)
		r.Layout.Add(sum, upload)
	}
	if last := r.Layout[len(r.Layout)-1]; last.Count > 1 {
		run.widest = max(run.widest, last.Bits)
	}
	if err := run.cloud.Settle(r, len(run.users), sum); err != nil {
		t.Fatal(err)
	}
	if err := run.plan.Check(run.cloud.Estimates()); err != nil {
		t.Fatal(err)
	}
}

func (run *labelRun) finish(t *testing.T) []truth.Truth {
	t.Helper()
	for !run.cloud.Estimates().Phase().Final() {
		run.round(t)
	}
	if e := run.cloud.Estimates(); e.Phase() != truth.Converged {
		t.Errorf("unconverged after %d rounds", e.Round())
	}
	return run.plan.Truths(run.cloud.Estimates())
}

// errorRates are the share of the crowd's answers that are wrong, and that say they are.
func (l labelling) errorRates(truths []truth.Truth) (actual, stated float64) {
	var n float64
	for j, found := range truths {
		if found.Status == truth.Found || found.Status == truth.Tied {
			if n, stated = n+1, stated+found.Uncertainty; int(found.Value) != l.classes[j] {
				actual++
			}
		}
	}
	return actual / n, stated / n
}

// votingError breaks ties at random.
func (l labelling) votingError() (wrong float64) {
	votes := make([]int, len(l.classes)*l.setup.Labels)
	for _, r := range slices.Concat(l.readings...) {
		votes[r.Object*l.setup.Labels+int(r.Value)]++
	}
	for j, class := range l.classes {
		own := votes[j*l.setup.Labels:][:l.setup.Labels]
		most := slices.Max(own)
		if wrong++; own[class] == most {
			wrong -= 1 / float64(len(slices.DeleteFunc(own, func(n int) bool { return n < most })))
		}
	}
	return wrong / float64(len(l.classes))
}

func TestConfusionBeatsVotingAndKnowsItsError(t *testing.T) {
	spammers := func(r *rand.Rand, user, class int) int {
		if user < 20 {
			return []int{r.IntN(4), user / 2 % 4}[user%2]
		}
		return erring(40, 4, 0.5, 0.95)(r, user, class)
	}
	neighbours := func(r *rand.Rand, user, class int) int {
		if class == user%4 && r.Float64() < 0.7 {
			return (class + 1) % 4
		}
		return erring(20, 4, 0.7, 0.8)(r, user, class)
	}
	for name, c := range map[string]struct {
		crowd    labelling
		ofVoting float64
	}{
		"mixed skill":       {labelShape{30, 1500, 3, 5, 0}.draw(1, erring(30, 3, 0.4, 0.95)), 0.75},
		"half spammers":     {labelShape{40, 1500, 4, 7, 0}.draw(2, spammers), 0.5},
		"own confusions":    {labelShape{20, 1500, 4, 5, 0}.draw(3, neighbours), 0.7},
		"many classes":      {labelShape{20, 600, 40, 5, 0}.draw(4, erring(20, 40, 0.3, 0.9)), 0.8},
		"skewed classes":    {labelShape{30, 1500, 4, 5, 0.7}.draw(5, erring(30, 4, 0.5, 0.9)), 0.75},
		"rare classes":      {labelShape{20, 1500, 4, 5, 0.8}.draw(7, erring(20, 4, 0.5, 0.75)), 0.6},
		"few labels a user": {labelShape{500, 400, 3, 5, 0}.draw(6, erring(500, 3, 0.25, 1)), 1},
	} {
		t.Run(name, func(t *testing.T) {
			run := c.crowd.start(1)
			actual, stated := c.crowd.errorRates(run.finish(t))
			if voting := c.crowd.votingError(); actual > c.ofVoting*voting {
				t.Errorf("the error is %.3f, and voting's %.3f", actual, voting)
			}
			if math.Abs(stated-actual) > 0.03 {
				t.Errorf("the error is %.3f, but is said to be %.3f", actual, stated)
			}
			if run.widest > 32 {
				t.Errorf("a word has %d bits", run.widest)
			}
		})
	}
}

func TestVotersWhoErrTogetherAreNotCertain(t *testing.T) {
	const users = 15
	var votes int
	l := labelShape{users, 1000, 2, users, 0}.draw(1, func(r *rand.Rand, _, class int) int {
		object := votes / users
		if votes++; r.Float64() < []float64{0.98, 0.9, 0.8, 0.55}[object%4] {
			return class
		}
		return 1 - class
	})
	if actual, stated := l.errorRates(l.start(1).finish(t)); stated < actual/2 {
		t.Errorf("the error is %.3f, but is said to be %.3f", actual, stated)
	}
}

func TestConfusionStopsWhenItHasSettled(t *testing.T) {
	rounds := func(l labelling) int {
		run := l.start(1)
		run.finish(t)
		return run.cloud.Estimates().Round()
	}
	easy := rounds(labelShape{20, 1500, 4, 7, 0}.draw(1, erring(20, 4, 0.8, 0.95)))
	slow := rounds(labelShape{20, 1500, 4, 3, 0.8}.draw(1, erring(20, 4, 0.5, 0.7)))
	if easy > 10 || slow <= easy {
		t.Errorf("an easy crowd took %d rounds, and a slow one %d", easy, slow)
	}
}

// swapping has the first seven users in ten swap labels 0 and 1.
func swapping(users, labels int) labeller {
	return func(r *rand.Rand, user, class int) int {
		label := erring(users, labels, 0.9, 0.9)(r, user, class)
		if user < users*7/10 && label < 2 {
			return 1 - label
		}
		return label
	}
}

func TestGoldOverturnsAWrongMajority(t *testing.T) {
	for _, c := range []struct {
		method string
		shape  labelShape
		atMost float64
	}{
		{"confusion", labelShape{30, 600, 2, 5, 0}, 0.04},
		{"confusion", labelShape{30, 600, 5, 5, 0}, 0.04},
		{"confusion", labelShape{10, 100, 3, 10, 0}, 0.02},
		{"confusion", labelShape{200, 500, 3, 5, 0}, 0.05}, // about one gold label a user
		{"crh", labelShape{10, 300, 3, 10, 0}, 0.08},
	} {
		l := c.shape.draw(1, swapping(c.shape.users, c.shape.labels)).by(c.method)
		without, _ := l.errorRates(l.start(1).finish(t))
		with, _ := l.errorRates(l.withGold(10).start(1).finish(t))
		if without < 0.25 || with > c.atMost {
			t.Errorf("%s, %+v: the error is %.3f with gold, and %.3f without", c.method, c.shape, with, without)
		}
	}
}

func TestGoldOnWithheldObjectsCounts(t *testing.T) {
	const users, exam = 10, 20
	for _, method := range truth.LabelMethods() {
		l := labelShape{users, 200, 2, users, 0}.draw(1, swapping(users, 2)).by(method)
		for user := range users {
			for question := range exam {
				j, class := len(l.classes), question%2
				label := swapping(users, 2)(rand.New(rand.NewPCG(1, uint64(j))), user, class)
				l.classes = append(l.classes, class)
				l.readings[user] = append(l.readings[user], truth.Reading{Object: j, Value: float64(label)})
				l.setup.References = append(l.setup.References, truth.Reading{Object: j, Value: float64(class)})
			}
		}
		l.setup.Objects = len(l.classes)
		run := l.start(1)
		if actual, _ := l.errorRates(run.finish(t)); actual > 0.08 {
			t.Errorf("%s: the error is %.3f", method, actual)
		}
		final := run.cloud.Estimates()
		if swapper, honest := run.users[0].Scores(final)[0], run.users[users-1].Scores(final)[0]; swapper.Reliability > 0.5 || honest.Reliability < 0.7 {
			t.Errorf("%s: a swapper scores %.2f, and an honest user %.2f", method, swapper.Reliability, honest.Reliability)
		}
	}
}

func TestOneSurprisingGoldLabelDoesNotOverturnTheCrowd(t *testing.T) {
	for _, method := range truth.LabelMethods() {
		l := labelShape{20, 200, 2, 20, 0}.draw(1, erring(20, 2, 0.7, 0.95)).by(method)
		l.setup.References = []truth.Reading{{Object: 0, Value: float64(1 - l.classes[0])}}
		if actual, _ := l.errorRates(l.start(1).finish(t)); actual > 0.02 {
			t.Errorf("%s: the error is %.3f", method, actual)
		}
	}
}

func TestEvenSplitsAreTiedWhateverTheSeedAndOrder(t *testing.T) {
	agreed := func(n int, rows ...string) []string { return slices.Repeat(rows, n) }
	for name, c := range map[string]struct {
		labels       int
		clear, split []string
	}{
		"nothing else to go by": {2, nil, []string{"0011"}},
		"the same two camps":    {2, agreed(5, "0000", "1111"), agreed(3, "0011", "1100")},
		"skewed classes":        {2, agreed(5, "000000", "000000", "000000", "111111"), []string{"101010"}},
		"many labels":           {8, agreed(3, "0000", "3333", "5555", "7777"), []string{"5533"}},
		"three ways":            {3, agreed(4, "000", "111", "222"), []string{"210"}},
		"beside narrow wins":    {3, append(agreed(12, "0000", "1111", "2222"), "011.", ".011", "1.01", "11.0"), []string{"0202"}},
	} {
		for _, method := range truth.LabelMethods() {
			var first []truth.Truth
			for seed := range 40 {
				l := tabulated(c.labels, slices.Concat(c.clear, c.split)...).by(method)
				l.setup.Exact = seed == 0
				rand.New(rand.NewPCG(uint64(seed), 0)).Shuffle(len(l.readings), func(a, b int) { l.readings[a], l.readings[b] = l.readings[b], l.readings[a] })
				truths := l.start(seed).finish(t)
				if first == nil {
					first = truths
				}
				for j, found := range truths {
					if split := j >= len(c.clear); (found.Status == truth.Tied) != split || split && (found.Value != first[j].Value || found.Uncertainty < 0.45) {
						t.Errorf("%s, %s, seed %d: object %d is %+v", name, method, seed, j, found)
					}
				}
			}
		}
	}
}

func TestWeightsDecideAnEvenSplit(t *testing.T) {
	// The last two users are wrong on half of the other objects.
	rows := append(slices.Repeat([]string{"00000001", "11111101", "11111110", "00000010"}, 15), "11....00")
	for _, method := range truth.LabelMethods() {
		for seed := range 20 {
			if found := tabulated(2, rows...).by(method).start(seed).finish(t)[len(rows)-1]; found.Status != truth.Found || found.Value != 1 {
				t.Errorf("%s, seed %d: %+v", method, seed, found)
			}
		}
	}
}

func TestAThousandLabelsCostAUserLittleMemory(t *testing.T) {
	const labels = 1000
	run := labelShape{5, 10, labels, 5, 0}.draw(1, erring(5, labels, 0.8, 0.9)).start(1)
	run.round(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run.round(t)
	runtime.ReadMemStats(&after)
	if spent, oneTable := after.TotalAlloc-before.TotalAlloc, uint64(8*labels*labels); spent > oneTable/2 {
		t.Errorf("a round of five users took %d bytes", spent)
	}
	run.finish(t)
}

func TestNoEstimatesMakeALabellerExceedItsBound(t *testing.T) {
	l := labelShape{3, 400, 3, 3, 0}.draw(1, erring(3, 3, 1, 1))
	for _, spread := range []float64{1e-9, 0.6, 1} {
		run := l.start(1)
		run.round(t)
		e := &run.cloud[0].Estimates
		e.Spread, e.Weights = spread, slices.Repeat([]float64{0x1p-30}, 9)
		run.round(t)
	}
	run := l.start(1)
	run.round(t)
	for _, habits := range [][]float64{{0.5}, make([]float64, 9), slices.Repeat([]float64{math.NaN()}, 9)} {
		if run.cloud[0].Estimates.Weights = habits; run.plan.Check(run.cloud.Estimates()) == nil {
			t.Errorf("the habits %v pass", habits)
		}
	}
	changes := make([]float64, 400*3)
	changes[0], changes[1] = 100, -100
	if err := run.cloud[0].Advance(3, changes); !errors.Is(err, truth.ErrImpossible) {
		t.Errorf("totals beyond the bound gave %v", err)
	}
}

func TestAHaltedLabellingHasAResult(t *testing.T) {
	for _, method := range truth.LabelMethods() {
		l := labelShape{20, 400, 3, 5, 0}.draw(1, erring(20, 3, 0.6, 0.9)).by(method)
		for rounds := 1; rounds <= 3; rounds++ {
			run := l.start(1)
			for range rounds {
				run.round(t)
			}
			run.cloud.Halt(0)
			if err := run.plan.Check(run.cloud.Estimates()); err != nil {
				t.Fatal(err)
			}
			if actual, stated := l.errorRates(run.plan.Truths(run.cloud.Estimates())); actual > 0.15 || stated < actual/2 {
				t.Errorf("%s, after %d rounds: the error is %.3f, and is said to be %.3f", method, rounds, actual, stated)
			}
		}
	}
}

// If later votes weighed more than the opening's, a leaver's objects would fall
// short of the lead that their votes predict.
func TestALabellerWhoLeavesDoesNotStandOut(t *testing.T) {
	const users, objects, labels, trials = 20, 300, 3, 10
	for _, method := range truth.LabelMethods() {
		var auc float64
		for trial := range trials {
			l := labelShape{users, objects, labels, 5, 0}.draw(uint64(trial), erring(users, labels, 0.8, 0.95)).by(method)
			run, leaver := l.start(trial), 2*trial
			run.round(t)
			opening := slices.Clone(run.cloud[0].Totals)
			run.users = slices.Delete(run.users, leaver, leaver+1)
			truths := run.finish(t)
			scalars, gains := len(opening)-objects*labels, make([]float64, objects)
			for j, found := range truths {
				at := scalars + j*labels + int(found.Value)
				gains[j] = run.cloud[0].Totals[at] / opening[at]
			}
			auc += lowerAUC(gains, l.readings[leaver]) / trials
		}
		// Every object has as many observers, so a user who stays scores a half.
		if math.Abs(auc-0.5) > 0.06 {
			t.Errorf("%s: the AUC is %.3f", method, auc)
		}
	}
}

// lowerAUC is the chance that one of the user's objects has a lower value than another object.
func lowerAUC(values []float64, readings []truth.Reading) float64 {
	own := map[int]bool{}
	for _, r := range readings {
		own[r.Object] = true
	}
	var wins float64
	for j := range own {
		for other, value := range values {
			if !own[other] && values[j] < value {
				wins++
			}
		}
	}
	return wins / float64(len(own)*(len(values)-len(own)))
}
