package task

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/moby/sys/atomicwriter"
)

// The modes of output files. A cloud's result is for publishing; a user's copy
// shows that its owner took part.
const (
	PublicFile  os.FileMode = 0o644
	PrivateFile os.FileMode = 0o600
)

// Report is the figures of one run, as --report writes them.
type Report struct {
	Users     int     `json:"users"`
	UsersLeft int     `json:"users_left"`
	Objects   int     `json:"objects"`
	Withheld  int     `json:"withheld"`
	Rounds    int     `json:"rounds"`
	Converged bool    `json:"converged"`
	Seconds   float64 `json:"seconds"`

	UploadBytesPerUser   int64 `json:"upload_bytes_per_user"`
	DownloadBytesPerUser int64 `json:"download_bytes_per_user"`

	Errors *Errors `json:"mean_absolute_error,omitempty"`
}

// Errors compares three ways to estimate the objects whose truth is known.
type Errors struct {
	Objects  int     `json:"objects"`
	Soothsum float64 `json:"soothsum"`
	Mean     float64 `json:"mean"`
	Median   float64 `json:"median"`
}

// Report has the figures that the result itself gives.
func (r *Result) Report() Report {
	report := Report{Users: r.Users, UsersLeft: r.Users - r.Stayed, Objects: len(r.Truths), Rounds: r.Rounds, Converged: r.Converged}
	for _, t := range r.Truths {
		if t.Withheld {
			report.Withheld++
		}
	}
	return report
}

// String says in one line how the run ended.
func (r Report) String() string {
	ending := "converged"
	if !r.Converged {
		ending = "ended UNCONVERGED"
	}
	return fmt.Sprintf("%s after %d rounds: %d users (%d left early), %d objects (%d withheld)", ending, r.Rounds, r.Users, r.UsersLeft, r.Objects, r.Withheld)
}

// Write saves the report as JSON, whole or not at all.
func (r Report) Write(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return writeWhole(path, append(text, '\n'), PublicFile)
}

// Write saves the result as CSV, whole or not at all.
func (r *Result) Write(path string, mode os.FileMode) error { return writeWhole(path, r.CSV(), mode) }

func writeWhole(path string, content []byte, mode os.FileMode) error {
	if err := atomicwriter.WriteFile(path, content, mode); err != nil {
		return pathError("cannot write "+path, err)
	}
	return nil
}

// CheckOutput finds out before a run, not after it, that path cannot be
// written, or that writing it would destroy one of the inputs.
func CheckOutput(path string, inputs ...string) error {
	if output, err := os.Stat(path); err == nil {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(output, info) {
				return fmt.Errorf("cannot write %s: it is also an input", path)
			}
		}
	}
	// Closed unwritten, the writer leaves path alone.
	probe, err := atomicwriter.New(path, PrivateFile)
	if err != nil {
		return pathError("cannot write "+path, err)
	}
	return probe.Close()
}
