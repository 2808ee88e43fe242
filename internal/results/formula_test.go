package results

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestNoCellIsAFormulaWhereverASpreadsheetSplits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		name := "a"[:random.IntN(2)]
		for range 1 + random.IntN(5) {
			name += string(`=+@;;'" a`[random.IntN(9)])
		}
		name = strings.TrimSpace(name)
		cell := asText(name)
		for part := range strings.SplitSeq(cell, ";") {
			if strings.IndexAny(strings.TrimLeft(part, `" `), formulaSigns) == 0 {
				t.Fatalf("%q is written as %q", name, cell)
			}
		}
		if fromText(cell) != name {
			t.Fatalf("%q is read back as %q", name, fromText(cell))
		}
	}
}
