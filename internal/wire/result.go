package wire

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/tally"
	"github.com/soothsum/soothsum/internal/truth"
	"github.com/soothsum/soothsum/task"
)

// MaxResultBytes caps an encoded result.
func (r *Run) MaxResultBytes() int {
	return r.MaxEstimatesBytes() + (1+8+8)*r.Plan.Objects() + SmallMessage
}

// EncodeResult joins a run's final estimates and the truths that the cloud read off them.
func EncodeResult(estimates []byte, truths []truth.Truth) []byte {
	fields := &ResultFields{Estimates: estimates}
	for _, t := range truths {
		fields.Statuses = append(fields.Statuses, byte(t.Status))
		if t.Status != truth.Withheld {
			fields.Values, fields.Uncertainties = append(fields.Values, t.Value), append(fields.Uncertainties, t.Uncertainty)
		}
	}
	return Marshal(fields)
}

var errMalformedResult = errors.New("it is malformed")

// DecodeResult reverses [EncodeResult]. before is as for [DecodeEstimates].
func (r *Run) DecodeResult(encoded []byte, before tally.Estimates) (*task.Result, tally.Estimates, error) {
	var fields ResultFields
	if proto.Unmarshal(encoded, &fields) != nil {
		return nil, nil, errMalformedResult
	}
	final, err := DecodeEstimates(r.Plan, fields.Estimates, before)
	if err != nil {
		return nil, nil, err
	}
	if !final.Phase().Final() {
		return nil, nil, errors.New("it is not final")
	}
	result, layout := task.NewResult(r.Task, r.Plan, final), r.Task.Layout()
	published := len(fields.Statuses) - bytes.Count(fields.Statuses, []byte{byte(truth.Withheld)})
	if len(fields.Statuses) != len(result.Truths) || len(fields.Values) != published || len(fields.Uncertainties) != published {
		return nil, nil, errMalformedResult
	}
	next := 0
	for j, status := range fields.Statuses {
		t := &result.Truths[j]
		t.Status = truth.Status(status)
		if t.Status == truth.Withheld {
			continue
		}
		t.Value, t.Uncertainty = fields.Values[next], fields.Uncertainties[next]
		next++
		if block, _, _ := layout.Locate(j); !writable(*t, &layout.Blocks[block].Measure) {
			return nil, nil, errMalformedResult
		}
	}
	return result, final, nil
}

func writable(t truth.Truth, m *task.Measure) bool {
	finite := !math.IsNaN(t.Value+t.Uncertainty) && !math.IsInf(t.Value+t.Uncertainty, 0)
	return finite && (m.Kind == task.Number || m.Admits(t.Value)) && slices.Contains([]truth.Status{truth.Found, truth.Tied, truth.Reference}, t.Status)
}
