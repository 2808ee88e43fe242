// Command accuracy scores the methods on a folder of data sets with known
// answers. Each is labels/NAME, numbers/NAME or mixed/NAME, and holds a
// readings.csv and a truth.csv.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"slices"

	"github.com/soothsum/soothsum/internal/testnet"
	"github.com/soothsum/soothsum/task"
)

// kinds has each folder's kind of reading. A mixed set names its own.
var kinds = []struct{ folder, kind string }{{"labels", task.Label}, {"numbers", task.Number}, {"mixed", ""}}

// quantity is one quantity of one set, with a score for each seed.
type quantity struct {
	name           string
	users          int
	mixed          bool
	byDefault, crh []task.Score
}

func main() {
	log.SetFlags(0)
	seeds := flag.Int("seeds", 5, "how many seeds to average over")
	flag.Parse()
	if flag.NArg() != 1 || *seeds < 1 {
		log.Fatal("usage: accuracy [-seeds N] FOLDER")
	}
	quantities, err := scoreFolder(flag.Arg(0), *seeds)
	if err != nil {
		log.Fatal(err)
	}
	printLabels(quantities)
	printNumbers(quantities)
}

func scoreFolder(folder string, seeds int) (all []quantity, err error) {
	for _, k := range kinds {
		files, err := filepath.Glob(filepath.Join(folder, k.folder, "*", "readings.csv"))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			quantities, err := scoreSet(filepath.Dir(file), k.kind, seeds)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", filepath.Dir(file), err)
			}
			all = append(all, quantities...)
		}
	}
	if all == nil {
		return nil, errors.New(folder + " has no labels/*/readings.csv, numbers/*/readings.csv or mixed/*/readings.csv with truths")
	}
	return all, nil
}

func scoreSet(dir, kind string, seeds int) (quantities []quantity, err error) {
	o := testnet.Options{Readings: []string{filepath.Join(dir, "readings.csv")}, Truth: filepath.Join(dir, "truth.csv"), Kind: kind}
	users, byDefault, err := scoreMethod(o, seeds)
	if err != nil {
		return nil, err
	}
	o.Method = "crh"
	_, crh, err := scoreMethod(o, seeds)
	if err != nil {
		return nil, err
	}
	for q, scores := range byDefault {
		name := filepath.Base(dir)
		if kind == "" {
			name += ": " + scores[0].Quantity
		}
		quantities = append(quantities, quantity{name, users, kind == "", scores, crh[q]})
	}
	return quantities, nil
}

// scoreMethod returns scores by quantity and seed.
func scoreMethod(o testnet.Options, seeds int) (users int, scores [][]task.Score, err error) {
	s, err := testnet.NewScenario(context.Background(), o, log.New(io.Discard, "", 0))
	if err != nil {
		return 0, nil, err
	}
	for s.Seed = range uint64(seeds) {
		result, _, err := s.Solve(context.Background())
		if err != nil {
			return 0, nil, err
		}
		for q, score := range s.Score(slices.Collect(result.Lines())) {
			if q == len(scores) {
				scores = append(scores, nil)
			}
			scores[q] = append(scores[q], score)
		}
	}
	return len(s.Users), scores, nil
}
