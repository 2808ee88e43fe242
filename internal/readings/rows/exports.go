package rows

import (
	"regexp"
	"slices"
	"strings"

	"github.com/soothsum/soothsum/internal/names"
	"github.com/soothsum/soothsum/internal/readings/cells"
	"github.com/soothsum/soothsum/internal/readings/units"
)

// An export is a well-known kind of file, with what its maker says of it and the file does not.
// docs/files.md names the maker's documents.
type export struct {
	// note tells the owner what is assumed, and warning what is not.
	note, warning string
	// signs mark such a file, if each matches some column's header or path.
	signs []*regexp.Regexp
	// columns has those for each role or quantity, the best first. Each is a path, or a bare name.
	// No other column is taken unasked for the time or the value, where those are listed.
	columns map[string]string
	// user is the column of the device, which is the user in a crowd's file.
	user string
	// units has the columns that are in each.
	units map[string]string
	utc   bool
	// harmless are columns that look as if they told kinds of rows apart, and do not.
	harmless   []string
	isOfLabels bool
}

func signs(patterns ...string) (compiled []*regexp.Regexp) {
	for _, pattern := range patterns {
		compiled = append(compiled, regexp.MustCompile(`(?i)^(`+pattern+`)$`))
	}
	return compiled
}

const communityNote = "it looks like a sensor.community export, so its times are taken to be in UTC"

var (
	communityColumns = map[string]string{
		"pm1": "p0 sps30p0 pmsp0", "pm25": "sdsp2 p2 sps30p2 pmsp2", "pm10": "sdsp1 p1 sps30p1 pmsp1",
		"temperature": "temperature temp bme280temperature",
		"humidity":    "humidity bme280humidity",
		"pressure":    "pressure bme280pressure",
	}
	communityUnits = map[string]string{
		"µg/m³": "p0 p1 p2 sdsp1 sdsp2 sps30p0 sps30p1 sps30p2 pmsp0 pmsp1 pmsp2",
		"°C":    "temperature temp bme280temperature", "%": "humidity bme280humidity", "Pa": "pressure bme280pressure",
	}
)

// The PPD42NS counts particles, though its columns are named as those of the sensors that weigh them.
const countingSensor, countingUnit = "PPD42NS", "particles/l"

// plantowerColumns are named after that maker's sensors' own outputs, of which "atm" is for the open air.
var plantowerColumns = map[string]string{
	"pm1": "pm1atm pm1atma pm1cf1", "pm25": "pm25atm pm25atma pm25alt pm25cf1", "pm10": "pm10atm pm10atma pm10cf1",
}

func purpleAir(time string, marks []*regexp.Regexp) *export {
	e := &export{
		note:  "it looks like a PurpleAir export, so it is taken to be in UTC and °F",
		signs: marks, utc: true, user: "sensorindex macaddress",
		columns: map[string]string{
			"time":        time,
			"temperature": "currenttemp temperature temperaturea",
			"humidity":    "currenthumidity humidity humiditya",
			"pressure":    "pressure pressurea",
		},
		units: map[string]string{
			"µg/m³": "pm1atm pm1atma pm1atmb pm1cf1 pm25 pm25atm pm25atma pm25atmb pm25alt pm25cf1 pm25cf1a pm25cf1b " +
				"pm10atm pm10atma pm10atmb pm10cf1",
			"°F": "temperature temperaturea temperatureb", "%": "currenthumidity humidity humiditya",
			"hPa": "pressure pressurea",
		},
	}
	for quantity, candidates := range plantowerColumns {
		e.columns[quantity] = candidates
	}
	return e
}

const labelStudioNote = "it looks like a Label Studio export"

var (
	usualAnswers = []string{"value", "label", "choice", "sentiment", "rating"}
	// labelStudioOwn are the columns that it adds to CSV and JSON-MIN.
	labelStudioOwn = words("id annotator annotationid createdat updatedat leadtime agreement history")

	flatLabelStudio = &export{
		note: labelStudioNote, isOfLabels: true, signs: signs("annotation.?id", "annotator", "id"),
		columns: map[string]string{
			"object": "object item id", "time": "updatedat createdat", "value": strings.Join(usualAnswers, " "),
		},
	}
)

