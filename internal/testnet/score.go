package testnet

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

// Score compares a result's lines with the known truths, beside what all the
// readings give with no weights. It leaves out what is withheld, a
// reference, or seen by nobody.
func (s *Scenario) Score(lines []task.Line) (scores []task.Score) {
	lines = s.everyLine(lines)
	readings, truths := s.pooled(lines)
	measured := s.Task.Measured()
	for q, known := range s.plan.Split(truths) {
		known = slices.DeleteFunc(known, func(r truth.Value) bool {
			return lines[r.Object].Value == "" || lines[r.Object].Status == "reference" || len(readings[r.Object]) == 0
		})
		score := task.Score{Quantity: measured[q].Name, Objects: len(known)}
		if measured[q].Kind == task.Label {
			score.Accuracy = scoreLabels(known, lines, readings, measured[q].Labels)
		} else {
			score.Errors = scoreNumbers(known, lines, readings)
		}
		if len(known) > 0 {
			scores = append(scores, score)
		}
		objects := s.plan.Quantities[q].Objects
		lines, readings = lines[objects:], readings[objects:]
	}
	return scores
}

// number reads a result's own digits. An absent uncertainty is zero.
func number(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

func scoreNumbers(known []truth.Value, lines []task.Line, readings [][]float64) *task.Errors {
	var e task.Errors
	n := float64(len(known))
	for _, k := range known {
		residual := math.Abs(number(lines[k.Object].Value) - k.Value)
		e.Soothsum += residual / n
		e.Mean += math.Abs(stat.Mean(readings[k.Object], nil)-k.Value) / n
		e.Median += math.Abs(median(readings[k.Object])-k.Value) / n
		if residual <= 1.96*number(lines[k.Object].Uncertainty) {
			e.Covered += 1 / n
		}
	}
	return &e
}

func scoreLabels(known []truth.Value, lines []task.Line, readings [][]float64, labels []string) *task.Accuracy {
	var a task.Accuracy
	n, votes := float64(len(known)), make([]int, len(labels))
	for _, k := range known {
		if lines[k.Object].Value == labels[int(k.Value)] {
			a.Soothsum += 1 / n
		}
		a.Expected += (1 - number(lines[k.Object].Uncertainty)) / n
		clear(votes)
		for _, label := range readings[k.Object] {
			votes[int(label)]++
		}
		// A tie counts as much as chance would.
		if most := slices.Max(votes); votes[int(k.Value)] == most {
			a.Vote += 1 / n / float64(len(slices.DeleteFunc(votes, func(v int) bool { return v < most })))
		}
	}
	return &a
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
