package homes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/soothsum/soothsum/task"
)

// A cell's figures in one frame. All but the first are those of the published cell that it counts in, which may be a pooled one.
const (
	ownFigure     = iota // it is published by itself
	coveredFigure        // it is published, by itself or pooled
	depthFigure          // how little it was pooled
	observersFigure
	precisionFigure
	valueFigure
	figures
)

// A cell is one of the smallest, and was published at some time.
type cell struct {
	site         int
	centre, half place
	// series has each figure in each frame, standardised. It is nil for one that never changes.
	series [figures][]float64
	// shown is the share of frames in which it was published by itself, and covered by itself or pooled.
	shown, covered float64
}

// cellsOf lists the cells that a record says anything about.
func cellsOf(r *record, run *task.Task, a area) (cells []cell) {
	layout := run.Layout()
	size := complex(layout.CellWidth*a.east, layout.CellHeight*a.north)
	corner := a.place([2]float64{run.Map.West, run.Map.South})
	isEverShown := map[int]bool{}
	for _, frame := range r.frames {
		for site := range frame {
			isEverShown[site] = true
		}
	}
	for site := range layout.Levels[0] {
		nest := []int{site}
		for parent, ok := layout.Parent(site); ok; parent, ok = layout.Parent(parent) {
			nest = append(nest, parent)
		}
		if !slices.ContainsFunc(nest, func(site int) bool { return isEverShown[site] }) {
			continue
		}
		column, row := float64(site%layout.Columns), float64(site/layout.Columns)
		c := cell{site: site, centre: corner + complex((column+0.5)*real(size), (row+0.5)*imag(size)), half: size / 2}
		series := follow(r, nest)
		c.shown, c.covered = stat.Mean(series[ownFigure], nil), stat.Mean(series[coveredFigure], nil)
		for f := range series {
			c.series[f] = standardised(series[f])
		}
		cells = append(cells, c)
	}
	return cells
}

// follow gives the figures of the smallest of some nested cells. One that was not published is NaN.
func follow(r *record, nest []int) (series [figures][]float64) {
	for _, frame := range r.frames {
		now := [figures]float64{observersFigure: math.NaN(), precisionFigure: math.NaN(), valueFigure: math.NaN()}
		for level, site := range nest {
			truth, isPublished := frame[site]
			if !isPublished {
				continue
			}
			if level == 0 {
				now[ownFigure] = 1
			}
			now[coveredFigure], now[depthFigure], now[valueFigure] = 1, float64(len(nest)-level), truth.Value
			now[observersFigure] = math.Log(float64(max(truth.Observers, 1)))
			if truth.Uncertainty > 0 {
				now[precisionFigure] = -math.Log(truth.Uncertainty)
			}
			break
		}
		for f, figure := range now {
			series[f] = append(series[f], figure)
		}
	}
	return series
}

// standardised has a mean of 0 and a variance of 1, with 0 for NaN. It is nil if the values are all the same.
func standardised(values []float64) []float64 {
	known := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(known) == 0 || slices.Min(known) == slices.Max(known) {
		return nil
	}
	mean, deviation := stat.PopMeanStdDev(known, nil)
	scores := make([]float64, len(values))
	for i, v := range values {
		if !math.IsNaN(v) {
			scores[i] = (v - mean) / deviation
		}
	}
	return scores
}

// clueCount allows three for each figure, and two for a cell that is never published without the user.
const clueCount = 3*figures + 2

// clues measure how a cell's figures follow a user's presence, which is standardised.
func (c *cell) clues(presence []float64) []float64 {
	clues := make([]float64, clueCount)
	if presence == nil {
		return clues
	}
	for f, series := range c.series {
		if series == nil {
			continue
		}
		// By chance this is about standard normal. Its logarithm keeps 720 frames from swamping the fit.
		z := floats.Dot(series, presence) / math.Sqrt(float64(len(presence)))
		strength := math.Asinh(z)
		if f == valueFigure { // a sensor may read high or low
			strength = math.Abs(strength)
		}
		clues[3*f], clues[3*f+1], clues[3*f+2] = strength, max(strength, 0)*strength, min(strength, 0)*strength
	}
	clues[3*figures] = surprise(c.series[ownFigure], presence)
	clues[3*figures+1] = surprise(c.series[coveredFigure], presence)
	return clues
}

// surprise is 0 if a cell was ever published while the user was away. Otherwise it grows with how unlikely that is by chance.
func surprise(published, presence []float64) float64 {
	var frames, with float64
	for i := range published {
		switch {
		case published[i] > 0 && presence[i] < 0:
			return 0
		case published[i] > 0:
			frames++
		}
		if presence[i] > 0 {
			with++
		}
	}
	if frames == 0 {
		return 0
	}
	return math.Log1p(frames * math.Log(float64(len(presence))/with))
}

// A dossier is what the attacker works out from a record, before it has learnt anything.
type dossier struct {
	cells []cell
	// presence has each user's, standardised.
	presence [][]float64
	// visits has the cell of each reading that a user sent, for practice.
	visits [][]int
}

func newDossier(r *record, run *task.Task, a area) *dossier {
	d := &dossier{cells: cellsOf(r, run, a)}
	bySite := map[int]int{}
	for j, c := range d.cells {
		bySite[c.site] = j
	}
	for k, present := range r.present {
		var visits []int
		for _, site := range r.sent[k] {
			if j, isKnown := bySite[site]; isKnown {
				visits = append(visits, j)
			}
		}
		d.presence = append(d.presence, standardised(present))
		d.visits = append(d.visits, visits)
	}
	return d
}

func (d *dossier) clues(user, cell int) []float64 { return d.cells[cell].clues(d.presence[user]) }
