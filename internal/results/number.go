package results

import (
	"bytes"
	"math"
	"strconv"
)

// Number has at most so many decimals, and no zeros after them.
func Number(v float64, decimals int) string {
	var room [32]byte
	return string(AppendNumber(room[:0], v, decimals))
}

// AppendNumber appends a [Number].
func AppendNumber(text []byte, v float64, decimals int) []byte {
	from := len(text)
	if text = AppendFixed(text, v, decimals); decimals > 0 {
		text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	}
	if string(text[from:]) == "-0" {
		return append(text[:from], '0')
	}
	return text
}

// AppendFixed gives the digits of strconv's 'f' format, which receipts have signed, and is several times quicker.
func AppendFixed(text []byte, v float64, decimals int) []byte {
	// Under 2⁴⁰ the product errs by less than 2⁻¹³, so it rounds as the exact one would, unless it is near a half.
	scaled := math.Abs(v) * math.Pow10(decimals)
	whole := math.Floor(scaled + 0.5)
	if !(decimals <= 15 && scaled < 1<<40 && math.Abs(scaled-whole) < 0.499) {
		return strconv.AppendFloat(text, v, 'f', decimals, 64)
	}
	var room [20]byte
	at := len(room)
	for n, place := uint64(whole), 0; n > 0 || place <= decimals; n, place = n/10, place+1 {
		if place == decimals && place > 0 {
			at--
			room[at] = '.'
		}
		at--
		room[at] = '0' + byte(n%10)
	}
	if math.Signbit(v) {
		text = append(text, '-')
	}
	return append(text, room[at:]...)
}
