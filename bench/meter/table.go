package meter

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Table starts a Markdown table under a heading.
func Table(heading string, columns ...string) {
	fmt.Printf("\n### %s\n\n", heading)
	Row(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

// Row prints one line of a table.
func Row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// Figure has three significant digits, or all that come before the point.
func Figure(x float64) string {
	if x >= 99.95 || x == 0 {
		return Count(int(math.Round(x)))
	}
	return fmt.Sprintf("%#.3g", x)
}

// Count has commas between its thousands.
func Count(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}

// Time is a figure in the unit that suits it.
func Time(d time.Duration) string { return scaled(float64(d), "ns", "µs", "ms", "s") }

// Bytes is a figure in the decimal unit that suits it.
func Bytes(n int) string {
	if n < 1000 {
		return fmt.Sprintf("%d B", n)
	}
	return scaled(float64(n), "B", "kB", "MB", "GB")
}

// Ratio is how many times b goes into a.
func Ratio[T int | time.Duration](a, b T) string { return Figure(float64(a) / float64(b)) }

func scaled(x float64, units ...string) string {
	for ; x >= 999.5 && len(units) > 1; units = units[1:] {
		x /= 1000
	}
	return Figure(x) + " " + units[0]
}
