package grid

import (
	"math"
	"strconv"
	"sync"

	"github.com/soothsum/soothsum/internal/results"
)

// levelTexts has the words for each row and column of a level. Writing them once is most of what makes a result quick to write.
type levelTexts struct {
	rows, columns []stripText
	size, suffix  string
}

type stripText struct{ name, centre string }

func (l level) texts(metres float64) func() levelTexts {
	return sync.OnceValue(func() levelTexts {
		return levelTexts{l.lat.texts("NS"), l.lon.texts("EW"), results.Number(metres, 2), " " + strconv.FormatFloat(metres, 'f', -1, 64) + "m"}
	})
}

func (a axis) texts(sides string) []stripText {
	texts := make([]stripText, a.cells())
	for i := range texts {
		from, to := a.edges(i)
		centre, side := (from+to)/2, sides[0]
		if centre < 0 {
			side = sides[1]
		}
		// A centre lies on a half tick, so eight decimals lose nothing.
		texts[i] = stripText{string(append(results.AppendFixed(nil, math.Abs(centre), 5), side)), results.Number(centre, 8)}
	}
	return texts
}

// Name gives the centre to about a metre, and the size of any but the smallest. With no sign, it is no formula.
func (g *Grid) Name(cell int) string {
	if g.metres == 0 {
		return "whole area"
	}
	level, row, column, _ := g.locate(cell)
	texts := g.texts[level]()
	if level == 0 {
		texts.suffix = ""
	}
	return texts.rows[row].name + " " + texts.columns[column].name + texts.suffix
}

// Texts are a cell's centre in degrees and, if the grid has several sizes, its side in metres.
func (g *Grid) Texts(cell int) (lat, lon, size string) {
	level, row, column, _ := g.locate(cell)
	texts := g.texts[level]()
	if len(g.levels) == 1 {
		texts.size = ""
	}
	return texts.rows[row].centre, texts.columns[column].centre, texts.size
}
