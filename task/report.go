package task

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/results"
)

// Report is the figures of one run, as --report writes them.
type Report struct {
	Protocol  string  `json:"protocol"`
	Users     int     `json:"users"`
	UsersLeft int     `json:"users_left"`
	Objects   int     `json:"objects"`
	Withheld  int     `json:"withheld"`
	Disputed  int     `json:"disputed"`
	Rounds    int     `json:"rounds"`
	Converged bool    `json:"converged"`
	Seconds   float64 `json:"seconds"`

	UploadBytesPerUser   int64 `json:"upload_bytes_per_user"`
	DownloadBytesPerUser int64 `json:"download_bytes_per_user"`

	// Readings is exact in a rehearsal. An mpc cloud knows only how many rows it computed on, with their padding.
	Readings    int64 `json:"readings,omitempty"`
	ServerBytes int64 `json:"server_bytes,omitempty"` // under mpc, on all links between the three

	// Scores has one for each quantity with known truths.
	Scores []Score `json:"scores,omitempty"`
}

// Score compares the result, and what could be had without weighing users, with
// the objects whose truth is known.
type Score struct {
	Quantity string `json:"quantity,omitempty"`
	Objects  int    `json:"objects"`
	// Numbers have Errors, and labels Accuracy.
	Errors   *Errors   `json:"mean_absolute_error,omitempty"`
	Accuracy *Accuracy `json:"accuracy,omitempty"`
}

// Errors are mean absolute errors.
type Errors struct {
	Soothsum float64 `json:"soothsum"`
	Mean     float64 `json:"mean"`
	Median   float64 `json:"median"`
	// Covered is the share of truths within 1.96 times the uncertainty.
	Covered float64 `json:"covered"`
}

// Accuracy is the share of labels that are right.
type Accuracy struct {
	Soothsum float64 `json:"soothsum"`
	Vote     float64 `json:"vote"`
	// Expected is the share that the uncertainties foretell.
	Expected float64 `json:"expected"`
}

// Report has the figures that the result itself gives.
func (r *Result) Report() Report {
	report := Report{Protocol: cmp.Or(r.Task.Protocol, Rounds), Users: r.Users, UsersLeft: r.Users - r.Stayed, Objects: len(r.Truths), Rounds: r.Rounds, Converged: r.Converged}
	for _, t := range r.Truths {
		switch t.Status {
		case StatusWithheld, StatusOwn:
			report.Withheld++
		case StatusDisputed:
			report.Disputed++
		}
	}
	return report
}

// String says in one line how the run ended.
func (r Report) String() string {
	ending := fmt.Sprintf("converged after %d rounds", r.Rounds)
	if r.Withheld == r.Objects {
		ending = "ended with NO VALUES, as no object has enough observers"
	} else if !r.Converged {
		ending = "ended UNCONVERGED after " + names.Counted(r.Rounds, "round")
	}
	disputed := ""
	if r.Disputed > 0 {
		disputed = fmt.Sprintf(", %d disputed", r.Disputed)
	}
	return fmt.Sprintf("%s: %d users (%d left early), %s (%d withheld%s)", ending, r.Users, r.UsersLeft, names.Counted(r.Objects, "object"), r.Withheld, disputed)
}

// Write saves the report as JSON, whole or not at all.
func (r Report) Write(path string) error {
	return results.WriteWhole(path, PublicFile, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	})
}
