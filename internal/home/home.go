// Package home works out where a device lives, and which of its readings are too near to that for a fine map.
package home

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"

	"github.com/soothsum/soothsum/internal/grid"
)

const (
	// Radius is how far the readings that are left out reach, in metres. A walker's routes point back to its home
	// from beyond it, so a wider gap hides more. It also leaves the map fewer cells.
	Radius = 600
	// MostOffset is how far their centre is from home. Otherwise the middle of the gap would be the home.
	MostOffset = 400
	// None is the setting of a site that may be seen, such as a school.
	None = "none"
)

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

// Homes are the one that was given, or else those that the ends of a device's walks suggest.
func (s Setting) Homes(ends []Fix) []orb.Point {
	switch {
	case s.IsNone:
		return nil
	case s.Place != nil:
		return []orb.Point{*s.Place}
	}
	return guess(ends)
}

// Gaps are the centres of the circles in which readings are left out.
type Gaps []orb.Point

// GapsAround moves each home by the offset that a lasting secret gives. A new offset each month could be averaged away.
func GapsAround(homes []orb.Point, secret []byte) (gaps Gaps) {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte("soothsum home"))
	random := mac.Sum(nil)
	fraction := func(random []byte) float64 { return float64(binary.BigEndian.Uint32(random)) * 0x1p-32 }
	bearing, metres := 360*fraction(random), MostOffset*math.Sqrt(fraction(random[4:]))
	for _, home := range homes {
		gaps = append(gaps, geo.PointAtBearingAndDistance(home, bearing, metres))
	}
	return gaps
}

// Hold reports whether a place is in any of them.
func (g Gaps) Hold(lat, lon float64) bool {
	return slices.ContainsFunc(g, func(centre orb.Point) bool { return geo.Distance(centre, orb.Point{lon, lat}) <= Radius })
}