// exports are tried in order.
var exports = []*export{
	communityDevice, airGradientDevice, purpleAirDevice(),
	{
		note: communityNote, utc: true, user: "location", columns: communityColumns, units: communityUnits,
		signs: signs("sensor.?id", "sensor.?type", "location", "timestamp"),
	},
	{
		note: communityNote, utc: true, user: "location.id", columns: communityColumns, units: communityUnits,
		signs: signs(`sensordatavalues\.value_type`),
	},
	{
		// A device's own table, from Madavi. Its plain P1 and P2 are a PPD42NS's.
		note: communityNote, utc: true, signs: signs("durP1", "ratioP1", "SDS.?P1"),
		columns: communityColumns,
		units: map[string]string{
			"µg/m³": "sdsp1 sdsp2", countingUnit: "p1 p2",
			"°C": communityUnits["°C"], "%": communityUnits["%"], "Pa": communityUnits["Pa"],
		},
	},
	purpleAir("utcdatetime", signs("UTCDateTime", "mac.?address")),
	// An answer about the present has two times of its own, and neither is when the sensor measured.
	purpleAir("lastseen", signs("data_time_stamp")),
	purpleAir("data.time_stamp lastseen timestamp",
		signs(`(data\.)?time_stamp`,
			`(data\.)?(sensor_index|pm(1\.0|2\.5|10\.0)_(atm|alt|cf_1).*|[\d.]+_um_count.*|(humidity|temperature)_[ab])`)),
	{
		signs:   signs("time_stamp", "temperature"),
		warning: "PurpleAir names its columns like this: if the file is theirs, say that its temperature is in °F",
	},
	{
		note:  "of several columns for one size of particle, the one named atm is taken",
		signs: signs(`.*pm2.?5.?atm.*`), columns: plantowerColumns,
	},
	flatLabelStudio,
	{
		note: labelStudioNote, isOfLabels: true, signs: signs("id", `annotations\.result\.from_name`),
		columns: map[string]string{
			"object": "data.object data.item id", "quantity": "annotations.result.from_name",
			"time":  "annotations.updated_at annotations.created_at",
			"user":  "annotations.completed_by annotations.completed_by.email annotations.completed_by.id",
			"value": "annotations.result.value.choices annotations.result.value.rating annotations.result.value.number",
		},
	},
	{
		note: "it is read as GeoJSON", signs: signs(`(features\.)?geometry\.lat`),
		columns: map[string]string{"lat": "features.geometry.lat geometry.lat", "lon": "features.geometry.lon geometry.lon"},
	},
}

var (
	// A Campbell logger's table has a line of its details, the header, a row of units, and a row of words such as Avg.
	toa5        = &export{note: "it is read as a Campbell TOA5 table"}
	toa5Details = regexp.MustCompile(`(?m)^"?TOA5\b`)

	gpx = &export{
		note: "it is read as GPX", utc: true, harmless: []string{"fix"},
		columns: map[string]string{"time": "time", "temperature": "temperature atemp temp"},
		units:   map[string]string{"°C": "atemp wtemp"},
	}
	// ordinary is any other file.
	ordinary = &export{}
)

func (f *File) recognise(h *header) *export {
	switch {
	case f.Kind == cells.GPX:
		return gpx
	case toa5Details.Match(f.Text[:h.offset]):
		return toa5
	}
	headers := h.paths
	if headers == nil {
		headers = h.names
	}
	isLacking := func(sign *regexp.Regexp) bool { return !slices.ContainsFunc(headers, sign.MatchString) }
	for _, e := range exports {
		if !slices.ContainsFunc(e.signs, isLacking) {
			return e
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
			if strings.HasPrefix(folded, name) && units.Bare(h.names[column]) == name && (name != "id" || h.paths == nil) {
				return column
			}
		}
	}
	return absent
}

var quantitySynonyms = map[string]string{
	"temp": "temperature", "temperatur": "temperature", "ta": "temperature", "airtemperature": "temperature",
	"hum": "humidity", "rh": "humidity", "relativehumidity": "humidity",
}

func (e *export) candidates(role string) string {
	if e.columns == nil {
		return ""
	}
	role = units.Bare(role)
	if usual, found := quantitySynonyms[role]; found {
		role = usual
	}
	return e.columns[role]
}

// usualColumn is where such an export has a role or a quantity. certain says that it has it nowhere else.
func (h *header) usualColumn(role string) (column int, certain bool) {
	switch {
	case h.export == toa5 && !slices.Contains(h.folded, names.Fold(role)):
		return slices.Index(h.folded, names.Fold(role)+"avg"), false
	case role == "user" && h.crowd && h.export.user != "":
		return h.exported(h.export.user), false
	}
	candidates := h.export.candidates(role)
	return h.exported(candidates), candidates != "" && (role == "time" || role == "value")
}

// isImported reports whether a column of a Label Studio export could have come with its tasks' data.
func (h *header) isImported(column int) bool {
	if h.export == flatLabelStudio {
		return !labelStudioOwn[h.folded[column]]
	}
	return strings.HasPrefix(h.called(column), "data.") || h.called(column) == "import_id"
}

// unit is that of a column, or of a quantity that a cell names.
func (e *export) unit(name string) string {
	for unit, columns := range e.units {
		if slices.Contains(strings.Fields(columns), units.Bare(name)) {
			return unit
		}
	}
	return ""
}

// quantityNamed gives the task's name for a quantity that a cell names, such as P2.
func (e *export) quantityNamed(cell string, quantities []string) string {
	for _, name := range quantities {
		if slices.Contains(strings.Fields(e.candidates(name)), units.Bare(cell)) {
			return name
		}
	}
	return cell
}
