package roles

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// MaxResultBytes caps an encoded result.
func (r *Run) MaxResultBytes() int {
	layout := r.Task.Layout()
	return (1+8+8+8+5)*layout.Objects + wire.SmallMessage*len(layout.Blocks)
}

// EncodeResult gives users the cloud's own figures, and each quantity's typical error.
func EncodeResult(result *task.Result, typical []float64) []byte {
	fields := &wire.ResultFields{
		Converged: result.Converged, Rounds: uint32(result.Rounds), Users: uint32(result.Users), Stayed: uint32(result.Stayed),
		UnusedReferences: result.UnusedReferences, MisfitReferences: result.MisfitReferences, Typical: typical,
	}
	for _, t := range result.Truths {
		fields.Statuses = append(fields.Statuses, byte(t.Status))
		if t.Status != task.StatusWithheld {
			fields.Values, fields.Uncertainties = append(fields.Values, t.Value), append(fields.Uncertainties, t.Uncertainty)
			fields.Spreads = append(fields.Spreads, t.Spread)
			fields.Observers = append(fields.Observers, uint32(t.Observers))
		}
	}
	return wire.Marshal(fields)
}

var errMalformedResult = errors.New("it is malformed")

// DecodeResult reverses [EncodeResult].
func (r *Run) DecodeResult(encoded []byte) (result *task.Result, typical []float64, err error) {
	var fields wire.ResultFields
	if proto.Unmarshal(encoded, &fields) != nil {
		return nil, nil, errMalformedResult
	}
	result, layout := task.Withheld(r.Task), r.Task.Layout()
	result.Converged, result.Rounds, result.Users, result.Stayed = fields.Converged, int(fields.Rounds), int(fields.Users), int(fields.Stayed)
	result.UnusedReferences, result.MisfitReferences = fields.UnusedReferences, fields.MisfitReferences
	published := len(fields.Statuses) - bytes.Count(fields.Statuses, []byte{byte(task.StatusWithheld)})
	if len(fields.Statuses) != len(result.Truths) || len(fields.Values) != published || len(fields.Uncertainties) != published || len(fields.Observers) != published ||
		len(fields.Typical) != len(layout.Blocks) || !finite(fields.Typical...) {
		return nil, nil, errMalformedResult
	}
	next := 0
	for j, status := range fields.Statuses {
		if task.Status(status) == task.StatusWithheld {
			continue
		}
		result.Truths[j] = task.Truth{Value: fields.Values[next], Uncertainty: fields.Uncertainties[next], Observers: int(fields.Observers[next]), Status: task.Status(status)}
		if next < len(fields.Spreads) { // an earlier release's outcome has none
			result.Truths[j].Spread = fields.Spreads[next]
		}
		next++
		if block, _, _ := layout.Locate(j); !writable(result.Truths[j], &layout.Blocks[block].Measure) {
			return nil, nil, errMalformedResult
		}
	}
	return result, fields.Typical, nil
}

func finite(values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}

func writable(t task.Truth, m *task.Measure) bool {
	return finite(t.Value, t.Uncertainty, t.Spread) && (m.Kind == task.Number || m.Admits(t.Value)) && t.Status != task.StatusOwn && t.Status <= task.StatusDisputed
}
