// Command figures redraws the paper's two figures, time and traffic against the
// number of users, and prints their numbers. Every point is measured.
package main

import (
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/soothsum/soothsum/bench/crowd"
	"github.com/soothsum/soothsum/bench/literal"
	"github.com/soothsum/soothsum/bench/masked"
	"github.com/soothsum/soothsum/bench/meter"
	"github.com/soothsum/soothsum/bench/paillier"
	"github.com/soothsum/soothsum/bench/pptd"
)

// A scheme is repeated for about this much CPU time, and its median time taken.
const timingBudget = time.Second

type scheme struct {
	name string
	run  func(crowd.Crowd) (crowd.Outcome, error)
}

func schemes() []scheme {
	paper, secure := paillier.PaperPrimes(), paillier.NewPrimes(2048)
	return []scheme{
		{"PPTD, 2,048 bits", func(c crowd.Crowd) (crowd.Outcome, error) { return pptd.Run(c, secure), nil }},
		{"PPTD, 128 bits", func(c crowd.Crowd) (crowd.Outcome, error) { return pptd.Run(c, paper), nil }},
		{"Soothsum, dealt keys", func(c crowd.Crowd) (crowd.Outcome, error) { return masked.Run(c, masked.Dealt) }},
		{"Soothsum, per-round keys", func(c crowd.Crowd) (crowd.Outcome, error) { return masked.Run(c, masked.PerRound) }},
		{"The paper, literally", func(c crowd.Crowd) (crowd.Outcome, error) { return literal.Run(c), nil }},
	}
}

// series is one scheme's measurements, for each number of users.
type series struct {
	name   string
	points []point
}

type point struct {
	crowd.Outcome
	users int
	took  time.Duration
}

// A figure is one quantity of every series.
type figure struct {
	file, quantity string
	value          func(point) float64
}

var figures = []figure{
	{"paper-time.png", "Time of all parties (ms)", func(p point) float64 { return p.took.Seconds() * 1000 }},
	{"paper-traffic.png", "Traffic of all parties (kB)", func(p point) float64 { return float64(p.Bytes) / 1000 }},
	{"", "Values sent", func(p point) float64 { return float64(p.Values) }},
	{"", "Iterations", func(p point) float64 { return float64(p.Iterations) }},
}

func main() {
	log.SetFlags(0)
	out := flag.String("out", "../docs", "the `folder` to draw in")
	crowds := flag.String("users", "10,20,50,100,200", "the numbers of users")
	objects := flag.Int("objects", 1, "the number of objects")
	flag.Parse()
	if err := run(*out, *crowds, *objects); err != nil {
		log.Fatal(err)
	}
}

func run(out, crowds string, objects int) error {
	var sizes []int
	for text := range strings.SplitSeq(crowds, ",") {
		users, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || users < 3 || objects < 1 {
			return fmt.Errorf("-users %s -objects %d: a crowd needs at least 3 users and 1 object", text, objects)
		}
		sizes = append(sizes, users)
	}
	runtime.GOMAXPROCS(1) // so that no idle thread spins
	var all []series
	for _, s := range schemes() {
		measured := series{name: s.name}
		for _, users := range sizes {
			log.Printf("%s: %d users", s.name, users)
			p, err := measure(s, crowd.New(users, objects, 1))
			if err != nil {
				return fmt.Errorf("%s with %d users: %w", s.name, users, err)
			}
			measured.points = append(measured.points, p)
		}
		all = append(all, measured)
	}
	for _, f := range figures {
		fmt.Println(table(f, all))
		if f.file == "" {
			continue
		}
		if err := draw(f, all, filepath.Join(out, f.file)); err != nil {
			return err
		}
	}
	return nil
}

// measure takes no figure from a run that got the wrong answer.
func measure(s scheme, c crowd.Crowd) (p point, err error) {
	var times []time.Duration
	for began := meter.CPU(); meter.CPU()-began < timingBudget; {
		start := meter.CPU()
		if p.Outcome, err = s.run(c); err != nil {
			return p, err
		}
		times = append(times, meter.CPU()-start)
	}
	if !c.Agrees(p.Outcome) {
		return p, fmt.Errorf("it found %v, and plain CRH finds %v", p.Truths, crowd.Plain(c).Truths)
	}
	slices.Sort(times)
	p.users, p.took = len(c.Readings), times[len(times)/2]
	return p, nil
}
