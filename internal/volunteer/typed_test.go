package volunteer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/soothsum/soothsum/task"
)

func TestATypedNumberIsReadAsAFilesIs(t *testing.T) {
	q := &task.Quantity{Measure: task.Measure{Range: []float64{-50, 5000}}}
	for _, c := range []struct{ text, mark, want string }{
		{"12,5", "point", "12.5"},
		{" 12.5 ", "comma", "12.5"},
		{"\u22123", "point", "-3"},
		{"１２", "point", "12"},
		{"0,125", "point", "0.125"},
		{"1.234", "point", "1.234"},
		{"1,234", "comma", "1.234"},
		{"1,234", "point", "1,234 could mean two things"},
		{"1.234", "comma", "1.234 could mean two things"},
		{"1 234", "point", "That is not a number"},
		{"12 dB", "point", "That is not a number"},
		{"NaN", "point", "That is not a number"},
		{"5001", "point", "The number must be from -50 to 5000"},
	} {
		value, err := readNumber(c.text, c.mark, q)
		if err == nil && fmt.Sprint(value) != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%q with a decimal %s: got %v, %v", c.text, c.mark, value, err)
		}
	}
}
