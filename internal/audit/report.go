package audit

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/soothsum/soothsum/internal/results"
	"github.com/soothsum/soothsum/task"
)

// The columns: what an attack is given.
const (
	soothsum  = iota // all that the cloud sees
	published        // the result alone
	literal          // all that the cloud would see under the paper's protocol
	columns
)

// Report is an audit's outcome.
type Report struct {
	Protocol     string     `json:"protocol"`
	Seed         uint64     `json:"seed"`
	Users        int        `json:"users"`
	MinObservers int        `json:"min_observers"`
	Trials       int        `json:"trials"` // the most users that an attack was tried on
	Quantities   []Findings `json:"quantities"`
}

// Findings are one quantity's. An attack that the data is too small for, or of
// the wrong form, has no section.
type Findings struct {
	Name     string `json:"name,omitempty"`
	Method   string `json:"method"`
	Objects  int    `json:"objects"`
	Withheld int    `json:"withheld"`
	// SeenByAll counts the objects that every user saw. Under rounds, their counts show that.
	SeenByAll int       `json:"seen_by_all"`
	Sections  []Section `json:"attacks"`
}

// Section is one attack.
type Section struct {
	Key     string `json:"key"`
	Title   string `json:"title"`
	Meaning string `json:"meaning"`
	Unit    string `json:"unit"`
	Rows    []Row  `json:"rows"`
}

const (
	unitAUC      = "AUC"
	unitShare    = "share"
	unitVariance = "share of variance"
)

// Row is an attack's scores in one case.
type Row struct {
	Key    string `json:"key"`
	Name   string `json:"name"`
	Scores Scores `json:"scores"`
}

// Scores has one for each column. Higher is more exposed.
type Scores [columns]float64

// MarshalJSON names the columns.
func (s Scores) MarshalJSON() ([]byte, error) {
	const digits = 1e4
	rounded := func(column int) float64 { return math.Round(s[column]*digits) / digits }
	return json.Marshal(map[string]float64{"soothsum": rounded(soothsum), "result_alone": rounded(published), "literal": rounded(literal)})
}

func (s *Section) add(key, name string, scores Scores) {
	// The cloud has the result too, so it can do no worse than by that.
	scores[soothsum] = max(scores[soothsum], scores[published])
	s.Rows = append(s.Rows, Row{key, name, scores})
}

// Write saves the report as JSON.
func (r *Report) Write(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return results.WriteWhole(path, task.PublicFile, func(w io.Writer) error { _, err := w.Write(append(text, '\n')); return err })
}

// A heading names a column of the table, and says what its attacks were given.
type heading struct {
	column      int
	name, given string
}

func (r *Report) headings() []heading {
	paper := heading{literal, "literal", "the paper's protocol: crh, exact sums, no floors"}
	if r.Protocol == task.MPC {
		return []heading{{soothsum, "soothsum", "the rounded result: under mpc, no server sees a total"}, paper}
	}
	return []heading{{soothsum, "soothsum", "all that the cloud sees in this task"}, {published, "result alone", "the published values, uncertainties and counts"}, paper}
}

// String is the report as a table for each quantity.
func (r *Report) String() string {
	var b strings.Builder
	line := func(title string, cell func(heading) string) {
		fmt.Fprintf(&b, "\n%-68s", title)
		for _, h := range r.headings() {
			fmt.Fprintf(&b, "%*s", len(h.name)+2, cell(h))
		}
	}
	for _, h := range r.headings() {
		fmt.Fprintf(&b, "\n%-14sfrom %s", h.name, h.given)
	}
	b.WriteString("\nHigher is more exposed. An AUC of 0.50 is a guess, and 1.00 is certainty.\n")
	for _, f := range r.Quantities {
		fmt.Fprintf(&b, "\n%s: %d users, %d of %d objects withheld\n", strings.TrimPrefix(f.Name+", method "+f.Method, ", "), r.Users, f.Withheld, f.Objects)
		if f.SeenByAll > 0 && r.Protocol == task.MPC {
			fmt.Fprintf(&b, "Every user saw %d of the objects.\n", f.SeenByAll)
		} else if f.SeenByAll > 0 {
			fmt.Fprintf(&b, "Every user saw %d of the objects, which their counts reveal.\n", f.SeenByAll)
		}
		if len(f.Sections) == 0 {
			b.WriteString("There is nothing to read.\n")
		}
		for _, s := range f.Sections {
			line(s.Title+" ("+s.Unit+")", func(h heading) string { return h.name })
			for _, row := range s.Rows {
				line("  "+row.Name, func(h heading) string { return s.format(row.Scores[h.column]) })
			}
			fmt.Fprintf(&b, "\n  > %s\n", strings.ReplaceAll(s.Meaning, ". ", ".\n  > "))
		}
	}
	return b.String()
}

func (s Section) format(score float64) string {
	if s.Unit == unitAUC {
		return fmt.Sprintf("%.2f", score)
	}
	return fmt.Sprintf("%.1f%%", 100*score)
}
