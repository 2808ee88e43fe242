package mpc

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/paulmach/orb/planar"
	"google.golang.org/protobuf/proto"

	"github.com/soothsum/soothsum/internal/mpc"
	"github.com/soothsum/soothsum/internal/share"
	"github.com/soothsum/soothsum/roles"
	"github.com/soothsum/soothsum/task"
	"github.com/soothsum/soothsum/wire"
)

// All three servers sign a commitment to the agenda and to the result's whole numbers. The cloud adds what opens it.
// A verifier checks that, and works the result out from the numbers for itself.

// AllValues is the part of a result that is the cloud's word alone, if its receipt is not a checked one.
const AllValues = "all the values. The authorities signed only for the run, its users and its rounds"

func commitment(agenda []byte, c share.Commitment) []byte {
	return digest([]byte("soothsum result "), digest(agenda), c.Masked[:], c.Seeds[0][:], c.Seeds[1][:])
}

// signedResult is what follows from a checked receipt.
type signedResult struct {
	*task.Result
	typical    []float64
	cloudsWord []string
	// plan has the cloud's corrections.
	plan *mpc.Plan
}

// signedRun is all that the three servers have signed for. Its plan has no correction yet.
type signedRun struct {
	plan        *mpc.Plan
	computation *wire.Computation
	users       int
}

func sameSigners(a, b *wire.Receipt) bool {
	sameSigner := func(a, b wire.Statement) bool { return a.Signer == b.Signer }
	return sameSigner(a.Cloud, b.Cloud) && slices.EqualFunc(a.Authorities, b.Authorities, sameSigner)
}

var errOpening = errors.New("the receipt's numbers are not those that the servers signed for")

// openReceipt takes one whose signatures have been checked.
func openReceipt(r *wire.Receipt) (*signedRun, error) {
	computation, agenda := &wire.Computation{}, &wire.Agenda{}
	if proto.Unmarshal(r.Computation, computation) != nil || proto.Unmarshal(computation.Agenda, agenda) != nil {
		return nil, errOpening
	}
	opening := share.Opening{Numbers: computation.Numbers}
	for i := range min(len(computation.Seeds), len(opening.Seeds)) {
		copy(opening.Seeds[i][:], computation.Seeds[i])
	}
	if !bytes.Equal(commitment(computation.Agenda, opening.Commitment()), r.Cloud.Commitment) {
		return nil, errOpening
	}
	if id := digest(computation.Run); !bytes.Equal(id, agenda.Run) || hex.EncodeToString(id) != r.Run {
		return nil, errors.New("the receipt's task is not the one that the servers signed for")
	}
	run, err := roles.ParseRun(computation.Run)
	if err != nil {
		return nil, err
	}
	if !sameSigners(run.NewReceipt(r.Format), r) {
		return nil, errors.New("the receipt is not signed by its run's three servers")
	}

	run.Task.Known = roles.JoinReadings(agenda.ReferenceObjects, agenda.ReferenceValues)
	plan, err := mpc.NewPlan(run.Task)
	return &signedRun{plan, computation, int(agenda.Users)}, err
}

// recompute takes a receipt whose signatures have been checked.
func recompute(r *wire.Receipt) (*signedResult, error) {
	opened, err := openReceipt(r)
	if err != nil {
		return nil, err
	}
	plan, computation := opened.plan, opened.computation
	if computation.Campaign != nil && json.Unmarshal(computation.Campaign, &plan.Campaign) != nil {
		return nil, errors.New("the receipt's levels and biases are malformed")
	}
	if computation.Drift != nil && (json.Unmarshal(computation.Drift, &plan.Drift) != nil || plan.Drift == nil) {
		return nil, errors.New("the receipt's checks of earlier windows are malformed")
	}
	signed := &signedResult{plan: plan}
	if plan.Task.IsSummary {
		signed.cloudsWord = append(signed.cloudsWord, "the period's level, which it took from the frequent results and added back")
	}
	if len(plan.Task.Layout().Stations) > 0 || plan.Task.Summary != nil && plan.HasBias() {
		signed.cloudsWord = append(signed.cloudsWord, "the stations' own values, and so the correction for a bias that the sensors share")
	}
	if n := len(plan.Task.Known); n > 0 {
		signed.cloudsWord = append(signed.cloudsWord, fmt.Sprintf("that the references are true, of which there are %d. The values are corrected by them", n))
	}
	if len(plan.Drift.Before(plan.Plan)) > 0 {
		signed.cloudsWord = append(signed.cloudsWord, "the correction for drift, which it made from earlier windows' references")
	}
	signed.Result, signed.typical, err = plan.ResultOf(computation.Numbers, opened.users)
	return signed, err
}

var errAltered = errors.New("it is not the result that the three servers computed: the cloud has altered it")

