// Package home works out where a device lives, and which of its readings would show that on a fine map.
package home

import (
	"fmt"
	"strings"

	"github.com/paulmach/orb"

	"github.com/soothsum/soothsum/internal/grid"
)

// None is the setting of a site that may be seen, such as a school.
const None = "none"

// Setting is what a device's owner has said. The zero value has the home guessed.
type Setting struct {
	Place  *orb.Point
	IsNone bool
}

// Parse reads "LAT,LON", [None], or nothing.
func Parse(text string) (s Setting, err error) {
	if text = strings.TrimSpace(text); text == "" || strings.EqualFold(text, None) {
		return Setting{IsNone: text != ""}, nil
	}
	lat, lon, ok := grid.ParsePoint(text)
	if !ok {
		return s, fmt.Errorf("the home must be a latitude and a longitude, as in 48.137,11.575, or %q", None)
	}
	return Setting{Place: &orb.Point{lon, lat}}, nil
}

// IsGuessed reports whether the owner has said nothing.
func (s Setting) IsGuessed() bool { return s == Setting{} }
