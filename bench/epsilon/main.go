// Command epsilon plots what differential privacy costs in accuracy, and prints
// the numbers. Each is a mean over runs of `peer solve` on its made-up city.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"strings"

	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/task"
)

const (
	// mostWithheld is the share past which a point's error says too little to show.
	mostWithheld = 0.5
	// normal95 is the half-width of a 95% interval, in standard errors.
	normal95 = 1.96
)

var (
	crowds   = []int{100, 1000, 10_000}
	epsilons = []float64{0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32}
)

// point has shares of the objects: of all for withheld, and of the rest for the others.
type point struct {
	withheld  float64
	meanError float64 // the mean absolute error, or the share of labels that are wrong
	covered   float64 // by a 95% interval
	foretold  float64 // the mean uncertainty of a label
}

// series is one crowd's points, for each epsilon and for none.
type series struct {
	users  int
	points []point
	plain  point
}

func main() {
	log.SetFlags(0)
	out := flag.String("out", "../docs/epsilon.png", "the `file` to draw in")
	objects := flag.Int("objects", 40, "the number of objects")
	seeds := flag.Int("seeds", 20, "how many runs each point is the mean of")
	flag.Parse()
	if err := run(*out, *objects, *seeds); err != nil {
		log.Fatal(err)
	}
}

func run(out string, objects, seeds int) error {
	if objects < 1 || seeds < 1 {
		return fmt.Errorf("-objects %d -seeds %d: both must be at least 1", objects, seeds)
	}
	numbers, err := sweep(testnet.Options{Kind: task.Number, Objects: objects}, seeds)
	if err != nil {
		return err
	}
	labels, err := sweep(testnet.Options{Kind: task.Label, Objects: objects}, seeds)
	if err != nil {
		return err
	}
	fmt.Println(table("Error (95% intervals hold)", numbers, func(p point) string { return fmt.Sprintf("%.2f (%.0f%%)", p.meanError, 100*p.covered) }))
	fmt.Println(table("Labels wrong (foretold)", labels, func(p point) string { return fmt.Sprintf("%.1f%% (%.1f%%)", 100*p.meanError, 100*p.foretold) }))
	return draw(numbers, out)
}

func sweep(o testnet.Options, seeds int) (all []series, err error) {
	for _, o.Users = range crowds {
		s := series{users: o.Users, points: make([]point, len(epsilons))}
		for i := range epsilons {
			o.Epsilon = epsilons[i]
			if s.points[i], err = measure(o, seeds); err != nil {
				return nil, err
			}
		}
		o.Epsilon = 0
		if s.plain, err = measure(o, seeds); err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

func measure(o testnet.Options, seeds int) (p point, err error) {
	var kept float64
	for o.Seed = range uint64(seeds) {
		scenario, err := testnet.NewScenario(context.Background(), o, log.New(io.Discard, "", 0))
		if err != nil {
			return p, err
		}
		result, _, err := scenario.Solve(context.Background())
		if err != nil {
			return p, err
		}
		for j, found := range result.Truths {
			if found.Status == task.StatusWithheld {
				continue
			}
			residual := math.Abs(found.Value - scenario.Known[j].Value)
			if o.Kind == task.Label {
				residual = min(residual, 1)
			}
			if residual <= normal95*found.Uncertainty {
				p.covered++
			}
			kept, p.meanError, p.foretold = kept+1, p.meanError+residual, p.foretold+found.Uncertainty
		}
	}
	return point{1 - kept/float64(seeds*o.Objects), p.meanError / kept, p.covered / kept, p.foretold / kept}, nil
}

// table is in Markdown, with a row for each epsilon.
func table(title string, all []series, cell func(point) string) string {
	var text strings.Builder
	row := func(name string, of func(series) string) {
		text.WriteString("| " + name + " |")
		for _, s := range all {
			text.WriteString(" " + of(s) + " |")
		}
		text.WriteString("\n")
	}
	row(title, func(s series) string { return fmt.Sprint(s.users, " users") })
	row("---", func(series) string { return "---" })
	for i, epsilon := range epsilons {
		row(fmt.Sprint("ε = ", epsilon), func(s series) string {
			if s.points[i].withheld > mostWithheld {
				return "–"
			}
			return cell(s.points[i])
		})
	}
	row("No noise", func(s series) string { return cell(s.plain) })
	return text.String()
}
