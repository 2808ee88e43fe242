package results

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"math"
	"strconv"
)

// Digest names a result's lines, whatever format they were read from, and apart
// from that their cells, or "" if they have none. A user's own readings count as
// the withheld lines that they fill.
func Digest[L Line](lines iter.Seq[L]) (ofLines, ofCells string) {
	lineHash, cellHash, placed := sha256.New(), sha256.New(), false
	var text []byte
	for each := range lines {
		l := line(each)
		if l.Status == "own" && l.Uncertainty == "" {
			l.Value, l.Status = "", "withheld"
		}
		text = text[:0]
		for _, field := range [...]string{l.Object, l.Value, l.Uncertainty, strconv.Itoa(l.Observers), l.Status, l.Quantity, l.Time, l.Lat, l.Lon} {
			text = append(append(strconv.AppendInt(text, int64(len(field)), 10), ':'), field...)
		}
		if l.Size != "" { // most lines have none, as in the receipts that are already signed
			text = append(append(append(text, '('), l.Size...), ')')
		}
		if l.Spread != "" || l.Band != "" {
			for _, field := range [...]string{l.Spread, l.Band} {
				text = append(append(strconv.AppendInt(append(text, '+'), int64(len(field)), 10), ':'), field...)
			}
		}
		lineHash.Write(text)
		if !l.Cell.IsZero() {
			placed, text = true, text[:0]
			for _, edge := range [...]float64{l.Cell.Bottom(), l.Cell.Left(), l.Cell.Top(), l.Cell.Right()} {
				text = binary.AppendVarint(text, int64(math.Round(edge*1e7))) // to a centimetre
			}
			cellHash.Write(text)
		}
	}
	if placed {
		ofCells = hex.EncodeToString(cellHash.Sum(nil))
	}
	return hex.EncodeToString(lineHash.Sum(nil)), ofCells
}

// DigestPublished is the [Digest] of just the lines that everyone has a value for.
func DigestPublished[L Line](lines iter.Seq[L]) (ofLines, ofCells string) {
	return Digest(keep(lines, func(l line) bool { return l.Value != "" && (l.Status != "own" || l.Uncertainty != "") }))
}
