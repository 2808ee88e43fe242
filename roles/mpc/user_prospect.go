package mpc

import (
	"github.com/soothsum/soothsum/roles/user"
	"github.com/soothsum/soothsum/task"
)

// Prospect is how a user stands with a run, and what it would send now.
type Prospect struct {
	// Refusal is why it would take no part, whatever its readings.
	Refusal error
	// Readings are those that it would send, unless Obstacle says why it would send none.
	Readings []task.Reading
	Obstacle error
	// Upload is how far the user's latest has got, and Sent has its readings.
	Upload UploadStage
	Sent   []task.Reading
}

// UploadStage is how far an upload, or its withdrawal, has got.
type UploadStage int

// The stages. While it is CutOff or Withdrawing, the run may or may not count the user.
const (
	NoUpload UploadStage = iota
	CutOff
	Delivered
	Withdrawing
	Withdrawn
)

// Foresee makes the checks that come before an upload. It calls nobody, and saves nothing.
func Foresee(part *user.Part, scan *user.Scan) (p Prospect, err error) {
	d, err := newUploader(part)
	if err != nil {
		return p, err
	}
	if p.Refusal = d.CheckTerms(); p.Refusal == nil {
		var own *user.Selection
		if own, p.Obstacle = d.ifFits(d.SelectFrom(scan, user.Quiet)); own != nil {
			p.Readings = own.Readings
		}
	}
	if !d.Record.GetSent() {
		return p, nil
	}
	machine, err := d.machine()
	if err != nil {
		return p, err
	}
	switch {
	case !d.Record.Awaiting:
		p.Upload = Withdrawn
	case machine.Withdrawn():
		p.Upload = Withdrawing
	case machine.Delivered():
		p.Upload = Delivered
	default:
		p.Upload = CutOff
	}
	sent, err := d.Selected()
	if err == nil {
		p.Sent = sent.Readings
	}
	return p, err
}
