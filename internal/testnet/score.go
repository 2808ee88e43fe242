package testnet

import (
	"math"
	"slices"

	"github.com/soothsum/soothsum/task"
)

// Score compares a result file, and the plain mean and median of all the
// readings, with the known truths. It returns nil if no known object has a value.
func (s *Scenario) Score(path string, report task.Report) (*task.Errors, error) {
	if len(s.Known) == 0 || report.Withheld == report.Objects {
		return nil, nil
	}
	result, err := task.ReadTable(path)
	if err != nil {
		return nil, err
	}
	readings := make([][]float64, len(s.Task.Objects))
	for _, user := range s.Users {
		for _, r := range user.Readings {
			readings[r.Object] = append(readings[r.Object], r.Value)
		}
	}
	var total task.Errors
	for _, row := range result.Rows {
		j := row.Line - 2 // by position, as a name may have been escaped for spreadsheets
		known, ok := s.Known[j]
		if !ok {
			continue
		}
		total.Objects++
		total.Soothsum += math.Abs(row.Value - known)
		total.Mean += math.Abs(mean(readings[j]) - known)
		total.Median += math.Abs(median(readings[j]) - known)
	}
	if total.Objects == 0 {
		return nil, nil
	}
	n := float64(total.Objects)
	return &task.Errors{Objects: total.Objects, Soothsum: total.Soothsum / n, Mean: total.Mean / n, Median: total.Median / n}, nil
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
