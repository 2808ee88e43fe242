package task

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// A sample is what a table holds of one quantity.
type sample struct {
	kind    string
	objects map[string]struct{}
	values  []float64
	// lowest and highest are the lines of those values.
	lowest, highest int
	low, high       float64
	// spellings counts each way in which a label is written.
	spellings map[string]int
	words     bool     // some value is surely a label
	doubtful  []string // objects whose value is either a label or missing
}

// Infer makes a task with default terms for the objects and values in a table.
// They are of the given kind, or else of the kind that the table shows.
// What it finds says something about the readings, so this is only for a party
// that holds them all anyway.
func Infer(name string, table *Table, kind string) (*Task, error) {
	c, err := table.columns(needs{object: true})
	if err != nil {
		return nil, fmt.Errorf("%w; readings of places and times need a --task", err)
	}
	if kind == "" && fold(c.names[c.values[0].column]) == Label {
		kind = Label
	}
	samples := map[string]*sample{}
	_, err = table.scan(needs{object: true}, func(row *Row, numbers *numberReader) error {
		if missing(row.cell) {
			return nil
		}
		stated := strings.ToLower(row.kind)
		if stated != Number && stated != Label {
			stated = ""
		}
		quantity := cmp.Or(row.Quantity, stated)
		if samples[quantity] == nil {
			samples[quantity] = &sample{kind: cmp.Or(stated, kind), objects: map[string]struct{}{}, spellings: map[string]int{}}
		}
		return samples[quantity].add(row, numbers)
	})
	if err != nil {
		return nil, err
	}
	t := Default()
	t.Name = name
	for _, quantity := range slices.SortedFunc(maps.Keys(samples), byCounting) {
		s := samples[quantity]
		if len(s.objects) == 0 {
			continue
		}
		measure, err := s.measure(table)
		if err != nil {
			return nil, err
		}
		t.Quantities = append(t.Quantities, Quantity{quantity, measure, Listing{Objects: slices.SortedFunc(maps.Keys(s.objects), byCounting)}})
	}
	switch len(t.Quantities) {
	case 0:
		return nil, fmt.Errorf("%s: there are no readings below the header", table.Path)
	case 1:
		t.Measure, t.Listing, t.Quantities = t.Quantities[0].Measure, t.Quantities[0].Listing, nil
	}
	return &t, nil
}

func (s *sample) add(row *Row, numbers *numberReader) error {
	// Unless told, take words for labels. "77 ppm" is a number that needs mending.
	wordy := strings.IndexAny(row.cell, "0123456789+-.,\u2212") != 0
	switch {
	case s.kind != Label && missingNumber(row.cell):
		if s.kind == "" && wordy { // "none" is a label only among labels
			s.spellings[row.cell]++
			s.doubtful = append(s.doubtful, row.Object)
		}
		return nil
	case s.kind == Label || s.kind == "" && wordy:
		label := canonical(row.cell)
		if problem := nameProblem(label); problem != "" {
			return errors.New("the label " + problem)
		}
		if s.spellings[label]++; len(s.spellings) > 2*MaxLabels {
			return fmt.Errorf("there are more than the limit of %d labels", MaxLabels)
		}
		s.words = true
	default:
		value, err := numbers.read(row.cell, row.line)
		if err != nil {
			return fmt.Errorf("%w; labels need --kind label", err)
		}
		if s.values = append(s.values, value); s.lowest == 0 || value < s.low {
			s.low, s.lowest = value, row.line
		}
		if s.highest == 0 || value > s.high {
			s.high, s.highest = value, row.line
		}
	}
	if s.words && len(s.values) > 0 {
		return errors.New("some values are numbers and some are not: mend those that are wrong, or pass --kind label if they are all labels")
	}
	if _, seen := s.objects[row.Object]; !seen {
		if problem := nameProblem(row.Object); problem != "" {
			return errors.New("the object's name " + problem)
		}
		s.objects[row.Object] = struct{}{}
	}
	return nil
}

func (s *sample) measure(table *Table) (Measure, error) {
	if s.words {
		for _, object := range s.doubtful {
			s.objects[object] = struct{}{}
		}
		return Measure{Kind: Label, Labels: s.labels()}, nil
	}
	slices.Sort(s.values)
	middle, distinct := s.values[len(s.values)/2], slices.Compact(s.values)
	// Methods resolve only so much of the range, so one wild value, such as a
	// logger's mark for "no data", would blur all the others.
	if bulk := distinct[len(distinct)*3/4] - distinct[len(distinct)/4]; s.high-s.low > 1e6*bulk {
		line := s.highest
		if middle-s.low > s.high-middle {
			line = s.lowest
		}
		return Measure{}, fmt.Errorf("%s: this value is over a million times further out than the others spread: remove it, or give a --task with a range", table.locate(line))
	}
	span := cmp.Or(s.high-s.low, max(math.Abs(s.high), 1))
	step := math.Pow(10, math.Floor(math.Log10(span)))
	return Measure{Kind: Number, Range: []float64{min(math.Floor(s.low/step)*step, s.low), max((math.Floor(s.high/step)+1)*step, s.high)}}, nil
}

// labels takes the most frequent spelling of each.
func (s *sample) labels() []string {
	usual := map[string]string{}
	for _, spelling := range slices.Sorted(maps.Keys(s.spellings)) {
		if s.spellings[spelling] > s.spellings[usual[loosen(spelling)]] {
			usual[loosen(spelling)] = spelling
		}
	}
	return slices.SortedFunc(maps.Values(usual), byCounting)
}