// CheckLines compares a result's lines with those that follow from its checked receipt, and says which parts of them are
// the cloud's word alone. The lines that have no value may be left out.
func CheckLines(r *wire.Receipt, lines iter.Seq[task.Line]) (cloudsWord []string, err error) {
	signed, err := recompute(r)
	if err != nil {
		return nil, err
	}
	next, stop := iter.Pull(lines)
	defer stop()
	got, more := next()
	layout, object := signed.Task.Layout(), 0
	for want := range signed.Lines() {
		switch {
		case more && isSameLine(got, want, toleranceAt(layout, object)):
			got, more = next()
		case want.Value != "":
			return nil, fmt.Errorf("%w, at %s", errAltered, want.Title())
		}
		object++
	}
	if more {
		return nil, fmt.Errorf("%w, at %q", errAltered, got.Title())
	}
	return signed.cloudsWord, nil
}

// toleranceAt allows for the last digit of an object's figures, which another processor may round the other way.
func toleranceAt(layout *task.Layout, object int) float64 {
	block, _, _ := layout.Locate(object)
	if measure := layout.Blocks[block]; measure.Kind == task.Number {
		return 1.5e-8 * (measure.Range[1] - measure.Range[0])
	}
	return 1.5e-6
}

func isSameLine(got, want task.Line, tolerance float64) bool {
	if got.Status == "own" && got.Uncertainty == "" { // a user's reading, in its own copy
		got.Value, got.Status = "", "withheld"
	}
	isNear := func(got, want string) bool {
		a, err := strconv.ParseFloat(got, 64)
		b, wantErr := strconv.ParseFloat(want, 64)
		return err == nil && wantErr == nil && math.Abs(a-b) <= tolerance
	}
	if got.Uncertainty != want.Uncertainty && isNear(got.Uncertainty, want.Uncertainty) {
		got.Uncertainty = want.Uncertainty
	}
	if got.Spread != want.Spread && isNear(got.Spread, want.Spread) {
		got.Spread = want.Spread
	}
	if got.Value != want.Value && !want.IsLabel && isNear(got.Value, want.Value) {
		got.Value = want.Value
	}
	const centimetre = 1e-7 // in degrees
	if got.Cell.IsZero() || planar.Distance(got.Cell.Min, want.Cell.Min)+planar.Distance(got.Cell.Max, want.Cell.Max) < centimetre {
		got.Cell = want.Cell
	}
	got.IsLabel = want.IsLabel // a file does not say
	return got == want
}

// receiptOf has the run's own bytes, which an outcome leaves out.
func (r *Run) receiptOf(outcome *wire.Outcome) ([]byte, error) {
	receipt, err := wire.ParseReceipt(outcome.Receipt)
	if err != nil || receipt.Format != wire.CheckedReceipt {
		return outcome.Receipt, err
	}
	receipt.Computation = append(wire.Marshal(&wire.Computation{Run: r.Bytes}), receipt.Computation...)
	return receipt.JSON(), nil
}

// asInResult shifts what a user has sent to a summary, as a receipt that has been checked shifts the result.
func asInResult(receipt []byte, sent []task.Reading) ([]task.Reading, error) {
	parsed, err := wire.ParseReceipt(receipt)
	if err != nil {
		return nil, err
	}
	signed, err := recompute(parsed)
	if err != nil {
		return nil, err
	}
	return signed.plan.AsInResult(sent), nil
}

// CheckOutcome accepts only the result that the run's three servers signed for. It gives the whole receipt, and says
// which parts of the result are the cloud's word alone.
func (r *Run) CheckOutcome(outcome *wire.Outcome) (receipt []byte, cloudsWord []string, err error) {
	if receipt, err = r.receiptOf(outcome); err != nil {
		return nil, nil, err
	}
	if r.Format < roles.RunFormat { // an earlier release stored it, and no authority admits such a run now
		return receipt, []string{AllValues}, nil
	}
	parsed, err := wire.ParseReceipt(receipt)
	if err != nil {
		return nil, nil, err
	}
	if parsed.Format != wire.CheckedReceipt || parsed.Run != hex.EncodeToString(r.ID[:]) {
		return nil, nil, errors.New("the cloud's receipt is not this run's")
	}
	want, err := recompute(parsed)
	if err != nil {
		return nil, nil, err
	}
	got, typical, err := r.DecodeResult(outcome.Result)
	if err != nil {
		return nil, nil, fmt.Errorf("the cloud's result: %w", err)
	}
	if !want.equals(got, typical) {
		return nil, nil, errAltered
	}
	return receipt, want.cloudsWord, nil
}

func (s *signedResult) equals(got *task.Result, typical []float64) bool {
	layout := s.Task.Layout()
	for object, want := range s.Truths {
		truth := got.Truths[object]
		off := max(math.Abs(truth.Value-want.Value), math.Abs(truth.Uncertainty-want.Uncertainty), math.Abs(truth.Spread-want.Spread))
		if truth.Status != want.Status || truth.Observers != want.Observers || off > 0 && off > toleranceAt(layout, object) {
			return false
		}
	}
	isNear := func(a, b float64) bool { return math.Abs(a-b) <= 1e-6*b }
	return slices.EqualFunc(typical, s.typical, isNear) &&
		got.Converged == s.Converged && got.Rounds == s.Rounds && got.Users == s.Users && got.Stayed == s.Stayed &&
		got.UnusedReferences == s.UnusedReferences && got.MisfitReferences == s.MisfitReferences
}
