package grid

import (
	"math"
	"strconv"
	"strings"
)

// ParsePoint reads a latitude and a longitude, as in "48.137,11.575".
func ParsePoint(text string) (lat, lon float64, ok bool) {
	first, second, _ := strings.Cut(text, ",")
	lat, latErr := strconv.ParseFloat(strings.TrimSpace(first), 64)
	lon, lonErr := strconv.ParseFloat(strings.TrimSpace(second), 64)
	return lat, lon, latErr == nil && lonErr == nil && math.Abs(lat) <= 90 && math.Abs(lon) <= 180
}
