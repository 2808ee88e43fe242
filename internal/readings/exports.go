package readings

import (
	"regexp"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/names"
)

// An export is a well-known kind of file, with what its makers say of it and the file does not.
type export struct {
	name string
	// signs has sets of columns, any one of which marks such a file.
	signs []string
	// columns has those for each role or quantity, the best first. Each is a path, or a bare name.
	columns map[string]string
	// user is the column of the device, which is the user in a crowd's file.
	user string
	// units has the columns that are in each.
	units map[string]string
	utc   bool
}

const labelStudio = "a Label Studio export"

var exports = []*export{
	{
		name: "a sensor.community export", utc: true, user: "location location.id",
		signs: []string{"sensorid sensortype location timestamp", "sensordatavalues.value_type", "durp1 ratiop1 sdsp1"},
		columns: map[string]string{
			"pm1": "p0 spsp0 pmsp0", "pm25": "sdsp2 p2 spsp2 pmsp2", "pm10": "sdsp1 p1 spsp1 pmsp1",
			"temperature": "temperature temp bme280temperature", "humidity": "humidity bme280humidity", "pressure": "pressure bme280pressure",
		},
		units: map[string]string{
			"µg/m³": "p0 p1 p2 sdsp1 sdsp2 spsp0 spsp1 spsp2 pmsp0 pmsp1 pmsp2",
			"°C":    "temperature temp bme280temperature", "%": "humidity bme280humidity", "Pa": "pressure bme280pressure",
		},
	},
	{
		name: "a PurpleAir export", utc: true, user: "sensorindex macaddress",
		signs: []string{"utcdatetime macaddress", "timestamp sensorindex", "timestamp pm25atm", "timestamp pm25atma", "entryid uptimeminutes"},
		columns: map[string]string{
			"time": "data.time_stamp data.last_seen data_time_stamp",
			"pm1":  "pm1atm pm1atma pm1cf1", "pm25": "pm25atm pm25atma pm25alt pm25cf1", "pm10": "pm10atm pm10atma pm10cf1",
			"temperature": "currenttemp temperature temperaturea", "humidity": "currenthumidity humidity humiditya", "pressure": "pressure pressurea",
		},
		units: map[string]string{
			"µg/m³": "pm1atm pm1atma pm1atmb pm1cf1 pm25 pm25atm pm25atma pm25atmb pm25alt pm25cf1 pm25cf1a pm25cf1b pm10atm pm10atma pm10atmb pm10cf1",
			"°F":    "temperature temperaturea temperatureb", "%": "currenthumidity humidity humiditya", "hPa": "pressure pressurea",
		},
	},
	{
		name:  labelStudio,
		signs: []string{"annotationid annotator id"},
		columns: map[string]string{
			"object": "object item id", "time": "updatedat createdat", "value": "value label choice sentiment rating",
		},
	},
	{
		name:  labelStudio,
		signs: []string{"id annotations.result.from_name"},
		columns: map[string]string{
			"object": "data.object data.item id", "time": "annotations.updated_at annotations.created_at", "quantity": "annotations.result.from_name",
			"user":  "annotations.completed_by annotations.completed_by.email annotations.completed_by.id",
			"value": "annotations.result.value.choices annotations.result.value.rating annotations.result.value.number",
		},
	},
	{name: "GeoJSON", signs: []string{"features.geometry.lat"}, columns: map[string]string{"lat": "features.geometry.lat", "lon": "features.geometry.lon"}},
	{name: "GeoJSON", signs: []string{"geometry.lat"}, columns: map[string]string{"lat": "geometry.lat", "lon": "geometry.lon"}},
}

var (
	// A Campbell logger's table has a line of its details, the header, a row of units, and a row of words such as Avg.
	toa5        = &export{name: "a Campbell TOA5 table"}
	gpx         = &export{name: "GPX", utc: true, columns: map[string]string{"time": "time", "temperature": "temperature atemp temp"}, units: map[string]string{"°C": "atemp wtemp"}}
	toa5Details = regexp.MustCompile(`(?m)^"?TOA5\b`)
	// ordinary is any other file.
	ordinary = &export{}
)

func (t *table) recognise(h *header) *export {
	switch {
	case t.isGPX:
		return gpx
	case toa5Details.Match(t.text[:h.offset]):
		return toa5
	}
	for _, e := range exports {
		for _, sign := range e.signs {
			if !slices.ContainsFunc(strings.Fields(sign), func(name string) bool { return h.exported(name) == absent }) {
				return e
			}
		}
	}
	return ordinary
}

// exported finds the first of some columns that the file has.
func (h *header) exported(candidates string) int {
	for name := range strings.FieldsSeq(candidates) {
		if column := slices.Index(h.paths, name); column != absent {
			return column
		}
		for column, folded := range h.folded {
			if strings.HasPrefix(folded, name) && bareName(h.names[column]) == name && (name != "id" || h.paths == nil) {
				return column
			}
		}
	}
	return absent
}

var quantitySynonyms = map[string]string{"temp": "temperature", "airtemperature": "temperature", "rh": "humidity", "relativehumidity": "humidity"}

func (e *export) candidates(role string) string {
	role = bareName(role)
	if usual, found := quantitySynonyms[role]; found {
		role = usual
	}
	return e.columns[role]
}

// usualColumn is where such an export has a role or a quantity.
func (h *header) usualColumn(role string) int {
	switch {
	case h.export == nil:
		return absent
	case h.export == toa5 && !slices.Contains(h.folded, names.Fold(role)):
		return slices.Index(h.folded, names.Fold(role)+"avg")
	case role == "user" && h.crowd && h.export.user != "":
		return h.exported(h.export.user)
	}
	return h.exported(h.export.candidates(role))
}

// unit is that of a column, or of a quantity that a cell names.
func (e *export) unit(name string) string {
	for unit, columns := range e.units {
		if slices.Contains(strings.Fields(columns), bareName(name)) {
			return unit
		}
	}
	return ""
}

// quantityNamed gives the task's name for a quantity that a cell names, such as P2.
func (e *export) quantityNamed(cell string, quantities []string) string {
	for _, name := range quantities {
		if slices.Contains(strings.Fields(e.candidates(name)), bareName(cell)) {
			return name
		}
	}
	return cell
}
