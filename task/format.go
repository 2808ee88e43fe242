package task

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Format settles what a file of readings leaves open. Most files need none of it.
type Format struct {
	// Columns gives a column's header for a role, such as value or time, or for
	// a quantity's name.
	Columns   map[string]string `toml:"columns,omitempty"`
	DateOrder string            `toml:"date_order,omitempty"` // DayFirst or MonthFirst
	Decimal   string            `toml:"decimal,omitempty"`    // "point" or "comma"
	// Timezone is that of times that name none. Empty is the task's.
	Timezone string `toml:"timezone,omitempty"`
	// Position is "LAT,LON" for a sensor that does not move.
	Position string `toml:"position,omitempty"`
}

func (f *Format) check() error {
	_, zoneErr := LoadZone(f.Timezone)
	_, _, positioned := f.position()
	switch {
	case f.DateOrder != "" && orderDates[f.DateOrder] == nil:
		return fmt.Errorf("the date order %q is neither dmy nor mdy", f.DateOrder)
	case f.Decimal != "" && f.Decimal != "point" && f.Decimal != "comma":
		return fmt.Errorf("the decimal mark %q is neither point nor comma", f.Decimal)
	case f.Position != "" && !positioned:
		return errors.New("the position must be a latitude and a longitude, as in 48.137,11.575")
	}
	return zoneErr
}

func (f *Format) position() (lat, lon float64, ok bool) {
	first, second, _ := strings.Cut(f.Position, ",")
	lat, latErr := strconv.ParseFloat(strings.TrimSpace(first), 64)
	lon, lonErr := strconv.ParseFloat(strings.TrimSpace(second), 64)
	return lat, lon, latErr == nil && lonErr == nil && onEarth(lat, lon)
}

func onEarth(lat, lon float64) bool { return lat >= -90 && lat <= 90 && lon >= -180 && lon <= 180 }
