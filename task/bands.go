package task

import (
	"fmt"
	"math"
	"strconv"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/results"
)

// Band is a name for a stretch of a quantity's numbers, such as good or poor.
type Band struct {
	Name string `toml:"name"`
	// UpTo is its highest number. The last band has none, and takes the rest.
	UpTo *float64 `toml:"up_to,omitempty"`
}

// MaxBands is more than any published scale has.
const MaxBands = 16

// BandOf names a number's band. It is empty if there are none.
func (m *Measure) BandOf(value float64) string {
	for _, band := range m.Bands {
		if band.UpTo == nil || value <= *band.UpTo {
			return band.Name
		}
	}
	return ""
}

// BandShown is the band of a truth's value as it is written, so that the two agree at a band's edge.
func (m *Measure) BandShown(t Truth) string {
	shown, _ := strconv.ParseFloat(results.Number(t.Value, m.decimals(t)), 64) // it is a number
	return m.BandOf(shown)
}

func (m *Measure) checkBands() *fieldError {
	if m.Bands == nil {
		return nil
	}
	var listed []string
	rises := true
	for i, band := range m.Bands {
		listed = append(listed, band.Name)
		if isLast := i == len(m.Bands)-1; isLast != (band.UpTo == nil) {
			return &fieldError{field: "bands", problem: `each but the last needs its highest number, as in bands = [{ name = "good", up_to = 15 }, { name = "poor" }]`}
		}
		if band.UpTo != nil && math.IsNaN(*band.UpTo) {
			return &fieldError{field: "bands", problem: "each up_to must be a number"}
		}
		if band.UpTo != nil && i > 0 {
			rises = rises && *band.UpTo > *m.Bands[i-1].UpTo
		}
	}
	at, problem := names.CheckList(listed)
	return firstBroken(
		rule{m.Kind != Number, "bands", "are for numbers"},
		rule{len(m.Bands) < 2 || len(m.Bands) > MaxBands, "bands", fmt.Sprintf("list from 2 to %d", MaxBands)},
		rule{problem != "", "bands", fmt.Sprintf("band %d: %s", at+1, problem)},
		rule{!rises, "bands", "list them from the lowest up_to to the highest"},
	)
}
