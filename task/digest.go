package task

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strconv"
)

// Digest names a result's lines, whatever format they were read from. A user's
// own readings count as the withheld lines that they fill.
func Digest(lines iter.Seq[Line]) string {
	hash := sha256.New()
	var text []byte
	for l := range lines {
		if l.Status == "own" {
			l.Value, l.Status = "", "withheld"
		}
		text = text[:0]
		for _, field := range [...]string{l.Object, l.Value, l.Uncertainty, strconv.Itoa(l.Observers), l.Status, l.Quantity, l.Time, l.Lat, l.Lon} {
			text = append(append(strconv.AppendInt(text, int64(len(field)), 10), ':'), field...)
		}
		hash.Write(text)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
